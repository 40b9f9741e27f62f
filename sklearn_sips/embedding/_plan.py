"""Everything before training: check the parameters, and plan for the chosen encoder."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._storage import shallow_copy
from .._validation import as_generator, is_auto
from ..base import resolve_device, with_half_life
from ..features import PreparedGraph
from ..graph import EdgeList, Graph
from ._architecture import Hooks
from ._fitted import FittedEmbedding
from ._network_plan import NetworkPlan
from ._settings import EmbeddingParameters, Settings, check_parameters
from .spectral import Projection, SpectralPlan, check_spectral_memory
from .training import Control, Focus

#: Besides the loss, what only a table or a network has a use for.
NOT_SPECTRAL = "alpha", "dropout", "node_offsets"

Plan = NetworkPlan | SpectralPlan | Projection


def plan_for_edges(
    given: EmbeddingParameters,
    hooks: Hooks,
    edges: EdgeList,
    previous: FittedEmbedding | None,
    *,
    keep_links: bool,
) -> Plan:
    """Plan to go on from `previous`, if any, and from its links if `keep_links`."""
    check_parameters(given)
    if given.encoder == "spectral":
        warn_of_unused(given, hooks)
        n_nodes = max(len(edges.source.uniques), len(edges.target.uniques))
        check_spectral_memory(n_nodes, len(edges), given.n_components)
    if previous is None:
        return make_plan(given, hooks, PreparedGraph.of(given, edges))
    _check_unchanged(previous.hook_parameters, hooks.parameters)
    earlier = previous.graph if keep_links else None
    prepared = PreparedGraph.of(given, edges, earlier, previous.feature_maps)
    return make_plan(
        given, hooks, prepared, previous, earlier.oriented(edges) if earlier else None
    )


def make_plan(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    previous: FittedEmbedding | None = None,
    added: EdgeList | None = None,
) -> Plan:
    """`added` are the rows that `prepared` has beyond the graph of `previous`."""
    if previous is not None and is_auto(given.half_life):
        half_life = previous.graph.half_life if prepared.graph.events else None
        graph = replace(prepared.graph, half_life=half_life)
    else:
        graph = with_half_life(
            given.half_life, prepared.graph, partial(_trial, given, hooks, prepared)
        )
    return _plan(given, hooks, replace(prepared, graph=graph), previous, added)


def _trial(
    given: EmbeddingParameters, hooks: Hooks, prepared: PreparedGraph, graph: Graph
) -> FittedEmbedding:
    quiet = shallow_copy(given, verbose=0, skorch_callbacks=None, early_stopping=False)
    return _plan(quiet, hooks, replace(prepared, graph=graph), None, None).run(
        given.n_threads
    )


def _plan(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    previous: FittedEmbedding | None,
    added: EdgeList | None,
) -> Plan:
    control = Control(
        given.validation_fraction,
        given.n_iter_no_change if given.early_stopping else None,
        list(given.skorch_callbacks or ()),
        bool(given.verbose),
        resolve_device(given.device),
    )
    rng = as_generator(given.random_state)
    settings = Settings.resolve(
        given, prepared, previous.settings if previous else None
    )
    if previous is not None:
        _check_unchanged(previous.settings.architecture(), settings.architecture())
        # A new stream for each call, or every call would repeat the same draws.
        rng = np.random.default_rng([int(rng.integers(2**62)), len(previous.history)])
    if settings.encoder == "spectral":
        if (
            previous
            and added
            and (projection := Projection.of(previous, prepared, added))
        ):
            return projection
        return SpectralPlan.make(prepared, settings, hooks, control, rng, previous)
    focus = None
    if previous and added and settings.loss == previous.settings.loss:
        # Under a new penalty, all nodes have to move.
        if settings.alpha == previous.settings.alpha:
            focus = Focus.on(prepared.graph, added, rng)
        settings = settings.for_added_pairs(given, focused=focus is not None)
    return NetworkPlan.make(prepared, settings, hooks, control, rng, previous, focus)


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
