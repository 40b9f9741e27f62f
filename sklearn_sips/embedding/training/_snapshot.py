"""Calibrating an embedding's suggestions on links that were hidden from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base import (
    DEPTH,
    Calibration,
    Chances,
    Request,
    Vectors,
    describe,
    levels,
    over_pairs,
    top_candidates,
)
from ...graph import Graph, Lookup, NodeIndex, Rows, adjacency_matrix
from ...nn import Similarity

# The nodes asked in all, and the most scores computed for them.
_N_ASKERS, _MOST_SCORES = 1500, 2 * 10**8


@dataclass(frozen=True)
class Snapshot:
    """An embedding of the `rest` of a graph, which has not seen the `hidden` links."""

    similarity: Similarity
    vectors: tuple[Vectors, Vectors]
    rest: Graph
    hidden: tuple[Rows, Rows]

    def h(self, source: Rows, target: Rows) -> NDArray[np.float64]:
        return over_pairs(self.similarity, self.vectors, source, target)

    def suggest(
        self,
        role: int,
        n_askers: int,
        calibration: Calibration,
        rng: np.random.Generator,
    ) -> tuple[Any, ...]:
        """Some nodes' suggestions: their inputs, whether they hit, and their weight."""
        graph = self.rest
        hidden = adjacency_matrix(*self.hidden, graph.shape, symmetric=graph.symmetric)
        hidden = hidden.T.tocsr() if role else hidden
        # Nodes that have a hidden link tell most, so more of them are asked.
        has_one, drawn, counts = np.diff(hidden.indptr) > 0, [], []
        for kind, share in ((has_one, 0.7), (~has_one, 0.3)):
            pool = np.flatnonzero(kind & graph.linked[role])
            size = min(len(pool), ceil(share * n_askers))
            drawn.append(rng.choice(pool, size, replace=False))
            counts.append(np.full(size, len(pool) / max(size, 1)))
        askers = np.concatenate(drawn)
        # A node whose links are all missing is unknown, and so is no candidate.
        offered = np.flatnonzero(graph.linked[1 - role])
        others, keys = graph.nodes[1 - role], self.vectors[1 - role]
        if len(offered) < 0.999 * len(others):
            others, keys = NodeIndex(others.ids[offered]), keys[offered]
        request = Request(role, graph.nodes[role].ids[askers], others)
        vectors = self.vectors[role][askers], keys
        i, j = top_candidates(
            self.similarity,
            role,
            vectors,
            request.excluded(graph),
            DEPTH,
            request.device,
        )
        j = graph.nodes[1 - role].find(others.ids[j])
        z = calibration.log_odds(self.h(*request.oriented((askers[i], j))))
        degree = np.diff(graph.neighbors[role].indptr)[askers]
        inputs = describe(z, levels(i, z, len(askers))[i], degree[i])
        return inputs, Lookup(hidden)(askers[i], j) != 0, np.concatenate(counts)[i]


def fit_chances(
    snapshots: Iterable[Snapshot],
    n_snapshots: int,
    calibration: Calibration,
    rng: np.random.Generator,
) -> tuple[Chances | None, Chances | None]:
    """For the sources' and for the targets' suggestions."""
    found: list[list[tuple[Any, ...]]] = [[], []]
    for snapshot in snapshots:
        graph = snapshot.rest
        share = len(snapshot.hidden[0]) / (len(snapshot.hidden[0]) + len(graph.links))
        n_askers = (
            min(_N_ASKERS, max(100, _MOST_SCORES // max(graph.shape))) // n_snapshots
        )
        for role in range(1 if graph.symmetric else 2):
            found[role].append(snapshot.suggest(role, n_askers, calibration, rng))
    fitted = []
    for parts in filter(None, found):
        inputs, is_hit, weight = map(np.concatenate, zip(*parts, strict=True))
        fitted.append(Chances.fit(inputs, is_hit, weight, share))
    return fitted[0], fitted[-1]
