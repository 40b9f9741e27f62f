"""Typed links as steps from node to node: along a relation, or against it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..utils._typing import Floats, Rows
from ._pairs import pair_keys
from ._table import LinkTable


@dataclass(frozen=True, eq=False)
class Steps:
    """Each link once from either end, sorted by its `start`, its `step` and its `end`.

    Step 2r follows relation r, and step 2r + 1 is its reverse. In a bipartite graph,
    the targets are numbered after the sources, from `shift`. `link` is the triple.
    """

    shift: int
    n_steps: int
    indptr: NDArray[np.int64]
    start: NDArray[np.int32]
    step: NDArray[np.int32]
    end: NDArray[np.int32]
    strength: NDArray[np.float32]
    link: Rows

    @classmethod
    def of(
        cls,
        links: LinkTable,
        strengths: Floats,
        n_relations: int,
        shift: int,
        n_nodes: int,
    ) -> "Steps":
        """The `links` are sorted by relation, source and target."""
        ends = links.source, links.target + shift
        start, end = (np.concatenate(e).astype(np.int32) for e in (ends, ends[::-1]))
        step = np.r_[2 * links.relations, 2 * links.relations + 1].astype(np.int32)
        order = np.argsort(pair_keys(start, step, symmetric=False), kind="stable")
        link, start = order % len(links), start[order]
        return cls(
            shift,
            2 * n_relations,
            start.searchsorted(np.arange(n_nodes + 1)).astype(np.int64),
            *(start, step[order], end[order]),
            strengths[link].astype(np.float32),
            link,
        )

    @cached_property
    def degree(self) -> NDArray[np.int64]:
        return np.diff(self.indptr)

    @cached_property
    def _by_step(self) -> tuple[Rows, Rows]:
        order = np.argsort(self.step, kind="stable")
        return order, self.step[order].searchsorted(np.arange(self.n_steps + 1))

    def entries(self, step: int) -> Rows:
        """The positions of this step's entries."""
        order, bounds = self._by_step
        return order[bounds[step] : bounds[step + 1]]

    def links_at(self, nodes: Rows) -> Rows:
        """The triples that have one of these nodes at either end."""
        parts = [self.link[self.indptr[i] : self.indptr[i + 1]] for i in set(nodes)]
        return np.unique(np.concatenate([self.link[:0], *parts]))

    def counts(self, step: int, weight: np.ndarray | None = None) -> np.ndarray:
        """How often each node takes this step, or its sum of `weight` there."""
        at = self.entries(step)
        weights = None if weight is None else weight[at]
        return np.bincount(self.start[at], weights, len(self.degree))

    @cached_property
    def _takes(self) -> sparse.csr_array:
        entries = np.ones(len(self.step), bool), (self.start, self.step)
        matrix = sparse.csr_array(entries, (len(self.degree), self.n_steps))
        matrix.sum_duplicates()
        return matrix.astype(np.float32)

    def propensity(self, step: int) -> NDArray[np.float32]:
        """How well each node suits the start of this step: over the other steps that
        it takes, the mean share of their nodes that take this one too."""
        takes, has = self._takes, self.counts(step) > 0
        share = (has @ takes) / (1 + np.bincount(takes.indices, None, self.n_steps))
        share[step] = 0
        return (takes @ share) / (np.diff(takes.indptr) - has).clip(min=1)
