"""A fitted baseline: a graph, and the heuristic that scores its pairs."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from ..features import FeatureTables
from ..graph import EdgeList, Graph, Removal
from ..neighborhood import CELLS, HEURISTICS, FeatureSet, WholeGraph
from ..serving import IDENTITY, Blocks, Calibration, LinkModel, NewData, Request
from ..utils._lazy import Lazy, changed
from ..utils._memory import chunks
from ..utils._typing import Floats, Rows
from ..validation import (
    MAX_FOR_CALIBRATION,
    MIN_HELD_OUT,
    as_trained,
    calibrate,
    hold_out,
)
from ._recent_activity import RecentActivity
from ._transition_counts import TransitionCounts
from .pair_features._changed import by_pair, split_changed
from .pair_features._order import Order

#: The strategies that need times.
WITH_TIMES = "recent", "transitions"


@dataclass(frozen=True, eq=False, kw_only=True)
class Baseline(LinkModel):
    """With typed links, it counts within each relation."""

    strategy: str
    #: The damping is the one that ranked validation links best.
    spec: FeatureSet = field(
        default_factory=lambda: FeatureSet(damping=0.7, pagerank_tol=2e-5)
    )
    #: Exact PageRank walks the whole graph for each source. Beyond this many nodes,
    #: pairs are scored by local walks, whose cost does not grow with the graph.
    max_exact: int = 8192
    #: Added to each node's activity, so that an inactive node still ranks the others.
    min_activity: float = 1e-6
    #: Its constants are those of the transitions.
    order: Order = field(default_factory=Order)

    def calibrated(self) -> Self:
        """With a calibration on links that are held out, once it is needed."""
        return changed(
            self,
            calibration=Lazy(
                partial(_calibration, changed(self, calibration=IDENTITY))
            ),
        )

    def updated(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        return changed(self, graph=graph).calibrated()

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        return super().without(removal, left).calibrated()

    def score(self, request: Request, node: Rows, candidate: Rows) -> Floats:
        model = self._within(request.relation)
        if not len(model.graph.links):
            return np.zeros(len(node))
        return model._count(request.pairs(node, candidate), request.new)

    def score_blocks(self, request: Request) -> Blocks:
        model, others = self._within(request.relation), request.candidates.ids
        if not len(model.graph.links):
            return super().score_blocks(request)
        return model._count_blocks(request.role, request.nodes, others, request.new)

    def lowered(self, h: Floats, likeness: Floats) -> Floats:
        """Its h has no unit, so it loses a share."""
        return h - np.abs(h) * likeness * 0.75

    def _within(self, relation: int | None) -> "Baseline":
        """The heuristic on one relation, which is bipartite if its ends never meet."""
        if relation is None:
            return self
        if (found := self._last.get(relation)) is None:
            graph = self.graph.of_relation(relation)
            source, target = graph.links.ends
            if graph.bipartite or not np.isin(source, target).any():
                graph = replace(graph, graph_type="bipartite")
            else:
                graph = graph.without(np.flatnonzero(source == target))
            self._last.clear()
            self._last[relation] = found = changed(self, graph=graph)
        return found

    @cached_property
    def _last(self) -> dict[int, "Baseline"]:
        return {}

    @cached_property
    def _whole(self) -> WholeGraph:
        is_large = sum(self.graph.shape[: 1 + self.graph.bipartite]) > self.max_exact
        return WholeGraph(
            self.graph, self.spec if is_large else replace(self.spec, pagerank_tol=0)
        )

    @cached_property
    def _timed(self) -> RecentActivity | TransitionCounts:
        if self.strategy == "recent":
            return RecentActivity(self.graph, self.min_activity)
        return TransitionCounts(self.graph, self.order)

    def _rows(
        self, role: int, ids: np.ndarray, others: np.ndarray, new: NewData
    ) -> Floats:
        """The scores of `ids`, with any new links, against `others` as they were."""
        whole, found = self._whole, np.empty((len(ids), len(others)))
        columns = whole.numbers(self.graph.nodes[1 - role].find(others), 1 - role)
        for positions, nodes, at in split_changed(whole, role, ids, new):
            for chunk in chunks(len(at), max(1, CELLS // whole.size)):
                scores = HEURISTICS[self.strategy].rows(nodes, at[chunk], role)
                # Rounded, so that the order of a sum breaks no tie.
                found[positions[chunk]] = scores[:, columns].astype(np.float32)
        return found

    def _count_blocks(
        self, role: int, ids: np.ndarray, others: np.ndarray, new: NewData
    ) -> Blocks:
        """The scores of `ids` with `others`, a few rows at a time."""
        if self.strategy in WITH_TIMES:
            yield from self._timed.blocks(role, ids, others, new)
            return
        changed = new.changed(1 - role, others) >= 0
        backwards = self._rows(1 - role, others[changed], ids, new).T
        for chunk in chunks(len(ids), max(1, CELLS // max(len(others), 1))):
            scores = self._rows(role, ids[chunk], others, new)
            # Only an end's own row has its new links. If both have some, take the max.
            own = scores[:, changed] * (new.changed(role, ids[chunk]) >= 0)[:, None]
            scores[:, changed] = np.maximum(own, backwards[chunk])
            yield chunk, scores

    def _count(self, pairs: EdgeList, new: NewData) -> Floats:
        if self.strategy in WITH_TIMES:
            return self._timed.h(pairs, new)
        ends, h = (pairs.source, pairs.target), np.zeros(len(pairs))
        whole, score = self._whole, HEURISTICS[self.strategy].pairs
        changed = [
            (new.changed(r, e.uniques) >= 0)[e.codes] for r, e in enumerate(ends)
        ]
        # As in `_count_blocks`, a pair is scored from each end that has new links.
        for role, wanted in enumerate((changed[0] | ~changed[1], changed[1])):
            own, rows = ends[role], self.graph.nodes[1 - role].rows(ends[1 - role])
            others = whole.numbers(rows, 1 - role)
            parts = split_changed(whole, role, own.uniques, new)
            for nodes, i in by_pair(parts, own.codes):
                if (at := wanted & (i >= 0)).any():
                    found = score(nodes, i[at], others[at], role).astype(np.float32)
                    h[at] = np.maximum(h[at], found)
        return h


def _calibration(model: Baseline) -> Calibration:
    graph, rng = model.graph, np.random.default_rng(0)
    size = min(len(graph.triples) // 10, MAX_FOR_CALIBRATION)
    held = hold_out(graph, "link", size, 1, rng) if size >= MIN_HELD_OUT else []
    folds = [(replace(model, graph=h.rest), h.with_negatives(graph, rng)) for h in held]
    return calibrate(
        folds or as_trained(model, rng), counts=model.strategy != "content"
    )
