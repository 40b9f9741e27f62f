"""Everything that a fitted embedding knows."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from skorch.history import History

from .._memory import chunks
from ..base import Calibration, Request, Vectors, as_double, over_pairs, top_candidates
from ..features import (
    FeatureMaps,
    Matrix,
    NewNodes,
    dump_feature_maps,
    load_feature_maps,
)
from ..graph import EdgeList, Graph, IdColumn, Rows, dump_graph, load_graph
from ..nn import Similarity
from ._architecture import Hooks
from ._settings import Settings
from .training import EmbeddingNet, make_net


@dataclass(frozen=True, eq=False)
class FittedEmbedding:
    """A trained module with its graph and vectors. Each kind of encoder has a subclass.

    `hook_parameters` are what the estimator's hooks saw when they built the module.
    """

    graph: Graph
    settings: Settings
    hook_parameters: dict[str, Any]
    feature_maps: FeatureMaps
    module: Any
    vectors: tuple[Vectors, Vectors]
    calibration: Calibration
    history: list[dict[str, Any]]

    @property
    def similarity(self) -> Similarity:
        """The similarity, in double precision."""
        raise NotImplementedError

    @property
    def fallbacks(self) -> tuple[Vectors, ...]:
        """For each role, the vector of a node with neither links nor features."""
        raise NotImplementedError

    def encode(self, role: int, features: Matrix) -> Vectors:
        """The vectors of nodes that have these features, and no links."""
        raise NotImplementedError

    def dump(self) -> dict[str, Any]:
        return {
            "graph": dump_graph(self.graph),
            "settings": asdict(self.settings),
            "hook_parameters": self.hook_parameters,
            "feature_maps": dump_feature_maps(self.feature_maps),
            "weights": {k: v.numpy() for k, v in self.module.state_dict().items()},
            "vectors": list(self.vectors[: 1 if self.graph.symmetric else 2]),
            "calibration": asdict(self.calibration),
            "history": self.history,
        }

    @classmethod
    def load(cls, state: dict[str, Any], hooks: Hooks) -> Self:
        graph, settings = load_graph(state["graph"]), Settings(**state["settings"])
        maps = load_feature_maps(state["feature_maps"])
        module, *own = cls._restore(state, hooks, settings, graph, maps)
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
            *own,
        )

    @classmethod
    def _restore(
        cls,
        state: dict[str, Any],
        hooks: Hooks,
        settings: Settings,
        graph: Graph,
        maps: FeatureMaps,
    ) -> tuple[Any, ...]:
        """An untrained module, and then the subclass's own fields."""
        raise NotImplementedError

    def net(self) -> EmbeddingNet:
        net = make_net(self.module, self.settings)
        net.history = History([{"batches": [], **row} for row in self.history])
        return net

    def vectors_of(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        """A vector for each of `ids`: its own, an encoded one, or the fallback."""
        if ids is self.graph.nodes[role].ids:
            return self.vectors[role]
        rows = self.graph.nodes[role].find(ids)
        vectors = self.vectors[role][rows]
        if (rows < 0).any():
            vectors[rows < 0] = self.fallbacks[role]
        if (encoded := (rows < 0) & new.described(role, ids)).any():
            features = new.rows(role, ids[encoded], self.feature_maps)
            vectors[encoded] = self.encode(role, features)
        return vectors

    def directions(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        """The vectors without what all nodes share, so that their cosines say most."""
        return self.vectors_of(role, ids, new) - self.fallbacks[role]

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
            self.vectors_of(role, column.uniques, new)
            for role, column in enumerate((sources, targets))
        )
        matrix = np.empty((len(sources), len(targets)))
        # Tiles that stay in the processor's cache, whichever side is the long one.
        for rows in chunks(len(sources), 1024):
            queries = as_double(left[sources.codes[rows]])
            for columns in chunks(len(targets), 4096):
                keys = as_double(right[targets.codes[columns]])
                matrix[rows, columns] = self.similarity.pairwise(queries, keys).numpy()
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
