"""Products of matrices that have a row for each node, on all threads or on a GPU."""

from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Protocol, TypeAlias

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from ..graph import Graph
from ..utils._memory import check_memory, chunks
from ..utils._typing import Floats

#: The single-precision numbers in a cache line.
LINE = 16
CPU = torch.device("cpu")
_ROWS_AT_ONCE = 2**15
# So many rows of a random matrix come from one stream.
_ROWS_PER_STREAM = 2**16


#: A matrix with a row for each node, sparse or dense, wherever it is kept.
Tall: TypeAlias = Any


class Products(Protocol):
    """All that the spectral encoder does with tall matrices, wherever they are kept."""

    def check_room(self, n_nodes: int, n_columns: int) -> None:
        """Raise a MemoryError if this process cannot do its part."""

    def operator(self, matrix: Tall) -> Tall:
        """A sparse matrix in the form that multiplies tall ones, by ``@``."""

    def normal(self, n_rows: int, n_columns: int, seed: int) -> Tall:
        """A tall matrix of standard normal numbers, the same in any implementation."""

    def inner(self, left: Tall, right: Tall) -> Floats:
        """leftᵀ · right, in double precision."""

    def combine(self, columns: Tall, weights: np.ndarray) -> Tall:
        """columns · weights."""

    def array(self, columns: Tall) -> Tall:
        """A tall matrix as an array with NumPy's interface."""

    def multiply(self, matrix: Tall, dense: Tall) -> Tall:
        """matrix · dense, from one such array to another."""

    def distribute(self, array: np.ndarray) -> Tall:
        """An array of this process as such an array."""

    def gather(self, array: Tall) -> np.ndarray:
        """Such an array in this process."""


@singledispatch
def products_for(graph: Graph, device: torch.device) -> Products:
    """The products that run where this graph's links are."""
    # MPS lacks double precision, and long lacked the sparse products.
    return LocalProducts(CPU if device.type == "mps" else device)


def check_spectral_memory(n_nodes: int, n_rows: int, n_columns: int) -> None:
    """`n_rows` are those of an edge list that is not yet a graph."""
    check_memory(
        18 * n_nodes * (n_columns + 16) + 30 * n_rows,
        f"Decomposing a graph of {n_nodes:,} nodes or more",
        "Lower n_components, or fit on a cluster from a Dask DataFrame.",
    )


@dataclass(frozen=True)
class LocalProducts:
    """The `Products` of tensors in this process."""

    device: torch.device = CPU

    def check_room(self, n_nodes: int, n_columns: int) -> None:
        check_spectral_memory(n_nodes, 0, n_columns)

    def operator(self, matrix: sparse.csr_array) -> "Operator":
        return Operator(matrix, self.device)

    def normal(self, n_rows: int, n_columns: int, seed: int) -> Tensor:
        return normal_rows(slice(0, n_rows), n_rows, n_columns, seed).to(self.device)

    def inner(self, left: Tensor, right: Tensor) -> Floats:
        if self.device.type == "cpu":
            own = left.numpy()
            return inner(own, own if right is left else right.numpy())
        parts = (left[at].double().T @ right[at].double() for at in chunks(len(left)))
        return sum(parts, next(parts)).cpu().numpy()

    def combine(self, columns: Tensor, weights: np.ndarray) -> Tensor:
        if self.device.type == "cpu":
            return torch.from_numpy(combine(columns.numpy(), weights))
        return columns @ columns.new_tensor(weights)

    def array(self, columns: Tensor) -> np.ndarray:
        return columns.cpu().numpy()

    def multiply(self, matrix: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
        return multiply(matrix, dense)

    def distribute(self, array: np.ndarray) -> np.ndarray:
        return array

    def gather(self, array: np.ndarray) -> np.ndarray:
        return array


def empty(n_rows: int, n_columns: int, device: torch.device = CPU) -> Tensor:
    """An array whose rows are quick to read in any order.

    Unlike torch, NumPy asks for huge pages, which halve the time of a product over ten
    million nodes. It does not start an array on a cache line, so that is done here.
    """
    if device.type != "cpu":
        return torch.empty(n_rows, n_columns, dtype=torch.float32, device=device)
    flat = np.empty(n_rows * n_columns + LINE, np.float32)
    aligned = flat[-flat.ctypes.data // flat.itemsize % LINE :][: n_rows * n_columns]
    return torch.from_numpy(aligned.reshape(n_rows, n_columns))


def normal_rows(rows: slice, n_rows: int, n_columns: int, seed: int) -> Tensor:
    """These `rows` of a random matrix, which does not depend on who draws which."""
    found = empty(rows.stop - rows.start, n_columns)
    for number, drawn in enumerate(chunks(n_rows, _ROWS_PER_STREAM)):
        start, stop = max(drawn.start, rows.start), min(drawn.stop, rows.stop)
        if start < stop:
            generator = torch.Generator().manual_seed(seed + number)
            part = empty(drawn.stop - drawn.start, n_columns)
            part = part.normal_(generator=generator)[start - drawn.start :]
            found[start - rows.start : stop - rows.start] = part[: stop - start]
    return found


class Operator:
    """A sparse matrix on a device, to multiply dense ones by."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device = CPU) -> None:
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


def multiply(matrix: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
    """matrix · dense, for arrays on the CPU."""
    return (Operator(matrix) @ torch.from_numpy(np.require(dense, None, "W"))).numpy()


def inner(left: np.ndarray, right: np.ndarray) -> Floats:
    """leftᵀ · right. NumPy does half the work if they are one array; torch does not."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for rows in chunks(len(left), 2048):
        own = left[rows].astype(np.float64)
        total += own.T @ (own if right is left else right[rows].astype(np.float64))
    return total


def combine(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    product = empty(len(columns), weights.shape[1]).numpy()
    return np.matmul(columns, weights.astype(np.float32), out=product)
