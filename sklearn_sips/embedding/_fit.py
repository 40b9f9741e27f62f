"""Fitting an embedding: check the parameters, and hand over to the chosen encoder.

Importing this module imports torch, so the estimators wait until they fit.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._lazy import Lazy
from .._validation import as_generator, is_auto
from ..base import choose_recency
from ..encoders import Hooks, Settings
from ..features import PreparedGraph
from ..graph import EdgeList, Graph, Rows, before_gathering
from ..persistence import shallow_copy
from ..serving import NO_NEW_DATA, fit_calibrators
from ..spectral import check_spectral_memory, fit_graph_network, fit_spectral
from ..training import (
    LocalUpdate,
    TrainingOptions,
    WarmStart,
    fit_network,
    resolve_device,
)
from ._choice import choose_encoder, warn_of_unused, without_irrelevant_features
from ._fitted import FittedEmbedding
from ._fitted_graph_network import FittedGraphNetwork
from ._fitted_network import FittedNetwork
from ._fitted_spectral import FittedSpectral
from ._projection import project
from ._settings import (
    ENCODERS,
    EmbeddingParameters,
    check_parameters,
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
    check_parameters(given)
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
    earlier = previous.graph if keep_links else None
    prepared = PreparedGraph.of(given, edges, earlier, previous.feature_maps)
    return prepared, earlier.oriented(edges) if earlier else None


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
        used = {block.side for block in previous.features}
        left, right = (
            m if side * prepared.graph.bipartite in used else None
            for side, m in enumerate(prepared.matrices)
        )
        prepared = replace(prepared, matrices=(left, right))
    elif is_auto(given.encoder) and encoder in _FROM_EIGENVECTORS and not is_input:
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
    return _fit(given, hooks, replace(prepared, graph=graph), settings, previous, added)


def _trial(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    encoder: str,
    graph: Graph,
    decay: float | None = None,
) -> FittedEmbedding:
    quiet = shallow_copy(given, verbose=0, skorch_callbacks=None, early_stopping=False)
    prepared = replace(prepared, graph=graph)
    if encoder == "graph_network":  # The student prefers what its teacher does.
        settings = Settings.spectral(128, graph)
    else:
        settings = resolve_settings(given, encoder, prepared)
    settings = replace(settings, decay=decay)
    # Only its ranks are read, and a large graph's probabilities are not put off.
    return _fit(quiet, hooks, prepared, settings, None, None, lambda *_: (None, None))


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
    calibrate: Any = None,
) -> FittedEmbedding:
    options = training_options(given, calibrate or fit_calibrators)
    graph, rng, start = prepared.graph, as_generator(given.random_state), None
    history: list[dict[str, Any]] = []
    calibrators = None, None
    if previous is not None:
        before, history, local = previous.settings, previous.history, None
        check_unchanged(before.architecture(), settings.architecture())
        # A new stream for each call, or every call would repeat the same draws.
        rng = np.random.default_rng([int(rng.integers(2**62)), len(history)])
        if isinstance(previous, FittedSpectral):
            if added and (projected := project(previous, prepared, added)):
                return projected
        elif settings.loss == before.loss:  # Another loss has scores on another scale.
            calibrators = previous.calibrators  # type: ignore[assignment]
            if added:
                # Under a new penalty, all nodes have to move.
                if settings.alpha == before.alpha:
                    local = LocalUpdate.on(graph, added, rng)
                settings = for_added_pairs(settings, given, is_local=local is not None)

        def h(source: Rows, target: Rows) -> Any:
            return previous.h(graph.pairs(source, target), NO_NEW_DATA)

        start = WarmStart(
            previous.graph,
            getattr(previous, "teacher_weights", previous.weights),
            Lazy(lambda: previous.calibration),
            h,
            local,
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
