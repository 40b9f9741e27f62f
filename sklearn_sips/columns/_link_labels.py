"""What the other rows' labels say about a link."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph import (
    EdgeList,
    Graph,
    LinkTable,
    NodeIndex,
    pair_keys,
    positions_by_value,
    split_keys,
)
from ..neighborhood import RowTable, dense_products, factorize, inner_products
from ..utils._typing import Floats, Mask, Rows
from ._folds import Folds
from ._targets import Targets

#: Beyond so many rows, the low-rank models get half the passes.
_MANY_ROWS = 300_000
# In a training part of a table that lists each pair both ways, at least this share of
# the rows has its reverse. They differ by at most that share of what chance would give.
_MUTUAL, _DISAGREEING = 0.3, 0.05


@dataclass(frozen=True, eq=False)
class LinkLabels:
    """The labelled `rows` of a graph, in their given order and direction.

    Copies of a pair share a fold. If `symmetric`, a row and its reverse are one pair.
    """

    graph: Graph
    relations: NodeIndex | None
    rows: LinkTable
    targets: Targets
    folds: Folds
    symmetric: bool
    n_iter: int
    #: A mean counts the overall mean as this many more rows.
    shrinkage: float = 2.0
    #: The rank and the penalty of each low-rank model, for labels of unit variance.
    factorizations: tuple[tuple[int, float], ...] = ((4, 3.0), (16, 10.0))

    @classmethod
    def of(
        cls,
        graph: Graph,
        edges: EdgeList,
        targets: Targets,
        n_folds: int,
        rng: np.random.Generator,
        *,
        is_undirected: bool,
    ) -> "LinkLabels":
        """`is_undirected` says that the user said so."""
        relations = (
            None if edges.relation is None else NodeIndex.of(edges.relation.uniques)
        )
        rows = _numbered(graph, relations, edges)[targets.is_known]
        targets = replace(targets, values=targets.values[targets.is_known])
        symmetric = graph.symmetric and (is_undirected or _are_mirrored(rows, targets))
        keys = pair_keys(*rows.ends, symmetric=symmetric)
        folds = Folds.of(keys, rows.time, n_folds, rng)
        n_iter = 6 if len(rows) > _MANY_ROWS else 12
        return cls(graph, relations, rows, targets, folds, symmetric, n_iter)

    @cached_property
    def names(self) -> list[str]:
        known = _KnownLabels(self, np.zeros(len(self.rows), bool))
        return [name for name, _ in known.columns(self.rows[:1])]

    @cached_property
    def _groups(self) -> dict[str, tuple[NodeIndex, Rows]]:
        """For each way to group the rows: the groups' keys, and each row's group."""
        groups = {}
        for name, keys in _keys(self._both_ways).items():
            group, distinct = pd.factorize(keys, sort=True)
            groups[name] = NodeIndex(distinct), group
        return groups

    @cached_property
    def _both_ways(self) -> LinkTable:
        return self.rows + _reversed(self.rows) if self.symmetric else self.rows

    @cached_property
    def _models(self) -> dict[int, "_KnownLabels"]:
        return {}

    def __call__(self, edges: EdgeList, *, keep: bool = True) -> Floats:
        """The columns of `edges`. With `keep`, the next call fits nothing again."""
        rows = _numbered(self.graph, self.relations, edges)
        table = np.empty((len(rows), len(self.names)))
        keys = pair_keys(*rows.ends, symmetric=self.symmetric)
        folds = self.folds.of_rows(keys, rows.time)
        for fold, at in positions_by_value(folds):
            model = self._models.get(fold) or _KnownLabels(
                self, self.folds.seen_by(fold)
            )
            table[at] = np.column_stack([c for _, c in model.columns(rows[at])])
            if keep:
                self._models[fold] = model
        return table


class _KnownLabels:
    """The means, low-rank models and triangles of some of the labelled rows."""

    def __init__(self, labels: LinkLabels, known: Mask) -> None:
        values = labels.targets.values[known]
        self.labels, self.mean = (
            labels,
            labels.folds.overall_mean(labels.targets.values, known),
        )
        centred = np.tile(values - self.mean, (1 + labels.symmetric, 1))
        known = np.tile(known, 1 + labels.symmetric)
        #: For each group, its count and its sums. The last is that of an unknown key.
        self.sums = {
            name: np.column_stack(
                [
                    np.bincount(group[known], w, len(keys) + 1)
                    for w in (None, *centred.T)
                ]
            )
            for name, (keys, group) in labels._groups.items()
        }
        pairs = self.sums["pair"]
        used = np.flatnonzero(pairs[:, 0])
        ends = split_keys(labels._groups["pair"][0].ids[used])
        shape = np.add(labels.graph.shape, 1)
        starts = ends[0].searchsorted(np.arange(shape[0] + 1))
        matrices = [
            sparse.csr_array((means.copy(), ends[1], starts), tuple(shape))
            for means in (pairs[used] / pairs[used, :1]).T
        ]
        self.factors = [self._factorized(matrix) for matrix in matrices[1:]]
        self.around = [
            RowTable.of(matrix if labels.symmetric else matrix + matrix.T)
            for matrix in matrices * (not labels.graph.bipartite)
        ]

    def _factorized(self, matrix: sparse.csr_array) -> list[tuple[Floats, Floats]]:
        labels, found = self.labels, []
        unit = np.linalg.norm(matrix.data) / max(matrix.nnz, 1) ** 0.5 or 1.0
        for rank, penalty in labels.factorizations:
            left, right = factorize(
                matrix / unit, rank, penalty, labels.shrinkage, labels.n_iter
            )
            found.append(((left * unit).astype("f4"), right.astype("f4")))
        return found

    def columns(self, rows: LinkTable) -> Iterator[tuple[str, np.ndarray]]:
        labels, forward = self.labels, _keys(rows)
        asked = {name: (name, keys) for name, keys in forward.items()}
        if not labels.rows.time:
            del asked["pair"]  # It is hidden with its fold.
        if not (labels.symmetric or labels.graph.bipartite):
            back = _keys(_reversed(rows))
            asked |= {
                "source_incoming": ("target", back["target"]),
                "target_outgoing": ("source", back["source"]),
                "reverse": ("pair", back["pair"]),
            }
        for name, (group, keys) in asked.items():
            count, *sums = self.sums[group][labels._groups[group][0].find(keys)].T
            yield f"{name}_label_count", count
            yield from self._means(name, count, sums)
        u, v = (
            np.mod(rows.source, labels.graph.shape[0] + 1),
            np.mod(rows.target, labels.graph.shape[1] + 1),
        )
        for label, mean, models in zip(
            labels.targets.names, self.mean, self.factors, strict=True
        ):
            for left, right in models:
                fit = dense_products(left, u, right, v)
                if labels.symmetric:
                    fit = (fit + dense_products(left, v, right, u)) / 2
                yield f"{label}_at_rank_{left.shape[1] - 2}", mean + fit
        if self.around:
            yield from self._triangles(u, v)

    def _means(
        self, name: str, count: Floats, sums: list[Floats]
    ) -> Iterator[tuple[str, Floats]]:
        labels = self.labels
        for label, mean, own in zip(labels.targets.names, self.mean, sums, strict=True):
            yield f"{name}_{label}_mean", mean + own / (count + labels.shrinkage)

    def _triangles(self, u: Rows, v: Rows) -> Iterator[tuple[str, Floats]]:
        """Of the labels between each end and the neighbours that both have."""
        (ones, *around), width = self.around, self.labels.graph.shape[0] + 1
        count = inner_products(ones, u, ones, v, width)
        for name, (own, other) in {"source": (u, v), "target": (v, u)}.items():
            sums = [
                inner_products(labels, own, ones, other, width) for labels in around
            ]
            yield from self._means(f"triangles_{name}", count, sums)
        for label, labels in zip(self.labels.targets.names, around, strict=True):
            products = inner_products(labels, u, labels, v, width)
            yield (
                f"triangles_{label}_product",
                products / (count + self.labels.shrinkage),
            )


def _numbered(graph: Graph, relations: NodeIndex | None, edges: EdgeList) -> LinkTable:
    """An unknown node or relation is -1."""
    pairs = graph.oriented(replace(edges, relation=None))
    rows = replace(graph.numbered(pairs), time=pairs.time if graph.timed else None)
    if relations is None:
        return rows
    if edges.relation is None:
        raise ValueError(
            "The fitted rows had a column named 'relation', so X needs one."
        )
    return replace(rows, relation=relations.rows(edges.relation))


def _reversed(rows: LinkTable) -> LinkTable:
    return replace(rows, source=rows.target, target=rows.source)


def _keys(rows: LinkTable) -> dict[str, Rows]:
    """The key of each row in each grouping; it is negative if any part is unknown."""
    source, target = (end.astype(np.int64) for end in rows.ends)
    keys: dict[str, Rows] = {"source": source, "target": target}
    keys["pair"] = pair_keys(source, target, symmetric=False)
    if rows.relation is not None:
        keys["relation"] = rows.relation.astype(np.int64)
        for end in "source", "target":
            keys[f"{end}_relation"] = pair_keys(
                keys[end], rows.relation, symmetric=False
            )
    return keys


def _are_mirrored(rows: LinkTable, targets: Targets) -> bool:
    """Whether pairs are mostly listed both ways, and then with one label."""
    if rows.time is not None:
        return False  # Later labels must not decide how an earlier row is read.
    keys = _keys(rows)["pair"]
    means = pd.DataFrame(targets.values).groupby(keys).mean()
    back = means.index.get_indexer(_keys(_reversed(rows))["pair"])
    mutual = (back >= 0) & (rows.source != rows.target)
    own, other = means.loc[keys[mutual]].to_numpy(), means.to_numpy()[back[mutual]]
    if mutual.mean() < _MUTUAL:
        return False
    by_chance = 2 * own.var(axis=0).sum()
    return bool(np.square(own - other).sum(axis=1).mean() <= _DISAGREEING * by_chance)
