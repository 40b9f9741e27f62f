"""Sparse rows in bulk: inner products for many pairs, and the largest entries."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._memory import chunks
from ._pairs import Rows
from ._sparse import by_cost, row_sizes

# The dense cells that rows are spread into at once: 32 MB.
_SCRATCH = 2**22


def inner_products(
    lefts: Sequence[sparse.csr_array], i: Rows, right: sparse.csr_array, j: Rows
) -> NDArray[np.float64]:
    """⟨left[i], right[j]⟩ for each of `lefts`, in double precision: (n_lefts, n_pairs).

    Each distinct left row is spread out once, and each pair walks its right row. So
    the side with fewer distinct rows should be the left one.
    """
    products = np.zeros((len(lefts), len(i)))
    # A hub's row is spread out too, and the short one walked.
    turned = row_sizes(right, j) > 128 + sum(row_sizes(left, i) for left in lefts)
    products[:, ~turned] = _spread_and_walk(lefts, i[~turned], right, j[~turned]).T
    for found, left in zip(products, lefts, strict=True):
        found[turned] = _spread_and_walk([right], j[turned], left, i[turned])[:, 0]
    return products


def _spread_and_walk(
    lefts: Sequence[sparse.csr_array], i: Rows, right: sparse.csr_array, j: Rows
) -> NDArray[np.float64]:
    products, width = np.zeros((len(i), len(lefts))), right.shape[1]
    order = np.argsort(i, kind="stable")
    i, j = i[order], j[order]
    is_first = np.diff(i, prepend=-1) != 0
    height = int(min(is_first.sum(), max(1, _SCRATCH // (width * len(lefts)))))
    scratch = np.zeros((height * width, len(lefts)))
    place = np.cumsum(is_first) - 1
    for block in pairwise(
        place.searchsorted(np.arange(0, is_first.sum() + height, height or 1))
    ):
        at = slice(*block)
        cells = []
        for channel, left in enumerate(lefts):
            rows = left[i[at][is_first[at]]]
            cells.append(
                rows.indices
                + np.repeat(width * np.arange(rows.shape[0]), np.diff(rows.indptr))
            )
            scratch[cells[-1], channel] = rows.data
        for part in by_cost(row_sizes(right, j[at])):
            rows, offset = right[j[at][part]], place[at][part] % height * width
            rows.indices += np.repeat(
                offset.astype(rows.indices.dtype), np.diff(rows.indptr)
            )
            shifted = sparse.csr_array(
                (rows.data, rows.indices, rows.indptr), (len(offset), len(scratch))
            )
            products[order[at][part]] = shifted @ scratch
        for channel, used in enumerate(cells):
            scratch[used, channel] = 0
    return products


def dense_products(
    left: NDArray[Any], i: Rows, right: NDArray[Any], j: Rows
) -> NDArray[Any]:
    """⟨left[i], right[j]⟩. Not by BLAS, whose rounding depends on the other rows."""
    parts = chunks(len(i), 1 + 2**16 // max(left.shape[1], 1))
    return np.concatenate(
        [np.einsum("ij,ij->i", left[i[c]], right[j[c]]) for c in parts]
    )


def largest(matrix: sparse.csr_array, k: int | Rows) -> sparse.csr_array:
    """The positive entries of each row that are above its (k + 1)-th largest."""
    sizes = np.diff(matrix.indptr)
    floor = np.zeros(len(sizes), matrix.dtype)
    last = -1 - np.broadcast_to(k, len(sizes))
    for row in np.flatnonzero(sizes > k):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        floor[row] = np.partition(values, last[row])[last[row]]
    kept = np.flatnonzero(matrix.data > np.repeat(floor, sizes))
    indptr = kept.searchsorted(matrix.indptr).astype(matrix.indices.dtype)
    return sparse.csr_array(
        (matrix.data[kept], matrix.indices[kept], indptr), matrix.shape
    )


def with_values(matrix: sparse.csr_array, values: NDArray[Any]) -> sparse.csr_array:
    """The same entries, with other values."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def product_in_parts(
    left: sparse.csr_array,
    right: sparse.csr_array,
    finish: Callable[[sparse.csr_array, slice], sparse.csr_array],
) -> sparse.csr_array:
    """``finish(left[rows] @ right, rows)`` for a few rows at a time, stacked."""
    costs = with_values(left, np.ones(left.nnz, np.float32)) @ np.diff(right.indptr)
    parts = list(by_cost(np.minimum(costs, right.shape[1]))) or [slice(0, 0)]
    return sparse.vstack(
        [finish(left[rows] @ right, rows) for rows in parts], format="csr"
    )
