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
from ..persistence import record

# The column that counts all of a pair's events.
_N_EVENTS = "history_4"
_SCALES = {"asinh": np.arcsinh, "log1p": np.log1p}


@record("LinearScore")
@dataclass(frozen=True)
class LinearScore:
    """Σ weights · scale(feature / unit) over the `columns`, or all, between `low` and
    `high`.

    In a log, the features mean something else for a pair that has been linked before.
    So such pairs add a second set of weights.
    """

    unit: NDArray[np.float64]
    weights: NDArray[np.float64]
    low: float = -np.inf
    high: float = np.inf
    columns: list[str] | None = None
    scale: str = "asinh"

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
        if _N_EVENTS in table:
            is_repeat = (table[[_N_EVENTS]] > 0).to_numpy()
            inputs = np.hstack([inputs, inputs * is_repeat, is_repeat])
        spread = inputs.std(axis=0) + 1e-3
        model = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-3)
        with warnings.catch_warnings():
            # A few examples may be separable, and a rough score will do for those.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit((inputs - inputs.mean(axis=0)) / spread, is_link, weight)
        return cls(unit, model.coef_[0] / spread)

    def __call__(self, table: pd.DataFrame) -> NDArray[np.float64]:
        table = table if self.columns is None else table[self.columns]
        n, score = len(self.unit), np.zeros(len(table))
        again = score + self.weights[-1]
        # Not by BLAS, whose rounding of a row depends on those around it.
        for i, column in enumerate(table.to_numpy().T):
            term = _SCALES[self.scale](column / self.unit[i])
            score += self.weights[i] * term
            if _N_EVENTS in table:
                again += self.weights[n + i] * term
        if _N_EVENTS in table:
            score += again * (table[_N_EVENTS].to_numpy() > 0)
        return score.clip(self.low, self.high)
