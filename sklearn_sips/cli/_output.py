"""Tables, on standard output or in a file. Users' names stay text in all of them."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from ..utils._escaping import as_cell
from ..utils._files import replacing
from ._terminal import tell

_LIBRARIES: dict[str, str | None] = dict.fromkeys([".csv", ".tsv", ".jsonl"])
_LIBRARIES |= {".xlsx": "openpyxl", ".parquet": "pyarrow"}
_SHEET_ROWS, _SHEET_DIGITS = 2**20, 15
_CSV = {"index": False, "float_format": "%.6g"}


def check_path(
    path: Path, force: bool, remedy: str = "pass --force to replace it"
) -> None:
    """Refuse, before any work, a path that could not or should not be written."""
    if path.is_dir() or (path.exists() and not force):
        remedy = "it is a folder" if path.is_dir() else remedy
        raise ValueError(f"{path} already exists; {remedy}.")
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise ValueError(f"{path} is in no existing folder.")
    if not os.access(folder, os.W_OK):
        raise ValueError(f"{path} is in a folder that cannot be written to.")


def check_output(path: Path | None, force: bool) -> None:
    if path is None:
        return
    if path.suffix.lower() not in _LIBRARIES:
        raise ValueError(f"{path} must end in one of {', '.join(_LIBRARIES)}.")
    if (library := _LIBRARIES[path.suffix.lower()]) and not find_spec(library):
        raise ImportError(
            f"Writing {path.suffix} needs {library}: pip install {library}"
        )
    check_path(path, force)


def _escaped(table: pd.DataFrame, *, in_file: bool, quote: bool) -> pd.DataFrame:
    """Escape control characters and, if `quote`, what starts like a formula."""
    changed = []

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return "" if pd.isna(value) else value
        if (text := as_cell(value, in_file=in_file, quote=quote)) != value:
            changed.append(value)
        return text

    # As objects, since pandas would make floats of integers beside an empty cell.
    columns = {
        name: pd.Series(list(map(cell, column.astype(object))), table.index, object)
        for name, column in table.items()
        if column.dtype.kind != "f"
    }
    if changed:
        tell(
            f"warning: names such as {changed[0]!r} are escaped, so that they stay "
            "text. A .parquet or .jsonl file keeps them as they are."
        )
    return table.assign(**columns)


def _write_sheet(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(table) >= _SHEET_ROWS:
        raise ValueError(
            f"A sheet cannot hold {len(table):,} rows. Write CSV or Parquet."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        is_long = isinstance(value, int) and abs(value) >= 10**_SHEET_DIGITS
        if not (isinstance(value, str) or is_long):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, str(value))
        text.data_type, text.number_format = "s", "@"  # Whatever it starts with.
        return text

    sheet.append(list(table))
    for row in _escaped(table, in_file=True, quote=False).itertuples(index=False):
        sheet.append([None if value == "" else cell(value) for value in row])
    book.save(path)


def _print(table: pd.DataFrame) -> None:
    is_terminal = sys.stdout.isatty() and len(table) > 0
    table = _escaped(table, in_file=False, quote=not is_terminal)
    if is_terminal:
        print(table.to_string(index=False, na_rep="", float_format="{:.4g}".format))
    else:
        table.to_csv(sys.stdout, sep="\t", lineterminator="\n", **_CSV)


def write_table(table: pd.DataFrame, path: Path | None) -> None:
    if path is None:
        _print(table)
        return
    with replacing(path) as draft:
        if (kind := path.suffix.lower()) == ".xlsx":
            _write_sheet(table, draft)
        elif kind == ".jsonl":  # Without rows, pandas would write an empty line.
            lines = table.to_json(orient="records", lines=True, double_precision=15)
            draft.write_text(lines.lstrip(), "utf-8")
        elif kind == ".parquet":  # A column there has one type.
            mixed = {name: "string" for name in table if table[name].dtype == object}
            table.astype(mixed).to_parquet(draft, index=False)
        else:
            # Without the byte order mark, Excel takes UTF-8 for something else.
            _escaped(table, in_file=True, quote=True).to_csv(
                draft, sep="," if kind == ".csv" else "\t", encoding="utf-8-sig", **_CSV
            )
    tell(f"Wrote {len(table):,} row{'s' * (len(table) != 1)} to {path}.")
