"""A fitted spectral embedding."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...features import FeatureTables, Matrix, PreparedGraph
from ...graph import EdgeList, Graph, Removal, take_rows
from ...serving import NewData, kept_rows, padded
from ...utils._lazy import changed
from ...utils._torch import torch_defaults
from ...utils._typing import Floats, Rows, Vectors
from ..base._forms import Form
from ..base._model import Embedding
from ..base._settings import Hooks
from ._coordinates import (
    N_COUNTS,
    N_ROUNDS,
    Basis,
    Coordinates,
    ReducedFeatures,
    SpectralGraph,
)
from ._map import SpectralMap

if TYPE_CHECKING:
    from torch.nn import Module

# A basis serves until the graph has this many times the links that it came from.
_OUTGROWN = 1.1
# It says nothing of a link between two nodes that it lacks. An update may bring so many
# of those for each link that it came from.
_UNPLACED = 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class SpectralEmbedding(Embedding):
    """`n_decomposed` is the number of links that the `basis` was computed from.

    A `rotation` keeps the vectors comparable with those of an earlier fit.
    """

    form: Form
    basis: Basis
    features: list[ReducedFeatures]
    n_decomposed: int
    rotation: Vectors | None = None

    can_update = True

    @cached_property
    def map(self) -> SpectralMap:
        return SpectralMap(self.weights, self.form, self.settings.activation)

    def with_hooks(self, hooks: Hooks) -> Self:
        found = self.inner_product or self.map.similarity(
            self.basis.values, self.settings.n_components
        )
        return replace(self, inner_product=found)

    def with_used_features(self, data: PreparedGraph) -> PreparedGraph:
        used = {block.side for block in self.features}
        left, right = (
            m if side * data.graph.bipartite in used else None
            for side, m in enumerate(data.matrices)
        )
        return replace(data, matrices=(left, right))

    def reads_features(self, role: int) -> bool:
        return any(block.side == role * self.graph.bipartite for block in self.features)

    def build_module(self) -> "Module":
        from ._module import build_spectral

        return build_spectral(self.form, self.settings, self.graph, len(self.features))

    @cached_property
    def fallbacks(self) -> tuple[Vectors, ...]:
        return tuple(self._unlinked(role, 1, None)[0] for role in (0, 1))

    @property
    def filter(self) -> pd.Series:
        values = self.basis.values[self.basis.values != 0]
        index = pd.Index(values, name="eigenvalue")
        return pd.Series(
            self.map.filter(values) * values**2, index, name="weight"
        ).sort_index()

    def directions(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        return self.vectors_of(role, ids, new)[:, self._unshifted]

    @property
    def _unshifted(self) -> slice:
        return self.form.unshifted

    @property
    def column_weights(self) -> Floats:
        found = np.zeros(self.vectors[0].shape[1])
        found[self._unshifted] = super().column_weights[self._unshifted]
        return found

    def rotated(self, rotation: np.ndarray) -> Self:
        """The same scores from turned vectors, also for nodes that come later."""
        model = changed(self, rotation=rotation.astype(np.float32))
        sides = [model._turned(v) for v in self.vectors[: 2 - self.graph.symmetric]]
        return changed(model, vectors=(sides[0], sides[-1]))

    def _turned(self, vectors: Vectors) -> Vectors:
        if self.rotation is None:
            return vectors
        # In double precision a row's result does not depend on its batch.
        return (vectors @ self.rotation.astype(np.float64)).astype(np.float32)

    @cached_property
    def _links(self) -> SpectralGraph:
        return SpectralGraph(self.graph, self.features, self.basis.normalization)

    def place(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        graph, rows = self._links.graph, self.graph.nodes[role].find(ids)
        features = []
        for block in self.features:
            own = np.zeros((len(ids), len(block.center)), np.float32)
            if block.side == role or not graph.bipartite:
                own[rows >= 0] = block.rows[rows[rows >= 0]]
                if (late := (rows < 0) & new.has_features(role, ids)).any():
                    own[late] = block.reduce(
                        new.rows(role, ids[late], self.feature_maps)
                    )
            features.append(own)
        links = new.neighbors(graph, role, ids)
        nodes = self._links.place(
            self.basis,
            0 if graph.symmetric else role,
            links,
            new.neighbors(graph, 1 - role, ids) if self._links.directed else None,
            np.diff(take_rows(graph.non_neighbors[role], rows).indptr),
            features,
            None if self.basis.decay is None else self._in_order(role, ids, new),
        )
        return self.vectors_from(role, nodes, rows, links)

    def _in_order(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        """The coordinates of nodes with new links, in a basis of transitions."""
        assert new.links is not None
        graph, (contexts, left) = self._links.graph, self.basis.vectors
        if role == 0:
            return self.basis.of_latest(
                new.latest(graph, ids, self.basis.normalization.n_latest)
            )
        added = new.links.links_of(1, ids)[:, : len(contexts)].sign() @ contexts
        return self._links.transitions.targets(left, graph.targets.find(ids), added)

    def vectors_from(
        self,
        role: int,
        nodes: Coordinates,
        rows: Rows,
        links: sparse.csr_array | None = None,
    ) -> Vectors:
        """The vectors of nodes with these coordinates and these rows of `links`.
        `rows` is -1 for a new one."""
        return self._turned(self.map.vectors(self.basis.values, role, nodes))

    def folds_in(self, graph: Graph, added: EdgeList) -> bool:
        if len(added) + len(self.graph.links) > _OUTGROWN * self.n_decomposed:
            return False
        placed = [
            (rows < len(basis)) & basis[rows.clip(max=len(basis) - 1)].any(axis=1)
            for rows, basis in zip(
                graph.numbered(added).ends, self.basis.vectors, strict=True
            )
        ]
        return (
            added.is_link & ~placed[0] & ~placed[1]
        ).sum() <= _UNPLACED * self.n_decomposed

    def updated(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        """The basis stays, and only the ends of the `added` pairs get new vectors."""
        assert added is not None
        features = []
        for block in self.features:
            later = new.later_rows(block.side, self.graph, graph, self.feature_maps)
            rows = (
                block.rows
                if later is None
                else np.vstack([block.rows, block.reduce(later)])
            )
            features.append(replace(block, rows=rows))
        model = replace(self._with_more_nodes(self._as_own(graph)), features=features)
        links, counts = model._links, graph.degrees(*graph.numbered(added).ends)
        for role in links.roles:
            is_later = np.arange(graph.shape[role]) >= self.graph.shape[role]
            rows = np.flatnonzero((counts[role] > 0) | is_later)
            nodes = links.coordinates(model.basis, role, rows)
            model.vectors[role][rows] = model.vectors_from(
                role, nodes, rows, links.own[role][rows]
            )
        return model

    def _with_more_nodes(self, graph: Graph) -> Self:
        """Rows of zeros for the nodes that `graph` has added."""

        def grown(sides: tuple[Vectors, Vectors]) -> tuple[Vectors, Vectors]:
            left = padded(sides[0], graph.shape[0])
            return left, left if graph.symmetric else padded(sides[1], graph.shape[1])

        basis = self.basis
        if graph.shape != self.graph.shape:
            basis = replace(basis, vectors=grown(basis.vectors))
        return replace(self, graph=graph, vectors=grown(self.vectors), basis=basis)

    @torch_defaults()
    def recomputed(
        self, graph: Graph, seed: int, n_threads: int
    ) -> "SpectralEmbedding":
        """The same filter and networks on other links among the same nodes."""
        from ...training import all_threads
        from ._decomposition import Decomposition

        graph, old = self._as_own(graph), self.basis
        with all_threads(n_threads):
            links = Decomposition(
                graph,
                self.features,
                len(old.values),
                seed,
                old.decay,
                old.normalization,
            )
            basis = links.basis(old.n_products)
            vectors = links.vectors(self.map, basis)
        return replace(
            self,
            graph=graph,
            basis=basis,
            vectors=vectors,
            calibrators=(None, None),
            inner_product=self.map.similarity(basis.values, self.settings.n_components),
            rotation=None,
        )

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        return replace(
            super().without(removal, left),
            basis=replace(self.basis, vectors=kept_rows(self.basis.vectors, removal)),
            features=[
                replace(f, rows=f.rows[removal.kept[f.side]]) for f in self.features
            ],
        )

    def encode(self, role: int, features: Matrix) -> Vectors:
        return self._unlinked(role, features.shape[0], features)

    def _unlinked(self, role: int, n: int, features: Matrix | None) -> Vectors:
        rounds = []
        for block in self.features:
            rows = np.zeros((n, len(block.center)), np.float32)
            if features is not None and (
                block.side == role or not self.graph.bipartite
            ):
                rows = block.reduce(features)
            rounds.append(
                np.broadcast_to(rows[:, None], (n, 1 + N_ROUNDS, rows.shape[1]))
            )
        spectral, counts = (
            np.zeros((n, k), np.float32) for k in (len(self.basis.values), N_COUNTS)
        )
        return self.vectors_from(
            role, Coordinates(spectral, counts, tuple(rounds)), np.full(n, -1)
        )
