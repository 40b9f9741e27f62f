"""Nodes' own features as columns, and as the components that are smoothed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from ..features import FeatureMap, FeatureTable
from ..graph import NodeIndex
from ..serving import unit_rows
from ..utils._typing import Floats, Rows

# Up to this many columns, such as amounts, are each summarised over the neighbours.
_FEW_COLUMNS, _FEW_CATEGORIES = 64, 16
_N_COMPONENTS = 128
# Of the other columns, such as words, the commonest are given as they are. The result
# is dense, so a large graph gets fewer.
_MAX_WORDS, _MAX_CELLS = 4096, 2**26


@dataclass(frozen=True, eq=False)
class Attributes:
    """The features of the `nodes`, in the user's units.

    `values` has the `kept` columns, of which the first `n_named` are summarised one by
    one. `components` are the rows of unit length that a `basis` makes of the others.
    """

    feature_map: FeatureMap
    kept: Rows
    n_named: int
    basis: Floats
    center: Floats
    typical: Floats
    nodes: NodeIndex
    values: sparse.csr_array
    components: Floats

    @classmethod
    def of(cls, table: FeatureTable, seed: int) -> "Attributes":
        ids = table.index.ids
        feature_map = FeatureMap.fit(table, ids, None)
        numbers = sparse.csr_array(feature_map.numbers(table, ids))
        is_named = np.fromiter(_are_named(feature_map), bool)
        is_named &= is_named.cumsum() <= _FEW_COLUMNS
        others = np.flatnonzero(~is_named)
        counts = np.bincount(numbers.indices, minlength=len(is_named))[others]
        n_words = min(_MAX_WORDS, _MAX_CELLS // len(ids))
        commonest = others[np.sort(np.argsort(-counts, kind="stable")[:n_words])]
        basis, center = np.zeros((len(is_named), 0)), np.zeros(0)
        if len(others):
            scaled = feature_map(table, ids)[:, others]
            rank = min(_N_COMPONENTS, *scaled.shape)
            left, sizes, right = randomized_svd(scaled, rank, random_state=seed)
            basis = np.zeros((len(is_named), len(right)), np.float32)
            basis[others], center = right.T, left.mean(axis=0) * sizes
        kept = np.r_[np.flatnonzero(is_named), commonest]
        typical = numbers.mean(axis=0)[kept]
        none = (
            NodeIndex(ids[:0]),
            numbers[:0][:, kept],
            np.zeros((0, len(center)), "f4"),
        )
        return cls(
            feature_map, kept, int(is_named.sum()), basis, center, typical, *none
        ).extended(table)

    def extended(self, table: FeatureTable) -> "Attributes":
        """With the nodes of `table` that are new."""
        ids = table.index.ids[self.nodes.find(table.index.ids) < 0]
        if not len(ids):
            return self
        values = sparse.csr_array(self.feature_map.numbers(table, ids))[:, self.kept]
        components = np.zeros((len(ids), 0), np.float32)
        if len(self.center):
            components = unit_rows(
                self.feature_map(table, ids) @ self.basis - self.center
            )
        return replace(
            self,
            nodes=NodeIndex(np.concatenate([self.nodes.ids, ids])),
            values=sparse.csr_array(sparse.vstack([self.values, values], "csr", float)),
            components=np.vstack([self.components, components], dtype=np.float32),
        )

    @property
    def names(self) -> list[str]:
        return np.array(self.feature_map.names(), object)[self.kept].tolist()


def _are_named(feature_map: FeatureMap) -> Iterator[bool]:
    width = len(feature_map.scale)
    if feature_map.transformer is None:
        yield from [width <= _FEW_COLUMNS] * width
        return
    for column in feature_map.transformer.columns:
        n = len(column.names(""))
        yield from [column.kind != "text" and n <= _FEW_CATEGORIES] * n
