"""A request for recommendations: who asks, what may be offered, and the answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..features import NewNodes
from ..graph import Graph, NodeIndex, Rows, adjacency_matrix


@dataclass(frozen=True)
class Request:
    """`nodes`, in `role`, ask for links to `candidates`.

    Pairs are (node, candidate), as positions in these two.
    """

    role: int
    nodes: NDArray[Any]
    candidates: NodeIndex
    new: NewNodes

    def excluded(self, graph: Graph, *, non_links: bool = False) -> sparse.csr_array:
        """Which candidates each node is linked to, or is itself; with `non_links`, also
        those that it is known not to link to."""
        role = self.role
        own = graph.nodes[role].find(self.nodes)
        adjacency = graph.adjacency
        if non_links and len(known := graph.non_links):
            adjacency = adjacency + adjacency_matrix(
                known.source, known.target, graph.shape, symmetric=graph.symmetric
            )
        if role and not graph.symmetric:
            adjacency = adjacency.T
        links = adjacency[own[own >= 0]].tocoo()
        node = np.flatnonzero(own >= 0)[links.row]
        candidate = self.candidates.find(graph.nodes[1 - role].ids)[links.col]
        if not graph.bipartite:
            node = np.r_[node, np.arange(len(own))]
            candidate = np.r_[candidate, self.candidates.find(self.nodes)]
        offered, shape = candidate >= 0, (len(own), len(self.candidates))
        return adjacency_matrix(
            node[offered], candidate[offered], shape, symmetric=False
        )

    def oriented(self, both: tuple[Any, Any]) -> tuple[Any, Any]:
        """From (the node's, the candidate's) to (the source's, the target's)."""
        return (both[1], both[0]) if self.role else both

    def frame(
        self, pairs: tuple[Rows, Rows], score: NDArray[np.float64], k: int
    ) -> pd.DataFrame:
        """The k best of each node's scored pairs."""
        order = np.lexsort((pairs[1], -score, pairs[0]))
        node = pairs[0][order]
        rank = np.arange(len(node)) - np.searchsorted(node, node) + 1
        order, rank = order[rank <= k], rank[rank <= k]
        source, target = self.oriented(
            (self.nodes[pairs[0][order]], self.candidates.ids[pairs[1][order]])
        )
        return pd.DataFrame(
            {"source": source, "target": target, "score": score[order], "rank": rank}
        )
