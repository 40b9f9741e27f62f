"""From a graph to its basis of eigenvectors, and to its nodes' coordinates."""

from collections.abc import Iterator, Sequence

import torch

from ...graph import Graph
from ...training import CPU, products_for
from ...utils._typing import Rows, Vectors
from ._coordinates import Basis, Coordinates, ReducedFeatures, SpectralGraph
from ._eigenpairs import SubspaceIteration
from ._map import SpectralMap
from ._sequential import Normalization


class Decomposition:
    """`k` eigenpairs of a graph's links or, with a `decay`, of its transitions."""

    def __init__(
        self,
        graph: Graph,
        features: Sequence[ReducedFeatures],
        k: int,
        seed: int,
        decay: float | None,
        normalization: Normalization,
        device: torch.device = CPU,
    ) -> None:
        self.k, self.seed, self.decay = k, seed, decay
        self.products = products_for(graph, device)
        self.links = SpectralGraph(
            graph, features, normalization, self.products.multiply
        )

    def bases(self, counts: Sequence[int]) -> Iterator[Basis]:
        """The basis after each of these rising numbers of products."""
        links, decay = self.links, self.decay
        matrices, tau = (
            links.normalized() if decay is None else (links.transitions.normalized, 0.0)
        )
        iteration = SubspaceIteration(matrices, self.k, self.seed, self.products)
        for n_products in counts:
            values, vectors = iteration.leading_pairs(n_products)
            if decay is not None:
                vectors = links.transitions.contexts(vectors[0]), vectors[0]
            yield Basis(values, vectors, tau, links.normalization, decay, n_products)

    def basis(self, n_products: int) -> Basis:
        return next(self.bases([n_products]))

    def coordinates(self, basis: Basis, rows: list[Rows]) -> list[Coordinates]:
        """For each role, those of these sorted `rows`."""
        return [
            self.links.coordinates(basis, role, rows[role]).take(slice(None))
            for role in self.links.roles
        ]

    def vectors(self, learnt: SpectralMap, basis: Basis) -> tuple[Vectors, Vectors]:
        """Those of all nodes."""
        sides = [
            learnt.vectors(basis.values, role, self.links.coordinates(basis, role))
            for role in self.links.roles
        ]
        return sides[0], sides[-1]
