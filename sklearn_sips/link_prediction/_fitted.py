"""Everything that a fitted LinkPredictor knows."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from .._memory import chunks
from ..base import Chances, Request, Scored, holding, model_of, similar_by_links
from ..features import FeatureMaps, NewNodes, dump_feature_maps, load_feature_maps
from ..graph import EdgeList, Graph, IdColumn, Rows, dump_graph, load_graph
from ._ranker import Ranker
from ._shortlist import shortlist
from .pair_features import Content, FeatureSet, Neighborhood, PairFeatures

#: The pairs described at once: about 200 MB.
CHUNK = 2**18


@dataclass(frozen=True, eq=False)
class FittedPredictor:
    """`embedding` is the fitted estimator whose model `features` holds, or None."""

    features: PairFeatures
    embedding: Any
    ranker: Ranker
    link_share: float
    chances: Chances | None

    is_comparable: ClassVar[bool] = True

    @property
    def graph(self) -> Graph:
        return self.features.graph

    @property
    def feature_maps(self) -> FeatureMaps:
        return self.features.feature_maps

    def h(self, pairs: EdgeList, new: NewNodes) -> NDArray[np.float64]:
        scores = np.empty(len(pairs))
        for chunk in chunks(len(pairs), CHUNK) if len(pairs) else ():
            scores[chunk] = self.ranker(self.features(pairs.only_pairs(chunk), new))
        return scores

    def log_odds(self, pairs: EdgeList, new: NewNodes) -> NDArray[np.float64]:
        return self.h(pairs, new) + logit(self.link_share)

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewNodes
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

    def chances_for(self, role: int) -> Chances | None:
        return self.chances

    def merit(
        self, request: Request, node: Rows, h: NDArray[Any]
    ) -> NDArray[np.float64]:
        assert self.chances is not None
        return self.chances.merit(h[:, None])

    def similar(self, request: Request, k: int) -> Scored:
        if (embedding := self.features.embedding) is None:
            return similar_by_links(self.graph, request, k)
        return embedding.similar(request, k)

    def dump(self) -> dict[str, Any]:
        features = self.features
        contents = features.contents[: 2 if self.graph.bipartite else 1]
        return {
            # The embedding has the graph, if there is one.
            "graph": dump_graph(self.graph) if self.embedding is None else None,
            "embedding": None
            if self.embedding is None
            else holding(self.embedding, features.embedding),
            "half_life": self.graph.half_life,  # The embedding may have another.
            "feature_set": asdict(features.spec),
            "weighted": features.weighted,
            "labelled": features.labelled,
            "feature_maps": dump_feature_maps(features.feature_maps),
            "contents": [None if c is None else c.dump() for c in contents],
            "ranker": self.ranker.dump(),
            "link_share": self.link_share,
            "chances": self.chances and asdict(self.chances),
        }

    @classmethod
    def load(cls, state: dict[str, Any]) -> "FittedPredictor":
        embedding = state["embedding"]
        model = None if embedding is None else model_of(embedding)
        contents = [None if c is None else Content.load(c) for c in state["contents"]]
        graph = load_graph(state["graph"]) if model is None else model.graph
        if graph.half_life != state.get("half_life"):
            graph = replace(graph, half_life=state["half_life"])
        features = PairFeatures(
            FeatureSet(**state.get("feature_set", {})),
            graph,
            state["weighted"],
            state["labelled"],
            model,
            load_feature_maps(state["feature_maps"]),
            (contents[0], contents[-1]),
        )
        return cls(
            features,
            embedding,
            Ranker.load(state["ranker"]),
            state["link_share"],
            Chances.load(state.get("chances")),
        )
