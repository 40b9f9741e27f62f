"""The parameters that all embeddings share, and their checks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...features import GraphParameters, check_graph_parameters
from ...utils._typing import Duration, Seed
from ...utils._validation import (
    bad_parameter,
    check_choice,
    check_count,
    check_number,
    check_verbose,
    is_auto,
    resolved,
)
from ._layers import ACTIVATIONS
from ._settings import Settings

if TYPE_CHECKING:
    import torch
    from skorch.callbacks import Callback

LOSSES = ("softmax", "logistic", "poisson")
#: What ``n_components="auto"`` is, unless an encoder needs more.
USUAL_COMPONENTS = 32


@dataclass(eq=False, repr=False)
class EmbeddingParameters(GraphParameters):
    n_components: str | int = "auto"
    _: KW_ONLY
    encoder: str = "auto"
    hidden_layer_sizes: str | int | tuple[int, ...] = "auto"
    activation: str = "relu"
    dropout: str | float = "auto"
    half_life: Duration | None = "auto"
    node_offsets: str | bool = "auto"
    loss: str = "auto"
    alpha: str | float = "auto"
    n_negative_samples: str | int = "auto"
    learning_rate_init: str | float = "auto"
    batch_size: str | int = "auto"
    max_iter: str | int = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    warm_start: bool = False
    device: "str | torch.device" = "cpu"
    n_threads: int = 1
    skorch_callbacks: "Sequence[Callback] | None" = None
    random_state: Seed = None
    verbose: int = 0

    _loss_of_a_table: ClassVar[str] = "softmax"


def check_values(given: EmbeddingParameters) -> None:
    for name in ("n_iter_no_change", "n_threads"):
        check_count(name, getattr(given, name))
    for name in ("n_components", "batch_size", "max_iter", "n_negative_samples"):
        check_count(name, getattr(given, name), auto=True)
    check_number("alpha", given.alpha, "[0, inf)", auto=True)
    check_number("learning_rate_init", given.learning_rate_init, "(0, inf)", auto=True)
    check_number("dropout", given.dropout, "[0, 1)", auto=True)
    check_number("validation_fraction", given.validation_fraction, "[0, 1)")
    check_choice("activation", given.activation, ACTIVATIONS)
    check_choice("loss", given.loss, ("auto", *LOSSES))
    check_choice("node_offsets", given.node_offsets, ("auto", True, False))
    check_choice("early_stopping", given.early_stopping, (True, False))
    check_choice("warm_start", given.warm_start, (True, False))
    check_verbose(given.verbose)
    _widths(given.hidden_layer_sizes)
    callbacks = given.skorch_callbacks
    if callbacks is not None and not isinstance(callbacks, list | tuple):
        raise bad_parameter(
            "skorch_callbacks", "None or a list of skorch callbacks", callbacks
        )
    check_graph_parameters(given)


def _widths(sizes: object) -> tuple[int, ...] | None:
    if is_auto(sizes):
        return None
    widths = tuple(sizes) if isinstance(sizes, list | tuple | np.ndarray) else (sizes,)
    if not all(
        isinstance(w, Integral) and not isinstance(w, bool) and int(w) > 0
        for w in widths
    ):
        allowed = "'auto', a positive integer or a tuple of them"
        raise bad_parameter("hidden_layer_sizes", allowed, sizes)
    return tuple(map(int, widths))


def resolved_settings(given: EmbeddingParameters, auto: Settings) -> Settings:
    """An encoder's own values, wherever the user has left "auto"."""
    widths = _widths(given.hidden_layer_sizes)
    names = (
        "dropout",
        "node_offsets",
        "alpha",
        "batch_size",
        "max_iter",
        "n_negative_samples",
    )
    return replace(
        auto,
        hidden_layer_sizes=auto.hidden_layer_sizes if widths is None else (widths,) * 2,
        activation=given.activation,
        learning_rate=resolved(given.learning_rate_init, auto.learning_rate),
        **{name: resolved(getattr(given, name), getattr(auto, name)) for name in names},
    )


def check_unchanged(old: dict[str, object], new: dict[str, object]) -> None:
    for name, value in old.items():
        if not np.array_equal(np.array(value, object), np.array(new[name], object)):
            raise ValueError(
                f"Training cannot go on with another {name}: it was {value!r} and is "
                f"{new[name]!r}. Call fit, with warm_start=False, to start afresh."
            )
