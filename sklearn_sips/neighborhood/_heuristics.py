"""Scores that are counted, not learnt: for pairs, or a row of them for some nodes.

The first end is among any `NodeRows`, in a `role`. The other is a node of the graph.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._memory import chunks
from ..graph import Rows, scaled
from ._compiling import kernels
from ._node_rows import NodeRows, WholeGraph
from ._pagerank import pagerank_per_link
from ._paths import three_step_sums
from ._products import inner_products
from ._rows import Array, RowTable, positions, scratch

# The damping that ranked validation links best, and the steps to a residue of 1e-4.
_DAMPING, _N_STEPS = 0.7, 26
#: The scores held at once: 8 MB, which keeps PageRank's steps near the cache.
CELLS = 2**20


class Heuristic(Protocol):
    def rows(self, nodes: NodeRows, at: Rows, role: int) -> Array:
        """The scores of the nodes `at` with all nodes of the graph."""

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> Array: ...


def _add_products(
    out: Array, left: RowTable, at: Rows, factor: Array, right: RowTable, twice: bool
) -> Array:
    work = scratch(len(factor))
    kernels().add_products(left, positions(at), factor, right, twice, work, out)
    return out


class Popularity:
    def rows(self, nodes: NodeRows, at: Rows, role: int) -> Array:
        return self.pairs(nodes, at[:, None], nodes.whole.own, role)

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> Array:
        own = nodes.arc_strengths[role][at]
        return (1 + own) * (1 + nodes.whole.arc_strengths[1 - role][others])


@dataclass(frozen=True)
class Paths:
    """Walks of two links, or three if bipartite. Each node between counts `factor`."""

    factor: Callable[[WholeGraph], Array]

    def rows(self, nodes: NodeRows, at: Rows, role: int) -> Array:
        whole, out = nodes.whole, np.zeros((len(at), nodes.whole.size))
        step = self.factor(whole), whole.weights
        return _add_products(out, nodes.weights, at, *step, whole.graph.bipartite)

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> Array:
        whole = nodes.whole
        ends = nodes.weights, at, whole.weights, others
        if whole.graph.bipartite:
            return three_step_sums(*ends, self.factor(whole))
        return inner_products(*ends, whole.size, self.factor(whole))


class PageRank:
    """Personalised PageRank times the node's strength, which makes it symmetric."""

    def rows(self, nodes: NodeRows, at: Rows, role: int) -> Array:
        whole = nodes.whole
        step = scaled(whole.matrix, None, _DAMPING * whole.inverse_strength)
        first = nodes.matrix[at].T.toarray().astype(np.float64, order="C")
        visits = first = (1 - _DAMPING) * _DAMPING * first
        for _ in range(_N_STEPS):
            visits = step @ visits
            visits += first
        return visits.T

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> Array:
        """By local walks, if the feature set has a tolerance for them."""
        whole, tol = nodes.whole, nodes.whole.spec.pagerank_tol
        if tol and nodes is whole:
            per_link = pagerank_per_link(whole, at, others, _DAMPING, tol)
            strength = whole.strength[at]
            start = (1 - _DAMPING) * strength * (at == others)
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

    def rows(self, nodes: NodeRows, at: Rows, role: int) -> Array:
        whole, out = nodes.whole, np.zeros((len(at), nodes.whole.size))
        _add_products(out, nodes.peers(at)[0], at, whole.ones, whole.weights, False)
        return _add_products(out, nodes.weights, at, whole.ones, whole.peer_of, False)

    def pairs(self, nodes: NodeRows, at: Rows, others: Rows, role: int) -> Array:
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
