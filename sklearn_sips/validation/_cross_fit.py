"""Describing each row by a model that has not seen it."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..graph import EdgeList, Graph, PairSet, pair_keys, positions_by_value
from ..utils._typing import Mask, Rows

M = TypeVar("M")


def cross_fit(
    fold: Rows,
    fit: Callable[[Mask], M],
    describe: Callable[[M, Rows], np.ndarray],
    *,
    in_order: bool = False,
) -> np.ndarray:
    """A row of features for each entry of `fold`.

    `fit` makes a model of the marked rows, and `describe` gives its features of the
    rows at some positions. If the folds are periods `in_order`, each is described by
    the earlier ones, and the first by the second.
    """
    folds, positions, parts = np.unique(fold), [], []
    for k, at in positions_by_value(fold):
        known = fold != k
        if in_order and len(folds) > 1:
            known &= fold <= max(k, folds[1])
        positions.append(at)
        parts.append(describe(fit(known), at))
    return np.concatenate(parts)[np.concatenate(positions).argsort()]


def cross_fit_pairs(
    graph: Graph,
    pairs: EdgeList,
    describe: Callable[[Graph, EdgeList], np.ndarray],
    n_folds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """For the graph's own `pairs`, all copies of which share a fold. `describe` is
    given the graph without a fold, and that fold's rows."""
    keys = pair_keys(*graph.numbered(pairs).ends, symmetric=graph.symmetric)
    distinct, of_row = np.unique(keys, return_inverse=True)
    return cross_fit(
        (rng.permutation(len(distinct)) % n_folds)[of_row],
        lambda known: graph.without_pairs(
            PairSet(np.unique(keys[~known]), graph.symmetric)
        ),
        lambda rest, at: describe(rest, pairs[at]),
    )
