"""A torch module's layers, from its weights. `xp` is NumPy or torch."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, TypeAlias

#: An array of either library.
Either: TypeAlias = Any
#: A torch module's parameters, by name.
Weights = Mapping[str, Either]
ACTIVATIONS: dict[str, Callable[[ModuleType, Either], Either]] = {
    "identity": lambda xp, x: x,
    "logistic": lambda xp, x: (1 + xp.tanh(x / 2)) / 2,
    "relu": lambda xp, x: x * (x > 0),
    "tanh": lambda xp, x: xp.tanh(x),
}


def mlp(
    xp: ModuleType, weights: Weights, name: str, activation: str, x: Either
) -> Either:
    """What the `sklearn_sips.nn.MLPEncoder` called `name` gives for dense rows."""
    activate, depth, bias = ACTIVATIONS[activation], 1, weights[f"{name}.biases.0"]
    x = x @ weights[f"{name}.weights.0"]
    x, direct = x[:, : len(bias)], x[:, len(bias) :]
    while f"{name}.weights.{depth}" in weights:
        x = (activate(xp, x + bias) - activate(xp, bias)) @ weights[
            f"{name}.weights.{depth}"
        ]
        bias, depth = weights[f"{name}.biases.{depth}"], depth + 1
    return x + bias + direct if direct.shape[1] else x + bias
