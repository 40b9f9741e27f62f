"""What a fitted model answers. A subclass scores pairs, and the rest follows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from ..features import FeatureMaps, FeatureTables
from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    LinkTable,
    Lookup,
    NodeIndex,
    Removal,
    build_graph,
    positions_by_value,
)
from ..utils._lazy import changed, lazy_fields
from ..utils._typing import Floats, Mask, Rows
from ._calibration import IDENTITY, Calibration
from ._dislikes import Dislikes
from ._evidence import similar_by_links
from ._new_data import NO_NEW_DATA, NewData
from ._new_links import NewLinks
from ._probability import Calibrators, calibrator_inputs, log_sum_exp, relation_inputs
from ._request import Request, Scored
from ._top_k import top_of_blocks

#: The score of a self-loop, in a relation that has none.
NO_LOOP = -1e4
# What the closest target to a disliked one loses of its h.
_DISLIKED = 1.5
#: Slices of a request's nodes, each with their scores of all its candidates.
Blocks = Iterator[tuple[slice, Floats]]


@lazy_fields("calibration", "calibrators")
@dataclass(frozen=True, eq=False, kw_only=True)
class LinkModel:
    """A graph, and the score h of its pairs.

    A subclass writes :meth:`score`, and `score_blocks` or `top` if it can be quicker
    at those. With typed links, a source ranks the targets by a relation, and a target
    ranks the sources by its reverse. A pair's own h is the one that its source gives
    it.
    """

    graph: Graph
    feature_maps: FeatureMaps = (None, None)
    calibration: Calibration = IDENTITY
    calibrators: Calibrators = (None, None)

    #: Whether h means the same for every node.
    is_comparable: ClassVar[bool] = False

    def score(self, request: Request, node: Rows, candidate: Rows) -> Floats:
        """h of the pairs at these positions in the request."""
        raise NotImplementedError

    def score_blocks(self, request: Request) -> Blocks:
        """h of all its pairs, a few rows at a time."""
        width = len(request.candidates)
        for chunk in request.chunks():
            n = len(request.nodes[chunk])
            node, candidate = np.indices((n, width)).reshape(2, -1)
            h = np.empty(0)
            if len(node):
                h = self.score(request, node + chunk.start, candidate)
            yield chunk, h.reshape(n, width)

    def top(self, request: Request, k: int) -> Scored:
        """Pairs with their h, among which are each node's `k` best."""
        return top_of_blocks(self._blocks(request), request.excluded(self.graph), k)

    def similar(self, request: Request, k: int) -> Scored:
        """As :meth:`top`, but the candidates have the nodes' own role."""
        return similar_by_links(self.graph, request, k)

    def updated(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        """Without training, the model of a `graph` that has the `added` rows too, and
        perhaps more nodes, whose features are `new`."""
        raise NotImplementedError

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        """The model of the smaller graph. These are the features that are `left`.

        It has nothing put off, which would keep the old graph.
        """
        maps = [
            own if own is None or table is None else own.restricted_to(table)
            for own, table in zip(self.feature_maps, left, strict=True)
        ]
        sides = maps[0], maps[self.graph.bipartite]
        return replace(self, graph=self._as_own(removal.graph), feature_maps=sides)

    def _as_own(self, graph: Graph) -> Graph:
        """A model that is part of another may have a half-life of its own."""
        own = self.graph.half_life
        return graph if graph.half_life == own else replace(graph, half_life=own)

    @property
    def prior(self) -> float:
        """The share of links among the pairs that the log-odds are for."""
        return self.graph.link_share

    def knows(self, role: int, ids: np.ndarray) -> Mask:
        """Which of `ids` it has a link or features of."""
        rows = self.graph.nodes[role].find(ids)
        has_features = self.feature_maps[role] is not None
        return (rows >= 0) & (self.graph.linked[role][rows] | has_features)

    def reads_features(self, role: int) -> bool:
        """Whether those of the nodes in `role` count in its scores."""
        return self.feature_maps[role] is not None

    def confidences(self, relation: int) -> dict[tuple[int, ...], float] | None:
        """That of each path of steps for which it has a rule, if it has rules."""
        return None

    @property
    def nodes(self) -> tuple[NodeIndex, NodeIndex]:
        """Those of the :meth:`merged` model's graph."""
        return self.graph.nodes

    def merged(self) -> Self:
        """The model whose graph has all the links that it has taken in."""
        return self

    @property
    def pending_links(self) -> NewLinks | None:
        """Those that it has taken in and its graph lacks. Every request gets them."""
        return None

    def new_links(self, edges: EdgeList) -> NewLinks:
        """A request's untyped links, after any pending ones."""
        return NewLinks(self.graph, edges)

    def reads_beside(self, edges: EdgeList, new: NewData) -> NewData | None:
        """The data of a request with these typed links, if its scores and its lists can
        do without their joining the graph."""
        return None

    def with_links(self, edges: EdgeList, new: NewData) -> tuple[Self, NewData]:
        """The model and the data for a request that comes with these links.

        Every step of a typed path may be new, so those links join the graph.
        """
        graph = self.graph
        if not graph.typed:
            if edges.rating is None:
                return self, replace(new, links=self.new_links(edges))
            edges = graph.oriented(edges).last_ratings(graph.symmetric)
            liked, disliked = edges[edges.is_link], edges[~edges.is_link]
            return self, replace(
                new,
                links=self.new_links(liked) if len(liked) else self.pending_links,
                dislikes=Dislikes(graph, disliked) if len(disliked) else None,
            )
        larger = build_graph(
            edges := as_later(graph, edges), graph.graph_type, previous=graph
        )
        model = self.updated(replace(larger, link_share=graph.link_share), edges, new)
        return changed(model, calibration=vars(self)["calibration"]), new

    def scores(self, request: Request, node: Rows, candidate: Rows) -> Floats:
        """:meth:`score`, but the lowest for a self-loop that cannot be."""
        if not len(node):
            return np.empty(0)
        h = self.score(request, node, candidate)
        if (likeness := self._likeness(request)) is not None:
            h = self.lowered(h, Lookup(likeness)(node, candidate))
        if (itself := self._itself(request)) is None:
            return h
        return np.where(itself[node] == candidate, NO_LOOP, h)

    def _blocks(self, request: Request) -> Blocks:
        itself, likeness = self._itself(request), self._likeness(request)
        for chunk, matrix in self.score_blocks(request):
            if likeness is not None:
                matrix = self.lowered(matrix, likeness[chunk].toarray())
            if itself is not None:
                at = np.flatnonzero(itself[chunk] >= 0)
                matrix[at, itself[chunk][at]] = NO_LOOP
            yield chunk, matrix

    def lowered(self, h: Floats, likeness: Floats) -> Floats:
        """h of targets that are this much like one that the source dislikes."""
        return h - _DISLIKED * likeness

    def _likeness(self, request: Request) -> sparse.csr_array | None:
        if (dislikes := request.new.dislikes) is None:
            return None
        found = dislikes.likeness(
            *request.oriented((request.nodes, request.candidates.ids))
        )
        return found.T.tocsr() if request.role else found

    def _itself(self, request: Request) -> Rows | None:
        """In a relation without self-loops, each node's place among the candidates."""
        graph = self.graph
        if (
            not graph.typed
            or graph.bipartite
            or graph.of_relation(request.relation).self_loops
        ):
            return None
        return request.candidates.find(request.nodes)

    def pairwise(self, request: Request) -> Floats:
        matrix = np.empty((len(request.nodes), len(request.candidates)))
        for chunk, scores in self._blocks(request):
            if scores.shape == matrix.shape:
                return scores
            matrix[chunk] = scores
        return matrix

    def for_pairs(
        self,
        function: Callable[[Request, Rows, Rows], np.ndarray],
        pairs: EdgeList,
        new: NewData,
    ) -> np.ndarray:
        """A row for each pair, from a `function` that answers one relation's."""

        def answer(relation: int | None, own: IdColumn, others: IdColumn) -> np.ndarray:
            request = Request(
                0, own.uniques, NodeIndex(others.uniques), new, relation=relation
            )
            return function(request, own.codes, others.codes)

        if not self.graph.typed or pairs.relation is None:
            return answer(None, pairs.source, pairs.target)
        groups = list(positions_by_value(self.graph.relation_codes(pairs.relation)))
        found = [answer(r, pairs.source[at], pairs.target[at]) for r, at in groups]
        return np.concatenate(found)[np.concatenate([at for _, at in groups]).argsort()]

    def h(self, pairs: EdgeList, new: NewData = NO_NEW_DATA) -> Floats:
        return self.for_pairs(self.scores, pairs, new) if len(pairs) else np.empty(0)

    def h_of(self, pairs: LinkTable) -> Floats:
        """h of pairs of its graph's rows."""
        return self.h(self.graph.named(pairs))

    def log_odds(self, pairs: EdgeList, new: NewData) -> Floats:
        return self.calibration.log_odds(self.h(pairs, new), self.prior)

    def adjusted_score(self, request: Request, node: Rows, h: Floats) -> Floats:
        """The calibrator's score of these nodes' suggestions: h, made comparable."""
        calibrator = self.calibrators[request.role]
        others = self.graph.nodes[1 - request.role]
        assert calibrator is not None
        if self.is_comparable:
            return calibrator.adjusted_score(h[:, None])
        everyone = replace(request, candidates=others, include_known=False)
        best = self.top(everyone, calibrator.depth)
        return calibrator.adjusted_score(self.calibrator_inputs(request, best, node, h))

    def calibrator_inputs(
        self, request: Request, best: Scored, node: Rows, h: Floats
    ) -> Floats:
        """For pairs of these nodes, whose `best` suggestions are given."""
        n_nodes, log_odds = len(request.nodes), self.calibration.log_odds
        if self.graph.typed:
            normalizer = log_sum_exp(best[0], best[2], n_nodes)[node]
            return relation_inputs(self.graph, request, node, h, normalizer)
        normalizer = log_sum_exp(best[0], log_odds(best[2]), n_nodes)[node]
        links = request.new.neighbors(self.graph, request.role, request.nodes)
        return calibrator_inputs(log_odds(h), normalizer, np.diff(links.indptr)[node])


def as_later(graph: Graph, edges: EdgeList) -> EdgeList:
    """Typed `edges` of the graph's relations. Untimed ones have just happened."""
    graph.numbered(edges := graph.oriented(edges))
    time = graph.events.time
    return replace(edges, time=time and (edges.time or time.just_after(len(edges))))
