"""The command's files, as what the estimators take."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from ..datasets import read_edge_list, read_table
from ..graph import HEADER, build_graph, check_edge_list, show_ids
from ._parser import READING
from ._terminal import tell

ENDS = ["source", "target"]


def read_links(path: Path, options: Namespace) -> pd.DataFrame:
    reading = {name: value for name, value in vars(options).items() if name in READING}
    edges = read_edge_list(path, **reading)
    if "weight" in edges and (bad := ~(edges["weight"] > 0)).any():
        source, target, weight = edges.loc[bad.idxmax(), [*ENDS, "weight"]]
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


def like(ids: Any, own: Any) -> pd.Series:
    """`ids` in the type of a model's `own`: a file alone cannot tell 7 from "7"."""
    text = pd.Series(ids).astype(str).str.strip()
    if isinstance(own[0], str):
        return text
    is_number = text.str.fullmatch(r"0|-?[1-9][0-9]*")
    return pd.Series(
        [int(i) if ok else i for i, ok in zip(text, is_number, strict=True)], text.index
    )


def for_model(edges: pd.DataFrame, model: Any) -> pd.DataFrame:
    sides = model.nodes_, model.target_nodes_
    return edges.assign(
        **{end: like(edges[end], own) for end, own in zip(ENDS, sides, strict=True)}
    )


def feature_parameters(
    options: Namespace, edges: pd.DataFrame, graph_type: str
) -> dict[str, Any]:
    """The estimator's parameters for ``--features`` and ``--target-features``."""
    if options.target_features and graph_type != "bipartite":
        raise ValueError("--target-features needs --graph-type bipartite.")
    found: dict[str, Any] = {}
    for path, ends, names in (
        (
            options.features,
            ENDS[: 1 if graph_type == "bipartite" else 2],
            ("node_features", "feature_transformer"),
        ),
        (
            options.target_features,
            ENDS[1:],
            ("target_features", "target_feature_transformer"),
        ),
    ):
        if path is not None:
            found |= dict(
                zip(
                    names,
                    _features(path, pd.unique(edges[ends].to_numpy().ravel())),
                    strict=True,
                )
            )
    return found


def _features(path: Path, ids: Any) -> tuple[pd.DataFrame, Any]:
    """The table, and how its columns become numbers."""
    table = read_table(path)
    if table.shape[1] < 2:
        raise ValueError(f"{path} needs a column of ids, and then the features.")
    table = table.iloc[:, 1:].set_axis(
        like(table.iloc[:, 0], ids.tolist()).rename(None)
    )
    if len(missing := ids[~pd.Index(ids).isin(table.index)]):
        raise ValueError(
            f"{path} has no row for the nodes {show_ids(missing)}. "
            "It needs one for every node, with the id in the first column."
        )
    steps: list[tuple[Any, Any]] = []
    kinds: dict[str, list[str]] = {"numbers": [], "categories": [], "text": []}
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
        if not odd.any() and numbers.count():
            kind, table[name] = "numbers", numbers.astype(np.float64)
        else:
            kind, table[name] = (
                "text" if cells.str.count(r"\w+").mean() > 2 else "categories",
                cells,
            )
        kinds[kind].append(name)
    steps += [
        (SimpleImputer(keep_empty_features=True), kinds["numbers"]),
        (OneHotEncoder(handle_unknown="ignore"), kinds["categories"]),
    ]
    steps += [
        (TfidfVectorizer(token_pattern=r"\w+", use_idf=False), name)
        for name in kinds["text"]
    ]
    tell(
        f"{path}: "
        + "; ".join(
            f"{show_ids(names)} as {kind}" for kind, names in kinds.items() if names
        )
        + "."
    )
    return table, make_column_transformer(*steps)
