"""The command's files about nodes: lists of ids, and their kinds, groups or names."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from ..datasets import read_table
from ..graph import name_words, show_ids
from ._input import cast_ids, layout_of, naming
from ._terminal import tell

#: The ids that may stand at each end of a link.
Sides = tuple[pd.Index, pd.Index]


def read_cells(path: Path, header: bool = True) -> pd.DataFrame:
    with naming(path):
        return read_table(path, header=header, layout=layout_of(path))


def read_about(path: Path, *known: pd.Index, alone: pd.Index) -> pd.DataFrame:
    """A table whose first columns hold `known` ids, or whose only one those of `alone`.

    A first row that has such ids is no header.
    """
    table = read_cells(path)
    cells = zip(table.columns, known if table.shape[1] > 1 else [alone], strict=False)
    if all(cast_ids([cell], ids).isin(ids).all() for cell, ids in cells):
        first = pd.DataFrame([table.columns], columns=table.columns)
        return pd.concat([first, table], ignore_index=True)
    return table


def read_nodes(given: list[str], known: pd.Index) -> pd.Index:
    """The ids of ``--nodes``."""
    ids: Any = given
    if len(given) == 1 and Path(given[0]).is_file():
        tell(f"Reading the ids from the file {given[0]}.")
        ids = read_cells(Path(given[0]), header=False).iloc[:, 0]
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

    That is in the column of ``--group-column``, or else in one that is named ``group``
    or is the only one beside the ids.
    """
    path, what = getattr(options, flag), flag.rpartition("_")[2].removesuffix("s")
    table = read_about(path, known, alone=known)
    given = getattr(options, f"{what}_column")
    names = [name_words(str(column)) for column in table.columns[1:]]
    if (wanted := name_words(given or what)) not in names and (
        given or len(names) != 1
    ):
        raise ValueError(
            f"{path} has the columns {show_ids(table.columns)}. The ids must come "
            f"first, and --{what}-column must name the one with the {what}s."
        )
    values = table.iloc[:, 1 + (wanted in names and names.index(wanted))].str.strip()
    rows = pd.DataFrame({"id": cast_ids(table.iloc[:, 0], known), "value": values})
    rows = rows[rows["id"].isin(known) & (values != "")].drop_duplicates()
    if rows.empty:
        raise ValueError(
            f"{path} has no {what} for any id such as {show_ids(known[:2])}."
        )
    if len(twice := rows["id"][rows["id"].duplicated()]):
        raise ValueError(f"{path} has several {what}s for {show_ids(twice.unique())}.")
    return pd.Series(rows["value"].tolist(), rows["id"].tolist())


def read_kinds(options: Namespace, sides: Sides) -> pd.Series:
    return read_values(options, "kinds", sides[0].append(sides[1]).unique())
