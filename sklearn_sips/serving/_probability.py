"""The probability that a suggestion is a missing link, if a tenth are missing."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

from ..graph import Graph
from ..utils._typing import Floats, Mask, Rows
from ._request import Request

_MISSING_PER_LINK = 1 / 9
_MIN_HITS = 5
# The curve has a knot for about this many hits, so that each is measured well.
_HITS_PER_KNOT = 40
# Where nearly all pairs are hidden or missing links, the two are alike. That sets in
# with this power of the hits' rate, going by validation links of 13 graphs.
_SATURATION = 4
_TAIL_QUANTILES = 0.5, 0.8, 0.95, 0.99, 0.998, 0.9995


def calibrator_inputs(z: Floats, normalizer: Floats, degree: Rows) -> Floats:
    """What makes scores comparable between nodes."""
    return np.column_stack([z, normalizer, np.log1p(degree), np.log1p(degree) ** 2])


def relation_inputs(
    graph: Graph, request: Request, node: Rows, h: Floats, normalizer: Floats
) -> Floats:
    """Those, and how likely each node is to have the relation that is asked for."""
    assert request.relation is not None
    steps, role = graph.steps, request.role
    step, rows = 2 * request.relation + role, graph.nodes[role].find(request.nodes)
    counts = steps.counts(step)
    degree, propensity, total = (
        np.where(rows < 0, 0, values[rows + role * steps.shift])[node]
        for values in (counts, steps.propensity(step), steps.degree)
    )
    fan_out = counts.sum() / max(np.count_nonzero(counts), 1)
    return np.column_stack(
        [
            calibrator_inputs(h.clip(min=normalizer - 50), normalizer, degree),
            np.log(propensity + 1e-3),
            np.log(propensity + 1e-3) * (degree > 0),
            np.log1p(total),
            degree > 0,
            np.log1p(fan_out) * (degree > 0),
        ]
    )


def log_sum_exp(node: Rows, z: Floats, n_nodes: int) -> Floats:
    found = np.full(n_nodes, z.min(initial=0))
    np.logaddexp.at(found, node, z)
    return found


@dataclass(frozen=True)
class ProbabilityCalibrator:
    """A suggestion's adjusted score is `weights` · inputs + `intercept`. Its
    probability is an isotonic regression on that, through `knots` and `values`."""

    weights: Floats
    intercept: float
    knots: Floats
    values: Floats
    #: A node's scores are normalised by the log-sum-exp of this many of its best.
    depth: int = 20

    @classmethod
    def fit(
        cls,
        inputs: np.ndarray,
        is_hit: Mask,
        weight: np.ndarray,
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

    def adjusted_score(self, inputs: np.ndarray) -> Floats:
        return (inputs * self.weights).sum(axis=1) + self.intercept

    def __call__(self, score: np.ndarray) -> Floats:
        return np.interp(expit(score), self.knots, self.values)


#: For the suggestions to sources, and for those to targets.
Calibrators = tuple[ProbabilityCalibrator | None, ProbabilityCalibrator | None]
