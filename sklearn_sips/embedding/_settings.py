"""Checking an estimator's parameters, and resolving each "auto" for a graph."""

from dataclasses import dataclass
from math import ceil
from numbers import Integral
from typing import Any

import numpy as np
import torch
from scipy.sparse import issparse

from .._validation import (
    bad_parameter,
    check_choice,
    check_count,
    check_number,
    is_auto,
)
from ..graph._edge_list import GRAPH_TYPES
from ..graph._graph import Graph
from ..nn._encoders import ACTIVATIONS

LOSSES = ("softmax", "logistic", "poisson")


def check_parameters(estimator: Any) -> None:
    """Check the parameters that all embeddings share."""
    for name in ("n_components", "n_iter_no_change", "n_threads"):
        check_count(name, getattr(estimator, name))
    for name in ("batch_size", "max_iter", "n_negative_samples"):
        check_count(name, getattr(estimator, name), auto=True)
    check_number("alpha", estimator.alpha, "[0, inf)", auto=True)
    check_number(
        "learning_rate_init", estimator.learning_rate_init, "(0, inf)", auto=True
    )
    check_number("dropout", estimator.dropout, "[0, 1)", auto=True)
    check_number("validation_fraction", estimator.validation_fraction, "[0, 1)")
    check_choice("activation", estimator.activation, ACTIVATIONS)
    check_choice("loss", estimator.loss, ("auto", *LOSSES))
    check_choice("node_offsets", estimator.node_offsets, ("auto", True, False))
    check_choice("early_stopping", estimator.early_stopping, (True, False))
    check_choice("warm_start", estimator.warm_start, (True, False))
    if not isinstance(estimator.verbose, bool):
        check_count("verbose", estimator.verbose, 0)
    _widths(estimator.hidden_layer_sizes)
    callbacks = estimator.skorch_callbacks
    if callbacks is not None and not isinstance(callbacks, list | tuple):
        raise bad_parameter(
            "skorch_callbacks", "None or a list of skorch callbacks", callbacks
        )
    check_graph_parameters(estimator)


def check_graph_parameters(estimator: Any) -> None:
    """Check the parameters that describe the graph and its nodes."""
    check_choice("graph_type", estimator.graph_type, GRAPH_TYPES)
    check_choice(
        "handle_unknown", estimator.handle_unknown, ("warn", "ignore", "error")
    )
    if estimator.target_features is not None and estimator.graph_type != "bipartite":
        raise ValueError(
            "target_features is for graph_type='bipartite'. In other graphs both "
            "columns hold the same nodes, which node_features describes."
        )
    for features, name in (
        ("node_features", "feature_transformer"),
        ("target_features", "target_feature_transformer"),
    ):
        transformer = getattr(estimator, name)
        if transformer is None:
            continue
        if not hasattr(transformer, "fit_transform"):
            raise bad_parameter(name, "None or a scikit-learn transformer", transformer)
        if getattr(estimator, features) is None:
            raise ValueError(
                f"{name} is set, but there are no {features} to transform."
            )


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


def resolve_device(device: Any, *, or_cpu: bool = False) -> torch.device:
    """The torch device that `device` names. It must be there, unless `or_cpu`."""
    if is_auto(device):
        # Not MPS, on which only recent releases of torch have sparse gradients.
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        resolved = torch.device(device)
    except (RuntimeError, TypeError):
        resolved = torch.device("meta")
    if resolved.type not in ("cpu", "cuda", "mps"):
        raise bad_parameter(
            "device", "'cpu', 'cuda', 'cuda:<n>', 'mps' or 'auto'", device
        )
    backend = getattr(torch, resolved.type)
    if (resolved.index or 0) >= backend.device_count():
        if or_cpu:
            return torch.device("cpu")
        raise ValueError(
            f"device={device!r} is not available here; use 'cpu' or 'auto'."
        )
    return resolved


@dataclass(frozen=True)
class Settings:
    """What one fit runs with. `hidden_layer_sizes` has an entry for each side."""

    n_components: int
    hidden_layer_sizes: tuple[tuple[int, ...], ...]
    activation: str
    dropout: float
    node_offsets: bool
    loss: str
    alpha: float
    learning_rate: float
    batch_size: int
    max_iter: int
    n_negative_samples: int

    def architecture(self) -> dict[str, Any]:
        """The settings that must stay the same for training to go on."""
        names = "hidden_layer_sizes", "activation", "node_offsets"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def resolve(
        cls, estimator: Any, graph: Graph, matrices: tuple[Any, ...], *, short: bool
    ) -> "Settings":
        """The "auto" values were chosen on validation links; the manual lists them."""

        def given(name: str, auto: Any) -> Any:
            value = getattr(estimator, name)
            return auto if is_auto(value) else type(auto)(value)

        features = [m for m in matrices if m is not None]
        loss = given("loss", "logistic")
        widths = _widths(estimator.hidden_layer_sizes)
        n_pairs = len(graph.links) + len(graph.non_links)
        batch_size = given("batch_size", int(np.clip(ceil(n_pairs / 4), 256, 4096)))
        n_epochs = _auto_epochs(graph, ceil(n_pairs / batch_size), bool(features))
        # The Poisson loss first has to bring the rates of all pairs down from 1.
        n_epochs *= 3 if loss == "poisson" else 1
        # Sparse features overfit unless there are many links for each of them.
        overfits = any(
            issparse(m) and 10 * m.shape[1] > len(graph.links) for m in features
        )
        return cls(
            n_components=int(estimator.n_components),
            hidden_layer_sizes=tuple(
                widths if widths is not None else () if m is None else (128,)
                for m in matrices
            ),
            activation=estimator.activation,
            dropout=given("dropout", 0.4 if overfits else 0.0),
            node_offsets=given("node_offsets", True),
            loss=loss,
            alpha=given("alpha", 0.04 if features else 0.15),
            learning_rate=given("learning_rate_init", 0.02 if features else 0.2),
            batch_size=batch_size,
            max_iter=given("max_iter", ceil(n_epochs / 4) if short else n_epochs),
            n_negative_samples=given("n_negative_samples", 32),
        )


def _auto_epochs(graph: Graph, n_batches: int, has_features: bool) -> int:
    """Enough for 150 steps in all, and for 100 visits to the average node."""
    n_nodes = (
        graph.linked[0].sum() if graph.symmetric else sum(m.sum() for m in graph.linked)
    )
    for_nodes = np.clip(50 * n_nodes / len(graph.links), 10 if has_features else 5, 30)
    return min(100, ceil(max(150 / n_batches, for_nodes)))
