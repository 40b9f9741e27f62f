"""Kernel machines for a whole grid of ridges, from one eigendecomposition.

Each minimises Σ loss(y_i, b + f(x_i)) + alpha · ‖f‖² / 2, where b is the best constant.
The squared loss is halved, so that `alpha` is that of scikit-learn's ``KernelRidge``.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ._gaussian import Array

_N_FOLDS = 3
# ADMM's steps when comparing settings, and for the final solution.
_ROUGH_STEPS, _FINAL_STEPS = 40, 400


def _eigh(K: Array) -> tuple[Array, Array]:
    values, vectors = linalg.eigh(K.T, driver="evd", check_finite=False)
    return values.clip(min=0), vectors


@dataclass(frozen=True)
class SquaredLoss:
    """Least squares, validated by the exact leave-one-out error."""

    #: Whether the targets are ±1, so that going beyond them is no error.
    clipped: bool = False

    def constant(self, y: Array) -> Array:
        return y.mean(axis=0)

    def solve(self, K: Array, y: Array, alpha: float) -> Array:
        """The dual coefficients. `K` is overwritten."""
        K.flat[:: len(K) + 1] += alpha
        factor = linalg.cho_factor(K.T, overwrite_a=True, check_finite=False)
        return linalg.cho_solve(factor, y - self.constant(y), check_finite=False)

    def validate(self, K: Array, y: Array, alphas: Array) -> Array:
        """The held-out error of each ridge."""
        # Single precision halves the time, and only a choice hangs on it.
        values, vectors = _eigh(K.astype(np.float32) if alphas.min() > 5e-5 else K)
        vectors = vectors.astype(np.float64)
        inverse = 1 / (values[:, None] + alphas)
        rotated = inverse[..., None] * (vectors.T @ (y - self.constant(y)))[:, None]
        errors = np.tensordot(vectors, rotated, 1) / (vectors**2 @ inverse)[..., None]
        if self.clipped:
            errors = y[:, None] - (y[:, None] - errors).clip(-1, 1)
        return np.square(errors).mean(axis=(0, 2))


class _BoxLoss:
    """A loss of two straight pieces, whose dual coefficients lie in a box."""

    def constant(self, y: Array) -> Array:
        raise NotImplementedError

    def slopes(self, y: Array) -> tuple[Array, Array]:
        """The loss of a residual r is max(low · r, high · r)."""
        raise NotImplementedError

    def unit(self, y: Array) -> float:
        """What the targets are divided by, so that one grid of ridges suits any."""
        return 1.0

    def solve(self, K: Array, y: Array, alpha: float) -> Array:
        return self._path(K, y, np.array([alpha]), _FINAL_STEPS)[:, 0]

    def validate(self, K: Array, y: Array, alphas: Array) -> Array:
        total = np.zeros(len(alphas))
        fold = np.argsort(np.lexsort(y.T)) % min(_N_FOLDS, len(y))
        for held in fold == np.unique(fold)[:, None]:
            dual = self._path(K[~held][:, ~held], y[~held], alphas, _ROUGH_STEPS)
            f = np.tensordot(K[held][:, ~held], dual, 1) + self.constant(y[~held])
            residual = y[held, None] - f.clip(y.min(axis=0), y.max(axis=0))
            low, high = self.slopes(y[held, None])
            total += np.maximum(low * residual, high * residual).sum(axis=(0, 2))
        return total / y.size

    def _path(self, K: Array, y: Array, alphas: Array, n_steps: int) -> Array:
        """By ADMM, whose linear step is a ridge regression; all ridges at once."""
        values, vectors = _eigh(K)
        residual = (y - self.constant(y))[:, None]
        low, high = self.slopes(y[:, None])
        # The variables are alpha times the coefficients, which the slopes bound.
        alphas = alphas / self.unit(y)
        rho = np.abs(residual).mean() or 1.0
        shrink = 1 / (values[:, None, None] / alphas[:, None] + rho)
        inside = excess = np.zeros((len(y), len(alphas), y.shape[1]))
        for _ in range(n_steps):
            rotated = np.tensordot(vectors.T, residual + rho * (inside - excess), 1)
            free = np.tensordot(vectors, shrink * rotated, 1)
            relaxed = 1.6 * free - 0.6 * inside + excess
            inside = relaxed.clip(low, high)
            excess = relaxed - inside
        # Clipping an unfinished solution would disturb f far more than it helps.
        return free / alphas[:, None]


class HingeLoss(_BoxLoss):
    """max(0, 1 − y f), for targets of ±1."""

    def constant(self, y: Array) -> Array:
        return y.mean(axis=0)

    def slopes(self, y: Array) -> tuple[Array, Array]:
        return np.minimum(y, 0), np.maximum(y, 0)


@dataclass(frozen=True)
class QuantileLoss(_BoxLoss):
    """The pinball loss."""

    quantile: float

    def constant(self, y: Array) -> Array:
        return np.quantile(y, self.quantile, axis=0)

    def unit(self, y: Array) -> float:
        return float(np.abs(y - self.constant(y)).mean()) or 1.0

    def slopes(self, y: Array) -> tuple[Array, Array]:
        return np.full(y.shape, self.quantile - 1), np.full(y.shape, self.quantile)


Loss = SquaredLoss | HingeLoss | QuantileLoss
