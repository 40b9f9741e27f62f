"""Read the formats that an optional library parses: Parquet, xlsx, GraphML, GML."""

import csv
import importlib
import io
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from warnings import warn

import pandas as pd

from ..graph import HEADER
from ._columns import Column, Selection, choose_columns
from ._errors import ReadError, ReadWarning, brief
from ._text import HEAD_LINES, MAX_COLUMNS, Lines, as_lines, check_limit, check_unpacked


@contextmanager
def _library(module: str, kind: str) -> Iterator[Any]:
    try:
        yield importlib.import_module(module)
    except ImportError as error:
        name = module.partition(".")[0]
        raise ImportError(f"Reading {kind} needs {name}: pip install {name}") from error
    except (ReadError, Warning):
        raise
    except Exception as error:  # These libraries raise all kinds for a damaged file.
        cause = "it is nested too deeply" if type(error) is RecursionError else error
        raise ReadError(f"The file cannot be read as {kind}: {cause!s:.200}") from error


def binary_kind(path: Path) -> str | None:
    with path.open("rb") as file:
        if (magic := file.read(5)).startswith(b"PK\x03\x04"):
            with _library("zipfile", "zip") as zipfile, zipfile.ZipFile(file) as book:
                check_unpacked(path, sum(part.file_size for part in book.infolist()))
                return "xlsx" if "xl/workbook.xml" in book.namelist() else None
    return "Parquet" if b"PAR1" <= magic < b"PAR1 " else None


def sheet_as_csv(path: Path) -> Lines:
    """Give a workbook's first sheet as text, since it has titles and totals as well."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    with (
        _library("openpyxl", "xlsx") as openpyxl,
        path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        sheet, *others = book.worksheets
        if others := [other.title for other in others if any(map(any, other.values))]:
            cause = f"Only the sheet {sheet.title!r} is read, not {brief(*others)}."
            warn(ReadWarning(cause), stacklevel=3)
        sheet.reset_dimensions()  # Some programs state a wrong size.
        for row in sheet.values:
            writer.writerow(row)
            check_unpacked(path, text.tell())
    return as_lines(text.getvalue().encode())


def read_parquet(path: Path, selection: Selection | None) -> Iterator[pd.DataFrame]:
    """Yield the chosen columns in batches or, without a selection, all as text."""
    with (
        _library("pyarrow.parquet", "Parquet") as parquet,
        parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file,
    ):
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked(path, sum(max(g.total_byte_size, g.num_rows) for g in groups))
        chosen = {n: n for n in file.schema_arrow.names if "__index_level" not in n}
        check_limit(len(chosen), MAX_COLUMNS, "columns")
        if selection and file.metadata.num_rows:
            head = next(file.iter_batches(HEAD_LINES, columns=list(chosen)))
            chosen = _choose(head.to_pydict(), selection)
        kept, start = {"weight": ("double",), "time": ("double", "timestamp")}, 1
        for batch in file.iter_batches(1 << 18, columns=list(chosen.values())):
            block = {}
            for role, name in chosen.items():
                cells, kinds = batch[name], ("int", *kept.get(role, ()))
                with suppress(ValueError):  # Ids past int64 go on as text.
                    cells = cells.cast("int64") if "uint" in str(cells.type) else cells
                is_kept = selection and str(cells.type).startswith(kinds)
                if cells.null_count or not is_kept:
                    cells = cells.cast("string").fill_null("")
                block[role] = cells.to_pandas().array
            frame = pd.DataFrame(block, range(start, start := start + len(batch)))
            frame.attrs[HEADER] = chosen
            yield frame


def read_graph(text: str, kind: str, selection: Selection) -> pd.DataFrame:
    """Give the edges of a GraphML or GML file, whose attributes are its columns."""
    with _library("networkx", kind) as nx:
        graph = nx.parse_gml(text, None) if kind == "GML" else nx.parse_graphml(text)
    ids = dict(graph.nodes(data="label"))
    if kind != "GML" or len(set(map(str, ids.values())) - {"None"}) < len(ids):
        ids = {node: node for node in graph}
    if n_lone := nx.number_of_isolates(graph):
        warn(ReadWarning(f"Nodes without edges are left out: {n_lone}."), stacklevel=4)
    default, edges = graph.graph.get("edge_default", {}), graph.edges(data=True)
    rows = [default | d | {"source": ids[u], "target": ids[v]} for u, v, d in edges]
    names = dict.fromkeys(["source", "target", *(name for row in rows for name in row)])
    check_limit(len(names), MAX_COLUMNS, "columns")
    head = {name: [row.get(name) for row in rows[:HEAD_LINES]] for name in names}
    block = {
        role: [str(row.get(name, 1 if role == "weight" else "")) for row in rows]
        for role, name in _choose(head, selection).items()
    }
    return pd.DataFrame(block, range(1, len(rows) + 1))


def _choose(head: dict[str, list], selection: Selection) -> dict[str, str]:
    names = list(head)
    cells = ([str(cell) for cell in head[name] if cell is not None] for name in names)
    columns = list(map(Column, range(len(names)), names, cells))
    return {role: names[p] for role, p in choose_columns(columns, selection).items()}
