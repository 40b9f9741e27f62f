"""Training batches for the spectral encoder: held-out pairs against negatives."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, product
from math import log
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..encoders import Basis, Coordinates, Settings
from ..graph import Graph, HoldOut, NodeIndex, Rows, entries, relative
from ..nn import PairTargets
from ._module import QueryBatch

_STEPS_PER_EPOCH = 10


@dataclass(frozen=True)
class Fold:
    """Held-out pairs, and all nodes' coordinates in the rest of the graph."""

    held: HoldOut
    basis: Basis
    coordinates: list[Coordinates]


class HiddenPairs(torch.utils.data.IterableDataset[tuple[QueryBatch, PairTargets]]):
    """Each step takes the next of the `folds`, or the other end of its pairs."""

    n_batches = _STEPS_PER_EPOCH

    def __init__(
        self,
        graph: Graph,
        folds: list[Fold],
        settings: Settings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.graph, self.settings, self.rng, self.device = graph, settings, rng, device
        self.turns = cycle(product(folds, (0, 1)))
        self.pools = [np.flatnonzero(linked) for linked in graph.linked]

    def __len__(self) -> int:
        return self.n_batches * self.settings.batch_size

    def __iter__(self) -> Iterator[tuple[QueryBatch, PairTargets]]:
        for _ in range(self.n_batches):
            yield self._batch(*next(self.turns))

    def _batch(self, fold: Fold, role: int) -> tuple[QueryBatch, PairTargets]:
        def sample(n: int, size: int) -> Rows:
            return self.rng.choice(n, min(n, size), replace=False)

        def tensor(array: Any, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.as_tensor(array, dtype=dtype, device=self.device)

        pairs = fold.held.pairs
        ends = np.stack([pairs.source, pairs.target]).astype(np.int64)
        if self.graph.symmetric:
            ends = np.where(self.rng.random(len(pairs)) < 0.5, ends, ends[::-1])
        chosen = sample(len(pairs), self.settings.batch_size)
        nodes, partners = ends[role, chosen], ends[1 - role, chosen]
        pool = self.pools[1 - role]
        negatives = pool[sample(len(pool), self.settings.n_negative_samples)]
        # From the negatives' side: they are uniform, while the nodes are mostly hubs.
        columns, linked = entries(self.graph.neighbors[1 - role], negatives)
        distinct, which = np.unique(nodes, return_inverse=True)
        rows = NodeIndex(distinct).find(linked)
        excluded = np.zeros((len(distinct), len(negatives)), dtype=bool)
        excluded[rows[rows >= 0], columns[rows >= 0]] = True
        if not self.graph.bipartite:
            excluded |= distinct[:, None] == negatives
        node, negative = np.divmod(np.flatnonzero(excluded[which]), len(negatives))
        is_link = fold.held.is_link[chosen]
        weight = relative(pairs.sample_weight[chosen])
        sides = fold.coordinates[0], fold.coordinates[-1]
        queries = QueryBatch(
            tensor(fold.basis.values),
            role,
            sides[role].take(nodes, tensor),
            sides[1 - role].take(np.r_[partners, negatives], tensor),
            (tensor(negative, torch.long), tensor(node, torch.long)),
            tensor(is_link * log(len(pool) / len(negatives))),
        )
        return queries, PairTargets(tensor(is_link), tensor(weight))
