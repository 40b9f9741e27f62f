"""Read an edge list from a file."""

import codecs
import os
import re
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Literal

import pandas as pd

from ._columns import Selection
from ._dialect import COMMENT_MARKERS, WHITESPACE, Dialect, guess_separator
from ._formats import read_special_format
from ._table import read_table
from ._text import TextFile, guess_encodings
from ._values import build_edges


def read_edge_list(
    path: str | os.PathLike[str],
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | Literal[False] | None = "auto",
    sep: str = "auto",
    header: bool | Literal["auto"] | None = "auto",
    skiprows: int = 0,
    comment: str | None = "auto",
    decimal: str = "auto",
    encoding: str = "auto",
) -> pd.DataFrame:
    r"""Read a graph's edges from a local file.

    Reads delimited text (CSV, TSV, whitespace), Matrix Market, Pajek and networkx
    edge lists, also compressed with gzip, bzip2, xz or zip. The layout is inferred
    from the content, never from the name. Where two readings are plausible, the
    error names the argument that settles it.

    Read more in the :ref:`User Guide <reading_files>`.

    Parameters
    ----------
    path : str or path-like
        The file. URLs are not fetched.

    source, target : str or int, default=None
        Name or 0-based position of each column of node ids. By default, the
        columns with names such as "source" and "target", or else the first two.

    weight : str, int, False or None, default="auto"
        Name or 0-based position of the weight column; in a networkx file, the name
        of the attribute. None or False leaves weights out. "auto" takes a column
        with a name such as "weight" or "count" or, without a header, the only
        other numeric column. It never takes a timestamp.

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
        The text encoding. "auto" knows UTF-8, UTF-16, UTF-32 and cp1252.

    Returns
    -------
    edges : DataFrame of shape (n_edges, 2) or (n_edges, 3)
        Columns ``source``, ``target`` and, if the file has weights, ``weight``
        (float64), in the file's order. Ids are integers if all of them are plainly
        written integers, and strings otherwise. Repeated rows, self-loops, and zero
        or negative weights are kept.

    Raises
    ------
    ValueError
        If the file is ambiguous or malformed, or holds no edges.

    See Also
    --------
    to_edge_list : Convert a graph that is already in memory.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from sklearn_sips.datasets import read_edge_list
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "calls.csv")
    ...     _ = path.write_text("From;To;Weight\n007;NA;1,5\nNA;M;2\n")
    ...     read_edge_list(path)
      source target  weight
    0    007     NA     1.5
    1     NA      M     2.0
    """
    selection = Selection(
        _check_column("source", source),
        _check_column("target", target),
        _check_column("weight", None if weight is False else weight),
    )
    header = False if header is None else header
    _check_options(sep, header, skiprows, comment, decimal, encoding)
    path = _check_path(path)
    sep = WHITESPACE if sep == r"\s+" else sep

    is_guess = encoding == "auto"
    candidates = guess_encodings(path) if is_guess else [encoding]
    for candidate in candidates:
        file = TextFile(path, candidate, is_guess, skiprows)
        try:
            return _read(file, selection, sep, header, comment, decimal)
        except UnicodeError:
            continue
    raise ValueError(
        f"The file is not text in {' or '.join(candidates)}. Pass its encoding, such "
        "as encoding='cp1251', or save it as UTF-8."
    )


def _read(
    file: TextFile,
    selection: Selection,
    sep: str,
    header: bool | str,
    comment: str | None,
    decimal: str,
) -> pd.DataFrame:
    blocks = read_special_format(file, sep, comment, selection)
    if blocks is not None:
        return build_edges(blocks, decimal)

    head = file.head()
    # Excel's way to state the separator.
    if head and (stated := re.fullmatch(r'(?i)"?sep=(.)"?[,;\t ]*', head[0])):
        file = replace(file, skiprows=file.skiprows + 1)
        sep = stated[1] if sep == "auto" else sep
    if sep == "auto":
        sep = guess_separator(head, comment)
    blocks = read_table(file, Dialect(sep, comment), header, selection)
    # Semicolons come from locales in which 1.234 is a thousand and more.
    edges = build_edges(blocks, decimal, point_is_usual=sep != ";")
    if comment == "auto":
        _check_no_commented_edges(edges)
    _check_ends_are_written_alike(edges)
    if header == "auto":
        _check_no_size_line(edges)
    return edges


def _check_no_commented_edges(edges: pd.DataFrame) -> None:
    """Refuse rows such as "#1,2" unless the file shows that "#" belongs to ids."""
    if not isinstance(edges["source"].iloc[0], str):
        return
    sources = edges["source"].unique().tolist()
    marked = [name for name in sources if name.startswith(COMMENT_MARKERS)]
    if not marked or len(marked) == len(sources):
        return
    rest = edges[~edges["source"].isin(marked)]
    others = {*rest["source"].unique(), *rest["target"].unique()}
    if any(name.startswith(COMMENT_MARKERS) for name in others):
        return
    if all(map(str.isdecimal, others)) or all(
        name.lstrip("#%/") in others for name in marked
    ):
        marker = next(filter(marked[0].startswith, COMMENT_MARKERS))
        raise ValueError(
            f"The line that starts with {marked[0]!r} could be a comment or an edge. "
            f"Pass comment={marker!r} or comment=None."
        )


def _check_ends_are_written_alike(edges: pd.DataFrame) -> None:
    """Refuse a column of "12" beside one of "12.0", which splits each node in two."""
    first = [str(edges[end].iloc[0]) for end in ("source", "target")]
    if sum(name.endswith(".0") for name in first) != 1:
        return
    ends = [set(edges["source"].unique()), set(edges["target"].unique())]
    plain, pointed = ends if first[1].endswith(".0") else ends[::-1]
    if all(map(str.isdecimal, plain)) and all(name.endswith(".0") for name in pointed):
        for name in sorted(plain):
            if f"{name}.0" in pointed:
                raise ValueError(
                    f"One column writes an id as {name} and the other as {name}.0, "
                    "which would be two nodes. Save both columns as integers."
                )


def _check_no_size_line(edges: pd.DataFrame) -> None:
    """Refuse a first row that reads as a matrix's rows, columns and entries."""
    if "weight" not in edges or edges["source"].dtype.kind != "i" or len(edges) < 5:
        return
    ends = edges[["source", "target"]]
    if edges["weight"].iloc[0] == len(edges) - 1 and (ends.iloc[0] == ends.max()).all():
        raise ValueError(
            "The first row could be the size of a matrix or an edge. Pass skiprows= "
            "to leave it out, or header=False to keep it."
        )


def _check_column(name: str, key: object) -> str | int | None:
    if key is None or isinstance(key, str):
        return key
    if isinstance(key, Integral) and not isinstance(key, bool) and int(key) >= 0:
        return int(key)
    raise ValueError(
        f"{name} must be a column's name or 0-based position; got {key!r}."
    )


def _check_options(
    sep: object,
    header: object,
    skiprows: object,
    comment: object,
    decimal: object,
    encoding: str,
) -> None:
    if not isinstance(sep, str) or not sep or set(sep) & set('"\r\n'):
        raise ValueError(f"sep must be the text between columns; got {sep!r}.")
    # In pandas header=0 means that there is a header, so it must not pass for False.
    if not isinstance(header, bool) and header != "auto":
        raise ValueError(f"header must be True, False or 'auto'; got {header!r}.")
    if not isinstance(skiprows, Integral) or int(skiprows) < 0:
        raise ValueError(f"skiprows must be a number of lines; got {skiprows!r}.")
    if comment is not None and not (isinstance(comment, str) and comment):
        raise ValueError(f"comment must be a marker or None; got {comment!r}.")
    if decimal not in ("auto", ".", ","):
        raise ValueError(f"decimal must be 'auto', '.' or ','; got {decimal!r}.")
    if encoding != "auto":
        try:
            codecs.lookup(encoding)
        except (LookupError, TypeError):
            raise ValueError(
                f"encoding must be 'auto' or a codec's name; got {encoding!r}."
            ) from None


def _check_path(path: str | os.PathLike[str]) -> Path:
    if re.match(r"\w\w+://", os.fspath(path)):
        raise ValueError(f"path must be a local file; got the URL {path!r}.")
    local = Path(path).expanduser()
    if local.exists() and not local.is_file():
        raise ValueError(f"path must be a regular file; got {os.fspath(path)!r}.")
    return local
