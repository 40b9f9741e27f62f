"""The probability that a suggestion is a missing link, if a tenth are missing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import expit

from ..graph import Mask, Rows
from ..persistence import record

#: A node's scores are normalised by the log-sum-exp of this many of its best.
DEPTH = 20
_MISSING_PER_LINK = 1 / 9
_MIN_HITS = 5
# The curve has a knot for about this many hits, so that each is measured well.
_HITS_PER_KNOT = 40
# Where nearly all pairs are hidden or missing links, the two are alike. That sets in
# with this power of the hits' rate, going by validation links of 13 graphs.
_SATURATION = 4
_TAIL_QUANTILES = 0.5, 0.8, 0.95, 0.99, 0.998, 0.9995


def calibrator_inputs(
    log_odds: NDArray[Any], normalizer: NDArray[Any], degree: NDArray[Any]
) -> NDArray[Any]:
    """What makes an embedding's scores comparable between nodes."""
    return np.column_stack(
        [log_odds, normalizer, np.log1p(degree), np.log1p(degree) ** 2]
    )


def log_sum_exp(
    node: Rows, log_odds: NDArray[Any], n_nodes: int
) -> NDArray[np.float64]:
    found = np.full(n_nodes, log_odds.min(initial=0))
    np.logaddexp.at(found, node, log_odds)
    return found


@record("ProbabilityCalibrator")
@dataclass(frozen=True)
class ProbabilityCalibrator:
    """A suggestion's adjusted score is `weights` · inputs + `intercept`. Its
    probability is an isotonic regression on that, through `knots` and `values`."""

    weights: NDArray[np.float64]
    intercept: float
    knots: NDArray[np.float64]
    values: NDArray[np.float64]

    @classmethod
    def fit(
        cls,
        inputs: NDArray[Any],
        is_hit: Mask,
        weight: NDArray[Any],
        hidden_share: float | None,
        is_top: Mask | None = None,
        alike: float = 1.0,
    ) -> "ProbabilityCalibrator | None":
        """From suggestions made while `hidden_share` of the links were hidden.

        `weight` is the inverse sampling rate. The first input is the model's score.
        Without a share, the hits were what came next, and their rate is taken as it
        was. If only some of the pairs are suggestions, `is_top` marks those. `alike`
        is how far the links that are really missing score as the hidden ones do, at
        the least.
        """
        top = np.ones(len(is_hit), bool) if is_top is None else is_top
        if min(is_hit[top].sum(), (~is_hit[top]).sum()) < _MIN_HITS:
            return None
        weight = weight / weight[is_hit & top].mean()
        mean, spread = inputs[top].mean(axis=0), inputs[top].std(axis=0) + 1e-9
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(solver="newton-cholesky").fit(
            (inputs[top] - mean) / spread, is_hit[top], weight[top]
        )
        weights = model.coef_[0] / spread
        weights[0] = max(weights[0], 1e-3 / spread[0])  # It must not reverse a list.
        intercept = float(model.intercept_[0] - weights @ mean)
        score = inputs @ weights + intercept

        n_knots = int(np.clip(is_hit[top].sum() // _HITS_PER_KNOT, 3, 20))
        edges = np.quantile(score[is_hit & top], np.arange(1, n_knots) / n_knots)
        if hidden_share is None:  # A few pairs may be far surer than the next ones.
            counts = _HITS_PER_KNOT // 2 * 2 ** np.arange(8)[::-1]
            hits = np.sort(score[is_hit & top])
            edges = np.r_[edges, hits[-counts[counts < len(hits) / n_knots]]]
        if not top.all():  # Nearly all of the others are far below any suggestion.
            lower = np.quantile(score[~top & ~is_hit], _TAIL_QUANTILES)
            edges = np.unique(np.r_[lower[lower < edges[0]], edges])
        band = edges.searchsorted(score)
        band = (np.bincount(band) > 0).cumsum()[band] - 1
        total = np.bincount(band, weight)
        knots, shares = (
            np.bincount(band, weight * x) / total for x in (expit(score), is_hit)
        )
        values = isotonic_regression(shares, weights=total).x.clip(max=0.99)
        if hidden_share is not None:
            # The links that are really missing counted as misses, and look like the
            # hidden ones. Once those are back, they are this share of the rest.
            most = hidden_share / (hidden_share + _MISSING_PER_LINK)
            alike = alike + (1 - alike) * (values / most).clip(max=1) ** _SATURATION
            odds = values / (1 - alike * values)
            values = (odds * _MISSING_PER_LINK / hidden_share).clip(max=0.99)
        return cls(weights, intercept, np.r_[0, knots], np.r_[0, values])

    def adjusted_score(self, inputs: NDArray[Any]) -> NDArray[np.float64]:
        return (inputs * self.weights).sum(axis=1) + self.intercept

    def __call__(self, score: NDArray[Any]) -> NDArray[np.float64]:
        return np.interp(expit(score), self.knots, self.values)
