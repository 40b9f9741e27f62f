"""Read an edge list from a file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ..graph import STATED_TYPE
from ..utils._validation import bad_parameter, check_choice, check_count
from ._binary import binary_kind, read_parquet, sheet_as_csv
from ._checks import check_no_commented_edges, check_no_size_line, check_odd_ids
from ._dialect import WHITESPACE, Dialect, guess_separator
from ._errors import ReadError, refuse
from ._formats import read_adjacency_list, read_special_format, stated_type
from ._markup import read_json_lines
from ._table import parse_blocks, read_delimited
from ._text import MAX_COLUMNS, Lines, check_limit, read_text
from ._values import build_edges


def read_edge_list(
    path: str | os.PathLike[str],
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | Literal[False] | None = "auto",
    time: str | int | Literal[False] | None = None,
    relation: str | int | Literal[False] | None = None,
    label: str | int | Literal[False] | None = None,
    rating: str | int | Literal[False] | None = None,
    dayfirst: bool | None = None,
    skip_missing: bool = False,
    sep: str = "auto",
    header: bool | Literal["auto"] | None = "auto",
    skiprows: int = 0,
    comment: str | None = "auto",
    decimal: str = "auto",
    encoding: str = "auto",
    layout: Literal["adjlist", "sif", "jsonl"] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    r"""Read a graph's edges from a local file.

    The content tells the format: a table as text, Parquet or xlsx, or one of the graph
    formats in the :ref:`User Guide <reading_files>`. Where two readings are plausible,
    a ValueError names the argument that settles it.

    Parameters
    ----------
    path : str or path-like
        The file. URLs are not fetched.
    source, target : str or int, default=None
        Name or 0-based position of each column of node ids. By default, the
        columns with names such as "source" and "target", or else the first two.
    weight : str, int, False or None, default="auto"
        The weight column; in a networkx file, the attribute. None or False leaves
        weights out. "auto" takes a column with a name such as "weight" or "count" or,
        without a header, the only other numeric column. It never takes a timestamp.
    time, relation, label : str, int or False, default=None
        The column of numbers or dates; of the links' types, which in SIF is 1; and of
        1 for a link and 0 for a non-link, so that ``edges.pop("label")`` is ``y``. By
        default, each is a column of that name, if there is one. False leaves it out.
    rating : str, int or False, default=None
        The column of :ref:`ratings <ratings>`. By default, one with a name such as
        "rating" or "stars", unless `weight` leaves weights out. False leaves it out.
    dayfirst : bool, default=None
        Whether 01/02/2024 is in February. By default, the dates have to show it.
    skip_missing : bool, default=False
        Whether to leave out rows that lack an id. ``attrs["n_skipped"]`` counts them.
    sep : str, default="auto"
        The text between columns. ``" "`` stands for any run of spaces and tabs.
    header : bool, None or "auto", default="auto"
        Whether the table's first row holds column names. None is False.
    skiprows : int, default=0
        Number of lines to pass over at the start of the file.
    comment : str or None, default="auto"
        The text that starts a comment line, or None if there are no comments.
        "auto" knows ``#``, ``%`` and ``//``, and keeps ids such as ``#tag``.
    decimal : {"auto", ".", ","}, default="auto"
        The decimal mark of the weights. The other mark may group thousands.
    encoding : str, default="auto"
        That of a text without a byte order mark. "auto" is UTF-8.
    layout : {"adjlist", "sif", "jsonl"}, default=None
        If a row has several targets: they follow the source or, in SIF, its link type.
        "jsonl" is JSON lines, whose keys are the columns.
    sheet : str, default=None
        A workbook's sheet; by default, the only one with content.

    Returns
    -------
    edges : DataFrame of shape (n_edges, n_columns)
        ``source``, ``target``, and any ``weight``, ``time``, ``relation``, ``label``,
        ``rating``.
        Ids are integers if all are plainly written integers, and strings otherwise.
        Repeated rows, self-loops, and zero or negative weights are kept. Its ``attrs``
        keep the file's names and any stated direction, for ``graph_type="auto"``.

    See Also
    --------
    to_edge_list : Convert a graph that is already in memory.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_sips.datasets import read_edge_list
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "calls")).write_text("From;To\n007;Ann")
    ...     read_edge_list(path)
      source target
    0    007    Ann
    """
    rating = False if rating is None and (weight is None or weight is False) else rating
    keys: Any = {"time": time, "relation": relation, "label": label, "rating": rating}
    keys = {role: "auto" if key is None else key for role, key in keys.items()}
    keys = {"source": source, "target": target, "weight": weight} | keys
    for name, key in keys.items():
        if key is False and name not in ("source", "target"):
            keys[name] = None
        elif not isinstance(key, str | None):
            check_count(name, key, 0)
    for name, text in [("sep", sep), ("comment", "#" if comment is None else comment)]:
        if not (isinstance(text, str) and re.fullmatch('[^"\r\n]+', text)):
            raise bad_parameter(name, "text without quotes or line breaks", text)
    # In pandas header=0 means that there is a header, so it must not pass for False.
    header = False if header is None else header
    check_choice("header", header, ("auto", True, False))
    check_count("skiprows", skiprows, 0)
    check_choice("decimal", decimal, ("auto", ".", ","))
    check_choice("layout", layout, (None, "adjlist", "sif", "jsonl"))
    check_choice("dayfirst", dayfirst, (None, True, False))
    path, sep = _check_path(path), WHITESPACE if sep == r"\s+" else sep

    blocks: Iterable[pd.DataFrame] | None = None
    stated = None
    if (kind := binary_kind(path)) == "Parquet":
        if skiprows or layout:
            raise ReadError("Parquet has no lines.", "Omit {skiprows} and {layout}.")
        blocks = read_parquet(path, keys)
    elif kind == "xlsx" and layout != "jsonl":
        lines, sep = sheet_as_csv(path, sheet).skip(skiprows), ","
        comment = None if comment == "auto" else comment
    else:
        stated = stated_type(lines := read_text(path, encoding).skip(skiprows))
        if layout == "jsonl":
            blocks = [read_json_lines(lines, keys)]
        elif not layout:
            blocks = read_special_format(lines, sep, comment, keys)
    if is_table := blocks is None:
        lines, sep = _separator(lines, sep, comment)
        point = decimal == "." or (decimal == "auto" and sep != ";")
        dialect = Dialect(sep, comment, has_decimal_point=point)
        if layout:
            blocks = [read_adjacency_list(lines, dialect, header, keys, layout)]
        else:
            blocks = read_delimited(lines, dialect, header, keys)
    # Semicolons come from locales in which 1.234 is a thousand and more.
    point = sep != ";" or not is_table
    edges = build_edges(blocks or [], decimal, point, dayfirst, skip_missing)
    if is_table and comment == "auto":
        check_no_commented_edges(edges["source"], edges["target"])
    if is_table and header == "auto":
        check_no_size_line(edges)
    check_odd_ids(edges["source"], edges["target"])
    edges.attrs |= {STATED_TYPE: stated} if stated else {}
    return edges


def read_table(
    path: Path, encoding: str = "auto", layout: str | None = None
) -> pd.DataFrame:
    """Read a table about nodes as stripped text. Its first full row is the header.

    Empty rows, unnamed empty columns, and titles above the header are left out.
    """
    sep = None
    if (kind := binary_kind(path := _check_path(path))) == "Parquet":
        blocks: Iterable[pd.DataFrame] = read_parquet(path, None)
    elif layout == "jsonl":
        blocks = [read_json_lines(read_text(path, encoding), None)]
    else:
        lines = sheet_as_csv(path, None) if kind else read_text(path, encoding)
        lines, sep = _separator(lines, "," if kind else "auto", None)
        widths = {len(Dialect(sep).split(line)) for line in lines.head()} - {0}
        # In a single column, spaces are part of the names.
        if sep == WHITESPACE and (len(widths) > 1 or path.suffix in (".csv", ".tsv")):
            sep, widths = "\t", {1}
        check_limit(width := max(widths, default=1), MAX_COLUMNS, "columns")
        blocks = parse_blocks(lines, Dialect(sep), width, range(width))
    table = pd.concat([block.astype(str) for block in blocks] or [pd.DataFrame()])
    table = table.fillna("").apply(lambda cells: cells.str.strip())
    if (table := table[table.ne("").any(axis="columns")]).empty:
        raise ReadError("The file holds no rows.")
    if sep is not None:
        table = table.loc[:, table.ne("").any()]
        is_wide = table.iloc[:, 1:].ne("").any(axis="columns")
        table = table.iloc[is_wide.argmax() if is_wide.mean() >= 0.5 else 0 :]
        table = table.iloc[1:].set_axis(table.iloc[0].tolist(), axis=1)
        if not table.columns[-1]:
            cause = "Line {line} has more cells than the header. Quote its values."
            refuse(table.iloc[:, -1], table.iloc[:, -1] != "", cause)
    table.attrs = {"sep": sep}
    return table.reset_index(drop=True)


def _separator(lines: Lines, sep: str, comment: str | None) -> tuple[Lines, str]:
    # Excel's way to state the separator.
    if stated := re.fullmatch(r'(?i)"?sep=([^"])"?[,;\t ]*', lines.head()[0]):
        return lines.skip(1), stated[1] if sep == "auto" else sep
    return lines, guess_separator(lines.head(), comment) if sep == "auto" else sep


def _check_path(path: str | os.PathLike[str]) -> Path:
    name, local = os.fspath(path), Path(path).expanduser()
    if re.match(r"\w\w+://", name) or (local.exists() and not local.is_file()):
        raise ReadError(f"path must be a regular local file; got {name!r}.")
    return local
