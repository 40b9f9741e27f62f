"""Parameter checks whose errors name the parameter, what is allowed and what came."""

from collections.abc import Collection
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def resolved(value: Any, auto: Any) -> Any:
    """`value` in the type of `auto`, or `auto` itself for "auto"."""
    return auto if is_auto(value) else type(auto)(value)


def bad_parameter(name: str, allowed: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {allowed}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise bad_parameter(name, f"one of {', '.join(map(repr, choices))}", value)


def check_count(name: str, value: Any, least: int = 1, *, auto: bool = False) -> None:
    """Raise unless `value` is an integer of at least `least`."""
    if auto and is_auto(value):
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        allowed = f"an integer of at least {least}"
        raise bad_parameter(name, f"'auto' or {allowed}" if auto else allowed, value)


def check_number(name: str, value: Any, interval: str, *, auto: bool = False) -> None:
    """Raise unless `value` lies in `interval`, written as "(0, 1)" or "[0, inf)"."""
    if auto and is_auto(value):
        return
    low, high = map(float, interval[1:-1].split(","))
    if isinstance(value, Real) and not isinstance(value, bool) and isfinite(value):
        number = float(value)
        if low < number < high or (number == low and interval[0] == "["):
            return
    allowed = f"a number in {interval}"
    raise bad_parameter(name, f"'auto' or {allowed}" if auto else allowed, value)


def as_generator(random_state: Any) -> np.random.Generator:
    """A generator for `random_state` that never touches NumPy's global one."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            "random_state must be None, a non-negative integer, a RandomState or a "
            f"Generator; got {random_state!r}."
        ) from None


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that any ``random_state`` takes."""
    return int(rng.integers(2**31))


def check_verbose(verbose: Any) -> None:
    if not isinstance(verbose, bool):
        check_count("verbose", verbose, 0)
