"""pandas tables as plain arrays, which outlast pandas's pickles and suit skops."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import SparseArray


def dump_table(table: pd.DataFrame | pd.Series) -> dict[str, Any]:
    if isinstance(table, pd.Series):
        return {"index": _dump_column(table.index), "series": _dump_column(table)}
    return {
        "index": _dump_column(table.index),
        "names": _dump_column(table.columns),
        "columns": [_dump_column(column) for _, column in table.items()],
    }


def load_table(state: dict[str, Any]) -> pd.DataFrame | pd.Series:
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
