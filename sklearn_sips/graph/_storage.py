"""A graph as plain arrays, for stored models."""

from typing import Any

from ._graph import Graph, Pairs
from ._ids import NodeIndex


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
    }


def load_graph(state: dict[str, Any]) -> Graph:
    nodes = [NodeIndex(ids) for ids in state["nodes"]]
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
    )
