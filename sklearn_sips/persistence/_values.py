"""The data that users pass as parameters, taken apart and put together again."""

import datetime
import io
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from decimal import Decimal
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..utils._torch import tensor_values
from ._pandas import dump_table, load_table

SCALARS = type(None), bool, int, float, str
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "Decimal": Decimal,
}
_COLLECTIONS = {cls.__name__: cls for cls in (tuple, set, frozenset, bytes)}
_SPARSE = {
    f"{layout}_{kind}": getattr(sparse, f"{layout}_{kind}")
    for layout in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
    for kind in ("array", "matrix")
}
_BIT_GENERATORS = {cls.__name__: cls for cls in np.random.BitGenerator.__subclasses__()}


def describe(value: Any) -> tuple[str, dict[str, Any]] | None:
    """A key of `BUILDERS`, and the arguments that rebuild `value`; or None."""
    cls = type(value)
    library = cls.__module__.partition(".")[0]
    if cls in _COLLECTIONS.values():
        return "collection", {"kind": cls.__name__, "items": list(value)}
    if cls in (dict, defaultdict, OrderedDict, Counter):
        return "dict", {"keys": list(value), "values": list(value.values())}
    if cls is range:
        return "range", {"bounds": [value.start, value.stop, value.step]}
    if cls is datetime.timedelta:
        return "timedelta", {"parts": [value.days, value.seconds, value.microseconds]}
    if cls in (datetime.date, datetime.datetime, Decimal):
        return "text", {"kind": cls.__name__, "text": str(value)}
    if library == "numpy":
        return _describe_numpy(value)
    if library == "scipy":
        return _describe_scipy(value)
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index):
        return "pandas", {"table": dump_table(value)}
    if value is pd.NA:
        return "NA", {}
    if library == "pandas" and pd.api.types.is_scalar(value):
        if (column := pd.Series([value])).dtype != object:
            return "item", {"array": column}
    elif library == "torch" and cls.__name__ in ("Tensor", "Parameter"):
        return "tensor", {"values": tensor_values(value)}
    elif library == "torch" and cls.__name__ == "device":
        return "device", {"name": str(value)}
    elif library == "polars" and cls.__name__ in ("DataFrame", "Series"):
        is_series = cls.__name__ == "Series"
        data = (value.to_frame() if is_series else value).write_ipc(None).getvalue()
        return "polars", {"ipc": np.frombuffer(data, np.uint8), "is_series": is_series}
    elif library == "pyarrow" and cls.__name__ == "Table":
        with import_module("pyarrow.ipc").new_file(
            sink := io.BytesIO(), value.schema
        ) as f:
            f.write_table(value)
        return "arrow", {"ipc": np.frombuffer(sink.getvalue(), np.uint8)}
    return None


def _describe_numpy(value: Any) -> tuple[str, dict[str, Any]] | None:
    if isinstance(value, np.generic):
        return "item", {"array": np.array([value])}
    if isinstance(value, np.ma.MaskedArray):
        mask, data = np.ma.getmaskarray(value), value.data.copy()
        data[mask] = 0  # What lies under the mask was never set.
        return "masked", {"data": data, "mask": mask}
    if type(value) is np.ndarray:
        return "objects", {"items": list(value.flat), "shape": list(value.shape)}
    if isinstance(value, np.matrix):
        return "matrix", {"values": np.asarray(value)}
    if isinstance(value, np.random.RandomState):
        return "random", {"state": value.get_state(legacy=False), "is_legacy": True}
    if isinstance(value, np.random.Generator):
        return "random", {"state": value.bit_generator.state, "is_legacy": False}
    return None


def _describe_scipy(value: Any) -> tuple[str, dict[str, Any]] | None:
    if type(value) in _SPARSE.values():
        rows = value.tocsr()
        parts = rows.data, rows.indices, rows.indptr
        kind = type(value).__name__
        return "sparse", {"kind": kind, "parts": parts, "shape": value.shape}
    family = getattr(value, "dist", None)
    for name, known in vars(import_module("scipy.stats")).items() if family else ():
        if type(known) is type(family) and type(known).__name__.endswith("_gen"):
            return "distribution", {
                "name": name,
                "args": value.args,
                "kwds": value.kwds,
            }
    return None


def _objects(items: list[Any], shape: list[int]) -> Any:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _random(state: dict[str, Any], is_legacy: bool) -> Any:
    bits = _BIT_GENERATORS[state["bit_generator"]]()
    if not is_legacy:
        bits.state = state
        return np.random.Generator(bits)
    (generator := np.random.RandomState(bits)).set_state(state)
    return generator


def _sparse(kind: str, parts: tuple[Any, ...], shape: tuple[int, ...]) -> Any:
    # SciPy sorts indices in place, which a memory map would not allow.
    parts = tuple(np.require(part, requirements="W") for part in parts)
    rows = sparse.csr_array(parts, shape)
    rows.check_format()
    return _SPARSE[kind](rows)


def _polars(ipc: Any, is_series: bool) -> Any:
    table = import_module("polars").read_ipc(ipc.tobytes())
    return table.to_series() if is_series else table


def _distribution(name: str, args: tuple[Any, ...], kwds: dict[str, Any]) -> Any:
    return getattr(import_module("scipy.stats"), name).freeze(*args, **kwds)


BUILDERS: dict[str, Callable[..., Any]] = {
    "collection": lambda kind, items: _COLLECTIONS[kind](items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "range": lambda bounds: range(*bounds),
    "timedelta": lambda parts: datetime.timedelta(*parts),
    "text": lambda kind, text: _FROM_TEXT[kind](text),
    "item": lambda array: array[0],
    "masked": lambda data, mask: np.ma.MaskedArray(data, mask),
    "objects": _objects,
    "matrix": lambda values: values.view(np.matrix),
    "random": _random,
    "sparse": _sparse,
    "distribution": _distribution,
    "pandas": lambda table: load_table(table),
    "NA": lambda: pd.NA,
    "tensor": lambda values: import_module("torch").tensor(values),
    "device": lambda name: import_module("torch").device(name),
    "polars": _polars,
    "arrow": lambda ipc: (
        import_module("pyarrow.ipc").open_file(ipc.tobytes()).read_all()
    ),
}
