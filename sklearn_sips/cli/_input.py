"""The command's edge lists, as what the estimators take."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..datasets import LABELS, IfPresent, ReadError, read_edge_list
from ..estimators import graph_of
from ..graph import HEADER, Graph, build_graph, check_edge_list, name_words, show_ids
from ..utils._typing import Mask, Threshold
from ._ids import cast_ids
from ._terminal import tell

ENDS = ["source", "target"]
#: The arguments of ``read_edge_list`` that leave only the pairs and their relations.
ONLY_PAIRS = dict.fromkeys(("weight", "rating", "time", "label"), False)
_READING = signature(read_edge_list).parameters


def reading_options(options: Namespace) -> dict[str, Any]:
    """The arguments of ``read_edge_list`` that were given as flags."""
    return {name: value for name, value in vars(options).items() if name in _READING}


@contextmanager
def naming(path: Path, sheet: str = "Pass {sheet}.") -> Iterator[None]:
    """Say which file an error is about. `sheet` is the advice on choosing one."""
    try:
        yield
    except ReadError as error:
        advice = error.advice.replace("Pass {sheet}.", sheet)
        raise ReadError(f"{path}: {error.cause}", advice, **error.values) from None


def layout_of(path: Path) -> str | None:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    return "jsonl" if {".jsonl", ".ndjson"} & suffixes else None


def read_links(path: Path, **reading: Any) -> pd.DataFrame:
    with naming(path):
        reading = {"layout": layout_of(path), **reading}
        edges = read_edge_list(path, **reading)
    if n_skipped := edges.attrs.get("n_skipped"):
        tell(f"{n_skipped:,} rows of {path} lack an id, and are left out.")
    if "label" in edges:
        labels = edges["label"].astype(str).str.lower().map(LABELS)
        if labels.isna().any():
            raise ValueError(
                f"--label takes 1 for a link and 0 for a non-link, and {path} has "
                f"{show_ids(edges['label'][labels.isna()].unique())}."
            )
        edges["label"] = labels
    is_link = edges.get("label", 1) == 1
    if "weight" in edges and (bad := ~(edges["weight"] > 0) & is_link).any():
        source, target, weight = (edges.at[bad.idxmax(), c] for c in [*ENDS, "weight"])
        raise ValueError(
            f"A link's weight must be positive, and {source}, {target} has {weight}. "
            "Drop such rows or, if they are no links, give them 0 in a --label column."
        )
    return edges


def read_examples(options: Namespace, read: Any = read_links) -> pd.DataFrame:
    """EDGES and any ``--non-links``. If there are non-links, it has a ``label``."""
    reading = reading_options(options)
    edges = read(options.file, **reading)
    if getattr(options, "non_links", None) is None:
        return edges
    others = read(
        options.non_links, **reading | {"weight": None, "rating": False, "label": False}
    )
    others = others.assign(label=0, weight=1.0, rating=np.nan)
    both = edges.assign(label=edges.get("label", 1))
    if len(missing := both.columns.difference(others.columns)):
        raise ValueError(
            f"{options.non_links} needs the same columns as {options.file}, and lacks "
            f"{show_ids(missing)}."
        )
    for column in both.columns.intersection([*ENDS, "relation"]):
        others[column] = cast_ids(others[column], both[column].unique())
    both = pd.concat([both, others[both.columns]], ignore_index=True)
    both.attrs = edges.attrs
    return both


def split_labels(edges: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    """`X` and `y`."""
    return edges.drop(columns="label", errors="ignore"), edges.get("label")


def dislike_below(options: Namespace) -> Threshold:
    return vars(options).get("dislike_below", "auto")


def liked(edges: pd.DataFrame, threshold: Threshold) -> Mask:
    """Which rows are links, by their labels and ratings."""
    X, y = split_labels(edges)
    X = X[X.columns.intersection([*ENDS, "rating"])]
    return (
        check_edge_list(X, y, None, None, needs_link=False)
        .with_threshold(threshold)
        .is_link
    )


def summarize(
    name: object, edges: pd.DataFrame, graph_type: str, threshold: Threshold
) -> int:
    """Say what was read, and give the number of distinct links."""
    is_link = liked(edges, threshold)
    if not is_link.any():
        cause = "every row is a dislike. Set --dislike-below"
        cause = cause if "rating" in edges else "every label is 0"
        raise ValueError(f"{name} has no links: {cause}.")
    edges, n_non_links = edges[is_link], (~is_link).sum()
    columns = edges.columns.intersection([*ENDS, "relation"])
    graph = build_graph(check_edge_list(edges[columns]), graph_type)
    n_links = len(graph.triples)
    nodes = "{:,} sources and {:,} targets" if graph.bipartite else "{:,} nodes"
    nodes = nodes.format(*graph.shape)
    links = f"links of {len(graph.relations):,} relations" if graph.typed else "pairs"
    notes = [f"{name}: {n_links:,} {links} among {nodes}, read as {graph.graph_type}."]
    if not graph.typed:
        counts = graph.links.weight
        if (counts == 2).all():
            notes.append("Each is listed twice.")
        elif counts.max() > 1:
            notes.append(f"They are listed {counts.sum():,.0f} times in all.")
        if n_loops := len(edges) - int(counts.sum()):
            notes.append(f"{n_loops:,} rows join a node to itself, and are not used.")
    if n_non_links:
        kind = (
            "dislikes; see --dislike-below" if "rating" in edges else "known non-links"
        )
        notes.append(f"{n_non_links:,} more rows are {kind}.")
    tell(" ".join(notes + columns_used(edges)))
    return n_links


def columns_used(edges: pd.DataFrame) -> list[str]:
    """A sentence on each column that was read beside the ids."""
    header = edges.attrs.get(HEADER, {})
    return [
        f"The {role}s are the column {header[role]!r}."
        if role in header
        else f"The {role}s are used."
        for role in ("weight", "rating", "time", "label")
        if role in edges
    ]


def how_it_was_read(edges: pd.DataFrame, options: Namespace) -> dict[str, Any]:
    """What a model remembers: each column's name or position, or False."""
    given, header = reading_options(options), edges.attrs.get(HEADER, {})
    found = {
        role: header.get(role, given.get(role)) if role in edges else False
        for role in ("weight", "time", "relation")
    }
    for role in "label", "rating":  # A later file may bring the first non-links.
        found[role] = header.get(role, given.get(role))
    if given.get("weight") is False and "rating" not in edges:
        found["rating"] = False
    positions = {end: given[end] for end in ENDS if end in given and end not in header}
    return found | positions | {"dayfirst": given.get("dayfirst")}


def _by_fitted_ends(
    path: Path, graph: Graph, positions: dict[str, Any], reading: dict[str, Any]
) -> pd.DataFrame:
    """By the names of the fitted file's ends, or else by their `positions`."""
    fitted = dict(zip(ENDS, graph.header or graph.columns, strict=False))
    is_named = bool(fitted) and fitted["source"] != "source"
    is_named = is_named and not fitted["source"].isdigit()
    if is_named or positions:
        try:
            return read_links(path, **reading, **fitted)
        except ReadError as error:
            if not error.advice.startswith(("{source}", "{target}", "Omit {source}")):
                raise
    edges = read_links(path, **reading, **positions)
    header = edges.attrs.get(HEADER, {})
    has_sides = is_named and not graph.symmetric
    for end, other in zip(ENDS, ENDS[::-1], strict=True) if has_sides else ():
        if name_words(header.get(end, "")) == name_words(fitted[other]):
            raise ValueError(
                f"The column {header[end]!r} of {path} would be the {end}, but the "
                f"model's columns are {list(fitted.values())}. Pass --source and "
                "--target."
            )
    return edges


def read_for_model(path: Path, model: BaseEstimator, **reading: Any) -> pd.DataFrame:
    """Read links with the model's types of id and, if they have them, its columns."""
    graph = graph_of(model)
    if not graph.typed and reading.get("relation"):
        raise ValueError("--relation needs a model that was fitted with --relation.")
    usual = {
        role: None if has else False
        for role, has in (("relation", graph.typed), ("time", graph.timed))
    }
    remembered = usual | getattr(model, "reading_", {})
    if remembered.get("rating") is None and reading.get("weight", "auto") is not False:
        reading.setdefault("rating", "auto")
    positions = {end: remembered.pop(end) for end in ENDS if end in remembered}
    for name, key in remembered.items():
        if key is not None:
            reading.setdefault(name, IfPresent(key) if isinstance(key, str) else key)
    if reading.keys().isdisjoint(ENDS):
        edges = _by_fitted_ends(path, graph, positions, reading)
    else:
        edges = read_links(path, **reading)
    if graph.typed and "relation" not in edges and reading.get("relation") is not False:
        raise ReadError(
            f"The model's links are typed, but {path} has no column 'relation'. "
            "Name its column with --relation or, to score pairs, pass --predict."
        )
    if "relation" in edges:
        edges["relation"] = cast_ids(edges["relation"], model.relations_)
    return edges.assign(
        source=cast_ids(edges["source"], model.nodes_),
        target=cast_ids(edges["target"], model.target_nodes_),
    )
