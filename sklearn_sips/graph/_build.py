"""From a checked edge list to a graph."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from ..utils._typing import Rows
from ._edge_list import EdgeList
from ._frames import check_room_for
from ._graph import NO_RELATIONS, Graph, touched_nodes
from ._ids import NodeIndex, show_ids
from ._pairs import fingerprint
from ._ratings import rerated
from ._removal import with_forgotten_of
from ._table import LinkTable
from ._weights import median_weight

# A path of four steps, each a relation or its reverse, then fits in one integer.
_MAX_RELATIONS = 16_000
NO_LINKS = (
    "There are no links to train on: each joins a node to itself. If the columns hold "
    "different kinds of node, set graph_type='bipartite'."
)


@singledispatch
def build_graph(
    edges: Any,
    graph_type: str,
    other_ids: tuple[list[np.ndarray], list[np.ndarray]] = ([], []),
    previous: Graph | None = None,
    *,
    check_times: bool = True,
) -> Graph:
    """Build the graph of an `EdgeList`, on top of `previous` if there is one."""
    check_room_for(len(edges))
    graph_type = edges.graph_type(graph_type)
    if edges.relation is not None and graph_type == "undirected":
        # Whether a relation is symmetric is for models to learn.
        graph_type = "directed"
    if previous is not None:
        edges = previous.oriented(edges)
        check_sides(previous, edges)
    index = NodeIndex.of if previous is None else previous.sources.extended
    if graph_type == "bipartite":
        sources = index(edges.source.uniques, *other_ids[0])
        index = NodeIndex.of if previous is None else previous.targets.extended
        targets = index(edges.target.uniques, *other_ids[1])
    else:
        ids = [edges.source.uniques, edges.target.uniques, *other_ids[0]]
        sources = targets = index(*ids)
    sources.check_one_type()
    targets.check_one_type()

    # Rows without weights are typical ones, whatever unit the earlier rows came in.
    weight_unit, sample_weight = 1.0, np.float32(1)
    if previous is not None:
        weight_unit = previous.weight_unit
        sample_weight = (
            np.median(previous.links.sample_weight)
            or previous.links.sample_weight.max()
        )
    elif edges.weight is not None:
        weight_unit = median_weight(edges.weight[edges.is_link])
    relations, relation = _relations(edges, previous)
    if previous is not None and (edges.time is not None) != previous.timed:
        raise ValueError(
            "Either all of a model's rows have a time column, or none. Call fit to "
            "start afresh."
        )
    time = edges.time
    if time is not None and check_times:
        time = time.without_strays(previous.events.time if previous else None)
    rows = LinkTable(
        sources.rows(edges.source).astype(np.int32),
        targets.rows(edges.target).astype(np.int32),
        np.where(
            edges.is_link, weight_unit if edges.weight is None else edges.weight, 1.0
        ),
        np.full(len(edges), sample_weight)
        if edges.sample_weight is None
        else edges.sample_weight,
        edges.is_link,
        time,
        relation,
    )
    listed = touched_nodes(rows, sources, targets)
    proper = (rows.source != rows.target) | (graph_type == "bipartite")
    counted = proper & edges.is_link
    last = fingerprint(rows.source[counted], rows.target[counted])
    if relation is None and not proper.all():
        rows = rows[proper]
    symmetric, share = graph_type == "undirected", _link_share(edges, previous)
    if edges.rating is not None:
        rows = rerated(previous.rows if previous else None, rows, symmetric)
    elif previous is not None:
        rows = previous.rows + rows
    if previous is None:
        graph = Graph(
            graph_type,
            sources,
            targets,
            rows.in_order(symmetric),
            listed,
            link_share=share,
            inputs=(last, last),
            columns=edges.columns,
            header=edges.header,
            relations=relations,
            weight_unit=weight_unit,
            dislike_below=edges.dislike_below,
        )
    else:
        for new, old in zip(listed, previous.listed, strict=True):
            new[: len(old)] |= old
        graph = replace(
            previous.with_rows(rows.in_order(symmetric)),
            sources=sources,
            targets=targets,
            listed=listed,
            link_share=share,
            inputs=(last, (last + previous.inputs[1]) % 2**64),
            relations=relations,
            dislike_below=previous.dislike_below
            if edges.rating is None
            else edges.dislike_below,
        )
    if not len(graph.links):
        raise ValueError(NO_LINKS)
    if previous is None:
        return replace(graph, rows_per_pair=float(counted.sum() / len(graph.triples)))
    return with_forgotten_of(previous, graph)


def _relations(
    edges: EdgeList, previous: Graph | None
) -> tuple[NodeIndex, Rows | None]:
    """All relations, and the place of each row's among them."""
    if edges.relation is None:
        return NO_RELATIONS, None
    index = NodeIndex.of if previous is None else previous.relations.extended
    relations = index(edges.relation.uniques)
    relations.check_one_type("relations")
    n_rows = len(edges) + (len(previous.rows) if previous else 0)
    if n_rows >= 50 and len(relations) > 0.9 * n_rows:
        raise ValueError(
            f"The relation column has {len(relations):,} different values in "
            f"{n_rows:,} rows, such as {show_ids(relations.ids[:2])}. It must hold "
            "types of link, which many rows share. Drop or rename it."
        )
    if len(relations) > _MAX_RELATIONS:
        raise ValueError(
            f"There are {len(relations):,} relations, and the limit is "
            f"{_MAX_RELATIONS:,}. Merge or drop the rare ones."
        )
    return relations, relations.rows(edges.relation).astype(np.int32)


def _link_share(edges: EdgeList, previous: Graph | None) -> float:
    """The share of links among the rows so far; a half for rows without labels."""
    share, n_earlier, counts = (
        0.5,
        0,
        edges.dislike_below is None and not edges.is_link.all(),
    )
    if previous is not None:
        share = previous.link_share
        n_earlier = len(previous.links) + len(previous.non_links)
        counts |= edges.labelled and len(previous.non_links) > 0
    if not counts:
        return share
    return float(n_earlier * share + edges.is_link.sum()) / (n_earlier + len(edges))


def check_sides(graph: Graph, edges: EdgeList) -> None:
    """Refuse rows with a target first and a source second, if the sides share no id."""
    if not graph.bipartite:
        return
    ends = edges.source, edges.target
    own, crossed = (
        np.array([n.rows(end) >= 0 for n, end in zip(nodes, ends, strict=True)])
        for nodes in (graph.nodes, graph.nodes[::-1])
    )
    is_swapped = (crossed & ~own).all(axis=0) | (crossed.any(axis=0) & ~own.any())
    if is_swapped.any() and (graph.sources.find(graph.targets.ids) < 0).all():
        row = int(is_swapped.argmax())
        pair = show_ids([end.values().item(row) for end in ends])
        raise ValueError(
            f"Row {row}, {pair}, has the other side's ids. Swap the first two columns."
        )
