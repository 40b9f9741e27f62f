"""The command's files about nodes: their features, kinds, groups, names and rules."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..datasets import read_table
from ..graph import name_words, show_ids
from ._input import ENDS, cast_ids, layout_of, naming
from ._terminal import tell

#: The ids that may stand at each end of a link.
Sides = tuple[pd.Index, pd.Index]


def _read(path: Path, header: bool = True) -> pd.DataFrame:
    with naming(path):
        return read_table(path, header=header, layout=layout_of(path))


def _read_about(path: Path, *known: pd.Index) -> pd.DataFrame:
    """A table that starts with ids. A first row with `known` ones is no header."""
    table = _read(path)
    first = pd.DataFrame([table.columns], columns=table.columns)
    cells = zip(table.columns, known, strict=False)
    is_row = all(cast_ids([cell], ids).isin(ids).all() for cell, ids in cells)
    return pd.concat([first, table], ignore_index=True) if is_row else table


def read_nodes(given: list[str], known: pd.Index) -> pd.Index:
    """The ids of ``--nodes``."""
    ids: Any = given
    if len(given) == 1 and Path(given[0]).is_file():
        tell(f"Reading the ids from the file {given[0]}.")
        ids = _read(Path(given[0]), header=False).iloc[:, 0]
        ids = ids[ids != ""]
    ids = pd.Index(cast_ids(ids, known)).unique()
    if not ids.isin(known).any():
        raise ValueError(
            f"The model knows none of {show_ids(ids)}. --nodes takes ids with "
            f"spaces between them, such as {show_ids(known[:2])}, or a file."
        )
    return ids


def read_values(path: Path, known: pd.Index, name: str) -> pd.Series:
    """The `known` ids' values, from the column `name` or the only other one."""
    table = _read_about(path, known)
    names = [name_words(str(column)) for column in table.columns[1:]]
    if len(names) != 1 and name not in names:
        raise ValueError(
            f"{path} needs the ids first, and then only the {name}s or a column named "
            f"{name!r}. It has {show_ids(table.columns)}."
        )
    values = table.iloc[:, 1 + (name in names and names.index(name))].str.strip()
    rows = pd.DataFrame({"id": cast_ids(table.iloc[:, 0], known), name: values})
    rows = rows[rows["id"].isin(known) & (values != "")].drop_duplicates()
    if rows.empty:
        raise ValueError(
            f"{path} has no {name} for any id such as {show_ids(known[:2])}."
        )
    if len(twice := rows["id"][rows["id"].duplicated()]):
        raise ValueError(f"{path} has several {name}s for {show_ids(twice.unique())}.")
    return pd.Series(rows[name].tolist(), rows["id"].tolist())


def read_kinds(path: Path, sides: Sides) -> pd.Series:
    return read_values(path, sides[0].append(sides[1]).unique(), "kind")


def read_rules(
    options: Namespace,
    sides: Sides,
    role: int,
    header: tuple[str, ...] = (),
    relations: Any = None,
) -> dict[str, Any]:
    """The arguments for ``--candidates`` and ``--exclude``, for nodes in `role`.

    The columns of pairs are those named as in the fitted file's `header`, or as in the
    command's output, or else the first two.
    """
    rules = {}
    for name in ("candidates", "exclude"):
        if (path := getattr(options, name)) is None:
            continue
        if not path.stat().st_size:  # As when nothing is sold out.
            table = pd.DataFrame({"id": []})
        elif (table := _read_about(path, *sides)).shape[1] == 1:
            table = _read_about(path, sides[1 - role])
        if table.shape[1] == 1:
            ids = cast_ids(table.iloc[:, 0], sides[1 - role])
            found = ids[ids.isin(sides[1 - role])].tolist()
        else:
            found = _pairs(path, table, sides, header, relations)
        if name == "candidates" and not len(found):
            raise ValueError(f"The graph has none of the candidates in {path}.")
        if n_unknown := len(table) - len(found):
            tell(f"warning: {n_unknown:,} rows of {path} have an unknown id.")
        rules[name] = found
    return rules


def _pairs(
    path: Path, table: pd.DataFrame, sides: Sides, header: Any, relations: Any
) -> pd.DataFrame:
    words = [name_words(str(column)) for column in table]
    named = ([name_words(name) for name in names] for names in (header, ENDS))
    ends = next((n for n in named if n and set(n) <= set(words)), None)
    at = list(map(words.index, ends)) if ends else [0, 1]
    pairs = pd.DataFrame(
        {ENDS[i]: cast_ids(table.iloc[:, at[i]], sides[i]) for i in (0, 1)}
    )
    known = [pairs[ENDS[i]].isin(sides[i]) for i in (0, 1)]
    if len(pairs) and not known[1].any() and not ends:
        raise ValueError(
            f"{path} has several columns, so it is read as pairs, but the second holds "
            f"no id such as {show_ids(sides[1][:2])}. Give a list of ids one column, or "
            "name the columns of pairs source and target."
        )
    if relations is not None and "relation" in words:
        pairs["relation"] = cast_ids(table.iloc[:, words.index("relation")], relations)
    return pairs[known[0] & known[1]].infer_objects()


def read_features(
    options: Namespace, sides: Sides, bipartite: bool, model: Any = None
) -> dict[str, pd.DataFrame]:
    """The arguments for ``--features`` and ``--target-features``.

    Without a fitted `model`, all the nodes need a row. With one, the columns are its.
    """
    if options.target_features and not bipartite:
        raise ValueError("--target-features needs --graph-type bipartite.")
    found = {}
    paths = options.features, options.target_features
    names = "node_features", "target_features"
    for name, path, ids in zip(names, paths, sides, strict=True):
        if path is None:
            continue
        if (table := _read(path)).shape[1] < 2:
            raise ValueError(f"{path} needs a column of ids, and then the features.")
        table = table.iloc[:, 1:].set_axis(cast_ids(table.iloc[:, 0], ids).rename(None))
        if model is None and len(missing := ids[~ids.isin(table.index)]):
            raise ValueError(
                f"{path} has no row for the nodes {show_ids(missing)}. "
                "It needs one for every node, with the id in the first column."
            )
        fitted = getattr(model, name, None)
        if model is not None and not isinstance(fitted, pd.DataFrame):
            raise ValueError(
                f"{path} cannot be used: the model was fitted without a table of "
                f"{name.replace('_', ' ')}."
            )
        found[name] = _with_numbers(path, table.astype(str).fillna(""), fitted)
    return found


def _with_numbers(path: Path, table: pd.DataFrame, fitted: Any) -> pd.DataFrame:
    """With numbers in the columns that hold them, or that did in the `fitted` table."""
    if fitted is not None:
        if len(missing := fitted.columns.difference(table.columns)):
            raise ValueError(f"{path} lacks the columns {show_ids(missing)}.")
        table = table[fitted.columns].copy()
    for name, cells in table.items():
        numbers = pd.to_numeric(cells, errors="coerce")
        is_blank = cells.str.lower().isin(["", "na", "n/a", "nan", "null"])
        odd = numbers.isna() & ~is_blank
        is_numeric = not odd.any() or odd.sum() < numbers.count()
        if fitted is not None:
            is_numeric = fitted[name].dtype.kind in "biuf"
        if is_numeric and odd.any():
            raise ValueError(
                f"The column {name!r} of {path} has numbers, and "
                f"{cells[odd].iloc[0]!r}."
            )
        has_commas = cells[odd].str.fullmatch(r"-?\d+,\d+").sum() > odd.sum() / 2
        if has_commas and fitted is None:
            raise ValueError(
                f"The column {name!r} of {path} has numbers such as "
                f"{cells[odd].iloc[0]!r}. Write them with a point."
            )
        table[name] = (
            numbers.astype(np.float64) if is_numeric else cells.mask(cells == "")
        )
    return table


def check_relations(given: list[str] | None, relations: Any) -> list[Any] | None:
    """The relations of ``--predict``, which must be among those of the graph."""
    if given is None:
        return None
    if relations is None:
        raise ValueError("--predict needs typed links: those read with --relation.")
    names = cast_ids(given, relations)
    if len(unknown := names[~names.isin(relations)]):
        raise ValueError(
            f"There is no relation {show_ids(unknown)}. The graph has "
            f"{show_ids(relations)}."
        )
    return list(names.drop_duplicates())
