"""Products of matrices that have a row for each node, on all threads or on a GPU."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from .._memory import chunks

#: The single-precision numbers in a cache line.
LINE = 16
_ROWS_AT_ONCE = 2**15


def empty(n_rows: int, n_columns: int, device: torch.device) -> Tensor:
    """An array whose rows are quick to read in any order.

    Unlike torch, NumPy asks for huge pages, which halve the time of a product over ten
    million nodes. It does not start an array on a cache line, so that is done here.
    """
    if device.type != "cpu":
        return torch.empty(n_rows, n_columns, dtype=torch.float32, device=device)
    flat = np.empty(n_rows * n_columns + LINE, np.float32)
    aligned = flat[-flat.ctypes.data // flat.itemsize % LINE :][: n_rows * n_columns]
    return torch.from_numpy(aligned.reshape(n_rows, n_columns))


class Operator:
    """A sparse matrix on a device, to multiply dense ones by."""

    def __init__(
        self, matrix: sparse.csr_array, device: torch.device | str = "cpu"
    ) -> None:
        self.indptr, self.indices, self.data = (
            torch.as_tensor(np.require(array, requirements="W"), device=device)
            for array in (matrix.indptr, matrix.indices, matrix.data)
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        product = empty(len(self.indptr) - 1, dense.shape[1], dense.device)
        for rows in chunks(len(product), _ROWS_AT_ONCE):
            starts = self.indptr[rows.start : rows.stop + 1]
            entries = slice(int(starts[0]), int(starts[-1]))
            # This weighted sum fetches its rows ahead. On a CPU, that makes it over
            # twice as fast as the sparse products of SciPy and torch.
            product[rows] = embedding_bag(
                self.indices[entries],
                dense,
                starts[:-1] - entries.start,
                mode="sum",
                per_sample_weights=self.data[entries],
            )
        return product


def inner(left: Tensor, right: Tensor) -> NDArray[np.float64]:
    """leftᵀ · right, in double precision."""
    parts = (left[rows].double().T @ right[rows].double() for rows in chunks(len(left)))
    return sum(parts, next(parts)).cpu().numpy()


def combine(columns: Tensor, weights: NDArray[Any]) -> Tensor:
    """columns · weights."""
    product = empty(len(columns), weights.shape[1], columns.device)
    return torch.mm(columns, columns.new_tensor(weights), out=product)


def multiply(matrix: sparse.csr_array, dense: NDArray[Any]) -> NDArray[Any]:
    """matrix · dense, for arrays on the CPU."""
    return (Operator(matrix) @ torch.from_numpy(np.require(dense, None, "W"))).numpy()
