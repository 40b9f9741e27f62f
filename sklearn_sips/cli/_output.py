"""Tables, on standard output or in a file. Users' names stay text in all of them."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from .._files import replacing
from ._terminal import printable, tell

_LIBRARIES = {".csv": None, ".tsv": None, ".xlsx": "openpyxl", ".parquet": "pyarrow"}
_SHEET_ROWS, _SHEET_DIGITS = 2**20, 15


def check_path(
    path: Path, force: bool, remedy: str = "pass --force to replace it"
) -> None:
    """Refuse, before any work, a path that could not or should not be written."""
    if path.is_dir() or (path.exists() and not force):
        remedy = "it is a folder" if path.is_dir() else remedy
        raise ValueError(f"{path} already exists; {remedy}.")
    if not path.parent.is_dir():
        raise ValueError(f"{path} is in no existing folder.")
    if not os.access(path.parent, os.W_OK):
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


def _as_text(table: pd.DataFrame, guard: bool = False) -> pd.DataFrame:
    """With control characters escaped; if `guard`, nothing starts like a formula."""

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        return "'" * (guard and value.lstrip().startswith(tuple("=+-@"))) + printable(
            value
        )

    return table.assign(
        **{
            name: table[name].map(cell)
            for name in table
            if table[name].dtype.kind not in "biuf"
        }
    )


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
    for row in _as_text(table).astype(object).itertuples(index=False):
        sheet.append(list(map(cell, row)))
    book.save(path)


def write_table(table: pd.DataFrame, path: Path | None) -> None:
    if path is None:
        if sys.stdout.isatty() and len(table):
            print(
                _as_text(table).to_string(
                    index=False, na_rep="", float_format="{:.4g}".format
                )
            )
        else:
            _as_text(table, guard=True).to_csv(
                sys.stdout,
                sep="\t",
                index=False,
                float_format="%.6g",
                lineterminator="\n",
            )
        return
    with replacing(path) as draft:
        if (kind := path.suffix.lower()) == ".xlsx":
            _write_sheet(table, draft)
        elif kind == ".parquet":  # A column there has one type.
            table.astype(
                {name: "string" for name in table if table[name].dtype == object}
            ).to_parquet(draft, index=False)
        else:
            # Without the byte order mark, Excel takes UTF-8 for something else.
            sep, text = "," if kind == ".csv" else "\t", _as_text(table, guard=True)
            text.to_csv(
                draft, sep=sep, index=False, float_format="%.6g", encoding="utf-8-sig"
            )
    tell(f"Wrote {len(table):,} row{'s' * (len(table) != 1)} to {path}.")
