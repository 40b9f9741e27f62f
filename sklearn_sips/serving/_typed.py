"""What the fitted models of typed links share: each only scores one relation's rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._calibration import Calibration
from .._memory import chunks
from ..features import FeatureTable
from ..graph import (
    EdgeList,
    Graph,
    NodeIndex,
    Rows,
    build_graph,
    positions_by_value,
)
from ._new_data import NewData
from ._probability import DEPTH, ProbabilityCalibrator, calibrator_inputs, log_sum_exp
from ._request import Request, Scored
from ._top_k import top_of_blocks

#: The score of a self-loop, in a relation that has none.
NO_LOOP = -1e4
# The scores held at once.
_CELLS = 2**21


class TypedModel:
    """A source ranks the targets by a relation, and a target ranks the sources by its
    reverse. A pair's own score is the one that its source gives it."""

    graph: Graph
    calibration: Calibration
    calibrators: tuple[ProbabilityCalibrator | None, ProbabilityCalibrator | None]
    is_comparable: ClassVar[bool] = False

    def score_rows(self, request: Request) -> NDArray[np.float64]:
        """The scores of the request's nodes with all of its candidates."""
        raise NotImplementedError

    def score_pairs(self, request: Request, node: Rows, other: Rows) -> NDArray[Any]:
        """Those of some pairs."""
        h = np.empty(len(node))
        for chunk, matrix in self.blocks(request):
            at = (node >= chunk.start) & (node < chunk.stop)
            h[at] = matrix[node[at] - chunk.start, other[at]]
        return h

    def grown(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        """The model of a `graph` that has the `added` rows too, without training."""
        raise NotImplementedError

    def with_links(self, edges: EdgeList, new: NewData) -> Self:
        """The model that also knows these links, whose relations it must have."""
        graph, edges = self.graph, self.graph.oriented(edges)
        self.relations_of(edges)
        if graph.events is None:
            edges = replace(edges, time=None)
        elif edges.time is None:  # They have just happened.
            edges = replace(edges, time=graph.events.time.just_after(len(edges)))
        larger = build_graph(edges, graph.graph_type, previous=graph)
        larger = replace(larger, half_life=graph.half_life, link_share=graph.link_share)
        return self.grown(larger, edges, new)

    def with_features(self, new: NewData) -> Self:
        """The model that also has the nodes whose features are given."""
        graph = self.graph
        left, right = (
            nodes if table is None else nodes.extended(table.index.ids)
            for nodes, table in zip(graph.nodes, new.features, strict=True)
        )
        if (len(left), len(right)) == graph.shape:
            return self
        right = right if graph.bipartite else left
        return self.grown(replace(graph, sources=left, targets=right), None, new)

    def relations_of(self, pairs: EdgeList) -> Rows:
        assert self.graph.typed is not None
        assert pairs.relation is not None
        return self.graph.typed.codes(pairs.relation)

    def by_relation(
        self, pairs: EdgeList, new: NewData
    ) -> Iterator[tuple[Rows, Request, Rows, Rows]]:
        """Each relation's positions in `pairs`, a request, and its pairs in that."""
        for relation, at in positions_by_value(self.relations_of(pairs)):
            own, others = pairs.source[at], pairs.target[at]
            request = Request(0, own.uniques, NodeIndex(others.uniques), new)
            yield at, replace(request, relation=relation), own.codes, others.codes

    def _itself(self, request: Request) -> Rows:
        """Each node's place among the candidates, or -1 if it may link to itself."""
        graph = self.graph
        if graph.bipartite or graph.of_relation(request.relation).self_loops:
            return np.full(len(request.nodes), -1)
        return request.candidates.find(request.nodes)

    def blocks(self, request: Request) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """The matrix of scores, a few rows at a time."""
        size = max(1, _CELLS // max(len(request.candidates), 1))
        itself = self._itself(request)
        for chunk in chunks(len(request.nodes), size):
            matrix = self.score_rows(replace(request, nodes=request.nodes[chunk]))
            at = np.flatnonzero(itself[chunk] >= 0)
            matrix[at, itself[chunk][at]] = NO_LOOP
            yield chunk, matrix

    def scores(self, request: Request, node: Rows, other: Rows) -> NDArray[np.float64]:
        h = self.score_pairs(request, node, other)
        return np.where(self._itself(request)[node] == other, NO_LOOP, h)

    def h(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        h = np.empty(len(pairs))
        for at, *part in self.by_relation(pairs, new):
            h[at] = self.scores(*part)  # type: ignore[arg-type]
        return h

    def log_odds(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        return self.calibration.log_odds(self.h(pairs, new), self.graph.link_share)

    def matrix(self, request: Request) -> NDArray[np.float64]:
        return np.vstack([matrix for _, matrix in self.blocks(request)])

    def top(self, request: Request, k: int) -> Scored:
        return top_of_blocks(self.blocks(request), request.excluded(self.graph), k)

    def calibrator_for(self, role: int) -> ProbabilityCalibrator | None:
        return self.calibrators[role]

    def adjusted_score(
        self, request: Request, node: Rows, h: NDArray[Any]
    ) -> NDArray[np.float64]:
        calibrator = self.calibrators[request.role]
        assert calibrator is not None
        others = self.graph.nodes[1 - request.role]
        best = self.top(replace(request, candidates=others, include_known=False), DEPTH)
        return calibrator.adjusted_score(self.calibrator_inputs(request, best, node, h))

    def calibrator_inputs(
        self, request: Request, best: Scored, node: Rows, h: NDArray[Any]
    ) -> NDArray[Any]:
        """Those of any embedding, and how likely the node is to have this relation."""
        assert request.relation is not None
        steps, role = self.graph.steps, request.role
        step, rows = (
            2 * request.relation + role,
            self.graph.nodes[role].find(request.nodes),
        )
        counts = steps.counts(step)
        degree, propensity, total = (
            np.where(rows < 0, 0, values[rows + role * steps.shift])[node]
            for values in (counts, steps.propensity(step), steps.degree)
        )
        normalizer = log_sum_exp(best[0], best[2], len(rows))[node]
        fan_out = counts.sum() / max(np.count_nonzero(counts), 1)
        return np.column_stack(
            [
                calibrator_inputs(h.clip(min=normalizer - 50), normalizer, degree),
                np.log(propensity + 1e-3),
                np.log(propensity + 1e-3) * (degree > 0),
                np.log1p(total),
                degree > 0,
                np.log1p(fan_out) * (degree > 0),
            ]
        )


def features_as_new(given: Any, graph: Graph) -> NewData:
    """An estimator's feature tables, as those of nodes that its model may lack."""
    left, right = (
        FeatureTable.check(getattr(given, name), name)
        for name in ("node_features", "target_features")
    )
    return NewData((left, right if graph.bipartite else left))
