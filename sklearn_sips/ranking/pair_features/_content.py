"""What the nodes' own features say of a pair."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...features import Matrix, PreparedGraph
from ...graph import EdgeList, Graph, Removal
from ...neighborhood import Columns, RowTable, dense_products
from ...serving import NewData, Request, top_products, unit_rows
from ...utils._typing import Vectors
from ...utils._validation import draw_seed
from ._group import FeatureGroup
from ._lists import as_lists, search_depth
from ._reduction import Reduction, UnitFeatures
from ._smoothing import ContrastedCosines, Ends, SmoothedCosines, cosines


@dataclass(frozen=True, eq=False)
class Content(FeatureGroup):
    """`sides` has one entry, unless the graph is bipartite."""

    sides: tuple[UnitFeatures | None, ...]
    #: The numbers of rounds of averaging over neighbours that give a cosine each.
    rounds: tuple[int, ...] = (0, 1, 2, 4)
    #: Features are averaged in this many dimensions, or sparse rows would fill up.
    n_averaged: int = 128
    #: The contrast subtracts a node's mean cosine with the nearest reference nodes.
    n_references: int = 256
    n_nearest: int = 12
    #: The penalty of the regression from a node's features to those around it.
    ridge: float = 1.0

    @classmethod
    def fit(
        cls, data: PreparedGraph, embeds: bool, rng: np.random.Generator
    ) -> Self | None:
        sides = tuple(
            None
            if m is None
            else UnitFeatures.fit(m, linked, cls.n_averaged, draw_seed(rng))
            for m, linked in zip(
                data.matrices[: 1 + data.graph.bipartite],
                data.graph.linked,
                strict=False,
            )
        )
        return cls(sides) if any(sides) else None

    def updated(self, graph: Graph, new: NewData) -> Self:
        old, maps = self.inputs.graph, self.inputs.feature_maps
        sides = (
            own and own.extended(new.later_rows(i, old, graph, maps))
            for i, own in enumerate(self.sides)
        )
        return replace(self, sides=tuple(sides))

    def without(self, removal: Removal) -> Self:
        sides = (
            own and replace(own, rows=own.rows[removal.kept[i]])
            for i, own in enumerate(self.sides)
        )
        return replace(self, sides=tuple(sides))

    def columns(
        self, pairs: EdgeList, new: NewData, wanted: Collection[str] | None
    ) -> Columns:
        whole, both = self.inputs.whole, (pairs.source, pairs.target)
        ends = [Ends.of(whole, role, end, new) for role, end in enumerate(both)]
        columns: Columns = {}
        for side, reduction, smoothed in self._smoothed:
            vectors = [
                self._described(side, role, end.ids, new, reduction)
                for role, end in enumerate(ends)
            ]
            columns |= smoothed(ends, vectors)
        if not whole.graph.bipartite:
            left, right = ((self._rows(0, end.uniques, new), end.codes) for end in both)
            columns["feature_cosine"] = cosines(
                *left, *right, whole.spec.precise_cosines
            )
        return columns

    def candidates(
        self, request: Request, excluded: sparse.csr_array, size: int
    ) -> Iterator[RowTable]:
        if request.searches_all and not self.inputs.graph.bipartite:
            own, others = (
                self._reduced(ids, request.new)
                for ids in (request.nodes, request.candidates.ids)
            )
            i, j = top_products(
                own, others, excluded, search_depth(self.inputs.spec, size)
            )
            yield as_lists(len(own), i, j, dense_products(own, i, others, j))

    @cached_property
    def _smoothed(self) -> list[tuple[int, Reduction, SmoothedCosines]]:
        """For each side, its features as they are, and what they predict of a node's
        surroundings. The second also places nodes that have few links or none."""
        whole, found = self.inputs.whole, []
        for side, content in enumerate(self.sides):
            if content is None:
                continue
            name = "target_feature" if side else "feature"
            main = content.main_directions(self.n_averaged)
            plain = SmoothedCosines(
                name, self._numbered(side, main(content.rows)), whole, self.rounds
            )
            rows = np.flatnonzero(whole.graph.linked[side])
            around = plain.directions[max(self.rounds)][whole.numbers(rows, side)]
            learn = content.regression(rows, around, self.ridge)
            own = self._numbered(side, learn(content.rows))
            learnt = ContrastedCosines(f"learnt_{name}", own, whole, self.rounds)
            learnt.n_references, learnt.n_nearest = self.n_references, self.n_nearest
            found += [(side, main, plain), (side, learn, learnt)]
        return found

    def _numbered(self, side: int, own: Vectors) -> Vectors:
        vectors = np.zeros((self.inputs.whole.size, own.shape[1]), np.float32)
        vectors[self.inputs.whole.numbers(np.arange(len(own)), side)] = own
        return vectors

    def _described(
        self, side: int, role: int, ids: np.ndarray, new: NewData, by: Reduction
    ) -> Vectors:
        """The reduced features of `side` for new nodes in `role`, or zeros."""
        vectors = np.zeros((len(ids), len(by.center)), np.float32)
        given = new.has_features(side, ids) | (
            self.inputs.graph.nodes[side].find(ids) >= 0
        )
        if (role == side or not self.inputs.graph.bipartite) and given.any():
            vectors[given] = by(self._rows(side, ids[given], new))
        return vectors

    def _rows(self, side: int, ids: np.ndarray, new: NewData) -> Matrix:
        """The unit feature rows of `ids`: stored, from `new`, or zeros."""
        content = self.sides[side]
        assert content is not None
        rows = self.inputs.graph.nodes[side].find(ids)
        if (rows >= 0).all():
            return content.rows[rows]
        parts = [(rows >= 0, content.rows[rows[rows >= 0]])]
        if (given := (rows < 0) & new.has_features(side, ids)).any():
            scaled = new.rows(side, ids[given], self.inputs.feature_maps)
            parts.append((given, unit_rows(scaled)))
        place = sparse.eye_array(len(ids), format="csc", dtype=np.float32)
        placed = [place[:, np.flatnonzero(mask)].tocsr() @ part for mask, part in parts]
        return sum(placed[1:], placed[0])

    def _reduced(self, ids: np.ndarray, new: NewData) -> Vectors:
        """The main directions of the features of `ids`."""
        content = self.sides[0]
        assert content is not None
        if ids is self.inputs.graph.sources.ids:
            return self._smoothed[0][2].vectors[:-1]
        reduce = content.main_directions(self.n_averaged)
        return reduce(self._rows(0, ids, new))
