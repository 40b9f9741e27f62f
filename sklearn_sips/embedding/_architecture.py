"""Building the module for a graph, and carrying weights over from an earlier one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from .._memory import check_memory
from ..graph._graph import Graph
from ..nn import LookupEncoder, MLPEncoder, Similarity
from ._module import EmbeddingModule, NodeEncoder
from ._settings import Settings

_GLOBAL_GENERATOR = threading.RLock()


def build_module(
    estimator: Any,
    settings: Settings,
    graph: Graph,
    n_features: tuple[int | None, ...],
    generator: torch.Generator,
) -> EmbeddingModule:
    """A freshly initialised module, from the estimator's two hooks."""
    roles = range(1 if graph.symmetric else 2)
    _check_size(settings, graph, n_features, roles)
    if hasattr(estimator, "make_encoder") and not any(n_features):
        raise ValueError(
            "make_encoder encodes features, but there are no node_features."
        )
    encoders = []
    for role in roles:
        n_nodes, n_inputs = graph.shape[role], n_features[role]
        widths, k = settings.hidden_layer_sizes[role], settings.n_components
        network = (
            None if n_inputs is None else _users_network(estimator, n_inputs, generator)
        )
        if n_inputs is None and not widths:
            network = LookupEncoder(n_nodes, k, generator=generator)
        elif network is None:
            network = MLPEncoder(
                n_inputs or n_nodes,
                widths,
                k,
                activation=settings.activation,
                dropout=settings.dropout,
                skip=n_inputs is not None,
                generator=generator,
            )
        offsets = None
        if n_inputs is not None and settings.node_offsets:
            offsets = LookupEncoder(n_nodes, k, std=0.0, generator=generator)
        encoders.append(NodeEncoder(network, offsets))
    is_ours = estimator.make_similarity.__module__.startswith("sklearn_sips.")
    with nullcontext() if is_ours else lent_global_generator(generator.initial_seed()):
        similarity = estimator.make_similarity(settings.loss)
    if not isinstance(similarity, Similarity):
        raise TypeError(
            f"make_similarity must return a Similarity; got {similarity!r}."
        )
    return EmbeddingModule(encoders, similarity)


def _users_network(
    estimator: Any, n_inputs: int, generator: torch.Generator
) -> nn.Module | None:
    if not hasattr(estimator, "make_encoder"):
        return None
    with lent_global_generator(int(torch.randint(2**62, (), generator=generator))):
        return estimator.make_encoder(n_inputs)


@contextmanager
def lent_global_generator(
    seed: int, device: torch.device | None = None
) -> Iterator[None]:
    """For users' modules: torch's own layers draw from the global generator alone."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def _check_size(
    settings: Settings, graph: Graph, n_features: tuple[int | None, ...], roles: range
) -> None:
    k, n_floats = settings.n_components, 0
    batch = min(settings.batch_size, len(graph.links) + len(graph.non_links))
    for role in roles:
        n_nodes, widths = graph.shape[role], settings.hidden_layer_sizes[role]
        layers = pairwise([n_features[role] or n_nodes, *widths, k])
        n_weights = sum(n * m for n, m in layers) + (
            n_nodes * k if n_features[role] else 0
        )
        # Weights with Adam's two moments, the final vectors, and a step's activations.
        n_floats += 3 * n_weights + 2 * n_nodes * k
        per_node = sum(widths) + k + settings.n_negative_samples
        n_floats += 8 * (min(2 * batch, n_nodes) * per_node + batch * k)
    check_memory(
        4 * n_floats,
        f"Training {max(graph.shape):,} nodes with n_components={k}",
        "Lower n_components, hidden_layer_sizes, batch_size or n_negative_samples.",
    )


def relative_rates(
    module: EmbeddingModule, n_features: tuple[int | None, ...]
) -> dict[str, float]:
    """Each parameter's learning rate, by name, relative to ``learning_rate_init``.

    That rate is the networks' if there are features, and the tables' otherwise. A
    layer's weight moves every node at once, so it takes smaller steps than a table's.
    """
    # A similarity's offset has far to go. Its weights would flip signs at that pace.
    fast: list[torch.Tensor] = [p for p in module.similarity.parameters() if not p.ndim]
    for role in range(len(module.encoders)):
        fast += module.role(role).node_tables(n_features[role] is not None)
    table, layer = (10.0, 1.0) if any(n_features) else (1.0, 0.1)
    rates = {}
    for name, parameter in module.named_parameters():
        rates[name] = table if any(parameter is p for p in fast) else layer
        if (
            rates[name] == layer
            and parameter.ndim == 2
            and not name.endswith("weights.0")
        ):
            # The steps of a wide layer's many weights add up.
            rates[name] *= min(1.0, 8 / len(parameter))
    return rates


@torch.no_grad()
def carry_over(
    old: EmbeddingModule,
    old_graph: Graph,
    new: EmbeddingModule,
    graph: Graph,
    n_features: tuple[int | None, ...],
) -> None:
    """Copy the weights of `old` into `new`, matching table rows by node id."""
    state = dict(old.state_dict())
    names = {id(p): name for name, p in new.named_parameters()}
    for role in range(len(new.encoders)):
        old_rows = old_graph.nodes[role].find(graph.nodes[role].ids)
        kept = np.flatnonzero((old_rows >= 0) & old_graph.linked[role][old_rows])
        for table in new.role(role).node_tables(n_features[role] is not None):
            table[kept] = state[names[id(table)]][old_rows[kept]]
            state[names[id(table)]] = table
    new.load_state_dict(state)
