"""Fitting an embedding: check the parameters, and hand over to the chosen encoder.

Importing this module imports torch, so the estimators wait until they fit.
"""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._validation import as_generator, is_auto
from ..base import with_half_life
from ..encoders import Hooks
from ..features import PreparedGraph
from ..graph import EdgeList, Graph, Rows
from ..persistence import shallow_copy
from ..serving import NO_NEW_DATA, fit_calibrators
from ..spectral import check_spectral_memory, fit_spectral
from ..training import (
    LocalUpdate,
    TrainingOptions,
    WarmStart,
    fit_network,
    resolve_device,
)
from ._fitted import FittedEmbedding
from ._fitted_network import FittedNetwork
from ._fitted_spectral import FittedSpectral
from ._projection import project
from ._settings import (
    EmbeddingParameters,
    check_parameters,
    for_added_pairs,
    resolve_settings,
)

#: Besides the loss, what only a table or a network has a use for.
NOT_SPECTRAL = "alpha", "dropout", "node_offsets"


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
    if given.encoder == "spectral":
        warn_of_unused(given, hooks)
        n_nodes = max(len(edges.source.uniques), len(edges.target.uniques))
        check_spectral_memory(n_nodes, len(edges), given.n_components)
    if previous is None:
        return PreparedGraph.of(given, edges), None
    _check_unchanged(previous.hook_parameters, hooks.parameters)
    earlier = previous.graph if keep_links else None
    prepared = PreparedGraph.of(given, edges, earlier, previous.feature_maps)
    return prepared, earlier.oriented(edges) if earlier else None


def fit_embedding(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    previous: FittedEmbedding | None = None,
    added: EdgeList | None = None,
) -> FittedEmbedding:
    """`added` are the rows that `prepared` has beyond the graph of `previous`."""
    if previous is not None and is_auto(given.half_life):
        half_life = previous.graph.half_life if prepared.graph.events else None
        graph = replace(prepared.graph, half_life=half_life)
    else:
        trial = partial(_trial, given, hooks, prepared)
        graph = with_half_life(given.half_life, prepared.graph, trial)
    return _fit(given, hooks, replace(prepared, graph=graph), previous, added)


def _trial(
    given: EmbeddingParameters, hooks: Hooks, prepared: PreparedGraph, graph: Graph
) -> FittedEmbedding:
    quiet = shallow_copy(given, verbose=0, skorch_callbacks=None, early_stopping=False)
    return _fit(quiet, hooks, replace(prepared, graph=graph), None, None)


def _fit(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    previous: FittedEmbedding | None,
    added: EdgeList | None,
) -> FittedEmbedding:
    options = TrainingOptions(
        given.validation_fraction,
        given.n_iter_no_change if given.early_stopping else None,
        list(given.skorch_callbacks or ()),
        bool(given.verbose),
        resolve_device(given.device),
        given.n_threads,
        fit_calibrators,
    )
    graph, rng, start = prepared.graph, as_generator(given.random_state), None
    settings = resolve_settings(
        given, prepared, previous.settings if previous else None
    )
    history: list[dict[str, Any]] = []
    calibrators = None, None
    if previous is not None:
        before, history, local = previous.settings, previous.history, None
        _check_unchanged(before.architecture(), settings.architecture())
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
            previous.graph, previous.weights, previous.calibration, h, local
        )

    arguments = hooks, prepared, settings, options, rng, start
    kind: Any = FittedSpectral if settings.encoder == "spectral" else FittedNetwork
    if kind is FittedSpectral:
        trained, own = fit_spectral(*arguments)
    else:
        trained, own = fit_network(*arguments), {}
    epochs = enumerate(history + trained.history, 1)
    return kind(
        graph=graph,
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


def warn_of_unused(given: EmbeddingParameters, hooks: Hooks) -> None:
    """Name each parameter that is set, but has no meaning for the spectral encoder."""
    unused = [n for n in NOT_SPECTRAL if not is_auto(getattr(given, n))]
    unused += ["loss"] * (given.loss not in ("auto", "softmax"))
    unused += ["negative_components"] * (
        hooks.parameters.get("negative_components", 0.25) != 0.25
    )
    unused += ["make_encoder"] * (hooks.make_encoder is not None)
    if unused:
        warnings.warn(
            f"encoder='spectral' has no use for {', '.join(unused)}.", stacklevel=5
        )


def _check_unchanged(old: dict[str, Any], new: dict[str, Any]) -> None:
    for name, value in old.items():
        if not np.array_equal(np.array(value, object), np.array(new[name], object)):
            raise ValueError(
                f"Training cannot go on with another {name}: it was {value!r} and is "
                f"{new[name]!r}. Call fit, with warm_start=False, to start afresh."
            )
