"""Ratings as links and dislikes."""

from numbers import Real

import numpy as np
import pandas as pd

from ..utils._typing import Floats, Mask
from ..utils._validation import bad_parameter, is_auto
from ._pairs import pair_keys
from ._table import LinkTable

#: The threshold under which no rating is a dislike.
NO_DISLIKES = -np.finfo(float).max
# The weight of a link whose rating is not positive.
_LEAST_WEIGHT = 0.1
# So small a share of the ratings, such as a code for "no answer", sets no scale.
_STRAY = 0.005


def threshold_for(ratings: Floats, dislike_below: object) -> float:
    """`dislike_below`, with "auto" as the middle of the smallest usual scale that holds
    the ratings: signed, 0 to 1, up to 5, up to 10, up to 100 and so on."""
    if dislike_below is None:
        return NO_DISLIKES
    if isinstance(dislike_below, Real) and np.isfinite(float(dislike_below)):
        return float(dislike_below)
    if not is_auto(dislike_below):
        raise bad_parameter("dislike_below", "'auto', None or a number", dislike_below)
    ratings = ratings[np.isfinite(ratings)]
    if len(ratings) >= 100:
        usual = np.quantile(ratings, [_STRAY, 1 - _STRAY], method="nearest")
        if _top_of_scale(usual) != _top_of_scale(ratings):
            raise ValueError(
                f"Nearly all ratings are from {usual[0]:g} to {usual[1]:g}, but a few "
                f"reach {ratings.min():g} to {ratings.max():g}, so their scale is "
                "unclear. Mend those rows, or set dislike_below."
            )
    top = _top_of_scale(ratings)
    return float(top + (top > 1 and ratings.min() > 0)) / 2


def _top_of_scale(ratings: Floats) -> float:
    """0 for a signed scale."""
    if ratings.min(initial=0) < 0:
        return 0
    high = ratings.max(initial=1)
    return 5 if 1 < high <= 5 else 10 ** np.ceil(np.log10(high))


def weight_of(ratings: Floats) -> Floats:
    return np.where(ratings > 0, ratings, _LEAST_WEIGHT)


def are_latest(rows: LinkTable, symmetric: bool) -> Mask:
    """The last row of each pair in each relation: by time, and else by position."""
    keys = pd.DataFrame(
        {"pair": pair_keys(*rows.ends, symmetric=symmetric), "relation": rows.relations}
    )
    if rows.time is not None:
        keys = keys.iloc[np.argsort(rows.times, kind="stable")]
    return ~keys.duplicated(keep="last").sort_index().to_numpy()


def rerated(earlier: LinkTable | None, rows: LinkTable, symmetric: bool) -> LinkTable:
    """The `earlier` rows and these rated ones, with only each pair's last rating."""
    if earlier is None:
        return rows[are_latest(rows, symmetric)]
    is_rated = earlier.isin(rows, symmetric)
    both = earlier[is_rated] + rows
    return earlier[~is_rated] + both[are_latest(both, symmetric)]
