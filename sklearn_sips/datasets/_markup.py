"""Read GraphML, GML and JSON lines. Each edge keeps the ends that the file states."""

import json
import re
from contextlib import suppress
from warnings import warn
from xml.etree import ElementTree

import pandas as pd

from ..graph import HEADER
from ._columns import Selection, as_text, choose_names
from ._dialect import content
from ._errors import ReadError, parsing, warn_of_isolated
from ._text import HEAD_LINES, MAX_COLUMNS, Lines, check_limit


def read_graphml(text: str, selection: Selection) -> pd.DataFrame:
    with parsing("GraphML"):
        root = ElementTree.fromstring(text.lstrip())
        graph, *others = root.iterfind("{*}graph")
    if others:
        warn(f"Only the first of {len(others) + 1} graphs is read.", stacklevel=4)
    if graph.find(".//{*}hyperedge") is not None:
        raise ReadError("The file has hyperedges. Write each as edges with two ends.")
    names, defaults, edges = {}, {}, []
    for key in root.iterfind("{*}key"):
        name = names[key.get("id")] = key.get("attr.name", key.get("id"))
        default = key.findtext("{*}default")
        if default and key.get("for", "all") in ("edge", "all"):
            defaults[name] = default
    for edge in graph.iterfind(".//{*}edge"):  # Those of nested graphs too.
        data = {d.get("key"): "".join(d.itertext()) for d in edge.iterfind("{*}data")}
        values = {names.get(key, key): value.strip() for key, value in data.items()}
        edges.append(defaults | values | edge.attrib)
    nodes = {node.get("id") for node in graph.iterfind(".//{*}node")}
    return _of_graph(nodes, edges, selection)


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
    return _of_graph(set(ids.values()), edges, selection)


def read_json_lines(lines: Lines, selection: Selection | None) -> pd.DataFrame:
    """Give the chosen keys as columns of text or, without a selection, all of them."""
    rows, decode = {}, json.JSONDecoder(parse_float=str, parse_int=str).decode
    for number, line in content(lines, None):
        with suppress(ValueError, RecursionError):
            rows[number] = decode(line)
        if not isinstance(rows.get(number), dict):
            raise ReadError(f"Line {number} is no JSON object, as each line must be.")
    return _tabulate(rows, selection, {})


def _of_graph(nodes: set, edges: list[dict], selection: Selection) -> pd.DataFrame:
    linked = {edge.get(end) for edge in edges for end in ("source", "target")}
    warn_of_isolated(len(nodes - linked))
    return _tabulate(dict(enumerate(edges, 1)), selection, {"weight": "1"})


def _tabulate(
    rows: dict[int, dict], selection: Selection | None, absent: dict
) -> pd.DataFrame:
    """Choose among the keys of numbered `rows` as among a table's columns."""
    chosen = {name: name for row in rows.values() for name in row}
    check_limit(len(chosen), MAX_COLUMNS, "columns")
    if selection and chosen:
        head = list(rows.values())[:HEAD_LINES]
        chosen = choose_names({n: [r.get(n) for r in head] for n in chosen}, selection)
    columns = {
        role: [as_text(row.get(name, absent.get(role))) for row in rows.values()]
        for role, name in chosen.items()
    }
    (block := pd.DataFrame(columns, list(rows))).attrs[HEADER] = chosen
    return block
