"""Each node's own events in order, whatever the clock says of other nodes'."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..utils._typing import Floats, Mask, Rows
from ._pairs import adjacency_matrix


@dataclass(frozen=True, eq=False)
class Sequences:
    """Node i's events are ``indptr[i]`` to ``indptr[i + 1]``, the latest first.

    Each has a `partner`, and counts its node's events that are later, and those that
    have its own time. Such ties have no order: they share their positions equally.
    """

    indptr: Rows
    partner: Rows
    n_later: Rows
    n_tied: Rows

    @classmethod
    def of(
        cls, node: Rows, partner: Rows, time: np.ndarray, n: int, *, symmetric: bool
    ) -> "Sequences":
        """Of `n` nodes. If `symmetric`, an event is its partner's too."""
        if symmetric:
            node, partner = np.r_[node, partner], np.r_[partner, node]
            time = np.tile(time, 2)
        order = np.lexsort((-time, node))
        node, time, is_first = node[order], time[order], np.ones(len(node), bool)
        is_first[1:] = (node[1:] != node[:-1]) | (time[1:] != time[:-1])
        indptr, tie = node.searchsorted(np.arange(n + 1)), is_first.cumsum() - 1
        n_later = is_first.nonzero()[0][tie] - indptr[node]
        return cls(indptr, partner[order], n_later, np.bincount(tie)[tie])

    @property
    def sizes(self) -> Rows:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def node(self) -> Rows:
        return np.arange(len(self.indptr) - 1).repeat(self.sizes)

    def take(self, rows: Rows) -> "Sequences":
        """Those of some nodes; -1 has no events."""
        starts = self.indptr[rows]
        sizes = np.where(rows < 0, 0, self.indptr[rows + 1] - starts)
        indptr = np.concatenate([[0], sizes.cumsum()])
        return self._select(
            indptr, np.arange(indptr[-1]) + (starts - indptr[:-1]).repeat(sizes)
        )

    def where(self, kept: Mask) -> "Sequences":
        """Only the `kept` events, at the positions that they had."""
        return self._select(np.concatenate([[0], kept.cumsum()])[self.indptr], kept)

    def _select(self, indptr: Rows, at: np.ndarray) -> "Sequences":
        return Sequences(indptr, self.partner[at], self.n_later[at], self.n_tied[at])

    def after(self, earlier: "Sequences") -> "Sequences":
        """These events as the latest, after the same nodes' `earlier` ones."""
        node = earlier.node
        joined = Sequences(
            self.indptr + earlier.indptr,
            np.concatenate([self.partner, earlier.partner]),
            np.concatenate([self.n_later, earlier.n_later + self.sizes[node]]),
            np.concatenate([self.n_tied, earlier.n_tied]),
        )
        order = np.concatenate([self.node, node]).argsort(kind="stable")
        return joined._select(joined.indptr, order)

    def weights(self, decay: float) -> Floats:
        """decay^r for the event that has r later ones; for ties, the mean of that."""
        if decay == 1:
            return np.ones(len(self.partner))
        mean = (1 - decay**self.n_tied) / ((1 - decay) * self.n_tied)
        return decay**self.n_later * mean

    def shares(self, decay: float) -> Floats:
        """The weights over their node's sum."""
        weights, node = self.weights(decay), self.node
        return weights / np.bincount(node, weights)[node].clip(min=1e-300)

    def matrix(self, values: np.ndarray, width: int) -> sparse.csr_array:
        """A row for each node, with its events' `values` at their partners."""
        parts = values.astype(np.float32), self.partner, self.indptr
        return sparse.csr_array(parts, (len(self.indptr) - 1, width), copy=True)

    def transitions(self, width: int, decay: float, window: int) -> sparse.csr_array:
        """At (a, b), Σ decay^(d - 1) over the times that b came 1 ≤ d ≤ `window`
        positions after a. Tied events stand at the mean of their positions."""
        node, position = self.node, self.n_later + (self.n_tied - 1) / 2
        later, lag = np.flatnonzero(self.n_tied < 2 * window), 0
        total = sparse.csr_array((width, width))
        while len(later := later[later + (lag := lag + 1) < len(node)]):
            distance = position[later + lag] - position[later]
            is_near = (node[later + lag] == node[later]) & (distance <= window)
            later, distance = later[is_near], distance[is_near]
            at, weight = later[distance > 0], decay ** (distance[distance > 0] - 1)
            ends = self.partner[at + lag], self.partner[at]
            total += adjacency_matrix(
                *ends, total.shape, symmetric=False, weight=weight
            )
        return total
