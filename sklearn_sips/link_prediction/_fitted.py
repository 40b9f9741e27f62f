"""Everything that a fitted LinkPredictor knows."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from .._memory import chunks
from ..base import after_removal
from ..embedding import fit_added
from ..features import FeatureMaps, PreparedGraph
from ..graph import EdgeList, Graph, IdColumn, Mask, Removal, Rows
from ..persistence import record
from ..serving import (
    NewData,
    ProbabilityCalibrator,
    Request,
    Scored,
    model_of,
    similar_by_links,
    with_model,
)
from ._ranker import Ranker
from ._shortlist import shortlist
from .pair_features import PairFeatures

#: The pairs described at once. Fewer cost more calls, and more outgrow the cache.
CHUNK = 2**15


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
            part = pairs.only_pairs(chunk) if len(pairs) > CHUNK else pairs
            scores[chunk] = self.ranker(self.features(part, new, self.ranker.columns))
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
        size = max(request.n_candidates, 2 * (request.list_length or k))
        n_at_once = 1 + CHUNK // (2 + min(size, len(request.candidates)))
        found = []
        for chunk in chunks(len(request.nodes), n_at_once):
            part = replace(request, nodes=request.nodes[chunk])
            i, j, _ = shortlist(self.features, part, size)
            h = self.h(part.pairs(i, j), part.new) if len(i) else np.empty(0)
            best = _among_best(i, h, k)
            found.append((i[best] + chunk.start, j[best], h[best]))
        node, candidate, h = map(np.concatenate, zip(*found, strict=True))
        return node, candidate, h

    def extended(self, prepared: PreparedGraph, added: EdgeList) -> "FittedPredictor":
        """The same ranker on the `prepared` graph, which has the `added` rows too."""
        sides = [
            None if content is None or matrix is None else content.extended(matrix)
            for content, matrix in zip(
                self.features.node_features[: 1 + self.graph.bipartite],
                prepared.matrices,
                strict=False,
            )
        ]
        embedding = self.embedding and with_model(
            self.embedding, fit_added(self.embedding, prepared, added)
        )
        return self._on(prepared.graph, self.feature_maps, sides, embedding)

    def without(self, removal: Removal) -> "FittedPredictor":
        sides = [
            content and replace(content, rows=content.rows[kept])
            for content, kept in zip(
                self.features.node_features[: 1 + self.graph.bipartite],
                removal.kept,
                strict=False,
            )
        ]
        if (embedding := self.embedding) is not None:
            graph, own = removal.graph, model_of(embedding).graph.half_life
            if own != graph.half_life:
                graph = replace(graph, half_life=own)
            embedding = after_removal(embedding, replace(removal, graph=graph))
        return self._on(removal.graph, removal.feature_maps, sides, embedding)

    def _on(
        self, graph: Graph, maps: FeatureMaps, sides: list[Any], embedding: Any
    ) -> "FittedPredictor":
        features = replace(
            self.features,
            graph=graph,
            feature_maps=maps,
            node_features=(sides[0], sides[-1]),
            embedding=embedding and model_of(embedding),
        )
        return replace(self, features=features, embedding=embedding)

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


def _among_best(node: Rows, h: NDArray[Any], k: int) -> Mask:
    """Which scores are as high as their node's k-th. `node` is sorted."""
    sizes = np.bincount(node)
    if sizes.max(initial=0) <= k:
        return np.ones(len(node), bool)
    lists = np.full((len(sizes), sizes.max()), -np.inf)
    lists[np.arange(sizes.max()) < sizes[:, None]] = h
    return h >= np.partition(lists, -k, axis=1)[node, -k]
