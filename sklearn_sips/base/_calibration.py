"""The map from a model's scores to log-odds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from ..graph import Mask


@dataclass(frozen=True)
class Calibration:
    """Log-odds = slope · h + intercept, with links as frequent as non-links."""

    slope: float
    intercept: float

    def log_odds(self, h: NDArray[Any], link_share: float = 0.5) -> NDArray[np.float64]:
        return self.slope * h + self.intercept + logit(link_share)

    def towards(self, other: "Calibration", share: float) -> "Calibration":
        return Calibration(
            (1 - share) * self.slope + share * other.slope,
            (1 - share) * self.intercept + share * other.intercept,
        )

    def log_loss(self, h: NDArray[Any], is_link: Mask) -> float:
        margin = np.where(is_link, 1, -1) * self.log_odds(h)
        return float(np.logaddexp(0, -margin) @ _balanced(is_link))

    @classmethod
    def fit(cls, h: NDArray[Any], is_link: Mask) -> "Calibration":
        """Platt's scaling, held to a positive slope so that it never reverses h."""
        n_links, n_others = is_link.sum(), (~is_link).sum()
        mean, spread = h.mean(), h.std() or 1.0
        inputs = np.column_stack([(h - mean) / spread, np.ones(len(h))])
        # Soft labels keep the slope finite when h separates the classes.
        labels = np.where(is_link, 1 - 1 / (n_links + 2), 1 / (n_others + 2))
        weights = _balanced(is_link)

        def loss(params: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            z = inputs @ params
            gradient = inputs.T @ (weights * (expit(z) - labels))
            return weights @ (np.logaddexp(0, z) - labels * z), gradient

        bounds = [(1e-3, None), (None, None)]
        slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=bounds).x
        return cls(float(slope / spread), float(intercept - slope * mean / spread))


def _balanced(is_link: Mask) -> NDArray[np.float64]:
    return 0.5 / np.where(is_link, is_link.sum(), (~is_link).sum())
