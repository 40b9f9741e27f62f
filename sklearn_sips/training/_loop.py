"""One run of skorch's loop, with our callbacks around the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from skorch.callbacks import Callback
from tqdm import tqdm

from ._callbacks import (
    DenseGradients,
    LinearDecay,
    Progress,
    RestoreBest,
    StopOnNaN,
    warn_if_diverged,
)
from ._skorch_net import Batches, Epochs, Schedule, make_net
from ._users_callbacks import handles_gradients, may_watch_validation

# The share of the epochs after which held-out links join the training. Later would
# calibrate a more final model, but leave too little learning rate for those links.
_JOIN_AFTER = 0.7


@dataclass(frozen=True)
class TrainingOptions:
    """How a run is steered and watched. `patience` is None without early stopping."""

    validation_fraction: float
    patience: int | None
    callbacks: Sequence[Callback]
    verbose: bool
    device: torch.device
    n_threads: int

    def quiet(self) -> "TrainingOptions":
        """Those of a run that the user did not ask for, and does not see."""
        return replace(self, patience=None, callbacks=[], verbose=False)

    def joining_epoch(self, n_epochs: int) -> int | None:
        """That after which held-out links are trained on too, if they ever are."""
        return None if self.watches else max(1, int(_JOIN_AFTER * n_epochs))

    def too_few_to_stop(self, n_links: int) -> ValueError:
        return ValueError(
            "early_stopping needs more links to validate on than validation_fraction="
            f"{self.validation_fraction} of the {n_links} that have not been trained "
            "on before. Set early_stopping=False, or give it more."
        )

    @property
    def watches(self) -> bool:
        """Whether validation figures may steer the run, so that their links must stay
        held out."""
        return self.patience is not None or any(
            map(may_watch_validation, self.callbacks)
        )

    @property
    def records(self) -> bool:
        """Whether anyone would see validation figures."""
        return self.patience is not None or self.verbose or bool(self.callbacks)


def run_net(
    module: torch.nn.Module,
    batches: Batches,
    features: object,
    settings: Schedule,
    options: TrainingOptions,
    callbacks: list[Callback],
    rates: dict[str, float] | None = None,
    *,
    afresh: bool,
    earlier_loss: float = -np.inf,
) -> Epochs:
    """Train `module` in place, on `batches` and any `features`."""
    callbacks = [LinearDecay(lambda: batches.n_batches), StopOnNaN(), *callbacks]
    if any(map(handles_gradients, options.callbacks)):
        callbacks.append(DenseGradients())
    with tqdm(
        total=settings.max_iter, unit="epoch", disable=not options.verbose
    ) as bar:
        callbacks += [Progress(bar), *options.callbacks]
        if options.patience is not None:
            callbacks.append(RestoreBest(options.patience))
        net = make_net(module, settings, options.device, callbacks, rates)
        net.train_on(batches, features)
    net.optimizer_.zero_grad()
    net.optimizer_.state.clear()
    if options.patience is None:
        warn_if_diverged(
            net.history, settings.learning_rate, earlier_loss, afresh=afresh
        )
    return [_numbers(row) for row in net.history]


def _numbers(row: dict[str, object]) -> dict[str, float]:
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in row.items()
        if isinstance(value, int | float | np.number)
    }
