"""What a ranker needs of an embedding, whose encoders are above it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..graph import Graph
from ..serving import VectorModel

#: From a graph and a seed to an embedding. It can be sent to other processes.
Embed = Callable[[Graph, int], VectorModel]


class Embedder(Protocol):
    """How a ranker gets the vectors of a graph, whatever encoder makes them."""

    def fit(self, graph: Graph) -> VectorModel: ...

    def like(self, model: VectorModel | None) -> Embed:
        """Quick fits that make the same choices as any `model` did."""

    def extended(
        self, model: VectorModel, graph: Graph, rng: np.random.Generator
    ) -> VectorModel:
        """That of the whole `graph`, after the `model` of a part of it."""
