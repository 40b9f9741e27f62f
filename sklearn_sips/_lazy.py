"""Parts of a fitted model that are computed when they are first read."""

from collections.abc import Callable
from threading import Lock
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """A value that `compute` gives, once. A pickle or a copy has the value itself."""

    _value: T

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute: Callable[[], T] | None = compute
        self._lock = Lock()

    def get(self) -> T:
        with self._lock:
            if self._compute is not None:
                # The function goes, and with it whatever it was computed from.
                self._value, self._compute = self._compute(), None
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return value_of, (self.get(),)


def value_of(given: Lazy[T] | T) -> T:
    return given.get() if isinstance(given, Lazy) else given


class LazyField(Generic[T]):
    """A dataclass's field that may be given a `Lazy`, and reads as its value."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: Any, given: Lazy[T] | T) -> None:
        vars(instance)[self._name] = given

    def __get__(self, instance: Any, owner: type) -> T:
        if instance is None:  # This tells the dataclass that there is no default.
            raise AttributeError(self._name)
        return value_of(vars(instance)[self._name])
