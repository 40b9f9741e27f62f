"""Test links among a training graph's nodes, for ``score`` and the metrics alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..utils._typing import Floats, Mask, Rows
from ._edge_list import EdgeList
from ._graph import Graph
from ._ids import IdColumn, NodeIndex
from ._pairs import PairSet, fingerprint, positions_by_value
from ._times import Times


@dataclass(frozen=True)
class AlignedLinks:
    """An edge list's `rows` among `nodes`, which are the graph's and then its own.

    `is_ranked` marks the rows that are links, and no self-loops.
    """

    graph: Graph
    nodes: tuple[NodeIndex, NodeIndex]
    rows: tuple[Rows, Rows]
    is_ranked: Mask
    time: Times | None
    relation: IdColumn | None = None

    @classmethod
    def of(cls, graph: Graph, edges: EdgeList) -> "AlignedLinks":
        edges = graph.oriented(edges)
        ids = edges.source.uniques, edges.target.uniques
        if graph.bipartite:
            left, right = graph.sources.extended(ids[0]), graph.targets.extended(ids[1])
        else:
            left = right = graph.sources.extended(*ids)
        source, target = left.rows(edges.source), right.rows(edges.target)
        has_loops = graph.bipartite or edges.relation is not None
        is_ranked = edges.is_link & ((source != target) | has_loops)
        rows = source, target
        return cls(graph, (left, right), rows, is_ranked, edges.time, edges.relation)

    @property
    def links(self) -> tuple[Rows, Rows]:
        return self.rows[0][self.is_ranked], self.rows[1][self.is_ranked]

    @cached_property
    def unseen(self) -> list[Mask]:
        """For each side, the nodes without a training link."""
        return [
            np.r_[~linked, np.ones(len(nodes) - len(linked), dtype=bool)]
            for linked, nodes in zip(self.graph.linked, self.nodes, strict=True)
        ]

    def by_relation(self) -> Iterator[tuple[int | str | None, Rows, "AlignedLinks"]]:
        """Each relation's name, the positions of its rows, and those in its own graph.

        An untyped graph has one relation, None. One that training lacks has no links.
        """
        if self.relation is None:
            yield None, np.arange(len(self.is_ranked)), self
            return
        names = NodeIndex.of(self.relation.uniques)
        codes = self.graph.relations.find(names.ids)
        for i, at in positions_by_value(names.rows(self.relation)):
            graph, rows = self.graph.of_relation(codes[i]), self.rows
            part = graph, self.nodes, (rows[0][at], rows[1][at]), self.is_ranked[at]
            name = names.ids[i : i + 1].tolist()[0]
            yield name, at, AlignedLinks(*part, self.time and self.time[at])

    @cached_property
    def was_trained_on(self) -> Mask:
        """The rows that training had. In a log, a pair may well come again, later."""
        found = np.zeros(len(self.is_ranked), bool)
        for _, at, part in self.by_relation():
            known = part.graph.link_set.union(*part.graph.non_links.ends)
            found[at] = known.contains(*part.rows)
        if self.graph.timed:
            found &= self.time is not None and self.time.values <= self._last_events()
        return found

    def _last_events(self) -> Floats:
        """For each row, the time of the last training event at its source."""
        events, last = self.graph.rows, np.full(len(self.nodes[0]), -np.inf)
        for end in events.ends[: 1 + self.graph.symmetric]:
            np.maximum.at(last, end, events.times)
        return last[self.rows[0]]

    @property
    def is_training_input(self) -> bool:
        """Whether these are the training rows, whose score is a reconstruction."""
        if self.graph.typed:
            return self.has_all_training_links
        return fingerprint(*self.links) in self.graph.inputs

    @cached_property
    def has_all_training_links(self) -> bool:
        """Whether these are all of those and no others, in any form."""
        if not self.was_trained_on[self.is_ranked].all():
            return False
        n_distinct = sum(
            len(PairSet.of(*part.links, symmetric=self.graph.symmetric))
            for *_, part in self.by_relation()
        )
        return n_distinct == len(self.graph.triples)
