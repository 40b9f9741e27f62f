"""A fitted embedding whose encoder is a table or a network."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._memory import chunks
from ..base import Vectors, in_double
from ..features import FeatureMaps, Matrix, NewNodes, count_features
from ..graph import Graph
from ..nn import SIPS, Similarity
from ._architecture import Hooks, build_module
from ._fitted import FittedEmbedding
from ._settings import Settings
from .training import DeviceFeatures, Placement, encode, fallback_vector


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

    def tastes(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        has_shift = isinstance(self.similarity, SIPS) and self.settings.n_components > 1
        return self.directions(role, ids, new)[:, : -1 if has_shift else None]

    def place(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        problem = Placement(
            self.graph, self.vectors, self.similarity, self.settings, role
        )
        assert new.links is not None
        vectors = self.vectors_of(role, ids, replace(new, links=None)).copy()
        has_prior = self.feature_maps[role] is not None
        # In a directed graph, a node may have gained links in its other role alone.
        gained = np.flatnonzero(np.diff(new.links.links_of(role, ids).indptr))
        links = new.neighbors(self.graph, role, ids)
        gained = gained[np.diff(links.indptr)[gained] > 0]
        for chunk in chunks(len(gained), 256):
            rows = gained[chunk]
            vectors[rows] = problem.solve(
                links[rows], vectors[rows] if has_prior else None
            )
        return vectors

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
