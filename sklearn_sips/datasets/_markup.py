"""Read GraphML, GML and JSON lines. Each edge keeps the ends that the file states."""

import io
import re
from xml.etree import ElementTree

import pandas as pd

from ..graph import HEADER
from ._columns import Selection, choose_names
from ._errors import ReadError, parsing, warn, warn_of_isolated
from ._text import HEAD_LINES, MAX_COLUMNS, check_limit


def read_graphml(text: str, selection: Selection) -> pd.DataFrame:
    with parsing("GraphML"):
        root = ElementTree.fromstring(text.lstrip())
        graph, *others = root.iterfind("{*}graph")
    if others:
        warn(f"Only the first of the file's {len(others) + 1} graphs is read.", depth=2)
    if graph.find(".//{*}hyperedge") is not None:
        raise ReadError("The file has hyperedges. Write each as edges with two ends.")
    names, defaults, edges = {}, {}, []
    for key in root.iterfind("{*}key"):
        # yEd's graphics have no name, and their only text is the label.
        name = "label" if key.get("yfiles.type") else key.get("id")
        name = names[key.get("id")] = key.get("attr.name", name)
        default = key.findtext("{*}default")
        if default and key.get("for", "all") in ("edge", "all"):
            defaults[name] = default
    for edge in graph.iterfind(".//{*}edge"):  # Those of nested graphs too.
        data = {d.get("key"): "".join(d.itertext()) for d in edge.iterfind("{*}data")}
        values = {names.get(key, key): value.strip() for key, value in data.items()}
        edges.append(defaults | values | edge.attrib)
    nodes = {node.get("id") for node in graph.iterfind(".//{*}node")}
    return _tabulate(nodes, edges, selection)


def read_gml(text: str, selection: Selection) -> pd.DataFrame:
    # networkx splits 1e-05 unless it has a point. Only in a directed multigraph does
    # it keep the order of an edge's ends, and repeated edges.
    def rewrite(match: re.Match[str]) -> str:
        suffix = ".0" if match[2] else " directed 1 multigraph 1 "
        return match[1] or match[0] + suffix

    tokens = r'("[^"]*"|#.*)|(?<![\w.])(\d+)(?=[eE][-+]?\d)|\bgraph\s*\['
    with parsing("GML", "networkx") as nx:
        graph = nx.parse_gml(re.sub(tokens, rewrite, text), label=None)
    if any("graph" in data for data in [graph.graph, *graph.nodes.values()]):
        raise ReadError("The file has nested graphs. Put all edges in the outer one.")
    ids = {node: str(label) for node, label in graph.nodes(data="label")}
    if len(set(ids.values()) - {"None"}) < len(ids):
        ids = {node: str(node) for node in graph}
    edges = [d | {"source": ids[u], "target": ids[v]} for u, v, d in graph.edges.data()]
    return _tabulate(set(ids.values()), edges, selection)


def read_json_lines(text: str, selection: Selection | None) -> pd.DataFrame:
    """Give the chosen columns as text or, without a selection, all of them."""
    exact = {"dtype": False, "precise_float": True}
    with parsing("JSON lines"):
        # As a Series of dicts, since a table's columns may turn integers into floats.
        rows = pd.read_json(io.StringIO(text), typ="series", lines=True, **exact)
        table = pd.DataFrame(list(map(dict, rows)), rows.index + 1, dtype=object)
    check_limit(table.shape[1], MAX_COLUMNS, "columns")
    table = table.map(str).mask(table.isna(), "")
    if selection and table.size:
        chosen = choose_names(table[:HEAD_LINES].to_dict("list"), selection)
        table = table[list(chosen.values())].set_axis(list(chosen), axis="columns")
        table.attrs[HEADER] = chosen
    return table


def _tabulate(nodes: set, edges: list[dict], selection: Selection) -> pd.DataFrame:
    """Choose among the edges' attributes as among a table's columns."""
    names = dict.fromkeys(["source", "target", *(n for edge in edges for n in edge)])
    check_limit(len(names), MAX_COLUMNS, "columns")
    linked = {edge.get(end) for edge in edges for end in ("source", "target")}
    warn_of_isolated(nodes - linked, depth=4)
    head = {name: [edge.get(name) for edge in edges[:HEAD_LINES]] for name in names}
    block = {
        role: [str(edge.get(name, 1 if role == "weight" else "")) for edge in edges]
        for role, name in choose_names(head, selection).items()
    }
    return pd.DataFrame(block, range(1, len(edges) + 1))
