"""Kernel machines for a whole grid of ridges, from one eigendecomposition.

Each minimises Σ loss(y_i, b + f(x_i)) + alpha · ‖f‖² / 2, where b is the best constant.
The squared loss is halved, so that `alpha` is that of scikit-learn's ``KernelRidge``.
Row i is in the sum `counts[i]` times, and is held out whole.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..utils._typing import Floats
from ._rows import Counts

_N_FOLDS = 3
# ADMM's steps when comparing settings, and for the final solution.
_ROUGH_STEPS, _FINAL_STEPS = 40, 400


def _eigh(K: Floats) -> tuple[Floats, Floats]:
    values, vectors = linalg.eigh(K.T, driver="evd", check_finite=False)
    return values.clip(min=0), vectors


@dataclass(frozen=True)
class SquaredLoss:
    """Least squares, validated by the exact leave-one-out error."""

    #: Whether the targets are ±1, so that going beyond them is no error.
    clipped: bool = False

    def constant(self, y: Floats) -> Floats:
        return y.mean(axis=0)

    def solve(self, K: Floats, y: Floats, counts: Counts, alpha: float) -> Floats:
        """The dual coefficients. `K` is overwritten."""
        K.flat[:: len(K) + 1] += alpha / counts
        factor = linalg.cho_factor(K.T, overwrite_a=True, check_finite=False)
        residual = y - self.constant(y.repeat(counts, axis=0))
        return linalg.cho_solve(factor, residual, check_finite=False)

    def validate(self, K: Floats, y: Floats, counts: Counts, alphas: Floats) -> Floats:
        """The held-out error of each ridge."""
        root = np.sqrt(counts)[:, None]
        K = K * root
        K *= root.T
        residual = root * (y - self.constant(y.repeat(counts, axis=0)))
        # Single precision halves the time, and only a choice hangs on it.
        single = alphas.min() > 5e-5 * counts.max()
        values, vectors = _eigh(K.astype(np.float32) if single else K)
        vectors = vectors.astype(np.float64)
        inverse = 1 / (values[:, None] + alphas)
        rotated = inverse[..., None] * (vectors.T @ residual)[:, None]
        errors = np.tensordot(vectors, rotated, 1) / (vectors**2 @ inverse)[..., None]
        errors /= root[..., None]
        if self.clipped:
            errors = y[:, None] - (y[:, None] - errors).clip(-1, 1)
        return np.square(errors).mean(axis=(0, 2))


class _BoxLoss:
    """A loss of two straight pieces, whose dual coefficients lie in a box."""

    def constant(self, y: Floats) -> Floats:
        raise NotImplementedError

    def slopes(self, y: Floats) -> tuple[Floats, Floats]:
        """The loss of a residual r is max(low · r, high · r)."""
        raise NotImplementedError

    def unit(self, y: Floats) -> float:
        """What the targets are divided by, so that one grid of ridges suits any."""
        return 1.0

    def solve(self, K: Floats, y: Floats, counts: Counts, alpha: float) -> Floats:
        return self._path(K, y, counts, np.array([alpha]), _FINAL_STEPS)[:, 0]

    def validate(self, K: Floats, y: Floats, counts: Counts, alphas: Floats) -> Floats:
        f = self._held_out(K, y, counts, alphas, _ROUGH_STEPS)
        residual = y[:, None] - f.clip(y.min(axis=0), y.max(axis=0))
        low, high = self.slopes(y[:, None])
        return np.maximum(low * residual, high * residual).mean(axis=(0, 2))

    def _held_out(
        self, K: Floats, y: Floats, counts: Counts, alphas: Floats, n_steps: int
    ) -> Floats:
        """Each row's prediction from the other folds, for each ridge."""
        f = np.empty((len(y), len(alphas), y.shape[1]))
        fold = np.argsort(np.lexsort(y.T)) % min(_N_FOLDS, len(y))
        for held in fold == np.unique(fold)[:, None]:
            rest = y[~held], counts[~held]
            dual = self._path(K[~held][:, ~held], *rest, alphas, n_steps)
            constant = self.constant(np.repeat(*rest, axis=0))
            f[held] = np.tensordot(K[held][:, ~held], dual, 1) + constant
        return f

    def _path(
        self, K: Floats, y: Floats, counts: Counts, alphas: Floats, n_steps: int
    ) -> Floats:
        """By ADMM, whose linear step is a ridge regression; all ridges at once."""
        values, vectors = _eigh(K)
        listed = y.repeat(counts, axis=0)
        residual = (y - self.constant(listed))[:, None]
        weights = (counts / np.median(counts))[:, None, None]
        low, high = (weights * slope for slope in self.slopes(y[:, None]))
        # The variables are alpha times the coefficients, which the slopes bound.
        alphas = alphas / (self.unit(listed) * np.median(counts))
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

    def constant(self, y: Floats) -> Floats:
        return y.mean(axis=0)

    def slopes(self, y: Floats) -> tuple[Floats, Floats]:
        return np.minimum(y, 0), np.maximum(y, 0)


@dataclass(frozen=True)
class QuantileLoss(_BoxLoss):
    """The pinball loss."""

    quantile: float

    def constant(self, y: Floats) -> Floats:
        return np.quantile(y, self.quantile, axis=0)

    def unit(self, y: Floats) -> float:
        return float(np.abs(y - self.constant(y)).mean()) or 1.0

    def slopes(self, y: Floats) -> tuple[Floats, Floats]:
        return np.full(y.shape, self.quantile - 1), np.full(y.shape, self.quantile)

    def shift(self, K: Floats, y: Floats, counts: Counts, alpha: float) -> Floats:
        """What to add so that the quantile holds for new rows.

        The fit bends towards its own rows, so more of the new ones fall beyond it.
        """
        f = self._held_out(K, y, counts, np.array([alpha]), _FINAL_STEPS)[:, 0]
        # A new row falls below the k-th of n with probability k / (n + 1).
        return np.quantile(y - f, self.quantile, axis=0, method="weibull")


Loss = SquaredLoss | HingeLoss | QuantileLoss
