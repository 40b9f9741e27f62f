"""Read Parquet files and xlsx workbooks."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from ..graph import HEADER
from ._columns import Selection, as_text, choose_names
from ._errors import ReadError, brief, parsing
from ._text import HEAD_LINES, MAX_COLUMNS, Lines, as_lines, check_limit, check_unpacked

# The roles that are amounts, and Arrow's types, beside integers, that each keeps.
_KEPT = {"weight": ["double"], "rating": ["double"], "time": ["double", "timestamp"]}


def binary_kind(path: Path) -> str | None:
    with path.open("rb") as file:
        if (magic := file.read(5)).startswith(b"PK\x03\x04"):
            with parsing("zip"), zipfile.ZipFile(file) as book:
                check_unpacked(path, sum(part.file_size for part in book.infolist()))
                return "xlsx" if "xl/workbook.xml" in book.namelist() else None
    return "Parquet" if b"PAR1" <= magic < b"PAR1 " else None


def sheet_as_csv(path: Path, name: str | None) -> Lines:
    """Give a workbook's sheet as text, since it has titles and totals as well."""
    writer, rows, width = csv.writer(text := io.StringIO(), lineterminator="\n"), [], 0
    with (
        parsing("xlsx", "openpyxl") as openpyxl,
        path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        names = [s.title for s in book.worksheets if any(map(any, s.values))]
        if len(names) > 1 if name is None else name not in names:
            raise ReadError(f"The filled sheets are {brief(*names)}.", "Pass {sheet}.")
        sheet = book[name or (names or book.sheetnames)[0]]
        sheet.reset_dimensions()  # Some programs state a wrong size.
        for row in sheet.values:
            # Some write every number as a float. A sheet keeps 15 digits of those.
            whole = (type(c) is float and c.is_integer() and abs(c) < 1e15 for c in row)
            rows.append([int(c) if ok else c for c, ok in zip(row, whole, strict=True)])
            check_unpacked(path, len(rows) * (width := max(width, len(row))))
    for row in rows:
        writer.writerow(row + [None] * (width - len(row)))
        check_unpacked(path, text.tell())
    return as_lines(text.getvalue().encode())


def read_parquet(path: Path, selection: Selection | None) -> Iterator[pd.DataFrame]:
    """Yield the chosen columns in batches or, without a selection, all of them."""
    with (
        parsing("Parquet", "pyarrow.parquet") as parquet,
        parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file,
    ):
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked(path, sum(max(g.total_byte_size, g.num_rows) for g in groups))
        chosen = {n: n for n in file.schema_arrow.names if "__index_level" not in n}
        check_limit(len(chosen), MAX_COLUMNS, "columns")
        if selection and file.metadata.num_rows:
            head = next(file.iter_batches(HEAD_LINES, columns=list(chosen)))
            cells = {name: list(_cells(head[name], None, False)) for name in chosen}
            chosen = choose_names(cells, selection)
        uuids = {c.name for c in file.schema if c.logical_type.type == "UUID"}
        start = 1
        for batch in file.iter_batches(1 << 18, columns=list(chosen.values())):
            frame = pd.DataFrame(index=range(start, start := start + len(batch)))
            for role, name in chosen.items():
                frame[role] = _cells(batch[name], selection and role, name in uuids)
            frame.attrs[HEADER] = chosen
            yield frame


def _cells(array: Any, role: Any, is_uuid: bool) -> Any:
    """Give an Arrow array as text, unless its type suits the column's role."""
    array = array.dictionary_decode() if hasattr(array, "dictionary") else array
    if (kind := str(array.type)) == "extension<arrow.uuid>" or is_uuid:
        binary = getattr(array, "storage", array).to_pylist()
        return [str(UUID(bytes=cell)) if cell else "" for cell in binary]
    if is_float := kind in ("float", "double") and role not in _KEPT:
        numbers = array.to_numpy(zero_copy_only=False)
        if role and (np.spacing(abs(numbers)) > 1).any():
            raise ReadError(f"The {role} ids are floats too long to be exact.")
        array = array.from_pandas(numbers)  # This makes NaN a null.
    if is_float or kind.startswith(("uint", "decimal")):
        with suppress(ValueError):  # Fractions, and ids past int64, go on as text.
            array = array.cast("int64")
    kept = "int", *_KEPT.get(role, ())
    if role and not array.null_count and str(array.type).startswith(kept):
        return array.to_pandas().array
    with suppress(NotImplementedError, ValueError):
        return array.cast("string").fill_null("").to_pandas().array
    if role:
        raise ReadError(f"The {role} column holds {kind}: no number or text.")
    return list(map(as_text, array.to_pylist()))
