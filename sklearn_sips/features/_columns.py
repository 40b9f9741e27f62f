"""The automatic transformer: text and categories as numbers, by plain vocabularies."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from ..persistence import record

_TEXT_OPTIONS = {"token_pattern": r"\w+", "sublinear_tf": True, "use_idf": False}


@record("ColumnEncoder")
@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    """The column at `position`, as a "number", a "category" or "text".

    `values` are its categories, or its vocabulary.
    """

    kind: str
    position: int
    values: pd.Index

    def __call__(self, column: pd.Series) -> Any:
        if self.kind == "text":
            vectorizer = TfidfVectorizer(vocabulary=self.values, **_TEXT_OPTIONS)
            return vectorizer.fit_transform(column)  # It has nothing left to fit.
        if self.kind == "category":
            codes = self.values.get_indexer(column.astype(object))
            rows, shape = np.flatnonzero(codes >= 0), (len(column), len(self.values))
            return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), shape)
        try:
            return sparse.csr_array(column.to_numpy(float, na_value=np.nan)[:, None])
        except (TypeError, ValueError):
            raise ValueError(
                f"The feature column {column.name!r} must be numbers, have the dtype "
                "'category', or go through a feature transformer."
            ) from None


@record("TableEncoder")
@dataclass(frozen=True, eq=False)
class TableEncoder:
    columns: list[ColumnEncoder]

    @classmethod
    def fit(cls, raw: Any) -> "TableEncoder | None":
        """TF-IDF for one column of text, and one-hot codes for categorical columns."""
        if raw.ndim == 1 and not _is_category(raw):
            if sparse.issparse(raw) or pd.api.types.infer_dtype(raw) != "string":
                return None
            words = TfidfVectorizer(**_TEXT_OPTIONS).fit(pd.Series(raw).dropna())
            return cls(
                [
                    ColumnEncoder(
                        "text", 0, pd.Index(words.get_feature_names_out(), object)
                    )
                ]
            )
        if not isinstance(raw, pd.DataFrame | pd.Series):
            return None
        dtypes = pd.DataFrame(raw).dtypes
        if not any(isinstance(dtype, pd.CategoricalDtype) for dtype in dtypes):
            return None
        categories, numbers = [], []
        for at, (_, column) in enumerate(pd.DataFrame(raw).items()):
            if _is_category(column):
                values = pd.Index(column.astype(object).unique(), object).sort_values()
                categories.append(ColumnEncoder("category", at, values))
            else:
                numbers.append(ColumnEncoder("number", at, pd.Index([], object)))
        return cls(categories + numbers)

    def restricted_to(self, raw: Any) -> "TableEncoder":
        """The same columns, but values that `raw` lacks are blanked and match
        nothing."""
        table, columns = pd.DataFrame(raw), []
        for encode in self.columns:
            values = encode.values.to_numpy(object, copy=True)
            if encode.kind in ("category", "text", "tags"):
                is_used = abs(encode(table.iloc[:, encode.position])).sum(axis=0) > 0
                for at in np.flatnonzero(~np.ravel(is_used)):
                    values[at] = f"\0{at}"
            columns.append(replace(encode, values=pd.Index(values, object)))
        return TableEncoder(columns)

    def transform(self, raw: Any) -> sparse.csr_array:
        table = pd.DataFrame(raw)
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"The features have {table.shape[1]} columns, but the model was fitted "
                f"with {len(self.columns)}."
            )
        blocks = [encode(table.iloc[:, encode.position]) for encode in self.columns]
        return sparse.csr_array(sparse.hstack(blocks))


def _is_category(column: Any) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)
