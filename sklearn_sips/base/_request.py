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
        role, own = self.role, graph.nodes[self.role].find(self.nodes)
        known = graph.neighbors[role][own[own >= 0]].astype(bool)
        if non_links and len(graph.non_links):
            known = known + graph.refused[role][own[own >= 0]]
        node, other = known.nonzero()
        node = np.flatnonzero(own >= 0)[node]
        if self.candidates is not graph.nodes[1 - role]:
            other = self.candidates.find(graph.nodes[1 - role].ids[other])
        if not graph.bipartite:
            node = np.r_[node, np.arange(len(own))]
            other = np.r_[other, self.candidates.find(self.nodes)]
        offered, shape = other >= 0, (len(own), len(self.candidates))
        return adjacency_matrix(node[offered], other[offered], shape, symmetric=False)

    def oriented(self, both: tuple[Any, Any]) -> tuple[Any, Any]:
        """From (the node's, the candidate's) to (the source's, the target's)."""
        return (both[1], both[0]) if self.role else both

    def frame(
        self, pairs: tuple[Rows, Rows], score: NDArray[np.float64], k: int
    ) -> pd.DataFrame:
        """The k best of each node's scored pairs."""
        rank = places(*pairs, score) + 1
        order = np.flatnonzero(rank <= k)
        order = order[np.lexsort((rank[order], pairs[0][order]))]
        source, target = self.oriented(
            (self.nodes[pairs[0][order]], self.candidates.ids[pairs[1][order]])
        )
        return pd.DataFrame(
            {
                "source": source,
                "target": target,
                "score": score[order],
                "rank": rank[order],
            }
        )


def places(node: Rows, candidate: Rows, score: NDArray[Any]) -> Rows:
    """Each pair's place in its node's list, from 0. Ties go by the candidate."""
    order = np.lexsort((candidate, -score, node))
    place = np.empty(len(node), dtype=np.int64)
    place[order] = np.arange(len(node)) - np.searchsorted(node[order], node[order])
    return place
