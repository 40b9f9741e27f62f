"""Everything that a fitted LinkPredictor knows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..embedding._link_estimator import LateFeatures
from ..embedding._model import FeatureMaps, dump_feature_maps, load_feature_maps
from ..embedding._vectors import chunks
from ..graph._edge_list import EdgeList
from ..graph._graph import Graph
from ..graph._storage import dump_graph, load_graph
from ._content import Content
from ._pair_features import PairFeatures
from ._ranker import Ranker

#: The pairs described at once: about 200 MB.
CHUNK = 2**18


@dataclass(frozen=True, eq=False)
class FittedPredictor:
    """`embedding` is the fitted estimator whose model `features` holds, or None."""

    features: PairFeatures
    embedding: Any
    ranker: Ranker
    link_share: float

    @property
    def graph(self) -> Graph:
        return self.features.graph

    @property
    def feature_maps(self) -> FeatureMaps:
        return self.features.feature_maps

    def similarity(self, pairs: EdgeList, late: LateFeatures) -> NDArray[np.float64]:
        scores = np.empty(len(pairs))
        for chunk in chunks(len(pairs), CHUNK) if len(pairs) else ():
            scores[chunk] = self.ranker(self.features(pairs.only_pairs(chunk), late))
        return scores

    def dump(self) -> dict[str, Any]:
        features = self.features
        contents = features.contents[: 2 if self.graph.bipartite else 1]
        return {
            # The embedding has the graph, if there is one.
            "graph": dump_graph(self.graph) if self.embedding is None else None,
            "embedding": None
            if self.embedding is None
            else self.embedding._with(_model=features.embedding),
            "weighted": features.weighted,
            "labelled": features.labelled,
            "feature_maps": dump_feature_maps(features.feature_maps),
            "contents": [None if c is None else c.dump() for c in contents],
            "ranker": self.ranker.dump(),
            "link_share": self.link_share,
        }

    @classmethod
    def load(cls, state: dict[str, Any]) -> "FittedPredictor":
        embedding = state["embedding"]
        model = None if embedding is None else embedding._model
        contents = [None if c is None else Content.load(c) for c in state["contents"]]
        features = PairFeatures(
            load_graph(state["graph"]) if model is None else model.graph,
            state["weighted"],
            state["labelled"],
            model,
            load_feature_maps(state["feature_maps"]),
            (contents[0], contents[-1]),
        )
        return cls(
            features, embedding, Ranker.load(state["ranker"]), state["link_share"]
        )
