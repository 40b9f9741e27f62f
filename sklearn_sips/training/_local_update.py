"""Training on a few new pairs, at a cost and with an effect that follow their number.

Only the vectors of their ends move. These are trained on all their own pairs. The rest
of the graph, which pushes them away, is there as a weighted sample, so the gradient is
that of the whole loss.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..graph import EdgeList, Graph, Mask, Pairs, PairSet, Rows, split_keys

# From this share of the graph on, new pairs are worth a pass over all of it.
_LARGE_SHARE = 0.25
# A node moves for certain if one in this many of its pairs is new. A hub moves with a
# probability in proportion, which bounds the old pairs trained on for each new one.
_MAX_OLD_PER_NEW = 20
_MIN_BACKGROUND = 512


@dataclass(frozen=True)
class LocalUpdate:
    """The nodes of each side that may move, and the `share` of pairs that is new."""

    movable: tuple[Mask, Mask]
    share: float
    seed: int

    @classmethod
    def on(
        cls, graph: Graph, edges: EdgeList, rng: np.random.Generator
    ) -> "LocalUpdate | None":
        """The update for `edges`, which are in `graph`; or None, if they are many."""
        pairs = graph.links + graph.non_links
        ends = graph.sources.rows(edges.source), graph.targets.rows(edges.target)
        new = split_keys(PairSet.of(*ends, symmetric=graph.symmetric).keys)
        if (share := len(new[0]) / len(pairs)) >= _LARGE_SHARE:
            return None
        counts = graph.degrees(*new), graph.degrees(pairs.source, pairs.target)
        movable = [
            _MAX_OLD_PER_NEW * n_new > n_all * rng.random(len(n_all))
            for n_new, n_all in zip(*counts, strict=True)
        ]
        return cls(
            (movable[0], movable[graph.bipartite]), share, int(rng.integers(2**31))
        )

    def sample(self, pairs: Pairs) -> tuple[Rows, NDArray[np.float64]]:
        """The pairs to train on, and their inverse sampling rates."""
        near = self.movable[0][pairs.source] | self.movable[1][pairs.target]
        own, others = np.flatnonzero(near), np.flatnonzero(~near)
        size = min(len(others), max(len(own), _MIN_BACKGROUND))
        drawn = np.random.default_rng(self.seed).choice(others, size, replace=False)
        counts = np.r_[np.ones(len(own)), np.full(size, len(others) / max(size, 1))]
        return np.r_[own, drawn], counts
