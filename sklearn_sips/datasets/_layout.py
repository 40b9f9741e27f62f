"""Find a table's header and first row among the first lines of a file."""

import re
from collections import Counter
from dataclasses import dataclass

from ._columns import (
    Column,
    Selection,
    is_attribute_name,
    is_number,
    named_ends,
    paired_ends,
)
from ._dialect import COMMENT_MARKERS, Dialect

_MAX_TITLE_ROWS = 30
_PLACEHOLDERS = {"na", "n/a", "#n/a", "nan", "null", "none", "inf", "-", "?"}

_Row = list[str]


@dataclass(frozen=True)
class Layout:
    """The number of lines above the first row of data, and the table's columns."""

    start: int
    columns: list[Column]


def find_layout(
    head: list[str], dialect: Dialect, header: bool | str, selection: Selection
) -> Layout:
    """Locate the table in the first lines of a file."""
    width = _usual_width([dialect.split(line) for line in head[len(head) // 2 :]])
    lines = dialect.blank_comments("\n".join(head), width).split("\n")
    rows = {
        index: cells
        for index, line in enumerate(lines)
        if (cells := dialect.split(line)) and not line.startswith("```")
    }
    if not rows:
        raise ValueError(
            "The file holds no edges. If its rows were taken for comments, pass "
            "comment=None."
        )
    wanted = [key for key in (selection.source, selection.target) if type(key) is str]

    start = _skip_title(rows, wanted) if header is not False else None
    if start is None:
        start = _skip_misfits(rows)
    first, *body = (row for index, row in rows.items() if index >= start)
    if len(first) < 2 and _usual_width(body) < 2:
        raise ValueError(
            f"Found one column, starting with {first[0][:40]!r}, but an edge needs "
            "two. Pass sep= if the file has an unusual separator."
        )

    if len(first) < 2:
        raise ValueError(
            f"The first row, {first[0][:40]!r}, has no target id. If it is a title, "
            "pass skiprows= to leave it out."
        )

    names = None
    if header is not False and not named_ends(first):
        names = _commented_names(head[:start], dialect, len(first), wanted)
    if names is None and header is not False:
        by_name = isinstance(selection.weight, str) and selection.weight in first
        if header is True or by_name or _has(first, wanted) or _is_header(first, body):
            return Layout(start + 1, _columns(first, body))
    return Layout(start, _columns(names, [first, *body]))


def _usual_width(rows: list[_Row]) -> int:
    widths = Counter(len(row) for row in rows if row)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _has(row: _Row, wanted: list[str]) -> bool:
    cells = {cell.lstrip("#% ").lower() for cell in row}
    return bool(wanted) and all(name.lstrip("#% ").lower() in cells for name in wanted)


def _skip_title(rows: dict[int, _Row], wanted: list[str]) -> int | None:
    """Find a row that is plainly the header, whatever stands above it."""
    width = _usual_width(list(rows.values()))
    for index, row in list(rows.items())[:_MAX_TITLE_ROWS]:
        if _has(row, wanted) or named_ends(row):
            if len(row) == width:
                return index
        elif len(row) == width and paired_ends(row):
            body = [other for i, other in rows.items() if i > index]
            return index if _is_above_numbers(row, body) else None
        # What follows an edge is no header.
        if len(row) == width and (
            all(map(is_number, row[:2])) or _recurs(row, list(rows.values()))
        ):
            break
    return None


def _skip_misfits(rows: dict[int, _Row]) -> int:
    """Pass over leading lines of another shape, if they cannot be faulty edges."""
    width = _usual_width(list(rows.values()))
    indices = list(rows)
    for position, index in enumerate(indices[:_MAX_TITLE_ROWS]):
        row = rows[index]
        if len(row) == width and sum(map(bool, row)) > 1:
            above = [rows[i] for i in indices[:position]]
            body = [rows[i] for i in indices[position + 1 :]]
            is_prose = not any(
                named_ends(title) or _recurs(title, [row, *body]) for title in above
            ) and not any(is_number(cell) for title in above for cell in title[:1])
            is_set_off = (
                index - 1 not in rows
                or all(map(is_number, row[:2]))
                or _is_above_numbers(row, body)
            )
            return index if is_prose and is_set_off else indices[0]
    return indices[0]


def _commented_names(
    above: list[str], dialect: Dialect, width: int, wanted: list[str]
) -> _Row | None:
    """Return the column names from the comment just above the table, if it has them."""
    comments = [line for line in above if line.strip()]
    if comments and comments[-1].startswith(COMMENT_MARKERS):
        line = comments[-1].lstrip("#%/ \t")
        for names in (dialect.split(line), line.split()):
            is_names = _has(names, wanted) or named_ends(names) or paired_ends(names)
            if len(names) == width and is_names:
                return names
    return None


def _recurs(row: _Row, body: list[_Row]) -> bool:
    cells = {cell for cell in row[:3] if cell and not is_number(cell)}
    return any(not cells.isdisjoint(other[:3]) for other in body if other != row)


def _is_above_numbers(row: _Row, body: list[_Row]) -> bool:
    """Tell whether the row is all words, and one of them tops a numeric column."""
    if any(map(is_number, row)):
        return False
    return any(
        column.mostly(is_number)
        and (len(column.cells) >= 10 or all(map(is_number, column.cells)))
        for column in _columns(row, body)
    )


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell))


def _is_header(first: _Row, body: list[_Row]) -> bool:
    if named_ends(first):
        return True
    if not body:
        return False
    unclear = ValueError(
        f"Cannot tell whether the first row, {first[:4]}, is a header or an edge. "
        "Pass header=True or header=False."
    )
    if any(map(is_number, first)):
        # pandas writes 0, 1, ... above columns that have no names.
        is_count = first == [str(position) for position in range(len(first))]
        if is_count and not any(is_number(cell) for row in body for cell in row[:2]):
            raise unclear
        return False

    is_above_numbers = _is_above_numbers(first, body)
    if is_above_numbers and any(map(is_attribute_name, first)):
        return True
    if _recurs(first, body) or _PLACEHOLDERS.intersection(map(str.lower, first)):
        return False
    if is_above_numbers:
        return True

    ids = [cell for row in body for cell in row[:2] if cell]
    if paired_ends(first):
        stem = first[0][:-1]
        return not any(cell.startswith(stem) for cell in ids) or not stem
    # Ids such as "P53", "dog.n.01" or "#tag" have a form that names seldom have.
    shapes = set(map(_shape, ids))
    if any(
        _shape(cell) in shapes and re.search(r"\d|^[#@]|://|@", cell)
        for cell in first[:2]
    ):
        return False
    has_digits = any("0" in _shape(cell) for cell in first)
    if len(body) >= 10 and not has_digits and all("0" in shape for shape in shapes):
        return True
    if len(first) > 2 and any(is_attribute_name(cell) for cell in first[2:]):
        return True
    raise unclear


def _columns(names: _Row | None, rows: list[_Row]) -> list[Column]:
    if names is not None:
        width = len(names)
    else:
        # Some rows may lack a number that others have. Surplus words, on the other
        # hand, are an id that holds the separator, and the parser reports those.
        usual = _usual_width(rows)
        width = max(
            [usual, 2]
            + [len(row) for row in rows if all(map(is_number, row[min(usual, 2) :]))]
        )
    return [
        Column(
            position,
            None if names is None else names[position],
            [row[position] for row in rows if position < len(row) and row[position]],
        )
        for position in range(width)
    ]
