"""Everything that a LinkPredictor knows of typed links."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._calibration import Calibration
from ...base import after_removal
from ...features import FeatureMaps
from ...graph import EdgeList, Graph, Removal, positions_by_value
from ...neighborhood import PathRules
from ...persistence import record
from ...serving import (
    NewData,
    ProbabilityCalibrator,
    Request,
    Scored,
    TypedModel,
    model_of,
    similar_by_links,
    with_model,
)
from .._ranker import Ranker
from ._features import TypedFeatures, as_table, sampling_rate

# The first score's share of h. Trees order the very top coarsely.
_FIRST_SHARE = 0.2


@record("TypedPredictor")
@dataclass(frozen=True, eq=False)
class FittedTypedPredictor(TypedModel):
    """The `ranker` orders each query's `n_candidates` best. The others follow, by their
    first score. `embedding` is a fitted estimator, or None."""

    graph: Graph
    rules: PathRules
    embedding: Any
    ranker: Ranker
    n_candidates: int
    link_share: float
    calibration: Calibration
    calibrators: tuple[ProbabilityCalibrator | None, ProbabilityCalibrator | None]

    @property
    def features(self) -> TypedFeatures:
        return TypedFeatures(
            self.graph, self.rules, self.embedding and model_of(self.embedding)
        )

    @property
    def feature_maps(self) -> FeatureMaps:
        return model_of(self.embedding).feature_maps if self.embedding else (None, None)

    def score_rows(self, request: Request) -> NDArray[np.float64]:
        self = self.with_features(request.new)
        columns = self.graph.nodes[1 - request.role].find(request.candidates.ids)
        matrix = np.empty((len(request.nodes), len(columns)))
        size = 1 + 2**21 // self.graph.shape[1 - request.role]
        for start in range(0, len(matrix), size):
            part = replace(request, nodes=request.nodes[start : start + size])
            queries = list(self.features.queries(part, self.n_candidates))
            table = as_table([query.table for query in queries])
            h = table["first_score"].to_numpy(np.float64)
            if self.ranker.classifier is not None and len(table):
                rate = sampling_rate(table["first_rank"].to_numpy())
                h = _FIRST_SHARE * h + (1 - _FIRST_SHARE) * (
                    self.ranker(table) + np.log(rate)
                )
            ends = np.cumsum([len(query.chosen) for query in queries])
            for i, (query, own) in enumerate(
                zip(queries, np.split(h, ends[:-1]), strict=True)
            ):
                scores = query.first.astype(np.float64)
                if len(own):
                    scores += min(0, own.min() - scores[query.chosen].min() - 1e-3)
                    scores[query.chosen] = own
                matrix[start + i] = scores[columns]
        return matrix

    def log_odds(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        return self.calibration.log_odds(self.h(pairs, new), self.link_share)

    def pair_features(self, pairs: EdgeList, new: NewData) -> pd.DataFrame:
        self, tables, rows = self.with_features(new), [], []
        for at, request, node, other in self.by_relation(pairs, new):
            other = self.graph.targets.find(request.candidates.ids)[other]
            other[other < 0] = self.graph.shape[1]
            lists = [own for _, own in positions_by_value(node)]
            queries = self.features.queries(
                request, self.n_candidates, [other[own] for own in lists]
            )
            tables += [query.table for query in queries]
            rows += [at[own] for own in lists]
        return (
            as_table(tables).iloc[np.concatenate(rows).argsort()].reset_index(drop=True)
        )

    def confidences(self, relation: int) -> dict[tuple[int, ...], float]:
        """That of each path for which the relation has a rule."""
        paths, weights = self.rules.of_step(2 * relation)
        keys = (tuple(step for step in path if step >= 0) for path in paths.tolist())
        return dict(zip(keys, weights[:, 0].tolist(), strict=True))

    def grown(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        if (embedding := self.embedding) is not None:
            embedding = with_model(
                embedding, model_of(embedding).grown(graph, added, new)
            )
        return replace(self, graph=graph, embedding=embedding)

    def without(self, removal: Removal) -> Self:
        embedding = self.embedding and after_removal(self.embedding, removal)
        return replace(self, graph=removal.graph, embedding=embedding)

    def similar(self, request: Request, k: int) -> Scored:
        if self.embedding is None:
            return similar_by_links(self.graph, request, k)
        return model_of(self.embedding).similar(request, k)
