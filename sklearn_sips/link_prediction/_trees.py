"""Boosted trees as arrays, scored by bit vectors (QuickScorer; Lucchese et al., 2015).

Each tree has a bit for each leaf, from left to right. A split that sends a row to the
right clears the leaves on its left, and the row ends in the first leaf that remains.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._memory import chunks
from ..persistence import rebuild_boosting, record, tree_arrays


@record("Trees")
@dataclass(frozen=True, eq=False)
class Trees:
    """A fitted ``HistGradientBoostingClassifier``, of which `estimator` is a clone.

    `nodes` has the trees' nodes one after another, each tree's `sizes` in preorder.
    """

    estimator: Any
    columns: list[str]
    baseline: float
    sizes: NDArray[Any]
    nodes: dict[str, NDArray[Any]]
    attributes: dict[str, Any]

    @classmethod
    def of(cls, classifier: Any) -> Any:
        """The classifier as arrays or, if it is of another kind, as it is."""
        arrays = tree_arrays(classifier)
        return classifier if arrays is None else cls(**arrays)

    @cached_property
    def fitted(self) -> Any:
        return rebuild_boosting(self)

    @cached_property
    def _tables(self) -> tuple[list[tuple[int, Any, Any]], NDArray[np.float64]]:
        """For each column, its sorted thresholds and the bits that are left above each
        of them; and the value of each tree's leaves."""
        nodes, n_trees = self.nodes, len(self.sizes)
        tree = np.repeat(np.arange(n_trees), self.sizes)
        root, is_leaf = (self.sizes.cumsum() - self.sizes)[tree], nodes["is_leaf"] > 0
        before = is_leaf.cumsum() - is_leaf
        leaf = (before - before[root]).astype(np.uint64)  # A node's leftmost.
        values = np.zeros((n_trees, int(leaf.max()) + 1))
        values[tree[is_leaf], leaf[is_leaf]] = nodes["value"][is_leaf]
        no_bits = np.min_scalar_type(2 ** values.shape[1] - 1).type(0)
        one = np.uint64(1)
        on_the_left = (one << leaf[root + nodes["right"]]) - (one << leaf)
        tables = []
        for column in np.unique(nodes["feature_idx"][~is_leaf]):
            splits = np.flatnonzero(~is_leaf & (nodes["feature_idx"] == column))
            splits = splits[np.argsort(nodes["num_threshold"][splits])]
            bits = np.full((len(splits) + 1, n_trees), ~no_bits)
            bits[np.arange(len(splits)) + 1, tree[splits]] = ~on_the_left[splits]
            tables.append(
                (
                    column,
                    nodes["num_threshold"][splits],
                    np.bitwise_and.accumulate(bits),
                )
            )
        return tables, values

    def decision_function(self, table: pd.DataFrame) -> NDArray[np.float64]:
        (tables, values), rows = self._tables, table.to_numpy()
        scores, trees = np.full(len(rows), self.baseline), np.arange(len(values))
        if not tables:
            return scores + values.sum()
        for chunk in chunks(len(rows), 2048):
            left = reduce(
                np.bitwise_and,
                (
                    bits.take(cuts.searchsorted(rows[chunk, i]), axis=0)
                    for i, cuts, bits in tables
                ),
            )
            first = np.frexp(left & (~left + 1))[1] - 1
            scores[chunk] += values[trees, first].sum(axis=1)
        return scores
