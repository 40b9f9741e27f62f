"""A linear score of the pair features, on a scale like a logarithm's."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from ..neighborhood import asinh_sums
from ..utils._typing import Floats, Mask
from .pair_features._activity import N_EVENTS


@dataclass(frozen=True)
class LinearScore:
    """Σ weights · scale(feature / unit) over the `columns`, or all, between `low` and
    `high`.

    In a log, the features mean something else for a pair that has been linked before.
    So such pairs add a second set of weights.
    """

    unit: Floats
    weights: Floats
    low: float = -np.inf
    high: float = np.inf
    columns: list[str] | None = None
    scale: str = "asinh"

    @classmethod
    def fit(
        cls, table: pd.DataFrame, is_link: Mask, weight: Floats | None = None
    ) -> "LinearScore":
        """By logistic regression, so that it is the log-odds, up to a constant."""
        # These are in the unit of the weights, on which no score may depend.
        columns = [name for name in table if not name.startswith("strength_")]
        values = table[columns].to_numpy(np.float64)
        sample = np.abs(values[:: 1 + len(values) // 10_000])
        unit = np.array(
            [np.quantile(c[c > 0], 0.2) if c.any() else 1 for c in sample.T]
        )
        inputs = np.arcsinh(values / unit)
        if N_EVENTS in table:
            is_repeat = (table[[N_EVENTS]] > 0).to_numpy()
            inputs = np.hstack([inputs, inputs * is_repeat, is_repeat])
        spread = inputs.std(axis=0) + 1e-3
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(solver="newton-cholesky", tol=1e-3)
        # As C=0.1, whose name differs between releases of scikit-learn.
        weight = 0.1 * (np.ones(len(inputs)) if weight is None else weight)
        with warnings.catch_warnings():
            # A few examples may be separable, and a rough score will do for those.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit((inputs - inputs.mean(axis=0)) / spread, is_link, weight)
        return cls(unit, model.coef_[0] / spread, columns=columns)

    def __call__(self, table: pd.DataFrame) -> Floats:
        names, values = table.columns.tolist(), table.to_numpy().T
        rows, n = list(map(names.index, self.columns or names)), len(self.unit)
        if self.scale == "log1p":
            terms = np.log1p(values[rows] / self.unit[:, None])
            return (self.weights[:, None] * terms).sum(axis=0)
        score = asinh_sums(values, rows, self.unit, self.weights[:n])
        if len(self.weights) > n:
            at = values[names.index(N_EVENTS)] > 0
            again = asinh_sums(values[:, at], rows, self.unit, self.weights[n:-1])
            score[at] += again + self.weights[-1]
        return score.clip(self.low, self.high)
