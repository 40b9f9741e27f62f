"""Training batches for the spectral encoder: held-out pairs against negatives."""

from collections.abc import Iterator
from itertools import cycle, product
from math import log

import numpy as np
import torch
from torch import Tensor

from ...graph import relative
from ...nn import PairTargets
from ..base._settings import Settings
from ._folds import Fold, evenly_spaced
from ._module import QueryBatch

STEPS_PER_EPOCH = 10


class HiddenPairs(torch.utils.data.IterableDataset[tuple[QueryBatch, PairTargets]]):
    """Each step takes the next of the `folds`, or the other end of its pairs."""

    n_batches = STEPS_PER_EPOCH

    def __init__(
        self,
        folds: list[Fold],
        settings: Settings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.settings, self.rng, self.device = settings, rng, device
        self.turns = cycle(product(folds, (0, 1)))

    def __len__(self) -> int:
        return self.n_batches * self.settings.batch_size

    def __iter__(self) -> Iterator[tuple[QueryBatch, PairTargets]]:
        for _ in range(self.n_batches):
            yield self._batch(*next(self.turns))

    def _batch(self, fold: Fold, role: int) -> tuple[QueryBatch, PairTargets]:
        def tensor(array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.as_tensor(array, dtype=dtype, device=self.device)

        pairs = fold.held.pairs
        ends = np.stack([pairs.source, pairs.target]).astype(np.int64)
        if fold.held.rest.symmetric:
            ends = np.where(self.rng.random(len(pairs)) < 0.5, ends, ends[::-1])
        size = min(len(pairs), self.settings.batch_size)
        chosen = self.rng.choice(len(pairs), size, replace=False)
        nodes, partners = ends[role, chosen], ends[1 - role, chosen]
        pool = fold.pools[1 - role]
        at = evenly_spaced(
            len(pool.nodes), self.settings.n_negative_samples, self.rng.random()
        )
        node, negative = np.divmod(np.flatnonzero(pool.known(at, nodes)), len(at))
        is_link = pairs.is_link[chosen]
        weight = relative(pairs.sample_weight[chosen])
        parts = {role: nodes, 1 - role: np.r_[partners, pool.nodes[at]]}
        if fold.held.rest.symmetric:  # A step's time goes by the number of its parts.
            parts = {0: np.concatenate(list(parts.values()))}
        queries = QueryBatch(
            tensor(fold.basis.values),
            {role: fold.take(role, rows, tensor) for role, rows in parts.items()},
            (tensor(negative, torch.long), tensor(node, torch.long)),
            tensor(is_link * log(pool.n_linked / len(at))),
        )
        return queries, PairTargets(tensor(is_link), tensor(weight))
