"""The regression that places a node by its features alone."""

import numpy as np
from scipy import sparse

from ...features import Matrix
from ...utils._typing import Vectors

# The ridge penalty, for feature rows of about unit length, and the steps to solve it.
_RIDGE, _N_STEPS = 1.5, 15


def with_projected_links(
    outputs: Vectors, links: sparse.csr_array, others: Vectors
) -> Vectors:
    """The nodes' [y, u], where y is averaged with the vector whose products with the
    `others` are nearest to the node's `links`. That keeps more of who it is for."""
    centred = (others - others.mean(axis=0)).astype(np.float64)
    projected = links @ centred @ np.linalg.pinv(centred.T @ centred, 1e-6, True)
    own, length = (
        np.linalg.norm(y, axis=1).mean() for y in (outputs[:, :-1], projected)
    )
    y = (outputs[:, :-1] + projected * (own / (length or 1))) / 2
    return np.column_stack([y, outputs[:, -1]]).astype(np.float32)


def ridge_regression(features: Matrix, targets: Vectors) -> Vectors:
    """The weights, and last the intercept, by conjugate gradients on all columns."""
    center, mean = features.mean(axis=0), targets.mean(axis=0)
    residual = features.T @ (targets - mean)
    weights, direction = np.zeros_like(residual), residual.copy()
    size = np.square(residual).sum(axis=0) + 1e-20
    for _ in range(_N_STEPS):
        fitted = features @ direction - center @ direction
        product = features.T @ fitted + _RIDGE * direction
        step = size / ((direction * product).sum(axis=0) + 1e-20)
        weights += step * direction
        residual -= step * product
        size, before = np.square(residual).sum(axis=0) + 1e-20, size
        direction = residual + direction * (size / before)
    return np.vstack([weights, mean - center @ weights]).astype(np.float32)
