"""Other libraries' data frames as those of pandas, if there is room for them."""

import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from ..utils._memory import check_memory

_ONLY_SPECTRAL = "only the fit of an embedding's spectral encoder runs on a cluster"


def check_room_for(n_rows: int) -> None:
    """Raise a MemoryError if so many rows cannot be made into a graph."""
    check_memory(
        110 * n_rows,
        f"A graph of {n_rows:,} rows",
        "Fit on a part of it, or with encoder='spectral' on a Dask cluster.",
    )


def is_dask_frame(X: object) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "columns")


def before_gathering(n_rows: int, cause: str) -> None:
    """Refuse a Dask DataFrame that would not fit here, and warn of any other."""
    try:
        check_room_for(n_rows)
    except MemoryError as error:
        raise MemoryError(
            f"The Dask collection would have to be gathered, as {cause}. {error}"
        ) from None
    warnings.warn(
        f"The {n_rows:,} rows of a Dask DataFrame or array are gathered into this "
        f"process, as {cause}.",
        stacklevel=4,
    )


def as_frame(X: Any, cause: str = _ONLY_SPECTRAL) -> Any:
    """`cause` is why a Dask DataFrame cannot stay where it is."""
    if is_dask_frame(X):
        before_gathering(len(X), cause)
        X = X.compute()
        # Partitions that have no index of their own each count from 0.
        return X if X.index.is_unique else X.reset_index(drop=True)
    if hasattr(X, "__dask_graph__") and np.ndim(X) == 2:
        if np.isnan(n_rows := X.shape[0]):
            raise TypeError("A Dask array needs compute_chunk_sizes() to be read.")
        before_gathering(n_rows, "a Dask array is not fitted on a cluster")
        return X.compute()
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "collect"):
        raise TypeError("This is a lazy frame. Pass what its collect() gives.")
    if hasattr(X, "columns"):
        # Column by column, so that ids never become floats.
        names = getattr(X, "column_names", X.columns)
        X = pd.DataFrame({name: _as_column(X[name]) for name in names})
    return X


def _as_column(column: Any) -> Any:
    """NumPy knows no categories or time zones, and makes any id of a missing one."""
    if hasattr(column, "to_pandas") and find_spec("pyarrow"):
        return column.to_pandas()
    return np.asarray(column)
