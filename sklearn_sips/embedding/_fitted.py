"""Everything that a fitted embedding knows."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from skorch.history import History

from .._memory import chunks
from ..base import (
    Calibration,
    Request,
    Vectors,
    as_double,
    in_double,
    over_pairs,
    top_candidates,
)
from ..features import (
    FeatureMaps,
    NewNodes,
    count_features,
    dump_feature_maps,
    load_feature_maps,
)
from ..graph import EdgeList, Graph, IdColumn, Rows, dump_graph, load_graph
from ..nn import Similarity
from ._architecture import Hooks, build_module
from ._settings import Settings
from .training import (
    DeviceFeatures,
    EmbeddingModule,
    EmbeddingNet,
    encode,
    fallback_vector,
    make_net,
)


@dataclass(frozen=True, eq=False)
class FittedEmbedding:
    """A trained module with its graph and vectors.

    `hook_parameters` are what the estimator's hooks saw when they built the module.
    """

    graph: Graph
    settings: Settings
    hook_parameters: dict[str, Any]
    feature_maps: FeatureMaps
    module: EmbeddingModule
    vectors: tuple[Vectors, Vectors]
    calibration: Calibration
    history: list[dict[str, Any]]

    @cached_property
    def similarity(self) -> Similarity:
        return in_double(self.module.similarity)

    @cached_property
    def fallbacks(self) -> tuple[Vectors, ...]:
        return tuple(map(fallback_vector, self.vectors, self.graph.linked))

    def net(self) -> EmbeddingNet:
        net = make_net(self.module, self.settings)
        net.history = History([{"batches": [], **row} for row in self.history])
        return net

    def vectors_of(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        """A vector for each of `ids`: its own, an encoded one, or the fallback."""
        rows = self.graph.nodes[role].find(ids)
        vectors = self.vectors[role][rows]
        if (rows < 0).any():
            vectors[rows < 0] = self.fallbacks[role]
        if (encoded := (rows < 0) & new.described(role, ids)).any():
            features = DeviceFeatures(new.rows(role, ids[encoded], self.feature_maps))
            unlinked = np.zeros(encoded.sum(), bool)
            vectors[encoded] = encode(self.module, role, features, unlinked)
        return vectors

    def over_pairs(self, function: Any, pairs: EdgeList, new: NewNodes) -> NDArray[Any]:
        """Apply `function` to the two vectors of each pair."""
        vectors = (
            self.vectors_of(0, pairs.source.uniques, new),
            self.vectors_of(1, pairs.target.uniques, new),
        )
        return over_pairs(function, vectors, pairs.source.codes, pairs.target.codes)

    def h(self, pairs: EdgeList, new: NewNodes) -> NDArray[np.float64]:
        return self.over_pairs(self.similarity, pairs, new)

    def log_odds(self, pairs: EdgeList, new: NewNodes) -> NDArray[np.float64]:
        return self.calibration.log_odds(self.h(pairs, new), self.graph.link_share)

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewNodes
    ) -> NDArray[np.float64]:
        left, right = (
            as_double(self.vectors_of(role, column.uniques, new)[column.codes])
            for role, column in enumerate((sources, targets))
        )
        matrix = np.empty((len(left), len(right)))
        for chunk in chunks(len(left), max(1, 2**22 // max(len(right), 1))):
            matrix[chunk] = self.similarity.pairwise(left[chunk], right).numpy()
        return matrix

    def top(
        self, request: Request, k: int, device: torch.device
    ) -> tuple[tuple[Rows, Rows], NDArray[np.float64]]:
        """The k most similar candidates of each node, and their h."""
        role, similarity = request.role, self.similarity
        vectors = (
            self.vectors_of(role, request.nodes, request.new),
            self.vectors_of(1 - role, request.candidates.ids, request.new),
        )
        excluded = request.excluded(self.graph)
        pairs = top_candidates(similarity, role, vectors, excluded, k, device)
        h = over_pairs(similarity, request.oriented(vectors), *request.oriented(pairs))
        return pairs, h

    def dump(self) -> dict[str, Any]:
        return {
            "graph": dump_graph(self.graph),
            "settings": asdict(self.settings),
            "hook_parameters": self.hook_parameters,
            "feature_maps": dump_feature_maps(self.feature_maps),
            "weights": {k: v.numpy() for k, v in self.module.state_dict().items()},
            "vectors": list(self.vectors[: len(self.module.encoders)]),
            "calibration": asdict(self.calibration),
            "history": self.history,
        }

    @classmethod
    def load(cls, state: dict[str, Any], hooks: Hooks) -> "FittedEmbedding":
        graph, settings = load_graph(state["graph"]), Settings(**state["settings"])
        maps = load_feature_maps(state["feature_maps"])
        module = build_module(
            hooks, settings, graph, count_features(maps), torch.Generator()
        )
        module.load_state_dict(
            {k: torch.tensor(v) for k, v in state["weights"].items()}
        )
        return cls(
            graph,
            settings,
            state["hook_parameters"],
            maps,
            module.eval(),
            (state["vectors"][0], state["vectors"][-1]),
            Calibration(**state["calibration"]),
            state["history"],
        )
