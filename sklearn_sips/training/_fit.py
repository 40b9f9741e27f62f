"""Training a table or a network: hold out, train, calibrate."""

from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._calibration import Calibration
from .._lazy import value_of
from ..encoders import Hooks, InnerProduct, Settings, over_pairs
from ..features import PreparedGraph, count_features
from ..graph import Graph, HoldOut, Mask, training_pairs, untrained, validation_pairs
from ..nn import NegativePoincare
from ._architecture import build_module, carry_over, check_size, weights_of
from ._batch_scorer import EmbeddingModule
from ._batches import LinkBatches
from ._callbacks import FreezeRows, Validate, diverged
from ._devices import check_sparse_gradients, seeded_global_generator, torch_threads
from ._diagnosis import warn_if_collapsed
from ._loop import Trained, TrainingOptions, WarmStart, run_net, when_needed
from ._node_encoders import DeviceFeatures
from ._node_vectors import node_vectors
from ._scorer import scorer_of
from ._targets import warn_unless_counts

# Held-out links never join if the others are this share of all. A large graph has few
# epochs, and its model changes too much in the last ones to be calibrated before them.
_ENOUGH = 0.99
# A new link says this much more about the calibration than an old one: the scores
# drift as a graph grows.
_RECENCY = 3


def fit_network(
    hooks: Hooks,
    prepared: PreparedGraph,
    settings: Settings,
    options: TrainingOptions,
    rng: np.random.Generator,
    start: WarmStart | None,
) -> Trained:
    graph, n_features = prepared.graph, count_features(prepared.feature_maps)
    check_sparse_gradients(options.device)
    check_size(settings, graph, n_features)
    if settings.loss == "poisson":
        warn_unless_counts(graph.links.weight)
    module = build_module(hooks, settings, graph, n_features, int(rng.integers(2**62)))
    if options.device.type == "mps" and isinstance(module.similarity, NegativePoincare):
        raise ValueError(
            "The Poincaré distance needs double precision, which device='mps' lacks. "
            "Use 'cpu'."
        )
    if start is not None:
        carry_over(start.weights, start.graph, module, graph)
    else:
        _break_symmetry(module, prepared, rng)
    # A user's encoder may have dropout. Such fits take turns between threads.
    seeded = (
        seeded_global_generator(int(rng.integers(2**62)), options.device)
        if any(encoder.draws_globally for encoder in module.encoders)
        else nullcontext()
    )
    with torch_threads(options.n_threads), seeded:
        reconstructs = not settings.alpha and settings.loss == "softmax"
        if (
            reconstructs
            and not (start or options.watches)
            and options.validation_fraction
        ):
            return _train_on_all(module, prepared, settings, options, rng)
        return _train(module, prepared, settings, options, rng, start)


def _train_on_all(
    module: EmbeddingModule,
    prepared: PreparedGraph,
    settings: Settings,
    options: TrainingOptions,
    rng: np.random.Generator,
) -> Trained:
    """Hold out no link, and take the calibration from a short run that does.

    Without a penalty, the softmax loss pushes held-out links so far down that the last
    epochs could not bring them back.
    """
    short = replace(settings, max_iter=max(2, settings.max_iter // 3))
    quiet = options.quiet()
    first = _train(first_module := deepcopy(module), prepared, short, quiet, rng, None)
    scorers = [
        (scorer_of(first_module.similarity, settings.n_components), first.vectors)
    ]
    final = _train(
        module, prepared, settings, replace(options, validation_fraction=0), rng, None
    )
    scorers.append((scorer_of(module.similarity, settings.n_components), final.vectors))
    pairs = training_pairs(prepared.graph, rng)
    old, new = (over_pairs(*scorer, *pairs.ends) for scorer in scorers)
    return replace(
        final,
        calibration=value_of(first.calibration).rescaled(old, new),
        calibrators=first.calibrators,
    )


def _train(
    module: EmbeddingModule,
    prepared: PreparedGraph,
    settings: Settings,
    options: TrainingOptions,
    rng: np.random.Generator,
    start: WarmStart | None,
) -> Trained:
    graph, local = prepared.graph, start.local if start else None
    new = untrained(graph, start.graph if start else None)
    validation = _hold_out(graph, settings, options, rng, new, grows=bool(start))
    generator = torch.Generator(options.device).manual_seed(int(rng.integers(2**62)))
    rest = graph if validation is None else validation.rest
    batches = LinkBatches(rest, settings, generator, local)
    features = tuple(
        None if m is None else DeviceFeatures(m, options.device)
        for m in prepared.matrices
    )
    module.to(options.device).draw_from(generator)

    # What the held-out pairs were last scored by, before they joined the training.
    held_out: list[tuple[Any, ...]] = []

    def score(pairs: HoldOut) -> NDArray[Any]:
        similarity = scorer_of(module.similarity, settings.n_components)
        vectors = node_vectors(module, pairs.rest, features)
        if pairs is validation:
            held_out[:] = [(pairs, similarity, vectors)]
        return over_pairs(similarity, vectors, *pairs.ends)

    callbacks: list[Any] = [] if local is None else [FreezeRows(batches.movable)]
    validate = None
    if validation is not None:
        is_negligible = start is None and len(rest.links) > _ENOUGH * len(graph.links)
        join = None if is_negligible else options.joining_epoch(settings.max_iter)
        callbacks.append(
            validate := Validate(validation, score, graph, join, options.records)
        )
    rates = module.relative_rates(any(features), local.share if local else 1.0)
    history = run_net(
        module,
        batches,
        features,
        settings,
        options,
        callbacks,
        rates,
        afresh=not start,
    )

    # A user's callback may have stopped the run before the held-out links joined it.
    vectors = node_vectors(module, batches.graph, features)
    if not all(np.isfinite(side).all() for side in vectors):
        raise diverged()
    similarity = scorer_of(module.similarity, settings.n_components)
    # A lone shift, or features without offsets, may have nothing more to say.
    if settings.n_components > 1 and (settings.node_offsets or not any(features)):
        warn_if_collapsed(similarity, vectors, graph, settings.alpha)
    calibration = _calibrate(graph, score, validate, start, int(new[0].sum()), rng)
    calibrators = None
    # A few new links say less about suggestions than the earlier calibration does.
    if held_out and (start is None or new[0].mean() > 0.5):
        calibrate = partial(options.calibrate, held_out, 1, calibration)
        calibrators = when_needed(graph, options, calibrate, rng)
    plain = similarity if isinstance(similarity, InnerProduct) else None
    return Trained(
        weights_of(module), plain, vectors, calibration, history, calibrators
    )


def _calibrate(
    graph: Graph,
    score: Callable[[HoldOut], NDArray[Any]],
    validate: Validate | None,
    start: WarmStart | None,
    n_new: int,
    rng: np.random.Generator,
) -> Calibration:
    if start is not None and n_new < len(graph.links):
        kept = graph.without(untrained(graph, start.graph)[0])
        old = replace(training_pairs(kept, rng), rest=graph)
        rescaled = start.calibration.get().rescaled(start.h(*old.ends), h := score(old))
        if validate is None:
            return rescaled
        is_link = validate.validation.is_link
        weight = _RECENCY * n_new
        share = weight / (weight + len(graph.links) - n_new)
        return rescaled.updated(h, validate.h(), is_link, share)
    if validate is not None:
        return Calibration.fit(validate.h(), validate.validation.is_link)
    pairs = training_pairs(graph, rng)
    return Calibration.fit(score(pairs), pairs.is_link)


def _hold_out(
    graph: Graph,
    settings: Settings,
    options: TrainingOptions,
    rng: np.random.Generator,
    new: tuple[Mask, Mask],
    *,
    grows: bool,
) -> HoldOut | None:
    stops = options.patience is not None
    if settings.max_iter == 1 and not stops:
        return None
    validation = validation_pairs(
        graph,
        options.validation_fraction,
        rng,
        new,
        for_stopping=stops,
        allow_few=grows and not (options.watches or new[0].all()),
    )
    if validation is None and stops:
        raise options.too_few_to_stop(new[0].sum())
    return validation


def _break_symmetry(
    module: EmbeddingModule, prepared: PreparedGraph, rng: np.random.Generator
) -> None:
    """Constant features give all nodes one vector, which offsets of 0 never leave."""
    encoders: list[Any] = list(module.encoders)
    for encoder, matrix in zip(encoders, prepared.matrices, strict=False):
        if matrix is None or encoder.offsets is None:
            continue
        if not (matrix.max(axis=0) - matrix.min(axis=0)).sum():
            table = encoder.offsets.table.data
            table += torch.as_tensor(rng.normal(0, 0.1, table.shape), dtype=table.dtype)
