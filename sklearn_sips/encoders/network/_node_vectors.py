"""The vectors of all nodes, from a module."""

import numpy as np
import torch

from ...graph import Graph
from ...serving import fallback_vector
from ...utils._memory import chunks
from ...utils._torch import torch_defaults
from ...utils._typing import Mask, Vectors
from ._module import EmbeddingModule
from ._node_encoders import DeviceFeatures, Features


@torch_defaults()
@torch.no_grad()
def encode(
    module: EmbeddingModule, role: int, features: DeviceFeatures | None, linked: Mask
) -> Vectors:
    """The vectors of rows 0, 1, ..., with offsets for the `linked` ones alone."""
    module.eval()
    encoder = module.role(role)
    device = next(module.parameters()).device
    has_link = torch.tensor(linked, device=device)
    rows = torch.arange(len(linked), device=device)
    parts = []
    for chunk in chunks(len(rows)):
        output = encoder(rows[chunk], features)
        if encoder.offsets is not None:
            output[has_link[chunk]] += encoder.offsets(rows[chunk][has_link[chunk]])
        parts.append(module.similarity.project(output).cpu().numpy())
    return np.concatenate(parts)


def node_vectors(
    module: EmbeddingModule, graph: Graph, features: Features
) -> tuple[Vectors, Vectors]:
    """All source vectors and all target vectors: one array if undirected."""
    sides = []
    for role in range(len(module.encoders)):
        linked = graph.linked[role]
        vectors = encode(module, role, features[role], linked)
        if features[role] is None:
            vectors[~linked] = fallback_vector(vectors, linked)
        sides.append(vectors)
    return sides[0], sides[-1]
