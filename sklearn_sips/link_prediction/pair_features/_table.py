"""All that the classifier is told about a pair: neighbourhood, embedding, features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ...embedding import FittedEmbedding
from ...encoders import InnerProduct, Vectors, unit_rows
from ...features import FeatureMaps, Matrix
from ...graph import EdgeList, Graph, Rows, take_rows
from ...neighborhood import (
    Columns,
    End,
    FeatureSet,
    WholeGraph,
    dense_products,
    structure,
)
from ...persistence import record
from ...serving import NO_NEW_DATA, NewData
from ._changed import by_pair, changed_rows, split_changed
from ._content import Reduction, UnitFeatures, cosines
from ._order import Order
from ._recency import History, Log, recency
from ._smoothing import ContrastedCosines, NewNodes, SmoothedCosines

# Of objects, since a list of pandas' own strings takes long to make and to read.
_column_index = lru_cache(64)(lambda names: pd.Index(names, dtype=object))


def _as_table(columns: Columns, names: Sequence[str], n_pairs: int) -> pd.DataFrame:
    """In single precision, so that the order of a sum cannot tip a tree."""
    values = np.empty((len(names), n_pairs), np.float32)
    with np.errstate(over="ignore"):
        for row, name in zip(values, names, strict=True):
            row[:] = columns[name]
    values.clip(-1e38, 1e38, out=values)
    return pd.DataFrame(
        values.T, columns=_column_index(tuple(names)).view(), copy=False
    )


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
    def whole(self) -> WholeGraph:
        return WholeGraph(self.graph, self.spec, self.weighted)

    @cached_property
    def _log(self) -> Log:
        return Log(self.graph, self.spec.half_lives)

    def history(self, new: NewData, role: int) -> History | None:
        """What the clock says of the nodes in `role`."""
        if role and new.links is not None and new.links.sources_only:
            new = NO_NEW_DATA
        return History.of(self._log, new) if self.spec.half_lives else None

    @cached_property
    def order(self) -> Order | None:
        return Order(self.whole, self.embedding) if self.spec.decays else None

    def check_takes(self, new: NewData) -> None:
        """An exact feature set cannot take new links."""
        if self.spec.exact and new.links is not None:
            raise ValueError(
                "An earlier release stored this LinkPredictor. Refit it to use links=."
            )

    def __call__(
        self,
        pairs: EdgeList,
        new: NewData = NO_NEW_DATA,
        names: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """The columns with these `names`; by default, those of the feature set."""
        self.check_takes(new)
        names = names or self.spec.names
        if not len(pairs):  # The columns of any pair, and no row.
            first = np.zeros(1, int)
            return self(self.graph.pairs(first, first), names=names)[:0]
        columns = self._columns(pairs, new, names)
        return _as_table(columns, names or list(columns), len(pairs))

    def all_names(self) -> tuple[str, ...]:
        """The columns that this graph and embedding have."""
        first = np.zeros(1, int)
        return tuple(self._columns(self.graph.pairs(first, first), NO_NEW_DATA, ()))

    def _columns(
        self, pairs: EdgeList, new: NewData, names: Sequence[str] | None
    ) -> Columns:
        """All names. The smoothed cosines are left empty unless they are in `names`,
        since they need a pass over the whole graph."""
        columns = self._structure(pairs, new)
        if (own := self.history(new, 0)) and (other := self.history(new, 1)):
            columns |= recency((own, other), self.whole, pairs, new)
        if self.order is not None:
            columns |= self.order(pairs, new)
        if self.labelled:
            graph = self.graph
            rows = graph.sources.rows(pairs.source), graph.targets.rows(pairs.target)
            columns |= self._known_non_links(*rows)
        if self.embedding is not None:
            columns["embedding_similarity"] = self._similarity(pairs, new)
            smoothed = [f"embedding_cosine_{n}" for n in self.spec.rounds]
            columns |= dict.fromkeys(smoothed, np.empty(0))
            if names is None or set(smoothed) & set(names):
                columns |= self._embedding_cosines(pairs, new)
        if any(self.node_features):
            columns |= self._feature_cosines(pairs, new)
        return columns

    def _structure(self, pairs: EdgeList, new: NewData) -> Columns:
        sides = [
            by_pair(split_changed(self.whole, role, end.uniques, new), end.codes)
            for role, end in enumerate((pairs.source, pairs.target))
        ]
        columns: Columns = {}
        for (left, i), (right, j) in product(*sides):
            if (at := (i >= 0) & (j >= 0)).all():
                return structure(End(left, i), End(right, j), self.weighted)
            if at.any():
                part = structure(End(left, i[at]), End(right, j[at]), self.weighted)
                for name, values in part.items():
                    columns.setdefault(name, np.empty(len(pairs)))[at] = values
        return columns

    def _similarity(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        model = self.embedding
        assert model is not None
        if not isinstance(form := model.similarity, InnerProduct):
            return model.h(pairs, new)
        (left, i), (right, j) = (
            (model.vectors_of(role, end.uniques, new), end.codes)
            for role, end in enumerate((pairs.source, pairs.target))
        )
        h = dense_products(left, i, right, j, form.weights) + form.constant
        return h + left[i, -1] + right[j, -1] if form.shifted else h

    def _new_nodes(self, pairs: EdgeList, new: NewData) -> tuple[Any, Any, Any]:
        """For each role: the ids that the graph lacks or whose links have changed,
        their links, and each pair's node number, in which they are -1, -2, ..."""
        found = []
        for role, end in enumerate((pairs.source, pairs.target)):
            rows = self.graph.nodes[role].find(end.uniques)
            changed = new.changed(role, end.uniques)
            is_new = (rows < 0) | (changed >= 0)
            numbers = np.where(is_new, -is_new.cumsum(), self.whole.numbers(rows, role))
            links = self._changed_links(role, changed[is_new], new)
            found.append((end.uniques[is_new], links, numbers[end.codes]))
        ids, links, numbers = zip(*found, strict=True)
        return ids, links, numbers

    def _embedding_cosines(self, pairs: EdgeList, new: NewData) -> Columns:
        ids, links, numbers = self._new_nodes(pairs, new)
        sides = [NewNodes(self._embedded(r, ids[r], new), links[r]) for r in (0, 1)]
        return self._smoothed_embedding(numbers, sides)

    def _feature_cosines(self, pairs: EdgeList, new: NewData) -> Columns:
        ids, links, numbers = self._new_nodes(pairs, new)
        columns: Columns = {}
        for side, reduction, smoothed in self._smoothed_features:
            sides = [
                NewNodes(self._described(side, r, ids[r], new, reduction), links[r])
                for r in (0, 1)
            ]
            columns |= smoothed(numbers, sides)
        if self.node_features[0] is not None and not self.graph.bipartite:
            left, right = (
                (self.feature_rows(0, end.uniques, new), end.codes)
                for end in (pairs.source, pairs.target)
            )
            columns["feature_cosine"] = cosines(
                *left, *right, self.spec.precise_cosines
            )
        return columns

    def _changed_links(
        self, role: int, places: Rows, new: NewData
    ) -> sparse.csr_array | None:
        if (places < 0).all():
            return None
        return take_rows(changed_rows(self.whole, role, new).link_matrix, places)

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
    def _smoothed_embedding(self) -> SmoothedCosines:
        sides = [
            self._embedded(s, self.graph.nodes[s].ids, NO_NEW_DATA) for s in self._sides
        ]
        vectors = np.vstack([*sides, 0 * sides[0][:1]])
        return SmoothedCosines("embedding", vectors, self.whole.link_matrix, self.spec)

    @property
    def _sides(self) -> range:
        return range(2 if self.graph.bipartite else 1)

    @cached_property
    def _smoothed_features(self) -> list[tuple[int, Reduction, SmoothedCosines]]:
        """For each side, its features as they are, and what they predict of a node's
        surroundings. The second also places nodes that have few links or none."""
        found = []
        for side in self._sides:
            if (content := self.node_features[side]) is None:
                continue
            name = "target_feature" if side else "feature"
            main = content.main_directions(self.spec.n_averaged)
            own = self._numbered(side, main(content.rows))
            plain = SmoothedCosines(name, own, self.whole.link_matrix, self.spec)
            rows = np.flatnonzero(self.graph.linked[side])
            around = plain.directions[max(self.spec.rounds)][
                self.whole.numbers(rows, side)
            ]
            learn = content.regression(rows, around, self.spec.ridge)
            own = self._numbered(side, learn(content.rows))
            learnt = ContrastedCosines(
                f"learnt_{name}", own, self.whole.link_matrix, self.spec
            )
            found += [(side, main, plain), (side, learn, learnt)]
        return found

    def _numbered(self, side: int, own: Vectors) -> Vectors:
        vectors = np.zeros((self.whole.size, own.shape[1]), np.float32)
        vectors[self.whole.numbers(np.arange(len(own)), side)] = own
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
        if (rows >= 0).all():
            return content.rows[rows]
        parts = [(rows >= 0, content.rows[rows[rows >= 0]])]
        if (given := (rows < 0) & new.has_features(side, ids)).any():
            scaled = new.rows(side, ids[given], self.feature_maps)
            parts.append((given, unit_rows(scaled)))
        place = sparse.eye_array(len(ids), format="csc", dtype=np.float32)
        placed = [place[:, np.flatnonzero(mask)].tocsr() @ part for mask, part in parts]
        return sum(placed[1:], placed[0])

    def reduced_features(self, ids: Any, new: NewData) -> Vectors:
        """The main directions of the features of `ids`."""
        content = self.node_features[0]
        assert content is not None
        if ids is self.graph.sources.ids:
            return self._smoothed_features[0][2].vectors[:-1]
        reduce = content.main_directions(self.spec.n_averaged)
        return reduce(self.feature_rows(0, ids, new))
