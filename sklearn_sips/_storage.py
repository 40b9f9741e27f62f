"""Cloning and storing estimators: plain arrays, under a format version."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, SupportsIndex, TypeVar

import pandas as pd
from sklearn.base import BaseEstimator

from ._dask import send_ahead, ticket_for
from ._tables import dump_table, load_table

#: Raise this when the stored state changes, and migrate older states on loading.
FORMAT_VERSION = 2

_Class = TypeVar("_Class", bound=type)
_Estimator = TypeVar("_Estimator")


def public(module: str) -> Callable[[_Class], _Class]:
    """Have a class stored under its public import path, not that of its file."""

    def rename(cls: _Class) -> _Class:
        cls.__module__ = module
        return cls

    return rename


def shallow_copy(estimator: _Estimator, **attributes: Any) -> _Estimator:
    """A copy with some attributes replaced, which shares all the others."""
    twin = object.__new__(type(estimator))
    vars(twin).update(vars(estimator), **attributes)
    return twin


class StoredEstimator(BaseEstimator):
    """An estimator whose ``_model`` is stored through ``_dump`` and ``_load``."""

    #: Parameters that hold data. They are never modified, so clones share them.
    _shared_parameters: ClassVar[tuple[str, ...]] = ()
    #: The fitted attributes that ``_load`` sets. All others are stored as they are.
    _rebuilt: ClassVar[tuple[str, ...]] = ()

    def _dump(self) -> dict[str, Any]:
        raise NotImplementedError

    def _load(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def _forget(self) -> None:
        self.__dict__ = {
            # skops cannot open a Timedelta of pandas.
            name: value.to_pytimedelta() if isinstance(value, pd.Timedelta) else value
            for name, value in vars(self).items()
            if name != "_model" and not name.endswith("_")
        }

    def __sklearn_clone__(self) -> Self:
        light = shallow_copy(self, **dict.fromkeys(self._shared_parameters))
        twin: Self = super(StoredEstimator, light).__sklearn_clone__()
        for name in self._shared_parameters:
            setattr(twin, name, getattr(self, name))
            send_ahead(getattr(self, name))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        attributes = {
            name: value
            for name, value in vars(self).items()
            if name != "_model" and name not in self._rebuilt
        }
        tables = {
            name: dump_table(attributes.pop(name))
            for name in self._shared_parameters
            if isinstance(attributes[name], pd.DataFrame | pd.Series)
        }
        return {
            "format_version": FORMAT_VERSION,
            "attributes": attributes,
            "tables": tables,
            "model": self._dump() if hasattr(self, "_model") else None,
        }

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if hasattr(self, "_model"):
            return super().__reduce_ex__(protocol)
        # Unfitted, it keeps its very data, which joblib shares between a search's fits.
        light = shallow_copy(self, **dict.fromkeys(self._shared_parameters))
        reduced: Any = object.__reduce_ex__(light, protocol)
        for name in self._shared_parameters:
            reduced[2]["attributes"][name] = ticket_for(getattr(self, name))
        return reduced

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format "
                f"{state['format_version']} by a newer sklearn_sips; this one reads "
                f"formats up to {FORMAT_VERSION}. Upgrade sklearn_sips to open it."
            )
        self.__dict__.update(state["attributes"])
        self.__dict__.update({k: load_table(v) for k, v in state["tables"].items()})
        if state["model"] is not None:
            self._load(state["model"])
