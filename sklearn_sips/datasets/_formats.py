"""Read the text formats that are not a plain table of edges."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress

import pandas as pd

from ..graph import named_ends
from ._columns import IfPresent, Selection
from ._dialect import WHITESPACE, Dialect, content, guess_separator, is_comment
from ._errors import ReadError, warn_of_isolated
from ._markup import read_gml, read_graphml
from ._table import read_delimited
from ._text import Lines

_HEAD = 2**16
_SIZES = re.compile(r"\s*\d+\s+\d+\s+(\d{1,18})\s*")
_DICT = re.compile(r"(?<=.)[\s,;|](?=\{['\"}])")
# Quotes, or a type as in np.float64(0.5), around a value.
_WRAPPED = re.compile(r"^(?:[\w.]+\()?['\"]?(.*?)['\"]?\)?$")
# What an edge that lacks an attribute has instead.
_ABSENT = {"weight": "1", "time": "", "relation": "", "label": "", "rating": ""}
_MARKUP = r"<\?xml|<!DOCTYPE|<(html|gexf)\b|[\[{]\s*($|[\[{\"])|(di)?graph\b.*\{$"

# As GraphML, GML, Pajek, and the headers of SNAP, KONECT, Gephi and Neo4j say it.
_STATED_TYPES = {
    "bipartite": re.compile(
        rb"\A(?:% bip\b|(?=.*:START_ID(\(\w+\))).*:END_ID(?!\1)\()"
    ),
    "directed": re.compile(
        rb"<graph\b[^>]*\bedgedefault\s*=\s*.directed|^\s*(?:graph\s*\[\s*)?directed\s+1\b"
        rb"|^\*arcs(?:list)?\b.*\s+[^*\s]|^# Directed graph|\A% asym\b|\A.*:START_ID"
        rb"|\A\W*source\W+target\W+type\b.*\n.*[,;\t]\W?directed\b",
        re.IGNORECASE | re.MULTILINE,
    ),
}


def stated_type(lines: Lines) -> str | None:
    """The type of graph that the file says it holds, unless that is undirected."""
    text = memoryview(lines.data)[lines.start :]
    # Pajek's arcs follow its vertices. The other formats say it at their start.
    text = text if re.search(rb"(?im)^\*vertices", text[:_HEAD]) else text[:_HEAD]
    return next((t for t, said in _STATED_TYPES.items() if said.search(text)), None)


def read_special_format(
    lines: Lines, sep: str, comment: str | None, selection: Selection
) -> Iterable[pd.DataFrame] | None:
    """Return the file's blocks of edges, or None if it is a plain table."""
    start = lines.text(lines.start + 10_000, "ignore").lstrip()
    is_gml = re.match(r"(?:(?:#|Creator|Version).*+\s*+)*+graph\s*\[", start)
    if is_gml or (start.startswith("<") and "<graphml" in start):
        return [(read_gml if is_gml else read_graphml)(lines.text(), selection)]
    if re.match(r"(?i)%+\s*MatrixMarket", start):
        return _read_matrix_market(lines, dict(selection))
    head = [line.strip() for line in lines.head() if line.strip()]
    first = next((line for line in head if not line.startswith(("%", "#"))), "")
    is_pajek = any(re.match(r"(?i)\*vertices\s+\d", line) for line in head)
    if is_pajek or re.match(r"(?i)\*(?:vertices|network|arcs|edges)\b", first):
        return [_to_block(_read_pajek(lines), selection, "Pajek")]
    if re.match(_MARKUP, first):
        cause = "Read XML, JSON or DOT with networkx and to_edge_list."
        raise ReadError(cause, "For JSON lines, pass {layout}.", layout="jsonl")
    first = next((line for line in head if not is_comment(line, comment)), "")
    ids, *rest = _DICT.split(first, maxsplit=1)
    if rest and re.search(r"\}\s*(?:#|$)", rest[0]) and '"{' not in first:
        sep = guess_separator([ids], None) if sep == "auto" else sep
        is_needed = selection["weight"] or {*selection.values()} - {None, "auto"}
        rows = _read_networkx(lines, Dialect(sep, comment), bool(is_needed))
        return [_to_block(rows, selection, "networkx")]
    return None


def read_adjacency_list(
    lines: Lines, dialect: Dialect, header: bool | str, selection: Selection, kind: str
) -> pd.DataFrame:
    """Give an edge for each target in a row. In SIF, the link type comes first."""
    # networkx starts with "#" and the command line, without a space between them.
    lines = lines.skip(lines.skip(1).head()[0].startswith("# GMT"))
    rows = [(n, dialect.split(text)) for n, text in content(lines, dialect.comment)]
    if header is True or (header and rows and named_ends(rows[0][1])):
        rows = rows[1:]
    first = 2 if kind == "sif" else 1
    edges = [
        (n, r[0], v, dict(enumerate(r[:first])))
        for n, r in rows
        for v in r[first:]
        if v
    ]
    linked = {end for edge in edges for end in edge[1:3]}
    warn_of_isolated(len({row[0] for _, row in rows if row} - linked))
    return _to_block(edges, selection, kind)


def _read_matrix_market(lines: Lines, selection: Selection) -> Iterator[pd.DataFrame]:
    # scipy.io.mmread mirrors a symmetric matrix, which would double every weight, and
    # refuses the loosely written headers that network repositories publish.
    banner = set(" ".join(head := lines.head()).lower().split()[:6])
    for kind in banner & {"array", "complex", "hermitian", "skew-symmetric"}:
        raise ReadError(f"Read a matrix of the kind {kind!r} with scipy.io.mmread.")
    start = next((i for i, line in enumerate(head) if line.strip()[:1] not in "%"), 0)
    sizes = _SIZES.fullmatch(head[start])
    has_values = "pattern" not in banner and selection["time"] != 2
    if selection["weight"] == "auto" and has_values:
        selection["weight"] = 2
    if selection["source"] is None and selection["target"] is None:
        selection.update(source=0, target=1)
    lines, n_rows = lines.skip(start + bool(sizes)), 0
    for block in read_delimited(lines, Dialect(WHITESPACE, "%"), False, selection):
        n_rows += len(block)
        yield block
    if sizes and n_rows != int(sizes[1]):
        cause = f"The header promises {sizes[1]} entries, but the file has {n_rows}."
        raise ReadError(cause, "Pass {skiprows} to go on.", skiprows=lines.number - 1)


def _read_pajek(lines: Lines) -> list[tuple]:
    links: dict[bool, list[tuple]] = {True: [], False: []}  # By whether they are edges.
    section, row, sizes = "", 0, None
    for line, text in content(lines, "%"):
        # In a network of several relations, a link may start with its relation: "2:".
        cells = re.sub(r"^\s*\d+:", "", text).split()
        if not cells or cells[0].startswith("#"):
            continue
        u, found = cells[0], []
        if u.startswith("*"):
            is_values = section in ("*partition", "*vector", "*permutation")
            section, row = u.lower(), 0
            if section == "*vertices" and not is_values:
                if sizes is not None:
                    raise ReadError(f"Line {line} starts a second network. Keep one.")
                sizes = [int(c) for c in cells[1:3] if c.isdecimal() and len(c) < 19]
        elif section == "*matrix":
            # A two-mode network numbers its second mode after the first.
            u, row = str(row + 1), row + 1
            columns = enumerate(cells, sum((sizes or [])[1:]) + 1)
            found = [(str(v), {"weight": w}) for v, w in columns if w.strip("0.")]
        elif section in ("*arcslist", "*edgeslist"):
            u, found = u.lstrip("-"), [(v.lstrip("-"), {}) for v in cells[1:]]
        elif section in ("*arcs", "*edges"):
            # Drawing options, such as "c Blue", may stand in the weight's place.
            is_given = len(cells) == 3 or (cells[3:] and not cells[2][0].isalpha())
            found = [("".join(cells[1:2]), {"weight": cells[2]} if is_given else {})]
        for end in [u, *(v for v, _ in found)] if found else []:
            is_integer = re.fullmatch(r"-?\d+", end)
            if sizes and is_integer and not 0 <= float(end) <= sizes[0]:
                raise ReadError(f"Line {line} has an id past *Vertices: {end:.40}.")
        links[section.startswith("*edges")] += [(line, u, *link) for link in found]
    # Among arcs, an edge is a link in both directions.
    back = [(n, v, u, data) for n, u, v, data in links[True] if links[False] and u != v]
    return sorted(links[False] + links[True] + back, key=lambda link: link[0])


def _read_networkx(lines: Lines, dialect: Dialect, with_data: bool) -> list[tuple]:
    rows = []
    for line, text in content(lines, dialect.comment):
        ids, *rest = _DICT.split(text, maxsplit=1)
        if len(ends := dialect.split(dialect.blank_comments(ids))) != 2:
            cause = f"Line {line} is not two ids and a dict. If ids hold spaces,"
            raise ReadError(cause, "write another delimiter and pass {sep}.")
        data = _attributes(rest[0], line) if rest and with_data else {}
        rows.append((line, *ends, data))
    return rows


def _attributes(text: str, line: int) -> dict:
    """Return the text of each value of a printed dict, without evaluating anything."""
    if simple := re.fullmatch(r"\{'(\w+)': ([-+.\de]+)\}", text):
        return {simple[1]: simple[2]}
    quiet = warnings.catch_warnings(action="ignore")
    with quiet, suppress(SyntaxError, RecursionError, MemoryError):
        if isinstance(tree := ast.parse(text, mode="eval").body, ast.Dict):
            items = zip(tree.keys, map(ast.unparse, tree.values), strict=True)
            return {getattr(k, "value", k): _WRAPPED.sub(r"\1", v) for k, v in items}
    cause = f"The attributes on line {line} are no dict, or are nested too deeply."
    raise ReadError(cause, "Pass {weight} to leave them out.", weight=None)


def _to_block(rows: list[tuple], selection: Selection, kind: str) -> pd.DataFrame:
    """Tabulate edges. Both Pajek and networkx take an absent weight to be 1."""
    if selection["source"] not in (None, 0) or selection["target"] not in (None, 1):
        raise ReadError(f"{kind} has fixed ends.", "Omit {source} and {target}.")
    numbers, ends = [row[0] for row in rows], [row[1:3] for row in rows]
    block = pd.DataFrame(ends, numbers, ["source", "target"])
    for role, absent in _ABSENT.items():
        key = role if selection[role] in ("auto", 2) else selection[role]
        key = None if role == "label" and selection[role] == "auto" else key
        if key is not None and any(key in row[3] for row in rows):
            block[role] = [row[3].get(key, absent) for row in rows]
        elif selection[role] not in ("auto", None) and not isinstance(key, IfPresent):
            raise ReadError("No edge has the attribute", f"{{{role}}}.", **selection)
    return block
