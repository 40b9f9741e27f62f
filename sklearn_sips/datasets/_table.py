"""Parse the rows of a delimited file, block by block, with pandas' C parser."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ._columns import Selection, choose_columns, named_ends
from ._dialect import WHITESPACE, Dialect
from ._layout import find_layout
from ._text import TextFile

# How far an open quote is followed before it counts as never closed.
_MAX_PENDING_CHARACTERS = 1 << 24
_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt|somme):?")


def read_table(
    file: TextFile, dialect: Dialect, header: bool | str, selection: Selection
) -> Iterator[pd.DataFrame]:
    """Yield the chosen columns as text, indexed by line number."""
    layout = find_layout(file.head(), dialect, header, selection)
    chosen = choose_columns(layout.columns, selection)
    ends = [chosen["source"], chosen["target"]]
    names = [column.name or "" for column in layout.columns]
    body = replace(file, skiprows=file.skiprows + layout.start)

    for block in _parse_blocks(body, dialect, len(names)):
        block = _drop_non_edges(block, ends)
        if named_ends(names):
            _check_no_second_header(block, names)
        yield block[list(chosen.values())].set_axis(list(chosen), axis="columns")


def _parse_blocks(
    file: TextFile, dialect: Dialect, width: int
) -> Iterator[pd.DataFrame]:
    pending, first_line = "", 0
    for line, text in file.blocks():
        first_line = first_line if pending else line
        pending += dialect.blank_comments(text, width)
        block = _parse(pending, dialect, width)
        if block is not None:
            _number_lines(block, pending, first_line, dialect, width)
            _check_no_surplus(block, width)
            yield block
            pending = ""
        elif len(pending) > _MAX_PENDING_CHARACTERS:
            break
    if pending:
        lines = enumerate(pending.split("\n"), first_line)
        line = next((n for n, text in lines if text.count('"') % 2), first_line)
        raise ValueError(f"A quote is never closed; see line {line}.")


def _parse(text: str, dialect: Dialect, width: int) -> pd.DataFrame | None:
    """Return one row per record, or None if the text ends within quotes."""
    sep = dialect.parser_sep
    data = text.replace(dialect.sep, sep).encode()
    while True:
        # pandas takes the table's width from the first row, so supply that row.
        ruler = (sep.join("x" * width) + "\n").encode()
        try:
            return pd.read_csv(
                io.BytesIO(ruler + data),
                sep=r"\s+" if sep == WHITESPACE else sep,
                header=None,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            ).iloc[1:]
        except pd.errors.ParserError as error:
            if "EOF inside string" in str(error):
                return None
            longer = re.search(r"saw (\d+)", str(error))
            if longer is None:
                raise
            width = int(longer[1])


def _number_lines(
    block: pd.DataFrame, text: str, first_line: int, dialect: Dialect, width: int
) -> None:
    """Index the rows by line number, allowing for line breaks within quotes."""
    block.index = pd.RangeIndex(first_line, first_line + len(block))
    if text.count("\n") > len(block):
        records = [" ".join(row) for row in block.to_numpy()]
        breaks = np.array([record.count("\n") for record in records])
        lines = block.index = block.index + (np.cumsum(breaks) - breaks)
        physical = text.split("\n")
        for row in np.flatnonzero(breaks):
            # A stray quote swallows rows up to the next one, without any error.
            start = lines[row] - first_line
            spanned = physical[start : start + breaks[row] + 1]
            if all(len(dialect.split(s.replace('"', ""))) == width for s in spanned):
                raise ValueError(
                    f"A quote opened on line {lines[row]} runs on over whole rows. "
                    "Close or remove it."
                )


def _check_no_surplus(block: pd.DataFrame, width: int) -> None:
    surplus = block.iloc[:, width:]
    for line, row in surplus[(surplus.to_numpy() != "").any(axis=1)].iterrows():
        if "".join(row).strip():
            raise ValueError(
                f"Line {line} has more than the table's {width} columns. Quote values "
                "that hold the separator, or pass sep=, or skiprows= to leave out a "
                "title or a header that does not fit."
            )


def _drop_non_edges(block: pd.DataFrame, ends: list[int]) -> pd.DataFrame:
    """Drop empty rows, a row of units and a closing total; keep faulty edges."""
    # A sheet may also total its numeric ids, which are then not empty.
    if len(block) and not {0, 1} & set(ends):
        label, beside = block.iloc[-1, :2]
        block = block.iloc[:-1] if _TOTAL.fullmatch(label) and not beside else block
    source, target = (block[end].to_numpy() == "" for end in ends)
    if not (source | target).any():
        return block
    filled = (block.to_numpy() != "").any(axis=1)
    block, incomplete = block[filled], (source | target)[filled]
    dropped = []
    for line, *cells in block[incomplete].itertuples(name=None):
        text = "".join(cells).strip()
        has_id = any(cells[end].strip() for end in ends)
        is_total = line == block.index[-1] and any(
            _TOTAL.fullmatch(cell.strip()) for cell in cells
        )
        is_units = not has_id and not re.search(r"\d", text)
        if not (is_total or is_units or text in ("```", "\x1a")):
            break  # The id check reports this row.
        dropped.append(line)
    return block.drop(index=dropped)


def _check_no_second_header(block: pd.DataFrame, names: list[str]) -> None:
    for position, name in enumerate(names):
        block = block[block[position].to_numpy() == name]
    if len(block):
        raise ValueError(
            f"Line {block.index[0]} repeats the header, as when files are joined. "
            "Remove it."
        )
