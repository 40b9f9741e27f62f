"""Sums, means and extremes over each node's neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..graph import Graph, by_cost, scaled
from ..neighborhood import WholeGraph
from ..utils._typing import Floats, Rows


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The nodes at the end of these `steps`: one, or in a bipartite graph two.

    The matrices have empty rows and columns for the nodes that the graph lacks.
    """

    steps: tuple[sparse.csr_array, ...]

    @classmethod
    def of(
        cls, graph: Graph, role: int, size: int, *, either_way: bool = True
    ) -> "Neighbors":
        there, back = graph.neighbors[role], graph.neighbors[1 - role]
        if graph.bipartite:
            return cls(
                (
                    _padded(there, size, there.shape[1]),
                    _padded(back, there.shape[1], size),
                )
            )
        is_summed = either_way and not graph.symmetric
        return cls((_padded(there + back if is_summed else there, size, size),))

    @cached_property
    def degree(self) -> np.ndarray:
        return np.diff(self.steps[0].indptr)

    @cached_property
    def _strengths(self) -> list[Floats]:
        return [step.sum(axis=1) for step in self.steps]

    @cached_property
    def _walks(self) -> list[sparse.csr_array]:
        pairs = zip(self.steps, self._strengths, strict=True)
        return [scaled(step, 1 / np.where(s > 0, s, 1), None) for step, s in pairs]

    def mean(self, values: np.ndarray) -> Floats:
        """Weighted by the links' strengths; 0 without a link."""
        for walk in self._walks[::-1]:
            values = walk @ values
        return values

    def smoothed(self, values: np.ndarray, hops: int) -> Floats:
        """The mean of Sᵏ · values for k from `hops` to four times that, where S is the
        symmetrically normalised adjacency with self-loops."""
        strength = self._strengths[0][:, None]
        root, total = np.sqrt(strength + 1), np.zeros(values.shape)
        for k in range(1, 4 * hops + 1):
            values = values / root
            values = (strength * self.mean(values) + values) / root
            total += values * (k >= hops)
        return total / (3 * hops + 1)

    def extreme(self, values: Floats, which: np.ufunc) -> Floats:
        """By np.fmin or np.fmax; NaN without a link."""
        for step in self.steps[::-1]:
            sizes = np.diff(step.indptr)
            rows = np.flatnonzero(sizes)
            found = np.full((len(sizes), values.shape[1]), np.nan)
            for chunk in by_cost(sizes[rows] * values.shape[1]) if len(rows) else ():
                part = step[rows[chunk]]
                found[rows[chunk]] = which.reduceat(
                    values[part.indices], part.indptr[:-1]
                )
            values = found
        return values


def kinds_of_neighbors(
    graph: Graph, role: int, relations: list[int], size: int
) -> dict[str, Neighbors]:
    """By the prefix of their columns: all, by direction, and in these `relations`."""
    found = {"": Neighbors.of(graph, role, size)}
    if graph.graph_type == "directed":
        for side, prefix in enumerate(("out_", "in_")):
            found[prefix] = Neighbors.of(graph, side, size, either_way=False)
    for place in relations:
        prefix = f"by_{graph.relations.ids[place]}_"
        found[prefix] = Neighbors.of(graph.of_relation(place), role, size)
    return found


def structure_of(
    whole: WholeGraph, role: int, kinds: dict[str, Neighbors], is_weighted: bool
) -> dict[str, Floats]:
    """Degrees are logarithms of one more, which suit a linear model too."""
    graph = whole.graph
    found = {f"log_{name}degree": np.log1p(k.degree) for name, k in kinds.items()}
    every, degree, n_nodes = kinds[""], found["log_degree"], graph.shape[role]
    found["neighbors_mean_log_degree"] = every.mean(degree)
    for name, which in ("min", np.fmin), ("max", np.fmax):
        extreme = every.extreme(degree[:, None], which)[:, 0]
        found[f"neighbors_{name}_log_degree"] = np.nan_to_num(extreme)
    padding = 0, len(degree) - n_nodes
    if is_weighted:
        axes = (0, 1) if graph.graph_type == "directed" else (1 - role,)
        strength = sum(graph.adjacency.sum(axis=axis) for axis in axes)
        found["log_strength"] = np.pad(np.log1p(strength), padding)
    if not graph.bipartite:
        found["clustering"] = np.pad(whole.clustering(np.arange(n_nodes)), padding)
        found["neighbors_mean_clustering"] = every.mean(found["clustering"])
    return found


def similar_nodes(
    whole: WholeGraph, role: int, rows: Rows, size: int
) -> sparse.csr_array:
    """For these `rows`, the squared cosines of the nodes with the most alike links."""
    n_nodes = whole.graph.shape[role]
    numbers = whole.numbers(np.where(rows < n_nodes, rows, -1), role)
    found = whole.peers(numbers)[0].take(numbers, whole.size)
    return _padded(found[:, role * whole.shift :][:, :n_nodes], len(rows), size)


def _padded(matrix: sparse.csr_array, height: int, width: int) -> sparse.csr_array:
    starts = np.pad(matrix.indptr, (0, height - matrix.shape[0]), "edge")
    parts = matrix.data.astype(np.float64), matrix.indices, starts
    return sparse.csr_array(parts, (height, width))
