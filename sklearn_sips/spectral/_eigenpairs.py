"""The leading eigenpairs, or singular triples, of a sparse matrix.

This is randomised subspace iteration (Halko, Martinsson and Tropp, 2011). It is written
in torch, so that the long arrays stay on one device and use all of its threads.
"""

from math import ceil

import numpy as np
import torch
from scipy import linalg, sparse
from torch import Tensor

from ..encoders import Vectors
from ._tall import LINE, Operator, combine, empty, inner

_OVERSAMPLING = 16
# Values below this share of the largest are rounding errors of single precision.
_NEGLIGIBLE = 2e-3


def _orthonormal(columns: Tensor) -> Tensor:
    """A basis of the same span, filled up with zeros. Far faster than a QR."""
    squares, directions = linalg.eigh(inner(columns, columns))
    # These are squares of lengths, after two products since the last call.
    squares[squares <= _NEGLIGIBLE**4 * squares[-1]] = np.inf
    return combine(columns, directions / np.sqrt(squares))


def leading_pairs(
    matrices: list[sparse.csr_array],
    k: int,
    n_products: int,
    seed: int,
    device: torch.device,
) -> tuple[Vectors, tuple[Vectors, Vectors]]:
    """The `k` values largest in size, and their left and right vectors.

    `matrices` are a symmetric one, or any other and its transpose. Values beyond the
    rank are 0, with vectors of zeros. An odd number, `n_products`, of multiplications
    turn a random basis towards the left vectors.
    """
    shape, symmetric = matrices[0].shape, len(matrices) == 1
    if device.type == "mps":  # It lacks double precision, and long lacked the products.
        device = torch.device("cpu")
    operators = [Operator(matrix, device) for matrix in matrices]
    generator = torch.Generator().manual_seed(seed)
    # Rows of whole cache lines are quicker to fetch.
    size = min(LINE * ceil(k / LINE) + _OVERSAMPLING, *shape)
    # Drawn on the CPU, so that a seed gives the same result on any device.
    span = empty(shape[1], size, torch.device("cpu")).normal_(generator=generator)
    span = span.to(device)
    for step in range(n_products):
        span = operators[step % len(operators)] @ span
        if step % 2 or step == n_products - 1:
            span = _orthonormal(span)
    image = operators[-1] @ span
    if symmetric:
        values, rotation = linalg.eigh(inner(span, image))
    else:
        squares, rotation = linalg.eigh(inner(image, image))
        values = np.sqrt(squares.clip(min=0))
    best = np.argsort(-np.abs(values), kind="stable")[:k]
    best = best[np.abs(values[best]) > _NEGLIGIBLE * np.abs(values).max()]
    padding = 0, k - len(best)
    kept = np.pad(values[best], padding).astype(np.float32)
    turn = np.pad(rotation[:, best], [(0, 0), padding])
    right = None
    if not symmetric:
        right = combine(image, turn / np.where(kept, kept, 1)).cpu().numpy()
    del image
    left = combine(span, turn).cpu().numpy()
    return kept, (left, left if right is None else right)
