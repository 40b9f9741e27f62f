"""Changes to one estimator take turns, so that none is lost."""

from collections.abc import Callable
from functools import wraps
from threading import Lock, RLock
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

_Method = TypeVar("_Method", bound=Callable[..., Any])

# Beside the estimators, since a lock cannot be copied or stored.
_LOCKS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_GUARD = Lock()


def one_at_a_time(method: _Method) -> _Method:
    @wraps(method)
    def locked(self: Any, *args: Any, **kwargs: Any) -> Any:
        with _GUARD:
            lock = _LOCKS.setdefault(self, RLock())
        with lock:
            return method(self, *args, **kwargs)

    return cast(_Method, locked)
