"""The command's edge lists, as what the estimators take."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..datasets import ReadError, read_edge_list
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
_LABELS = {"1": 1, "1.0": 1, "true": 1, "0": 0, "0.0": 0, "false": 0}


def reading_options(options: Namespace) -> dict[str, Any]:
    """The arguments of ``read_edge_list`` that were given as flags."""
    return {name: value for name, value in vars(options).items() if name in READING}


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which of the command's files an error is about."""
    try:
        yield
    except ReadError as error:
        raise ReadError(
            f"{path}: {error.cause}", error.advice, **error.values
        ) from None


def layout_of(path: Path) -> str | None:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    return "jsonl" if {".jsonl", ".ndjson"} & suffixes else None


def read_links(path: Path, **reading: Any) -> pd.DataFrame:
    with naming(path):
        reading = {"layout": layout_of(path), **reading}
        edges = read_edge_list(path, **reading)
    if "label" in edges:
        labels = edges["label"].astype(str).str.lower().map(_LABELS)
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
            "Drop such rows, or pass --no-weight."
        )
    return edges


def read_examples(options: Namespace, read: Any = read_links) -> pd.DataFrame:
    """EDGES and any ``--non-links``. If there are non-links, it has a ``label``."""
    reading = reading_options(options)
    edges = read(options.file, **reading)
    if getattr(options, "non_links", None) is None:
        return edges
    others = read(options.non_links, **reading | {"weight": None, "label": None})
    others = others.assign(label=0, weight=1.0)
    both = edges.assign(label=edges.get("label", 1))
    for column in both.columns.intersection([*ENDS, "relation"]):
        others[column] = cast_ids(others[column], both[column].unique())
    both = pd.concat([both, others[both.columns]], ignore_index=True)
    both.attrs = edges.attrs
    return both


def split_labels(edges: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    """`X` and `y`."""
    return edges.drop(columns="label", errors="ignore"), edges.get("label")


def summarize(name: object, edges: pd.DataFrame, graph_type: str) -> int:
    """Say what was read, and give the number of distinct links."""
    is_link = edges["label"] == 1 if "label" in edges else np.ones(len(edges), bool)
    if not is_link.any():
        raise ValueError(f"{name} has no links: every label is 0.")
    edges, n_non_links = edges[is_link], (~is_link).sum()
    columns = edges.columns.intersection([*ENDS, "relation"])
    graph = build_graph(check_edge_list(edges[columns]), graph_type)
    n_links = graph.n_links
    nodes = "{:,} sources and {:,} targets" if graph.bipartite else "{:,} nodes"
    nodes = nodes.format(*graph.shape)
    links = f"links of {len(graph.relations):,} relations" if graph.typed else "pairs"
    notes = [f"{name}: {n_links:,} {links} among {nodes}, read as {graph.graph_type}."]
    if graph.typed is None:
        counts = graph.links.weight
        if (counts == 2).all():
            notes.append("Each is listed twice.")
        elif counts.max() > 1:
            notes.append(f"They are listed {counts.sum():,.0f} times in all.")
        if n_loops := len(edges) - int(counts.sum()):
            notes.append(f"{n_loops:,} rows join a node to itself, and are not used.")
    if n_non_links:
        notes.append(f"{n_non_links:,} more rows are known non-links.")
    tell(" ".join(notes + columns_used(edges)))
    return n_links


def columns_used(edges: pd.DataFrame) -> list[str]:
    """A sentence on each column that was read beside the ids."""
    header = edges.attrs.get(HEADER, {})
    return [
        f"The {role}s are the column {header[role]!r}."
        if role in header
        else f"The {role}s are used."
        for role in ("weight", "time")
        if role in edges
    ]


def cast_ids(ids: Any, known: Any) -> pd.Series:
    """Give `ids` the type of the `known` ones: a file cannot tell 7 from "7"."""
    text = pd.Series(ids).astype(str)
    if isinstance(known[0], str):
        if (is_known := text.isin(known)).all():
            return text
        # Two files may spell an accented letter in different ways.
        spelled = {normalize("NFC", i): i for i in known if isinstance(i, str)}
        text = text.where(is_known, text.str.strip())
        return text.where(is_known, text.str.normalize("NFC").map(spelled).fillna(text))
    text = text.str.strip()
    # One empty cell makes pandas write 7 as 7.0. Longer floats may have been rounded.
    is_float = text.str.fullmatch(r"-?[0-9]{1,15}\.0+")
    if is_float.any():
        text = text.mask(is_float & ~text.isin(known), text.str.partition(".")[0])
    is_number = text.str.fullmatch(r"0|-?[1-9][0-9]*")
    values = [int(i) if ok else i for i, ok in zip(text, is_number, strict=True)]
    cast = pd.Series(values, text.index)
    # Joined with int64, uint64 would become floats.
    return cast.astype(object) if cast.dtype == np.uint64 else cast


def read_for_model(path: Path, model: Any, **reading: Any) -> pd.DataFrame:
    """Read links with the model's types of id and, if they have them, its columns."""
    graph, edges = graph_of(model), None
    if graph.typed is not None and "relation" not in reading:
        try:
            return read_for_model(path, model, **reading, relation="relation")
        except ReadError as error:
            if "relation=" not in str(error):
                raise
            raise ReadError(
                f"The model's links are typed, but {path} has no column 'relation'. "
                "Name its column with --relation or, to score pairs, pass --predict."
            ) from None
    if graph.typed is None and reading.get("relation") is not None:
        raise ValueError("--relation needs a model that was fitted with --relation.")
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
    if "relation" in edges:
        edges["relation"] = cast_ids(edges["relation"], model.relations_)
    return edges.assign(
        source=cast_ids(edges["source"], model.nodes_),
        target=cast_ids(edges["target"], model.target_nodes_),
    )
