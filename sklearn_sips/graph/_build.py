"""From a checked edge list to a graph."""

from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._edge_list import EdgeList
from ._events import Events, Pairs
from ._frames import check_room_for
from ._graph import Graph, touched_nodes
from ._ids import NodeIndex, show_ids
from ._pairs import fingerprint
from ._removal import with_forgotten_of
from ._typed import TypedRows
from ._weights import median_weight

NO_LINKS = (
    "There are no links to train on: each joins a node to itself. If the columns hold "
    "different kinds of node, set graph_type='bipartite'."
)


@singledispatch
def build_graph(
    edges: Any,
    graph_type: str,
    other_ids: tuple[list[NDArray[Any]], list[NDArray[Any]]] = ([], []),
    previous: Graph | None = None,
    *,
    check_times: bool = True,
) -> Graph:
    """Build the graph of an `EdgeList`, on top of `previous` if there is one."""
    check_room_for(len(edges))
    graph_type = edges.graph_type(graph_type)
    if edges.relation is not None and graph_type == "undirected":
        graph_type = (
            "directed"  # Whether a relation is symmetric is for models to learn.
        )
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
    rows = Pairs(
        sources.rows(edges.source).astype(np.int32),
        targets.rows(edges.target).astype(np.int32),
        np.where(
            edges.is_link, weight_unit if edges.weight is None else edges.weight, 1.0
        ),
        np.full(len(edges), sample_weight)
        if edges.sample_weight is None
        else edges.sample_weight,
    )
    listed = touched_nodes(rows, sources, targets)
    proper = (rows.source != rows.target) | (graph_type == "bipartite")
    links, non_links = rows[proper & edges.is_link], rows[proper & ~edges.is_link]
    last = total = fingerprint(links.source, links.target)
    share = _link_share(edges, previous)
    if previous is not None:
        links, non_links = previous.links + links, previous.non_links + non_links
        total = (total + previous.inputs[1]) % 2**64
        for new, old in zip(listed, previous.listed, strict=True):
            new[: len(old)] |= old
    if not len(links):
        raise ValueError(NO_LINKS)
    symmetric = graph_type == "undirected"
    links, non_links = links.merged(symmetric), non_links.merged(symmetric)
    events = time = typed = None
    if previous is not None and (edges.time is None) != (previous.events is None):
        raise ValueError(
            "Either all of a model's rows have a time column, or none. Call fit to "
            "start afresh."
        )
    if edges.time is not None:
        earlier = previous.events if previous else None
        time = edges.time
        if check_times:
            time = time.without_strays(earlier.time if earlier else None)
        events = Events.of(rows[proper], edges.is_link[proper], time[proper], earlier)
        links, non_links = events.merged(symmetric)
    if edges.relation is not None:
        before = previous.typed if previous else None
        typed = TypedRows.of(edges.relation, rows, edges.is_link, time, before)
    columns = edges.columns if previous is None else previous.columns
    n_pairs = len(typed.triples) if typed else len(links)
    graph = Graph(
        graph_type,
        sources,
        targets,
        links,
        non_links,
        listed,
        share,
        (last, total),
        columns,
        events,
        None,
        weight_unit,
        edges.header if previous is None else previous.header,
        typed,
        rows_per_pair=previous.rows_per_pair
        if previous
        else float((proper & edges.is_link).sum() / n_pairs),
        caps_unknown_pairs=previous is None or previous.caps_unknown_pairs,
    )
    return graph if previous is None else with_forgotten_of(previous, graph)


def _link_share(edges: EdgeList, previous: Graph | None) -> float:
    """The share of links among the rows so far; a half for rows without labels."""
    share, n_earlier, counts = 0.5, 0, not edges.is_link.all()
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
