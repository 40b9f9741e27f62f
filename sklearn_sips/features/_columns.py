"""The automatic transformer: a table of attributes as numbers.

It keeps only vocabularies and medians, from which scikit-learn's transformers are made
when they are needed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from ..graph import hashed

_TEXT_OPTIONS = {"token_pattern": r"\w+", "sublinear_tf": True, "use_idf": False}
_NUMBERS = "integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?"
# Strings are text, and not categories, if they average more words than this.
_MAX_WORDS = 2


@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    """The column at `position`, read as the `kind` of thing that it holds.

    `values` are the vocabulary of a "category", "tags" or "text". For a "number" or a
    "date" they are the median, which fills its gaps. "missing" marks those gaps.
    """

    kind: str
    position: int
    values: pd.Index

    @cached_property
    def _lookup(self) -> pd.Index:
        return hashed(self.values.copy(deep=True))

    def names(self, name: str) -> list[str]:
        """Those of the columns that it makes of one with this `name`."""
        if self.kind in ("number", "date"):
            return [name]
        parts = ["missing"] if self.kind == "missing" else self.values
        return [f"{name}_{part}" for part in parts]

    def __call__(self, column: pd.Series) -> Any:
        if self.kind == "missing":
            return sparse.csr_array(column.isna().to_numpy(float)[:, None])
        if self.kind in ("number", "date"):
            numbers = _as_numbers(column, self.kind)
            if len(self.values):
                numbers = np.where(np.isnan(numbers), self.values[0], numbers)
            return sparse.csr_array(numbers[:, None])
        if self.kind == "category" or not len(self.values):
            found = np.where(column.notna(), column.to_numpy(object), np.nan)
            codes = self._lookup.get_indexer(pd.Index(found, object))
            rows, shape = np.flatnonzero(codes >= 0), (len(column), len(self.values))
            return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), shape)
        # With a vocabulary, there is nothing left to fit.
        return _vectorizer(self.kind, self.values).fit_transform(_filled(column))


@dataclass(frozen=True, eq=False)
class TableEncoder:
    columns: list[ColumnEncoder]

    @classmethod
    def fit(cls, raw: Any) -> "TableEncoder | None":
        """None for features that are numbers already."""
        if sparse.issparse(raw):
            return None
        is_text = raw.ndim == 1 and infer_dtype(raw) == "string"
        if not (is_text or isinstance(raw, pd.DataFrame | pd.Series)):
            return None
        table = pd.DataFrame(raw)
        if all(map(is_numeric_dtype, table.dtypes)) and (
            all(isinstance(dtype, pd.SparseDtype) for dtype in table.dtypes)
            or not table.isna().to_numpy().any()
        ):
            return None
        columns = [
            ColumnEncoder(kind, at, pd.Index(values, object, tupleize_cols=False))
            for at, (_, column) in enumerate(table.items())
            for kind, values in _fit_column(
                column, "text" if is_text else _kind(column)
            )
        ]
        return cls(sorted(columns, key=lambda column: column.kind != "category"))

    def transform(self, raw: Any) -> sparse.csr_array:
        table, width = pd.DataFrame(raw), 1 + max(c.position for c in self.columns)
        if table.shape[1] != width:
            raise ValueError(
                f"The features have {table.shape[1]} columns, but the model was fitted "
                f"with {width}."
            )
        blocks = [encode(table.iloc[:, encode.position]) for encode in self.columns]
        return sparse.csr_array(sparse.hstack(blocks))

    def restricted_to(self, raw: Any) -> "TableEncoder":
        """The same columns, with blanks for the values that `raw` does not have."""
        table, columns = pd.DataFrame(raw), []
        for encode in self.columns:
            values = encode.values.to_numpy(object, copy=True)
            if encode.kind in ("category", "text", "tags"):
                counts = encode(table.iloc[:, encode.position]).sum(axis=0)
                for at in np.flatnonzero(np.ravel(counts) == 0):
                    values[at] = f"\0{at}"
            columns.append(replace(encode, values=pd.Index(values, object)))
        return TableEncoder(columns)


def _kind(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    present = column.dropna()
    found = infer_dtype(present)
    if is_numeric_dtype(column) or found in _NUMBERS or found.startswith("timedelta"):
        return "number"
    if found.startswith(("date", "period")):
        return "date"
    if present.map(pd.api.types.is_list_like).all():
        return "tags"
    if found != "string":
        raise ValueError(
            f"The feature column {column.name!r} has {found} values. Give it one type, "
            "such as numbers, strings or the dtype 'category'."
        )
    if present.str.fullmatch(_ISO_DATE).all():
        return "date"
    # A title may have a bar in it, but tags recur.
    if present.str.contains("|", regex=False).any():
        tags = present.map(_split_tags).explode()
        if tags.nunique() <= len(tags) / 2:
            return "tags"
    is_wordy = present.str.count(r"\w+").mean() > _MAX_WORDS
    return "text" if is_wordy else "category"


def _fit_column(column: pd.Series, kind: str) -> list[tuple[str, Any]]:
    if kind in ("number", "date"):
        numbers = _as_numbers(column, kind)
        present = numbers[np.isfinite(numbers)]
        median = float(np.median(present)) if len(present) else 0.0
        return [(kind, [median])] + [("missing", [])] * column.hasnans
    if kind == "category":
        return [(kind, pd.Categorical(column).astype(object)[_distinct(column)])]
    analyze = _vectorizer(kind).build_analyzer()
    return [
        (kind, sorted({word for cell in _filled(column) for word in analyze(cell)}))
    ]


def _distinct(column: pd.Series) -> Any:
    """The first row of each category, in their order; a gap is the last category."""
    codes = pd.Categorical(column).codes
    return np.unique(codes.astype(np.uint64), return_index=True)[1]


def _vectorizer(kind: str, vocabulary: Any = None) -> CountVectorizer:
    if kind == "tags":
        return CountVectorizer(analyzer=_split_tags, binary=True, vocabulary=vocabulary)
    return TfidfVectorizer(vocabulary=vocabulary, **_TEXT_OPTIONS)


def _split_tags(cell: Any) -> list[str]:
    parts = cell.split("|") if isinstance(cell, str) else cell
    return [tag for part in parts if (tag := str(part).strip())]


def _filled(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "")


def _as_numbers(column: pd.Series, kind: str) -> Any:
    """With NaN for gaps; dates and durations are in days."""
    try:
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.start_time
        if kind == "date":
            dates = pd.to_datetime(column, utc=True, format="ISO8601")
            column = dates - pd.Timestamp(0, unit="s", tz="UTC")
        if infer_dtype(column).startswith("timedelta"):
            column = pd.to_timedelta(column) / pd.Timedelta(days=1)
        return column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The feature column {column.name!r} must hold {kind}s: {error}"
        ) from None
