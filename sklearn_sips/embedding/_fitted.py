"""Everything that a fitted embedding knows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._calibration import Calibration
from .._lazy import lazy_fields
from .._memory import chunks
from .._torch import torch_defaults
from ..encoders import (
    Hooks,
    InnerProduct,
    Scorer,
    Settings,
    Vectors,
    Weights,
    over_pairs,
    unit_rows,
)
from ..features import FeatureMaps, Matrix
from ..graph import EdgeList, Graph, IdColumn, Removal, Rows, adjacency_matrix
from ..serving import (
    DEPTH,
    NewData,
    ProbabilityCalibrator,
    Request,
    Scored,
    calibrator_inputs,
    log_sum_exp,
    top_candidates,
    top_products,
)


@lazy_fields("calibration", "calibrators")
@dataclass(frozen=True, eq=False)
class FittedEmbedding:
    """An encoder's weights, graph and vectors. Each kind of encoder has a subclass.

    `hook_parameters` are what the estimator's `hooks` read. The hooks themselves are
    not stored; they rebuild torch's modules when someone needs those.
    """

    graph: Graph
    settings: Settings
    hook_parameters: dict[str, Any]
    feature_maps: FeatureMaps
    weights: Weights
    vectors: tuple[Vectors, Vectors]
    calibration: Calibration
    history: list[dict[str, Any]]
    calibrators: tuple[ProbabilityCalibrator | None, ProbabilityCalibrator | None]
    inner_product: InnerProduct | None
    hooks: Hooks = field(default=None, kw_only=True)  # type: ignore[assignment]

    is_comparable: ClassVar[bool] = False

    @property
    def similarity(self) -> Scorer:
        raise NotImplementedError

    @property
    def column_weights(self) -> NDArray[np.float64]:
        """What each column's product counts for in h; 0 for one that holds a shift."""
        if (form := self.inner_product) is None:
            return np.ones(self.vectors[0].shape[1])
        return np.pad(form.weights, (0, int(form.shifted)))

    def build_module(self) -> Any:
        """An untrained torch module, whose parameters have the names of `weights`."""
        raise NotImplementedError

    @cached_property
    @torch_defaults()
    def module(self) -> Any:
        from ..training import load_weights

        load_weights(module := self.build_module(), self.weights)
        return module.eval()

    @cached_property
    @torch_defaults()
    def net(self) -> Any:
        from ..training import net_with_history

        return net_with_history(self.module, self.settings, self.history)

    @property
    def fallbacks(self) -> tuple[Vectors, ...]:
        """For each role, the vector of a node with neither links nor features."""
        raise NotImplementedError

    def encode(self, role: int, features: Matrix) -> Vectors:
        """The vectors of nodes that have these features, and no links."""
        raise NotImplementedError

    def place(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
        """The vectors of nodes that have new links, with all others held still."""
        raise NotImplementedError

    def without(self, removal: Removal) -> Self:
        """The other nodes keep their vectors."""
        vectors = kept_rows(self.vectors, removal)
        return replace(
            self,
            graph=removal.graph,
            feature_maps=removal.feature_maps,
            vectors=vectors,
        )

    def vectors_of(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
        """Each id's vector: from new links, its own, encoded, or the fallback."""
        if ids is self.graph.nodes[role].ids and new.links is None:
            return self.vectors[role]
        rows = self.graph.nodes[role].find(ids)
        vectors = self.vectors[role][rows]
        if (rows < 0).any():
            vectors[rows < 0] = self.fallbacks[role]
        if (encoded := (rows < 0) & new.has_features(role, ids)).any():
            features = new.rows(role, ids[encoded], self.feature_maps)
            vectors[encoded] = self.encode(role, features)
        if new.links is not None and ((at := new.changed(role, ids)) >= 0).any():
            key = "vectors", role and not self.graph.symmetric
            if key not in new.links.cache:
                new.links.cache[key] = self.place(
                    role, new.links.changed[role].ids, new
                )
            vectors[at >= 0] = new.links.cache[key][at[at >= 0]]
        return vectors

    def directions(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
        """The vectors without what all nodes share, so that their cosines say most."""
        return self.vectors_of(role, ids, new) - self.fallbacks[role]

    def unshifted(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
        """The directions, without the shift, which is a node's popularity."""
        return self.directions(role, ids, new)

    def over_pairs(self, function: Any, pairs: EdgeList, new: NewData) -> NDArray[Any]:
        """Apply `function` to the two vectors of each pair."""
        vectors = (
            self.vectors_of(0, pairs.source.uniques, new),
            self.vectors_of(1, pairs.target.uniques, new),
        )
        return over_pairs(function, vectors, pairs.source.codes, pairs.target.codes)

    def h(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        return self.over_pairs(self.similarity, pairs, new)

    def log_odds(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        return self.calibration.log_odds(self.h(pairs, new), self.graph.link_share)

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewData
    ) -> NDArray[np.float64]:
        left, right = (
            self.vectors_of(role, column.uniques, new)
            for role, column in enumerate((sources, targets))
        )
        matrix = np.empty((len(sources), len(targets)))
        # Tiles that stay in the processor's cache, whichever side is the long one.
        for rows in chunks(len(sources), 1024):
            queries = left[sources.codes[rows]]
            for columns in chunks(len(targets), 4096):
                keys = right[targets.codes[columns]]
                matrix[rows, columns] = self.similarity.pairwise(queries, keys)
        return matrix

    def top(self, request: Request, k: int) -> Scored:
        role, new, similarity = request.role, request.new, self.similarity
        own, excluded = (
            self.vectors_of(role, request.nodes, new),
            request.excluded(self.graph),
        )
        if not similarity.is_factored or not min(excluded.shape):
            others = self.vectors_of(1 - role, request.candidates.ids, new)
            i, j = top_candidates(similarity, role, (own, others), excluded, k)
            return i, j, self.h(request.pairs(i, j), new)
        queries, device = similarity.factor(role, own), request.device
        # MPS lacks the double precision that distances need.
        if device == "cpu" or (
            device.startswith("mps") and queries.dtype == np.float64
        ):
            i, j = top_products(queries, self._keys(request, "cpu"), excluded, k)
        else:
            from ..training import top_on_device

            i, j = top_on_device(
                queries, self._keys(request, device), excluded, k, device
            )
        return i, j, self.h(request.pairs(i, j), new)

    @cached_property
    def _all_keys(self) -> dict[tuple[int, str], Any]:
        return {}

    def _keys(self, request: Request, device: str) -> Any:
        """The candidates' keys. A whole side's are kept, so a query is one product."""
        role, new, factor = 1 - request.role, request.new, self.similarity.factor
        nodes, kept = self.graph.nodes[role], self._all_keys
        if request.candidates is not nodes:
            return factor(role, self.vectors_of(role, request.candidates.ids, new))
        if (role, "cpu") not in kept:
            kept[role, "cpu"] = factor(role, self.vectors[role])
        if (
            new.links is not None
            and ((rows := nodes.find(new.links.changed[role].ids)) >= 0).any()
        ):
            keys, rows = kept[role, "cpu"].copy(), rows[rows >= 0]
            keys[rows] = factor(role, self.vectors_of(role, nodes.ids[rows], new))
            return keys
        if (role, device) not in kept:
            from ..training import to_device

            kept[role, device] = to_device(kept[role, "cpu"], device)
        return kept[role, device]

    def calibrator_for(self, role: int) -> ProbabilityCalibrator | None:
        return self.calibrators[role]

    def adjusted_score(
        self, request: Request, node: Rows, h: NDArray[Any]
    ) -> NDArray[np.float64]:
        role, calibrator = request.role, self.calibrators[request.role]
        assert calibrator is not None
        everyone = replace(
            request, candidates=self.graph.nodes[1 - role], include_known=False
        )
        i, _, best = self.top(everyone, DEPTH)
        normalizer = log_sum_exp(i, self.calibration.log_odds(best), len(request.nodes))
        degree = np.diff(request.new.neighbors(self.graph, role, request.nodes).indptr)
        return calibrator.adjusted_score(
            calibrator_inputs(
                self.calibration.log_odds(h), normalizer[node], degree[node]
            )
        )

    def similar(self, request: Request, k: int) -> Scored:
        role, similarity = request.role, self.similarity
        both = request.nodes, request.candidates.ids
        own, others = (self.vectors_of(role, ids, request.new) for ids in both)
        if self.inner_product is not None:
            own, others = (
                unit_rows(self.unshifted(role, ids, request.new)) for ids in both
            )
            similarity = InnerProduct(np.ones(own.shape[1]))
        itself = request.candidates.find(request.nodes)
        known = np.flatnonzero(itself >= 0)
        excluded = adjacency_matrix(
            known, itself[known], (len(own), len(others)), symmetric=False
        )
        i, j = top_candidates(similarity, 0, (own, others), excluded, k)
        return i, j, over_pairs(similarity, (own, others), i, j)


def kept_rows(
    sides: tuple[Vectors, Vectors], removal: Removal
) -> tuple[Vectors, Vectors]:
    left = sides[0][removal.kept[0]]
    return left, left if removal.graph.symmetric else sides[1][removal.kept[1]]
