"""Building the module for a graph, and carrying weights over from an earlier one."""

from contextlib import nullcontext
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from .._memory import check_memory
from .._torch import torch_defaults
from ..encoders import Hooks, Settings, Weights
from ..graph import Graph
from ..nn import LookupEncoder, MLPEncoder, Similarity
from ._batch_scorer import EmbeddingModule
from ._devices import seeded_global_generator
from ._node_encoders import FeatureEncoder, NodeEncoder, RowEncoder


def build_module(
    hooks: Hooks,
    settings: Settings,
    graph: Graph,
    n_features: tuple[int | None, ...],
    seed: int = 0,
) -> EmbeddingModule:
    """A fresh module. What the hooks return is copied: they may return it again."""
    generator = torch.Generator().manual_seed(seed)
    roles = range(1 if graph.symmetric else 2)

    if hooks.make_encoder and not any(n_features):
        raise ValueError(
            "make_encoder encodes features, but there are no node_features."
        )
    encoders = [
        _encoder(hooks, settings, role, graph.shape[role], n_features[role], generator)
        for role in roles
    ]
    similarity = build_similarity(hooks, settings.loss, seed)
    # In single precision, whatever default the user has given torch.
    return EmbeddingModule(encoders, similarity).float()


@torch_defaults()
def build_similarity(hooks: Hooks, loss: str, seed: int = 0) -> Similarity:
    is_ours = hooks.make_similarity.__module__.startswith("sklearn_sips.")
    with nullcontext() if is_ours else seeded_global_generator(seed):
        similarity = deepcopy(hooks.make_similarity(loss))
    if not isinstance(similarity, Similarity):
        raise TypeError(
            f"make_similarity must return a Similarity; got {similarity!r}."
        )
    return similarity


def weights_of(module: nn.Module) -> dict[str, Any]:
    return {name: value.cpu().numpy() for name, value in module.state_dict().items()}


@torch_defaults()
def load_weights(module: nn.Module, weights: Weights, prefix: str = "") -> None:
    own = {k[len(prefix) :]: v for k, v in weights.items() if k.startswith(prefix)}
    module.load_state_dict({name: torch.tensor(value) for name, value in own.items()})


def _encoder(
    hooks: Hooks,
    settings: Settings,
    role: int,
    n_nodes: int,
    n_inputs: int | None,
    generator: torch.Generator,
) -> NodeEncoder:
    widths, k = settings.hidden_layer_sizes[role], settings.n_components
    if n_inputs is None and not widths:
        return RowEncoder(LookupEncoder(n_nodes, k, generator=generator))
    if n_inputs is not None and hooks.make_encoder:
        with seeded_global_generator(
            int(torch.randint(2**62, (), generator=generator))
        ):
            kind, network = NodeEncoder, deepcopy(hooks.make_encoder(n_inputs))
    else:
        kind = RowEncoder if n_inputs is None else FeatureEncoder
        network = MLPEncoder(
            n_inputs or n_nodes,
            widths,
            k,
            activation=settings.activation,
            dropout=settings.dropout,
            skip=n_inputs is not None,
            generator=generator,
        )
    if n_inputs is None or not settings.node_offsets:
        return kind(network)
    return kind(network, LookupEncoder(n_nodes, k, std=0.0, generator=generator))


def check_size(
    settings: Settings, graph: Graph, n_features: tuple[int | None, ...]
) -> None:
    k, n_floats = settings.n_components, 0
    batch = min(settings.batch_size, len(graph.links) + len(graph.non_links))
    for role in range(2 - graph.symmetric):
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


@torch.no_grad()
def carry_over(
    old: Weights, old_graph: Graph, new: EmbeddingModule, graph: Graph
) -> None:
    """Copy the `old` weights into `new`, matching table rows by node id."""
    state = {name: torch.tensor(value) for name, value in old.items()}
    names = {id(p): name for name, p in new.named_parameters()}
    for role in range(len(new.encoders)):
        old_rows = old_graph.nodes[role].find(graph.nodes[role].ids)
        kept = np.flatnonzero((old_rows >= 0) & old_graph.linked[role][old_rows])
        for table in new.role(role).node_tables():
            table[kept] = state[names[id(table)]][old_rows[kept]]
            state[names[id(table)]] = table
    new.load_state_dict(state)
