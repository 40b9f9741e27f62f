"""What the spectral encoder computes for each node, before anything is learnt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from ...base import Vectors
from ...features import Matrix
from ...graph import Graph, Mask, Rows, scaled, with_values
from ._eigenpairs import leading_pairs
from ._tall import Operator

# τ in N = (D + τ)^-½ A (D + τ)^-½ is the first plus the second times the mean degree.
# Without it, the leading eigenvectors would each describe some tiny component or twig.
_TAU, _TAU_PER_DEGREE = 3.0, 0.75
# On a sparse graph the eigenvectors are better left unconverged: what remains of their
# random start keeps small groups apart. A dense one gains from more products, so there
# are four more for each 25 of the mean degree.
_FEWEST_PRODUCTS, _MOST_PRODUCTS = 5, 13
# In a directed graph, a link also counts this much in reverse: who links to a node says
# something about whom it links to.
_REVERSE = 0.1
#: Features are averaged over neighbours up to this many times.
N_ROUNDS = 4
#: The columns of `Coordinates.counts`.
N_COUNTS = 4


@dataclass(frozen=True)
class Coordinates:
    """Some nodes in one role.

    `spectral` is their rows of N times the eigenvectors. `counts` are log(1 + x) of
    their links, links in the other role, known non-links, and neighbours' mean degree.
    Each of `contents` is one side's features: (n_nodes, 1 + N_ROUNDS, n_columns).
    """

    spectral: Tensor
    counts: Tensor
    contents: tuple[Tensor, ...]

    def take(self, rows: Any, device: torch.device | str = "cpu") -> "Coordinates":
        contents = tuple(content[rows].to(device) for content in self.contents)
        return Coordinates(
            self.spectral[rows].to(device), self.counts[rows].to(device), contents
        )


@dataclass(frozen=True)
class Content:
    """One side's features: the map to their main `directions`, and each node's row."""

    side: int
    directions: Vectors
    center: Vectors
    rows: Vectors

    @classmethod
    def fit(
        cls, side: int, matrix: Matrix, linked: Mask, k: int, seed: int
    ) -> "Content":
        *_, found = randomized_svd(matrix[linked], k, n_iter=2, random_state=seed)
        directions = np.pad(found, [(0, k - len(found)), (0, 0)]).T.astype(np.float32)
        rows = matrix @ directions
        center = rows[linked].mean(axis=0)
        return cls(side, directions, center, rows - center)

    def reduce(self, matrix: Matrix) -> Vectors:
        # In double precision a row's result does not depend on its batch.
        return (matrix @ self.directions.astype(np.float64) - self.center).astype(
            np.float32
        )


@dataclass(frozen=True)
class Basis:
    """N's `values`, each role's eigenvectors or singular vectors, and N's `tau`."""

    values: Vectors
    vectors: tuple[Vectors, Vectors]
    tau: float


class Links:
    """A graph's links and features, from which coordinates are computed."""

    def __init__(self, graph: Graph, contents: Sequence[Content]) -> None:
        self.graph, self.contents = graph, contents
        self.roles = range(1 if graph.symmetric else 2)
        self.directed = graph.graph_type == "directed"
        sides = [graph.neighbors[role] for role in self.roles]
        self.own = sides
        self.mixed = [self._mixed(sides[role], sides[-1 - role]) for role in self.roles]
        self.degrees = [matrix.sum(axis=1) for matrix in self.mixed]

    def _mixed(
        self, own: sparse.csr_array, reverse: sparse.csr_array
    ) -> sparse.csr_array:
        return own + np.float32(_REVERSE) * reverse if self.directed else own

    def _normalized(
        self, role: int, rows: sparse.csr_array, tau: float
    ) -> sparse.csr_array:
        left, right = rows.sum(axis=1), self.degrees[-1 - role]
        return scaled(rows, (left + tau) ** -0.5, (right + tau) ** -0.5)

    def decompose(self, k: int, seed: int, device: torch.device) -> Basis:
        mean_degree = np.mean([d[d > 0].mean() for d in self.degrees])
        tau = float(_TAU + _TAU_PER_DEGREE * mean_degree)
        matrices = [
            self._normalized(role, self.mixed[role], tau) for role in self.roles
        ]
        n_products = min(_FEWEST_PRODUCTS + 4 * int(mean_degree / 25), _MOST_PRODUCTS)
        return Basis(*leading_pairs(matrices, k, n_products, seed, device), tau)

    def coordinates(self, basis: Basis, role: int, rows: Any = None) -> Coordinates:
        """Those of the graph's own nodes: all, or these `rows`."""

        def some(table: Any) -> Any:
            return table if rows is None else table[rows]

        reverse = some(self.own[-1 - role]) if self.directed else None
        features = [some(rounds[role][0]) for rounds in self._rounds]
        return self.place(
            basis,
            role,
            some(self.own[role]),
            reverse,
            np.diff(some(self.graph.refused[role]).indptr),
            features,
        )

    def place(
        self,
        basis: Basis,
        role: int,
        links: sparse.csr_array,
        reverse: Any,
        refusals: Rows,
        features: list[Vectors],
    ) -> Coordinates:
        """Those of any nodes with these `links` to the graph's, and `reverse` ones."""
        rows = self._mixed(links, reverse)
        total = with_values(rows, np.ones_like(rows.data)) @ self.degrees[-1 - role]
        around = total / np.diff(rows.indptr).clip(min=1)
        n_reverse = np.diff(reverse.indptr) if self.directed else 0 * refusals
        counts = np.column_stack([np.diff(links.indptr), n_reverse, refusals, around])
        contents = []
        for own, rounds in zip(features, self._rounds, strict=True):
            found = [own]
            for others in rounds[-1 - role]:
                found.append(self._averaged(role, rows, found[-1], others))
            contents.append(torch.from_numpy(np.stack(found, axis=1)))
        normalized = Operator(self._normalized(role, rows, basis.tau))
        return Coordinates(
            normalized
            @ torch.from_numpy(np.require(basis.vectors[1 - role], None, "W")),
            torch.from_numpy(np.log1p(counts, dtype=np.float32)),
            tuple(contents),
        )

    def _averaged(
        self, role: int, rows: sparse.csr_array, own: Vectors, others: Vectors
    ) -> Vectors:
        """One round, in which each node counts as one of its own neighbours."""
        return (
            self._normalized(role, rows, 1) @ others
            + own / (1 + rows.sum(axis=1))[:, None]
        )

    @cached_property
    def _rounds(self) -> list[list[list[Vectors]]]:
        """By content, role and round: all nodes' features before that round."""
        found = []
        for content in self.contents:
            sides = [
                [
                    content.rows
                    if role == content.side or self.directed
                    else np.zeros((n, len(content.center)), np.float32)
                ]
                for role, n in zip(self.roles, self.graph.shape, strict=False)
            ]
            for at, role in product(range(N_ROUNDS - 1), self.roles):
                before = sides[role][at], sides[-1 - role][at]
                sides[role].append(self._averaged(role, self.mixed[role], *before))
            found.append(sides)
        return found
