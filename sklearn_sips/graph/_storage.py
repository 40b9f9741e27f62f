"""A graph as plain arrays, for stored models."""

from dataclasses import asdict
from typing import Any

from ._events import Events, Pairs
from ._graph import Graph
from ._ids import NodeIndex
from ._times import Times


def dump_graph(graph: Graph) -> dict[str, Any]:
    n_sides = 2 if graph.bipartite else 1
    return {
        "graph_type": graph.graph_type,
        "nodes": [nodes.ids for nodes in graph.nodes[:n_sides]],
        "listed": list(graph.listed[:n_sides]),
        "links": dict(vars(graph.links)),
        "non_links": dict(vars(graph.non_links)),
        "link_share": graph.link_share,
        "inputs": list(graph.inputs),
        "columns": list(graph.columns),
        "events": asdict(graph.events) if graph.events else None,
        "half_life": graph.half_life,
    }


def load_graph(state: dict[str, Any]) -> Graph:
    nodes = [NodeIndex(ids) for ids in state["nodes"]]
    if events := state.get("events"):
        events = Events(
            Pairs(**events["pairs"]), events["is_link"], Times(**events["time"])
        )
    return Graph(
        state["graph_type"],
        nodes[0],
        nodes[-1],
        Pairs(**state["links"]),
        Pairs(**state["non_links"]),
        (state["listed"][0], state["listed"][-1]),
        state["link_share"],
        tuple(state["inputs"]),
        tuple(state["columns"]),
        events,
        state.get("half_life"),
    )
