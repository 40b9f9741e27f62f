"""Fitting an embedding: choose the encoder and its settings, and hand over to it."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..features import PreparedGraph, feature_tables
from ..graph import EdgeList, Graph, before_gathering, with_forgotten_of
from ..serving import Calibration, Calibrators, NewData
from ..utils._lazy import Lazy, changed, value_of
from ..utils._records import shallow_copy
from ..utils._torch import torch_defaults
from ..utils._validation import as_generator, is_auto
from ..validation import (
    Recency,
    as_trained,
    calibrate,
    calibrate_suggestions,
    choose_recency,
    hold_out,
)
from ._choice import ENCODERS, choose_encoder, warn_of_unused
from .base._encoder import Encoder, Task
from .base._model import Embedding
from .base._parameters import EmbeddingParameters, check_unchanged
from .base._settings import Hooks, Settings


def prepare(
    given: EmbeddingParameters,
    hooks: Hooks,
    edges: EdgeList,
    previous: Embedding | None,
    *,
    keep_links: bool,
) -> tuple[PreparedGraph, EdgeList | None]:
    """The graph to train on and, if it keeps the `previous` links, what it adds."""
    if given.encoder == "spectral" and isinstance(edges, EdgeList):
        from ..training import check_spectral_memory

        n_nodes = max(len(edges.source.uniques), len(edges.target.uniques))
        check_spectral_memory(n_nodes, len(edges), int(given.n_components))
    if given.encoder == "table" and not (
        given.node_features is given.target_features is None
    ):
        raise ValueError(
            "encoder='table' has no use for node_features or target_features. Leave "
            "them out, or choose another encoder."
        )
    if previous is None:
        return PreparedGraph.of(given, edges), None
    check_unchanged(previous.hook_parameters, hooks.parameters)
    if isinstance(edges, EdgeList):
        previous.graph.check_types(edges)
    earlier = previous.graph if keep_links else None
    data = PreparedGraph.of(given, edges, earlier, previous.feature_maps)
    if earlier is None and not data.graph.on_cluster:
        # The vectors that a warm start begins with have learnt the forgotten links.
        graph = with_forgotten_of(previous.graph, data.graph)
        data = replace(data, graph=graph)
    return data, earlier.oriented(edges) if earlier else None


@torch_defaults()
def fit_embedding(
    given: EmbeddingParameters,
    hooks: Hooks,
    data: PreparedGraph,
    previous: Embedding | None = None,
    added: EdgeList | None = None,
    *,
    is_input: bool = False,
) -> Embedding:
    """`added` are the rows that the `data` have beyond the graph of `previous`.

    An embedding that `is_input` to a ranker is fitted again for each hold-out, and so
    should be quick.
    """
    name = choose_encoder(given, hooks, data, previous, distils=not is_input)
    encoder = ENCODERS[name]
    _check_relations(given, name, data.graph, previous)
    if data.graph.on_cluster and name != "spectral":
        before_gathering(
            len(data.graph.links),
            f"'auto' is encoder={name!r} here, and not 'spectral'",
        )
        data = replace(data, graph=data.graph.gathered())
    if previous is not None:
        data = previous.with_used_features(data)
    elif not is_input:
        data = encoder.selected(data)
    settings = encoder.settings(given, data, previous.settings if previous else None)
    warn_of_unused(given, hooks, settings, data)
    half_life, decay = _recency(given, hooks, data, encoder, previous)
    graph = replace(data.graph, half_life=half_life)
    data, settings = replace(data, graph=graph), replace(settings, decay=decay)
    rng = as_generator(given.random_state)
    if previous is not None:
        check_unchanged(previous.settings.architecture(), settings.architecture())
        if added and previous.folds_in(graph, added):
            new = NewData(feature_tables(given, graph))
            return replace(previous.updated(graph, added, new), graph=graph)
        # A new stream for each call, or every call would repeat the same draws.
        rng = np.random.default_rng([int(rng.integers(2**62)), len(previous.history)])
    # An untyped log holds out random links, which say nothing of the next period.
    by_period = graph.timed and not graph.typed
    task = Task(given, hooks, data, settings, rng, previous, added, not by_period)
    model = encoder.fit(task)
    needs_calibrators = by_period and not (
        is_input or (added and any(model.calibrators))
    )
    if encoder.calibrates and not needs_calibrators:
        return model
    task = replace(
        task, rng=as_generator(given.random_state), previous=None, added=None
    )
    both = task.when_needed(partial(_calibrate_by_refit, task, model))
    model = changed(model, calibrators=Lazy(lambda: value_of(both)[1]))
    return (
        model
        if encoder.calibrates
        else changed(model, calibration=Lazy(lambda: value_of(both)[0]))
    )


def _check_relations(
    given: EmbeddingParameters, encoder: str, graph: Graph, previous: Embedding | None
) -> None:
    if previous is not None and previous.graph.typed != graph.typed:
        raise ValueError(
            "Training cannot go on with a relation column added or taken away. Call "
            "fit, with warm_start=False, to start afresh."
        )
    for name, value, has_form in (
        ("encoder", encoder, ENCODERS[encoder].takes_relations),
        ("loss", given.loss, given.loss in ("auto", "softmax")),
    ):
        if graph.typed and not has_form:
            raise ValueError(
                f"{name}={value!r} has no form for typed links. Leave it at 'auto', or "
                "drop the relation column."
            )


def _recency(
    given: EmbeddingParameters,
    hooks: Hooks,
    data: PreparedGraph,
    encoder: Encoder,
    previous: Embedding | None,
) -> Recency:
    graph = data.graph
    if is_auto(given.half_life) and graph.timed and previous is not None:
        return Recency(previous.graph.half_life, previous.settings.decay)
    if is_auto(given.half_life) and graph.typed:
        return Recency(graph.half_life)
    if is_auto(given.half_life) and graph.timed and (fixed := encoder.recency(graph)):
        return fixed

    def trial(past: Graph, decay: float | None) -> Embedding:
        own = replace(data, graph=past)
        return _fit_quietly(
            given, hooks, own, replace(encoder.settings(given, own), decay=decay)
        )

    # In an undirected graph a node has one vector, for the query and for the key.
    reads_order = encoder.reads_order and not graph.symmetric
    return choose_recency(given.half_life, graph, trial, reads_order=reads_order)


@torch_defaults()
def refit(
    given: EmbeddingParameters, hooks: Hooks, model: Embedding, data: PreparedGraph
) -> Embedding:
    """A fresh model with the settings of this one, for a part of its `data`."""
    settings = model.settings
    if given.early_stopping:
        settings = replace(
            settings, max_iter=min(settings.max_iter, len(model.history))
        )
    return _fit_quietly(given, hooks, data, settings)


def _fit_quietly(
    given: EmbeddingParameters, hooks: Hooks, data: PreparedGraph, settings: Settings
) -> Embedding:
    task = Task(
        given, hooks, data, settings, as_generator(given.random_state), calibrates=False
    )
    return ENCODERS[settings.encoder].fit(task.quiet())


def _calibrate_by_refit(
    task: Task, model: Embedding, rng: np.random.Generator
) -> tuple[Calibration, Calibrators]:
    """How often a model was right that lacked some links: in a log, the latest."""
    graph, given = task.data.graph, shallow_copy(task.given, random_state=rng)
    size = given.validation_fraction * len(graph.links)
    if graph.timed and not graph.has_clock:
        found = hold_out(graph, "next event", graph.shape[0], 1, rng)
    else:
        found = (
            hold_out(graph, "period" if graph.timed else "link", size, 1, rng)
            if size
            else []
        )
    if not found:
        return calibrate(as_trained(model, rng)), (None, None)
    past = refit(given, task.hooks, model, replace(task.data, graph=found[0].rest))
    if not ENCODERS[model.settings.encoder].calibrates:
        past = replace(
            past, calibration=calibrate([(past, found[0].with_negatives(graph, rng))])
        )
    return past.calibration, calibrate_suggestions([(past, found[0].links)], 1, rng)
