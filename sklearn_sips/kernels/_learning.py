"""Learning a hierarchical kernel's weights by the leave-one-out error."""

from dataclasses import dataclass
from math import log

import numpy as np
import torch
from torch import Tensor

from ..utils._torch import torch_defaults
from ..utils._typing import Floats, Mask, Rows
from ._gaussian import HierarchicalGaussianKernel, KernelFunction
from ._rows import Counts, inlier_bounds

# The least ridge that single-precision kernel values are accurate enough for.
_MIN_RIDGE = 1e-4
# The spread of the log-weights among the copies that start a new level.
_NOISE = 0.5
# Outliers are clipped to this size, where single precision can still square them.
_FAR = 1e6


@dataclass(frozen=True)
class LearningSettings:
    """How to learn. `seen` marks the columns that each first-level node may see."""

    depth: int
    n_branches: int
    seen: Mask
    max_iter: int
    batch_size: int
    learning_rate: float


@torch_defaults()
def learn_kernel(
    X: Floats,
    targets: Floats,
    counts: Counts,
    settings: LearningSettings,
    rng: np.random.Generator,
) -> tuple[list[Floats], float, list[float]]:
    """The weights for centred and scaled `X`, the ridge, and the loss of each step.

    An ARD kernel is learnt first. Noisy copies of it then start the deep one.
    """
    used = settings.seen.any(axis=0) & X.any(axis=0)
    X = X.clip(-_FAR, _FAR)
    variances = X.clip(*inlier_bounds(X)).var(axis=0)
    weights = [np.atleast_2d(used) / np.sqrt(variances[used].sum() or 1)]
    ridge = 0.1 * float(np.median(counts))
    targets = targets - np.average(targets, axis=0, weights=counts)
    targets /= np.sqrt(np.mean(targets**2)) or 1.0
    n_first = settings.max_iter if settings.depth == 1 else 2 * settings.max_iter // 5
    weights, ridge, curve = _descend(
        X, targets, counts, weights, ridge, n_first, settings, rng
    )
    if settings.depth > 1:
        copies = (
            weights[0] * settings.seen * rng.lognormal(0, _NOISE, settings.seen.shape)
        )
        m = settings.n_branches
        above = [
            np.full((m**k, m), m**-0.5) for k in reversed(range(settings.depth - 1))
        ]
        weights = [copies / 2 ** (len(above) / 2), *above]
        n_rest = settings.max_iter - n_first
        weights, ridge, more = _descend(
            X, targets, counts, weights, ridge, n_rest, settings, rng
        )
        curve += more
    return weights, ridge, curve


def _descend(
    X: Floats,
    targets: Floats,
    counts: Counts,
    weights: list[Floats],
    ridge: float,
    n_steps: int,
    settings: LearningSettings,
    rng: np.random.Generator,
) -> tuple[list[Floats], float, list[float]]:
    kernel = HierarchicalGaussianKernel(weights)
    log_ridge = torch.tensor(log(ridge), dtype=torch.float32, requires_grad=True)
    optimizer = torch.optim.Adam([*kernel.parameters(), log_ridge], betas=(0.9, 0.99))
    curve = []
    for step in range(n_steps):
        rows = _neighbors(X, weights, settings.batch_size, rng)
        x = torch.tensor(X[rows], dtype=torch.float32)
        K = kernel(x, x)
        # A row's ridge is divided by its number of copies.
        ridges = log_ridge.detach().exp() / torch.tensor(counts[rows])
        with torch.no_grad():
            loss, gradient = _leave_one_out(K, ridges, torch.tensor(targets[rows]))
        optimizer.zero_grad()
        if gradient is None:  # Rounding made K indefinite, which more ridge mends.
            log_ridge.data += 1
            continue
        K.backward(gradient.float())
        log_ridge.grad = (gradient.diagonal() * ridges).sum().float()
        rate = settings.learning_rate * (1 + np.cos(np.pi * step / n_steps)) / 2
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        log_ridge.data.clamp_(min=log(_MIN_RIDGE * np.median(counts)))
        weights = [level.detach().numpy() for level in kernel.weights()]
        curve.append(loss)
    return weights, float(log_ridge.detach().exp()), curve


def _neighbors(
    X: Floats, weights: list[Floats], size: int, rng: np.random.Generator
) -> Rows:
    """A random row's nearest rows. Unlike a random batch, they lie as densely as the
    rows that the final machine will have, so the widths come out right for it."""
    if len(X) <= size:
        return np.arange(len(X))
    squares = KernelFunction(weights).feature_weights ** 2
    distance = np.einsum("ij,ij,j->i", X, X, squares) - X @ (
        2 * squares * rng.choice(X)
    )
    return np.argpartition(distance, size)[:size]


def _leave_one_out(K: Tensor, ridge: Tensor, y: Tensor) -> tuple[float, Tensor | None]:
    """Kernel ridge regression's mean squared leave-one-out error, and its gradient."""
    K = K.double()
    K.diagonal().add_(ridge)
    factor, failed = torch.linalg.cholesky_ex(K)
    if failed:
        return np.inf, None
    inverse = torch.cholesky_inverse(factor)
    dual, diagonal = inverse @ y, inverse.diagonal()[:, None]
    errors = dual / diagonal
    # By hand, this takes one large product where autograd takes three.
    scaled = (inverse * (errors.square() / diagonal).sum(1).sqrt()).float()
    gradient = scaled @ scaled.T - inverse @ (errors / diagonal) @ dual.T
    return float(errors.square().mean()), gradient * (2 / y.numel())
