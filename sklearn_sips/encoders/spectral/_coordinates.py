"""What the spectral encoder computes for each node, before anything is learnt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from operator import matmul

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from ...features import Matrix
from ...graph import Graph, Sequences, scaled, unweighted
from ...serving import unit_rows
from ...utils._typing import Mask, Rows, Vectors
from ..base._layers import Either
from ._sequential import Normalization, TransitionGraph

# τ in N = (D + τ)^-½ A (D + τ)^-½ is the first plus the second times the mean degree.
# Without it, the leading eigenvectors would each describe some tiny component or twig.
_TAU, _TAU_PER_DEGREE = 3.0, 0.75
#: Features are averaged over neighbours up to this many times.
N_ROUNDS = 4
#: The columns of `Coordinates.counts`.
N_COUNTS = 4


@dataclass(frozen=True)
class Coordinates:
    """Some nodes in one role.

    `spectral` is their rows of N times the eigenvectors. `counts` are log(1 + x) of
    their links, links in the other role, known non-links, and neighbours' mean degree.
    Each of `features` is one side's features: (n_nodes, 1 + N_ROUNDS, n_columns).
    """

    spectral: Either
    counts: Either
    features: tuple[Either, ...]

    def take(
        self, rows: Rows | slice, convert: Callable[[np.ndarray], Either] = np.asarray
    ) -> "Coordinates":
        """Those of these `rows`, as arrays or as whatever `convert` makes of them."""
        features = tuple(convert(block[rows]) for block in self.features)
        return Coordinates(
            convert(self.spectral[rows]), convert(self.counts[rows]), features
        )


@dataclass(frozen=True)
class ReducedFeatures:
    """One side's features: the map to their main `directions`, and each node's row."""

    side: int
    directions: Vectors
    center: Vectors
    rows: Vectors

    @classmethod
    def fit(
        cls, side: int, matrix: Matrix, linked: Mask, k: int, seed: int
    ) -> "ReducedFeatures":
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
    """N's `values`, each role's eigenvectors or singular vectors, and N's `tau`.

    With a `decay`, N is that of a `TransitionGraph`, and the vectors are the sources'
    contexts and U. Subspace iteration found them with `n_products`.
    """

    values: Vectors
    vectors: tuple[Vectors, Vectors]
    tau: float
    normalization: Normalization
    decay: float | None
    n_products: int

    @cached_property
    def _directions(self) -> Vectors:
        return unit_rows(self.vectors[1] * self.values)

    def of_latest(self, latest: Sequences) -> Vectors:
        """With a decay, the coordinates of the sources that have these events."""
        assert self.decay is not None
        shares = latest.matrix(latest.shares(self.decay), len(self._directions))
        return shares @ self._directions


class SpectralGraph:
    """A graph's links and features, from which coordinates are computed.

    `multiply` gives the product of a sparse and a dense matrix. For a graph on a
    cluster, the dense ones are Dask arrays, and so are most of the coordinates.
    """

    def __init__(
        self,
        graph: Graph,
        features: Sequence[ReducedFeatures],
        normalization: Normalization,
        multiply: Callable[[sparse.csr_array, Vectors], Vectors] = matmul,
    ) -> None:
        self.normalization, self.multiply = normalization, multiply
        self.graph = graph = graph.counted()
        self.features = features
        self.roles = range(1 if graph.symmetric else 2)
        self.directed = graph.graph_type == "directed"
        sides = [graph.neighbors[role] for role in self.roles]
        self.own = sides
        self.mixed = [self._mixed(sides[role], sides[-1 - role]) for role in self.roles]
        self.degrees = [matrix.sum(axis=1) for matrix in self.mixed]
        self._scales: dict[tuple[int, float], Either] = {}

    def _mixed(
        self, own: sparse.csr_array, reverse: sparse.csr_array
    ) -> sparse.csr_array:
        return (
            own + np.float32(self.normalization.reverse) * reverse
            if self.directed
            else own
        )

    def _normalized(
        self, role: int, rows: sparse.csr_array, tau: float
    ) -> sparse.csr_array:
        if (role, tau) not in self._scales:
            self._scales[role, tau] = (self.degrees[-1 - role] + tau) ** -0.5
        return scaled(rows, (rows.sum(axis=1) + tau) ** -0.5, self._scales[role, tau])

    @cached_property
    def mean_degree(self) -> float:
        return float(np.mean([float(d[d > 0].mean(dtype=float)) for d in self.degrees]))

    def normalized(self) -> tuple[list[sparse.csr_array], float]:
        """N for each role, and its τ."""
        tau = _TAU + _TAU_PER_DEGREE * self.mean_degree
        return [self._normalized(r, self.mixed[r], tau) for r in self.roles], tau

    @cached_property
    def transitions(self) -> TransitionGraph:
        return TransitionGraph(self.graph, self.normalization)

    def coordinates(
        self, basis: Basis, role: int, rows: Rows | None = None
    ) -> Coordinates:
        """Those of the graph's own nodes: all, or these `rows`."""

        def some(table: Either) -> Either:
            return table if rows is None else table[rows]

        reverse = some(self.own[-1 - role]) if self.directed else None
        features = [some(rounds[role][0]) for rounds in self._rounds]
        spectral = None
        if basis.decay is not None:
            at = some(np.arange(self.graph.shape[role]))
            if role:
                spectral = self.transitions.targets(basis.vectors[1], at)
            else:
                events = self.graph.sequences.take(at)
                spectral = basis.of_latest(
                    events.where(events.n_later < self.normalization.n_latest)
                )
        return self.place(
            basis,
            role,
            some(self.own[role]),
            reverse,
            np.diff(some(self.graph.non_neighbors[role]).indptr),
            features,
            spectral,
        )

    def place(
        self,
        basis: Basis,
        role: int,
        links: sparse.csr_array,
        reverse: sparse.csr_array,
        n_non_links: Rows,
        own_features: list[Vectors],
        spectral: Vectors | None = None,
    ) -> Coordinates:
        """Those of any nodes with these `links` to the graph's, and `reverse` ones.

        `spectral` is given if it comes from the order of events.
        """
        rows = self._mixed(links, reverse)
        if spectral is None:
            normalized = self._normalized(role, rows, basis.tau)
            spectral = self.multiply(normalized, basis.vectors[1 - role])
        total = np.asarray(unweighted(rows) @ self.degrees[-1 - role])
        around = total / np.diff(rows.indptr).clip(min=1)
        n_reverse = np.diff(reverse.indptr) if self.directed else 0 * n_non_links
        counts = np.column_stack(
            [np.diff(links.indptr), n_reverse, n_non_links, around]
        )
        features = []
        for own, rounds in zip(own_features, self._rounds, strict=True):
            found = [own]
            for others in rounds[-1 - role]:
                found.append(self._averaged(role, rows, found[-1], others))
            features.append(np.stack(found, axis=1))
        return Coordinates(
            spectral,
            np.log1p(counts, dtype=np.float32),
            tuple(features),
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
        """By block, role and round: all nodes' features before that round."""
        found = []
        for block in self.features:
            sides = [
                [
                    block.rows
                    if role == block.side or self.directed
                    else np.zeros_like(block.rows, shape=(n, len(block.center)))
                ]
                for role, n in zip(self.roles, self.graph.shape, strict=False)
            ]
            for at, role in product(range(N_ROUNDS - 1), self.roles):
                before = sides[role][at], sides[-1 - role][at]
                sides[role].append(self._averaged(role, self.mixed[role], *before))
            found.append(sides)
        return found
