"""Turn the text of the chosen columns into node ids and weights."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

import numpy as np
import pandas as pd

_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_GROUPED = {
    decimal: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}(?:[{group}' \xa0\u202f]\d{{3}})+(?:[{decimal}]\d*)?"
    )
    for decimal, group in (".,", ",.")
}


class _Numbering:
    """Number strings in the order in which they first appear.

    A dict alone would do, but with a million keys each look-up waits for main
    memory. NumPy overlaps those waits, so it first tries the code last seen with the
    same hash. That saves about a seventh of the time of reading a large file.
    """

    _N_SLOTS = 1 << 23

    def __init__(self) -> None:
        self.codes: defaultdict[str, int] = defaultdict(count().__next__)
        self._names = np.full(1, None, dtype=object)
        self._last_seen = np.zeros(self._N_SLOTS, dtype=np.int32)

    def encode(self, cells: np.ndarray) -> np.ndarray:
        slots = np.fromiter(map(hash, cells), np.int64) % self._N_SLOTS
        codes = self._last_seen[slots]
        missed = np.flatnonzero(self._names[codes] != cells)
        codes[missed] = np.fromiter(map(self.codes.__getitem__, cells[missed]), int)
        if len(self.codes) > len(self._names):
            room = np.full(len(self.codes), None, dtype=object)
            self._names = np.concatenate([self._names, room])
        self._names[codes[missed]] = cells[missed]
        self._last_seen[slots[missed]] = codes[missed]
        return codes


def build_edges(
    blocks: Iterable[pd.DataFrame], decimal: str, *, point_is_usual: bool = True
) -> pd.DataFrame:
    """Join blocks of text, indexed by line number, into an edge list.

    Each distinct id is held and examined once, so memory follows the number of nodes.
    Blocks without weights, in a file that has some, get the weight 1.
    """
    numbering = _Numbering()
    parts: dict[str, list[np.ndarray]] = {"source": [], "target": []}
    weights: list[np.ndarray] = []
    lines: list[pd.Index] = []
    is_weighted = False
    for block in blocks:
        lines.append(block.index)
        for end, arrays in parts.items():
            arrays.append(numbering.encode(block[end].to_numpy()))
        if "" in numbering.codes:
            _check_ids(list(numbering.codes), parts, lines)
        if "weight" in block:
            is_weighted = True
            if decimal == "auto":
                decimal = _guess_decimal(block["weight"], point_is_usual)
            weights.append(_parse_weights(block["weight"], decimal))
        else:
            weights.append(np.broadcast_to(1.0, len(block)))
    if not numbering.codes:
        raise ValueError(
            "The file holds no edges. If its only row was taken for a header, pass "
            "header=False."
        )

    names = [name.strip() for name in numbering.codes]
    del numbering
    _check_ids(names, parts, lines)
    ids = _convert_ids(names)
    edges = {end: ids.take(np.concatenate(arrays)) for end, arrays in parts.items()}
    if is_weighted:
        edges["weight"] = np.concatenate(weights)
    return pd.DataFrame(edges, copy=False)


def id_array(ids: list) -> pd.api.extensions.ExtensionArray:
    """Hold ids as int64, as pandas' strings or, failing those, as they are."""
    if all(isinstance(name, str) for name in ids):
        return pd.Series(ids).array
    fits = all(isinstance(name, int) and -(2**63) <= name < 2**63 for name in ids)
    return pd.Series(ids, dtype=np.int64 if fits else object).array


def _check_ids(
    names: list[str], parts: dict[str, list[np.ndarray]], lines: list[pd.Index]
) -> None:
    missing = [code for code, name in enumerate(names) if not name]
    if not missing:
        return
    for block, index in enumerate(lines):
        source, target = (np.isin(arrays[block], missing) for arrays in parts.values())
        if (rows := np.flatnonzero(source | target)).size:
            end = "source" if source[rows[0]] else "target"
            raise ValueError(
                f"Line {index[rows[0]]} has no {end} id. Mend the line, choose other "
                "columns with source= and target=, or pass skiprows= for a title."
            )


def _convert_ids(names: list[str]) -> pd.api.extensions.ExtensionArray:
    if all(map(_INTEGER.fullmatch, names)):
        return id_array([int(name) for name in names])
    # "é" has two spellings in Unicode. Keep the file's, but only one for each node.
    spellings: dict[str, str] = {}
    return id_array(
        [
            name
            if name.isascii()
            else spellings.setdefault(unicodedata.normalize("NFC", name), name)
            for name in names
        ]
    )


def _guess_decimal(column: pd.Series, point_is_usual: bool) -> str:
    """Return the decimal mark, or "auto" if these cells have none."""
    cells = column.to_numpy()
    text = "".join(cells)
    if "," not in text and ("." not in text or point_is_usual):
        return "." if "." in text else "auto"
    unclear = None
    for line, cell in zip(column.index, cells, strict=True):
        if "," in cell or "." in cell:
            marks = [mark for mark in ".," if not np.isnan(_to_float(cell, mark))]
            if len(marks) == 1:
                return marks[0]
            if marks and unclear is None:
                unclear = line, cell
    if unclear is None:
        return "auto"
    raise ValueError(
        f"The weight {unclear[1]!r} on line {unclear[0]} could have a decimal mark or "
        "a thousands separator. Pass decimal='.' or decimal=','."
    )


def _to_float(cell: str, decimal: str) -> float:
    """Parse one number, giving NaN if it is none."""
    cell = cell.strip().replace("−", "-")
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    if "_" in cell or (decimal == "," and "." in cell):
        return np.nan
    try:
        return float(cell.replace(decimal, "."))
    except ValueError:
        return np.nan


def _parse_weights(column: pd.Series, decimal: str) -> np.ndarray:
    cells = column.to_numpy()
    weights = None
    if decimal != "," and "_" not in "".join(cells):
        with suppress(ValueError):
            weights = cells.astype(np.float64)
    if weights is None:
        codes, distinct = pd.factorize(cells)
        mark = "," if decimal == "," else "."
        weights = np.array([_to_float(cell, mark) for cell in distinct])[codes]
    if (rows := np.flatnonzero(~np.isfinite(weights))).size:
        cell = cells[rows[0]]
        hint = ", or decimal= to set the decimal mark" if set(cell) & {*".,"} else ""
        raise ValueError(
            f"The weight on line {column.index[rows[0]]} is "
            f"{repr(cell[:40]) if cell else 'missing'}, not a finite number. Pass "
            f"weight=None to leave weights out{hint}."
        )
    return weights
