"""The base of the estimators whose state is stored under a format version."""

from typing import Any, ClassVar, Self, SupportsIndex

from sklearn.base import BaseEstimator

from ..utils._records import shallow_copy
from . import _format
from ._codec import TreeEncoder
from ._migrations import opened
from ._requests import requests_of, set_requests, without_requests


class StoredEstimator(BaseEstimator):
    """An estimator that keeps what it has learnt in ``_model``."""

    #: The fitted attributes that ``_load`` sets. All others are stored as they are.
    _rebuilt: ClassVar[tuple[str, ...]] = ()
    _model: Any

    def _dump(self) -> Any:
        """What is stored of ``_model``."""
        return self._model

    def _load(self, state: Any) -> None:
        """Become fitted, from what ``_dump`` gave."""
        self._model = state

    def _reset(self) -> None:
        """Become unfitted."""
        self.__dict__ = {
            name: value
            for name, value in vars(self).items()
            if name != "_model" and not name.endswith("_")
        }

    def _stored_state(self) -> dict[str, Any]:
        skipped = "_model", *self._rebuilt
        attributes = without_requests(vars(self))
        return {
            "attributes": {k: v for k, v in attributes.items() if k not in skipped},
            "requests": requests_of(self),
            "model": self._dump() if hasattr(self, "_model") else None,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state["attributes"])
        set_requests(self, state.get("requests"))
        if state["model"] is not None:
            self._load(state["model"])

    def __sklearn_clone__(self) -> Self:
        bare = shallow_copy(self)
        bare.__dict__ = without_requests(vars(self))
        twin: Self = super(StoredEstimator, bare).__sklearn_clone__()
        return set_requests(twin, requests_of(self))

    def __getstate__(self) -> dict[str, Any]:
        state = TreeEncoder().encode(self._stored_state())
        return {"format_version": _format.FORMAT_VERSION, **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _format.check_version(
            version := state["format_version"], f"This {type(self).__name__}"
        )
        self._restore(opened(state, version))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return _format.reduce_by_public_name(self, protocol)
