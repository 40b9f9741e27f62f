"""Personalised PageRank between pairs of nodes, from local walks at both ends.

A walk goes on from a node only while its probability there is above `tol` for each of
the node's links, so it costs at most 1 / (tol · (1 - damping)) whatever the graph. What
is left standing is not lost: walks are reversible, so the other end's walk tells how
much of it would have arrived.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...graph import BUDGET, Lookup, Rows, row_products


class PageRank:
    """PageRank on an undirected graph with these symmetric `weights`."""

    def __init__(self, weights: sparse.csr_array, tol: float, damping: float) -> None:
        self.damping = damping
        self.degree = np.diff(weights.indptr)
        self.strength = weights.sum(axis=1)
        self.inverse = 1 / np.where(self.degree, self.strength, np.inf)
        self.step = (weights * (damping * self.inverse)[:, None]).tocsr()
        self.threshold = np.where(self.degree, tol * self.degree, np.inf)
        #: How many walks fit in the budget, at the size that they usually have.
        self.n_at_once = max(2, int(4 * BUDGET / min(len(self.degree), 1 / tol)))

    def walks(self, starts: Rows) -> tuple[sparse.csr_array, sparse.csr_array]:
        """For each start, the discounted visits to nodes: all, and left standing."""
        n = len(starts)
        first = sparse.csr_array(
            (np.ones(n), (np.arange(n), starts)), (n, len(self.degree))
        )
        now, levels = first.copy(), []
        while now.nnz:
            now.data *= now.data >= self.threshold[now.indices]
            now.eliminate_zeros()
            levels.append(now)
            now = now @ self.step
        # Adding the levels up by one product is far cheaper than one by one.
        adder = sparse.hstack([sparse.eye_array(n, format="csr")] * len(levels))
        moved = adder.tocsr() @ sparse.vstack(levels, format="csr")
        visits = first + moved @ self.step
        return visits, visits - moved

    def __call__(self, u: Rows, v: Rows) -> NDArray[np.float64]:
        """The PageRank of v from u, over v's strength: the same from either end."""
        swap = (self.degree[u] > self.degree[v]) | (
            (self.degree[u] == self.degree[v]) & (u > v)
        )
        u, v = np.where(swap, v, u), np.where(swap, u, v)
        scores = np.zeros(len(u))
        for at in self._groups(u, v):
            nodes, where = np.unique(np.r_[u[at], v[at]], return_inverse=True)
            i, j = where.reshape(2, -1)
            visits, rest = self.walks(nodes)
            rest.data *= self.inverse[rest.indices]
            all_visits, standing = (Lookup(m)(i, v[at]) for m in (visits, rest))
            arrived = all_visits * self.inverse[v[at]] - standing
            scores[at] = arrived + row_products(rest, i, visits, j)
        return (1 - self.damping) * scores

    def _groups(self, u: Rows, v: Rows) -> Iterator[Rows]:
        """Split the pairs into groups with few distinct nodes."""
        todo = [np.flatnonzero((self.degree[u] > 0) & (self.degree[v] > 0))]
        while todo:
            at = todo.pop()
            left, right = np.unique(u[at]), np.unique(v[at])
            if len(np.union1d(left, right)) > self.n_at_once:
                end, nodes = (u, left) if len(left) > len(right) else (v, right)
                low = end[at] < nodes[len(nodes) // 2]
                todo += [at[low], at[~low]]
            elif len(at):
                yield at
