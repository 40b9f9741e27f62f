"""The map from a model's scores to log-odds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ..utils._typing import Floats, Mask


@dataclass(frozen=True)
class Calibration:
    """Log-odds = slope · h + intercept, with links as frequent as non-links.

    With a `unit`, h is a count, and log(1 + h / unit) takes its place.
    """

    slope: float
    intercept: float
    unit: float | None = None

    def log_odds(self, h: np.ndarray, link_share: float = 0.5) -> Floats:
        if self.unit is not None:
            h = np.log1p(h.clip(min=0) / self.unit)
        return self.slope * h + self.intercept + logit(link_share)

    def log_loss(self, h: np.ndarray, is_link: Mask) -> float:
        margin = np.where(is_link, 1, -1) * self.log_odds(h)
        return float(np.logaddexp(0, -margin) @ _balanced(is_link))

    def rescaled(self, old: np.ndarray, new: np.ndarray) -> "Calibration":
        """The same log-odds, after training has taken some pairs' h from old to new."""
        if not len(old):
            return self
        slope = self.slope * (old.std() / new.std() if old.std() and new.std() else 1)
        intercept = self.intercept + self.slope * old.mean() - slope * new.mean()
        return Calibration(float(slope), float(intercept))

    def updated(
        self, usual: np.ndarray, h: np.ndarray, is_link: Mask, share: float
    ) -> "Calibration":
        """Refit on new labelled pairs, with the weight `share`, and on the `usual` h of
        old pairs, labelled with the probabilities that they have now."""
        weights = np.r_[
            share * _balanced(is_link), np.full(len(usual), (1 - share) / len(usual))
        ]
        labels = np.r_[is_link, expit(self.log_odds(usual))]
        return self._fit(np.r_[h, usual], labels, weights)

    @classmethod
    def fit(
        cls, h: np.ndarray, is_link: Mask, weight: Floats | float = 1.0
    ) -> "Calibration":
        """Platt's scaling, held to a positive slope so that it never reverses h."""
        n_links, n_others = is_link.sum(), (~is_link).sum()
        # Soft labels keep the slope finite when h separates the classes.
        labels = np.where(is_link, 1 - 1 / (n_links + 2), 1 / (n_others + 2))
        return cls._fit(h, labels, _balanced(is_link, weight))

    @classmethod
    def of_counts(cls, h: Floats, is_link: Mask) -> "Calibration":
        """The same, with a small positive h as the unit."""
        unit = float(np.quantile(h[h > 0], 0.1)) if (h > 0).any() else 1.0
        return replace(cls.fit(np.log1p(h.clip(min=0) / unit), is_link), unit=unit)

    @classmethod
    def _fit(
        cls, h: np.ndarray, labels: np.ndarray, weights: np.ndarray
    ) -> "Calibration":
        mean, spread = h.mean(), h.std() or 1.0
        inputs = np.column_stack([(h - mean) / spread, np.ones(len(h))])

        def loss(params: np.ndarray) -> tuple[float, np.ndarray]:
            z = inputs @ params
            gradient = inputs.T @ (weights * (expit(z) - labels))
            return weights @ (np.logaddexp(0, z) - labels * z), gradient

        bounds = [(1e-3, None), (None, None)]
        slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=bounds).x
        return cls(float(slope / spread), float(intercept - slope * mean / spread))


#: For scores that are taken for log-odds as they are.
IDENTITY = Calibration(1.0, 0.0)


def _balanced(is_link: Mask, weight: Floats | float = 1.0) -> Floats:
    """Weights under which each class counts for a half."""
    totals = (weight * is_link).sum(), (weight * ~is_link).sum()
    return 0.5 * weight / np.where(is_link, *totals).clip(min=1e-30)
