"""A sparse matrix in blocks of rows, with as much of SciPy's interface as is needed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add, attrgetter, getitem, itemgetter, matmul, methodcaller, mul
from typing import Any

import dask.array as da
import numpy as np
from distributed import Future, wait
from scipy import sparse

from ..graph import scaled, submatrix, take_rows, unweighted
from ..training import LINE, multiply
from ..utils._memory import chunks
from ..utils._typing import Rows
from ._tasks import joined, map_blocks, results, row_blocks, split, stacked, submit


@dataclass(frozen=True, eq=False)
class BlockMatrix:
    """Each of `blocks` is a CSR array of single precision, and starts at its row in
    `bounds`. What has an entry for each link or column stays on the workers."""

    blocks: list[Future]
    bounds: Rows
    n_columns: int

    __array_ufunc__ = None  # A NumPy scalar on the left then calls `__rmul__`.

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.bounds[-1]), self.n_columns

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(np.diff(self.bounds).tolist())

    @cached_property
    def indptr(self) -> Rows:
        return np.concatenate(
            [[0], *results(map_blocks(_lengths, self.blocks))]
        ).cumsum()

    @property
    def indices(self) -> da.Array:
        parts = map_blocks(attrgetter("indices"), self.blocks)
        return stacked(parts, np.diff(self.indptr[self.bounds]), np.int32)

    def map(
        self, function: Callable[..., object], *each: Iterable[object], shared: Any = ()
    ) -> "BlockMatrix":
        return replace(
            self, blocks=map_blocks(function, self.blocks, *each, shared=shared)
        )

    def sum(self, axis: int) -> da.Array:
        assert axis == 1
        parts = map_blocks(methodcaller("sum", axis=1), self.blocks)
        return stacked(parts, self.sizes, np.float32)

    def __add__(self, other: "BlockMatrix") -> "BlockMatrix":
        return self.map(add, other.blocks)

    def __rmul__(self, factor: float) -> "BlockMatrix":
        return self.map(mul, shared=[factor])

    def __getitem__(self, rows: Rows) -> "BlockMatrix":
        """These rising rows, of which there is at least one."""
        parts = zip(self.blocks, split(rows, self.bounds), strict=True)
        blocks, own = zip(*(part for part in parts if len(part[1])), strict=True)
        bounds = np.cumsum([0, *map(len, own)])
        return BlockMatrix(map_blocks(getitem, blocks, own), bounds, self.n_columns)

    def __matmul__(self, dense: Any) -> da.Array:
        """Every block needs all rows of `dense`. So that a worker need not hold that
        whole, its columns go round a few at a time."""
        own = row_blocks(dense)
        if dense.ndim == 1:
            parts = map_blocks(matmul, self.blocks, shared=[joined(own)])
            return stacked(parts, self.sizes, np.float32)
        panels = []
        for columns in chunks(dense.shape[1], LINE):
            panel = joined(map_blocks(itemgetter(np.s_[:, columns]), own))
            panels.append(map_blocks(multiply, self.blocks, shared=[panel]))
            del panel
            wait(panels[-1])
        parts = [submit(np.hstack, list(row)) for row in zip(*panels, strict=True)]
        return stacked(parts, self.sizes, np.float32, dense.shape[1])


def _lengths(block: sparse.csr_array) -> Rows:
    return np.diff(block.indptr)


@scaled.register
def _scaled(matrix: BlockMatrix, left: da.Array, right: da.Array) -> BlockMatrix:
    assert left.chunks == (matrix.sizes,)
    own = row_blocks(left)
    return matrix.map(scaled, own, shared=[joined(row_blocks(right))])


@unweighted.register
def _unweighted(matrix: BlockMatrix) -> BlockMatrix:
    return matrix.map(unweighted)


@take_rows.register
def _take_rows(matrix: BlockMatrix, rows: Rows) -> sparse.csr_array:
    return _fetch(matrix, rows, getitem)


@submatrix.register
def _submatrix(matrix: BlockMatrix, rows: Rows, columns: Rows) -> sparse.csr_array:
    return _fetch(matrix, rows, submatrix, columns)


def _fetch(
    matrix: BlockMatrix, rows: Rows, take: Any, *args: object
) -> sparse.csr_array:
    """What `take` gives for these rows, in this process; -1 is an empty one."""
    distinct, which = np.unique(rows.clip(min=0), return_inverse=True)
    parts = map_blocks(take, matrix.blocks, split(distinct, matrix.bounds), shared=args)
    found = sparse.csr_array(sparse.vstack(results(parts), format="csr"))
    return take_rows(found, np.where(rows < 0, -1, which))
