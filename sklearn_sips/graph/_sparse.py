"""Sparse matrices read for many pairs at once, in chunks of bounded size."""

from collections.abc import Iterator
from functools import cached_property, singledispatch
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..utils._memory import chunks
from ..utils._typing import Rows
from ._pairs import pair_keys

#: The entries handled at once; each costs some 50 bytes of temporary arrays.
BUDGET = 2**21


def by_cost(costs: np.ndarray) -> Iterator[slice]:
    """Consecutive slices that each cost about `BUDGET`, or hold one dearer item."""
    spent = np.cumsum(costs + 1)
    starts = np.flatnonzero(np.diff(spent // BUDGET, prepend=-1))
    return (
        slice(a, b)
        for a, b in pairwise([*starts, len(costs)] if len(costs) else [0, 0])
    )


def row_sizes(matrix: sparse.csr_array, rows: Rows) -> Rows:
    return matrix.indptr[rows + 1] - matrix.indptr[rows]


def entries(matrix: sparse.csr_array, rows: Rows) -> tuple[Rows, Rows]:
    """For each entry of these rows: its row's position in `rows`, and its column."""
    sizes = row_sizes(matrix, rows)
    owner = np.repeat(np.arange(len(rows)), sizes)
    shift = matrix.indptr[rows] - (np.cumsum(sizes) - sizes)
    return owner, matrix.indices[np.arange(len(owner)) + shift[owner]]


class Lookup:
    """A matrix's values at given positions, at a cost that no long row raises."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix

    @cached_property
    def _dense(self) -> np.ndarray:
        return self.matrix.toarray()

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.int64], np.ndarray]:
        coo = self.matrix.sorted_indices().tocoo()
        keys = pair_keys(coo.row, coo.col, symmetric=False)
        # A last key past all others, so that every search lands on one.
        return np.append(keys, 2**63 - 1), np.append(coo.data, np.zeros(1, coo.dtype))

    def __call__(self, rows: Rows, columns: Rows) -> np.ndarray:
        n_rows, n_columns = self.matrix.shape
        if n_rows * n_columns <= min(2 * BUDGET, 16 * self.matrix.nnz):
            return self._dense[rows, columns]
        # For few short rows, scanning them is cheaper than sorting all rows.
        if 0 < row_sizes(self.matrix, rows).sum() <= 16 * self.matrix.nnz:
            return self.matrix[rows, columns]
        keys, values = self._sorted
        wanted = pair_keys(rows, columns, symmetric=False)
        at = keys.searchsorted(wanted)
        return values[at] * (keys[at] == wanted)


@singledispatch
def take_rows(matrix: sparse.csr_array, rows: Rows) -> sparse.csr_array:
    """These rows; -1 is an empty one."""
    if len(rows) > 64:
        found = matrix[rows[rows >= 0]]
        indptr = found.indptr[np.r_[0, np.cumsum(rows >= 0)]]
        parts = found.data, found.indices, indptr
    else:  # SciPy's checks would take most of the time.
        starts = matrix.indptr[rows]
        sizes = np.where(rows < 0, 0, matrix.indptr[rows + 1] - starts)
        indptr = np.concatenate([[0], sizes.cumsum()]).astype(matrix.indptr.dtype)
        at = np.arange(indptr[-1]) + (starts - indptr[:-1]).repeat(sizes)
        parts = matrix.data[at], matrix.indices[at], indptr
    return sparse.csr_array(parts, (len(rows), matrix.shape[1]))


@singledispatch
def submatrix(matrix: sparse.csr_array, rows: Rows, columns: Rows) -> sparse.csr_array:
    return matrix[rows][:, columns]


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """The same entries, with other values."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


@singledispatch
def unweighted(matrix: sparse.csr_array) -> sparse.csr_array:
    return with_values(matrix, np.ones_like(matrix.data))


@singledispatch
def scaled(
    matrix: sparse.csr_array, left: np.ndarray | None, right: np.ndarray | None
) -> sparse.csr_array:
    """diag(left) · matrix · diag(right), which shares the matrix's indices."""
    data = matrix.data
    if right is not None:
        data = np.empty(len(data), np.result_type(data, right))
        # At once, NumPy would first make a 64-bit copy of all the indices.
        for at in chunks(len(data), 2**16):
            np.multiply(matrix.data[at], right.take(matrix.indices[at]), out=data[at])
    if left is not None:
        data = data * np.repeat(left, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
