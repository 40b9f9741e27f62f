"""The command's files about nodes: lists of ids, and their kinds, groups or names."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ..datasets import read_table
from ..graph import name_words, show_ids
from ._input import cast_ids, layout_of, naming
from ._terminal import tell

#: The ids that may stand at each end of a link, named as in the fitted file.
Sides = tuple[pd.Index, pd.Index]


def named_sides(sides: Iterable[Any], header: Iterable[Any]) -> Sides:
    left, right = (
        pd.Index(ids, name=name) for ids, name in zip(sides, header, strict=False)
    )
    return left, right


def column_named(table: pd.DataFrame, name: object) -> int | None:
    """The position of the first column with this name, however it is spelled."""
    words, wanted = [name_words(str(c)) for c in table], name_words(str(name or ""))
    return words.index(wanted) if wanted and wanted in words else None


def holds_ids(cells: Any, known: pd.Index) -> bool:
    return bool(cast_ids(cells, known).isin(known).any())


def read_cells(path: Path, header: bool = True) -> pd.DataFrame:
    with naming(path):
        return read_table(path, header=header, layout=layout_of(path))


def read_about(path: Path, *known: pd.Index, alone: pd.Index) -> pd.DataFrame:
    """A table whose first columns hold `known` ids, or whose only one those of `alone`.

    A first row that has such ids is no header.
    """
    table = read_cells(path)
    cells = zip(table.columns, known if table.shape[1] > 1 else [alone], strict=False)
    if all(holds_ids([cell], ids) for cell, ids in cells):
        first = pd.DataFrame([table.columns], columns=table.columns)
        return pd.concat([first, table], ignore_index=True)
    return table


def read_nodes(given: list[str], known: pd.Index) -> pd.Index:
    """The ids of ``--nodes``."""
    ids: Any = given
    if len(given) == 1 and Path(given[0]).is_file():
        tell(f"Reading the ids from the file {given[0]}.")
        table = read_cells(Path(given[0]), header=False)
        at = column_named(table.set_axis(table.iloc[0], axis="columns"), known.name)
        has_header = at is not None and not holds_ids([table.iat[0, at]], known)
        ids = table.iloc[1:, at] if has_header else table.iloc[:, 0]
        ids = ids[ids != ""]
    ids = pd.Index(cast_ids(ids, known)).unique()
    if not ids.isin(known).any():
        raise ValueError(
            f"The model knows none of {show_ids(ids)}. --nodes takes ids with "
            f"spaces between them, such as {show_ids(known[:2])}, or a file."
        )
    return ids


def read_values(options: Namespace, flag: str, known: pd.Index) -> pd.Series:
    """What the file of a flag such as ``--groups`` says of the `known` ids.

    The ids are in the column that is named as they are, or else in the first. The rest
    is in that of ``--group-column``, or else in one that is named ``group`` or is the
    only one beside the ids.
    """
    path, what = getattr(options, flag), flag.rpartition("_")[2].removesuffix("s")
    table = read_about(path, known, alone=known)
    at = column_named(table, known.name)
    at = at if at and holds_ids(table.iloc[:, at], known) else 0
    others = table.iloc[:, [i for i in range(table.shape[1]) if i != at]]
    given = getattr(options, f"{what}_column")
    wanted = column_named(others, given or what)
    if wanted is None and (given or others.shape[1] != 1):
        raise ValueError(
            f"{path} has the columns {show_ids(table.columns)}. The ids must come "
            f"first, and --{what}-column must name the one with the {what}s."
        )
    values = others.iloc[:, wanted or 0].str.strip()
    if what != "name":  # Two spellings of an accent must not make two groups.
        values = values.str.normalize("NFC")
    rows = pd.DataFrame({"id": cast_ids(table.iloc[:, at], known), "value": values})
    rows = rows[rows["id"].isin(known) & (values != "")].drop_duplicates()
    if rows.empty:
        raise ValueError(
            f"{path} has no {what} for any id such as {show_ids(known[:2])}. The ids "
            "must come first."
        )
    if len(twice := rows["id"][rows["id"].duplicated()]):
        raise ValueError(f"{path} has several {what}s for {show_ids(twice.unique())}.")
    return pd.Series(rows["value"].tolist(), rows["id"].tolist())


def read_kinds(options: Namespace, sides: Sides) -> pd.Series:
    return read_values(options, "kinds", sides[0].append(sides[1]).unique())
