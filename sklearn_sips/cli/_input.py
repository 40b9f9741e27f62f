"""The command's files, as what the estimators take."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..datasets import ReadError, read_edge_list, read_table
from ..graph import (
    HEADER,
    build_graph,
    check_edge_list,
    graph_of,
    name_words,
    show_ids,
)
from ._parser import READING
from ._terminal import tell

ENDS = ["source", "target"]


def reading_options(options: Namespace) -> dict[str, Any]:
    """The arguments of ``read_edge_list`` that were given as flags."""
    return {name: value for name, value in vars(options).items() if name in READING}


def read_links(path: Path, **reading: Any) -> pd.DataFrame:
    edges = read_edge_list(path, **reading)
    if "weight" in edges and (bad := ~(edges["weight"] > 0)).any():
        source, target, weight = (edges.at[bad.idxmax(), c] for c in [*ENDS, "weight"])
        raise ValueError(
            f"A link's weight must be positive, and {source}, {target} has {weight}. "
            "Drop such rows, or pass --no-weight."
        )
    return edges


def summarize(name: object, edges: pd.DataFrame, graph_type: str) -> int:
    """Say what was read, and give the number of distinct pairs."""
    graph = build_graph(check_edge_list(edges[ENDS]), graph_type)
    n_pairs, counts = len(graph.links), graph.links.weight
    nodes = "{:,} sources and {:,} targets" if graph.bipartite else "{:,} nodes"
    nodes = nodes.format(*graph.shape)
    notes = [f"{name}: {n_pairs:,} pairs among {nodes}, read as {graph_type}."]
    if (counts == 2).all():
        notes.append("Each is listed twice.")
    elif counts.max() > 1:
        notes.append(f"They are listed {counts.sum():,.0f} times in all.")
    if n_loops := len(edges) - int(counts.sum()):
        notes.append(f"{n_loops:,} rows join a node to itself, and are not used.")
    header = edges.attrs.get(HEADER, {})
    notes += [
        f"The {role}s are the column {header[role]!r}."
        if role in header
        else f"The {role}s are used."
        for role in ("weight", "time")
        if role in edges
    ]
    tell(" ".join(notes))
    return n_pairs


def cast_ids(ids: Any, known: Any) -> pd.Series:
    """Give `ids` the type of the `known` ones: a file cannot tell 7 from "7"."""
    text = pd.Series(ids).astype(str)
    if isinstance(known[0], str):
        return text.where(text.isin(known), text.str.strip())
    text = text.str.strip()
    is_number = text.str.fullmatch(r"0|-?[1-9][0-9]*")
    values = [int(i) if ok else i for i, ok in zip(text, is_number, strict=True)]
    cast = pd.Series(values, text.index)
    # Joined with int64, uint64 would become floats.
    return cast.astype(object) if cast.dtype == np.uint64 else cast


def read_for_model(path: Path, model: Any, **reading: Any) -> pd.DataFrame:
    """Read links with the model's types of id and, if they have them, its columns."""
    graph, edges = graph_of(model), None
    fitted = dict(zip(ENDS, graph.header or graph.columns, strict=False))
    is_named = (
        fitted and fitted["source"] != "source" and not fitted["source"].isdigit()
    )
    if by_name := is_named and not graph.symmetric and reading.keys().isdisjoint(ENDS):
        with suppress(ReadError):
            edges = read_links(path, **reading, **fitted)
    if edges is None:
        edges = read_links(path, **reading)
        header = edges.attrs.get(HEADER, {})
        for end, other in zip(ENDS, ENDS[::-1], strict=True) if by_name else ():
            if name_words(header.get(end, "")) == name_words(fitted[other]):
                raise ValueError(
                    f"The column {header[end]!r} of {path} would be the {end}, but the "
                    f"model's columns are {list(fitted.values())}. Pass --source and "
                    "--target."
                )
    return edges.assign(
        source=cast_ids(edges["source"], model.nodes_),
        target=cast_ids(edges["target"], model.target_nodes_),
    )


def feature_parameters(
    options: Namespace, edges: pd.DataFrame, graph_type: str
) -> dict[str, Any]:
    """The estimator's parameters for ``--features`` and ``--target-features``."""
    if options.target_features and graph_type != "bipartite":
        raise ValueError("--target-features needs --graph-type bipartite.")
    found: dict[str, Any] = {}
    if options.features:
        ends = ENDS[: 1 if graph_type == "bipartite" else 2]
        found["node_features"] = _features(options.features, edges[ends])
    if options.target_features:
        found["target_features"] = _features(options.target_features, edges[["target"]])
    return found


def _features(path: Path, ends: pd.DataFrame) -> pd.DataFrame:
    """The table, indexed by id, with its columns of numbers as numbers."""
    table, ids = read_table(path), pd.unique(ends.to_numpy().ravel())
    if table.shape[1] < 2:
        raise ValueError(f"{path} needs a column of ids, and then the features.")
    table = table.iloc[:, 1:].set_axis(
        cast_ids(table.iloc[:, 0], ids.tolist()).rename(None)
    )
    if len(missing := ids[~pd.Index(ids).isin(table.index)]):
        raise ValueError(
            f"{path} has no row for the nodes {show_ids(missing)}. "
            "It needs one for every node, with the id in the first column."
        )

    for name, cells in table.astype(str).fillna("").items():
        numbers = pd.to_numeric(cells, errors="coerce")
        is_blank = cells.str.lower().isin(["", "na", "n/a", "nan", "null"])
        if (odd := numbers.isna() & ~is_blank).any() and odd.sum() < numbers.count():
            raise ValueError(
                f"The column {name!r} of {path} has numbers, and "
                f"{cells[odd].iloc[0]!r}."
            )
        if cells[odd].str.fullmatch(r"-?\d+,\d+").sum() > odd.sum() / 2:
            raise ValueError(
                f"The column {name!r} of {path} has numbers such as "
                f"{cells[odd].iloc[0]!r}. Write them with a point."
            )
        table[name] = (
            cells.mask(cells == "") if odd.any() else numbers.astype(np.float64)
        )
    return table
