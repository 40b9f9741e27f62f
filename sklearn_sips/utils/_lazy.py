"""Parts of a fitted model that are computed when they are first read."""

from collections.abc import Callable
from dataclasses import replace
from threading import Lock
from typing import Generic, TypeVar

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

    def __reduce__(self) -> tuple[object, ...]:
        return value_of, (self.get(),)


def value_of(given: Lazy[T] | T) -> T:
    return given.get() if isinstance(given, Lazy) else given


def lazy_fields(*names: str) -> Callable[[type[T]], type[T]]:
    """Let these fields of a dataclass be given a `Lazy`, and read as its value."""

    def field(name: str) -> property:
        return property(
            lambda self: value_of(vars(self)[name]),
            lambda self, given: vars(self).update({name: given}),
        )

    def decorate(cls: type[T]) -> type[T]:
        for name in names:
            setattr(cls, name, field(name))
        return cls

    return decorate


def changed(instance: T, **fields: object) -> T:
    """``dataclasses.replace``, which leaves the `Lazy` fields as they are."""
    put_off = {k: v for k, v in vars(instance).items() if isinstance(v, Lazy)}
    return replace(instance, **put_off | fields)  # type: ignore[type-var]
