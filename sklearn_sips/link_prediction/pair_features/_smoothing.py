"""Cosines between nodes' vectors, before and after averaging them over neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._memory import chunks
from ...encoders import Vectors, unit_rows
from ...graph import Rows
from ...neighborhood import Columns, FeatureSet
from ._content import cosines


@dataclass(frozen=True)
class NewNodes:
    """Nodes that the graph lacks or has changed: their vectors, and any links."""

    vectors: Vectors
    links: sparse.csr_array | None


def _averaged(links: sparse.csr_array, own: Vectors, others: Vectors) -> Vectors:
    """Each node's vector plus its neighbours', which are `_damped` already."""
    return _damped(links, links @ others + _damped(links, own))


def _damped(links: sparse.csr_array, vectors: Vectors) -> Vectors:
    """Hubs count for less."""
    return vectors * ((1 + np.diff(links.indptr)) ** -0.5).astype(np.float32)[:, None]


class SmoothedCosines:
    """Cosines after each of the feature set's rounds of averaging over neighbours.

    Pairs come as node numbers. Number −1 − i is row i of that end's `NewNodes`.
    """

    def __init__(
        self, name: str, vectors: Vectors, links: sparse.csr_array, spec: FeatureSet
    ) -> None:
        self.name, self.vectors, self.links, self.spec = name, vectors, links, spec
        self.directions = {
            n: unit_rows(found)
            for n, found in enumerate(self._rounds())
            if n in spec.rounds
        }

    def _rounds(self) -> Iterator[Vectors]:
        yield (vectors := self.vectors)
        for _ in range(max(self.spec.rounds)):
            yield (
                vectors := _averaged(self.links, vectors, _damped(self.links, vectors))
            )

    @cached_property
    def _kept_rounds(self) -> list[Vectors]:
        return [_damped(self.links, vectors) for vectors in self._rounds()][:-1]

    def _directions_of(self, nodes: NewNodes) -> dict[int, Vectors]:
        rounds = [nodes.vectors]
        for n in range(max(self.spec.rounds)):
            own = rounds[-1]
            rounds.append(
                own
                if nodes.links is None
                else _averaged(nodes.links, own, self._kept_rounds[n])
            )
        return {n: unit_rows(rounds[n]) for n in self.spec.rounds}

    def __call__(self, ends: Sequence[Rows], new: Sequence[NewNodes]) -> Columns:
        return self._columns(ends, [self._directions_of(nodes) for nodes in new])

    def _columns(self, ends: Sequence[Rows], new: list[dict[int, Vectors]]) -> Columns:
        columns = {}
        for n_rounds, directions in self.directions.items():
            sides = [
                _table(directions, others[n_rounds], numbers)
                for numbers, others in zip(ends, new, strict=True)
            ]
            found = cosines(*sides[0], *sides[1], self.spec.precise_cosines)
            columns[f"{self.name}_cosine_{n_rounds}"] = found.astype(np.float64)
        return columns


class ContrastedCosines(SmoothedCosines):
    """Also the cosine after two rounds, less the ends' mean cosine with their nearest
    nodes: a high cosine says less in a dense region (CSLS; Conneau et al., 2018)."""

    def _columns(self, ends: Sequence[Rows], new: list[dict[int, Vectors]]) -> Columns:
        columns = super()._columns(ends, new)
        left, right = (
            _take(self._density, self._density_of(others[2]), numbers)
            for numbers, others in zip(ends, new, strict=True)
        )
        contrast = columns[f"{self.name}_cosine_2"] - (left + right) / 2
        return {**columns, f"{self.name}_contrast": contrast}

    @cached_property
    def _density(self) -> NDArray[np.float64]:
        return self._density_of(self.directions[2])

    @cached_property
    def _references(self) -> NDArray[np.float64]:
        linked = np.flatnonzero(np.diff(self.links.indptr))
        chosen = linked[:: 1 + len(linked) // self.spec.n_references]
        return self.directions[2][chosen].astype(np.float64)

    def _density_of(self, directions: Vectors) -> NDArray[np.float64]:
        density = np.empty(len(directions))
        for chunk in chunks(len(directions), 2**14):
            nearest = np.sort(directions[chunk] @ self._references.T, axis=1)
            # The very nearest may be the node itself.
            density[chunk] = nearest[:, -self.spec.n_nearest - 1 : -1].mean(axis=1)
        return density


def _take(old: NDArray[Any], new: NDArray[Any], numbers: Rows) -> NDArray[Any]:
    taken = old[numbers.clip(min=0)]
    taken[numbers < 0] = new[-1 - numbers[numbers < 0]]
    return taken


def _table(old: Vectors, new: Vectors, numbers: Rows) -> tuple[Vectors, Rows]:
    """Vectors that include these nodes', and the row of each there."""
    if not len(new):
        return old, numbers
    distinct, rows = np.unique(numbers, return_inverse=True)
    return _take(old, new, distinct), rows
