"""All that the classifier is told about a pair: neighbourhood, embedding, features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ...embedding import FittedEmbedding
from ...encoders import Vectors, unit_rows
from ...features import FeatureMaps, Matrix
from ...graph import EdgeList, Graph, Lookup, Rows, take_rows
from ...persistence import record
from ...serving import NO_NEW_DATA, NewData
from ._content import Reduction, UnitFeatures, cosines
from ._feature_set import FeatureSet
from ._groups import changed_rows, groups
from ._neighborhood import Columns, Neighborhood, as_table
from ._node_rows import WholeGraph
from ._profiles import ContrastedProfiles, Outside, Profiles
from ._recency import Log, Timeline, recency
from ._structure import End, structure


@record("PairFeatures")
@dataclass(frozen=True, eq=False)
class PairFeatures:
    """The inputs of one graph. `embedding` has the same node rows as `graph`.

    `weighted` and `labelled` say if the whole graph has weights and known non-links.
    """

    spec: FeatureSet
    graph: Graph
    weighted: bool
    labelled: bool
    feature_maps: FeatureMaps
    node_features: tuple[UnitFeatures | None, UnitFeatures | None]
    embedding: FittedEmbedding | None = None

    def __sizeof__(self) -> int:
        # This tells joblib's Dask backend that the object is worth sending only once.
        return 20 * len(self.graph.links) + sum(
            4 * c.rows.size for c in self.node_features if c
        )

    @cached_property
    def neighborhood(self) -> Neighborhood | WholeGraph:
        if self.spec.exact:
            return Neighborhood(self.graph, self.weighted, self.spec)
        return WholeGraph(self.graph, self.spec)

    @property
    def _links(self) -> sparse.csr_array:
        links = self.neighborhood.links
        return links.matrix if isinstance(links, Lookup) else links

    @cached_property
    def _log(self) -> Log:
        return Log(self.graph, self.spec.half_lives)

    def timeline(self, new: NewData) -> Timeline | None:
        return Timeline.of(self._log, new) if self.spec.half_lives else None

    def whole_graph(self, new: NewData) -> WholeGraph | None:
        """None under an exact feature set, which cannot take new links."""
        if isinstance(self.neighborhood, WholeGraph):
            return self.neighborhood
        if new.links is not None:
            raise ValueError(
                "An earlier release stored this LinkPredictor. Refit it to use links=."
            )
        return None

    def _structure(
        self, pairs: EdgeList, rows: Sequence[Rows], new: NewData
    ) -> Columns:
        if (whole := self.whole_graph(new)) is None:
            return cast(Neighborhood, self.neighborhood)(*rows)
        sides = []
        for role, end in enumerate((pairs.source, pairs.target)):
            found = []
            for positions, nodes, places in groups(whole, role, end.uniques, new):
                place = np.full(len(end.uniques), -1)
                place[positions] = places
                found.append((nodes, place[end.codes]))
            sides.append(found)
        columns: Columns = {}
        for (left, i), (right, j) in product(*sides):
            if (at := (i >= 0) & (j >= 0)).any():
                part = structure(End(left, i[at]), End(right, j[at]), self.weighted)
                for name, values in part.items():
                    columns.setdefault(name, np.empty(len(pairs)))[at] = values
        return columns

    def __call__(self, pairs: EdgeList, new: NewData = NO_NEW_DATA) -> pd.DataFrame:
        if not len(pairs):  # The columns of any pair, and no row.
            return self(self.graph.pairs(np.zeros(1, int), np.zeros(1, int)))[:0]
        ends = pairs.source, pairs.target
        rows = [
            nodes.rows(end) for nodes, end in zip(self.graph.nodes, ends, strict=True)
        ]
        columns = self._structure(pairs, rows, new)
        if (timeline := self.timeline(new)) is not None:
            columns |= recency(
                timeline, cast(WholeGraph, self.neighborhood), pairs, new
            )
        if self.labelled:
            columns |= self._known_non_links(*rows)
        # The ids that the graph lacks, or whose links have changed, are -1, -2, ...
        outside, links, numbers = [], [], []
        for role, (nodes, end) in enumerate(zip(self.graph.nodes, ends, strict=True)):
            changed = new.changed(role, end.uniques)
            is_new = (nodes.find(end.uniques) < 0) | (changed >= 0)
            outside.append(end.uniques[is_new])
            links.append(self._changed_links(role, changed[is_new], new))
            inside = self.neighborhood.numbers(rows[role], role)
            numbers.append(
                np.where(is_new[end.codes], -is_new.cumsum()[end.codes], inside)
            )

        if (model := self.embedding) is not None:
            columns["embedding_similarity"] = model.h(pairs, new)
            sides = [
                Outside(self._embedded(r, outside[r], new), links[r]) for r in (0, 1)
            ]
            columns |= self._embedding_profiles(numbers, sides)
        for side, reduction, profiles in self._content_profiles:
            sides = [
                Outside(self._described(side, r, outside[r], new, reduction), links[r])
                for r in (0, 1)
            ]
            columns |= profiles(numbers, sides)
        if self.node_features[0] is not None and not self.graph.bipartite:
            columns |= self._feature_cosine(pairs, new)
        return as_table({name: columns[name] for name in self.spec.names or columns})

    def _changed_links(
        self, role: int, places: Rows, new: NewData
    ) -> sparse.csr_array | None:
        if (places < 0).all() or (whole := self.whole_graph(new)) is None:
            return None
        return take_rows(changed_rows(whole, role, new).links, places)

    def _known_non_links(self, source: Rows, target: Rows) -> Columns:
        """How often each end is in a known non-link, in number and in proportion."""
        counts = np.stack(
            [self._end_counts[0][:, source], self._end_counts[1][:, target]]
        )
        number, share = counts[:, 0], counts[:, 0] / (1 + counts.sum(axis=1))
        ends = "source", "target"
        if self.graph.symmetric:
            number, share, ends = np.sort(number, 0), np.sort(share, 0), ("min", "max")
        return {
            f"non_link_{name}_{end}": values[i]
            for name, values in (("count", number), ("share", share))
            for i, end in enumerate(ends)
        }

    @cached_property
    def _end_counts(self) -> list[NDArray[Any]]:
        """For each role, the nodes' non-links and links; the last node is unknown."""
        groups = self.graph.non_links, self.graph.links
        counts = [
            np.stack([np.bincount(getattr(p, end), minlength=n + 1) for p in groups])
            for end, n in zip(("source", "target"), self.graph.shape, strict=True)
        ]
        return [counts[0] + counts[1]] * 2 if self.graph.symmetric else counts

    def _embedded(self, side: int, ids: Any, new: NewData) -> Vectors:
        """Centred vectors of `ids`; in a directed graph, both roles' side by side."""
        assert self.embedding is not None
        roles = (0, 1) if self.graph.graph_type == "directed" else (side,)
        model = self.embedding
        return np.hstack(
            [model.directions(r, ids, new)[:, : self.spec.n_embedded] for r in roles]
        )

    @cached_property
    def _embedding_profiles(self) -> Profiles:
        sides = [
            self._embedded(s, self.graph.nodes[s].ids, NO_NEW_DATA) for s in self._sides
        ]
        vectors = np.vstack([*sides, 0 * sides[0][:1]])
        return Profiles("embedding", vectors, self._links, self.spec)

    @property
    def _sides(self) -> range:
        return range(2 if self.graph.bipartite else 1)

    @cached_property
    def _content_profiles(self) -> list[tuple[int, Reduction, Profiles]]:
        """For each side, its features as they are, and what they predict of a node's
        surroundings. The second also places nodes that have few links or none."""
        found = []
        for side in self._sides:
            if (content := self.node_features[side]) is None:
                continue
            name = "target_feature" if side else "feature"
            main = content.main_directions(self.spec.n_averaged)
            own = self._numbered(side, main(content.rows))
            plain = Profiles(name, own, self._links, self.spec)
            rows = np.flatnonzero(self.graph.linked[side])
            around = plain.directions[max(self.spec.rounds)][
                self.neighborhood.numbers(rows, side)
            ]
            learn = content.regression(rows, around, self.spec.ridge)
            own = self._numbered(side, learn(content.rows))
            learnt = ContrastedProfiles(f"learnt_{name}", own, self._links, self.spec)
            found += [(side, main, plain), (side, learn, learnt)]
        return found

    def _numbered(self, side: int, own: Vectors) -> Vectors:
        vectors = np.zeros((self.neighborhood.size, own.shape[1]), np.float32)
        vectors[self.neighborhood.numbers(np.arange(len(own)), side)] = own
        return vectors

    def _described(
        self, side: int, role: int, ids: Any, new: NewData, by: Reduction
    ) -> Vectors:
        """The reduced features of `side` for new nodes in `role`, or zeros."""
        vectors = np.zeros((len(ids), len(by.center)), np.float32)
        given = new.has_features(side, ids) | (self.graph.nodes[side].find(ids) >= 0)
        if (role == side or not self.graph.bipartite) and given.any():
            vectors[given] = by(self.feature_rows(side, ids[given], new))
        return vectors

    def feature_rows(self, side: int, ids: Any, new: NewData) -> Matrix:
        """The unit feature rows of `ids`: stored, from `new`, or zeros."""
        content = self.node_features[side]
        assert content is not None
        rows = self.graph.nodes[side].find(ids)
        parts = [(rows >= 0, content.rows[rows[rows >= 0]])]
        if (given := (rows < 0) & new.has_features(side, ids)).any():
            scaled = new.rows(side, ids[given], self.feature_maps)
            parts.append((given, unit_rows(scaled)))
        place = sparse.eye_array(len(ids), format="csc", dtype=np.float32)
        placed = [place[:, np.flatnonzero(mask)].tocsr() @ part for mask, part in parts]
        return sum(placed[1:], placed[0])

    def _feature_cosine(self, pairs: EdgeList, new: NewData) -> Columns:
        left, right = (
            self.feature_rows(0, end.uniques, new)
            for end in (pairs.source, pairs.target)
        )
        return {
            "feature_cosine": cosines(
                left, pairs.source.codes, right, pairs.target.codes
            )
        }
