"""Scores that are counted, not learnt: for pairs, or a row of them for some nodes.

The first end is among any `NodeRows`, in a `role`. The other is a node of the graph.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..graph import scaled
from ..utils._memory import chunks
from ..utils._typing import Rows
from ._loading import kernels
from ._node_rows import NodeRows, WholeGraph
from ._pagerank import pagerank_per_link
from ._paths import three_step_sums
from ._products import inner_products
from ._rows import RowTable, positions, scratch

#: The scores held at once: 8 MB, which keeps PageRank's steps near the cache.
CELLS = 2**20


class Heuristic(Protocol):
    def rows(self, nodes: NodeRows, at: Rows, role: int) -> np.ndarray:
        """The scores of the nodes `at` with all nodes of the graph."""

    def pairs(
        self, nodes: NodeRows, at: Rows, others: Rows, role: int
    ) -> np.ndarray: ...


def _add_products(
    out: np.ndarray,
    left: RowTable,
    at: Rows,
    factor: np.ndarray,
    right: RowTable,
    twice: bool,
) -> np.ndarray:
    work = scratch(len(factor))
    kernels().add_products(left, positions(at), factor, right, twice, work, out)
    return out


class Popularity:
    def rows(self, nodes: NodeRows, at: Rows, role: int) -> np.ndarray:
        return self.pairs(nodes, at[:, None], nodes.whole.own, role)

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> np.ndarray:
        own = nodes.arc_strengths[role][at]
        return (1 + own) * (1 + nodes.whole.arc_strengths[1 - role][others])


@dataclass(frozen=True)
class Paths:
    """Walks of two links, or three if bipartite. Each node between counts `factor`."""

    factor: Callable[[WholeGraph], np.ndarray]

    def rows(self, nodes: NodeRows, at: Rows, role: int) -> np.ndarray:
        whole, out = nodes.whole, np.zeros((len(at), nodes.whole.size))
        step = self.factor(whole), whole.weights
        return _add_products(out, nodes.weights, at, *step, whole.graph.bipartite)

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> np.ndarray:
        whole = nodes.whole
        ends = nodes.weights, at, whole.weights, others
        if whole.graph.bipartite:
            return three_step_sums(*ends, self.factor(whole))
        return inner_products(*ends, whole.size, self.factor(whole))


class PageRank:
    """Personalised PageRank times the node's strength, which makes it symmetric."""

    def rows(self, nodes: NodeRows, at: Rows, role: int) -> np.ndarray:
        whole, damping = nodes.whole, nodes.whole.spec.damping
        step = scaled(whole.matrix, None, damping * whole.inverse_strength)
        first = nodes.matrix[at].T.toarray().astype(np.float64, order="C")
        visits = first = (1 - damping) * damping * first
        for _ in range(whole.spec.n_steps):
            visits = step @ visits
            visits += first
        return visits.T

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> np.ndarray:
        """By local walks, if the feature set has a tolerance for them."""
        whole, tol = nodes.whole, nodes.whole.spec.pagerank_tol
        if tol and nodes is whole:
            per_link = pagerank_per_link(whole, at, others, whole.spec.damping, tol)
            strength = whole.strength[at]
            start = (1 - whole.spec.damping) * strength * (at == others)
            return (per_link * strength * whole.strength[others] - start).clip(min=0)
        distinct, row = np.unique(at, return_inverse=True)
        scores = np.empty(len(at))
        for chunk in chunks(len(distinct), max(1, CELLS // whole.size)):
            own = (row >= chunk.start) & (row < chunk.stop)
            found = self.rows(nodes, distinct[chunk], role)
            scores[own] = found[row[own] - chunk.start, others[own]]
        return scores


class NearestNeighbors:
    """The votes of each end's most similar nodes for the other end."""

    def rows(self, nodes: NodeRows, at: Rows, role: int) -> np.ndarray:
        whole, out = nodes.whole, np.zeros((len(at), nodes.whole.size))
        _add_products(out, nodes.peers(at)[0], at, whole.ones, whole.weights, False)
        return _add_products(out, nodes.weights, at, whole.ones, whole.peer_of, False)

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> np.ndarray:
        whole = nodes.whole
        own = nodes.peers(at)[0], at, whole.weights, others
        theirs = whole.peers(others)[0], others, nodes.weights, at
        return inner_products(*own, whole.size) + inner_products(*theirs, whole.size)


HEURISTICS: dict[str, Heuristic] = {
    "popularity": Popularity(),
    "common_neighbors": Paths(lambda whole: whole.ones),
    "adamic_adar": Paths(lambda whole: 1 / np.log(whole.strength.clip(min=2))),
    "resource_allocation": Paths(lambda whole: whole.inverse_strength),
    "pagerank": PageRank(),
    "knn": NearestNeighbors(),
}
