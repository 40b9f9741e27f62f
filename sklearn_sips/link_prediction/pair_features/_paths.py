"""Exact counts of the paths of length two and three between pairs of nodes."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...graph import Lookup, Rows, by_cost, entries, pair_keys, row_sizes, split_keys


def shared_sums(
    left: Lookup, u: Rows, right: Lookup, v: Rows, values: NDArray[Any]
) -> NDArray[np.float64]:
    """Sum each row of `values` over the columns in both ``left[u]`` and ``right[v]``.

    Only the shorter row is walked, so a pair with a hub costs no more than another.
    """
    sums = np.zeros((len(values), len(u)))
    shorter = row_sizes(left.matrix, u) <= row_sizes(right.matrix, v)
    for chosen, (walked, a), (searched, b) in (
        (np.flatnonzero(shorter), (left.matrix, u), (right, v)),
        (np.flatnonzero(~shorter), (right.matrix, v), (left, u)),
    ):
        for part in by_cost(row_sizes(walked, a[chosen])):
            at = chosen[part]
            owner, column = entries(walked, a[at])
            shared = searched(b[at][owner], column) != 0
            owner, column = owner[shared], column[shared]
            for total, value in zip(sums, values, strict=True):
                total[at] = np.bincount(owner, value[column], len(at))
    return sums


class ThreePaths:
    """Sums over the paths u - a - b - v of an undirected graph.

    Gives their number, and the sum of 1 / (degree(a) · degree(b)).
    """

    def __init__(self, links: Lookup) -> None:
        self.links = links
        matrix = links.matrix
        self.degree = np.diff(matrix.indptr)
        self.values = np.stack([self.degree**0.0, 1 / self.degree.clip(min=1)])
        # Stepping through a hub would give each of its neighbours a huge row, so
        # paths whose `a` is one are counted from the other end.
        is_hub = self.degree > 2 * isqrt(matrix.nnz)
        self.to_hubs = _columns_times(matrix, is_hub)
        # Both sums go through one sparse product, as its real and imaginary parts.
        both = self.values[0] + 1j * self.values[1]
        self.to_others = _columns_times(matrix, both * ~is_hub)
        self.cost = matrix @ (self.degree * ~is_hub)
        self.around = (matrix @ self.values.T).T

    def __call__(self, u: Rows, v: Rows) -> NDArray[np.float64]:
        # The paths are the same from either end; start at the one with more links.
        swap = self.degree[u] < self.degree[v]
        u, v = np.where(swap, v, u), np.where(swap, u, v)
        sums = self._through_others(u, v) + self._through_hubs(u, v)
        # Between linked nodes, some walks go back over that link and are no paths.
        at_u, at_v = self.values[:, u], self.values[:, v]
        back = at_u * self.around[:, u] + at_v * self.around[:, v] - at_u * at_v
        sums -= self.links(u, v) * back
        return sums * (sums[0] > 0)

    def _through_others(self, u: Rows, v: Rows) -> NDArray[np.float64]:
        sums = np.zeros((2, len(u)))
        order = np.argsort(u, kind="stable")
        u, v = u[order], v[order]
        is_first = np.diff(u, prepend=-1) != 0
        for at in by_cost(is_first * self.cost[u] + self.degree[v]):
            starts, row = np.unique(u[at], return_inverse=True)
            two_steps = Lookup(self.to_others[starts] @ self.links.matrix)
            owner, b = entries(self.links.matrix, v[at])
            found = two_steps(row[owner], b)
            for i, part in enumerate((found.real, found.imag)):
                sums[i, order[at]] = np.bincount(
                    owner, part * self.values[i, b], len(row)
                )
        return sums

    def _through_hubs(self, u: Rows, v: Rows) -> NDArray[np.float64]:
        sums = np.zeros((2, len(u)))
        for at in by_cost(row_sizes(self.to_hubs, u)):
            owner, hub = entries(self.to_hubs, u[at])
            keys = pair_keys(hub, v[at][owner], symmetric=False)
            keys, which = np.unique(keys, return_inverse=True)
            hubs, ends = split_keys(keys)
            found = shared_sums(self.links, hubs, self.links, ends, self.values)
            for i, part in enumerate(found * self.values[:, hubs]):
                sums[i, at] = np.bincount(owner, part[which], at.stop - at.start)
        return sums


def _columns_times(matrix: sparse.csr_array, factor: NDArray[Any]) -> sparse.csr_array:
    scaled = sparse.csr_array(
        (factor[matrix.indices], matrix.indices, matrix.indptr), matrix.shape, copy=True
    )
    scaled.eliminate_zeros()
    return scaled
