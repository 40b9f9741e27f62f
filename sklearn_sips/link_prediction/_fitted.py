"""Everything that a fitted LinkPredictor knows."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from .._memory import chunks
from ..features import FeatureMaps
from ..graph import EdgeList, Graph, IdColumn, Rows
from ..persistence import record
from ..serving import (
    NewData,
    ProbabilityCalibrator,
    Request,
    Scored,
    similar_by_links,
)
from ._ranker import Ranker
from ._shortlist import shortlist
from .pair_features import Neighborhood, PairFeatures

#: The pairs described at once: about 200 MB.
CHUNK = 2**18


@record("Predictor")
@dataclass(frozen=True, eq=False)
class FittedPredictor:
    """`embedding` is the fitted estimator whose model `features` holds, or None."""

    features: PairFeatures
    embedding: Any
    ranker: Ranker
    link_share: float
    calibrator: ProbabilityCalibrator | None

    is_comparable: ClassVar[bool] = True

    @property
    def graph(self) -> Graph:
        return self.features.graph

    @property
    def feature_maps(self) -> FeatureMaps:
        return self.features.feature_maps

    def h(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        scores = np.empty(len(pairs))
        for chunk in chunks(len(pairs), CHUNK) if len(pairs) else ():
            scores[chunk] = self.ranker(self.features(pairs.only_pairs(chunk), new))
        return scores

    def log_odds(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        return self.h(pairs, new) + logit(self.link_share)

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewData
    ) -> NDArray[np.float64]:
        matrix = np.empty((len(sources), len(targets)))
        for chunk in chunks(len(sources), max(1, CHUNK // max(len(targets), 1))):
            left, right = np.meshgrid(
                sources.codes[chunk], targets.codes, indexing="ij"
            )
            pairs = EdgeList.of_pairs(
                IdColumn(left.ravel(), sources.uniques),
                IdColumn(right.ravel(), targets.uniques),
            )
            matrix[chunk] = self.h(pairs, new).reshape(left.shape)
        return matrix

    def top(self, request: Request, k: int) -> Scored:
        size, nodes = max(request.n_candidates, 2 * k), self.features.neighborhood
        n_at_once = 1 + CHUNK // max(1, min(3 * size, len(request.candidates)))
        if isinstance(nodes, Neighborhood):
            n_at_once = min(n_at_once, nodes.pagerank.n_at_once)
        found = []
        for chunk in chunks(len(request.nodes), n_at_once):
            part = replace(request, nodes=request.nodes[chunk])
            i, j, _ = shortlist(self.features, part, size)
            found.append((i + chunk.start, j, self.h(part.pairs(i, j), part.new)))
        node, candidate, h = map(np.concatenate, zip(*found, strict=True))
        return node, candidate, h

    def calibrator_for(self, role: int) -> ProbabilityCalibrator | None:
        return self.calibrator

    def adjusted_score(
        self, request: Request, node: Rows, h: NDArray[Any]
    ) -> NDArray[np.float64]:
        assert self.calibrator is not None
        return self.calibrator.adjusted_score(h[:, None])

    def similar(self, request: Request, k: int) -> Scored:
        if (embedding := self.features.embedding) is None:
            return similar_by_links(self.graph, request, k)
        return embedding.similar(request, k)
