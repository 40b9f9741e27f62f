"""Discounted cumulative gain, for the metrics and for choices made while fitting."""

from typing import Any

import numpy as np

from ._typing import Floats


def discount(rank: Any) -> Any:
    """What a hit gains at this rank, counted from 1."""
    return 1 / np.log2(rank + 1)


def ideal_dcg(depth: int) -> Floats:
    """Entry i, up to `depth`, is the DCG of hits at the first i ranks."""
    return np.r_[0, discount(np.arange(1, depth + 1)).cumsum()]


def ndcg_by_query(
    query: np.ndarray, rank: np.ndarray, n_relevant: np.ndarray, k: int
) -> Floats:
    """Each query's NDCG@k, from the `query` and the `rank` of each hit; none tie."""
    is_top = rank <= k
    dcg = np.bincount(query[is_top], discount(rank[is_top]), len(n_relevant))
    return dcg / ideal_dcg(k)[n_relevant.clip(max=k)]
