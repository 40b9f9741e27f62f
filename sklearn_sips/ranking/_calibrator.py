"""From a LinkPredictor's scores to the probability that a suggestion comes true."""

from dataclasses import replace

import numpy as np

from ..serving import ProbabilityCalibrator, Request
from ._examples import LINK, Examples
from ._model import Predictor
from ._ranker import Ranker

# The classifier has met the missing links as non-links, so they score below the hidden
# ones. On validation links of 13 graphs, 0.4 to 0.5 calibrate best.
_ALIKE = 0.5
# A log's best pairs are sought among the best of so many sources.
_N_BEST, _N_SOURCES, _PER_SOURCE = 500, 3000, 50


def fit_calibrator(
    model: Predictor,
    ranker: Ranker,
    examples: Examples,
    n_repeats: int,
    rng: np.random.Generator,
) -> ProbabilityCalibrator | None:
    """Weighted, the held-out examples are a sample of all pairs, suggestions too.

    `ranker` is the model's, for the columns of the examples.
    """
    graph, is_link = model.graph, examples.kind == LINK
    if not (rows := examples.held & examples.is_offered).any():
        return None
    h = ranker(examples.table[rows])[:, None]
    n_hidden = examples.inverse_rate[is_link & examples.is_usual].sum() / n_repeats
    share = None if graph.timed else n_hidden / len(graph.links)
    found = ProbabilityCalibrator.fit(
        h, is_link[rows], examples.inverse_rate[rows], share, alike=_ALIKE
    )
    if found is None or not graph.has_clock:
        return found
    # All scores fall if a log ends at night, and rise as it grows, but its best pairs
    # come true about as often as in the earlier periods. Half of the change is undone.
    rows = examples.is_offered
    then = ranker(examples.table[rows]), examples.inverse_rate[rows] / n_repeats
    now = _best_pairs(model, rng)
    n_best = min(_N_BEST * max(1, now[1].max(initial=0)), now[1].sum())
    if not n_best:
        return found
    shift = (_mean_of_best(*then, n_best) - _mean_of_best(*now, n_best)) / 2
    return replace(found, intercept=found.intercept + float(found.weights[0]) * shift)


def _best_pairs(
    model: Predictor, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The scores of some sources' suggestions, and how many pairs each represents."""
    graph = model.graph
    sources = np.flatnonzero(graph.linked[0])
    drawn = np.sort(rng.permutation(sources)[:_N_SOURCES])
    h = model.top(Request(0, graph.sources.ids[drawn], graph.targets), _PER_SOURCE)[2]
    return h, np.full(len(h), len(sources) / len(drawn) / (1 + graph.symmetric))


def _mean_of_best(h: np.ndarray, n_pairs: np.ndarray, n_best: float) -> float:
    order = np.argsort(-h)
    counted = np.diff(n_pairs[order].cumsum().clip(max=n_best), prepend=0)
    return float(np.average(h[order], weights=counted))
