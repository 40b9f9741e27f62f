"""Weighing the examples so that one classifier learns from all kinds of pair at once.

Among all pairs, links are rare and nearly all non-links are far apart. Weighted as they
occur, these would drown the close ones that matter. So each non-link's weight is
multiplied by exp(offset), a rough score that is low for far pairs. That lowers the
log-odds that are learnt by exactly the offset, and adding it back restores them. This
is local case-control sampling (Fithian and Hastie, 2014).
"""

from dataclasses import replace

import numpy as np

from ..utils._typing import Floats, Mask
from ._examples import KNOWN, LINK, SHORTLISTED, UNIFORM, Examples
from ._linear import LinearScore

# The offset is this much of a linear model's log-odds. The classifier learns the rest.
_OFFSET_SCALE = 0.7
# Links and non-links beyond the shortlists count for this much. Less would order the
# top no better, and the far pairs worse.
_UNLISTED = 0.1
# What all sampled non-links weigh, for each link.
_NON_LINK_MASS = 2.0
# The most that a known non-link counts for; more would let a few of them rule.
_MAX_BOOST = 10


def fit_offset(examples: Examples, rows: Mask) -> LinearScore:
    rows = rows & (examples.kind != SHORTLISTED)
    table, is_link = examples.table[rows], examples.kind[rows] == LINK
    linear = LinearScore.fit(table, is_link)
    linear = replace(linear, weights=_OFFSET_SCALE * linear.weights)
    score = linear(table)
    low, high = sorted(
        [np.quantile(score[~is_link], 0.02), np.quantile(score[is_link], 0.9)]
    )
    return replace(linear, low=float(low), high=float(high))


def weigh(examples: Examples, offset: np.ndarray, use_known: bool) -> Floats:
    """The weight of each example, besides its sample weight; 1 for the average link."""
    kind, weight = examples.kind, np.ones(len(offset))
    is_link, sampled = kind == LINK, kind >= UNIFORM
    if not use_known:
        weight = np.where(examples.is_listed, 1, _UNLISTED)
        weight /= weight[is_link].mean()
    if sampled.any():
        share = (weight * examples.inverse_rate * np.exp(offset - offset.max()))[
            sampled
        ]
        weight[sampled] = share * (_NON_LINK_MASS * is_link.sum() / share.sum())
    if use_known:  # They must not drown among the sampled ones.
        boost = weight[sampled].sum() / (kind == KNOWN).sum()
        weight[kind == KNOWN] *= np.clip(boost, 1, _MAX_BOOST)
    return weight
