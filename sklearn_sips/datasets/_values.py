"""Turn the cells of the chosen columns into node ids, weights, times and types."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from unicodedata import normalize
from warnings import warn

import numpy as np
import pandas as pd
from pandas import Series

from ..graph import HEADER
from ._errors import ReadError, brief, refuse
from ._times import parse_dates

_GROUPS = r"[-+]?[1-9]\d?\d?(?:[{}' \xa0\u202f]\d\d\d)+(?:[{}]\d*)?"
_GROUPED = {mark: re.compile(_GROUPS.format(sep, mark)) for mark, sep in (".,", ",.")}
_MONTH = r"(?:(?:0?[1-9]|1[0-2])\.(?:19|20)\d\d|(?:19|20)\d\d\.(?:0[1-9]|1[0-2]))"


def build_edges(
    blocks: Iterable[pd.DataFrame],
    decimal: str,
    point: bool,
    dayfirst: bool | None,
    skip_missing: bool,
) -> pd.DataFrame:
    """Join blocks indexed by line. With `point`, the decimal mark defaults to "."."""
    # Numbers go in buffers that grow in place: joining arrays would hold them twice.
    buffers = [bytearray(), bytearray()]
    amounts = {"weight": bytearray(), "rating": bytearray()}
    texts: list[list[Series]] = []
    times, is_bare, header, mark, n_skipped = [], True, {}, decimal, 0
    categories: dict[str, list[Series]] = {}
    for block in filter(len, blocks):
        header = block.attrs.get(HEADER, {})
        is_bare &= block.attrs.get("is_bare", False)
        ends = [block[e] if is_bare else _strip(block[e]) for e in ("source", "target")]
        lacking = [_is_missing(end) for end in ends]
        for end, bad in [] if skip_missing else zip(ends, lacking, strict=True):
            advice = "Mend it, or pass {skip_missing} to leave such rows out."
            cause = f"Line {{line}} has no {end.name} id: it is {{cell}}."
            refuse(end, bad, cause, advice, skip_missing=True)
        if (skipped := lacking[0] | lacking[1]).any():
            block, ends = block[~skipped], [end[~skipped] for end in ends]
            n_skipped += int(skipped.sum())
        if not texts and (ints := _integers(ends)) and ints[0].dtype == np.int64:
            for buffer, end in zip(buffers, ints, strict=True):
                buffer.extend(np.ascontiguousarray(end).data)
        else:
            texts.append([end.astype(str) if _is_typed(end) else end for end in ends])
        for role in block.columns.intersection(list(amounts)):
            numbers, mark = _parse_numbers(block[role], mark, point)
            cause = f"The {role} on line {{line}} is {{cell}}, not a finite number."
            advice = (
                f"Pass {{{role}}} to leave {role}s out, or {{decimal}} for their mark."
            )
            none = {role: None if role == "weight" else False}
            refuse(block[role], ~np.isfinite(numbers), cause, advice, **none)
            amounts[role] += numbers.tobytes()
        times += [_strip(block["time"])] if "time" in block else []
        for role in block.columns.intersection(["relation", "label"]):
            categories.setdefault(role, []).append(cells := _strip(block[role]))
            refuse(cells, cells == "", f"Line {{line}} has no {role}.")
    if not texts and not buffers[0]:
        advice = "If its only row was taken for a header, pass {header}."
        raise ReadError("The file holds no edges.", advice, header=False)
    ids = [Series(np.frombuffer(buffer, np.int64), copy=False) for buffer in buffers]
    if texts:
        texts = [[end.astype(str) for end in ids], *texts] if buffers[0] else texts
        ids = [pd.concat(end, ignore_index=True) for end in zip(*texts, strict=True)]
        for i in (0, 1) if n_skipped else ():  # For an empty cell, pandas wrote floats.
            if ids[i].str.fullmatch(r"-?[0-9]{1,15}\.0").all():
                ids[i] = ids[i].str.removesuffix(".0")
        ids = _integers(ids) or (ids if is_bare else _join_spellings(ids))
    edges = {"source": ids[0], "target": ids[1]}
    edges |= {role: np.frombuffer(found) for role, found in amounts.items() if found}
    if times:
        is_typed = all(map(_is_typed, times))
        cells = pd.concat(times if is_typed else [part.astype(str) for part in times])
        if not is_typed and decimal == "auto" and cells.str.fullmatch(_MONTH).all():
            cause = f"The time {brief(cells.iloc[0])} could be a month or a number."
            raise ReadError(cause, "Write 2023-12, or pass {decimal}.", decimal=".")
        edges["time"] = _parse_times(cells, mark, point, dayfirst).array
    for role, parts in categories.items():
        whole = [pd.concat([part.astype(str) for part in parts], ignore_index=True)]
        edges[role] = (_integers(whole) or _join_spellings(whole))[0]
    frame = pd.DataFrame(edges, copy=False)
    frame.attrs = {HEADER: header} | ({"n_skipped": n_skipped} if skip_missing else {})
    return frame


def _is_missing(cells: Series) -> np.ndarray:
    """Empty cells, and a spreadsheet's errors such as #N/A."""
    if _is_typed(cells):
        return np.zeros(len(cells), bool)
    if (bad := np.array(cells < "$", bool)).any():
        bad[bad] = cells[bad].str.fullmatch(r"(?:#(?:N/A|[A-Z/0]+[!?]))?")
    return bad


def _is_typed(cells: Series) -> bool:
    return cells.dtype.kind in "ifM"


def _strip(cells: Series) -> Series:
    return cells if _is_typed(cells) else cells.str.strip()


def _integers(columns: list[Series]) -> list[Series] | None:
    """Give int64 or, beyond its range, Python's integers; None if any cell is none."""
    texts = [column for column in columns if not _is_typed(column)]
    for cells in [column.iloc[:1] for column in texts] + texts:
        if not cells.str.fullmatch("(?:0|-?[1-9][0-9]{0,200})").all():
            return None
    with suppress(OverflowError):
        return [column.astype(np.int64) for column in columns]
    return [Series(map(int, c), c.index, object, c.name) for c in columns]


def _join_spellings(columns: list[Series]) -> list[Series]:
    """Keep one of the Unicode spellings of a name such as "é": the first."""
    if not any(column.str.contains("[^ -~]|  ").any() for column in columns):
        return columns
    names = Series(pd.concat(columns).unique().tolist(), dtype=object)
    firsts = names.groupby([normalize("NFC", s) for s in names]).transform("first")
    spaced = firsts.drop_duplicates()
    is_twin = spaced.str.replace("\u200b", "").str.split().map(tuple).duplicated(False)
    if twins := spaced[is_twin].tolist():
        warn(
            f"Ids that differ only in spaces stay apart: {brief(*twins)}.", stacklevel=4
        )
    return [column.map(firsts.set_axis(names)).astype(str) for column in columns]


def _parse_numbers(cells: Series, mark: str, point: bool) -> tuple[np.ndarray, str]:
    """Give floats, NaN for what is no number, and the decimal mark if it is known."""
    if _is_typed(cells):
        is_shown = mark == "auto" and cells.dtype.kind == "f"
        return cells.to_numpy(np.float64), "." if is_shown else mark
    text = "".join(strings := cells.to_numpy(object))
    if mark == "auto" and ("," in text or ("." in text and not point)):
        marked = (cell for cell in strings if "," in cell or "." in cell)
        fits = ([m for m in ".," if np.isfinite(_to_float(c, m))] for c in marked)
        if (mark := next((fit[0] for fit in fits if len(fit) == 1), mark)) == "auto":
            cause = "{cell} on line {line} has a decimal or a thousands mark."
            unclear = cells.str.fullmatch(r"\s*[-+−]?\d+[.,]\d{3}\s*")
            refuse(cells, unclear, cause, "Pass {decimal}.", decimal=[".", ","])
    mark = "." if mark == "auto" and "." in text else mark
    if mark != "," and "_" not in text:
        with suppress(ValueError):
            return strings.astype(np.float64), mark
    codes, distinct = pd.factorize(strings)
    numbers = [_to_float(cell, "," if mark == "," else ".") for cell in distinct]
    return np.array(numbers)[codes], mark


def _to_float(cell: str, decimal: str) -> float:
    cell = cell.strip().replace("−", "-")
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    if "_" not in cell and not (decimal == "," and "." in cell):
        with suppress(ValueError):
            return float(cell.replace(decimal, "."))
    return np.nan


def _parse_times(cells: Series, mark: str, point: bool, dayfirst: Any) -> Series:
    cause, advice = "Line {line} has no time.", "Mend it, or pass {time}."
    refuse(cells, cells.isna() | (cells == ""), cause, advice, time=False)
    if _is_typed(cells) or ((ints := _integers([cells])) and ints[0].dtype == np.int64):
        return cells if _is_typed(cells) else cells.astype(np.int64)
    if all(np.isnan(_to_float(cells.iloc[0], either)) for either in ".,"):
        return parse_dates(cells.astype(object), dayfirst)
    times, _ = _parse_numbers(cells, mark, point)
    refuse(cells, ~np.isfinite(times), "The time on line {line} is {cell}, no number.")
    return Series(times)
