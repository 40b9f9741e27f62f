"""Taking nodes and pairs out of a graph for good."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._events import Events, Mask, Pairs
from ._graph import Graph, touched_nodes
from ._ids import NodeIndex
from ._pairs import PairSet, Rows
from ._typed import TypedRows


@dataclass(frozen=True)
class Removal:
    """The smaller `graph`. For each role, `kept` are its nodes' rows in the old one,
    and `touched` marks those of its own rows that have lost a link.

    `feature_maps` are the model's, less the words and categories of removed nodes.
    """

    graph: Graph
    kept: tuple[Rows, Rows]
    touched: tuple[Mask, Mask]
    feature_maps: Any = (None, None)

    @classmethod
    def of_rows(cls, graph: Graph, gone: tuple[Mask, Mask], rows: Mask) -> "Removal":
        """Remove each side's `gone` nodes, and these `rows` of a typed graph."""
        assert graph.typed is not None
        typed: TypedRows = graph.typed[~rows]
        none = PairSet(np.empty(0, np.int64), False)
        return cls.of(replace(graph.with_rows(typed), typed=typed), gone, none)

    @classmethod
    def of(cls, graph: Graph, gone: tuple[Mask, Mask], pairs: PairSet) -> "Removal":
        """Remove each side's `gone` nodes, and the `pairs`, links or not."""
        kept = np.flatnonzero(~gone[0]), np.flatnonzero(~gone[1])
        new_rows = [(np.cumsum(~side) - 1).astype(np.int32) for side in gone]

        def stays(old: Pairs) -> Mask:
            is_gone = gone[0][old.source] | gone[1][old.target]
            return ~(is_gone | pairs.contains(old.source, old.target))

        def remaining(old: Pairs) -> Pairs:
            old = old[stays(old)]
            return replace(
                old, source=new_rows[0][old.source], target=new_rows[1][old.target]
            )

        if not len(links := remaining(graph.links)):
            raise ValueError("That would leave the model without any link.")
        if (events := graph.events) is not None:
            rows = stays(events.pairs)
            events = Events(
                remaining(events.pairs), events.is_link[rows], events.time[rows]
            )
        sources = NodeIndex(graph.sources.ids[kept[0]])
        listed = graph.listed[0][kept[0]], graph.listed[1][kept[1]]
        smaller = replace(
            graph,
            sources=sources,
            targets=NodeIndex(graph.targets.ids[kept[1]])
            if graph.bipartite
            else sources,
            links=links,
            non_links=remaining(graph.non_links),
            listed=listed,
            inputs=(0, 0),
            events=events,
        )
        if (typed := graph.typed) is not None:
            typed = typed[stays(typed.pairs)]
            typed = replace(typed, pairs=remaining(typed.pairs))
            smaller = replace(smaller, typed=typed)
        lost = touched_nodes(graph.links[~stays(graph.links)], *graph.nodes)
        return cls(smaller, kept, (lost[0][kept[0]], lost[1][kept[1]]))
