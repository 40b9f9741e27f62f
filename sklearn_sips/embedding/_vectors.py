"""Node vectors from a module, and h from node vectors."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..graph._graph import Graph, Mask
from ..graph._pairs import Rows
from ._module import DeviceFeatures, EmbeddingModule, Features

Vectors = NDArray[np.float32]

# Rows handled at once: small enough for a wide hidden layer to stay within 100 MB.
_CHUNK = 8192


def chunks(n: int, size: int = _CHUNK) -> Iterator[slice]:
    """Slices that cover ``range(n)``; one empty slice if `n` is 0."""
    return (slice(start, start + size) for start in range(0, max(n, 1), size))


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


def fallback_vector(vectors: Vectors, linked: Mask) -> Vectors:
    """What a node with neither links nor features gets: the linked nodes' mean."""
    return vectors.mean(axis=0, dtype=np.float64, where=linked[:, None]).astype(
        np.float32
    )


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


def as_double(vectors: NDArray[Any]) -> Tensor:
    """In double precision a pair's score does not depend on its batch."""
    return torch.from_numpy(vectors.astype(np.float64))


@torch.no_grad()
def over_pairs(
    function: Callable[[Tensor, Tensor], Tensor],
    vectors: tuple[Vectors, Vectors],
    source: Rows,
    target: Rows,
) -> NDArray[np.float64]:
    """Apply `function` to the vectors of each pair of rows, in chunks."""
    parts = [
        function(
            as_double(vectors[0][source[chunk]]), as_double(vectors[1][target[chunk]])
        ).numpy()
        for chunk in chunks(len(source))
    ]
    return np.concatenate(parts)
