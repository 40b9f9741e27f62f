"""Dislikes that come with a request."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..graph import EdgeList, Graph, NodeIndex, adjacency_matrix, scaled, take_rows
from ..utils._typing import Rows


@dataclass(frozen=True, eq=False)
class Dislikes:
    """The disliked `pairs`, beside a `graph` that stays as it is."""

    graph: Graph
    pairs: EdgeList

    def of(self, role: int, nodes: np.ndarray, others: NodeIndex) -> sparse.csr_array:
        """Which of the `others` each of the `nodes` is in such a pair with."""
        found, ends = [], (self.pairs.source, self.pairs.target)
        for side in (0, 1) if self.graph.symmetric else (role,):
            own, other = ends[side], others.rows(ends[1 - side])
            at, shape = other >= 0, (len(own.uniques), len(others))
            matrix = adjacency_matrix(own.codes[at], other[at], shape, symmetric=False)
            found.append(take_rows(matrix, NodeIndex(own.uniques).find(nodes)))
        return sum(found[1:], found[0])

    def has(self, role: int, ids: np.ndarray) -> np.ndarray:
        ends = self.pairs.source, self.pairs.target
        own = ends if self.graph.symmetric else ends[role : role + 1]
        return NodeIndex.of(*(end.uniques for end in own)).find(ids) >= 0

    def likeness(self, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
        """From 0 to 1, how like each source's disliked targets the `targets` are.

        That is the cosine of their links, as a share of the closest target's.
        """
        graph = self.graph
        disliked = self.of(0, sources, graph.targets)
        used: Rows = np.unique(disliked.indices)
        links = graph.neighbors[1]
        cosines = (links[used] @ graph.neighbors[0]).tocoo()
        cosines.data /= graph.target_norms[cosines.col].clip(min=1e-30)
        cosines.data[is_itself := used[cosines.row] == cosines.col] = 0
        largest = np.full(len(used), 1e-30)
        np.maximum.at(largest, cosines.row, cosines.data)
        cosines.data[is_itself] = largest[cosines.row[is_itself]]
        sums = disliked[:, used] @ scaled(cosines.tocsr(), 1 / largest, None)
        found = take_rows(sums.T.tocsr(), graph.targets.find(targets)).T.tocsr()
        found.data = found.data.clip(max=1)
        return found
