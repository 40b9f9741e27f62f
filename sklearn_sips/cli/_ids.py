"""Ids as files have them: their type, their spelling and their column."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..graph import name_words, show_ids
from ..utils._escaping import as_cell

#: The ids that may stand at each end of a link, named as in the fitted file.
Sides = tuple[pd.Index, pd.Index]


def named_sides(sides: Iterable[Any], header: Iterable[Any]) -> Sides:
    left, right = (
        pd.Index(ids, name=name) for ids, name in zip(sides, header, strict=False)
    )
    return left, right


def _spellings(known: pd.Index) -> dict[str, str]:
    """The ids by what the command's output, or another file, may make of them."""
    texts = [i for i in known if isinstance(i, str)]
    forms = [
        (as_cell(i, in_file=f, quote=q), i)
        for i in texts
        for f in (True, False)
        for q in (True, False)
    ]
    return {normalize("NFC", form.strip()): i for form, i in forms}


def cast_ids(ids: Any, known: pd.Index) -> pd.Series:
    """Give `ids` the type of the `known` ones: a file cannot tell 7 from "7"."""
    text = pd.Series(ids).astype(str)
    if not (is_known := text.isin(known)).all():
        text = text.where(is_known, text.str.strip())
        odd = text[~is_known & text.str.contains(r"^'|\\|[^ -~]")]
        if len(odd):
            found = odd.str.normalize("NFC").map(_spellings(known))
            text = text.mask(text.index.isin(found.dropna().index), found)
    if isinstance(known[0], str):  # One file may have 7 where another had 7.0.
        for other in (text + ".0", text.str.removesuffix(".0")):
            text = text.mask(~text.isin(known) & other.isin(known), other)
        return text
    # One empty cell makes pandas write 7 as 7.0. Longer floats may have been rounded.
    is_float = text.str.fullmatch(r"-?[0-9]{1,15}\.0+")
    if is_float.any():
        text = text.mask(is_float & ~is_known, text.str.partition(".")[0])
    is_number = text.str.fullmatch(r"0|-?[1-9][0-9]*") & ~is_known
    values = [int(i) if ok else i for i, ok in zip(text, is_number, strict=True)]
    cast = pd.Series(values, text.index)
    # Joined with int64, uint64 would become floats.
    return cast.astype(object) if cast.dtype == np.uint64 else cast


def holds_ids(cells: Any, known: pd.Index) -> bool:
    return bool(cast_ids(cells, known).isin(known).any())


def column_named(table: pd.DataFrame, name: object) -> int | None:
    """The position of the first column with this name, with or without an "id"."""
    for suffix in ("$", " ?id$"):
        wanted, *words = (
            re.sub(suffix, "", name_words(str(c or ""))) for c in (name, *table)
        )
        if wanted and wanted in words:
            return words.index(wanted)
    return None


def id_column(
    path: Path, table: pd.DataFrame, known: pd.Index, *, alone: bool = False
) -> int:
    """The column with `known` ids: that which is named as they are, or else the first.

    The first must not just number the rows. In a list of ids, it must be `alone`.
    """
    is_only = not alone or sum(map(bool, table.columns)) == 1
    for name in (known.name, "node", *["id"] * is_only):
        at = column_named(table, name)
        if at is not None and (alone or holds_ids(table.iloc[:, at], known)):
            return at
    rivals = [
        name
        for name, cells in table.iloc[:, 1:].items()
        if alone
        or (cells.is_unique and cast_ids(cells, known).isin(known).mean() > 0.5)
    ]
    first = pd.to_numeric(table.iloc[:, 0], errors="coerce")
    is_count = first.diff().iloc[1:].eq(1).all() and first.iloc[:1].isin([0, 1]).all()
    if rivals and (alone or not table.columns[0] or is_count):
        raise ValueError(
            f"Cannot tell which of the columns {show_ids(table.columns)} of {path} has "
            f"the ids. Name it {known.name or 'node'!r}, or give each id a line."
        )
    return 0
