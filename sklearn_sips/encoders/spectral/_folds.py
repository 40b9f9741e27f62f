"""What the spectral encoder learns from: held-out pairs, and a pool of negatives."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import sparse

from ...features import PreparedGraph
from ...graph import Graph, LinkTable, adjacency_matrix, entries, submatrix
from ...utils._typing import Floats, Mask, Rows, Vectors
from ...validation import HoldOut, hold_out
from ..base._layers import Either
from ._coordinates import Basis, Coordinates
from ._decomposition import Decomposition
from ._map import SpectralMap

# The filter is a few dozen numbers, so a fold holds out at most `_MAX_HIDDEN` links.
# A small graph has several folds, to come near `_ENOUGH_HIDDEN` in all. With fewer than
# `_MIN_HIDDEN` in all, nothing is learnt.
_MAX_HIDDEN, _ENOUGH_HIDDEN, _MIN_HIDDEN = 10_000, 3_000, 10
MAX_FOLDS = 4
# The nodes in each role that negatives are drawn from.
_POOL = 2**13
# A fold's NDCG is at this cut-off, over so many of its links, each among so many nodes.
_CUT_OFF, _N_RANKED, _N_NEGATIVES = 20, 2000, 4096


def hold_outs(
    data: PreparedGraph, fraction: float, in_order: bool, rng: np.random.Generator
) -> list[HoldOut]:
    """Random links or, for a model that reads events `in_order`, the latest ones."""
    graph = data.graph
    size = min(fraction * len(graph.links), _MAX_HIDDEN)
    if size * MAX_FOLDS < _MIN_HIDDEN:
        return []
    if in_order:
        size = min(size, graph.linked[0].sum())
    n_folds = min(MAX_FOLDS, ceil(_ENOUGH_HIDDEN / size))
    if in_order:
        return hold_out(graph, "next event", size, n_folds, rng)
    return hold_out(graph, "link", size, n_folds, rng, with_nodes=data.has_features)


def can_estimate_ndcg(graph: Graph) -> bool:
    """Whether the top of a list can be expected to hold one of a fold's negatives."""
    return bool(graph.linked[1].sum() <= _CUT_OFF * _N_NEGATIVES)


def evenly_spaced(n: int, most: int, start: float) -> Rows:
    """A systematic sample of `n` places. `start` is from 0 to under 1."""
    size = min(n, most)
    return ((np.arange(size) * n + int(start * n)) // size).astype(np.intp)


@dataclass(frozen=True)
class Pool:
    """A uniform sample, in order of degree, of the `n_linked` nodes in one role, and
    their `links` to the `queries`: the nodes at the other end of the held-out pairs.

    It is stratified by degree, and so is each sample of it. Or else how many hubs it
    happens to have would decide how much the filter favours them.
    """

    nodes: Rows
    queries: Rows
    links: sparse.csr_array
    n_linked: int
    bipartite: bool

    @classmethod
    def of(
        cls,
        graph: Graph,
        held: HoldOut,
        role: int,
        rng: np.random.Generator,
    ) -> "Pool":
        linked = rng.permutation(np.flatnonzero(graph.linked[role]))
        degrees = np.asarray(np.diff(held.rest.neighbors[role].indptr))
        linked = linked[np.argsort(degrees[linked], kind="stable")]
        nodes = linked[evenly_spaced(len(linked), _POOL, rng.random())]
        queries = np.unique(
            held.pairs.ends if graph.symmetric else held.pairs.ends[1 - role]
        )
        # In two parts, or the whole graph's matrix would be held beside the rest's.
        own, other = (held.links.source, held.links.target)[:: 1 - 2 * role]
        shape = graph.shape[role], graph.shape[1 - role]
        hidden = adjacency_matrix(own, other, shape, symmetric=graph.symmetric)
        rest, more = (
            submatrix(matrix, nodes, queries)
            for matrix in (held.rest.neighbors[role], hidden)
        )
        return cls(nodes, queries, rest + more, len(linked), graph.bipartite)

    def known(self, at: Rows, queries: Rows) -> Mask:
        """Which of the nodes `at` these places are linked to each query, or are it."""
        # From the pool's side: its nodes are uniform, while queries are mostly hubs.
        place, linked = entries(self.links, at)
        distinct, which = np.unique(queries, return_inverse=True)
        # All other queries share a last row, which is not read.
        row = np.full(len(self.queries), len(distinct))
        row[self.queries.searchsorted(distinct)] = np.arange(len(distinct))
        found = np.zeros((len(distinct) + 1, len(at)), dtype=bool)
        found[row[linked], place] = True
        if not self.bipartite:
            _, *same = np.intersect1d(distinct, self.nodes[at], return_indices=True)
            found[tuple(same)] = True
        return found[which]


@dataclass(frozen=True)
class Fold:
    """Held-out pairs, and some of them `labelled` against non-links. For each role,
    their `nodes` and those of the `pools` have `coordinates` in the graph's rest."""

    held: HoldOut
    labelled: HoldOut
    pools: list[Pool]
    basis: Basis
    nodes: list[Rows]
    coordinates: list[Coordinates]

    @classmethod
    def of(
        cls,
        held: HoldOut,
        labelled: HoldOut,
        pools: list[Pool],
        rest: Decomposition,
        basis: Basis,
    ) -> "Fold":
        nodes = [
            np.concatenate(
                [held.pairs.ends[role], labelled.pairs.ends[role], pools[role].nodes]
            )
            for role in (0, 1)
        ]
        nodes = [np.concatenate(nodes)] if held.rest.symmetric else nodes
        nodes = list(map(np.unique, nodes))
        return cls(held, labelled, pools, basis, nodes, rest.coordinates(basis, nodes))

    def take(
        self,
        role: int,
        nodes: Rows,
        convert: Callable[[np.ndarray], Either] = np.asarray,
    ) -> Coordinates:
        rows = self.nodes[-role].searchsorted(nodes)
        return self.coordinates[-role].take(rows, convert)

    def vectors(self, learnt: SpectralMap, role: int, nodes: Rows) -> Vectors:
        return learnt.vectors(self.basis.values, role, self.take(role, nodes))

    def ndcg(self, learnt: SpectralMap) -> float:
        """An estimate of the sources' mean NDCG, among some of the targets' pool."""
        targets = self.pools[1]
        ends = np.stack([self.held.links.source, self.held.links.target])
        if self.held.rest.symmetric:
            ends = np.hstack([ends, ends[::-1]])
        _, which, counts = np.unique(ends[0], return_inverse=True, return_counts=True)
        some = slice(None, None, ceil(len(which) / _N_RANKED))
        at = evenly_spaced(len(targets.nodes), _N_NEGATIVES, 0.5)
        queries, partners = ends[:, some]
        own = self.vectors(learnt, 0, queries)
        similarity = learnt.similarity(self.basis.values, own.shape[1])
        own = similarity.factor(0, own)
        keys = self.vectors(learnt, 1, np.r_[partners, targets.nodes[at]])
        keys, negatives = np.split(similarity.factor(1, keys), [len(own)])
        is_ahead = own @ negatives.T >= (own * keys).sum(1, keepdims=True)
        rank = (is_ahead > targets.known(at, queries)).sum(axis=1, dtype=np.int16)
        discounts = 1 / np.log2(np.arange(_CUT_OFF) + 2)
        ideal = discounts.cumsum()[counts[which[some]].clip(max=_CUT_OFF) - 1]
        gains = np.append(discounts, 0)[rank.clip(max=_CUT_OFF)] / ideal
        return float(gains.mean() * len(which) / len(counts))


@dataclass(frozen=True)
class FoldScores:
    """What the `learnt` map makes of a fold's pairs."""

    fold: Fold
    learnt: SpectralMap

    def h_of(self, pairs: LinkTable) -> Floats:
        left, right = (
            self.fold.vectors(self.learnt, *end) for end in enumerate(pairs.ends)
        )
        return self.learnt.similarity(self.fold.basis.values, left.shape[1])(
            left, right
        )
