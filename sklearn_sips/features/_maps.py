"""Node features: from what users have to scaled rows that an encoder can take."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from ..graph import show_ids
from ..utils._memory import check_memory, chunks
from ..utils._typing import Floats
from ._columns import TableEncoder
from ._tables import FeatureTable

Matrix: TypeAlias = NDArray[np.float32] | sparse.csr_array

# With a smaller share of non-zero entries than this, features are kept sparse.
_SPARSE_SHARE = 0.2
# Beyond this, a network in single precision could overflow.
_MAX_SCALED = 1e9
# Dense features are converted this many entries at a time.
_CHUNK = 2**22


@dataclass(frozen=True)
class FeatureMap:
    """The fitted steps from raw rows to an encoder's input: (x − center) · scale.

    `columns` are the names of a DataFrame's columns, if it was one. `output` is
    the ``transform_output`` setting that the transformer was fitted under.
    """

    transformer: Any
    columns: list[Any] | None
    center: Floats
    scale: Floats
    is_sparse: bool
    output: str = "default"

    @classmethod
    def fit(
        cls, table: FeatureTable, ids: np.ndarray, transformer: Any
    ) -> "FeatureMap":
        """Fit on the rows of `ids` alone."""
        raw = table.select(ids)
        output = "default" if transformer is None else get_config()["transform_output"]
        is_automatic = transformer is None
        transformer = TableEncoder.fit(raw) if is_automatic else clone(transformer)
        _check_texts(raw, transformer, table.name)
        numbers = raw
        with config_context(transform_output=output):
            if hasattr(transformer, "fit_transform"):
                numbers = transformer.fit_transform(raw)
            elif transformer is not None:
                fitted = transformer if is_automatic else transformer.fit(raw, None)
                numbers = fitted.transform(raw)
        matrix = _as_matrix(numbers, ids, table.name)
        columns = list(raw.columns) if isinstance(raw, pd.DataFrame) else None
        return cls(transformer, columns, *_scaling(matrix), output)

    def __call__(self, table: FeatureTable, ids: np.ndarray) -> Matrix:
        """The encoder's input for `ids`."""
        matrix = self.numbers(table, ids)
        self._check_range(matrix, ids, table.name)
        step = max(1, _CHUNK // matrix.shape[1])
        if self.is_sparse and sparse.issparse(matrix):
            step = len(ids)
        parts = [self._scaled(matrix[i : i + step]) for i in range(0, len(ids), step)]
        return (
            sparse.vstack(parts, format="csr") if self.is_sparse else np.vstack(parts)
        )

    def names(self) -> list[str]:
        """Those of the `numbers`, if no transformer of the user's makes them."""
        if self.transformer is None:
            return list(
                map(str, self.columns or [f"x{i}" for i in range(len(self.scale))])
            )
        given = self.columns or ["x0"]
        return [
            n for c in self.transformer.columns for n in c.names(str(given[c.position]))
        ]

    def numbers(self, table: FeatureTable, ids: np.ndarray) -> Any:
        """The features of `ids` before they are scaled."""
        raw = table.select(ids)
        if self.columns is not None and isinstance(raw, pd.DataFrame):
            raw = self._aligned(raw, table.name)
        _check_texts(raw, self.transformer, table.name)
        with config_context(transform_output=self.output):
            numbers = (
                self.transformer.transform(raw) if self.transformer is not None else raw
            )
        matrix = _as_matrix(numbers, ids, table.name)
        if matrix.shape[1] != len(self.scale):
            raise ValueError(
                f"{table.name} gives {matrix.shape[1]} features, but the model was "
                f"fitted with {len(self.scale)}."
            )
        return matrix

    def restricted_to(self, table: FeatureTable) -> "FeatureMap":
        """Without the words and categories that no row of `table` has."""
        if not isinstance(self.transformer, TableEncoder):
            return self
        raw = table.data
        raw = self._aligned(raw, table.name) if isinstance(raw, pd.DataFrame) else raw
        return replace(self, transformer=self.transformer.restricted_to(raw))

    def _check_range(self, matrix: Any, ids: np.ndarray, name: str) -> None:
        size = np.empty(len(ids))
        for chunk in chunks(len(ids)):
            with np.errstate(over="ignore"):
                size[chunk] = abs(matrix[chunk].astype(np.float64)) @ self.scale
        if (far := size > _MAX_SCALED * (1 + np.abs(self.center) @ self.scale)).any():
            raise ValueError(
                f"{name} has values over a billion times those of the linked nodes, "
                f"for the nodes {show_ids(ids[far])}. Check their unit, or clip them."
            )

    def _aligned(self, raw: pd.DataFrame, name: str) -> pd.DataFrame:
        if list(raw.columns) == self.columns:
            return raw
        differing = set(raw.columns).symmetric_difference(self.columns or [])
        if differing:
            raise ValueError(
                f"{name} must have the columns that the model was fitted with; these "
                f"differ: {show_ids(sorted(differing, key=str))}."
            )
        return raw[self.columns]

    def _scaled(self, block: Any) -> Matrix:
        if not self.is_sparse:
            block = block.toarray() if sparse.issparse(block) else block
            return ((block - self.center) * self.scale).astype(np.float32)
        ones = sparse.csr_array(np.ones((block.shape[0], 1)))
        block = sparse.csr_array(block, dtype=np.float64)
        block = (block - ones @ sparse.csr_array(self.center[None])).tocsr()
        block.data *= self.scale[block.indices]
        block.eliminate_zeros()
        # Long and short documents should weigh alike. Unlike dividing by the length,
        # this can be undone, so nothing is lost.
        shrink = np.sqrt(2 / (1 + (block * block).sum(axis=1)))
        block.data *= np.repeat(shrink, np.diff(block.indptr))
        return block.astype(np.float32)


def _check_texts(raw: Any, transformer: Any, name: str) -> None:
    is_text = isinstance(transformer, CountVectorizer)
    if is_text and isinstance(raw, pd.Series) and raw.hasnans:
        raise ValueError(
            f"{name} has no text for the nodes {show_ids(raw.index[raw.isna()])}. "
            "Fill it in, for example with fillna('')."
        )


def _as_matrix(numbers: Any, ids: np.ndarray, name: str) -> Any:
    """A finite two-dimensional array or CSR matrix, copied only if it must be."""
    if isinstance(numbers, pd.Series):
        numbers = numbers.to_frame()
    if isinstance(numbers, pd.DataFrame):
        numbers = _frame_values(numbers, name)
    if sparse.issparse(numbers):
        matrix = sparse.csr_array(numbers, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
    else:
        matrix = np.asarray(numbers).reshape(len(numbers), -1)
        if matrix.dtype.kind not in "biuf":
            try:
                matrix = matrix.astype(np.float64)
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"{name} must be numbers, or need a feature transformer: {error}."
                ) from None
    if matrix.shape[0] != len(ids) or not matrix.shape[1]:
        raise ValueError(
            f"{name} must give one row of features for each of {len(ids)} nodes; got "
            f"shape {matrix.shape}."
        )
    if not sparse.issparse(matrix):
        matrix = _sparse_if_mostly_zero(matrix)
    with np.errstate(invalid="ignore"):
        bad = ~np.isfinite(matrix.sum(axis=1, dtype=np.float64))
    if bad.any():
        raise ValueError(
            f"{name} has NaN or infinite values for the nodes {show_ids(ids[bad])}. "
            "Replace them. A DataFrame's gaps are filled for you, if it had some in "
            "fit and there is no feature transformer."
        )
    return matrix


def _sparse_if_mostly_zero(matrix: np.ndarray) -> Any:
    """Scaling a dense bag of words would take as long as a short fit."""
    is_set = matrix != 0
    if np.count_nonzero(is_set) >= _SPARSE_SHARE / 4 * matrix.size:
        return matrix
    at = np.divmod(np.flatnonzero(is_set), matrix.shape[1])
    return sparse.csr_array((matrix[at].astype(np.float64), at), shape=matrix.shape)


def _frame_values(frame: pd.DataFrame, name: str) -> Any:
    if len(frame.columns) and all(
        isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in frame.dtypes
    ):
        return frame.sparse.to_coo()
    other = [c for c, t in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(t)]
    if other:
        raise ValueError(
            f"{name} has columns that are not numbers: {show_ids(other)}. They were "
            "numbers in fit, or the feature transformer has to make them so."
        )
    advice = "Pass a sparse matrix, or fewer columns."
    check_memory(16 * frame.size, f"Converting {name} of shape {frame.shape}", advice)
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _scaling(matrix: Any) -> tuple[Floats, Floats, bool]:
    """Centres and scales that give rows of about unit length, in any units.

    A column that is mostly non-zero is standardised. One that is mostly zero keeps
    its zeros, and is weighted by its inverse document frequency, so that rare words
    count for more but are not blown up as standardising would.
    """
    n_rows, n_columns = matrix.shape
    if sparse.issparse(matrix):
        count = np.bincount(matrix.indices[matrix.data != 0], minlength=n_columns)
    else:
        count = np.count_nonzero(matrix, axis=0)
    is_full = count > n_rows / 2
    center = np.where(is_full, matrix.sum(axis=0, dtype=np.float64) / n_rows, 0.0)
    if sparse.issparse(matrix):
        squares = np.bincount(
            matrix.indices, (matrix.data - center[matrix.indices]) ** 2, n_columns
        )
        squares = (
            squares
            + (n_rows - np.bincount(matrix.indices, minlength=n_columns)) * center**2
        )
    else:
        step = max(1, _CHUNK // n_columns)
        blocks = (matrix[i : i + step] - center for i in range(0, n_rows, step))
        squares = np.sum([np.square(block).sum(axis=0) for block in blocks], axis=0)

    size = np.sqrt(squares / np.where(is_full, n_rows, count.clip(min=1)))
    varies = size > 1e-12 * np.abs(center)
    rarity = np.where(is_full, 1.0, np.log2(n_rows / count.clip(min=1)))
    scale = np.divide(rarity, size, out=np.zeros(n_columns), where=varies)
    if varies.any():
        scale /= np.sqrt((squares * scale**2).sum() / n_rows)
    return center, scale, bool(count.sum() < _SPARSE_SHARE * n_rows * n_columns)


FeatureMaps = tuple[FeatureMap | None, FeatureMap | None]


def count_features(maps: FeatureMaps) -> tuple[int | None, ...]:
    """The width of each side's encoder input, or None without features."""
    return tuple(None if m is None else len(m.scale) for m in maps)
