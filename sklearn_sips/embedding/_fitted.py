"""Everything that a fitted embedding knows."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from skorch.history import History
from torch import Tensor

from .._memory import chunks
from ..base import (
    DEPTH,
    Calibration,
    Chances,
    Request,
    Scored,
    Vectors,
    as_double,
    describe,
    levels,
    lifted,
    over_pairs,
    top_candidates,
    unit_rows,
)
from ..features import (
    NOTHING_NEW,
    FeatureMaps,
    Matrix,
    NewNodes,
    dump_feature_maps,
    load_feature_maps,
)
from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    Rows,
    adjacency_matrix,
    dump_graph,
    load_graph,
)
from ..nn import CSIPS, IPDS, IPS, SIPS, WIPS, InnerProductSimilarity, Similarity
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
    chances: tuple[Chances | None, Chances | None]

    is_comparable: ClassVar[bool] = False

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

    def place(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        """The vectors of nodes that have new links, with all others held still."""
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
            "chances": [chances and asdict(chances) for chances in self.chances],
        }

    @classmethod
    def load(cls, state: dict[str, Any], hooks: Hooks) -> Self:
        graph, settings = load_graph(state["graph"]), Settings(**state["settings"])
        maps = load_feature_maps(state["feature_maps"])
        left, right = map(Chances.load, state.get("chances", [None, None]))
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
            (left, right),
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
        """Each id's vector: from new links, its own, encoded, or the fallback."""
        if ids is self.graph.nodes[role].ids and new.links is None:
            return self.vectors[role]
        rows = self.graph.nodes[role].find(ids)
        vectors = self.vectors[role][rows]
        if (rows < 0).any():
            vectors[rows < 0] = self.fallbacks[role]
        if (encoded := (rows < 0) & new.described(role, ids)).any():
            features = new.rows(role, ids[encoded], self.feature_maps)
            vectors[encoded] = self.encode(role, features)
        if new.links is not None and ((at := new.changed(role, ids)) >= 0).any():
            key = "vectors", role and not self.graph.symmetric
            if key not in new.links.memo:
                new.links.memo[key] = self.place(role, new.links.changed[role].ids, new)
            vectors[at >= 0] = new.links.memo[key][at[at >= 0]]
        return vectors

    def directions(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        """The vectors without what all nodes share, so that their cosines say most."""
        return self.vectors_of(role, ids, new) - self.fallbacks[role]

    def tastes(self, role: int, ids: NDArray[Any], new: NewNodes) -> Vectors:
        """The directions, with nothing of a node's popularity."""
        return self.directions(role, ids, new)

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

    def top(self, request: Request, k: int) -> Scored:
        role, new, ids = request.role, request.new, request.candidates.ids
        own, keys = self.vectors_of(role, request.nodes, new), self._keys(request)
        others = self.vectors_of(1 - role, ids, new if keys is None else NOTHING_NEW)
        excluded = request.excluded(self.graph)
        i, j = top_candidates(
            self.similarity, role, (own, others), excluded, k, request.device, keys
        )
        return i, j, self.h(request.pairs(i, j), new)

    @cached_property
    def _lifted(self) -> dict[tuple[int, torch.device], Tensor]:
        return {}

    def _keys(self, request: Request) -> Tensor | None:
        """The lifted vectors of a whole side. Kept, so a query is one product."""
        role, device, similarity = 1 - request.role, request.device, self.similarity
        nodes, links = self.graph.nodes[role], request.new.links
        if request.candidates is not nodes or not isinstance(
            similarity, InnerProductSimilarity
        ):
            return None
        if (role, device) not in self._lifted:
            self._lifted[role, device] = lifted(
                similarity, role, self.vectors[role], device
            )
        keys = self._lifted[role, device]
        if (
            links is not None
            and ((rows := nodes.find(links.changed[role].ids)) >= 0).any()
        ):
            rows = rows[rows >= 0]
            keys = keys.clone()
            keys[rows] = lifted(
                similarity,
                role,
                self.vectors_of(role, nodes.ids[rows], request.new),
                device,
            )
        return keys

    def chances_for(self, role: int) -> Chances | None:
        return self.chances[role]

    def merit(
        self, request: Request, node: Rows, h: NDArray[Any]
    ) -> NDArray[np.float64]:
        role, chances = request.role, self.chances[request.role]
        assert chances is not None
        everyone = replace(
            request, candidates=self.graph.nodes[1 - role], include_known=False
        )
        i, _, best = self.top(everyone, DEPTH)
        level = levels(i, self.calibration.log_odds(best), len(request.nodes))
        degree = np.diff(request.new.neighbors(self.graph, role, request.nodes).indptr)
        return chances.merit(
            describe(self.calibration.log_odds(h), level[node], degree[node])
        )

    def similar(self, request: Request, k: int) -> Scored:
        role, both, similarity = (
            request.role,
            (request.nodes, request.candidates.ids),
            self.similarity,
        )
        own, others = (self.vectors_of(role, ids, request.new) for ids in both)
        if type(similarity) in (IPS, SIPS, IPDS, CSIPS, WIPS):
            own, others = (
                unit_rows(self.tastes(role, ids, request.new)) for ids in both
            )
            similarity = IPS()
        itself = request.candidates.find(request.nodes)
        known = np.flatnonzero(itself >= 0)
        excluded = adjacency_matrix(
            known, itself[known], (len(own), len(others)), symmetric=False
        )
        i, j = top_candidates(similarity, 0, (own, others), excluded, k, request.device)
        return i, j, over_pairs(similarity, (own, others), i, j)
