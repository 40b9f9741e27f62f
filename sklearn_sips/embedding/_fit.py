"""Fitting an embedding: check the parameters, and hand over to the chosen encoder.

Importing this module imports torch, so the estimators wait until they fit.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._lazy import Lazy, put_off
from .._torch import torch_defaults
from .._validation import as_generator, is_auto
from ..base import choose_recency
from ..encoders import Hooks, Settings
from ..features import PreparedGraph
from ..graph import (
    EdgeList,
    Graph,
    Rows,
    before_gathering,
    what_came_next,
    with_forgotten_of,
)
from ..persistence import shallow_copy
from ..serving import NO_NEW_DATA, fit_calibrators
from ..spectral import check_spectral_memory, fit_graph_network, fit_spectral
from ..training import (
    Factors,
    LocalUpdate,
    TrainingOptions,
    WarmStart,
    fit_network,
    resolve_device,
    when_needed,
)
from ._alignment import rotation
from ._choice import choose_encoder, warn_of_unused, without_irrelevant_features
from ._fitted import FittedEmbedding
from ._fitted_graph_network import FittedGraphNetwork
from ._fitted_network import FittedNetwork
from ._fitted_spectral import FittedSpectral
from ._projection import project
from ._settings import (
    ENCODERS,
    EmbeddingParameters,
    check_unchanged,
    for_added_pairs,
    resolve_settings,
)

_FROM_EIGENVECTORS: dict[str, tuple[Any, Any]] = {
    "spectral": (FittedSpectral, fit_spectral),
    "graph_network": (FittedGraphNetwork, fit_graph_network),
}


def prepare(
    given: EmbeddingParameters,
    hooks: Hooks,
    edges: EdgeList,
    previous: FittedEmbedding | None,
    *,
    keep_links: bool,
) -> tuple[PreparedGraph, EdgeList | None]:
    """The graph to train on and, if it keeps the `previous` links, what it adds."""
    if given.encoder == "spectral" and isinstance(edges, EdgeList):
        n_nodes = max(len(edges.source.uniques), len(edges.target.uniques))
        check_spectral_memory(n_nodes, len(edges), given.n_components)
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
    prepared = PreparedGraph.of(given, edges, earlier, previous.feature_maps)
    if earlier is None and not prepared.graph.on_cluster:
        # The vectors that a warm start begins with have learnt the forgotten links.
        graph = with_forgotten_of(previous.graph, prepared.graph)
        prepared = replace(prepared, graph=graph)
    return prepared, earlier.oriented(edges) if earlier else None


@torch_defaults()
def fit_embedding(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    previous: FittedEmbedding | None = None,
    added: EdgeList | None = None,
    *,
    is_input: bool = False,
) -> FittedEmbedding:
    """`added` are the rows that `prepared` has beyond the graph of `previous`.

    An embedding that `is_input` to a LinkPredictor is fitted again for each hold-out,
    and so should be quick.
    """
    encoder = choose_encoder(given, hooks, prepared, distils=not is_input)
    if previous is not None and given.encoder not in ENCODERS:
        encoder = previous.settings.encoder
    if prepared.graph.on_cluster and encoder != "spectral":
        before_gathering(
            len(prepared.graph.links),
            f"'auto' is encoder={encoder!r} here, and not 'spectral'",
        )
        prepared = replace(prepared, graph=prepared.graph.gathered())
    if isinstance(previous, FittedSpectral):
        prepared = with_features_of(previous, prepared)
    elif encoder in _FROM_EIGENVECTORS and not is_input:
        prepared = without_irrelevant_features(prepared)
    settings = resolve_settings(
        given, encoder, prepared, previous.settings if previous else None
    )
    warn_of_unused(given, hooks, settings, prepared)
    if previous is not None and is_auto(given.half_life):
        half_life = previous.graph.half_life if prepared.graph.events else None
        decay = previous.settings.decay if prepared.graph.events else None
        graph = replace(prepared.graph, half_life=half_life)
    else:
        trial = partial(_trial, given, hooks, prepared, encoder)
        # In an undirected graph a node has one vector, for the query and for the key.
        reads_order = encoder in _FROM_EIGENVECTORS and not prepared.graph.symmetric
        graph, decay = choose_recency(
            given.half_life, prepared.graph, trial, trial if reads_order else None
        )
    settings = replace(settings, decay=decay)
    prepared = replace(prepared, graph=graph)
    if added and isinstance(previous, FittedSpectral):
        check_unchanged(previous.settings.architecture(), settings.architecture())
        if projected := project(previous, prepared, added):
            return projected
    calibrate = _no_calibrators if graph.events else fit_calibrators
    model = _fit(given, hooks, prepared, settings, previous, added, calibrate)
    if isinstance(previous, FittedSpectral) and isinstance(model, FittedSpectral):
        model = model.rotated(rotation(model, previous))
    if graph.events is None or is_input:
        return model
    if previous is not None and added and not isinstance(previous, FittedSpectral):
        calibrators = vars(previous)["calibrators"]
    else:
        compute = partial(_by_what_came_next, given, model, prepared)
        options, rng = training_options(given, None), as_generator(given.random_state)
        calibrators = when_needed(graph, options, compute, rng)
    return replace(model, **put_off(model) | {"calibrators": calibrators})


def with_features_of(model: FittedEmbedding, prepared: PreparedGraph) -> PreparedGraph:
    """Without the features that the `model` has left out."""
    if not isinstance(model, FittedSpectral):
        return prepared
    used = {block.side for block in model.features}
    left, right = (
        m if side * prepared.graph.bipartite in used else None
        for side, m in enumerate(prepared.matrices)
    )
    return replace(prepared, matrices=(left, right))


@torch_defaults()
def refit(
    given: EmbeddingParameters,
    model: FittedEmbedding,
    prepared: PreparedGraph,
    graph: Graph,
) -> FittedEmbedding:
    """A fresh model with the settings of this one, on a part of its graph."""
    settings = model.settings
    if given.early_stopping:
        n_epochs = min(settings.max_iter, len(model.history))
        settings = replace(settings, max_iter=n_epochs)
    return _fit_quietly(given, model.hooks, replace(prepared, graph=graph), settings)


def _by_what_came_next(
    given: EmbeddingParameters,
    model: FittedEmbedding,
    prepared: PreparedGraph,
    rng: np.random.Generator,
) -> Any:
    """The calibrators of a log: how often a model of its past was right."""
    held = what_came_next(prepared.graph, given.validation_fraction, rng)
    if held is None:
        return None, None
    past = refit(shallow_copy(given, random_state=rng), model, prepared, held.rest)
    folds = [(held, past.similarity, past.vectors)]
    return fit_calibrators(folds, 1, past.calibration, rng)


def _no_calibrators(*_: Any) -> tuple[None, None]:
    return None, None


def _fit_quietly(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    settings: Settings,
) -> FittedEmbedding:
    quiet = shallow_copy(given, verbose=0, skorch_callbacks=None, early_stopping=False)
    # Only its scores are read, and a large graph's probabilities are not put off.
    return _fit(quiet, hooks, prepared, settings, None, None, _no_calibrators)


def _trial(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    encoder: str,
    graph: Graph,
    decay: float | None = None,
) -> FittedEmbedding:
    prepared = replace(prepared, graph=graph)
    if encoder == "graph_network":  # The student prefers what its teacher does.
        settings = Settings.spectral(128, graph)
    else:
        settings = resolve_settings(given, encoder, prepared)
    return _fit_quietly(given, hooks, prepared, replace(settings, decay=decay))


def training_options(given: EmbeddingParameters, calibrate: Any) -> TrainingOptions:
    return TrainingOptions(
        given.validation_fraction,
        given.n_iter_no_change if given.early_stopping else None,
        list(given.skorch_callbacks or ()),
        bool(given.verbose),
        resolve_device(given.device),
        given.n_threads,
        calibrate,
    )


def _fit(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    settings: Settings,
    previous: FittedEmbedding | None,
    added: EdgeList | None,
    calibrate: Any,
) -> FittedEmbedding:
    options = training_options(given, calibrate)
    graph, rng, start = prepared.graph, as_generator(given.random_state), None
    history: list[dict[str, Any]] = []
    calibrators = None, None
    if previous is not None:
        before, history, local = previous.settings, previous.history, None
        check_unchanged(before.architecture(), settings.architecture())
        # A new stream for each call, or every call would repeat the same draws.
        rng = np.random.default_rng([int(rng.integers(2**62)), len(history)])
        # Another loss has scores on another scale.
        if not isinstance(previous, FittedSpectral) and settings.loss == before.loss:
            calibrators = previous.calibrators  # type: ignore[assignment]
            if added:
                # Under a new penalty, all nodes have to move.
                if settings.alpha == before.alpha:
                    local = LocalUpdate.on(graph, added, rng)
                settings = for_added_pairs(settings, given, is_local=local is not None)

        def h(source: Rows, target: Rows) -> Any:
            return previous.h(graph.pairs(source, target), NO_NEW_DATA)

        def factors() -> Factors:
            at = (weights := previous.column_weights) != 0
            sides = [
                previous.vectors_of(role, nodes.ids, NO_NEW_DATA)[:, at]
                for role, nodes in enumerate(graph.nodes)
            ]
            return Factors(sides, weights[at])

        start = WarmStart(
            previous.graph,
            getattr(previous, "teacher_weights", previous.weights),
            Lazy(lambda: previous.calibration),
            h,
            local,
            factors,
        )

    arguments = hooks, prepared, settings, options, rng, start
    if settings.encoder in _FROM_EIGENVECTORS:
        kind, fit = _FROM_EIGENVECTORS[settings.encoder]
        trained, own = fit(*arguments)
    else:
        kind, trained, own = FittedNetwork, fit_network(*arguments), {}
    epochs = enumerate(history + trained.history, 1)
    return kind(
        graph=graph.gathered(),
        settings=settings,
        hooks=hooks,
        hook_parameters=hooks.parameters,
        feature_maps=prepared.feature_maps,
        **vars(trained)
        | own
        | {
            "history": [row | {"epoch": epoch} for epoch, row in epochs],
            "calibrators": trained.calibrators or calibrators,
        },
    )
