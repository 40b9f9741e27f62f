"""Parse the rows of a delimited file, block by block, with pandas' C parser."""

import io
import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ..graph import HEADER, named_ends
from ._columns import Selection, choose_columns, unclear_weight
from ._dialect import WHITESPACE, Dialect
from ._errors import ReadError, refuse
from ._layout import find_layout
from ._text import MAX_COLUMNS, MAX_LINE, Lines, check_limit

# Larger blocks take more memory; smaller ones multiply pandas' overhead.
_BLOCK_SIZE = 1 << 22
_ROUNDS_FLOATS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
TOTAL = r"(?:grand )?(?:totals?|sum|summe|gesamt|somme):?"
_TOTAL = re.compile(TOTAL, re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?(?::\d\d|\.\d\d\.\d\d)|[AP]M$")
_MISFIT = "Quote values that hold the separator, or pass {sep} or {skiprows}."


def read_delimited(
    lines: Lines, dialect: Dialect, header: bool | str, selection: Selection
) -> Iterator[pd.DataFrame]:
    """Yield the chosen columns, as text or numbers, indexed by line number."""
    start, columns = find_layout(lines.head(), dialect, header, selection)
    chosen = choose_columns(columns, selection)
    u, v = ends = chosen["source"], chosen["target"]
    names = [column.name or "" for column in columns]
    # Knowledge graphs come as a count, then rows of head, tail and relation code.
    if selection["weight"] == "auto" and "weight" in chosen and not any(names):
        weight, above = columns[chosen["weight"]], lines.data[: lines.start]
        if above.strip().isdigit() and "".join(weight.cells).isdigit():
            raise unclear_weight([weight])
    real = (
        chosen.get("weight", chosen.get("rating"))
        if dialect.has_decimal_point
        else None
    )
    # A date's time of day may stand in the next columns.
    later = columns[chosen.get("time", len(columns)) + 1 :]
    clock = list(takewhile(lambda c: not c.name and c.mostly(_CLOCK.match), later))
    n_named = max((p + 1 for p, name in enumerate(names) if name), default=len(names))
    body, exact = lines.skip(start), chosen.values()
    for block in parse_blocks(body, dialect, len(names), exact, real):
        # In a row that is too long, an unquoted separator may have moved the cells on.
        for p in block.columns[n_named:] if block.shape[1] > len(names) else ():
            cause = f"Line {{line}} has more than the table's {n_named} columns."
            refuse(block[p], block[p].astype(str).str.strip() != "", cause, _MISFIT)
        block = _drop_non_edges(block, ends)
        if named_ends(names) and (again := block[u] == names[u]).any():
            again &= block[v] == names[v]
            refuse(block[u], again, "Line {line} repeats the header. Remove it.")
        for column in clock:
            date = block[chosen["time"]].astype(str)
            block[chosen["time"]] = date + " " + block[column.position].astype(str)
        block = block[list(chosen.values())].set_axis(list(chosen), axis="columns")
        block.attrs[HEADER] = {role: names[p] for role, p in chosen.items() if names[p]}
        yield block


def parse_blocks(
    lines: Lines, dialect: Dialect, width: int, exact: Collection, real: Any = None
) -> Iterator[pd.DataFrame]:
    """Yield blocks of `width` or more columns. Those in `exact` are text, unless
    they hold plainly written integers or, in the column `real`, floats."""
    size = _BLOCK_SIZE
    while lines.start < len(lines.data):
        end, text = lines.end(size), dialect.blank_comments(lines.take(size), width)
        if (block := _parse(text, dialect, width)) is None:
            if end >= len(lines.data) or size > 20 * MAX_LINE:
                rows = enumerate(text.split("\n"), lines.number)
                line = next((n for n, s in rows if s.count('"') % 2), lines.number)
                raise ReadError(f"A quote is never closed; see line {line}.")
            size *= 2
            continue
        # Inferring types is several times faster than asking for text.
        typed = [p for p in exact if not pd.api.types.is_string_dtype(block[p])]
        typed = [p for p in typed if p != real or block[p].dtype.kind not in "if"]
        if typed and not _has_padded_integer(text):
            typed = [p for p in typed if block[p].dtype != np.int64]
        block = _parse(text, dialect, width, typed) if typed else block
        n_lines = text.count("\n") if '"' in text else len(block)
        block.index = pd.RangeIndex(lines.number, lines.number + len(block))
        if n_lines > len(block):
            _number_lines(block, text.split("\n"), dialect, width)
        # Ids in such text need neither stripping nor Unicode normalization.
        blanks = set(' \t\v\f"') - {dialect.sep}
        block.attrs["is_bare"] = text.isascii() and not any(b in text for b in blanks)
        yield block
        lines, size = Lines(lines.data, end, lines.number + n_lines), _BLOCK_SIZE


def _has_padded_integer(text: str) -> bool:
    """Tell whether the text may hold a 007, +7 or -0, which pandas makes plain."""
    data = np.frombuffer(f"\n{text}".encode(), np.uint8)
    is_digit = data - ord("0") < 10
    is_leading = (data[1:-1] == ord("0")) & ~is_digit[:-2] & (data[:-2] != ord("."))
    is_signed = "+" in text or ("-" in text and re.search(r"-0(?!\.)", text))
    return bool(is_signed or (is_leading & is_digit[2:]).any())


def _parse(text: str, dialect: Dialect, width: int, as_text: Collection = ()) -> Any:
    """Return one row per record, or None if the text ends within quotes."""
    # pandas takes the table's width from the first row, and pads the others to it.
    if width > 8 and width * text.count("\n") > 8 * (len(text) + MAX_LINE):
        raise ReadError("Most rows have far fewer columns than the longest.", _MISFIT)
    sep = dialect.parser_sep
    data = (sep.join("0" * width) + "\n" + text.replace(dialect.sep, sep)).encode()
    try:
        return pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if sep == WHITESPACE else sep,
            header=None,
            dtype=dict.fromkeys(as_text, str) or None,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=" " in text,
            low_memory=False,
            **({"float_precision": "round_trip"} if _ROUNDS_FLOATS else {}),
        ).iloc[1:]
    except OverflowError:
        return _parse(text, dialect, width, range(width))
    except pd.errors.ParserError as error:
        if "EOF inside string" in str(error):
            return None
        if not (longer := re.search(r"saw (\d+)", str(error))):
            raise ReadError(f"The rows do not form a table: {error}") from None
        check_limit(int(longer[1]), MAX_COLUMNS, "columns")
        return _parse(text, dialect, max(int(longer[1]), 2 * width), as_text)


def _number_lines(block: Any, lines: list[str], dialect: Dialect, width: int) -> None:
    """Move the rows' line numbers on by the line breaks within quotes."""
    breaks = sum(block[p].astype(str).str.count("\n").to_numpy(int) for p in block)
    block.index += np.cumsum(breaks) - breaks
    for line, n_breaks in pd.Series(breaks, block.index)[breaks > 0].items():
        # A stray quote swallows rows up to the next one, without any error.
        spanned = lines[line - block.index[0] : line - block.index[0] + n_breaks + 1]
        if all(len(dialect.split(s.replace('"', ""))) == width > 1 for s in spanned):
            raise ReadError(f"A quote opened on line {line} runs on over whole rows.")


def _drop_non_edges(block: pd.DataFrame, ends: tuple[int, int]) -> pd.DataFrame:
    """Drop empty rows, a row of units and a closing total; keep faulty edges."""
    # A sheet may also total its numeric ids, which are then not empty.
    label, beside = map(str, block.iloc[-1, :2]) if min(ends) > 1 else ("", "")
    if _TOTAL.fullmatch(label) and not beside:
        block = block.iloc[:-1]
    if not (incomplete := block[ends[0]].eq("") | block[ends[1]].eq("")).any():
        return block
    block.attrs["is_bare"] = False
    filled = block.ne("").any(axis="columns")
    block, dropped = block[filled], []
    for line, *cells in block[incomplete[filled]].itertuples(name=None):
        text = "".join(cells := [str(cell).strip() for cell in cells])
        is_total = line == block.index[-1] and any(map(_TOTAL.fullmatch, cells))
        is_units = not any(cells[end] for end in ends) and not re.search(r"\d", text)
        if not (is_total or is_units or text in ("```", "\x1a")):
            break  # The id check reports this row.
        dropped.append(line)
    return block.drop(index=dropped)
