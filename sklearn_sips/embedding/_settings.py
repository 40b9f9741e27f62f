"""Checking an estimator's parameters, and resolving each "auto" for a graph."""

from dataclasses import KW_ONLY, dataclass, replace
from math import ceil, sqrt
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse

from .._validation import (
    bad_parameter,
    check_choice,
    check_count,
    check_number,
    check_verbose,
    is_auto,
    resolved,
)
from ..encoders import ACTIVATIONS, Settings
from ..features import GraphParameters, PreparedGraph, check_graph_parameters
from ..graph import Graph

ENCODERS = ("table", "network", "graph_network", "spectral")
LOSSES = ("softmax", "logistic", "poisson")


@dataclass(eq=False, repr=False)
class EmbeddingParameters(GraphParameters):
    """The parameters that all embeddings share."""

    n_components: int = 32
    _: KW_ONLY
    encoder: str = "auto"
    hidden_layer_sizes: str | int | tuple[int, ...] = "auto"
    activation: str = "relu"
    dropout: str | float = "auto"
    half_life: Any = "auto"
    node_offsets: str | bool = "auto"
    loss: str = "auto"
    alpha: str | float = "auto"
    n_negative_samples: str | int = "auto"
    learning_rate_init: str | float = "auto"
    batch_size: str | int = "auto"
    max_iter: str | int = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    warm_start: bool = False
    device: Any = "cpu"
    n_threads: int = 1
    skorch_callbacks: Any = None
    random_state: Any = None
    verbose: int = 0

    _loss_of_a_table: ClassVar[str] = "softmax"


def check_parameters(given: EmbeddingParameters) -> None:
    for name in ("n_components", "n_iter_no_change", "n_threads"):
        check_count(name, getattr(given, name))
    for name in ("batch_size", "max_iter", "n_negative_samples"):
        check_count(name, getattr(given, name), auto=True)
    check_number("alpha", given.alpha, "[0, inf)", auto=True)
    check_number("learning_rate_init", given.learning_rate_init, "(0, inf)", auto=True)
    check_number("dropout", given.dropout, "[0, 1)", auto=True)
    check_number("validation_fraction", given.validation_fraction, "[0, 1)")
    if not hasattr(given, "make_encoder"):  # Else it may be the subclass's own.
        check_choice("encoder", given.encoder, ("auto", *ENCODERS))
    check_choice("activation", given.activation, ACTIVATIONS)
    check_choice("loss", given.loss, ("auto", *LOSSES))
    check_choice("node_offsets", given.node_offsets, ("auto", True, False))
    check_choice("early_stopping", given.early_stopping, (True, False))
    check_choice("warm_start", given.warm_start, (True, False))
    check_verbose(given.verbose)
    _widths(given.hidden_layer_sizes)
    callbacks = given.skorch_callbacks
    if callbacks is not None and not isinstance(callbacks, list | tuple):
        raise bad_parameter(
            "skorch_callbacks", "None or a list of skorch callbacks", callbacks
        )
    check_graph_parameters(given)


def _widths(sizes: Any) -> tuple[int, ...] | None:
    if is_auto(sizes):
        return None
    widths = tuple(sizes) if isinstance(sizes, list | tuple | np.ndarray) else (sizes,)
    if not all(
        isinstance(w, Integral) and not isinstance(w, bool) and int(w) > 0
        for w in widths
    ):
        allowed = "'auto', a positive integer or a tuple of them"
        raise bad_parameter("hidden_layer_sizes", allowed, sizes)
    return tuple(map(int, widths))


def resolve_settings(
    given: EmbeddingParameters,
    encoder: str,
    prepared: PreparedGraph,
    before: Settings | None = None,
) -> Settings:
    """The "auto" values were chosen on validation links; the manual lists them."""
    if encoder in ("spectral", "graph_network"):
        return _from_eigenvectors(given, encoder, prepared, before)
    graph, matrices = prepared.graph, prepared.matrices
    features = [m for m in matrices if m is not None]
    suits = "logistic" if features else given._loss_of_a_table
    loss = resolved(given.loss, before.loss if before else suits)
    widths = _widths(given.hidden_layer_sizes)
    n_pairs = len(graph.links) + len(graph.non_links)
    batch_size = resolved(given.batch_size, int(np.clip(ceil(n_pairs / 4), 256, 4096)))
    n_epochs = _auto_epochs(graph, ceil(n_pairs / batch_size), bool(features))
    # The Poisson loss first has to bring the rates of all pairs down from 1.
    n_epochs *= 3 if loss == "poisson" else 1
    # Sparse features overfit unless there are many links for each of them.
    overfits = any(issparse(m) and 10 * m.shape[1] > len(graph.links) for m in features)
    alpha, rate, n_negatives = (0.04, 0.02, 32) if features else (0.15, 0.2, 32)
    if loss == "softmax" and not features:
        # The penalty should remove what is noise, whose eigenvalues go as
        # 1 / √degree. More would collapse a dense graph's vectors.
        alpha, rate = (
            min(0.3, 1.05 * sqrt(_count_nodes(graph) / (2 * len(graph.links)))),
            0.15,
        )
        # More negatives rank better, but a huge graph cannot wait for them.
        n_negatives = 128 if n_pairs <= 10**6 else 32
    if before is not None and before.loss == loss:  # The objective stays the same.
        alpha, n_negatives = before.alpha, before.n_negative_samples
    return Settings(
        n_components=int(given.n_components),
        hidden_layer_sizes=tuple(
            widths
            if widths is not None
            else ()
            if m is None and (features or encoder == "table")
            else (128,)
            for m in matrices
        ),
        activation=given.activation,
        dropout=resolved(given.dropout, 0.4 if overfits else 0.0),
        node_offsets=resolved(given.node_offsets, True),
        loss=loss,
        alpha=resolved(given.alpha, alpha),
        learning_rate=resolved(given.learning_rate_init, rate),
        batch_size=batch_size,
        max_iter=resolved(given.max_iter, n_epochs),
        n_negative_samples=resolved(given.n_negative_samples, n_negatives),
        encoder=encoder,
    )


def _from_eigenvectors(
    given: EmbeddingParameters,
    encoder: str,
    prepared: PreparedGraph,
    before: Settings | None,
) -> Settings:
    auto = Settings.spectral(k := int(given.n_components), prepared.graph)
    if encoder == "graph_network":
        has_features = any(m is not None for m in prepared.matrices)
        dropout = resolved(given.dropout, 0.0)
        has_layer = has_features or given.activation != "relu" or dropout > 0
        auto = replace(
            auto,
            hidden_layer_sizes=before.hidden_layer_sizes
            if before
            else ((64,) * has_layer,) * 2,
            dropout=dropout,
            node_offsets=resolved(given.node_offsets, True),
            alpha=resolved(given.alpha, 0.05 * sqrt(k / 32)),
            learning_rate=0.05 * sqrt(32 / k),
            batch_size=max(512, ceil(max(m.sum() for m in prepared.graph.linked) / 10)),
            max_iter=10 if k < 64 else 6,
            n_negative_samples=512,
        )
    widths = _widths(given.hidden_layer_sizes)
    return replace(
        auto,
        hidden_layer_sizes=auto.hidden_layer_sizes if widths is None else (widths,) * 2,
        activation=given.activation,
        learning_rate=resolved(given.learning_rate_init, auto.learning_rate),
        batch_size=resolved(given.batch_size, auto.batch_size),
        max_iter=resolved(given.max_iter, auto.max_iter),
        n_negative_samples=resolved(given.n_negative_samples, auto.n_negative_samples),
        encoder=encoder,
    )


def for_added_pairs(
    settings: Settings, given: EmbeddingParameters, *, is_local: bool
) -> Settings:
    """A short run over the whole graph, or many steps on a small part of it."""
    epochs, size = (
        (40, 4096) if is_local else (ceil(settings.max_iter / 4), settings.batch_size)
    )
    return replace(
        settings,
        max_iter=resolved(given.max_iter, epochs),
        batch_size=resolved(given.batch_size, size),
    )


def _count_nodes(graph: Graph) -> int:
    """The linked nodes; in a directed graph, once for each role."""
    return int(sum(linked.sum() for linked in graph.linked[: 2 - graph.symmetric]))


def _auto_epochs(graph: Graph, n_batches: int, has_features: bool) -> int:
    """Enough for 150 steps in all, and for 100 visits to the average node."""
    n_nodes = _count_nodes(graph)
    for_nodes = np.clip(50 * n_nodes / len(graph.links), 10 if has_features else 5, 30)
    return min(100, ceil(max(150 / n_batches, for_nodes)))


def check_unchanged(old: dict[str, Any], new: dict[str, Any]) -> None:
    for name, value in old.items():
        if not np.array_equal(np.array(value, object), np.array(new[name], object)):
            raise ValueError(
                f"Training cannot go on with another {name}: it was {value!r} and is "
                f"{new[name]!r}. Call fit, with warm_start=False, to start afresh."
            )
