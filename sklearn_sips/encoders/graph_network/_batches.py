"""Batches for the student: nodes, with the teacher's lists and shared negatives."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from torch import Tensor

from ...graph import entries, negative_odds, relative, sample_by_odds
from ...ranking import Predictor
from ...serving import MASKED
from ...training import TrainingOptions
from ...utils._typing import Mask, Rows
from ..base._settings import Settings
from ..spectral._batches import STEPS_PER_EPOCH
from ._loss import RoleQueries, SoftTargets, StudentBatch
from ._teacher import Lists, searches_all

# The links and known non-links drawn for each query node.
_N_LINKS, _N_NON_LINKS = 4, 2


class _Walker:
    """Random steps along a matrix's entries, in proportion to their values."""

    def __init__(self, matrix: sparse.csr_array, rng: np.random.Generator) -> None:
        self.matrix, self.rng = matrix, rng
        self.is_even = matrix.nnz == 0 or matrix.data.min() == matrix.data.max()
        self.mass = np.r_[0, matrix.data.cumsum(dtype=np.float64)]

    def __call__(self, nodes: Rows, n: int) -> tuple[Rows, Mask]:
        """`n` neighbours of each node, and which of them are void: it has none."""
        nodes = nodes[:, None].repeat(n, 1)
        first, end = self.matrix.indptr[nodes], self.matrix.indptr[nodes + 1]
        share = self.rng.random(nodes.shape)
        if self.is_even:
            at = first + (share * (end - first)).astype(int)
        else:
            low, high = self.mass[first], self.mass[end]
            at = (self.mass.searchsorted(low + share * (high - low), "right") - 1).clip(
                first, end - 1
            )
        return self.matrix.indices.take(at, mode="clip"), first == end


class TeacherBatches(
    torch.utils.data.IterableDataset[tuple[StudentBatch, SoftTargets]]
):
    """An epoch takes each linked node as a query at least once, in each role."""

    n_batches = STEPS_PER_EPOCH

    def __init__(
        self,
        teacher: Predictor,
        settings: Settings,
        options: TrainingOptions,
        rng: np.random.Generator,
    ) -> None:
        self.graph = graph = teacher.graph
        self.settings, self.device, self.rng = settings, options.device, rng
        self.roles = roles = range(2 - graph.symmetric)
        # No walk finds a node that has only features.
        has_features = [
            m is not None and searches_all(graph) for m in teacher.feature_maps
        ]
        weight = graph.strengths * relative(graph.links.sample_weight)
        links = graph.matrix_of(graph.links, weight.astype(np.float32))
        links.eliminate_zeros()
        sides = [links, links.T.tocsr()][: len(roles)]
        self.non_link = [_Walker(graph.non_neighbors[role], rng) for role in roles]
        self.degrees = [side.sum(axis=1, dtype=np.float64) for side in sides]
        if graph.timed:  # The teacher knows which links will come again.
            h = teacher.h_of(graph.links)
            links = graph.matrix_of(
                graph.links, weight * np.exp(h - h.max()).clip(min=1e-4)
            )
            sides = [links, links.T.tocsr()][: len(roles)]
        self.link = [_Walker(side, rng) for side in sides]
        self.pools: list[Rows] = [
            np.flatnonzero((self.degrees[r] > 0) | has_features[r]) for r in roles
        ]
        #: For each role, the nodes of which anything is known.
        self.offered = [graph.linked[r] | has_features[r] for r in roles]
        roots = [degree.clip(min=0.25) ** 0.5 for degree in self.degrees]
        #: Each node's weight in the loss, with a mean of 1 over its role's pool.
        self.weights = [w / w[p].mean() for w, p in zip(roots, self.pools, strict=True)]
        self.lists = [
            Lists.of(
                teacher,
                role,
                self.pools[role],
                self.offered[-1 - role],
                options.n_threads,
            )
            for role in roles
        ]
        known = graph.known_pairs(non_links=True)
        #: For each role, a row for each candidate, with the nodes that it is no
        #: negative of.
        self.excluded = [
            ((known.T if role else known) + own.matrix(graph.shape[1 - role])).T.tocsr()
            for role, own in enumerate(self.lists)
        ]
        self.queues = [np.empty(0, int) for _ in roles]

    def __len__(self) -> int:
        return self.n_batches * self.settings.batch_size

    def __iter__(self) -> Iterator[tuple[StudentBatch, SoftTargets]]:
        for _ in range(self.n_batches):
            queries, *targets = map(
                list, zip(*map(self._draw, self.roles), strict=True)
            )
            yield StudentBatch(queries), SoftTargets(*targets)

    def tensor(self, array: ArrayLike, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def _next_nodes(self, role: int) -> Rows:
        pool = self.pools[role]
        size = min(len(pool), self.settings.batch_size)
        if len(self.queues[role]) < size:
            self.queues[role] = np.r_[self.queues[role], self.rng.permutation(pool)]
        nodes, self.queues[role] = np.split(self.queues[role], [size])
        return np.unique(nodes)

    def _draw(self, role: int) -> tuple[RoleQueries, Tensor, Tensor, Tensor]:
        nodes, lists = self._next_nodes(role), self.lists[role]
        odds = negative_odds(self.degrees[-1 - role]) * self.offered[-1 - role]
        negatives, rate = sample_by_odds(
            odds, self.settings.n_negative_samples, self.rng
        )
        place = np.full(self.graph.shape[role], -1)
        place[nodes] = np.arange(len(nodes))
        negative, node = entries(self.excluded[role], negatives)
        is_asked = place[node] >= 0

        listed, is_void = lists.candidates[nodes], lists.is_void[nodes]
        if len(self.graph.non_links) and not self.graph.rated:
            # They compete, and the teacher gives them nothing.
            drawn, has_none = self.non_link[role](nodes, _N_NON_LINKS)
            listed, is_void = np.hstack([listed, drawn]), np.hstack([is_void, has_none])
        links, has_none = self.link[role](nodes, _N_LINKS)
        weights = self.tensor(self.weights[role][nodes])
        indices = partial(self.tensor, dtype=torch.long)
        queries = RoleQueries(
            indices(nodes),
            indices(np.hstack([listed, links])),
            indices(negatives),
            (indices(place[node[is_asked]]), indices(negative[is_asked])),
            self.tensor(MASKED * is_void),
            self.tensor(-np.log(rate)),
            weights,
        )
        probabilities = self.tensor(lists.probabilities[nodes])
        return queries, probabilities, self.tensor(~has_none / _N_LINKS), weights
