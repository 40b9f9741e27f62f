"""Choosing among options, by how well each ranks held-out links."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..utils._typing import Floats

T = TypeVar("T")


@dataclass(frozen=True)
class Search(Generic[T]):
    """`options` to try in turn. To be chosen, one must score `gain` times the best so
    far, and be `margin` standard errors ahead of the default. The search ends at one
    that scores under `least` times the best."""

    options: Iterable[T]
    gain: float
    least: float
    margin: float = 0.0


def choose(default: T, rate: Callable[[T], Floats], *searches: Search[T]) -> T:
    """The best option. `rate` gives an option's score for each query."""
    chosen, best = default, (plain := rate(default))
    for search in searches:
        for option in search.options:
            if (found := rate(option)).mean() < search.least * best.mean():
                break
            ahead = found - plain
            is_clear = ahead.mean() > search.margin * ahead.std() / len(ahead) ** 0.5
            if is_clear and found.mean() > search.gain * best.mean():
                chosen, best = option, found
    return chosen
