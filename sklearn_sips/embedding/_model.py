"""Everything that a fitted embedding knows."""

import copy
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from skorch.history import History

from ..graph._edge_list import EdgeList
from ..graph._graph import Graph
from ..graph._ids import IdColumn
from ..graph._storage import dump_graph, load_graph
from ..nn import Similarity
from ._architecture import build_module
from ._calibration import Calibration
from ._features import FeatureMap, FeatureTable
from ._module import DeviceFeatures, EmbeddingModule
from ._net import EmbeddingNet, make_net
from ._settings import Settings
from ._vectors import Vectors, encode, fallback_vector, over_pairs

FeatureMaps = tuple[FeatureMap | None, FeatureMap | None]


def count_features(maps: FeatureMaps) -> tuple[int | None, ...]:
    """The width of each side's encoder input, or None without features."""
    return tuple(None if m is None else len(m.scale) for m in maps)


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
        """The similarity in double precision."""
        return (
            copy.deepcopy(self.module.similarity).double().eval().requires_grad_(False)
        )

    @cached_property
    def fallbacks(self) -> tuple[Vectors, ...]:
        return tuple(map(fallback_vector, self.vectors, self.graph.linked))

    def net(self) -> EmbeddingNet:
        net = make_net(self.module, self.settings)
        net.history = History([{"batches": [], **row} for row in self.history])
        return net

    def vectors_of(
        self, role: int, column: IdColumn, late: FeatureTable | None
    ) -> Vectors:
        """A vector for each of ``column.uniques``: its own, encoded, or fallback."""
        rows = self.graph.nodes[role].find(column.uniques)
        vectors = self.vectors[role][rows]
        new = rows < 0
        if new.any():
            vectors[new] = self.fallbacks[role]
        if late is not None and (feature_map := self.feature_maps[role]) is not None:
            new &= late.index.find(column.uniques) >= 0
            if new.any():
                features = DeviceFeatures(feature_map(late, column.uniques[new]))
                vectors[new] = encode(
                    self.module, role, features, np.zeros(new.sum(), bool)
                )
        return vectors

    def over_pairs(
        self, function: Any, pairs: EdgeList, late: tuple[FeatureTable | None, ...]
    ) -> NDArray[np.float64]:
        """Apply `function` to the two vectors of each pair."""
        vectors = (
            self.vectors_of(0, pairs.source, late[0]),
            self.vectors_of(1, pairs.target, late[1]),
        )
        return over_pairs(function, vectors, pairs.source.codes, pairs.target.codes)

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
    def load(cls, state: dict[str, Any], hooks: Any) -> "FittedEmbedding":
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


def dump_feature_maps(maps: FeatureMaps) -> list[dict[str, Any] | None]:
    distinct = maps[:1] if maps[0] is maps[1] else maps
    return [None if m is None else dict(vars(m)) for m in distinct]


def load_feature_maps(state: list[dict[str, Any] | None]) -> FeatureMaps:
    maps = [None if m is None else FeatureMap(**m) for m in state]
    return maps[0], maps[-1]
