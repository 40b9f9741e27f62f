"""What a graph's links say about pairs of its nodes."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...graph import Graph, Lookup, Rows, adjacency_matrix
from ._feature_set import FeatureSet
from ._numbering import Numbering
from ._pagerank import PageRank
from ._paths import ThreePaths, shared_sums

Columns = dict[str, NDArray[Any]]


def as_table(columns: Columns) -> pd.DataFrame:
    """Rounded to single precision, so that the order of a sum cannot tip a tree."""
    values = np.array(list(columns.values()), dtype=np.float64).clip(-1e38, 1e38)
    values[:] = values.astype(np.float32)
    return pd.DataFrame(values.T, columns=list(columns), copy=False)


class Neighborhood(Numbering):
    """A graph, ready to count paths and neighbours for any pairs."""

    def __init__(self, graph: Graph, weighted: bool, spec: FeatureSet) -> None:
        super().__init__(graph)
        self.weighted = weighted
        ends, shape = (
            (graph.links.source, graph.links.target + self.shift),
            (self.size,) * 2,
        )
        weights = adjacency_matrix(
            *ends,
            shape,
            symmetric=True,
            weight=graph.links.weight,
        )
        links = weights.astype(bool)
        self.links = Lookup(links)
        self.pagerank = PageRank(
            weights if weighted else links.astype(float),
            spec.pagerank_tol,
            spec.damping,
        )
        self.degree = np.diff(links.indptr)
        self.neighbor_degree = (links @ self.degree.astype(float)) / self.degree.clip(
            min=1
        )
        if graph.graph_type == "directed":
            out = adjacency_matrix(*ends, shape, symmetric=False)
            self.out, self.into = Lookup(out), Lookup(out.T.tocsr())

    @classmethod
    def names(cls, graph_type: str, weighted: bool) -> list[str]:
        """The columns that such a graph has."""
        return [
            name for names in _groups(graph_type, weighted).values() for name in names
        ]

    def __call__(
        self, source: Rows, target: Rows, wanted: Collection[str] | None = None
    ) -> Columns:
        """The features of pairs of rows: all, or at least those `wanted`."""
        u, v = self.numbers(source, 0), self.numbers(target, 1)
        if self.graph.symmetric:
            swap = u > v
            for values in (self.neighbor_degree, self.degree):
                swap = np.where(values[u] == values[v], swap, values[u] > values[v])
            u, v = np.where(swap, v, u), np.where(swap, u, v)
        columns: Columns = {}
        for group, names in _groups(self.graph.graph_type, self.weighted).items():
            if wanted is None or set(names) & set(wanted):
                found = getattr(self, group)
                values = found(u, v) if callable(found) else (found[u], found[v])
                columns.update(
                    zip(names, np.array(values, dtype=np.float64), strict=True)
                )
        return columns

    @property
    def strength(self) -> NDArray[Any]:
        return self.pagerank.strength

    @cached_property
    def out_degree(self) -> NDArray[Any]:
        return np.diff(self.out.matrix.indptr)

    @cached_property
    def in_degree(self) -> NDArray[Any]:
        return np.diff(self.into.matrix.indptr)

    @cached_property
    def leaf_neighbors(self) -> NDArray[Any]:
        return self.links.matrix @ (1.0 * (self.degree == 1))

    @cached_property
    def clustering(self) -> NDArray[Any]:
        ends = sparse.triu(self.links.matrix).coords
        (shared,) = shared_sums(
            self.links, ends[0], self.links, ends[1], np.ones((1, self.size))
        )
        closed = sum(np.bincount(end, shared, self.size) for end in ends)
        return closed / (self.degree * (self.degree - 1.0)).clip(min=1)

    @cached_property
    def component(self) -> NDArray[Any]:
        return connected_components(self.links.matrix, directed=False)[1]

    @cached_property
    def component_size(self) -> NDArray[Any]:
        return np.bincount(self.component)[self.component]

    @cached_property
    def three_paths(self) -> ThreePaths:
        return ThreePaths(self.links)

    def degree_product(self, u: Rows, v: Rows) -> Any:
        return [1.0 * self.degree[u] * self.degree[v]]

    def connected(self, u: Rows, v: Rows) -> Any:
        return [(self.component[u] == self.component[v]) & (self.degree[u] > 0)]

    def two_paths(self, u: Rows, v: Rows) -> Any:
        degree = self.degree.clip(min=2)  # A node between two others has two links.
        values = np.stack([np.ones(self.size), 1 / np.log(degree), 1 / degree])
        count, adamic_adar, allocation = shared_sums(
            self.links, u, self.links, v, values
        )
        jaccard = count / (self.degree[u] + self.degree[v] - count).clip(min=1)
        return count, jaccard, adamic_adar, allocation

    def arcs(self, u: Rows, v: Rows) -> Any:
        out, into, ones = self.out, self.into, np.ones((1, self.size))
        patterns = (out, into), (into, out), (out, out), (into, into)
        return [out(v, u), *(shared_sums(a, u, b, v, ones)[0] for a, b in patterns)]

    def walks(self, u: Rows, v: Rows) -> Any:
        per_link = self.pagerank(u, v)
        return per_link, per_link * self.strength[v], per_link * self.strength[u]


def node_columns(graph_type: str, weighted: bool) -> list[str]:
    """The features of single nodes that such a graph has."""
    has = {
        "degree": True,
        "strength": weighted,
        "out_degree": graph_type == "directed",
        "in_degree": graph_type == "directed",
        "neighbor_degree": True,
        "leaf_neighbors": True,
        "clustering": graph_type != "bipartite",
        "component_size": True,
    }
    return [name for name in has if has[name]]


def _groups(graph_type: str, weighted: bool) -> dict[str, list[str]]:
    """The column names that each attribute of a Neighborhood gives."""
    ends = ("low", "high") if graph_type == "undirected" else ("source", "target")
    groups = {
        name: [f"{name}_{end}" for end in ends]
        for name in node_columns(graph_type, weighted)
    }
    groups |= {name: [name] for name in ("degree_product", "connected")}
    if graph_type != "bipartite":
        groups["two_paths"] = [
            "common_neighbors",
            "jaccard",
            "adamic_adar",
            "resource_allocation",
        ]
    if graph_type == "directed":
        groups["arcs"] = [
            "reverse_link",
            "two_paths_forward",
            "two_paths_backward",
            "common_successors",
            "common_predecessors",
        ]
    groups["three_paths"] = ["three_paths", "three_path_allocation"]
    groups["walks"] = ["pagerank_per_link", *(f"pagerank_from_{end}" for end in ends)]
    return groups
