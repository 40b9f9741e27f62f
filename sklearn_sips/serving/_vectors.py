"""A model whose score is a similarity of two nodes' vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Self

import numpy as np
from scipy import sparse

from ..features import FeatureTables, Matrix
from ..graph import EdgeList, IdColumn, Removal, adjacency_matrix
from ..utils._memory import chunks
from ..utils._typing import Floats, Mask, Rows, Vectors
from ._model import Blocks, LinkModel
from ._new_data import NewData
from ._request import Request, Scored
from ._similarity import InnerProduct, Scorer, fallback_vector, over_pairs, unit_rows
from ._top_k import top_candidates, top_products

PairFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class VectorModel(LinkModel):
    """`vectors` are the sources' and the targets'. `inner_product` is the similarity,
    if that is one of the five.

    A subclass says how a node that comes later gets its vector.
    """

    vectors: tuple[Vectors, Vectors]
    inner_product: InnerProduct | None

    @property
    def similarity(self) -> Scorer:
        assert self.inner_product is not None
        return self.inner_product

    @property
    def reads_order(self) -> bool:
        """Whether a source's vector comes from its latest events."""
        return False

    @cached_property
    def fallbacks(self) -> tuple[Vectors, ...]:
        """For each role, the vector of a node with neither links nor features."""
        return tuple(map(fallback_vector, self.vectors, self.graph.linked))

    def encode(self, role: int, features: Matrix) -> Vectors:
        """The vectors of nodes that have these features, and no links."""
        return np.tile(self.fallbacks[role], (features.shape[0], 1))

    def place(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        """The vectors of nodes that have new links, with all others held still."""
        raise NotImplementedError

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        """The other nodes keep their vectors. A subclass must drop its own rows."""
        vectors = kept_rows(self.vectors, removal)
        return replace(super().without(removal, left), vectors=vectors)

    def vectors_of(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        """Each id's vector: from new links, its own, encoded, or the fallback."""
        if ids is self.graph.nodes[role].ids and new.links is None:
            return self.vectors[role]
        rows = self.graph.nodes[role].find(ids)
        vectors = self.vectors[role][rows]
        if (rows < 0).any():
            vectors[rows < 0] = self.fallbacks[role]
        if (encoded := (rows < 0) & new.has_features(role, ids)).any():
            features = new.rows(role, ids[encoded], self.feature_maps)
            vectors[encoded] = self.encode(role, features)
        if new.links is not None and ((at := new.changed(role, ids)) >= 0).any():
            key = "vectors", role and not self.graph.symmetric
            if key not in new.links.cache:
                new.links.cache[key] = self.place(
                    role, new.links.changed[role].ids, new
                )
            vectors[at >= 0] = new.links.cache[key][at[at >= 0]]
        return vectors

    def table_of(self, role: int, ids: IdColumn, new: NewData) -> tuple[Vectors, Rows]:
        """Vectors that include those of `ids`, and the row of each there."""
        if new.links is None and (rows := self.graph.nodes[role].rows(ids)).min() >= 0:
            return self.vectors[role], rows
        return self.vectors_of(role, ids.uniques, new), ids.codes

    def directions(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        """The vectors without what all nodes share, so that their cosines say most."""
        return self.vectors_of(role, ids, new) - self.fallbacks[role]

    def unshifted(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        """The directions, without the shift, which is a node's popularity."""
        return self.directions(role, ids, new)

    def is_placed(self, role: int) -> Mask:
        """The nodes whose vector says something of them."""
        return self.graph.linked[role] | (self.feature_maps[role] is not None)

    def queries(self, vectors: Vectors, step: Rows | int) -> np.ndarray:
        """What stands for these vectors along relation r: step 2r, or 2r + 1 back."""
        return vectors

    def apply(
        self, function: PairFunction, request: Request, node: Rows, candidate: Rows
    ) -> Floats:
        """A `function` of the two vectors of each of these pairs."""
        pairs = request.pairs(node, candidate)
        source, target = (
            self.vectors_of(role, end.uniques, request.new)
            for role, end in enumerate((pairs.source, pairs.target))
        )
        return over_pairs(
            function, (source, target), pairs.source.codes, pairs.target.codes
        )

    def over_pairs(
        self, function: PairFunction, pairs: EdgeList, new: NewData
    ) -> Floats:
        return self.for_pairs(partial(self.apply, function), pairs, new)

    def score(self, request: Request, node: Rows, candidate: Rows) -> Floats:
        return self.apply(self.similarity, request, node, candidate)

    def score_blocks(self, request: Request) -> Blocks:
        role, new = request.role, request.new
        own = self.vectors_of(role, request.nodes, new)
        others = self.vectors_of(1 - role, request.candidates.ids, new)
        matrix = np.empty((len(own), len(others)))
        # Tiles that stay in the processor's cache, whichever side is the long one.
        for rows, columns in product(chunks(len(own), 1024), chunks(len(others), 4096)):
            tile = self.similarity.pairwise(
                *request.oriented((own[rows], others[columns]))
            )
            matrix[rows, columns] = tile.T if role else tile
        yield slice(0, len(own)), matrix

    def top(self, request: Request, k: int) -> Scored:
        role, new, similarity = request.role, request.new, self.similarity
        own = self.vectors_of(role, request.nodes, new)
        excluded = request.excluded(self.graph)
        if similarity.is_factored and min(excluded.shape):
            i, j = self._top_products(
                similarity.factor(role, own), request, excluded, k
            )
        else:
            others = self.vectors_of(1 - role, request.candidates.ids, new)
            i, j = top_candidates(similarity, role, (own, others), excluded, k)
        return i, j, self.scores(request, i, j)

    def _top_products(
        self, queries: np.ndarray, request: Request, excluded: sparse.csr_array, k: int
    ) -> tuple[Rows, Rows]:
        return top_products(queries, self._keys(request), excluded, k)

    @cached_property
    def _all_keys(self) -> dict[int, np.ndarray]:
        return {}

    def _keys(self, request: Request) -> np.ndarray:
        """The candidates' keys. A whole side's are kept, so a query is one product."""
        role, new, factor = 1 - request.role, request.new, self.similarity.factor
        if request.candidates is not (nodes := self.graph.nodes[role]):
            return factor(role, self.vectors_of(role, request.candidates.ids, new))
        if (keys := self._all_keys.get(role)) is None:
            keys = self._all_keys[role] = factor(role, self.vectors[role])
        if new.links is None:
            return keys
        if ("keys", role) not in new.links.cache:
            rows = nodes.find(new.links.changed[role].ids)
            if len(rows := rows[rows >= 0]):
                keys = keys.copy()
                keys[rows] = factor(role, self.vectors_of(role, nodes.ids[rows], new))
            new.links.cache["keys", role] = keys
        return new.links.cache["keys", role]

    def similar(self, request: Request, k: int) -> Scored:
        role, similarity = request.role, self.similarity
        both = request.nodes, request.candidates.ids
        own, others = (self.vectors_of(role, ids, request.new) for ids in both)
        if self.inner_product is not None:
            own, others = (
                unit_rows(self.unshifted(role, ids, request.new)) for ids in both
            )
            similarity = InnerProduct(np.ones(own.shape[1]))
        itself = request.candidates.find(request.nodes)
        known = np.flatnonzero(itself >= 0)
        excluded = adjacency_matrix(
            known, itself[known], (len(own), len(others)), symmetric=False
        )
        i, j = top_candidates(similarity, 0, (own, others), excluded, k)
        return i, j, over_pairs(similarity, (own, others), i, j)


def kept_rows(
    sides: tuple[Vectors, Vectors], removal: Removal
) -> tuple[Vectors, Vectors]:
    left = sides[0][removal.kept[0]]
    return left, left if removal.graph.symmetric else sides[1][removal.kept[1]]


def padded(rows: Vectors, n_rows: int) -> Vectors:
    """A copy, with rows of zeros after its own."""
    return np.vstack([rows, np.zeros((n_rows - len(rows), rows.shape[1]), rows.dtype)])
