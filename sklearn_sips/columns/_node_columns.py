"""What the graph says about a node: its degrees, and its neighbours' features and
labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..features import FeatureTable
from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    NodeIndex,
    Times,
    build_graph,
    positions_by_value,
)
from ..neighborhood import FeatureSet, WholeGraph, feature_set_for
from ..serving import unit_rows
from ..utils._typing import Floats, Mask, Rows
from ._attributes import Attributes
from ._folds import Folds
from ._neighbors import Neighbors, kinds_of_neighbors, similar_nodes, structure_of
from ._selection import N_JUDGED, group_weights
from ._targets import Targets

#: The names of some columns, and their values.
Block = tuple[list[str], np.ndarray]
# So many that a fold hides few labels, and the columns are as they will be in use.
_N_FOLDS = 20
_MAX_RELATIONS = 8


@dataclass(frozen=True, eq=False)
class NodeLabels:
    """The labelled rows: each one's place among the `nodes`, and its label."""

    nodes: NodeIndex
    node: Rows
    targets: Targets
    time: Times | None
    folds: Folds
    #: A mean counts the overall mean as this many more neighbours.
    shrinkage: float = 1.0

    @classmethod
    def of(
        cls,
        ids: IdColumn,
        time: Times | None,
        targets: Targets,
        rng: np.random.Generator,
    ) -> "NodeLabels":
        known = targets.is_known
        ids, time = ids[known], time and time[known]
        folds = Folds.of(ids.codes, time, _N_FOLDS, rng)
        targets = replace(targets, values=targets.values[known])
        return cls(NodeIndex(ids.uniques), ids.codes, targets, time, folds)


@dataclass(frozen=True, eq=False)
class NodeColumns:
    """The columns of the nodes in one `role`. A group without a weight has 1."""

    graph: Graph
    spec: FeatureSet
    role: int
    hops: int
    relations: list[int]
    is_weighted: bool
    attributes: Attributes | None
    labels: NodeLabels | None
    weights: dict[str, float] = field(default_factory=dict)
    #: Later components are scaled down, so that few labels lean on the first ones.
    taper: float = 16.0

    @classmethod
    def of(
        cls,
        graph: Graph,
        role: int,
        hops: int,
        attributes: Attributes | None,
        labels: NodeLabels | None,
    ) -> "NodeColumns":
        counts = np.bincount(graph.triples.relations) if graph.typed else np.zeros(0)
        commonest = np.argsort(-counts, kind="stable")[:_MAX_RELATIONS]
        is_weighted = bool(np.ptp(graph.links.weight))
        relations = sorted(commonest.tolist())
        return cls(
            graph,
            feature_set_for(graph),
            role,
            hops,
            relations,
            is_weighted,
            attributes,
            labels,
        )

    def weighed(self, vectors: np.ndarray, rng: np.random.Generator) -> "NodeColumns":
        """With weights by the labels. `vectors` are those of the labels' nodes.

        With times there are none, as later labels would then shape earlier rows.
        """
        labels, attributes = self.labels, self.attributes
        if labels is None or labels.time or attributes is None:
            return self
        rows = rng.permutation(len(labels.node))[:N_JUDGED]
        ids = labels.nodes.ids[labels.node[rows]]
        at, own = self._nodes.find(ids), self._own(ids)
        groups = {name: block[1][at] for name, block in self._groups.items()}
        weights = group_weights(
            own[:, : attributes.n_named],
            own[:, attributes.n_named :],
            groups | {"vectors": vectors[labels.node[rows]]},
            labels.targets.values[rows],
            len(labels.node),
        )
        return replace(self, weights=weights)

    def __call__(
        self, ids: np.ndarray, time: Times | None, vectors: np.ndarray
    ) -> Block:
        """The names are without those of the `vectors`."""
        at = self._nodes.find(ids)
        groups = {name: (names, t[at]) for name, (names, t) in self._groups.items()}
        blocks = [
            (names, table * weight)
            for name, (names, table) in ({"vectors": ([], vectors)} | groups).items()
            if (weight := self.weights.get(name, 1))
        ]
        if self.hops:
            blocks.append((self._structure[0], self._structure[1][at]))
        if self.attributes:
            blocks.append((self.attributes.names, self._own(ids)))
        if self.labels:
            blocks.append(self._of_labels(self.labels, ids, time))
        return _joined(blocks)

    def names(self, of_vectors: list[str]) -> list[str]:
        """Those of all columns, given those of the vectors."""
        return of_vectors * bool(self.weights.get("vectors", 1)) + self._names

    @cached_property
    def _names(self) -> list[str]:
        time = self.labels.time[:1] if self.labels and self.labels.time else None
        return self(self._nodes.ids[:1], time, np.empty((1, 0)))[0]

    def with_features(self, table: FeatureTable | None) -> "NodeColumns":
        if table is None or self.attributes is None:
            return self
        return replace(self, attributes=self.attributes.extended(table))

    def has_features(self, ids: np.ndarray) -> Mask:
        assert self.attributes is not None
        return self.attributes.nodes.find(ids) >= 0

    def with_links(self, edges: EdgeList) -> "NodeColumns":
        old = self.graph
        edges = edges if edges.time and old.timed else old.at_now(edges)
        graph = build_graph(edges, old.graph_type, previous=old, check_times=False)
        return replace(self, graph=graph)

    @cached_property
    def _nodes(self) -> NodeIndex:
        """Those of the graph, and then those with features alone."""
        others = [self.attributes.nodes.ids] if self.attributes else []
        return self.graph.nodes[self.role].extended(*others)

    @cached_property
    def _whole(self) -> WholeGraph:
        return WholeGraph(self.graph, self.spec, False)

    @cached_property
    def _kinds(self) -> dict[str, Neighbors]:
        return kinds_of_neighbors(
            self.graph, self.role, self.relations, len(self._nodes) + 1
        )

    @cached_property
    def _structure(self) -> Block:
        found = structure_of(self._whole, self.role, self._kinds, self.is_weighted)
        return list(found), np.column_stack(list(found.values()))

    def _own(self, ids: np.ndarray) -> Floats:
        """An unknown node has the mean."""
        assert self.attributes is not None
        at, values = self.attributes.nodes.find(ids), self.attributes.values
        return _filled(values[at].toarray(), at, self.attributes.typical)

    @cached_property
    def _groups(self) -> dict[str, Block]:
        """With a row for each known node, and a last one for any other."""
        if (attributes := self.attributes) is None or not self.hops:
            return {}
        at, groups = np.r_[attributes.nodes.find(self._nodes.ids), -1], {}
        if n := attributes.n_named:
            values = attributes.values[:, :n][at].toarray()
            summaries = self._summaries(_filled(values, at, attributes.typical[:n]))
            groups["summaries"] = _joined(
                [
                    ([f"{how}_{name}" for name in attributes.names[:n]], t)
                    for how, t in summaries
                ]
            )
        if n := len(attributes.center):
            values = _filled(attributes.components[at], at, 0)
            smoothed = unit_rows(self._kinds[""].smoothed(values, self.hops))
            smoothed /= np.sqrt(1 + np.arange(n) / self.taper)
            groups["smoothed"] = [f"smoothed_component{i}" for i in range(n)], smoothed
        return groups

    def _summaries(self, values: Floats) -> Iterator[tuple[str, Floats]]:
        """A node without neighbours stands in for them."""
        for prefix, kind in self._kinds.items():
            mean = np.where(kind.degree[:, None] > 0, kind.mean(values), values)
            yield f"{prefix}neighbors_mean", mean
        every = self._kinds[""]
        has_some, mean = every.degree[:, None] > 0, values
        for name, which in ("min", np.fmin), ("max", np.fmax):
            yield (
                f"neighbors_{name}",
                np.where(has_some, every.extreme(values, which), values),
            )
        for hops in range(1, self.hops + 1):
            mean = np.where(has_some, every.mean(mean), values)
            if hops > 1:
                yield f"hop{hops}_mean", mean

    def _of_labels(
        self, labels: NodeLabels, ids: np.ndarray, time: Times | None
    ) -> Block:
        times = labels.time.aligned(time) if labels.time and time else None
        folds = labels.folds.of_rows(labels.nodes.find(ids), times)
        at, table = self._nodes.find(ids), np.empty(0)
        for fold, rows in positions_by_value(folds):
            names, part = _joined(list(self._label_blocks(labels, fold, at[rows])))
            table = table if table.size else np.empty((len(ids), len(names)))
            table[rows] = part
        return names, table

    def _label_blocks(self, labels: NodeLabels, fold: int, at: Rows) -> Iterator[Block]:
        """The labels that a `fold` may see, averaged over the walks from its nodes."""
        seen, size = labels.folds.seen_by(fold), len(self._nodes) + 1
        values = labels.targets.values[seen]
        mean = labels.folds.overall_mean(labels.targets.values, seen)
        node = self._nodes.find(labels.nodes.ids)[labels.node[seen]] % size
        sums = np.column_stack(
            [np.bincount(node, w, size) for w in (None, *(values - mean).T)]
        )
        sums = sums / sums[:, :1].clip(min=1)

        def shrunken(name: str, totals: Floats) -> Block:
            names = [f"{name}_{label}_mean" for label in labels.targets.names]
            return names, mean + totals[:, 1:] / (totals[:, :1] + labels.shrinkage)

        for prefix, kind in self._kinds.items():
            reached, n_walks = sums, np.ones(size)
            for hops in range(1, 2 if prefix else max(self.hops, 1) + 1):
                reached = kind.mean(reached)
                n_walks = kind.degree * (kind.mean(n_walks) if hops > 1 else 1)
                name = f"hop{hops}" if hops > 1 else f"{prefix}neighbors"
                yield [f"{name}_labelled_share"], reached[at, :1]
                yield shrunken(name, reached[at] * n_walks[at, None])
        yield shrunken(
            "similar_nodes", similar_nodes(self._whole, self.role, at, size) @ sums
        )


def _filled(table: np.ndarray, at: Rows, typical: Floats | float) -> np.ndarray:
    table[at < 0] = typical
    return table


def _joined(blocks: list[Block]) -> Block:
    names = [name for names, _ in blocks for name in names]
    return names, np.hstack([table for _, table in blocks])
