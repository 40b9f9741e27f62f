"""A fitted spectral embedding."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._lazy import put_off
from .._torch import torch_defaults
from ..encoders import (
    N_COUNTS,
    N_LATEST,
    N_ROUNDS,
    Basis,
    Coordinates,
    Form,
    InnerProduct,
    ReducedFeatures,
    SpectralGraph,
    SpectralMap,
    Vectors,
)
from ..features import Matrix
from ..graph import Graph, Removal, Rows, take_rows
from ..persistence import record
from ..serving import NewData
from ._fitted import FittedEmbedding, kept_rows


@record("SpectralEmbedding")
@dataclass(frozen=True, eq=False)
class FittedSpectral(FittedEmbedding):
    """`n_decomposed` is the number of links that the `basis` was computed from.

    A `rotation` keeps the vectors comparable with those of an earlier fit.
    """

    form: Form
    basis: Basis
    features: list[ReducedFeatures]
    n_decomposed: int
    rotation: Vectors | None = field(default=None, kw_only=True)

    @cached_property
    def map(self) -> SpectralMap:
        return SpectralMap(self.weights, self.form, self.settings.activation)

    @cached_property
    def similarity(self) -> InnerProduct:
        return self.map.similarity(self.basis.values, self.settings.n_components)

    def build_module(self) -> Any:
        from ..spectral import build_spectral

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

    def directions(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
        return self.vectors_of(role, ids, new)[:, self._unshifted]

    @property
    def _unshifted(self) -> slice:
        return self.form.unshifted

    @property
    def column_weights(self) -> NDArray[np.float64]:
        found = np.zeros(self.vectors[0].shape[1])
        found[self._unshifted] = super().column_weights[self._unshifted]
        return found

    def rotated(self, rotation: NDArray[Any]) -> Self:
        """The same scores from turned vectors, also for nodes that come later."""
        model = replace(self, rotation=rotation.astype(np.float32), **put_off(self))
        sides = [model._turned(v) for v in self.vectors[: 2 - self.graph.symmetric]]
        return replace(model, vectors=(sides[0], sides[-1]), **put_off(self))

    def _turned(self, vectors: Vectors) -> Vectors:
        if self.rotation is None:
            return vectors
        # In double precision a row's result does not depend on its batch.
        return (vectors @ self.rotation.astype(np.float64)).astype(np.float32)

    @cached_property
    def _links(self) -> SpectralGraph:
        return SpectralGraph(self.graph, self.features)

    def place(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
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

    def _in_order(self, role: int, ids: NDArray[Any], new: NewData) -> Vectors:
        """The coordinates of nodes with new links, in a basis of transitions."""
        assert new.links is not None
        graph, (contexts, left) = self._links.graph, self.basis.vectors
        if role == 0:
            return self.basis.of_latest(new.latest(graph, ids, N_LATEST))
        added = new.links.links_of(1, ids)[:, : len(contexts)].sign() @ contexts
        return self._links.transitions.targets(left, graph.targets.find(ids), added)

    def vectors_from(
        self, role: int, nodes: Coordinates, rows: Rows, links: Any = None
    ) -> Vectors:
        """The vectors of nodes with these coordinates and these rows of `links`.
        `rows` is -1 for a new one."""
        return self._turned(self.map.vectors(self.basis.values, role, nodes))

    def with_more_nodes(self, graph: Graph) -> Self:
        """Rows of zeros for the nodes that `graph` has added."""

        def grown(sides: tuple[Vectors, Vectors]) -> tuple[Vectors, Vectors]:
            left = padded(sides[0], graph.shape[0])
            return left, left if graph.symmetric else padded(sides[1], graph.shape[1])

        basis = replace(self.basis, vectors=grown(self.basis.vectors))
        return replace(self, graph=graph, vectors=grown(self.vectors), basis=basis)

    @torch_defaults()
    def recomputed(self, graph: Graph, seed: int, n_threads: int) -> "FittedSpectral":
        """The same filter and networks on other links among the same nodes."""
        from ..spectral import Decomposition
        from ..training import all_threads

        graph, old = replace(graph, half_life=self.graph.half_life), self.basis
        with all_threads(n_threads):
            links = Decomposition(
                graph, self.features, len(old.values), seed, old.decay
            )
            basis = links.basis(old.n_products)
            vectors = links.vectors(self.map, basis)
        twin = replace(
            self,
            graph=graph,
            basis=basis,
            vectors=vectors,
            calibrators=(None, None),
            rotation=None,
        )
        return replace(twin, inner_product=twin.similarity)

    def without(self, removal: Removal) -> Self:
        return replace(
            super().without(removal),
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


def padded(rows: Vectors, n_rows: int) -> Vectors:
    return np.pad(rows, [(0, n_rows - len(rows)), (0, 0)])
