"""A fitted embedding whose encoder is a table or a network."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._memory import chunks
from ..encoders import Placement, Scorer, Vectors, fallback_vector
from ..features import Matrix, count_features
from ..graph import Removal
from ..persistence import record
from ..serving import NewData
from ._fitted import FittedEmbedding


@record("NetworkEmbedding")
@dataclass(frozen=True, eq=False)
class FittedNetwork(FittedEmbedding):
    @cached_property
    def similarity(self) -> Scorer:
        if self.inner_product is not None:
            return self.inner_product
        from ..training import build_similarity, load_weights, scorer_of

        similarity = build_similarity(self.hooks, self.settings.loss)
        load_weights(similarity, self.weights, "similarity.")
        return scorer_of(similarity, self.settings.n_components)

    def build_module(self) -> Any:
        from ..training import build_module

        n_features = count_features(self.feature_maps)
        return build_module(self.hooks, self.settings, self.graph, n_features)

    @cached_property
    def fallbacks(self) -> tuple[Vectors, ...]:
        return tuple(map(fallback_vector, self.vectors, self.graph.linked))

    def without(self, removal: Removal) -> Self:
        weights = dict(self.weights)
        for role, kept in enumerate(removal.kept):
            tables = ["offsets.table"]
            if (
                self.feature_maps[role] is None
            ):  # A table, or a first layer on one-hot rows.
                tables += ["network.table", "network.weights.0"]
            for name in weights.keys() & {
                f"encoders.{role}.{table}" for table in tables
            }:
                weights[name] = weights[name][kept]
        return replace(super().without(removal), weights=weights)

    def encode(self, role: int, features: Matrix) -> Vectors:
        from ..training import DeviceFeatures, encode

        unlinked = np.zeros(features.shape[0], bool)
        return encode(self.module, role, DeviceFeatures(features), unlinked)

    def unshifted(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
        has_shift = (
            self.inner_product
            and self.inner_product.shifted
            and self.settings.n_components > 1
        )
        return self.directions(role, ids, new)[:, : -1 if has_shift else None]

    def place(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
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
