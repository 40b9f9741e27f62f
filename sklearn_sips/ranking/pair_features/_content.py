"""What the nodes' own features say of a pair."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...features import Matrix, PreparedGraph
from ...graph import EdgeList, Graph, IdColumn, Removal
from ...neighborhood import CELLS, Columns, RowTable, dense_products
from ...serving import ROLES, NewData, Request, top_of_blocks, top_products
from ...utils._memory import chunks
from ...utils._typing import Vectors
from ...utils._validation import draw_seed
from ._group import FeatureGroup
from ._lists import as_lists, by_degree, search_depth
from ._profiles import Profiles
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
    #: That of the regression from features to links; None is no column of profiles.
    profile_ridge: float | None = 10.0
    #: The neighbours that a candidate is compared with one by one.
    n_compared: int = 16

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
        return columns | self._profile_columns(both, new)

    def _profile_columns(
        self, ends: tuple[IdColumn, IdColumn], new: NewData
    ) -> Columns:
        if (ridge := self.profile_ridge) is None:
            return {}
        found = {
            role: own.columns(ends[role], ends[1 - role], new, ridge, self.n_compared)
            for role, own in self._profiles.items()
        }
        if self.inputs.graph.symmetric:
            return {
                f"profile_{name}_{end}": which(found[0][name], found[1][name])
                for name in found[0]
                for end, which in (("min", np.minimum), ("max", np.maximum))
            }
        return {
            f"profile_{name}_{ROLES[role]}": values
            for role, columns in found.items()
            for name, values in columns.items()
        }

    @cached_property
    def _profiles(self) -> dict[int, Profiles]:
        """For each role whose candidates have features."""
        graph, maps = self.inputs.graph, self.inputs.feature_maps
        return {
            role: Profiles(graph, role, features, maps)
            for role in (0, 1)
            if self.profile_ridge and (features := self.sides[-1 + role])
        }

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
        if request.searches_all and (profiles := self._profiles.get(request.role)):
            # No walk finds a candidate that has no link.
            graph, ids = self.inputs.graph, request.candidates.ids
            rows = graph.nodes[1 - request.role].find(ids)
            at = np.flatnonzero((rows < 0) | ~graph.linked[1 - request.role][rows])
            if len(at):
                blocks = (
                    (part, profiles.matrix(request.nodes[part], ids[at], request.new))
                    for part in chunks(len(request.nodes), 1 + CELLS // len(at))
                )
                depth = max(size // 4, size * len(at) // len(ids))
                i, j, cosine = top_of_blocks(blocks, excluded[:, at], depth)
                yield as_lists(len(request.nodes), i, at[j], cosine)
        if 1 - request.role in self._profiles:
            # Features may say little of a node that has no link. This fills half of its
            # shortlist, and leaves the rest to the embedding.
            links = request.new.neighbors(
                self.inputs.graph, request.role, request.nodes
            )
            if len(at := np.flatnonzero(np.diff(links.indptr) == 0)):
                yield by_degree(
                    self.inputs.whole, request, RowTable.of(excluded), at, size // 2
                )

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
        return content.of(self.inputs.graph, side, ids, new, self.inputs.feature_maps)

    def _reduced(self, ids: np.ndarray, new: NewData) -> Vectors:
        """The main directions of the features of `ids`."""
        content = self.sides[0]
        assert content is not None
        known, nodes = self._smoothed[0][2].vectors[:-1], self.inputs.graph.sources
        if ids is nodes.ids:
            return known
        if ((rows := nodes.find(ids)) >= 0).all():
            return known[rows]
        reduce = content.main_directions(self.n_averaged)
        return reduce(self._rows(0, ids, new))
