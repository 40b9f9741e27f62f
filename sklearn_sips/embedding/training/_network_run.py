"""Training a table or a network: hold out, train, calibrate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...base import Calibration, Chances, Validation, Vectors, in_double, untrained
from ...features import NOTHING_NEW, NewNodes, PreparedGraph
from ...graph import EdgeList, Graph, Mask
from .._settings import Settings
from ._batch_scorer import EmbeddingModule
from ._batches import LinkBatches
from ._callbacks import HoldStill, Validate, diverged
from ._diagnosis import warn_if_collapsed
from ._focus import Focus
from ._loop import Control, run_net
from ._node_encoders import DeviceFeatures
from ._node_vectors import node_vectors
from ._snapshot import Snapshot, fit_chances

# The share of the epochs after which held-out links join the training. Later would
# calibrate a more final model, but leave too little learning rate for those links.
_JOIN_AFTER = 0.7
# If the others are this share of the links, they never join. A large graph has few
# epochs, and its model changes too much in the last ones to be calibrated before them.
_ENOUGH = 0.99
# A new link says this much more about the calibration than an old one: the scores
# drift as a graph grows.
_RECENCY = 3


@dataclass(frozen=True)
class Outcome:
    """What a run leaves besides the weights. `history` has a row for each epoch."""

    vectors: tuple[Vectors, Vectors]
    calibration: Calibration
    history: list[dict[str, Any]]
    chances: tuple[Chances | None, Chances | None] | None


@dataclass(frozen=True)
class Earlier:
    """The model that training goes on from: its graph, its calibration and its h."""

    graph: Graph
    calibration: Calibration
    h: Callable[[EdgeList, NewNodes], NDArray[Any]]
    focus: Focus | None


def train(
    module: EmbeddingModule,
    prepared: PreparedGraph,
    settings: Settings,
    control: Control,
    rng: np.random.Generator,
    earlier: Earlier | None = None,
) -> Outcome:
    """Train `module` in place."""
    graph, focus = prepared.graph, earlier.focus if earlier else None
    fresh = untrained(graph, earlier.graph if earlier else None)
    validation = _hold_out(graph, settings, control, rng, fresh, grows=bool(earlier))
    generator = torch.Generator(control.device).manual_seed(int(rng.integers(2**62)))
    rest = graph if validation is None else validation.rest
    batches = LinkBatches(rest, settings, generator, focus)
    features = tuple(
        None if m is None else DeviceFeatures(m, control.device)
        for m in prepared.matrices
    )
    module.to(control.device).draw_from(generator)

    def snapshot(pairs: Validation) -> Snapshot:
        vectors = node_vectors(module, pairs.rest, features)
        hidden = pairs.source[pairs.is_link], pairs.target[pairs.is_link]
        return Snapshot(in_double(module.similarity), vectors, pairs.rest, hidden)

    # What the held-out pairs were last scored by, before they joined the training.
    honest: list[Snapshot] = []

    def score(pairs: Validation) -> NDArray[Any]:
        taken = snapshot(pairs)
        if pairs is validation:
            honest[:] = [taken]
        return taken.h(pairs.source, pairs.target)

    callbacks: list[Any] = [] if focus is None else [HoldStill(batches.movable)]
    validate = None
    if validation is not None:
        is_negligible = earlier is None and len(rest.links) > _ENOUGH * len(graph.links)
        join = (
            None
            if control.watches or is_negligible
            else max(1, int(_JOIN_AFTER * settings.max_iter))
        )
        callbacks.append(
            validate := Validate(validation, score, graph, join, control.records)
        )
    rates = module.relative_rates(any(features), focus.share if focus else 1.0)
    history = run_net(
        module,
        batches,
        features,
        settings,
        control,
        callbacks,
        rates,
        afresh=not earlier,
    )

    # A user's callback may have stopped the run before the held-out links joined it.
    vectors = node_vectors(module, batches.graph, features)
    if not all(np.isfinite(side).all() for side in vectors):
        raise diverged()
    # A lone shift, or features without offsets, may have nothing more to say.
    if settings.n_components > 1 and (settings.node_offsets or not any(features)):
        warn_if_collapsed(in_double(module.similarity), vectors, graph, settings.alpha)
    calibration = _calibrate(graph, score, validate, earlier, int(fresh[0].sum()), rng)
    module.cpu().draw_from(None)
    chances = None
    # A few new links say less about suggestions than the earlier calibration does.
    if honest and (earlier is None or fresh[0].mean() > 0.5):
        chances = fit_chances(honest, 1, calibration, rng)
    return Outcome(vectors, calibration, history, chances)


def _calibrate(
    graph: Graph,
    score: Callable[[Validation], NDArray[Any]],
    validate: Validate | None,
    earlier: Earlier | None,
    n_fresh: int,
    rng: np.random.Generator,
) -> Calibration:
    if earlier is not None and n_fresh < len(graph.links):
        usual = Validation.on_old_pairs(graph, earlier.graph, rng)
        old = earlier.h(graph.pairs(usual.source, usual.target), NOTHING_NEW)
        carried = earlier.calibration.carried(old, h := score(usual))
        if validate is None:
            return carried
        is_link = validate.validation.is_link
        weight = _RECENCY * n_fresh
        share = weight / (weight + len(graph.links) - n_fresh)
        return carried.updated(h, validate.h(), is_link, share)
    if validate is not None:
        return Calibration.fit(validate.h(), validate.validation.is_link)
    pairs = Validation.on_training_links(graph, rng)
    return Calibration.fit(score(pairs), pairs.is_link)


def _hold_out(
    graph: Graph,
    settings: Settings,
    control: Control,
    rng: np.random.Generator,
    fresh: tuple[Mask, Mask],
    *,
    grows: bool,
) -> Validation | None:
    stops = control.patience is not None
    if settings.max_iter == 1 and not stops:
        return None
    validation = Validation.hold_out(
        graph,
        control.validation_fraction,
        rng,
        for_good=stops,
        allowed=fresh,
        few_will_do=grows and not (control.watches or fresh[0].all()),
    )
    if validation is None and stops:
        raise ValueError(
            "early_stopping needs more links to validate on than validation_fraction="
            f"{control.validation_fraction} of the {fresh[0].sum()} that have not been "
            "trained on before. Set early_stopping=False, or give it more."
        )
    return validation
