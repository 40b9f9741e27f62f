"""Handing what an estimator has learnt to an estimator that builds on it."""

from typing import Any

from .._storage import shallow_copy


def model_of(estimator: Any) -> Any:
    """What a fitted estimator has learnt."""
    return estimator._model


def holding(estimator: Any, model: Any) -> Any:
    """A copy of `estimator` that is fitted, and has learnt `model`."""
    twin = shallow_copy(estimator)
    twin._publish(model)
    return twin
