"""pandas tables as arrays, which outlast pandas's own pickles."""

from datetime import timezone
from typing import Any, TypeAlias
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
from pandas.arrays import IntervalArray, SparseArray

_Table: TypeAlias = pd.DataFrame | pd.Series | pd.Index


def dump_table(table: _Table) -> dict[str, Any]:
    if isinstance(table, pd.Index):
        return {"labels": _dump_index(table)}
    if isinstance(table, pd.Series):
        return {"index": _dump_index(table.index), "series": _dump_column(table)}
    state = {"index": _dump_index(table.index), "names": _dump_index(table.columns)}
    dtypes = set(table.dtypes)
    if (
        len(dtypes) == 1
        and isinstance(d := dtypes.pop(), np.dtype)
        and d.kind in "biuf"
    ):
        return {**state, "matrix": table.to_numpy()}  # It may have many columns.
    return {**state, "columns": [_dump_column(column) for _, column in table.items()]}


def load_table(state: dict[str, Any]) -> _Table:
    if "labels" in state:
        return _load_index(state["labels"])
    index = _load_index(state["index"])
    if "series" in state:
        return _load_column(state["series"]).set_axis(index)
    names = _load_index(state["names"])
    if "matrix" in state:
        return pd.DataFrame(state["matrix"], index, names)
    columns = dict(enumerate(map(_load_column, state["columns"])))
    frame = pd.DataFrame(columns, pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(names, axis=1)


def _dump_index(index: pd.Index) -> dict[str, Any]:
    if isinstance(index, pd.MultiIndex):
        levels = map(index.get_level_values, range(index.nlevels))
        return {"levels": list(map(_dump_column, levels))}
    return _dump_column(index)


def _load_index(state: dict[str, Any]) -> pd.Index:
    if "levels" in state:
        return pd.MultiIndex.from_arrays(list(map(_load_column, state["levels"])))
    column = _load_column(state)
    return pd.Index(column, column.dtype, tupleize_cols=False)


def _dump_column(column: pd.Series | pd.Index) -> dict[str, Any]:
    dtype, array = column.dtype, column.array
    state = {"name": column.name, "dtype": str(dtype)}
    if isinstance(dtype, np.dtype):
        return state | {"values": column.to_numpy()}
    if isinstance(dtype, pd.CategoricalDtype):
        return state | {
            "codes": array.codes,
            "categories": _dump_column(dtype.categories),
            "ordered": bool(dtype.ordered),
        }
    if isinstance(dtype, pd.SparseDtype):
        return state | {
            "size": len(column),
            "at": array.sp_index.to_int_index().indices,
            "values": array.sp_values,
            "fill_value": dtype.fill_value,
        }
    if isinstance(dtype, pd.IntervalDtype):
        bounds = [_dump_column(array.left), _dump_column(array.right)]
        return state | {"bounds": bounds, "closed": array.closed}
    if isinstance(dtype, pd.PeriodDtype):
        return state | {"ordinals": array.asi8}
    if isinstance(dtype, pd.DatetimeTZDtype):
        return state | {
            "utc": array.tz_convert(None).to_numpy(),
            "zone": _name_of(dtype.tz),
        }
    try:
        pd.api.types.pandas_dtype(str(dtype))
    except (NotImplementedError, TypeError):  # pandas cannot read every type's name.
        state["dtype"] = "object"
    as_text = dtype.kind in "Mm" and state["dtype"] != "object"
    values = column.astype("string") if as_text else column
    return state | {"values": values.to_numpy(dtype=object, na_value=None)}


def _name_of(zone: Any) -> str:
    """One that pandas knows. A zone that has none is stored as UTC."""
    if (offset := zone.utcoffset(None)) is not None:
        return str(timezone(offset))
    in_file = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    name = getattr(zone, "key", None) or getattr(zone, "zone", in_file)
    return name if name in available_timezones() else "UTC"


def _load_column(state: dict[str, Any]) -> pd.Series:
    values, dtype = state.get("values"), None
    if "codes" in state:
        categories = _load_column(state["categories"])
        values = pd.Categorical.from_codes(state["codes"], categories, state["ordered"])
    elif "at" in state:
        dense = np.full(state["size"], state["fill_value"], state["values"].dtype)
        dense[state["at"]] = values
        values = SparseArray(dense, fill_value=state["fill_value"])
    elif "bounds" in state:
        bounds = map(_load_column, state["bounds"])
        values = IntervalArray.from_arrays(*bounds, closed=state["closed"])
    elif "ordinals" in state:
        values = pd.arrays.PeriodArray(state["ordinals"], state["dtype"])
    elif "utc" in state:
        values = pd.DatetimeIndex(state["utc"], tz="UTC").tz_convert(state["zone"])
    else:
        # Before pandas 3, "str" would turn a missing value into the text "None".
        is_old = state["dtype"] == "str" and pd.__version__.startswith("2.")
        dtype = object if is_old else state["dtype"]
    return pd.Series(values, dtype=dtype, name=state["name"])
