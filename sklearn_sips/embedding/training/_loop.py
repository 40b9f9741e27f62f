"""One run of skorch's loop, with our callbacks around the user's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from .._settings import Settings
from ._callbacks import DenseGradients, LinearDecay, Progress, RestoreBest, StopOnNaN
from ._diagnosis import warn_if_diverged
from ._node_encoders import Features
from ._skorch_net import make_net
from ._users_callbacks import handles_gradients, may_watch_validation


@dataclass(frozen=True)
class Control:
    """How a run is steered and watched. `patience` is None without early stopping."""

    validation_fraction: float
    patience: int | None
    callbacks: Sequence[Any]
    verbose: bool
    device: torch.device

    @property
    def watches(self) -> bool:
        """Whether validation figures may steer the run, and so must stay honest."""
        return self.patience is not None or any(
            map(may_watch_validation, self.callbacks)
        )

    @property
    def records(self) -> bool:
        """Whether anyone would see validation figures."""
        return self.patience is not None or self.verbose or bool(self.callbacks)


def run_net(
    module: torch.nn.Module,
    batches: Any,
    features: Features,
    settings: Settings,
    control: Control,
    callbacks: list[Any],
    rates: dict[str, float] | None = None,
    *,
    afresh: bool,
) -> list[dict[str, Any]]:
    """Train `module` in place, and give a row of numbers for each epoch."""
    callbacks = [LinearDecay(batches), StopOnNaN(), *callbacks]
    if any(map(handles_gradients, control.callbacks)):
        callbacks.append(DenseGradients())
    with tqdm(
        total=settings.max_iter, unit="epoch", disable=not control.verbose
    ) as bar:
        callbacks += [Progress(bar), *control.callbacks]
        if control.patience is not None:
            callbacks.append(RestoreBest(control.patience))
        net = make_net(module, settings, control.device, callbacks, rates)
        net.train_on(batches, features)
    net.optimizer_.zero_grad()
    net.optimizer_.state.clear()
    if control.patience is None:
        warn_if_diverged(net.history, settings.learning_rate, afresh=afresh)
    return [_numbers(row) for row in net.history]


def joined_history(
    old: list[dict[str, Any]], new: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    return [{**row, "epoch": epoch} for epoch, row in enumerate([*old, *new], 1)]


def _numbers(row: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in row.items()
        if isinstance(value, int | float | np.number)
    }
