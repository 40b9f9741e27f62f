"""Drawing non-links, in bounded time however dense the graph is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..utils._typing import Floats, Mask, Rows
from ._pairs import PairSet, pair_keys

# Rejection sampling gives way to listing all candidates after this many rounds:
# by then nearly every candidate is taken, so the list is about as long as the input.
_ROUNDS = 12
# The most candidates that are ever listed, about 1 GB at the peak.
_MAX_LISTED = 20_000_000

Draw = Callable[[int], tuple[Rows, Rows]]
Listing = Callable[[], tuple[Rows, Rows, np.ndarray] | None]


def walk_ends(
    links: tuple[Rows, Rows],
    steps: list[sparse.csr_array],
    size: int,
    rng: np.random.Generator,
) -> tuple[Rows, Rows]:
    """The ends of random walks along a link and then each of `steps`, unless stuck."""
    first = rng.integers(len(links[0]), size=size)
    start, end = links[0][first], links[1][first]
    for step in steps:
        degree = np.diff(step.indptr)[end]
        start, end, degree = (a[degree > 0] for a in (start, end, degree))
        end = step.indices[step.indptr[end] + rng.integers(degree)]
    return start, end


@dataclass(frozen=True)
class NonLinkSampler:
    """Draws pairs that are not in `taken`, nor self-loops unless `bipartite`.

    Each method returns fewer pairs than asked for if it finds no more.
    """

    taken: PairSet
    bipartite: bool
    rng: np.random.Generator

    def independent(self, n: int, sources: Rows, targets: Rows) -> tuple[Rows, Rows]:
        """Distinct pairs, each end from its pool; repeats in a pool weigh more."""

        def draw(size: int) -> tuple[Rows, Rows]:
            return self.rng.choice(sources, size), self.rng.choice(targets, size)

        def listing() -> tuple[Rows, Rows, np.ndarray] | None:
            left, left_counts = np.unique(sources, return_counts=True)
            right, right_counts = np.unique(targets, return_counts=True)
            if len(left) * len(right) > _MAX_LISTED + 2 * (n + len(self.taken)):
                return None
            odds = np.outer(left_counts, right_counts).ravel()
            return np.repeat(left, len(right)), np.tile(right, len(left)), odds

        return self._distinct(n, draw, listing)

    def nearby(
        self, n: int, links: tuple[Rows, Rows], steps: list[sparse.csr_array]
    ) -> tuple[Rows, Rows]:
        """Distinct pairs that join the ends of a walk: a link, then each of `steps`."""

        def draw(size: int) -> tuple[Rows, Rows]:
            return walk_ends(links, steps, size, self.rng)

        def listing() -> tuple[Rows, Rows, np.ndarray] | None:
            shape = int(links[0].max()) + 1, steps[0].shape[0]
            walks = sparse.csr_array((np.ones(len(links[0])), links), shape=shape)
            for step in steps:
                degree = np.diff(step.indptr)
                if degree[walks.indices].sum() > _MAX_LISTED:
                    return None
                walks = (walks * (1 / degree.clip(min=1))).tocsr() @ step
            walks = walks.tocoo()
            return walks.row, walks.col, walks.data

        return self._distinct(n, draw, listing)

    def partners(self, kept: Rows, pool: Rows, *, kept_is_source: bool) -> Rows:
        """For each kept node, a node of `pool` not linked to it, or -1."""

        def free(ends: Rows, others: Rows) -> Mask:
            return self.free(*((ends, others) if kept_is_source else (others, ends)))

        partner = np.full(len(kept), -1)
        todo = np.arange(len(kept))
        for _ in range(_ROUNDS):
            drawn = self.rng.choice(pool, len(todo))
            found = free(kept[todo], drawn)
            partner[todo[found]] = drawn[found]
            todo = todo[~found]
        # What is left belongs to hubs, linked to most of the pool.
        for hub, at in pd.Series(todo).groupby(kept[todo]):
            options = pool[free(np.full(len(pool), hub), pool)]
            if len(options):
                partner[at.to_numpy()] = self.rng.choice(options, len(at))
        return partner

    def free(self, source: Rows, target: Rows) -> Mask:
        proper = (source != target) | self.bipartite
        return proper & ~self.taken.contains(source, target)

    def _usable(self, source: Rows, target: Rows) -> tuple[Rows, Rows]:
        keys = pair_keys(source, target, symmetric=self.taken.symmetric)
        keep = self.free(source, target) & ~pd.Index(keys).duplicated()
        return source[keep], target[keep]

    def _distinct(self, n: int, draw: Draw, listing: Listing) -> tuple[Rows, Rows]:
        source: Rows = np.empty(0, dtype=np.intp)
        target: Rows = source
        for attempt in range(_ROUNDS + 1):
            if len(source) >= n:
                break
            if attempt < _ROUNDS:
                size = min((n - len(source) + 16) * 2**attempt, 2 * n + 1024)
                more = draw(size + size // 8)
            elif (listed := listing()) is not None:
                # Sorting by exponential / odds samples by odds, without replacement.
                order = np.argsort(
                    self.rng.exponential(size=len(listed[2])) / listed[2]
                )
                more = listed[0][order], listed[1][order]
            else:
                break
            source, target = self._usable(
                np.concatenate([source, more[0]]), np.concatenate([target, more[1]])
            )
        return source[:n], target[:n]


def negative_odds(degrees: np.ndarray) -> Floats:
    """How to draw negatives. Uniform ones would seldom be hubs, which matter most."""
    return degrees.astype(np.float64).clip(min=0.25) ** 0.75


def sample_by_odds(
    odds: Floats, n: int, rng: np.random.Generator
) -> tuple[Rows, Floats]:
    """A systematic sample of up to `n` places, in random order and in proportion to
    their `odds`, and its inclusion probabilities."""
    order = rng.permutation(np.flatnonzero(odds))
    if len(order) <= n:
        return order, np.ones(len(order))
    rate = np.minimum(1, n * odds[order] / odds.sum())
    drawn = np.diff(np.floor(np.r_[0, rate.cumsum()] + rng.random())) > 0
    return order[drawn], rate[drawn]
