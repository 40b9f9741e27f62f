"""The command's files about nodes: lists of ids, and their kinds, groups or names."""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..datasets import TOTAL, read_table
from ..graph import show_ids
from ._ids import Sides, cast_ids, column_named, holds_ids, id_column
from ._input import ENDS, layout_of, naming
from ._terminal import tell


def read_about(
    path: Path,
    options: Namespace,
    *known: pd.Index,
    alone: pd.Index,
    names: Sequence[pd.Index] = (),
) -> pd.DataFrame:
    """A table whose first columns hold `known` ids, or whose only one those of `alone`.

    A first row that has such ids is no header. Nor is a single cell, unless it is a
    name for ids: it may be an id that the model lacks, which must be reported.
    """
    with naming(path, sheet="Save the one that you mean as a file of its own."):
        table = read_table(path, vars(options).get("encoding", "auto"), layout_of(path))
    is_list = table.shape[1] == 1 and table.attrs["sep"] is not None
    cells = zip(table.columns, [alone] if is_list else known, strict=False)
    usual = "node", "id", *ENDS, *(ids.name for ids in (*known, *names))
    is_row = all(holds_ids([cell], ids) for cell, ids in cells)
    is_row |= is_list and all(column_named(table, name) is None for name in usual)
    if known and is_row:
        first = pd.DataFrame([table.columns], columns=table.columns)
        return pd.concat([first, table], ignore_index=True)
    return table


def read_keyed(
    path: Path, options: Namespace, known: pd.Index, *, has_header: bool = False
) -> pd.DataFrame:
    """A table about the `known` ids, indexed by its column of those."""
    table = read_about(path, options, *[known] * (not has_header), alone=known)
    at = id_column(path, table, known)
    # A closing row of sums, or a Markdown fence, would become a node without links.
    last = table.iloc[-1:, at]
    if last.str.fullmatch(f"{TOTAL}|```", case=False).any() and not holds_ids(
        last, known
    ):
        table = table.iloc[:-1]
    # Beside another column of ids, one without a name numbers the rows.
    others = [i for i, name in enumerate(table) if i != at and (name or i)]
    return table.iloc[:, others].set_axis(
        cast_ids(table.iloc[:, at], known).rename(None)
    )


def read_nodes(
    options: Namespace, sides: Sides, role: int | None, *, erases: bool = False
) -> tuple[pd.Index, int | None]:
    """The ids of ``--nodes``, and their `role`, which a file's header may give."""
    ids: Any = options.nodes
    known = sides[0].append(sides[1]) if role is None else sides[role]
    if len(ids) == 1 and os.path.isfile(path := Path(ids[0])):
        tell(f"Reading the ids from the file {path}.")
        table = read_about(path, options, known, alone=known, names=sides)
        named = [i for i in (0, 1) if column_named(table, sides[i].name) is not None]
        if erases:
            _check_one_end(path, table, sides)
        if len(named) == 1 and not sides[0].equals(sides[1]):
            if role == 1 - named[0]:
                raise ValueError(
                    f"{path} has the column {sides[named[0]].name!r}, of the other "
                    f"side. Pass --role {('source', 'target')[named[0]]}."
                )
            known = sides[role := named[0]]
        at = id_column(path, table, known, alone=True)
        ids = list(filter(None, table.iloc[:, at]))
    ids = pd.Index(cast_ids(ids, known)).unique()
    if not ids.isin(known).any():
        raise ValueError(
            f"The model knows none of {show_ids(ids)}. --nodes takes ids with "
            f"spaces between them, such as {show_ids(known[:2])}, or a file."
        )
    return ids, role


def _check_one_end(path: Path, table: pd.DataFrame, sides: Sides) -> None:
    """Refuse what may be an edge list, or a Series whose header is 0."""
    for names in (ENDS, [side.name for side in sides]):
        if len({column_named(table, name) for name in names} - {None}) == 2:
            raise ValueError(
                f"{path} has both ends of links. To erase those, pass --links."
            )
    if list(table) == ["0"] and len(table) > 1:
        raise ValueError(
            f"The first line of {path}, 0, could be an id or the header that pandas "
            "writes. Start the file with a line 'node'."
        )


def read_values(options: Namespace, flag: str, known: pd.Index) -> pd.Series:
    """What the file of a flag such as ``--groups`` says of the `known` ids.

    That is in the column of ``--group-column``, or else in one that is named ``group``
    or is the only one beside the ids.
    """
    path, what = getattr(options, flag), flag.rpartition("_")[2].removesuffix("s")
    table, given = read_keyed(path, options, known), getattr(options, f"{what}_column")
    wanted = column_named(table, given or what)
    if wanted is None and (given or table.shape[1] != 1):
        raise ValueError(
            f"Beside the ids, {path} has the columns [{show_ids(table.columns)}]. "
            f"--{what}-column must name the one with the {what}s."
        )
    values = table.iloc[:, wanted or 0]
    if what != "name":  # Two spellings of an accent must not make two groups.
        values = values.str.normalize("NFC")
    rows = pd.DataFrame({"id": values.index, "value": values.to_numpy()})
    rows = rows[rows["id"].isin(known) & (rows["value"] != "")].drop_duplicates()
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
