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

# The column that counts all of a pair's events.
_MET = "history_4"


@dataclass(frozen=True)
class LinearScore:
    """Σ weights · asinh(feature / unit), held between `low` and `high`.

    In a log, the features mean something else for a pair that has met before. So such
    pairs add a second set of weights.
    """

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
        if _MET in table:
            met = (table[[_MET]] > 0).to_numpy()
            inputs = np.hstack([inputs, inputs * met, met])
        spread = inputs.std(axis=0) + 1e-3
        model = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-3)
        with warnings.catch_warnings():
            # A few examples may be separable, and a rough score will do for those.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit((inputs - inputs.mean(axis=0)) / spread, is_link, weight)
        return cls(unit, model.coef_[0] / spread)

    def __call__(self, table: pd.DataFrame) -> NDArray[np.float64]:
        n, score = len(self.unit), np.zeros(len(table))
        again = score + self.weights[-1]
        # Not by BLAS, whose rounding of a row depends on those around it.
        for i, column in enumerate(table.to_numpy().T):
            term = np.arcsinh(column / self.unit[i])
            score += self.weights[i] * term
            if _MET in table:
                again += self.weights[n + i] * term
        if _MET in table:
            score += again * (table[_MET].to_numpy() > 0)
        return score.clip(self.low, self.high)
