"""A linear score of the pair features, on a scale like a logarithm's."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ..graph import Mask


@dataclass(frozen=True)
class LinearScore:
    """Σ weights · asinh(feature / unit), held between `low` and `high`."""

    unit: NDArray[np.float64]
    weights: NDArray[np.float64]
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def fit(
        cls, table: pd.DataFrame, is_link: Mask, weight: Any = None
    ) -> "LinearScore":
        """By logistic regression, so that it is the log-odds, up to a constant."""
        values = table.to_numpy()
        sample = np.abs(values[:: 1 + len(values) // 10_000])
        unit = np.array(
            [np.quantile(c[c > 0], 0.2) if c.any() else 1 for c in sample.T]
        )
        inputs = np.arcsinh(values / unit)
        spread = inputs.std(axis=0) + 1e-3
        model = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-3)
        with warnings.catch_warnings():
            # A few examples may be separable, and a rough score will do for those.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit((inputs - inputs.mean(axis=0)) / spread, is_link, weight)
        return cls(unit, model.coef_[0] / spread)

    def __call__(self, table: pd.DataFrame) -> NDArray[np.float64]:
        score = np.zeros(len(table))
        # Not by BLAS, whose rounding of a row depends on those around it.
        for column, unit, weight in zip(
            table.to_numpy().T, self.unit, self.weights, strict=True
        ):
            score += weight * np.arcsinh(column / unit)
        return score.clip(self.low, self.high)
