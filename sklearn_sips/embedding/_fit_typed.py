"""Fitting an embedding of typed links. Importing this module imports torch."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from .._calibration import Calibration
from .._torch import torch_defaults
from .._validation import as_generator, resolved
from ..base import check_half_life
from ..encoders import Hooks, InnerProduct, Settings
from ..features import PreparedGraph
from ..graph import EdgeList, Graph, Mask, hide_triples
from ..serving import (
    NO_NEW_DATA,
    calibrate_typed,
    features_as_new,
    labelled_triples,
)
from ..training import (
    TrainingOptions,
    TypedRun,
    diverged,
    node_vectors,
    scorer_of,
    weights_of,
)
from ._choice import warn_of_unused
from ._fit import training_options
from ._fitted import FittedEmbedding
from ._fitted_typed import FittedTypedEmbedding
from ._settings import EmbeddingParameters, check_unchanged, resolve_settings

_MAX_HELD_OUT = 2000


@torch_defaults()
def fit_typed(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    previous: FittedEmbedding | None = None,
    added: EdgeList | None = None,
) -> FittedTypedEmbedding:
    """`added` are the rows that `prepared` has beyond the graph of `previous`."""
    if prepared.graph.typed is None or not isinstance(
        previous, FittedTypedEmbedding | None
    ):
        raise ValueError(
            "Training cannot go on with a relation column added or taken away. Call "
            "fit, with warm_start=False, to start afresh."
        )
    graph = replace(
        prepared.graph, half_life=check_half_life(given.half_life, prepared.graph)
    )
    prepared, rng = replace(prepared, graph=graph), as_generator(given.random_state)
    settings = _settings(given, prepared, added is not None)
    warn_of_unused(given, hooks, settings, prepared)
    history = previous.history if previous else []
    if previous is not None:
        check_unchanged(previous.settings.architecture(), settings.architecture())
    if previous is not None and added is not None:
        is_small = 4 * len(added) < len(graph.links) and added.is_link.any()
        if is_small and len(graph.relations) == len(previous.graph.relations):
            return previous.grown(graph, added, features_as_new(given, graph))
        rng = np.random.default_rng([int(rng.integers(2**62)), len(history)])
    options = training_options(given, calibrate_typed)
    start = (previous.graph, previous.weights) if previous else None
    run = TypedRun.of(
        hooks, prepared, settings, options, int(rng.integers(2**62)), start
    )
    hidden = None
    if added is None:
        hidden = _hold_out(
            graph, previous.graph if previous else None, settings, options, rng
        )
    rest = graph if hidden is None else graph.without_triples(hidden)
    pairs = None if hidden is None else labelled_triples(graph, hidden, rng)
    without_them: list[FittedTypedEmbedding] = []

    def score(pairs: EdgeList) -> Any:
        without_them[:] = [_snapshot(run, hooks, replace(prepared, graph=rest))]
        return without_them[0].h(pairs, NO_NEW_DATA)

    epochs, validate = run.train(graph, rest, pairs, score, rng)
    seen = replace(prepared, graph=rest) if options.watches else prepared
    model = replace(_snapshot(run, hooks, seen), graph=graph)
    if validate is not None and hidden is not None:
        calibration = Calibration.fit(validate.h(), validate.validation.is_link)
        calibrators = options.calibrate(without_them[0], graph, hidden, rng)
    elif previous is not None:
        calibration, calibrators = previous.calibration, previous.calibrators
    else:
        assert graph.typed is not None
        pairs = labelled_triples(
            graph, rng.permutation(len(graph.typed.triples)) < _MAX_HELD_OUT, rng
        )
        calibration = Calibration.fit(model.h(pairs, NO_NEW_DATA), pairs.is_link)
        calibrators = None, None
    rows = [row | {"epoch": i} for i, row in enumerate(history + epochs, 1)]
    return replace(
        model, calibration=calibration, calibrators=calibrators, history=rows
    )


def _snapshot(
    run: TypedRun, hooks: Hooks, prepared: PreparedGraph
) -> FittedTypedEmbedding:
    """The model as it stands, not yet calibrated."""
    graph, module = prepared.graph, run.module
    vectors = node_vectors(module, graph, run.features)
    if not all(np.isfinite(side).all() for side in vectors):
        raise diverged()
    scorer = scorer_of(module.similarity, run.settings.n_components)
    left, right = (
        linked | (features is not None)
        for linked, features in zip(graph.linked, prepared.matrices, strict=True)
    )
    return FittedTypedEmbedding(
        graph=graph,
        settings=run.settings,
        hooks=hooks,
        hook_parameters=hooks.parameters,
        feature_maps=prepared.feature_maps,
        weights={name: value.copy() for name, value in weights_of(module).items()},
        vectors=vectors,
        calibration=Calibration(1.0, 0.0),
        history=[],
        calibrators=(None, None),
        inner_product=scorer if isinstance(scorer, InnerProduct) else None,
        placed=(left, right),
    )


def _hold_out(
    graph: Graph,
    trained: Graph | None,
    settings: Settings,
    options: TrainingOptions,
    rng: np.random.Generator,
) -> Mask | None:
    """Links that were `trained` on before cannot be held out."""
    assert graph.typed is not None
    size = min(
        int(options.validation_fraction * len(graph.typed.triples)), _MAX_HELD_OUT
    )
    allowed = None if trained is None else ~_by_id(graph).isin(_by_id(trained))
    hidden = hide_triples(graph.typed.triples, size, rng, allowed)
    if hidden.sum() < 5 and options.patience is not None:
        raise options.too_few_to_stop(len(hidden) if allowed is None else allowed.sum())
    is_useful = hidden.sum() >= 5 and (settings.max_iter > 1 or options.watches)
    return hidden if is_useful else None


def _by_id(graph: Graph) -> pd.MultiIndex:
    assert graph.typed is not None
    links, ids = graph.typed.triples, [n.ids for n in (*graph.nodes, graph.relations)]
    return pd.MultiIndex(ids, [links.source, links.target, links.relation])


def _settings(
    given: EmbeddingParameters, prepared: PreparedGraph, goes_on: bool
) -> Settings:
    """The "auto" values were chosen on validation links."""
    for name, value in (("encoder", given.encoder), ("loss", given.loss)):
        if value in ("spectral", "graph_network", "logistic", "poisson"):
            raise ValueError(
                f"{name}={value!r} has no form for typed links. Leave it at 'auto', or "
                "drop the relation column."
            )
    graph, has_features = prepared.graph, any(prepared.feature_maps)
    assert graph.typed is not None
    encoder = (
        given.encoder
        if given.encoder in ("table", "network")
        else ("table", "network")[has_features]
    )
    n_links = len(graph.typed.triples)
    # A sparser graph needs a stronger penalty, and longer steps as it has fewer.
    n_nodes = max(graph.shape)
    alpha = float(np.clip(0.001 * n_nodes / n_links**0.5, 0.005, 0.15))
    rate = float(np.clip(0.2 * (n_nodes / n_links) ** 0.5, 0.04, 0.15))
    batch_size = resolved(given.batch_size, int(np.clip(n_links // 32, 128, 1024)))
    n_epochs = int(np.clip(600 * batch_size / n_links, 10, 60))
    share = 0.25 if goes_on else 1
    return replace(
        resolve_settings(given, encoder, prepared),
        loss="softmax",
        alpha=resolved(given.alpha, alpha),
        learning_rate=resolved(
            given.learning_rate_init, rate * share * (0.1 if has_features else 1)
        ),
        batch_size=batch_size,
        max_iter=resolved(given.max_iter, ceil(share * n_epochs)),
        n_negative_samples=resolved(given.n_negative_samples, 1024),
    )
