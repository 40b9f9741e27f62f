"""Read the formats that are more than a table: Matrix Market, Pajek, networkx."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ._columns import Selection, is_number
from ._dialect import WHITESPACE, Dialect, guess_separator, is_plain_comment
from ._table import read_table
from ._text import TextFile

_SIZES = re.compile(r"%*\s*\d+\s+\d+\s+(\d+)\s*")
_ATTRIBUTES = re.compile(r"(.+?)[\s,;|](\{(?:['\"].*)?\})\s*")
_ONE_NUMBER = re.compile(r"\{'(\w+)': ([-+.\de]+)\}")
_MARKUP = re.compile(
    r"<\?xml|<!DOCTYPE|<(?:html|graphml|gexf)\b|[\[{]\s*(?:$|[\[{\"])"
    r"|graph\s*(?:\[|$)|(?:di)?graph\b.*\{\s*$"
)

# A line number, two ids, and the weight if the line gives one.
_Edge = tuple[int, str, str, str | None]


def read_special_format(
    file: TextFile, sep: str, comment: str | None, selection: Selection
) -> Iterator[pd.DataFrame] | None:
    """Return the file's blocks of edges, or None if it is a plain table."""
    head = file.head()
    if head and re.match(r"(?i)\s*%+\s*MatrixMarket", head[0]):
        return _read_matrix_market(file, head, selection)
    lines = [line.strip() for line in head if line.strip()]
    first = next((line for line in lines if not line.startswith(("%", "#"))), "")
    if re.match(r"(?i)\*(?:vertices|network|arcs|edges)\b", first):
        return _read_pajek(file, selection)
    if _MARKUP.match(first):
        raise ValueError(
            "The file looks like XML, JSON, GML or DOT. Read it with networkx, and "
            "convert the graph with to_edge_list."
        )
    rows = [line for line in lines if not is_plain_comment(line, comment)]
    if rows and (match := _ATTRIBUTES.fullmatch(rows[0])) and '"{' not in rows[0]:
        if sep == "auto":
            sep = guess_separator([match[1]], None)
        return _read_networkx(file, Dialect(sep, comment), selection)
    return None


def _read_matrix_market(
    file: TextFile, head: list[str], selection: Selection
) -> Iterator[pd.DataFrame]:
    # scipy.io.mmread mirrors a symmetric matrix, which would double every weight, and
    # refuses the loosely written headers that network repositories publish.
    banner = set(head[0].lower().split())
    if unsupported := banner & {"array", "complex", "hermitian", "skew-symmetric"}:
        raise ValueError(
            f"A Matrix Market file of the kind {min(unsupported)!r} is no list of "
            "edges. Use to_edge_list(scipy.io.mmread(path)) if it is real."
        )
    body = [i for i, line in enumerate(head) if line.strip()[:1] not in ("", "%")]
    if not body:
        raise ValueError("The file holds no edges.")
    start, is_pattern = body[0], "pattern" in banner
    sizes = _SIZES.fullmatch(head[start])
    commented = _SIZES.fullmatch(head[start - 1])
    if sizes and (is_pattern or not commented):
        start += 1
    else:
        sizes = commented
    if selection.weight == "auto" and not is_pattern:
        selection = replace(selection, weight=2)
    if selection.source is None and selection.target is None:
        selection = replace(selection, source=0, target=1)

    entries = replace(file, skiprows=file.skiprows + start)
    n_entries = 0
    for block in read_table(entries, Dialect(WHITESPACE, "%"), False, selection):
        n_entries += len(block)
        yield block
    if sizes and n_entries != int(sizes[1]):
        raise ValueError(
            f"The Matrix Market header promises {sizes[1]} entries, but the file has "
            f"{n_entries}. Pass skiprows={entries.skiprows} to read those anyway."
        )


def _read_pajek(file: TextFile, selection: Selection) -> Iterator[pd.DataFrame]:
    _check_default_ends(selection, "Pajek")
    if selection.weight not in ("auto", None, 2, "weight"):
        raise ValueError("A Pajek file has one weight. Pass weight='auto' or None.")
    arcs: list[_Edge] = []
    edges: list[_Edge] = []
    section, row, offset, n_networks = "", 0, 0, 0
    for line, text in file.lines():
        cells = text.split()
        if not cells or cells[0].startswith(("%", "#")):
            continue
        if cells[0].startswith("*"):
            is_values = section in ("*partition", "*vector", "*permutation")
            section, row = cells[0].lower(), 0
            if section == "*vertices" and not is_values:
                n_networks += 1
                # A two-mode network numbers its second mode after the first.
                offset = int(cells[2]) if cells[2:] and cells[2].isdecimal() else 0
            if n_networks > 1:
                raise ValueError(f"Line {line} starts a second network. Keep one.")
        elif section == "*matrix":
            row += 1
            arcs += [
                (line, str(row), str(column), cell)
                for column, cell in enumerate(cells, offset + 1)
                if cell.strip("0.")
            ]
        elif section in ("*arcs", "*edges", "*arcslist", "*edgeslist"):
            links = arcs if section.startswith("*arcs") else edges
            if section.endswith("list"):
                links += [(line, cells[0], target, None) for target in cells[1:]]
            else:
                source, target, weight, *_ = [*cells, "", ""]
                # Drawing options, such as "c Blue", may stand in the weight's place.
                is_option = weight[:1].isalpha() and len(cells) > 3
                is_given = is_number(weight) or (weight and not is_option)
                links.append((line, source, target, weight if is_given else None))
    if arcs:
        # Among arcs, an edge is a link in both directions.
        edges += [(line, v, u, weight) for line, u, v, weight in edges if u != v]
    yield _to_block(sorted(arcs + edges, key=lambda edge: edge[0]), selection)


def _read_networkx(
    file: TextFile, dialect: Dialect, selection: Selection
) -> Iterator[pd.DataFrame]:
    _check_default_ends(selection, "networkx")
    key = "weight" if selection.weight in ("auto", 2) else selection.weight
    is_found = False
    for first, block in file.blocks():
        edges: list[_Edge] = []
        for line, text in enumerate(block.split("\n"), first):
            if not text.strip() or is_plain_comment(text, dialect.comment):
                continue
            match = _ATTRIBUTES.fullmatch(text)
            ids = dialect.split(match[1] if match else text)
            if len(ids) != 2:
                raise ValueError(
                    f"Line {line} is not two ids and a dict of attributes. If the ids "
                    "hold spaces, write the file with another delimiter and pass sep=."
                )
            weight = _attribute(match[2], key, line) if match and key else None
            is_found |= weight is not None
            edges.append((line, ids[0], ids[1], weight))
        yield _to_block(edges, selection)
    if selection.weight not in ("auto", None) and not is_found:
        raise ValueError(f"weight={selection.weight!r} names no attribute of any edge.")


def _attribute(text: str, key: str | int, line: int) -> str | None:
    """Return the text of one value of a printed dict, without evaluating anything."""
    if simple := _ONE_NUMBER.fullmatch(text):
        return simple[2] if simple[1] == key else None
    try:
        tree = ast.parse(text, mode="eval").body
    except SyntaxError:
        tree = None
    if not isinstance(tree, ast.Dict):
        raise ValueError(
            f"The attributes on line {line} are no dict. Pass weight=None to leave "
            "them out."
        )
    for name, value in zip(tree.keys, tree.values, strict=True):
        if isinstance(name, ast.Constant) and name.value == key:
            # NumPy prints its scalars as np.float64(0.5).
            if isinstance(value, ast.Call) and len(value.args) == 1:
                value = value.args[0]
            return ast.unparse(value).strip("'")
    return None


def _check_default_ends(selection: Selection, kind: str) -> None:
    if selection.source not in (None, 0) or selection.target not in (None, 1):
        raise ValueError(f"source= and target= do not apply to a {kind} file.")


def _to_block(edges: list[_Edge], selection: Selection) -> pd.DataFrame:
    """Tabulate edges. Both Pajek and networkx take an absent weight to be 1."""
    block = pd.DataFrame(
        [(u, v, "1" if weight is None else weight) for _, u, v, weight in edges],
        index=[edge[0] for edge in edges],
        columns=["source", "target", "weight"],
        dtype=object,
    )
    if selection.weight is None or all(edge[3] is None for edge in edges):
        return block[["source", "target"]]
    return block
