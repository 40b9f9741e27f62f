"""Training a table or a network: hold out, train, calibrate."""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from skorch.callbacks import Callback

from ...features import PreparedGraph, count_features
from ...graph import Graph, random_cover
from ...nn import NegativePoincare
from ...serving import Calibration, InnerProduct
from ...training import (
    Epochs,
    Validate,
    check_sparse_gradients,
    diverged,
    run_net,
    scorer_of,
    seeded_global_generator,
    torch_threads,
    weights_of,
)
from ...utils._lazy import changed
from ...utils._typing import Mask
from ...validation import (
    MAX_FOR_CALIBRATION,
    MIN_HELD_OUT,
    HoldOut,
    as_trained,
    calibrate,
    calibrate_suggestions,
    hold_out,
    training_pairs,
    untrained,
)
from ..base._encoder import Task
from ..base._model import Embedding
from ._architecture import build_module, carry_over, check_size
from ._batches import LinkBatches
from ._diagnosis import warn_if_collapsed
from ._local_update import FreezeRows, LocalUpdate, for_added_pairs
from ._model import NetworkEmbedding
from ._module import EmbeddingModule
from ._node_encoders import DeviceFeatures, Features
from ._node_vectors import node_vectors
from ._targets import warn_unless_counts
from ._typed_batches import TypedBatches
from ._typed_model import TypedEmbedding

# Held-out links never join if the others are this share of all. A large graph has few
# epochs, and its model changes too much in the last ones to be calibrated before them.
_ENOUGH = 0.99
# A new link says this much more about the calibration than an old one: the scores
# drift as a graph grows.
_RECENCY = 3
# Early stopping compares close AUCs, which takes more links than a calibration.
_MAX_FOR_STOPPING = 20_000


def fit_network(task: Task) -> NetworkEmbedding:
    graph = task.data.graph
    previous = task.previous
    rng = task.rng
    options = task.options
    local = None
    # Another loss has scores on another scale.
    if task.added and previous and task.settings.loss == previous.settings.loss:
        # Under a new penalty, all nodes have to move.
        if task.settings.alpha == previous.settings.alpha and not graph.typed:
            local = LocalUpdate.on(graph, task.added, rng)
        task = replace(task, settings=for_added_pairs(task, is_local=local is not None))
    settings, n_features = task.settings, count_features(task.data.feature_maps)
    check_sparse_gradients(options.device)
    check_size(settings, graph, n_features)
    if settings.loss == "poisson":
        warn_unless_counts(graph.links.weight)
    module = build_module(
        task.hooks, settings, graph, n_features, int(rng.integers(2**62))
    )
    if options.device.type == "mps" and isinstance(module.similarity, NegativePoincare):
        raise ValueError(
            "The Poincaré distance needs double precision, which device='mps' lacks. "
            "Use 'cpu'."
        )
    if previous is not None:
        carry_over(previous.weights, previous.graph, module, graph)
    else:
        _break_symmetry(module, task.data, rng)
    # A user's encoder may have dropout. Such fits take turns between threads.
    seeded = (
        seeded_global_generator(int(rng.integers(2**62)), options.device)
        if any(encoder.draws_globally for encoder in module.encoders)
        else nullcontext()
    )
    with torch_threads(options.n_threads), seeded:
        reconstructs = (
            not (settings.alpha or graph.typed) and settings.loss == "softmax"
        )
        if (
            reconstructs
            and not (previous or options.watches)
            and options.validation_fraction
        ):
            return _train_on_all(module, task)
        return _train(module, task, local)


def _train_on_all(module: EmbeddingModule, task: Task) -> NetworkEmbedding:
    """Hold out no link, and take the calibration from a short run that does.

    Without a penalty, the softmax loss pushes held-out links so far down that the last
    epochs could not bring them back.
    """
    short = replace(task.settings, max_iter=max(2, task.settings.max_iter // 3))
    first = _train(deepcopy(module), replace(task.quiet(), settings=short))
    final = _train(module, task.with_given(validation_fraction=0))
    pairs = training_pairs(task.data.graph, task.rng).pairs
    calibration = first.calibration.rescaled(first.h_of(pairs), final.h_of(pairs))
    return changed(
        final, calibration=calibration, calibrators=vars(first)["calibrators"]
    )


def _train(
    module: EmbeddingModule, task: Task, local: LocalUpdate | None = None
) -> NetworkEmbedding:
    graph = task.data.graph
    settings = task.settings
    options = task.options
    previous = task.previous
    new = untrained(graph, previous.graph if previous else None)
    held = _validation(task, new)
    generator = torch.Generator(options.device).manual_seed(
        int(task.rng.integers(2**62))
    )
    rest = graph if held is None else held.rest
    batches = (
        TypedBatches(rest, settings, task.rng, options.device)
        if graph.typed
        else LinkBatches(rest, settings, generator, local)
    )
    features = tuple(
        None if m is None else DeviceFeatures(m, options.device)
        for m in task.data.matrices
    )
    module.to(options.device).draw_from(generator)

    callbacks: list[Callback] = (
        [] if local is None else [FreezeRows(local, options.device)]
    )
    validate = None
    if held is not None:
        is_negligible = not (previous or graph.typed) and len(
            rest.links
        ) > _ENOUGH * len(graph.links)
        epoch = None if is_negligible else options.joining_epoch(settings.max_iter)
        snapshot = partial(_snapshot, module, task, features, rest)
        validate = Validate(
            held, snapshot, options.records, (epoch, graph) if epoch else None
        )
        callbacks.append(validate)
    rates = module.relative_rates(any(features), local.share if local else 1.0)
    history = run_net(
        module,
        batches,
        features,
        settings,
        options,
        callbacks,
        rates,
        afresh=not previous,
    )

    # A user's callback may have stopped the run before the held-out links joined it.
    model = _snapshot(module, task, features, batches.graph, history)
    model = replace(model, graph=graph, weights=weights_of(module))
    # A lone shift, or features without offsets, may have nothing more to say.
    if (
        settings.n_components > 1
        and (settings.node_offsets or not any(features))
        and not graph.typed
    ):
        warn_if_collapsed(model, settings.alpha)
    folds = [(validate.model(), validate.held)] if validate else []
    model = replace(model, calibration=_calibration(model, folds, task, new[0]))
    # A few new links say less about suggestions than the earlier calibration does.
    # But that of typed links reads h itself, whose scale a warm start changes.
    is_stale = new[0].mean() > 0.5 or (graph.typed and not task.added)
    if folds and is_stale and task.calibrates:
        past = replace(folds[0][0], calibration=model.calibration)
        compute = partial(calibrate_suggestions, [(past, folds[0][1].links)], 1)
        return changed(model, calibrators=task.calibrators(compute))
    if previous and previous.settings.loss == settings.loss:
        return replace(model, calibrators=previous.calibrators)
    return model


def _snapshot(
    module: EmbeddingModule,
    task: Task,
    features: Features,
    graph: Graph,
    history: Epochs | None = None,
) -> NetworkEmbedding:
    """The model of `graph` as it stands, uncalibrated and without node weights."""
    vectors = node_vectors(module, graph, features)
    if not all(np.isfinite(side).all() for side in vectors):
        raise diverged()
    scorer = scorer_of(module.similarity, task.settings.n_components)
    weights = weights_of(module)
    own = {
        "vectors": vectors,
        "inner_product": scorer if isinstance(scorer, InnerProduct) else None,
        "weights": {
            k: v.copy() for k, v in weights.items() if not k.startswith("encoders.")
        },
        "hooks": task.hooks,
    }
    if not graph.typed:
        return replace(task.model(NetworkEmbedding, history or [], **own), graph=graph)
    placed = tuple(map(np.logical_or, graph.linked, task.data.has_features))
    return replace(
        task.model(TypedEmbedding, history or [], placed=placed, **own), graph=graph
    )


def _calibration(
    model: Embedding,
    folds: Sequence[tuple[Embedding, HoldOut]],
    task: Task,
    is_new: Mask,
) -> Calibration:
    """`is_new` marks the links that the previous model was not trained on."""
    if task.previous is None or is_new.all():
        return calibrate(folds or as_trained(model, task.rng))
    old = training_pairs(model.graph.without(np.flatnonzero(is_new)), task.rng).pairs
    before, h = task.previous.h(model.graph.named(old)), model.h_of(old)
    rescaled = task.previous.calibration.rescaled(before, h)
    if not folds:
        return rescaled
    (past, held), weight = folds[0], _RECENCY * is_new.sum()
    share = weight / (weight + (~is_new).sum())
    return rescaled.updated(h, past.h_of(held.pairs), held.pairs.is_link, share)


def _validation(task: Task, new: tuple[Mask, Mask]) -> HoldOut | None:
    """Some of the `new` pairs, labelled; None if there are too few."""
    graph, options, rng = task.data.graph, task.options, task.rng
    stops, allowed = options.patience is not None, new[0]
    if task.settings.max_iter == 1 and not stops:
        return None
    # A stream of small batches gives up its share too, to adjust the calibration.
    adjusts = not (options.watches or allowed.all())
    if graph.typed and not graph.bipartite:  # A relation must not lose its self-loops.
        allowed = allowed & np.not_equal(*graph.triples.ends)
    limit = _MAX_FOR_STOPPING if stops else MAX_FOR_CALIBRATION
    size = options.validation_fraction * allowed.sum() + (
        rng.random() if adjusts else 0
    )
    size = min(int(size), limit)
    if (
        stops and size
    ):  # They are never trained on, so each node keeps a link if it can.
        source, target = graph.triples.ends
        cover = random_cover(source, target + len(graph.sources) * graph.bipartite, rng)
        allowed = (
            allowed & ~cover if (allowed & ~cover).sum() >= MIN_HELD_OUT else allowed
        )
    found = (
        hold_out(graph, "link", size, 1, rng, allowed=(allowed, new[1])) if size else []
    )
    if not found or len(found[0].links) < (1 if adjusts else MIN_HELD_OUT):
        if stops:
            raise options.too_few_to_stop(new[0].sum())
        return None
    held = found[0]
    if len(held.non_links) and not held.has_non_links:  # Those few are trained on.
        at = np.flatnonzero(graph.links.isin(held.links, graph.symmetric))
        held = HoldOut(graph.without(at), held.links)
    return held.with_negatives(graph, rng, limit)


def _break_symmetry(
    module: EmbeddingModule, data: PreparedGraph, rng: np.random.Generator
) -> None:
    """Constant features give all nodes one vector, which offsets of 0 never leave."""
    for role in range(len(module.encoders)):
        encoder, matrix = module.role(role), data.matrices[role]
        if matrix is None or encoder.offsets is None:
            continue
        if not (matrix.max(axis=0) - matrix.min(axis=0)).sum():
            table = encoder.offsets.table.data
            table += torch.as_tensor(rng.normal(0, 0.1, table.shape), dtype=table.dtype)
