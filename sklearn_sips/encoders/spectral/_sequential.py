"""Coordinates from the order of events, in place of those from who links to what.

With T the transitions between targets, N = (D + τ)^-½ T (D′ + τ)^-½ ≈ U S Vᵀ. A target
is its row of Nᵀ U = V S. A source is the decayed mean of its latest targets' rows of
U S, each at unit length, and so lies near what tends to follow them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...graph import Graph, scaled, take_rows
from ...utils._typing import Rows, Vectors


@dataclass(frozen=True)
class Normalization:
    """The constants of N, the matrix that is decomposed."""

    #: In a directed graph, a link also counts this much in reverse: who links to a node
    #: says something about whom it links to. So does a transition.
    reverse: float = 0.1
    #: A transition over d positions counts decay^(d - 1), up to d = window.
    decay: float = 0.7
    window: int = 8
    #: That of transitions. Without it, the leading vectors would each describe a few
    #: rare targets.
    tau: float = 30.0
    #: The events of a source that its vector reads.
    n_latest: int = 50


class TransitionGraph:
    """A graph's transitions. In the methods, `left` is U."""

    def __init__(self, graph: Graph, constants: Normalization) -> None:
        self.constants = constants
        self.events, self.width = graph.sequences, graph.shape[1]

    @cached_property
    def _counts(self) -> sparse.csr_array:
        forward = self.events.transitions(
            self.width, self.constants.decay, self.constants.window
        )
        return (forward + self.constants.reverse * forward.T).astype(np.float32).tocsr()

    @cached_property
    def _scales(self) -> list[Vectors]:
        return [
            (self._counts.sum(axis) + np.float32(self.constants.tau)) ** -0.5
            for axis in (1, 0)
        ]

    @cached_property
    def normalized(self) -> list[sparse.csr_array]:
        """N and its transpose."""
        matrix = scaled(self._counts, *self._scales)
        return [matrix, matrix.T.tocsr()]

    def contexts(self, left: Vectors) -> Vectors:
        """For each source, what a further event of it would add to a row of Tᵀ U."""
        weights = (
            self.events.weights(self.constants.decay)
            * self._scales[0][self.events.partner]
        )
        return self.events.matrix(weights, self.width) @ left

    def targets(
        self, left: Vectors, rows: Rows, added: Vectors | None = None
    ) -> Vectors:
        """Those of these `rows`, or -1; with the contexts of any `added` events."""
        found = take_rows(self.normalized[1], rows) @ left
        if added is not None:
            found += (
                added
                * np.where(rows < 0, self.constants.tau**-0.5, self._scales[1][rows])[
                    :, None
                ]
            )
        return found
