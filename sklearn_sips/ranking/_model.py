"""A fitted ranker: a classifier of pair features, which scores a shortlist."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..features import FeatureTables
from ..graph import EdgeList, Graph, NodeIndex, Removal, check_sides
from ..neighborhood import FeatureSet
from ..serving import (
    NO_NEW_DATA,
    LinkModel,
    NewData,
    NewLinks,
    Request,
    Scored,
    VectorModel,
)
from ..utils._lazy import changed
from ..utils._memory import chunks
from ..utils._records import not_stored
from ..utils._typing import Floats, Mask, Rows
from ._pending import PendingLinks, may_wait
from ._ranker import Ranker
from ._shortlist import shortlist
from .pair_features._group import FeatureGroup, Inputs
from .pair_features._table import PairFeatures

# The pairs described at once, in 100 to 200 MB. They share the work on common ends.
# Node features take memory for each distinct end, so fewer are then.
_CHUNK, _CHUNK_WITH_FEATURES = 2**17, 2**15


@dataclass(frozen=True, eq=False, kw_only=True)
class RankingModel(LinkModel):
    """A `ranker`, and any `embedding` of the same nodes that its features read."""

    ranker: Ranker
    link_share: float
    embedding: VectorModel | None = not_stored()

    @property
    def prior(self) -> float:
        return self.link_share

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.ranker.columns

    def pair_features(self, pairs: EdgeList, new: NewData) -> pd.DataFrame:
        raise NotImplementedError

    def with_pending(self, edges: EdgeList) -> Self | None:
        """The model with these links beside its graph; None if they must be merged."""
        return None

    def similar(self, request: Request, k: int) -> Scored:
        if self.embedding is None:
            return super().similar(request, k)
        return self.embedding.similar(request, k)

    def updated(
        self,
        graph: Graph,
        added: EdgeList | None,
        new: NewData,
        embedding: VectorModel | None = None,
    ) -> Self:
        """The classifier stays. The `embedding` is given if it took training."""
        embedding = embedding or (
            self.embedding and self.embedding.updated(graph, added, new)
        )
        return replace(self, graph=self._as_own(graph), embedding=embedding)

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        embedding = self.embedding and self.embedding.without(removal, left)
        return replace(super().without(removal, left), embedding=embedding)


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor(RankingModel):
    """That of untyped links. Its h is the log-odds, with links as frequent as not.

    Any `pending` links are not in its graph yet. They come with every request instead.
    """

    spec: FeatureSet
    weighted: bool
    groups: tuple[FeatureGroup, ...]
    names: tuple[str, ...] | None
    pending: PendingLinks | None = None

    is_comparable = True

    @cached_property
    def features(self) -> PairFeatures:
        inputs = Inputs(
            self.graph, self.spec, self.weighted, self.feature_maps, self.embedding
        )
        return PairFeatures(inputs, self.groups, self.names)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.names or self.ranker.columns

    def pair_features(self, pairs: EdgeList, new: NewData) -> pd.DataFrame:
        return self.features(pairs, new)

    @property
    def _chunk(self) -> int:
        return _CHUNK_WITH_FEATURES if any(self.feature_maps) else _CHUNK

    def score(self, request: Request, node: Rows, candidate: Rows) -> Floats:
        scores = np.empty(len(node))
        for at in chunks(len(node), self._chunk):
            pairs = request.pairs(node[at], candidate[at])
            scores[at] = self.ranker(
                self.features(pairs, request.new, self.ranker.columns)
            )
        return scores

    def top(self, request: Request, k: int) -> Scored:
        size = max(request.n_candidates, 2 * (request.list_length or k))
        n_at_once = 1 + self._chunk // (2 + min(size, len(request.candidates)))
        found = []
        for chunk in chunks(len(request.nodes), n_at_once):
            part = replace(request, nodes=request.nodes[chunk])
            i, j, _ = shortlist(self.features, part, size)
            h = self.scores(part, i, j)
            best = _among_best(i, h, k)
            found.append((i[best] + chunk.start, j[best], h[best]))
        node, candidate, h = map(np.concatenate, zip(*found, strict=True))
        return node, candidate, h

    def with_pending(self, edges: EdgeList) -> Self | None:
        graph = self.graph
        trains = not getattr(self.embedding, "can_update", True)
        if trains or any(self.feature_maps) or self.spec.exact:
            return None
        if not may_wait(graph, self.pending, edges):
            return None
        check_sides(graph, edges)
        model = replace(self, pending=PendingLinks.of(graph, self.pending, edges))
        vars(model)["features"] = self.features  # They hold what requests have cached.
        return model if model._links.reaches_all_ends else None

    @cached_property
    def _links(self) -> NewLinks:
        assert self.pending is not None
        return NewLinks(self.graph, self.pending.edges)

    @property
    def pending_links(self) -> NewLinks | None:
        return self._links if self.pending else None

    def new_links(self, edges: EdgeList) -> NewLinks:
        if self.pending is not None:
            check_sides(graph := self.graph, edges := graph.oriented(edges))
            edges = PendingLinks.of(graph, self.pending, edges).edges
        return super().new_links(edges)

    def with_links(self, edges: EdgeList, new: NewData) -> tuple[Self, NewData]:
        model, found = super().with_links(edges, new)
        if self.pending and found.links and not found.links.reaches_all_ends:
            # A new node may be linked only to nodes that the graph does not have yet.
            waiting = NodeIndex.of(*map(self._links.unknown_ids, (0, 1)))
            if any(
                (waiting.rows(end) >= 0).any() for end in (edges.source, edges.target)
            ):
                return self._merged.with_links(edges, replace(new, links=None))
        return model, found

    @cached_property
    def nodes(self) -> tuple[NodeIndex, NodeIndex]:
        return self.pending.nodes(self.graph) if self.pending else self.graph.nodes

    def merged(self) -> Self:
        return self if self.pending is None else self._merged

    @cached_property
    def _merged(self) -> Self:
        assert self.pending is not None
        graph, plain = self.pending.merged_into(self.graph), replace(self, pending=None)
        return plain.updated(graph, self.pending.edges, NO_NEW_DATA)

    def updated(
        self,
        graph: Graph,
        added: EdgeList | None,
        new: NewData,
        embedding: VectorModel | None = None,
    ) -> Self:
        groups = _unbound(group.updated(graph, new) for group in self.features.bound)
        return replace(super().updated(graph, added, new, embedding), groups=groups)

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        groups = _unbound(group.without(removal) for group in self.features.bound)
        return replace(super().without(removal, left), groups=groups)


def _unbound(groups: Iterable[FeatureGroup]) -> tuple[FeatureGroup, ...]:
    return tuple(changed(group, inputs=None) for group in groups)


def _among_best(node: Rows, h: np.ndarray, k: int) -> Mask:
    """Which scores are as high as their node's k-th. `node` is sorted."""
    sizes = np.bincount(node)
    if sizes.max(initial=0) <= k:
        return np.ones(len(node), bool)
    lists = np.full((len(sizes), sizes.max()), -np.inf)
    lists[np.arange(sizes.max()) < sizes[:, None]] = h
    return h >= np.partition(lists, -k, axis=1)[node, -k]
