"""A user's node features, matched to node ids."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import sparse

from ..graph import NodeIndex, as_frame, check_ids, is_dask_frame, name_words, show_ids
from ..utils._memory import check_memory
from ..utils._torch import tensor_values

# The ids of fewer nodes may be a feature's values by chance.
_MANY_NODES = 10


@dataclass(frozen=True)
class FeatureTable:
    """A user's features, untouched, with the node id of each row."""

    data: Any
    index: NodeIndex
    name: str

    @classmethod
    def check(cls, data: Any, name: str) -> "FeatureTable | None":
        if data is None or isinstance(data, cls):
            return data
        if is_dask_frame(data) or hasattr(data, "collect"):
            data = as_frame(data, f"{name} have a row for each node")
        if isinstance(data, pd.DataFrame | pd.Series):
            ids = check_ids(data.index, f"The index of {name}").values()
            repeated = pd.unique(ids[data.index.duplicated()])
            if len(repeated):
                raise ValueError(f"The index of {name} repeats {show_ids(repeated)}.")
            _check_ids_are_the_index(data, name)
            return cls(data, NodeIndex(ids), name)
        _check_ids_are_the_index(data, name)
        if not sparse.issparse(data):
            if hasattr(data, "columns"):
                data = as_frame(data)
                if not all(map(is_numeric_dtype, data.dtypes)) or data.isna().any(
                    axis=None
                ):
                    return cls(data, NodeIndex(np.arange(len(data))), name)
            data = tensor_values(data) if hasattr(data, "detach") else np.asarray(data)
        if data.ndim not in (1, 2):
            raise ValueError(
                f"{name} must be an array or sparse matrix with one row per node, or a "
                f"DataFrame or Series indexed by node id; got shape {data.shape}."
            )
        # Before any id is made for its rows: it may be a view of something huge.
        if not sparse.issparse(data):
            advice = "Pass a sparse matrix, or fewer columns."
            check_memory(
                8 * data.size, f"Converting {name} of shape {data.shape}", advice
            )
        return cls(data, NodeIndex(np.arange(data.shape[0])), name)

    def check_index(self, nodes: np.ndarray) -> None:
        """Refuse row numbers as ids, if a column has each of the graph's `nodes`."""
        data, ids = self.data, self.index.ids
        if isinstance(data, np.ndarray) and data.ndim == 2:
            data = pd.DataFrame(data[:, :1])
        if not isinstance(data, pd.DataFrame) or data.index.name or ids.dtype == object:
            return
        for label, column in _columns(data):
            if (
                len(nodes) >= _MANY_NODES
                and _may_be_ids(column)
                and _as_text(nodes).isin(_as_text(column)).all()
                and not _as_text(column).equals(_as_text(ids))
            ):
                raise _ids_in_a_column(self.data, self.name, label)

    def require(self, ids: np.ndarray) -> None:
        """Raise unless every one of `ids` has a row."""
        missing = ids[self.index.find(ids) < 0]
        if len(missing):
            raise ValueError(
                f"{self.name} has no row for the nodes {show_ids(missing)}. "
                f"{self.hint()} Every node needs a row, in partial_fit too."
            )

    def without(self, ids: np.ndarray) -> "FeatureTable":
        """A copy that has no trace of the rows of `ids`."""
        kept = self.index.ids[NodeIndex(ids).find(self.index.ids) < 0]
        if len(kept) == len(self.index):
            return self
        data = self.select(kept)
        if hasattr(data, "iloc"):
            table = pd.DataFrame(data).set_axis(pd.Index(kept, name=data.index.name))
            for at, (_, column) in enumerate(table.items()):
                if isinstance(column.dtype, pd.CategoricalDtype):
                    table.isetitem(at, column.cat.remove_unused_categories())
            data = table if data.ndim == 2 else table.iloc[:, 0].rename(data.name)
        return FeatureTable(data, NodeIndex(kept), self.name)

    def as_parameter(self) -> Any:
        """The data, if its rows' ids can be told from it alone."""
        is_by_row = np.array_equal(self.index.ids, np.arange(len(self.index)))
        return self.data if is_by_row or hasattr(self.data, "iloc") else self

    def hint(self) -> str:
        """How rows are matched to nodes."""
        if hasattr(self.data, "iloc"):
            return f"Its index is taken for the ids: {show_ids(self.index.ids)}."
        return "Row i of an array is node i; for other ids, index a DataFrame by them."

    def select(self, ids: np.ndarray) -> Any:
        """The rows of `ids`, in the user's own container."""
        self.require(ids)
        rows = self.index.find(ids)
        data = self.data.tocsr() if sparse.issparse(self.data) else self.data
        if np.array_equal(rows, np.arange(len(self.index))):
            return data
        return data.iloc[rows] if hasattr(data, "iloc") else data[rows]


def _columns(data: Any) -> Iterator[tuple[Any, pd.Index]]:
    """The label and the values of each column of a table of any library."""
    if isinstance(data, pd.DataFrame):
        return ((label, pd.Index(column)) for label, column in data.items())
    labels = getattr(data, "column_names", getattr(data, "columns", ()))
    labels = () if isinstance(data, pd.Series) else labels
    return ((label, pd.Index(np.asarray(data[label]))) for label in labels)


def _as_text(ids: Any) -> pd.Index:
    """So that 7, 7.0 and "7" are alike."""
    return pd.Index(ids).astype(str).str.removesuffix(".0")


def _may_be_ids(column: pd.Index) -> bool:
    kinds = "integer", "floating", "string", "categorical"
    return column.inferred_type in kinds and column.is_unique


def _ids_in_a_column(data: Any, name: str, label: Any) -> ValueError:
    table = name if isinstance(data, pd.DataFrame) else f"pandas.DataFrame({name})"
    table = f"{name}.to_pandas()" if hasattr(data, "to_pandas") else table
    return ValueError(
        f"{name} is matched to nodes by its index, but its ids seem to be in a column. "
        f"Pass {table}.set_index({label!r}) or, if that column is a feature, name the "
        "index with rename_axis."
    )


def _check_ids_are_the_index(data: Any, name: str) -> None:
    """A table read from a file has its ids in a column, and row numbers as index."""
    is_pandas = isinstance(data, pd.DataFrame)
    if is_pandas and (data.index.name or not isinstance(data.index, pd.RangeIndex)):
        return
    for label, column in _columns(data):
        if name_words(str(label)).rpartition(" ")[2] in ("id", "node"):
            rows = data.index if is_pandas else range(len(column))
            if _may_be_ids(column) and column.tolist() != list(rows):
                raise _ids_in_a_column(data, name, label)
