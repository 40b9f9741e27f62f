"""The leading eigenpairs, or singular triples, of a sparse matrix."""

import warnings
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_range_finder
from torch import Tensor

from ...base import Vectors

_OVERSAMPLING = 16
# Each is two sparse products. The result need not converge: what is left of the random
# start keeps small components apart, for which there are too few eigenvectors.
_POWER_ITERATIONS = 2
# From this many rows on, the leading values are too close for the small ones to be lost
# between normalisations, which would take most of the time.
_LARGE = 200_000


class Operator(sparse.csr_array):
    """A matrix whose products run in torch: on all its threads, or on a GPU."""

    tensor: Tensor
    transposed: "Operator | None" = None

    @classmethod
    def of(
        cls, matrix: sparse.csr_array, device: torch.device | None = None
    ) -> "Operator":
        operator = cls(matrix)
        indptr, indices, data = map(
            torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data)
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            tensor = torch.sparse_csr_tensor(
                indptr, indices, data, matrix.shape, check_invariants=False
            )
        operator.tensor = (
            tensor.to(device) if device and device.type == "cuda" else tensor
        )
        return operator

    @property
    def T(self) -> "Operator":
        return self if self.transposed is None else self.transposed

    def __matmul__(self, dense: NDArray[Any]) -> Vectors:
        rows = (
            torch.from_numpy(np.require(dense, requirements="W"))
            .contiguous()
            .to(self.tensor.device)
        )
        return (self.tensor @ rows).cpu().numpy()


def leading_pairs(
    matrices: list[sparse.csr_array],
    k: int,
    seed: int,
    device: torch.device,
) -> tuple[Vectors, tuple[Vectors, Vectors]]:
    """The `k` values largest in size, and their left and right vectors.

    `matrices` are a symmetric one, or any other and its transpose. Values beyond the
    rank are 0, with vectors of zeros.
    """
    matrix, symmetric = matrices[0], len(matrices) == 1
    size = min(k + _OVERSAMPLING, *matrix.shape)
    operator = Operator.of(matrix, device)
    if not symmetric:
        operator.transposed = Operator.of(matrices[1], device)
    span = randomized_range_finder(
        operator,
        size=size,
        n_iter=_POWER_ITERATIONS,
        power_iteration_normalizer="LU" if max(matrix.shape) < _LARGE else "none",
        random_state=seed,
    )
    image = operator.T @ span
    if symmetric:
        values, rotation = linalg.eigh((span.T @ image).astype(np.float64))
    else:
        squares, rotation = linalg.eigh((image.T @ image).astype(np.float64))
        values = np.sqrt(squares.clip(min=0))
    best = np.argsort(-np.abs(values), kind="stable")[:k]
    best = best[np.abs(values[best]) > 2e-3 * np.abs(values).max()]
    padding = 0, k - len(best)
    kept = np.pad(values[best], padding).astype(np.float32)
    turn = np.pad(rotation[:, best], [(0, 0), padding]).astype(np.float32)
    right = None if symmetric else image @ (turn / np.where(kept, kept, 1))
    del image
    left = span @ turn
    return kept, (left, left if right is None else right)
