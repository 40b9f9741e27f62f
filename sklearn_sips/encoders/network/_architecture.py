"""Building the module for a graph, and carrying weights over from an earlier one."""

from copy import deepcopy
from itertools import pairwise

import numpy as np
import torch

from ...graph import Graph
from ...nn import LookupEncoder, MLPEncoder
from ...training import build_similarity, seeded_global_generator
from ...utils._memory import check_memory
from ..base._layers import Weights
from ..base._settings import Hooks, Settings
from ._module import EmbeddingModule
from ._node_encoders import FeatureEncoder, NodeEncoder, RowEncoder
from ._typed_batches import TypedModule


def build_module(
    hooks: Hooks,
    settings: Settings,
    graph: Graph,
    n_features: tuple[int | None, ...],
    seed: int = 0,
) -> EmbeddingModule:
    """A fresh module. What the hooks return is copied: they may return it again."""
    generator = torch.Generator().manual_seed(seed)
    # With typed links a node has one vector, unless the graph is bipartite.
    roles = range(1 + graph.bipartite if graph.typed else 2 - graph.symmetric)

    if hooks.make_encoder and not any(n_features):
        raise ValueError(
            "make_encoder encodes features, but there are no node_features."
        )
    encoders = [
        _encoder(hooks, settings, role, graph.shape[role], n_features[role], generator)
        for role in roles
    ]
    similarity = build_similarity(hooks.make_similarity, settings.loss, seed)
    # In single precision, whatever default the user has given torch.
    if graph.typed:
        sizes = len(graph.relations), settings.n_components
        return TypedModule(encoders, similarity, *sizes, seed + 1).float()
    return EmbeddingModule(encoders, similarity).float()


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
    if isinstance(new, TypedModule):
        places = old_graph.relations.find(graph.relations.ids).repeat(2)
        steps, table = 2 * places + np.arange(len(places)) % 2, new.relations.table
        kept = np.flatnonzero(places >= 0)
        table[kept] = state["relations.table"][steps[kept]]
        state["relations.table"] = table
    new.load_state_dict(state)
