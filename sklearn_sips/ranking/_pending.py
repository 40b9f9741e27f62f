"""Links that wait beside a large graph, so that an update need not rebuild it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..graph import EdgeList, Graph, NodeIndex, build_graph, check_ids, fingerprint
from ..utils._typing import Floats

# A smaller graph is rebuilt in a tenth of a second.
_MIN_LINKS = 500_000
# The most that wait, as a share of the graph's links and in all. More would make
# merging rarer, but each update, and each request with links, reads them all again.
_MAX_SHARE, _MAX_PENDING = 1e-3, 10_000


@dataclass(frozen=True, eq=False)
class PendingLinks:
    """Rows by their ids, in the order of their arrival. The last batch had `n_last`."""

    source: np.ndarray
    target: np.ndarray
    weight: Floats
    n_last: int

    @classmethod
    def of(
        cls, graph: Graph, earlier: "PendingLinks | None", edges: EdgeList
    ) -> "PendingLinks":
        """The `earlier` ones, and then `edges` in the terms of the `graph`."""
        weight = np.full(len(edges), graph.weight_unit)
        columns = [
            edges.source.values(),
            edges.target.values(),
            weight if edges.weight is None else edges.weight.copy(),
        ]
        if earlier is not None:
            old = earlier.source, earlier.target, earlier.weight
            columns = list(map(np.concatenate, zip(old, columns, strict=True)))
        return cls(columns[0], columns[1], columns[2], len(edges))

    @property
    def edges(self) -> EdgeList:
        ends = check_ids(self.source, "source"), check_ids(self.target, "target")
        return replace(EdgeList.of_pairs(*ends), weight=self.weight)

    def nodes(self, graph: Graph) -> tuple[NodeIndex, NodeIndex]:
        """The graph's, and then the new ones in their order."""

        def extended(nodes: NodeIndex, ids: np.ndarray) -> NodeIndex:
            new = pd.unique(ids[nodes.find(ids) < 0])
            return NodeIndex(np.concatenate([nodes.ids, new])) if len(new) else nodes

        if graph.bipartite:
            sources = extended(graph.sources, self.source)
            return sources, extended(graph.targets, self.target)
        both = np.column_stack([self.source, self.target]).ravel()
        return (nodes := extended(graph.sources, both)), nodes

    def merged_into(self, graph: Graph) -> Graph:
        sources, targets = self.nodes(graph)
        previous = replace(graph, sources=sources, targets=targets)
        graph = build_graph(edges := self.edges, graph.graph_type, previous=previous)
        last = fingerprint(*graph.numbered(edges[-self.n_last :]).ends)
        return replace(graph, inputs=(last, graph.inputs[1]))


def may_wait(graph: Graph, earlier: PendingLinks | None, edges: EdgeList) -> bool:
    """Whether `edges` are few, and plain links, which ``links=`` reads in full."""
    n_rows = len(edges) + (0 if earlier is None else len(earlier.weight))
    most = min(_MAX_SHARE * len(graph.rows), _MAX_PENDING)
    if len(graph.rows) < _MIN_LINKS or n_rows > most:
        return False
    others = edges.time, edges.rating, edges.sample_weight
    if graph.timed or edges.labelled or any(column is not None for column in others):
        return False
    if not graph.bipartite and (edges.source.values() == edges.target.values()).any():
        return False
    gone = graph.forgotten
    return not (gone and graph.numbered(edges).isin(gone.links, graph.symmetric).any())
