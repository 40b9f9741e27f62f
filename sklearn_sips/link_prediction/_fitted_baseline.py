"""A fitted baseline: a graph, and the heuristic that scores its pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._calibration import Calibration
from .._memory import chunks
from ..features import FeatureMaps
from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    Mask,
    Removal,
    training_pairs,
    untrained,
    validation_pairs,
)
from ..neighborhood import CELLS, HEURISTICS, FeatureSet, WholeGraph
from ..persistence import record
from ..serving import (
    NO_NEW_DATA,
    NewData,
    Request,
    Scored,
    similar_by_links,
    top_of_blocks,
)
from ._recent_activity import RecentActivity
from ._transition_counts import TransitionCounts
from .pair_features import by_pair, split_changed

# Exact PageRank walks the whole graph for each source. Beyond this many nodes, pairs
# are scored by local walks to this tolerance, whose cost does not grow with the graph.
_MAX_EXACT, _PAGERANK_TOL = 8192, 2e-5
#: The strategies that need times.
WITH_TIMES: dict[str, type[RecentActivity | TransitionCounts]] = {
    "recent": RecentActivity,
    "transitions": TransitionCounts,
}


@dataclass(frozen=True)
class HeuristicCalibration:
    """Log-odds that are linear in log(1 + h / unit), for a small positive `unit`."""

    unit: float
    calibration: Calibration

    @classmethod
    def fit(cls, h: NDArray[Any], is_link: Mask) -> "HeuristicCalibration":
        unit = float(np.quantile(h[h > 0], 0.1)) if h.any() else 1.0
        return cls(unit, Calibration.fit(np.log1p(h / unit), is_link))

    def log_odds(self, h: NDArray[Any], link_share: float) -> NDArray[np.float64]:
        return self.calibration.log_odds(np.log1p(h / self.unit), link_share)


@record("Baseline")
@dataclass(frozen=True, eq=False)
class FittedBaseline:
    graph: Graph
    strategy: str
    #: That of pairs' PageRank in a large graph; 0 is exact.
    pagerank_tol: float = _PAGERANK_TOL
    feature_maps: FeatureMaps = (None, None)

    @cached_property
    def whole(self) -> WholeGraph:
        graph = self.graph
        is_large = sum(graph.shape[: 1 + graph.bipartite]) > _MAX_EXACT
        spec = FeatureSet(exact=False, pagerank_tol=self.pagerank_tol * is_large)
        return WholeGraph(graph, spec)

    @cached_property
    def _timed(self) -> RecentActivity | TransitionCounts:
        return WITH_TIMES[self.strategy](self.graph)

    def without(self, removal: Removal) -> "FittedBaseline":
        return replace(self, graph=removal.graph)

    @cached_property
    def _calibration(self) -> HeuristicCalibration:
        """Fitted on links that are held out."""
        rng, graph = np.random.default_rng(0), self.graph
        pairs = validation_pairs(graph, 0.1, rng, untrained(graph, None))
        pairs = pairs or training_pairs(graph, rng)
        h = replace(self, graph=pairs.rest).h(graph.pairs(*pairs.ends), NO_NEW_DATA)
        return HeuristicCalibration.fit(h, pairs.is_link)

    def _rows(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewData
    ) -> NDArray[np.float64]:
        """The scores of `ids`, with any new links, against `others` as they were."""
        whole, found = self.whole, np.empty((len(ids), len(others)))
        columns = whole.numbers(self.graph.nodes[1 - role].find(others), 1 - role)
        for positions, nodes, at in split_changed(whole, role, ids, new):
            for chunk in chunks(len(at), max(1, CELLS // whole.size)):
                scores = HEURISTICS[self.strategy].rows(nodes, at[chunk], role)
                # Rounded, so that the order of a sum breaks no tie.
                found[positions[chunk]] = scores[:, columns].astype(np.float32)
        return found

    def blocks(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewData
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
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

    def h(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        if self.strategy in WITH_TIMES:
            return self._timed.h(pairs, new)
        ends, h = (pairs.source, pairs.target), np.zeros(len(pairs))
        whole, score = self.whole, HEURISTICS[self.strategy].pairs
        changed = [
            (new.changed(r, e.uniques) >= 0)[e.codes] for r, e in enumerate(ends)
        ]
        # As in `blocks`, a pair is scored from each end that has new links.
        for role, wanted in enumerate((changed[0] | ~changed[1], changed[1])):
            own, rows = ends[role], self.graph.nodes[1 - role].rows(ends[1 - role])
            others = whole.numbers(rows, 1 - role)
            parts = split_changed(whole, role, own.uniques, new)
            for nodes, i in by_pair(parts, own.codes):
                if (at := wanted & (i >= 0)).any():
                    found = score(nodes, i[at], others[at], role).astype(np.float32)
                    h[at] = np.maximum(h[at], found)
        return h

    def log_odds(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        return self._calibration.log_odds(self.h(pairs, new), self.graph.link_share)

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewData
    ) -> NDArray[np.float64]:
        return np.vstack(
            [
                scores
                for _, scores in self.blocks(0, sources.values(), targets.values(), new)
            ]
        )

    def top(self, request: Request, k: int) -> Scored:
        ids = request.nodes, request.candidates.ids
        blocks = self.blocks(request.role, *ids, request.new)
        return top_of_blocks(blocks, request.excluded(self.graph), k)

    def calibrator_for(self, role: int) -> None:
        return None

    def similar(self, request: Request, k: int) -> Scored:
        return similar_by_links(self.graph, request, k)
