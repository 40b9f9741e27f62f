"""Sparse rows in the form that the kernels take, their scratch space, and a cache."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

from ..utils._memory import chunks
from ..utils._typing import Floats, Rows


class RowTable(NamedTuple):
    """CSR, but with rows in any order: row i is the entries start[i] to stop[i].

    The indices are unsigned, which spares the kernels a test for negative ones.
    """

    start: NDArray[np.uint64]
    stop: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    values: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, dtype: type = np.float32) -> "RowTable":
        columns = for_kernel(matrix.indices, np.int32).view(np.uint32)
        values = for_kernel(matrix.data, dtype)
        return cls.of_arrays(matrix.indptr, columns, values)

    @classmethod
    def of_arrays(
        cls, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray
    ) -> "RowTable":
        indptr = indptr.astype(np.uint64)
        return cls(indptr[:-1], indptr[1:], columns.astype("u4", copy=False), values)

    @classmethod
    def empty(cls, n_rows: int, capacity: int, dtype: type = np.float32) -> "RowTable":
        """A kernel fills it in order, by setting each row's `stop`."""
        indptr = np.zeros(n_rows + 1, np.uint64)
        columns = np.empty(capacity, np.uint32)
        return cls(indptr[:-1], indptr[1:], columns, np.empty(capacity, dtype))

    def sizes(self, rows: Rows | slice = slice(None)) -> Rows:
        return (self.stop[rows] - self.start[rows]).astype(np.int64)

    def entries(self, rows: Rows) -> tuple[Rows, Rows]:
        """For each entry of these rows: its row's position in `rows`, and its own."""
        sizes = self.sizes(rows)
        owner = np.repeat(np.arange(len(rows)), sizes)
        shift = self.start[rows].astype(np.int64) - (np.cumsum(sizes) - sizes)
        return owner, np.arange(len(owner)) + shift[owner]

    def take(self, rows: Rows, width: int) -> sparse.csr_array:
        at, indptr = self.entries(rows)[1], np.r_[0, self.sizes(rows).cumsum()]
        parts = self.values[at], self.columns[at].view(np.int32), indptr
        return sparse.csr_array(parts, (len(rows), width))


def for_kernel(values: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
    """In one type and layout, so that each kernel is compiled once."""
    found = np.ascontiguousarray(values, dtype)
    return found if found.flags.writeable else found.copy()


def positions(rows: ArrayLike) -> NDArray[np.int64]:
    return for_kernel(rows, np.int64)


#: The columns of `Scratch.near`.
N_NEAR = 10


class Scratch(NamedTuple):
    """A cell for each node. Kernels leave `sums` and `slot` as they found them: 0.

    They list the nodes that they have touched in `keys`, so clearing up costs no more
    than the work did, however large the graph.
    """

    sums: Floats
    slot: NDArray[np.uint32]
    keys: NDArray[np.uint32]
    frontier: NDArray[np.uint32]
    found: Floats
    spare: Floats
    near: Floats


_OF_THREAD = threading.local()


def scratch(n_nodes: int) -> Scratch:
    """This thread's own. It is kept between calls, since fresh pages are slow."""
    own = getattr(_OF_THREAD, "scratch", None)
    if own is None or len(own.slot) <= n_nodes:
        n = n_nodes + n_nodes // 8 + 2  # A graph that is updated keeps growing.
        own = _OF_THREAD.scratch = Scratch(
            np.zeros(3 * n),
            np.zeros(n, np.uint32),
            np.empty(n, np.uint32),
            np.empty(2 * n, np.uint32),
            np.empty(n),
            np.empty(n),
            np.zeros((n, N_NEAR)),
        )
    return own


_APPENDING = threading.Lock()


class RowCache:
    """Rows that are computed when they are first asked for.

    Each entry has `n_values` values. Rows are only ever appended, so threads may read
    while others add.
    """

    def __init__(self, n_rows: int, n_values: int) -> None:
        self.start, self.stop = np.zeros((2, n_rows), np.uint64)
        self.has, self.n_entries = np.zeros(n_rows, bool), 0
        self.arrays = [np.empty(0, t) for t in ("u4", *["f4"] * n_values)]

    def get(
        self, rows: Rows, compute: Callable[[Rows], list[RowTable]]
    ) -> list[RowTable]:
        """A table for each value, in which at least these `rows` are valid."""
        if len(missing := rows[~self.has[rows]]):
            missing = positions(np.unique(missing))
            for chunk in chunks(len(missing), 1024):
                if len(part := missing[chunk][~self.has[missing[chunk]]]):
                    self._append(part, compute(part))
        columns, *values = self.arrays
        return [RowTable(self.start, self.stop, columns, own) for own in values]

    def _append(self, rows: Rows, tables: list[RowTable]) -> None:
        first, new = tables[0], [tables[0].columns, *(t.values for t in tables)]
        with _APPENDING:
            used, size = self.n_entries, int(first.stop[-1])
            if used + size > len(self.arrays[0]):
                grown = [np.empty(4 * (used + size), a.dtype) for a in self.arrays]
                for array, old in zip(grown, self.arrays, strict=True):
                    array[:used] = old[:used]
                self.arrays = grown
            for array, added in zip(self.arrays, new, strict=True):
                array[used : used + size] = added[:size]
            # A row that another thread has added meanwhile may be in use.
            fresh = ~self.has[rows]
            self.start[rows[fresh]] = first.start[fresh] + np.uint64(used)
            self.stop[rows[fresh]] = first.stop[fresh] + np.uint64(used)
            self.has[rows], self.n_entries = True, used + size
