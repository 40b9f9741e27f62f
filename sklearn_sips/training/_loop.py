"""One run of skorch's loop, with our callbacks around the user's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from .._calibration import Calibration
from .._lazy import Lazy
from .._torch import torch_defaults
from ..encoders import InnerProduct, Settings, Vectors, Weights
from ..graph import Graph, Rows
from ._callbacks import DenseGradients, LinearDecay, Progress, RestoreBest, StopOnNaN
from ._devices import all_threads
from ._diagnosis import warn_if_diverged
from ._local_update import LocalUpdate
from ._node_encoders import Features
from ._skorch_net import make_net
from ._users_callbacks import handles_gradients, may_watch_validation

T = TypeVar("T")
# What is put off keeps a second copy of the links alive.
_MAX_LINKS = 2_000_000
# The share of the epochs after which held-out links join the training. Later would
# calibrate a more final model, but leave too little learning rate for those links.
_JOIN_AFTER = 0.7


@dataclass(frozen=True)
class TrainingOptions:
    """How a run is steered and watched. `patience` is None without early stopping.

    `calibrate` fits the probabilities of suggestions, from vectors and held-out links.
    """

    validation_fraction: float
    patience: int | None
    callbacks: Sequence[Any]
    verbose: bool
    device: torch.device
    n_threads: int
    calibrate: Callable[..., Any]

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


class Factors(NamedTuple):
    """Each role's vectors without their shifts, and the weights of their columns."""

    sides: list[Vectors]
    weights: NDArray[np.float64]


@dataclass(frozen=True)
class WarmStart:
    """The model that training goes on from. `h` scores pairs of the new graph's
    rows, and `factors` gives their vectors."""

    graph: Graph
    weights: Weights
    calibration: Lazy[Calibration]
    h: Callable[[Rows, Rows], Any]
    local: LocalUpdate | None
    factors: Callable[[], Factors]


@dataclass(frozen=True)
class Trained:
    """What any encoder learns. `calibrators` are None if it had nothing to fit them
    on."""

    weights: Weights
    inner_product: InnerProduct | None
    vectors: tuple[Vectors, Vectors]
    calibration: Calibration | Lazy[Calibration]
    history: list[dict[str, Any]]
    calibrators: Any


def when_needed(
    graph: Graph,
    options: TrainingOptions,
    compute: Callable[[np.random.Generator], T],
    rng: np.random.Generator,
) -> Lazy[T] | T:
    """Put off what no ranking needs, unless its inputs are large or are elsewhere."""
    seed = int(rng.integers(2**62))

    def run() -> T:
        # As in the fit, whatever state the caller that first needs it has set.
        with all_threads(options.n_threads), torch_defaults():
            return compute(np.random.default_rng(seed))

    is_here = options.device.type == "cpu" and not graph.on_cluster
    return Lazy(run) if is_here and len(graph.links) <= _MAX_LINKS else run()


def run_net(
    module: torch.nn.Module,
    batches: Any,
    features: Features,
    settings: Settings,
    options: TrainingOptions,
    callbacks: list[Any],
    rates: dict[str, float] | None = None,
    *,
    afresh: bool,
    earlier_loss: float = -np.inf,
) -> list[dict[str, Any]]:
    """Train `module` in place, and give a row of numbers for each epoch."""
    callbacks = [LinearDecay(batches), StopOnNaN(), *callbacks]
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


def _numbers(row: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in row.items()
        if isinstance(value, int | float | np.number)
    }
