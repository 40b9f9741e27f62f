"""Taking nodes and pairs out of a graph for good."""

from dataclasses import dataclass, replace

import numpy as np

from ..utils._typing import Mask, Rows
from ._forgotten import ForgottenLinks
from ._graph import Graph
from ._ids import NodeIndex
from ._table import LinkTable


@dataclass(frozen=True)
class Removal:
    """The smaller `graph`. For each role, `kept` are its nodes' rows in the old one."""

    graph: Graph
    kept: tuple[Rows, Rows]

    @classmethod
    def of(cls, graph: Graph, gone: tuple[Mask, Mask], pairs: LinkTable) -> "Removal":
        """Remove each side's `gone` nodes, and the `pairs`, links or not."""
        kept = np.flatnonzero(~gone[0]), np.flatnonzero(~gone[1])
        new_rows = [(np.cumsum(~side) - 1).astype(np.int32) for side in gone]
        forgotten = pairs[graph.has(pairs, links_only=True)]
        if graph.forgotten is not None:
            forgotten = graph.forgotten.links + forgotten
        rows, forgotten = (
            table.without(table.touching(*gone)).renumbered(*new_rows)
            for table in (
                graph.rows.without(graph.rows.isin(pairs, graph.symmetric)),
                forgotten,
            )
        )
        nodes = [
            NodeIndex(side.ids[at]) for side, at in zip(graph.nodes, kept, strict=True)
        ]
        smaller = replace(
            graph,
            sources=nodes[0],
            targets=nodes[graph.bipartite],
            rows=rows,
            listed=(graph.listed[0][kept[0]], graph.listed[1][kept[1]]),
            inputs=(0, 0),
            forgotten=ForgottenLinks.of(forgotten),
        )
        if not len(smaller.links):
            raise ValueError("That would leave the model without any link.")
        return cls(smaller, kept)


def with_forgotten_of(previous: Graph, graph: Graph) -> Graph:
    """The `graph`, barring what the `previous` one did, unless it is a link again."""
    if previous.forgotten is None or previous.typed != graph.typed:
        return graph
    pairs = carried_over(previous.forgotten.links, previous, graph)
    absent = pairs[~graph.has(pairs, links_only=True)]
    return replace(graph, forgotten=ForgottenLinks.of(absent))


def carried_over(pairs: LinkTable, old: Graph, new: Graph) -> LinkTable:
    """Those of the `old` graph's `pairs` that the `new` one has numbers for."""
    pairs = pairs.renumbered(
        new.sources.find(old.sources.ids), new.targets.find(old.targets.ids)
    )
    if new.typed:
        pairs = replace(
            pairs, relation=new.relations.find(old.relations.ids)[pairs.relations]
        )
    return pairs[(pairs.source >= 0) & (pairs.target >= 0) & (pairs.relations >= 0)]
