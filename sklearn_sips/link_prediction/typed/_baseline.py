"""A heuristic that counts within each relation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...graph import EdgeList, Graph, Removal, Rows, hide_triples
from ...persistence import record
from ...serving import (
    NO_NEW_DATA,
    NewData,
    Request,
    Scored,
    TypedModel,
    labelled_triples,
    similar_by_links,
)
from .._fitted_baseline import FittedBaseline, HeuristicCalibration


@record("TypedBaseline")
@dataclass(frozen=True, eq=False)
class FittedTypedBaseline(TypedModel):
    graph: Graph
    strategy: str

    feature_maps = calibrators = None, None

    def _within(self, relation: int | None) -> FittedBaseline:
        """The heuristic on one relation, which is bipartite if its ends never meet."""
        if (found := self._last.get(relation)) is None:
            graph = self.graph.of_relation(relation)
            source, target = graph.links.source, graph.links.target
            if graph.bipartite or not np.isin(source, target).any():
                graph = replace(graph, graph_type="bipartite")
            else:
                graph = graph.without(source == target)
            self._last.clear()
            self._last[relation] = found = FittedBaseline(graph, self.strategy)
        return found

    @cached_property
    def _last(self) -> dict[int | None, FittedBaseline]:
        return {}

    def _counted(
        self, request: Request, score: Callable[[FittedBaseline], Any], shape: Any
    ) -> Any:
        model = self._within(request.relation)
        return score(model) if len(model.graph.links) else np.zeros(shape)

    def score_rows(self, request: Request) -> NDArray[np.float64]:
        ids = request.nodes, request.candidates.ids
        return self._counted(
            request,
            lambda model: np.vstack(
                [s for _, s in model.blocks(request.role, *ids, request.new)]
            ),
            tuple(map(len, ids)),
        )

    def score_pairs(self, request: Request, node: Rows, other: Rows) -> NDArray[Any]:
        pairs = request.pairs(node, other)
        return self._counted(
            request, lambda model: model.h(pairs, request.new), len(node)
        )

    @cached_property
    def _calibration(self) -> HeuristicCalibration:
        """Fitted on links that are held out."""
        assert self.graph.typed is not None
        rng, links = np.random.default_rng(0), self.graph.typed.triples
        hidden = hide_triples(links, min(len(links) // 10, 2000), rng)
        rest = replace(self, graph=self.graph.without_triples(hidden))
        pairs = labelled_triples(self.graph, hidden if hidden.any() else ~hidden, rng)
        h = rest.h(pairs, NO_NEW_DATA).clip(min=0)
        return HeuristicCalibration.fit(h, pairs.is_link)

    def log_odds(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        h = self.h(pairs, new).clip(min=0)
        return self._calibration.log_odds(h, self.graph.link_share)

    def grown(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        return replace(self, graph=graph)

    def without(self, removal: Removal) -> Self:
        return replace(self, graph=removal.graph)

    def similar(self, request: Request, k: int) -> Scored:
        return similar_by_links(self.graph, request, k)
