"""Low-rank models of a matrix that is known only at its stored entries."""

import numpy as np
from scipy import sparse

from ..utils._typing import Floats
from ._loading import dense_kernels
from ._rows import positions


def factorize(
    matrix: sparse.csr_array, rank: int, penalty: float, shrinkage: float, n_iter: int
) -> tuple[Floats, Floats]:
    """Factors whose inner products are aᵤ + bᵥ + ⟨pᵤ, qᵥ⟩, by alternating ridge
    regressions. `shrinkage` is the penalty of the offsets a and b."""
    left = np.zeros((matrix.shape[0], rank + 2))
    # Stored models compute this anew, and only this generator's stream is frozen.
    right = np.random.RandomState(0).normal(0, 0.3, (matrix.shape[1], rank + 2))
    left[:, 1], right[:, 0], right[:, 1] = 1, 1, 0
    sweeps = []
    for rows, own, fixed, offsets in (
        (matrix, left, right, [shrinkage, -1]),
        (matrix.T.tocsr(), right, left, [-1, shrinkage]),
    ):
        entries = positions(rows.indptr), positions(rows.indices), rows.data
        work = np.empty((rank + 3, np.diff(rows.indptr).max() + 1))
        penalties = np.array(offsets + [penalty] * rank, np.float64)
        sweeps.append((*entries, own, fixed, penalties, work))
    for arguments in sweeps * n_iter:
        dense_kernels().ridge_sweep(*arguments)
    return left, right
