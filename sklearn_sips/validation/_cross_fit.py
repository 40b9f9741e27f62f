"""Describing each pair by a graph that lacks it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..graph import EdgeList, Graph, PairSet, pair_keys, positions_by_value


def cross_fit(
    graph: Graph,
    pairs: EdgeList,
    describe: Callable[[Graph, EdgeList], NDArray[Any]],
    n_folds: int,
    rng: np.random.Generator,
) -> NDArray[Any]:
    """A row for each of the graph's own `pairs`. All copies of one share a fold.

    `describe` is given the graph without a fold, and that fold's rows.
    """
    rows = graph.sources.rows(pairs.source), graph.targets.rows(pairs.target)
    keys, of_row = np.unique(
        pair_keys(*rows, symmetric=graph.symmetric), return_inverse=True
    )
    fold, positions, parts = rng.permutation(len(keys)) % n_folds, [], []
    for k, at in positions_by_value(fold[of_row]):
        rest = graph.without_pairs(PairSet(keys[fold == k], graph.symmetric))
        positions.append(at)
        parts.append(describe(rest, pairs[at]))
    return np.concatenate(parts)[np.concatenate(positions).argsort()]
