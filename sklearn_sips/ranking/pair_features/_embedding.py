"""What an embedding says of a pair: its similarity, and its smoothed cosines."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...features import PreparedGraph
from ...graph import EdgeList
from ...neighborhood import Columns, dense_products
from ...serving import NO_NEW_DATA, InnerProduct, NewData, VectorModel
from ...utils._typing import Floats, Vectors
from ._group import FeatureGroup
from ._smoothing import Ends, SmoothedCosines


@dataclass(frozen=True, eq=False)
class Embedded(FeatureGroup):
    #: The numbers of rounds of averaging over neighbours that give a cosine each.
    rounds: tuple[int, ...] = (0, 1, 2, 4)
    #: The leading columns that the cosines are taken from; None is all.
    n_columns: int | None = 48

    @classmethod
    def fit(
        cls, data: PreparedGraph, embeds: bool, rng: np.random.Generator
    ) -> Self | None:
        return cls() if embeds else None

    @property
    def _vectors(self) -> VectorModel:
        assert self.inputs.embedding is not None
        return self.inputs.embedding

    def columns(
        self, pairs: EdgeList, new: NewData, wanted: Collection[str] | None
    ) -> Columns:
        columns = {"embedding_similarity": self._similarity(pairs, new)}
        smoothed = [f"embedding_cosine_{n}" for n in self.rounds]
        # They need a pass over the whole graph.
        if wanted is not None and set(smoothed).isdisjoint(wanted):
            return columns | dict.fromkeys(smoothed, np.empty(0))
        ends = [
            Ends.of(self.inputs.whole, r, e, new)
            for r, e in enumerate((pairs.source, pairs.target))
        ]
        vectors = [
            self._directions(role, end.ids, new) for role, end in enumerate(ends)
        ]
        return columns | self._smoothed(ends, vectors)

    def _similarity(self, pairs: EdgeList, new: NewData) -> Floats:
        model = self._vectors
        if not isinstance(form := model.similarity, InnerProduct):
            return model.h(pairs, new)
        (left, i), (right, j) = (
            model.table_of(role, end, new)
            for role, end in enumerate((pairs.source, pairs.target))
        )
        h = dense_products(left, i, right, j, form.weights) + form.constant
        return h + left[i, -1] + right[j, -1] if form.shifted else h

    def _directions(self, side: int, ids: np.ndarray, new: NewData) -> Vectors:
        """Centred vectors of `ids`; in a directed graph, both roles' side by side."""
        roles = (0, 1) if self.inputs.graph.graph_type == "directed" else (side,)
        return np.hstack(
            [self._vectors.directions(r, ids, new)[:, : self.n_columns] for r in roles]
        )

    @cached_property
    def _smoothed(self) -> SmoothedCosines:
        graph = self.inputs.graph
        sides = [
            self._directions(s, graph.nodes[s].ids, NO_NEW_DATA)
            for s in range(1 + graph.bipartite)
        ]
        vectors = np.vstack([*sides, 0 * sides[0][:1]])
        return SmoothedCosines("embedding", vectors, self.inputs.whole, self.rounds)
