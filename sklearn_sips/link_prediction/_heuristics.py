"""Scores that are counted, not learnt: one row of them for each of some nodes."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..graph import Rows, scaled
from .pair_features import NodeRows

# The damping that ranked validation links best, and the steps to a residue of 1e-4.
_DAMPING, _N_STEPS = 0.7, 26

Scores: TypeAlias = NDArray[Any] | sparse.csr_array


def _paths(nodes: NodeRows, rows: Rows, per_node: NDArray[Any]) -> Scores:
    """Paths of two links, or three if bipartite; nodes between count `per_node`."""
    step = scaled(nodes.whole.weights, per_node, None)
    paths = nodes.weights[rows] @ step
    return paths @ step if nodes.whole.graph.bipartite else paths


def popularity(nodes: NodeRows, rows: Rows, role: int) -> Scores:
    whole = nodes.whole
    if whole.graph.symmetric:
        return np.outer(1 + nodes.strength[rows], 1 + whole.strength)
    own, other = (
        (nodes.in_strength, whole.out_strength)
        if role
        else (nodes.out_strength, whole.in_strength)
    )
    return np.outer(1 + own[rows], 1 + other)


def common_neighbors(nodes: NodeRows, rows: Rows, role: int) -> Scores:
    return _paths(nodes, rows, np.ones(nodes.whole.size))


def adamic_adar(nodes: NodeRows, rows: Rows, role: int) -> Scores:
    return _paths(nodes, rows, 1 / np.log(nodes.whole.strength.clip(min=2)))


def resource_allocation(nodes: NodeRows, rows: Rows, role: int) -> Scores:
    return _paths(nodes, rows, 1 / nodes.whole.strength.clip(min=1e-30))


def pagerank(nodes: NodeRows, rows: Rows, role: int) -> Scores:
    """Personalised PageRank times the node's strength, which makes it symmetric."""
    whole = nodes.whole
    step = scaled(whole.weights, None, _DAMPING / whole.strength.clip(min=1e-30))
    visits = first = (
        (1 - _DAMPING)
        * _DAMPING
        * nodes.weights[rows].T.toarray().astype(np.float64, order="C")
    )
    for _ in range(_N_STEPS):
        visits = step @ visits
        visits += first
    return visits.T


def knn(nodes: NodeRows, rows: Rows, role: int) -> Scores:
    """The votes of each end's most similar nodes for the other end."""
    whole = nodes.whole
    peers, weights = (
        table[rows].astype(np.float64) for table in (nodes.peers, nodes.weights)
    )
    return peers @ whole.weights + weights @ whole.peer_of


HEURISTICS: dict[str, Callable[[NodeRows, Rows, int], Scores]] = {
    function.__name__: function
    for function in (
        popularity,
        common_neighbors,
        adamic_adar,
        resource_allocation,
        pagerank,
        knn,
    )
}
