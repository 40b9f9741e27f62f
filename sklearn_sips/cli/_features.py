"""The tables of ``--features`` and ``--target-features``."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..graph import show_ids
from ._ids import Sides
from ._tables import read_keyed


def read_features(
    options: Namespace, sides: Sides, bipartite: bool, model: BaseEstimator = None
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
        if not (table := read_keyed(path, options, ids, has_header=True)).shape[1]:
            raise ValueError(f"{path} needs a column of ids, and then the features.")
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
        found[name] = _with_numbers(path, table, fitted)
    return found


def _with_numbers(path: Path, table: pd.DataFrame, fitted: Any) -> pd.DataFrame:
    """With numbers in the columns that hold them, or that did in the `fitted` table."""
    if fitted is not None:
        if len(missing := fitted.columns.difference(table.columns)):
            raise ValueError(f"{path} lacks the columns {show_ids(missing)}.")
        table = table[fitted.columns].copy()
    has_decimal_comma = table.attrs.get("sep") == ";"
    for name, cells in table.items():
        is_marked = has_decimal_comma & cells.str.fullmatch(r"-?\d+,\d+")
        numbers = pd.to_numeric(
            cells.mask(is_marked, cells.str.replace(",", ".")), errors="coerce"
        )
        is_blank = cells.str.lower().isin(["", "na", "n/a", "nan", "null"])
        odd = numbers.isna() & ~is_blank
        # Whole numbers that all have four digits or more, beside words, are codes.
        digits = cells[numbers.notna()]
        are_codes = (
            digits.str.fullmatch(r"\d{4,}").all() and digits.str.len().nunique() == 1
        )
        is_numeric = not odd.any() or (odd.sum() < numbers.count() and not are_codes)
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
