"""Training on a few new pairs, at a cost and with an effect that follow their number.

Only the vectors of their ends move. These are trained on all their own pairs. The rest
of the graph, which pushes them away, is there as a weighted sample, so the gradient is
that of the whole loss.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import torch
from skorch import NeuralNet

from ...graph import EdgeList, Graph, LinkTable, PairSet, split_keys
from ...training import RunCallback
from ...utils._typing import Floats, Mask, Rows
from ...utils._validation import resolved
from ..base._encoder import Task
from ..base._settings import Settings

# From this share of the graph on, new pairs are worth a pass over all of it.
_LARGE_SHARE = 0.25
# A node moves for certain if one in this many of its pairs is new. A hub moves with a
# probability in proportion, which bounds the old pairs trained on for each new one.
_MAX_OLD_PER_NEW = 20
_MIN_BACKGROUND = 512


@dataclass(frozen=True)
class LocalUpdate:
    """The nodes of each side that may move, and the `share` of pairs that is new."""

    movable: tuple[Mask, Mask]
    share: float
    seed: int

    @classmethod
    def on(
        cls, graph: Graph, edges: EdgeList, rng: np.random.Generator
    ) -> "LocalUpdate | None":
        """The update for `edges`, which are in `graph`; or None, if they are many."""
        pairs = graph.links + graph.non_links
        ends = graph.numbered(edges).ends
        new = split_keys(PairSet.of(*ends, symmetric=graph.symmetric).keys)
        if (share := len(new[0]) / len(pairs)) >= _LARGE_SHARE:
            return None
        counts = graph.degrees(*new), graph.degrees(pairs.source, pairs.target)
        movable = [
            _MAX_OLD_PER_NEW * n_new > n_all * rng.random(len(n_all))
            for n_new, n_all in zip(*counts, strict=True)
        ]
        return cls(
            (movable[0], movable[graph.bipartite]), share, int(rng.integers(2**31))
        )

    def sample(self, pairs: LinkTable) -> tuple[Rows, Floats]:
        """The pairs to train on, and their inverse sampling rates."""
        near = self.movable[0][pairs.source] | self.movable[1][pairs.target]
        own, others = np.flatnonzero(near), np.flatnonzero(~near)
        size = min(len(others), max(len(own), _MIN_BACKGROUND))
        drawn = np.random.default_rng(self.seed).choice(others, size, replace=False)
        counts = np.r_[np.ones(len(own)), np.full(size, len(others) / max(size, 1))]
        return np.r_[own, drawn], counts


class FreezeRows(RunCallback):
    """Drops the gradients of all table rows but the movable ones of each role."""

    def __init__(self, local: LocalUpdate, device: torch.device) -> None:
        self.movable = [torch.tensor(m, device=device) for m in local.movable]

    def on_grad_computed(self, net: NeuralNet, **kwargs: object) -> None:
        for encoder, movable in zip(net.module_.encoders, self.movable, strict=False):
            for table in encoder.node_tables():
                if table.grad is not None:
                    table.grad = grad = table.grad.coalesce()
                    grad.values().mul_(movable[grad.indices()[0], None])


def for_added_pairs(task: Task, *, is_local: bool) -> Settings:
    """A short run over the whole graph, or many steps on a small part of it."""
    old, given = task.settings, task.given
    epochs, size = (40, 4096) if is_local else (ceil(old.max_iter / 4), old.batch_size)
    rate = old.learning_rate / (4 if task.data.graph.typed else 1)
    return replace(
        old,
        max_iter=resolved(given.max_iter, epochs),
        batch_size=resolved(given.batch_size, size),
        learning_rate=resolved(given.learning_rate_init, rate),
    )
