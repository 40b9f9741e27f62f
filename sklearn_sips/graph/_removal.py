"""Taking nodes and pairs out of a graph for good."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._events import Mask, Pairs
from ._forgotten import ForgottenLinks
from ._graph import Graph
from ._ids import NodeIndex
from ._pairs import PairSet, Rows
from ._typed import TypedRows


@dataclass(frozen=True)
class Removal:
    """The smaller `graph`. For each role, `kept` are its nodes' rows in the old one.

    `feature_maps` are the model's, less the words and categories of removed nodes.
    """

    graph: Graph
    kept: tuple[Rows, Rows]
    feature_maps: Any = (None, None)

    @classmethod
    def of(
        cls, graph: Graph, gone: tuple[Mask, Mask], pairs: NDArray[Any]
    ) -> "Removal":
        """Remove each side's `gone` nodes, and the `pairs`, links or not. Those have a
        row each for their sources, their targets and their relations."""
        kept = np.flatnonzero(~gone[0]), np.flatnonzero(~gone[1])
        new_rows = [(np.cumsum(~side) - 1).astype(np.int32) for side in gone]
        forgotten = pairs[:, is_among(pairs, graph, links_only=True)]
        if graph.forgotten is not None:
            forgotten = np.unique(np.hstack([graph.forgotten.links, forgotten]), axis=1)
        source, target, relation = forgotten[
            :, ~(gone[0][forgotten[0]] | gone[1][forgotten[1]])
        ]
        if graph.typed is None:
            graph = graph.without_pairs(
                PairSet.of(*pairs[:2], symmetric=graph.symmetric)
            )
        elif pairs.size:
            rows = graph.typed[~_triples(graph.typed).isin(_as_index(pairs))]
            graph = replace(graph.with_rows(rows), typed=rows)

        def stays(pairs: Pairs) -> Mask:
            return ~(gone[0][pairs.source] | gone[1][pairs.target])

        def remaining(pairs: Pairs) -> Pairs:
            pairs = pairs[stays(pairs)]
            return replace(
                pairs,
                source=new_rows[0][pairs.source],
                target=new_rows[1][pairs.target],
            )

        if not len(links := remaining(graph.links)):
            raise ValueError("That would leave the model without any link.")
        if (events := graph.events) is not None:
            events = replace(events[stays(events.pairs)], pairs=remaining(events.pairs))
        if (typed := graph.typed) is not None:
            typed = replace(typed[stays(typed.pairs)], pairs=remaining(typed.pairs))
        nodes = [
            NodeIndex(side.ids[rows])
            for side, rows in zip(graph.nodes, kept, strict=True)
        ]
        smaller = replace(
            graph,
            sources=nodes[0],
            targets=nodes[graph.bipartite],
            links=links,
            non_links=remaining(graph.non_links),
            listed=(graph.listed[0][kept[0]], graph.listed[1][kept[1]]),
            inputs=(0, 0),
            events=events,
            typed=typed,
            forgotten=ForgottenLinks.of(
                new_rows[0][source], new_rows[1][target], relation
            ),
        )
        return cls(smaller, kept)


def with_forgotten_of(previous: Graph, graph: Graph) -> Graph:
    """The `graph`, barring what the `previous` one did, unless it is a link again."""
    if previous.forgotten is None or (previous.typed is None) != (graph.typed is None):
        return graph
    pairs = previous.forgotten.links
    old, new = (
        [*g.nodes, *([g.relations] if g.typed else [])] for g in (previous, graph)
    )
    for i in range(len(new)):
        pairs[i] = new[i].find(old[i].ids[pairs[i]])
    pairs = pairs[:, (pairs >= 0).all(axis=0)]
    absent = pairs[:, ~is_among(pairs, graph, links_only=True)]
    return replace(graph, forgotten=ForgottenLinks.of(*absent))


def is_among(pairs: NDArray[Any], graph: Graph, *, links_only: bool = False) -> Mask:
    """Which of such `pairs` the graph has, as a link or else as a known non-link."""
    if (typed := graph.typed) is not None:
        rows = typed[typed.is_link] if links_only else typed
        return _as_index(pairs).isin(_triples(rows))
    known = graph.link_set
    if not links_only:
        known = known.union(graph.non_links.source, graph.non_links.target)
    return known.contains(pairs[0], pairs[1])


def _triples(rows: TypedRows) -> pd.MultiIndex:
    return _as_index([rows.pairs.source, rows.pairs.target, rows.relation])


def _as_index(columns: Any) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays(list(columns))
