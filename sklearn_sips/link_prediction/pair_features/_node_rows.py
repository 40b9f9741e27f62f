"""What is known of single nodes: a number or a sparse row for each, computed on demand.

Both sides share one numbering, whose last node stands for unknown ids. Each table is a
function of a node's own links and of the graph around it. So nodes whose links arrive
later are described by the same formulas, and nothing else is computed again.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._memory import chunks
from ...graph import (
    Graph,
    Mask,
    Rows,
    adjacency_matrix,
    largest,
    product_in_parts,
    scaled,
    with_values,
)
from ._feature_set import FeatureSet
from ._numbering import Numbering
from ._pagerank import PageRank

# Two steps through a node cost its degree squared. The hubs that would take the total
# past this many for each link, and past the second number, are not stepped through.
_STEPS_PER_LINK, _FREE_STEPS = 100, 2 * 10**7


class NodeRows:
    """Some nodes, with their `out` and `into` links among the `whole` graph's nodes.

    `own` are their numbers in that graph, or the last one.
    """

    def __init__(
        self,
        whole: "WholeGraph",
        own: Rows,
        out: sparse.csr_array,
        into: sparse.csr_array,
    ) -> None:
        self.whole, self.own = whole, own
        self.weights = out + into
        self.links = with_values(self.weights, np.ones(self.weights.nnz, np.float32))
        self.has_weights = bool((self.weights.data != 1).any())
        self.degree = np.diff(self.links.indptr)
        self.strength = self.weights.sum(axis=1, dtype=np.float64)
        self.out_degree, self.in_degree = np.diff(out.indptr), np.diff(into.indptr)
        self.out_strength, self.in_strength = (
            m.sum(axis=1, dtype=np.float64) for m in (out, into)
        )
        if whole.graph.graph_type == "directed":
            self.out, self.into = out.astype(bool), into.astype(bool)

    @cached_property
    def itself(self) -> sparse.csr_array:
        known = np.flatnonzero(self.own < self.whole.size - 1)
        return adjacency_matrix(
            known, self.own[known], self.links.shape, symmetric=False
        )

    @cached_property
    def neighbor_degree(self) -> NDArray[Any]:
        return self.links @ self.whole.degree.astype(float) / self.degree.clip(min=1)

    @cached_property
    def leaf_neighbors(self) -> NDArray[Any]:
        return self.links @ (1.0 * (self.whole.degree == 1))

    @cached_property
    def component(self) -> Rows:
        """That of its first neighbour."""
        first = np.append(self.links.indices, 0)[self.links.indptr[:-1]]
        return self.whole.components[np.where(self.degree, first, self.own)]

    @cached_property
    def component_size(self) -> Rows:
        return np.bincount(self.whole.components)[self.component]

    @cached_property
    def to_small(self) -> sparse.csr_array:
        """The links to nodes that are no hubs."""
        links = scaled(self.links, None, ~self.whole.is_hub).copy()
        links.eliminate_zeros()
        return links

    @cached_property
    def _two_steps(self) -> tuple[sparse.csr_array, NDArray[Any]]:
        roots = np.sqrt(self.whole.degree.clip(min=1), dtype=np.float32)
        own_roots = np.sqrt(self.degree.clip(min=1), dtype=np.float32)
        triangles = np.zeros(len(self.degree))

        def finish(shared: sparse.csr_array, rows: slice) -> sparse.csr_array:
            if not self.whole.graph.bipartite:
                triangles[rows] = shared.multiply(self.links[rows]).sum(axis=1)
            cosines = scaled(shared, 1 / own_roots[rows], 1 / roots)
            cosines.data[
                cosines.indices == np.repeat(self.own[rows], np.diff(cosines.indptr))
            ] = 0
            return largest(cosines, self.whole.spec.n_peers)

        return product_in_parts(self.to_small, self.whole.links, finish), triangles

    @cached_property
    def peers(self) -> sparse.csr_array:
        """The squared cosines with the nodes whose neighbours are most like its own."""
        cosines = self._two_steps[0]
        return with_values(cosines, cosines.data**2)

    @cached_property
    def sharp_peers(self) -> sparse.csr_array:
        return with_values(self.peers, self.peers.data**2)

    @cached_property
    def peer_mass(self) -> NDArray[Any]:
        return self.peers.sum(axis=1, dtype=np.float64)

    @cached_property
    def clustering(self) -> NDArray[Any]:
        return self._two_steps[1] / (self.degree * (self.degree - 1.0)).clip(min=1)

    @cached_property
    def visits(self) -> sparse.csr_array:
        """A damped walk's visits to the nodes that it favours, over their strength."""
        spec = self.whole.spec
        first_step = scaled(
            self.weights, spec.damping / self.strength.clip(min=1e-30), None
        )
        later = product_in_parts(
            first_step, self.whole.visits, lambda m, _: largest(m, spec.n_peers)
        )
        return later + scaled(self.itself, 1 / self.strength.clip(min=1e-30), None)


class WholeGraph(NodeRows, Numbering):
    """All nodes of a graph."""

    def __init__(self, graph: Graph, spec: FeatureSet) -> None:
        Numbering.__init__(self, graph)
        self.spec, self.whole = spec, self
        out = adjacency_matrix(
            graph.links.source,
            graph.links.target + self.shift,
            (self.size, self.size),
            symmetric=False,
            weight=graph.strengths.astype(np.float32),
        )
        super().__init__(self, np.arange(self.size), out, out.T.tocsr())

    @cached_property
    def components(self) -> Rows:
        return connected_components(self.links, directed=False)[1]

    @cached_property
    def is_hub(self) -> Mask:
        degrees = np.sort(self.degree).astype(np.float64)
        allowed = max(_STEPS_PER_LINK * self.links.nnz, _FREE_STEPS)
        too_costly = degrees[np.cumsum(degrees**2) > allowed]
        # A node near the allowance alone is a hub; among equals, none is.
        return self.degree > min(
            too_costly[0] if len(too_costly) else np.inf, allowed**0.5
        )

    @cached_property
    def peer_of(self) -> sparse.csr_array:
        return self.peers.T.tocsr()

    @cached_property
    def visits(self) -> sparse.csr_array:
        walker = PageRank(self.weights, self.spec.pagerank_tol, self.spec.damping)
        parts = [
            largest(
                scaled(walker.walks(self.own[rows])[0], None, walker.inverse),
                self.spec.n_peers,
            ).astype(np.float32)
            for rows in chunks(self.size, walker.n_at_once // 4 + 1)
        ]
        return sparse.vstack(parts, format="csr")
