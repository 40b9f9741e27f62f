"""Test links among a training graph's nodes, for ``score`` and the metrics alike."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..exceptions import LeakageWarning, UnknownNodeWarning
from ._edge_list import EdgeList
from ._events import Mask, Pairs
from ._graph import Graph
from ._ids import IdColumn, NodeIndex
from ._pairs import PairSet, Rows, fingerprint, positions_by_value, split_keys
from ._times import Times


class GraphOwner:
    """An estimator that can show the graph that it was fitted on."""

    def _graph(self) -> Graph:
        raise NotImplementedError


def graph_of(estimator: Any) -> Graph:
    """The training graph of one of our estimators, or of one with their attributes."""
    if isinstance(estimator, GraphOwner):
        return estimator._graph()
    source, target = estimator.adjacency_.nonzero()
    nodes = NodeIndex(estimator.nodes_), NodeIndex(estimator.target_nodes_)
    graph_type = estimator.graph_type_
    links = Pairs.of(source, target).merged(graph_type == "undirected")
    listed = np.ones(len(nodes[0]), bool), np.ones(len(nodes[1]), bool)
    sides = nodes[0], nodes[graph_type == "bipartite"]
    return Graph(graph_type, *sides, links, links[np.arange(0)], listed, 0.5, (0, 0))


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

    def by_relation(self) -> Iterator[tuple[Any, Rows, "AlignedLinks"]]:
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

    def _count_leaks(self) -> tuple[int, int]:
        """How many of the distinct links were trained on, and their number."""
        graph = self.graph
        suspects = tested = PairSet.of(*self.links, symmetric=graph.symmetric)
        if graph.events is not None:  # A pair may well come again, later.
            is_old = np.zeros_like(self.is_ranked)
            if self.time is not None:
                graph.events.time.check_same_kind(self.time)
                is_old = self.is_ranked & (self.time.values <= graph.events.end)
            suspects = PairSet.of(
                *replace(self, is_ranked=is_old).links, symmetric=graph.symmetric
            )
        return graph.link_set.contains(*split_keys(suspects.keys)).sum(), len(tested)

    def warn(self, stacklevel: int, *, ranking: bool = False) -> None:
        """Warn of ids of another type, and of links that were trained on.

        The training input is no leak, but reconstruction. For a `ranking`, nor is any
        other list of all the training links.
        """
        # Folds make unknown nodes, but not ids of another type, which would score 0.5.
        graph, ids = self.graph, self.nodes[0].ids[self.rows[0][:1000]]
        if mismatch := graph.sources.type_mismatch(ids):
            message = f"X has unknown nodes. {mismatch}"
            warnings.warn(message, UnknownNodeWarning, stacklevel)
        counts = [part._count_leaks() for *_, part in self.by_relation()]
        n_leaks, n_tested = map(sum, zip(*counts, strict=True))
        n_trained = graph.n_links
        reconstructs = (ranking or graph.typed) and n_leaks == n_tested == n_trained
        if n_leaks and not (reconstructs or fingerprint(*self.links) in graph.inputs):
            warnings.warn(
                f"{n_leaks} of the {n_tested} links being scored were trained on, "
                "so the score is too high. Split with EdgeKFold or EdgeShuffleSplit, "
                "which keep all copies of a pair together.",
                LeakageWarning,
                stacklevel,
            )
