"""Cloning and storing estimators: plain arrays, under a format version."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from pandas.arrays import SparseArray
from sklearn.base import BaseEstimator

from ._dask import redeem, send_ahead, ticket_for

#: Raise this when the stored state changes, and migrate older states on loading.
FORMAT_VERSION = 1

_Class = TypeVar("_Class", bound=type)


def public(module: str) -> Callable[[_Class], _Class]:
    """Have a class stored under its public import path, not that of its file."""

    def rename(cls: _Class) -> _Class:
        cls.__module__ = module
        return cls

    return rename


class StoredEstimator(BaseEstimator):
    """An estimator whose ``_model`` is stored through ``_dump`` and ``_load``."""

    #: Parameters that hold data. They are never modified, so clones share them.
    _shared_parameters: ClassVar[tuple[str, ...]] = ()

    def _dump(self) -> dict[str, Any]:
        raise NotImplementedError

    def _load(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def _with(self, **attributes: Any) -> Self:
        """A shallow copy with some attributes replaced."""
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self), **attributes)
        return twin

    def _unfitted_attributes(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name != "_model" and not name.endswith("_")
        }

    def _forget(self) -> None:
        self.__dict__ = self._unfitted_attributes()

    def __sklearn_clone__(self) -> Self:
        light = self._with(**dict.fromkeys(self._shared_parameters))
        twin: Self = super(StoredEstimator, light).__sklearn_clone__()
        for name in self._shared_parameters:
            setattr(twin, name, getattr(self, name))
            send_ahead(getattr(self, name))
        return twin

    def _fetch_shared(self) -> None:
        """On a Dask worker, swap tickets for the data that they stand for."""
        for name in self._shared_parameters:
            setattr(self, name, redeem(getattr(self, name)))

    def __getstate__(self) -> dict[str, Any]:
        attributes = self._unfitted_attributes()
        state = {"format_version": FORMAT_VERSION, "attributes": attributes}
        if not hasattr(self, "_model"):
            # It keeps its very arrays, which joblib shares between a search's fits.
            attributes |= {
                n: ticket_for(attributes[n]) for n in self._shared_parameters
            }
        else:
            state["model"] = self._dump()
            state["tables"] = {
                name: _dump_table(attributes.pop(name))
                for name in self._shared_parameters
                if isinstance(attributes[name], pd.DataFrame | pd.Series)
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format "
                f"{state['format_version']} by a newer sklearn_sips; this one reads "
                f"formats up to {FORMAT_VERSION}. Upgrade sklearn_sips to open it."
            )
        self.__dict__.update(state["attributes"])
        if "model" in state:
            self.__dict__.update(
                {k: _load_table(v) for k, v in state["tables"].items()}
            )
            self._load(state["model"])


def _dump_table(table: pd.DataFrame | pd.Series) -> dict[str, Any]:
    if isinstance(table, pd.Series):
        return {"index": _dump_column(table.index), "series": _dump_column(table)}
    return {
        "index": _dump_column(table.index),
        "names": _dump_column(table.columns),
        "columns": [_dump_column(column) for _, column in table.items()],
    }


def _load_table(state: dict[str, Any]) -> pd.DataFrame | pd.Series:
    index = pd.Index(_load_column(state["index"]))
    if "series" in state:
        return _load_column(state["series"]).set_axis(index)
    frame = pd.DataFrame(dict(enumerate(map(_load_column, state["columns"]))))
    return frame.set_axis(index).set_axis(
        pd.Index(_load_column(state["names"])), axis=1
    )


def _dump_column(column: pd.Series | pd.Index) -> dict[str, Any]:
    dtype = column.dtype
    state = {"name": column.name, "dtype": str(dtype)}
    if isinstance(dtype, pd.CategoricalDtype):
        categories = _dump_column(dtype.categories)
        return {
            **state,
            "codes": column.array.codes,
            "categories": categories,
            "ordered": bool(dtype.ordered),
        }
    if isinstance(dtype, pd.SparseDtype):
        return {
            **state,
            "size": len(column),
            "at": column.array.sp_index.to_int_index().indices,
            "values": column.array.sp_values,
            "fill_value": dtype.fill_value,
        }
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return {**state, "values": column.to_numpy()}
    try:
        pd.api.types.pandas_dtype(str(dtype))
    except (NotImplementedError, TypeError):  # pandas cannot read every type's name.
        state["dtype"] = "object"
    as_text = dtype.kind in "Mm" and state["dtype"] != "object"
    values = column.astype("string") if as_text else column
    return {**state, "values": values.to_numpy(dtype=object, na_value=None)}


def _load_column(state: dict[str, Any]) -> pd.Series:
    if "codes" in state:
        categories = _load_column(state["categories"])
        values = pd.Categorical.from_codes(state["codes"], categories, state["ordered"])
        return pd.Series(values, name=state["name"])
    values = state["values"]
    if "at" in state:
        fill = state["fill_value"]
        values = np.full(state["size"], fill, dtype=values.dtype)
        values[state["at"]] = state["values"]
        return pd.Series(SparseArray(values, fill_value=fill), name=state["name"])
    return pd.Series(values, dtype=state["dtype"], name=state["name"])
