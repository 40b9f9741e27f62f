"""The nodes that a few steps from a node reach best."""

from collections.abc import Iterator

import numpy as np

from ..utils._typing import Rows
from ._node_rows import NodeRows
from ._pagerank import walks
from ._products import largest_products
from ._rows import RowTable


def candidate_lists(
    nodes: NodeRows, at: Rows, role: int, position: np.ndarray, k: Rows
) -> Iterator[RowTable]:
    """For the nodes `at` in `role`, up to `k` candidates by PageRank, and as many by
    the votes of their peers. A feature set without merged votes adds a third list.

    `position` has each node's place among the candidates, or -1. Under an exact
    feature set, the one list has all that the walk visits.
    """
    whole, spec = nodes.whole, nodes.whole.spec
    through = whole.offered(1 - role)[1]
    if spec.exact:
        visits = walks(whole, at, spec.damping, spec.pagerank_tol)[0]
        visits = visits._replace(values=visits.values[: visits.stop[-1]].astype("f4"))
        rows, k = np.arange(len(at)), visits.sizes()
        yield largest_products(visits, rows, whole.ones, whole.itself, position, k)
        return
    votes, allocation = nodes.peers(at)
    yield largest_products(nodes.visits(at), at, through, whole.links, position, k)
    if spec.merged_votes:
        links = whole.arc_rows[role] if whole.arcs else whole.weights
        both = _shares(votes, allocation, at, whole.degree)
        yield largest_products(both, np.arange(len(at)), through, links, position, k)
        return
    steps = [(votes, through, whole.links)]
    if not spec.local_shortlist:
        steps.append((nodes.links, whole.ones, whole.peer_of))
    elif whole.graph.bipartite:
        steps.append((allocation, through, whole.weights))
    else:
        steps.append((nodes.weights, whole.factors[0], whole.weights))
    for left, factor, right in steps:
        yield largest_products(left, at, factor, right, position, k)


def _shares(votes: RowTable, allocation: RowTable, at: Rows, degree: Rows) -> RowTable:
    """v / Σ v · degree for the votes v of these rows, plus that of `allocation`."""
    row, entry = votes.entries(at)
    peers, total = votes.columns[entry], np.zeros(len(entry), np.float32)
    for values in (votes.values[entry], allocation.values[entry]):
        total += values / np.bincount(row, values * degree[peers]).clip(min=1e-30)[row]
    return RowTable.of_arrays(row.searchsorted(np.arange(len(at) + 1)), peers, total)
