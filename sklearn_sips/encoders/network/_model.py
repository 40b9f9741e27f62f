"""A fitted embedding whose encoder is a table or a network."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from ...features import FeatureTables, Matrix, count_features
from ...graph import Removal
from ...serving import InnerProduct, NewData, Scorer
from ...utils._memory import chunks
from ...utils._records import not_stored
from ...utils._typing import Vectors
from ..base._model import Embedding
from ..base._settings import Hooks
from ._placement import FoldingIn, Placement

if TYPE_CHECKING:
    from ._module import EmbeddingModule


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkEmbedding(Embedding):
    """The `hooks` rebuild torch's modules when someone needs those."""

    placement: Placement = field(default_factory=Placement)
    hooks: Hooks = not_stored()

    @cached_property
    def similarity(self) -> Scorer:
        if self.inner_product is not None:
            return self.inner_product
        from ...training import build_similarity, load_weights, scorer_of

        similarity = build_similarity(self.hooks.make_similarity, self.settings.loss)
        load_weights(similarity, self.weights, "similarity.")
        return scorer_of(similarity, self.settings.n_components)

    def with_hooks(self, hooks: Hooks) -> Self:
        model = replace(self, hooks=hooks)
        if isinstance(similarity := model.similarity, InnerProduct):
            return replace(model, inner_product=similarity)
        return model

    def build_module(self) -> "EmbeddingModule":
        from ._architecture import build_module

        n_features = count_features(self.feature_maps)
        return build_module(self.hooks, self.settings, self.graph, n_features)

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        weights = self._with_tables(lambda role, table: table[removal.kept[role]])
        return replace(super().without(removal, left), weights=weights)

    def _with_tables(
        self, change: Callable[[int, Vectors], Vectors]
    ) -> dict[str, Vectors]:
        """The weights, with a `change` to those that have a row for each node."""
        weights = dict(self.weights)
        for role, features in enumerate(self.feature_maps):
            # Without features, a table or a first layer on one-hot rows.
            tables = (
                ["offsets.table"]
                if features
                else ["network.table", "network.weights.0"]
            )
            for name in weights.keys() & {
                f"encoders.{role}.{table}" for table in tables
            }:
                weights[name] = change(role, weights[name])
        return weights

    def encode(self, role: int, features: Matrix) -> Vectors:
        from ._node_encoders import DeviceFeatures
        from ._node_vectors import encode

        module = cast("EmbeddingModule", self.module)
        unlinked = np.zeros(features.shape[0], bool)
        return encode(module, role, DeviceFeatures(features), unlinked)

    def unshifted(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        has_shift = (
            self.inner_product
            and self.inner_product.shifted
            and self.settings.n_components > 1
        )
        return self.directions(role, ids, new)[:, : -1 if has_shift else None]

    def place(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        problem = FoldingIn(self, self.placement, role)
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
