"""Personalised PageRank between pairs of nodes, from local walks at both ends.

A walk goes on from a node only while its probability there is above `tol` for each of
the node's links, so it costs at most 1 / (tol · (1 - damping)) whatever the graph
(Andersen, Chung and Lang, 2006). The residual is not lost: walks are reversible, so the
other end's walk tells how much of it would have arrived.
"""

from collections.abc import Iterator

import numpy as np

from ..utils._typing import Floats, Rows
from ._loading import kernels
from ._node_rows import WholeGraph
from ._products import inner_products
from ._rows import RowTable, positions, scratch

# About so many entries of walks are held at once, at 20 bytes each.
_BUDGET = 2**23


def walks(
    whole: WholeGraph, starts: Rows, damping: float, tol: float
) -> tuple[RowTable, RowTable]:
    """For each start, the discounted visits to nodes, and the residual among them."""
    room, done = len(starts) * int(min(whole.size, 1 / tol)) + 1, 0
    out, residual = RowTable.empty(len(starts), room, np.float64), np.empty(room)
    while True:
        done = kernels().all_visits(
            *(whole.weights, whole.inverse_strength, positions(starts), done),
            *(float(damping), float(tol), scratch(whole.size), out, residual),
        )
        if done == len(starts):
            return out, out._replace(values=residual)
        residual = np.resize(residual, 2 * len(residual))
        out = out._replace(
            columns=np.tile(out.columns, 2), values=np.tile(out.values, 2)
        )


def pagerank_per_link(
    whole: WholeGraph, u: Rows, v: Rows, damping: float, tol: float
) -> Floats:
    """The PageRank of v from u, over v's strength: the same from either end."""
    degree, scores = whole.degree, np.zeros(len(u))
    swap = (degree[u] > degree[v]) | ((degree[u] == degree[v]) & (u > v))
    u, v = np.where(swap, v, u), np.where(swap, u, v)
    shared = whole.size, whole.inverse_strength
    n_at_once = max(2, int(_BUDGET / min(whole.size, 1 / tol)))
    for at in _batches(u, v, np.flatnonzero(degree[u] > 0), n_at_once):
        nodes, where = np.unique(np.r_[u[at], v[at]], return_inverse=True)
        i, j = where.reshape(2, -1)
        visits, residual = walks(whole, nodes, damping, tol)
        moved = visits._replace(values=visits.values.copy())
        used = slice(int(visits.stop[-1]))
        moved.values[used] -= residual.values[used]
        ends = RowTable.of_arrays(np.arange(len(nodes) + 1), nodes, np.ones(len(nodes)))
        scores[at] = inner_products(moved, i, ends, j, *shared) + inner_products(
            residual, i, visits, j, *shared, is_sorted=False
        )
    return (1 - damping) * scores


def _batches(u: Rows, v: Rows, pairs: Rows, n_nodes: int) -> Iterator[Rows]:
    """Split the `pairs` into batches with at most `n_nodes` distinct nodes."""
    todo = [pairs]
    while todo:
        at = todo.pop()
        left, right = np.unique(u[at]), np.unique(v[at])
        if len(np.union1d(left, right)) > n_nodes:
            end, nodes = (u, left) if len(left) > len(right) else (v, right)
            low = end[at] < nodes[len(nodes) // 2]
            todo += [at[low], at[~low]]
        elif len(at):
            yield at
