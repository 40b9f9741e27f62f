"""Links that arrive after fitting, beside a graph that stays as it is."""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..graph import (
    EdgeList,
    Graph,
    LinkTable,
    NodeIndex,
    Sequences,
    Times,
    build_graph,
    check_sides,
    take_rows,
)


def _is_far_later(graph: Graph, time: Times) -> bool:
    """Never beside positions that do not decay: only the order of new times is read."""
    is_far = time.values.max() > graph.now + 10 * graph.time_span
    return is_far and (graph.has_clock or graph.half_life is not None)


class NewLinks:
    """The `added` links are a small graph of their own, so they cost what they number.

    Columns are numbered as in the `graph`, and then come the nodes that it lacks.
    With `sources_only`, the targets stay as they were, as if each source came alone.
    """

    def __init__(
        self, graph: Graph, edges: EdgeList, *, sources_only: bool = False
    ) -> None:
        self.graph, self.sources_only = graph, sources_only
        self._edges = edges = graph.oriented(edges)
        if graph.timed and edges.time is None:
            edges = graph.at_now(edges)
        elif graph.timed and edges.time and _is_far_later(graph, edges.time):
            time = edges.time.without_strays(graph.events.time, patient=True)
            edges = replace(edges, time=time)
            if _is_far_later(graph, time):
                warnings.warn(
                    "The latest time in links is later by far than the training log is "
                    "long, so all else counts as old. Check it, or refit.",
                    stacklevel=5,
                )
        pairs = replace(edges, relation=None)
        self.added = added = build_graph(pairs, graph.graph_type, check_times=False)
        #: What a model has worked out from these links.
        self.cache: dict[Hashable, Any] = {}
        #: For each role: the graph's row of each of the added links' nodes, or -1.
        self.rows = [graph.nodes[role].find(added.nodes[role].ids) for role in (0, 1)]
        if max(rows.max() for rows in self.rows) < 0:
            check_sides(graph, edges)
        self.columns = [
            np.where(rows < 0, n + np.cumsum(rows < 0) - 1, rows)
            for rows, n in zip(self.rows, graph.shape, strict=True)
        ]
        ages, elapsed = None, 0.0
        if graph.timed:
            now = max(graph.now, added.now)
            ages, elapsed = now - added.last_times, now - graph.now
        #: How much the graph's links have decayed by the last of the added ones.
        self.decay = float(graph.scale.decay(elapsed))
        weight = graph.scale.strengths_of(
            added.links.weight, ages, as_counts=edges.weight is None
        )
        own = added.matrix_of(added.links, weight.astype(np.float32))
        self._links = own, own if graph.symmetric else own.T.tocsr()

    @cached_property
    def triples(self) -> LinkTable:
        """Typed links: the nodes as `added` has them, and the graph's relations."""
        edges = self._edges
        assert edges.relation is not None
        rows = self.added.numbered(replace(edges, relation=None))
        return replace(
            rows,
            weight=self.graph.weight_unit * rows.weight
            if edges.weight is None
            else edges.weight,
            relation=self.graph.relation_codes(edges.relation),
        )

    @cached_property
    def repeated(self) -> LinkTable:
        """The graph's own triples among those, numbered in the same way."""
        graph, given = self.graph, self.triples.renumbered(*self.rows)
        near = graph.triples[graph.steps.links_at(given.source[given.source >= 0])]
        found = near[near.isin(given, symmetric=False)]
        source, target = (
            own.find(nodes.ids[end])
            for own, nodes, end in zip(
                self.added.nodes, graph.nodes, found.ends, strict=True
            )
        )
        return replace(found, source=source, target=target)

    def of_relation(self, relation: int) -> "NewLinks | None":
        """Those of one relation, if there are any, beside that relation's graph."""
        if not (at := self.triples.relations == relation).any():
            return None
        edges = replace(self._edges[at], relation=None)
        return NewLinks(self.graph.of_relation(relation), edges)

    def unknown_ids(self, role: int) -> np.ndarray:
        """The ids that the graph lacks, in the order of their columns."""
        return self.added.nodes[role].ids[self.rows[role] < 0]

    @cached_property
    def changed(self) -> list[NodeIndex]:
        """For each role, the nodes that have gained a link to one of the graph's."""
        gained = [self._links[role] @ (self.rows[1 - role] >= 0) > 0 for role in (0, 1)]
        if not self.graph.bipartite:
            gained = [gained[0] | gained[1]] * 2
        gained[1] = gained[1] & (not self.sources_only)
        return [
            NodeIndex(nodes.ids[m])
            for nodes, m in zip(self.added.nodes, gained, strict=True)
        ]

    @property
    def reaches_all_ends(self) -> bool:
        """Whether each node that the graph lacks has a link to one that it has."""
        return all(
            (self.changed[r].find(self.unknown_ids(r)) >= 0).all() for r in (0, 1)
        )

    @cached_property
    def sequences(self) -> Sequences:
        """Those of the added sources: by their times, or else in the order of rows."""
        edges, added = self._edges, self.added
        ends = added.sources.rows(edges.source), added.targets.rows(edges.target)
        time = np.arange(len(edges)) if edges.time is None else edges.time.values
        at = (ends[0] != ends[1]) | added.bipartite
        found = Sequences.of(
            ends[0][at],
            ends[1][at],
            time[at],
            added.shape[0],
            symmetric=added.symmetric,
        )
        return replace(found, partner=self.columns[1][found.partner])

    def links_of(self, role: int, ids: np.ndarray) -> sparse.csr_array:
        """A row for each of `ids`, with the strengths of its added links."""
        rows = take_rows(self._links[role], self.added.nodes[role].find(ids))
        shape = len(ids), self.graph.shape[1 - role] + len(self.unknown_ids(1 - role))
        parts = rows.data, self.columns[1 - role][rows.indices], rows.indptr
        (rows := sparse.csr_array(parts, shape)).sort_indices()
        return rows
