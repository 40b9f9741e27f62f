"""A linear score of the pair features, on a scale like a logarithm's."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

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

    The features mean something else for a pair that has been linked before, and for one
    with an end that has features but no link. So each of those adds a set of weights.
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
        # Counts say most by their logarithm, and a profile's cosines as they are.
        shares = [0.99 if _has_profiles([name]) else 0.2 for name in columns]
        pairs = zip(sample.T, shares, strict=True)
        unit = np.array([np.quantile(c[c > 0], q) if c.any() else 1 for c, q in pairs])
        inputs = np.arcsinh(values / unit)
        cases = _special_cases(table.columns.tolist(), table.to_numpy().T)
        extra = [c for at in cases for c in (inputs * at[:, None], at[:, None])]
        inputs = np.hstack([inputs, *extra])
        spread = inputs.std(axis=0) + 1e-3
        # The main component's size barely differs between hold-outs. Standardised, that
        # noise would get a weight that sends a small component's nodes to the top.
        sizes = [i for i, name in enumerate(columns) if "component_size" in name]
        spread[sizes] = spread[sizes].clip(min=0.1)
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(solver="newton-cholesky", tol=1e-3)
        # As C=0.1, whose name differs between releases of scikit-learn.
        weight = 0.1 * (np.ones(len(inputs)) if weight is None else weight)
        with warnings.catch_warnings():
            # A few examples may be separable, and a rough score will do for those.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit((inputs - inputs.mean(axis=0)) / spread, is_link, weight)
        return cls(unit, model.coef_[0] / spread, columns=columns)

    def with_unlinked_lowered(self, by: float) -> "LinearScore":
        """For pairs with an end that has features but no link."""
        if not _has_profiles(self.columns or ()):
            return self
        return replace(self, weights=np.r_[self.weights[:-1], self.weights[-1] - by])

    def __call__(self, table: pd.DataFrame) -> Floats:
        names, values = table.columns.tolist(), table.to_numpy().T
        rows, n = list(map(names.index, self.columns or names)), len(self.unit)
        if self.scale == "log1p":
            terms = np.log1p(values[rows] / self.unit[:, None])
            return (self.weights[:, None] * terms).sum(axis=0)
        score = asinh_sums(values, rows, self.unit, self.weights[:n])
        further = self.weights[n:].reshape(-1, n + 1)
        for weights, at in zip(further, _special_cases(names, values), strict=False):
            again = asinh_sums(values[:, at], rows, self.unit, weights[:-1])
            score[at] += again + weights[-1]
        return score.clip(self.low, self.high)


def _special_cases(names: list[str], values: np.ndarray) -> Iterator[Mask]:
    if N_EVENTS in names:
        yield values[names.index(N_EVENTS)] > 0
    if _has_profiles(names):
        yield values[names.index("degree_product")] == 0


def _has_profiles(names: Iterable[str]) -> bool:
    return any(name.startswith("profile_") for name in names)
