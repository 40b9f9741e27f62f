"""A fitted embedding whose encoder is a table or a network."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..base import Vectors, in_double
from ..features import FeatureMaps, Matrix, count_features
from ..graph import Graph
from ..nn import Similarity
from ._architecture import Hooks, build_module
from ._fitted import FittedEmbedding
from ._settings import Settings
from .training import DeviceFeatures, encode, fallback_vector


class FittedNetwork(FittedEmbedding):
    @cached_property
    def similarity(self) -> Similarity:
        return in_double(self.module.similarity)

    @cached_property
    def fallbacks(self) -> tuple[Vectors, ...]:
        return tuple(map(fallback_vector, self.vectors, self.graph.linked))

    def encode(self, role: int, features: Matrix) -> Vectors:
        unlinked = np.zeros(features.shape[0], bool)
        return encode(self.module, role, DeviceFeatures(features), unlinked)

    @classmethod
    def _restore(
        cls,
        state: dict[str, Any],
        hooks: Hooks,
        settings: Settings,
        graph: Graph,
        maps: FeatureMaps,
    ) -> tuple[Any, ...]:
        return (
            build_module(
                hooks, settings, graph, count_features(maps), torch.Generator()
            ),
        )
