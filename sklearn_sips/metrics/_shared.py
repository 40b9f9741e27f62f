"""Hits@k against one set of non-links, as the published tables report it."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite, column_or_1d

from ..graph import check_labels
from ..utils._validation import check_count
from ._ranks import Ranks, probability_within


def shared_hits_at_k(y_true: ArrayLike, y_score: ArrayLike, *, k: int = 100) -> float:
    """The share of links that score above the k-th best of all the non-links.

    Ties are broken at random. With fewer than `k` non-links, every link is a hit.

    Parameters
    ----------
    y_true : array-like of shape (n_pairs,)
        1 for a link and 0 for a non-link.
    y_score : array-like of shape (n_pairs,)
        The score of each pair.
    k : int, default=100
        The cut-off.

    Returns
    -------
    float
        The share, from 0 to 1.

    Examples
    --------
    >>> from sklearn_sips.metrics import shared_hits_at_k
    >>> shared_hits_at_k([1, 1, 0, 0], [0.9, 0.2, 0.5, 0.1], k=1)
    0.5
    """
    check_count("k", k)
    scores = column_or_1d(y_score, dtype=np.float64)
    assert_all_finite(scores, input_name="y_score")
    is_link = check_labels(y_true, len(scores))
    if is_link.all() or not is_link.any():
        raise ValueError("y_true must have both links and non-links.")
    above, tied, *_ = Ranks.count(scores[is_link], scores[~is_link])
    return float(probability_within(k, above, tied).mean())
