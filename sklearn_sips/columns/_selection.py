"""How much each group of the graph's columns counts beside the nodes' own features.

Where neighbours have little in common, many columns about them mislead a classifier
that has few labels. The judge is the leave-one-out error of a ridge regression.
"""

from itertools import product

import numpy as np

from ..utils._typing import Floats

#: The labelled nodes that the judge reads, at a cost of their number cubed.
N_JUDGED = 600
# A group may be left out if there are fewer labels than this for each of its columns,
_LABELS_PER_COLUMN = 100
# and that lowers the error by this share.
_MARGIN = 0.01


def group_weights(
    named: Floats, words: Floats, groups: dict[str, Floats], y: Floats, n_labels: int
) -> dict[str, float]:
    """A factor for each of the `groups`, or 0 to leave it out.

    `named` and `words` are the own features. Only beside words, which all have one
    unit, can a factor other than 1 mean something, and never for the "summaries".
    """
    of_words = _gram(words)
    own, y = _gram(_standardized(named)) + of_words, _standardized(y)
    size, kernels, options = np.trace(of_words), [], []
    for name, columns in groups.items():
        is_scaled = size > 0 and name != "summaries"
        kernel = _gram(columns if is_scaled else _standardized(columns))
        unit = np.sqrt(size / (np.trace(kernel) or size)) if is_scaled else 1.0
        may_go = n_labels < _LABELS_PER_COLUMN * columns.shape[1]
        factors = [0.3, 2, 6, 18] if is_scaled else [1]
        kernels.append(kernel)
        options.append([unit * factor for factor in factors] + [0.0] * may_go)

    def error(weights: tuple[float, ...]) -> float:
        kernel = own + sum(w**2 * k for w, k in zip(weights, kernels, strict=True))
        return _leave_one_out(kernel, y) * (1 + _MARGIN * weights.count(0))

    return dict(zip(groups, map(float, min(product(*options), key=error)), strict=True))


def _leave_one_out(kernel: Floats, y: Floats) -> float:
    """The squared error at the best penalty. A large constant is the intercept."""
    unit = np.trace(kernel) / len(y) or 1.0
    values, vectors = np.linalg.eigh(kernel / unit + 100)
    projected, errors = vectors.T @ y, []
    for penalty in np.geomspace(0.01, 1000, 11):
        inverse = vectors / (values + penalty)
        residual = inverse @ projected / (inverse * vectors).sum(axis=1)[:, None]
        errors.append(np.square(residual).mean())
    return float(min(errors))


def _gram(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0, dtype=np.float64)
    return centred @ centred.T


def _standardized(columns: Floats) -> Floats:
    spread = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1)
