"""One run of training: hold out, train, calibrate."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from ...base import Calibration, Vectors, over_pairs
from ...features import Matrix
from ...graph import Graph, Mask
from .._settings import Settings
from ._batch_scorer import EmbeddingModule
from ._batches import LinkBatches
from ._callbacks import (
    DenseGradients,
    LinearDecay,
    Progress,
    RestoreBest,
    StopOnNaN,
    Validate,
)
from ._node_encoders import DeviceFeatures
from ._node_vectors import node_vectors
from ._skorch_net import make_net
from ._validation import Validation, untrained

# The share of the epochs after which held-out links join the training. Later would
# calibrate a more final model, but leave too little learning rate for those links.
_JOIN_AFTER = 0.7


@dataclass(frozen=True)
class Control:
    """How a run is steered and watched. `patience` is None without early stopping."""

    validation_fraction: float
    patience: int | None
    callbacks: Sequence[Any]
    verbose: bool
    device: torch.device


@dataclass(frozen=True)
class Outcome:
    """What a run leaves besides the weights. `history` has a row for each epoch."""

    vectors: tuple[Vectors, Vectors]
    calibration: Calibration
    history: list[dict[str, Any]]


def train(
    module: EmbeddingModule,
    graph: Graph,
    matrices: Sequence[Matrix | None],
    settings: Settings,
    control: Control,
    rng: np.random.Generator,
    before: tuple[Graph, Calibration] | None = None,
) -> Outcome:
    """Train `module` in place. `before` is what it has been trained on already."""
    fresh = untrained(graph, None if before is None else before[0])
    validation = _hold_out(graph, settings, control, rng, fresh)
    generator = torch.Generator(control.device).manual_seed(int(rng.integers(2**62)))
    rest = graph if validation is None else validation.rest
    batches = LinkBatches(rest, settings, generator)
    features = tuple(
        None if m is None else DeviceFeatures(m, control.device) for m in matrices
    )
    module.to(control.device)
    module.draw_from(generator)

    def score(pairs: Validation) -> NDArray[Any]:
        vectors = node_vectors(module, pairs.rest, features)
        similarity = copy.deepcopy(module.similarity).cpu().double().eval()
        return over_pairs(similarity, vectors, pairs.source, pairs.target)

    rates = module.relative_rates(any(m is not None for m in matrices))
    callbacks = [LinearDecay(batches), StopOnNaN()]
    if any(map(DenseGradients.needed_by, control.callbacks)):
        callbacks.append(DenseGradients())
    if validation is not None:
        stops = control.patience is not None
        join = None if stops else max(1, int(_JOIN_AFTER * settings.max_iter))
        record = stops or control.verbose or bool(control.callbacks)
        validate = Validate(validation, score, graph, join, record)
        callbacks.append(validate)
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

    # A user's callback may have stopped the run before the held-out links joined it.
    vectors = node_vectors(module, batches.graph, features)
    if validation is not None:
        calibration = validate.calibration()
        if before is not None:
            # It was measured on the new links, and speaks only for their share.
            calibration = before[1].towards(calibration, float(fresh[0].mean()))
    elif before is not None:
        calibration = before[1]
    else:
        pairs = Validation.on_training_links(graph, rng)
        calibration = Calibration.fit(np.nan_to_num(score(pairs)), pairs.is_link)
    module.cpu().draw_from(None)
    return Outcome(vectors, calibration, [_numbers(row) for row in net.history])


def _hold_out(
    graph: Graph,
    settings: Settings,
    control: Control,
    rng: np.random.Generator,
    fresh: tuple[Mask, Mask],
) -> Validation | None:
    stops = control.patience is not None
    if settings.max_iter == 1 and not stops:
        return None
    validation = Validation.hold_out(
        graph, control.validation_fraction, rng, for_good=stops, allowed=fresh
    )
    if validation is None and stops:
        raise ValueError(
            "early_stopping needs more links to validate on than validation_fraction="
            f"{control.validation_fraction} of the {fresh[0].sum()} that have not been "
            "trained on before. Set early_stopping=False, or give it more."
        )
    return validation


def _numbers(row: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in row.items()
        if isinstance(value, int | float | np.number)
    }
