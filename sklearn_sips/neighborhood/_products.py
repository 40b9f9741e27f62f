"""Products of rows: for given pairs, or the largest of each row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..graph import Lookup, row_sizes
from ..utils._typing import Floats, Rows, Vectors
from ._loading import dense_kernels, kernels
from ._rows import RowTable, for_kernel, positions, scratch


def grouped(rows: Rows) -> Rows:
    """An order that keeps equal rows together, so that each is spread out once."""
    return np.argsort(rows, kind="stable")


def inner_products(
    left: RowTable,
    i: Rows,
    right: RowTable,
    j: Rows,
    width: int,
    factor: np.ndarray | None = None,
    *,
    is_sorted: bool = True,
) -> Floats:
    """⟨left[i] · diag(factor), right[j]⟩ for rows of this `width`.

    If the rows of `right` are sorted, a long one is searched and costs little.
    """
    factor, out = np.empty(0) if factor is None else factor, np.empty(len(i))
    pairs = left, positions(i), right, positions(j), grouped(i)
    kernels().inner_products(*pairs, factor, is_sorted, scratch(width), out)
    return out


def shared_columns(
    left: sparse.csr_array, i: Rows, right: sparse.csr_array, j: Rows
) -> tuple[Rows, Rows, np.ndarray]:
    """The pair, column and value of each entry of left[i] * right[j].

    Only the shorter row is scanned, so a pair with a hub costs no more than another.
    """
    is_shorter, found = row_sizes(left, i) <= row_sizes(right, j), []
    for pairs, (scanned, a), (searched, b) in (
        (np.flatnonzero(is_shorter), (left, i), (right, j)),
        (np.flatnonzero(~is_shorter), (right, j), (left, i)),
    ):
        entries = scanned[a[pairs]].tocoo()
        pair = pairs[entries.row]
        values = entries.data * Lookup(searched)(b[pair], entries.col)
        found.append([column[values != 0] for column in (pair, entries.col, values)])
    pair, column, value = map(np.concatenate, zip(*found, strict=True))
    return pair, column, value


def dense_products(
    left: np.ndarray,
    i: Rows,
    right: np.ndarray,
    j: Rows,
    weights: np.ndarray | None = None,
) -> Floats:
    """Σ weights · left[i] · right[j]. Unlike BLAS, it rounds all pairs alike."""
    left, right = (for_kernel(side, np.float32) for side in (left, right))
    weights = np.ones(left.shape[1]) if weights is None else np.array(weights, float)
    out = np.empty(len(i))
    dense_kernels().dense_products(
        left, positions(i), right, positions(j), weights, out
    )
    return out


def listed_products(left: Vectors, right: Vectors, listed: Rows) -> Vectors:
    """The product of each row of `left` with each of its `listed` rows of `right`."""
    out = np.empty(listed.shape, np.float32)
    dense_kernels().listed_products(*map(for_kernel, (left, right, listed)), out)
    return out


def add_listed_gradients(
    left: Vectors,
    right: Vectors,
    listed: Rows,
    upstream: Vectors,
    of_left: Vectors,
    of_right: Vectors,
) -> None:
    """Add the gradients of Σ upstream · :func:`listed_products` to the last two."""
    given = map(for_kernel, (left, right, listed, upstream))
    dense_kernels().add_listed_gradients(*given, of_left, of_right)


def largest_products(
    left: RowTable,
    rows: Rows,
    factor: np.ndarray,
    right: RowTable,
    position: NDArray[np.int32],
    k: Rows,
) -> RowTable:
    """The entries of left[rows] · diag(factor) · right above their row's (k + 1)-th
    largest. Columns are renumbered by `position`, and left out where it is -1."""
    k = positions(np.minimum(k, len(position)))
    out, work = RowTable.empty(len(rows), int(k.sum())), scratch(len(position))
    kernels().largest_products(
        left, positions(rows), factor, right, position, k, work, out
    )
    return out


def fuse(
    lists: Sequence[RowTable], excluded: RowTable, width: int, k: int
) -> tuple[Rows, Rows, Rows]:
    """Each row's `k` best columns by reciprocal rank fusion (Cormack et al., 2009), in
    which rank r of a list counts 1 / (10 + r). Gives the rows, columns and ranks."""
    start, stop, columns, values = map(np.concatenate, zip(*lists, strict=True))
    n, k = len(excluded.start), min(k, width)
    shift = np.cumsum([0, *(len(t.columns) for t in lists[:-1])]).astype("u8").repeat(n)
    joined = RowTable(start + shift, stop + shift, columns, values)
    out = RowTable.empty(n, n * k)
    kernels().fuse(joined, excluded, 10, k, scratch(width), out)
    row, at = out.entries(np.arange(n))
    return row, out.columns[at].astype(np.int64), at - out.start[row].astype(np.int64)


def asinh_sums(
    table: np.ndarray, rows: list[int], unit: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Σ weights · asinh(table[rows] / unit), where a row is one feature."""
    if not len(rows) == len(unit) == len(weights):
        raise ValueError("The model's linear weights are damaged.")
    out, table = np.zeros(table.shape[1]), for_kernel(table, np.float32)
    scale, weights = 1 / unit.astype(float), weights.astype(float)
    dense_kernels().add_asinh(table, positions(rows), scale, weights, out)
    return out
