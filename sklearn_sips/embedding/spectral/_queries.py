"""Training batches for the spectral encoder: hidden pairs, against sampled rivals."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, product
from math import log
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...graph import Graph, Mask, NodeIndex, Pairs, Rows, entries, relative
from ...nn import PairTargets
from .._settings import Settings
from ._coordinates import Basis, Coordinates
from ._filter import Queries

_STEPS_PER_EPOCH = 10


@dataclass(frozen=True)
class Hiding:
    """Hidden links and known non-links, and all nodes' coordinates without them."""

    pairs: Pairs
    is_link: Mask
    rest: Graph
    basis: Basis
    coordinates: list[Coordinates]


class HiddenPairs(torch.utils.data.IterableDataset[tuple[Queries, PairTargets]]):
    """Each step takes the next of the `hidings`, or the other end of its pairs."""

    n_batches = _STEPS_PER_EPOCH

    def __init__(
        self,
        graph: Graph,
        hidings: list[Hiding],
        settings: Settings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.graph, self.settings, self.rng, self.device = graph, settings, rng, device
        self.turns = cycle(product(hidings, (0, 1)))
        self.pools = [np.flatnonzero(linked) for linked in graph.linked]

    def __len__(self) -> int:
        return self.n_batches * self.settings.batch_size

    def __iter__(self) -> Iterator[tuple[Queries, PairTargets]]:
        for _ in range(self.n_batches):
            yield self._batch(*next(self.turns))

    def _batch(self, hiding: Hiding, role: int) -> tuple[Queries, PairTargets]:
        def sample(n: int, size: int) -> Rows:
            return self.rng.choice(n, min(n, size), replace=False)

        def tensor(array: Any, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.as_tensor(array, dtype=dtype, device=self.device)

        pairs = hiding.pairs
        ends = np.stack([pairs.source, pairs.target]).astype(np.int64)
        if self.graph.symmetric:
            ends = np.where(self.rng.random(len(pairs)) < 0.5, ends, ends[::-1])
        chosen = sample(len(pairs), self.settings.batch_size)
        nodes, partners = ends[role, chosen], ends[1 - role, chosen]
        pool = self.pools[1 - role]
        rivals = pool[sample(len(pool), self.settings.n_negative_samples)]
        # From the rivals' side: they are uniform, while the nodes are mostly hubs.
        columns, linked = entries(self.graph.neighbors[1 - role], rivals)
        distinct, which = np.unique(nodes, return_inverse=True)
        rows = NodeIndex(distinct).find(linked)
        barred = np.zeros((len(distinct), len(rivals)), dtype=bool)
        barred[rows[rows >= 0], columns[rows >= 0]] = True
        if not self.graph.bipartite:
            barred |= distinct[:, None] == rivals
        node, rival = np.divmod(np.flatnonzero(barred[which]), len(rivals))
        is_link = hiding.is_link[chosen]
        weight = relative(pairs.sample_weight[chosen])
        sides = hiding.coordinates[0], hiding.coordinates[-1]
        queries = Queries(
            tensor(hiding.basis.values),
            role,
            sides[role].take(nodes, self.device),
            sides[1 - role].take(np.r_[partners, rivals], self.device),
            (tensor(rival, torch.long), tensor(node, torch.long)),
            tensor(is_link * log(len(pool) / len(rivals))),
        )
        return queries, PairTargets(tensor(is_link), tensor(weight))
