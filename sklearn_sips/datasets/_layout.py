"""Find a table's header and first row among the first lines of a file."""

import re
from collections import Counter

from ..graph import named_ends, user_and_item
from ._columns import (
    PLACEHOLDERS,
    SIF_KINDS,
    Column,
    Selection,
    is_attribute_name,
    is_number,
    paired_ends,
    words,
)
from ._dialect import MARKERS, WHITESPACE, Dialect
from ._errors import ReadError, brief
from ._text import MAX_COLUMNS, check_limit

_MAX_TITLE_ROWS = 30
_Row = list[str]


def find_layout(
    head: list[str], dialect: Dialect, header: bool | str, selection: Selection
) -> tuple[int, list[Column]]:
    """Give the number of lines above the first row of data, and the columns."""
    width = _usual_width([dialect.split(line) for line in head[len(head) // 2 :]])
    lines = enumerate(dialect.blank_comments("\n".join(head), width).split("\n"))
    rows = {i: row for i, s in lines if (row := dialect.split(s)) and s[:3] != "```"}
    if not rows:
        advice = "If its rows were taken for comments, pass {comment}."
        raise ReadError("The file holds no edges.", advice, comment=None)
    check_limit(max(map(len, rows.values())), MAX_COLUMNS, "columns")
    ends = selection["source"], selection["target"]
    wanted = {words(key) for key in ends if isinstance(key, str)}
    # A header is wider than the rows if their last cells are mostly empty.
    full = _usual_width([dialect.split(head[i], trim=False) for i in rows])
    widths = range(least := _usual_width(list(rows.values())), max(least, full) + 1)
    start = _skip_title(rows, wanted, widths) if header is not False else None
    start = _skip_misfits(rows, widths) if start is None else start
    first, *body = (row for index, row in rows.items() if index >= start)
    if ends == (None, None) and not named_ends(first):
        _refuse_adjacency(first, body, dialect.sep)
    if len(first) < 2:
        cause = f"The first row, {brief(*first)}, has one column and no target id."
        raise ReadError(cause, "Pass {sep}, or {skiprows} if it is a title.")
    if header is False:
        return start, _columns(None, [first, *body])

    above = next((line for line in reversed(head[:start]) if line.strip()), "")
    if above.startswith(MARKERS) and not named_ends(first):
        for names in (dialect.split(above := above.lstrip("#%/ \t")), above.split()):
            are_names = _names(names, wanted) or paired_ends(names)
            if are_names and len(names) == len(first):
                return start, _columns(names, [first, *body])
    is_asked = any(key in first for key in selection.values() if key != "auto")
    if header is True or is_asked or _names(first, wanted) or _is_header(first, body):
        unnamed = [c for c in dialect.split(head[start], False)[len(first) :] if not c]
        return start + 1, _columns([*first, *unnamed], body)
    return start, _columns(None, [first, *body])


def _refuse_adjacency(first: _Row, body: list[_Row], sep: str) -> None:
    """Raise if the table may have a row for each node, and not for each edge."""
    rows, labels = [first, *body], [row[0] for row in body]
    is_by_node, widths = len(set(labels)) == len(labels), set(map(len, rows))
    sources, seconds = {first[0], *labels}, {row[1] for row in rows if row[1:]}
    rest = {cell for row in rows for cell in row[2:]}
    # SIF's second column holds a few kinds of link, which are words and no nodes.
    are_kinds = len(seconds) <= 20 and not any(map(is_number, seconds))
    are_kinds &= len(widths) > 1 and seconds.isdisjoint(sources | rest)
    is_sif = max(widths) > 3 and (
        seconds <= SIF_KINDS or (are_kinds and sources & rest)
    )
    are_ids = rest <= sources | seconds or len(set(map(_shape, seconds | rest))) == 1
    otherwise = "If it is an edge list, pass {source} and {target}."
    if is_sif or (is_by_node and len(widths) > 2 and are_ids):
        form, layout = ("SIF", "sif") if is_sif else ("an adjacency list", "adjlist")
        cause = f"The file looks like {form}, with several targets in a row."
        raise ReadError(cause, f"Pass {{layout}}. {otherwise}", layout=layout)
    cells = [cell for row in body for cell in row[1:] if cell]
    if len(first) < 3 or len(body) < 2 or not all(map(is_number, cells)):
        return
    is_sparse = 4 * sum(not cell.strip("0.") for cell in cells) >= len(cells)
    if any(map(is_number, first)):
        is_matrix = is_sparse and len(rows) == len(first)
    else:
        has_corner = not first[0] and not is_number(labels[0])
        is_paired = paired_ends(first) and not has_corner and set(cells) - {"0", "1"}
        is_named = is_paired or any(map(is_attribute_name, first))
        is_matrix = is_by_node and not is_named and (is_sparse or has_corner)
    is_square = labels in (first, first[1:]) and not is_number(first[0])
    if is_square or (is_matrix and len(first) > 3):
        has_labels, sep = not is_number(first[0]), sep.replace(WHITESPACE, r"\s+")
        index = "index_col=0" if has_labels else "header=None"
        kind = ", graph_type='bipartite'" * (has_labels and not is_square)
        code = f"to_edge_list(pandas.read_csv(path, sep={sep!r}, {index}){kind})"
        raise ReadError(f"The file looks like a matrix. Use {code}.", otherwise)


def _usual_width(rows: list[_Row]) -> int:
    widths = Counter(len(row) for row in rows if row)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _names(row: _Row, wanted: set[str]) -> bool:
    """Tell whether the row names the ends, as the caller or as most people do."""
    names = [words(cell) for cell in row]
    return bool(named_ends(names) or (wanted and wanted <= set(names)))


def _skip_title(rows: dict[int, _Row], wanted: set[str], widths: range) -> int | None:
    """Find a row that is plainly the header, whatever stands above it."""
    table = list(rows.values())
    for n, (index, row) in enumerate(list(rows.items())[:_MAX_TITLE_ROWS], 1):
        if len(row) not in widths:
            continue
        if _names(row, wanted):
            return index
        if paired_ends(row):
            return index if _is_above_numbers(row, table[n:]) else None
        if all(map(is_number, row[:2])) or _recurs(row, table):
            break  # What follows an edge is no header.
    return None


def _skip_misfits(rows: dict[int, _Row], widths: range) -> int:
    """Pass over leading lines of another shape, if they cannot be faulty edges."""
    table = list(rows.values())
    for n, (index, row) in enumerate(list(rows.items())[:_MAX_TITLE_ROWS], 1):
        if len(row) in widths and sum(map(bool, row)) > 1:
            is_set_off = index - 1 not in rows or all(map(is_number, row[:2]))
            if is_set_off or _is_above_numbers(row, table[n:]):
                return index
            break
        is_faulty = is_number(row[0]) or (not row[0] and len(row) in widths)
        is_header = named_ends(row) or (len(row) > widths[0] and paired_ends(row))
        if is_faulty or is_header or _recurs(row, table[n:]):
            break
    return min(rows)


def _recurs(row: _Row, body: list[_Row]) -> bool:
    cells = {cell for cell in row[:3] if cell and not is_number(cell)}
    return any(not cells.isdisjoint(other[:3]) for other in body if other != row)


def _is_above_numbers(row: _Row, body: list[_Row]) -> bool:
    """Tell whether the row is all words, and one of them tops a numeric column."""
    numeric = [column.cells for column in _columns(row, body) if column.mostly()]
    is_sure = any(len(cells) >= 10 or all(map(is_number, cells)) for cells in numeric)
    return is_sure and not any(map(is_number, row))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell))


def _is_header(first: _Row, body: list[_Row]) -> bool:
    ids = [cell for row in body for cell in row[:2] if cell]
    if not body or any(map(is_number, first)):
        # pandas writes 0, 1, ... above columns that have no names.
        is_count = first == [str(position) for position in range(len(first))]
        if not (body and is_count) or any(map(is_number, ids)):
            return False
    else:
        is_edge = _recurs(first, body) or PLACEHOLDERS & set(map(str.lower, first))
        if (is_above := _is_above_numbers(first, body)) or is_edge:
            return is_above and (not is_edge or any(map(is_attribute_name, first)))
        if paired_ends(first) or user_and_item(first):
            stem = first[0][:-1]
            return not stem or not any(cell.startswith(stem) for cell in ids)
        # Ids such as "P53", "dog.n.01" or "#tag" have a form that names seldom have.
        shapes = set(map(_shape, ids))
        if any(_shape(s) in shapes and re.search(r"\d|^#|://|@", s) for s in first[:2]):
            return False
        are_codes = len(body) >= 10 and all("0" in shape for shape in shapes)
        is_wordy = not re.search(r"\d", "".join(first))
        if (are_codes and is_wordy) or any(map(is_attribute_name, first[2:])):
            return True
    cause = f"Cannot tell whether the first row, {brief(*first[:4])}, is a header."
    raise ReadError(cause, "Pass {header}.", header=[True, False])


def _columns(names: _Row | None, rows: list[_Row]) -> list[Column]:
    # Some rows may lack a number that others have. Surplus words, on the other hand,
    # are an id that holds the separator, and the parser reports those.
    numeric = (len(row) for row in rows if all(map(is_number, row[2:])))
    width = len(names) if names else max(_usual_width(rows), 2, *numeric)
    cells = ([row[p] for row in rows if p < len(row) and row[p]] for p in range(width))
    return [Column(p, names[p] if names else None, c) for p, c in enumerate(cells)]
