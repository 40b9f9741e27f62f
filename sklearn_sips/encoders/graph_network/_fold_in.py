"""The vector of a new user or item, which no teacher is left to give a list."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ...graph import Graph
from ...serving import top_products
from ...utils._typing import Floats, Rows, Vectors


@dataclass(frozen=True, eq=False)
class Keys:
    """The `vectors` of one side's trained nodes, which are these `rows` of the graph.

    A query's product with them is its score, and only its `free` columns may move.
    """

    rows: Rows
    vectors: Vectors
    free: Rows

    @cached_property
    def covariance(self) -> Floats:
        found = np.atleast_2d(np.cov(self.vectors[:, self.free].T, bias=True))
        return found + (1e-4 * found.diagonal().mean() + 1e-9) * np.eye(len(found))


@dataclass(frozen=True)
class FoldIn:
    """A walk of three steps through a bipartite graph (RP3β; Paudel et al., 2016)
    stands in for the teacher, and Newton's method fits a vector to its list.

    The numbers were chosen on validation links of two graphs.
    """

    #: The walk divides by these powers of the degrees: on its way, and at its end.
    step_power: float = 0.6
    end_power: float = 0.3
    #: The most peers that it goes on from.
    n_peers: int = 1000
    #: The list has so many of the walk's ends, and of the best by the first vector.
    n_listed: int = 64
    #: A target's logit is sharpness · log(floor + its visits over the most), plus the
    #: `prior` times its score by the first vector.
    sharpness: float = 4.0
    floor: float = 0.02
    prior: float = 0.3
    #: The penalty on the variance of the change in all scores.
    ridge: float = 0.05
    n_steps: int = 3
    #: For a node with n links, the change is multiplied by n / (n + this).
    shrinkage: float = 3.0

    def changes(
        self,
        graph: Graph,
        role: int,
        links: sparse.csr_array,
        queries: Vectors,
        keys: Keys,
    ) -> Floats:
        """What to add to the free columns of the `queries` of nodes with `links`."""
        known = links[:, keys.rows]
        node, best = top_products(queries, keys.vectors, known, self.n_listed)
        bounds = np.sort(node).searchsorted(np.arange(1, len(queries)))
        found = np.zeros((len(queries), len(keys.free)))
        for i, own in enumerate(np.split(best[node.argsort(kind="stable")], bounds)):
            visits = self._visits(graph, role, links[[i]])[keys.rows]
            if visits.any():
                listed = np.union1d(own, _largest(visits, self.n_listed))
                found[i] = self._change(queries[i], keys, listed, visits[listed])
        n_links = np.diff(links.indptr)[:, None]
        return found * n_links / (n_links + self.shrinkage)

    def _visits(self, graph: Graph, role: int, links: sparse.csr_array) -> Floats:
        """For one node, those of each on the other side that it is not linked to."""

        def step(side: int, nodes: Rows, mass: np.ndarray) -> Floats:
            rows = graph.neighbors[side][nodes]
            degrees = rows.sum(axis=1, dtype=np.float64).clip(min=1e-12)
            return (mass / degrees**self.step_power) @ rows

        reached = step(1 - role, links.indices, links.data)
        peers = _largest(reached, self.n_peers)
        visits = step(role, peers, reached[peers])
        visits[links.indices] = 0
        degrees = np.diff(graph.neighbors[1 - role].indptr).clip(min=1)
        return visits / degrees**self.end_power

    def _change(
        self, query: Vectors, keys: Keys, listed: Rows, visits: Floats
    ) -> Floats:
        vectors = keys.vectors[listed].astype(np.float64)
        h, x = vectors @ query, vectors[:, keys.free]
        logits = self.sharpness * np.log(self.floor + visits / visits.max())
        wanted, penalty = softmax(logits + self.prior * h), self.ridge * keys.covariance
        change = np.zeros(len(keys.free))
        for _ in range(self.n_steps):
            found = softmax(h + x @ change)
            # The curvature halfway to the targets, since that at the start overshoots.
            weights = (found + wanted) / 2
            centred = x - weights @ x
            change += np.linalg.solve(
                (centred.T * weights) @ centred + penalty,
                (wanted - found) @ x - penalty @ change,
            )
        return change


def _largest(values: Floats, n: int) -> Rows:
    """The places of up to `n` of the positive values. Ties go by the place."""
    at = np.flatnonzero(values > 0)
    return at[np.argsort(-values[at], kind="stable")[:n]]
