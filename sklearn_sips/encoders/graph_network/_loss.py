"""The student's batches of scores, and their loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, softplus

# The weight of the real links in the loss, beside that of the teacher's lists.
_LINK_WEIGHT = 0.05
# So many gathered numbers stay in a processor's cache.
_IN_CACHE = 2**17


@dataclass(frozen=True)
class RoleQueries:
    """Query nodes in one role, with each one's `listed` nodes and shared `negatives`.

    The first of the `listed` compete with the negatives, in a softmax whose logits get
    the biases. The others are links, which should outrank them all. Some pairs of a
    node and a negative are `masked`. Each node has a `weight` in the penalty.
    """

    nodes: Tensor
    listed: Tensor
    negatives: Tensor
    masked: tuple[Tensor, Tensor]
    listed_bias: Tensor
    negative_bias: Tensor
    weight: Tensor


@dataclass(frozen=True)
class StudentBatch:
    roles: list[RoleQueries]

    def __len__(self) -> int:
        return len(self.roles[0].nodes)


@dataclass(frozen=True)
class SoftTargets:
    """For each role: the teacher's probabilities of the first of the listed, and the
    weights of the links and of the query nodes."""

    probabilities: list[Tensor]
    links: list[Tensor]
    nodes: list[Tensor]

    # No penalty goes by pairs.
    count = weight = 0.0


def products(
    queries: Tensor, keys: Tensor, listed: Tensor, shared: Tensor
) -> tuple[Tensor, Tensor]:
    """Each query's products with its own `listed` rows of the keys, and with those that
    are `shared`."""
    if keys.is_cpu:
        return _Products.apply(queries, keys, listed, shared)
    return _listed_products(queries, keys, listed), queries @ keys[shared].T


def _listed_products(queries: Tensor, keys: Tensor, listed: Tensor) -> Tensor:
    rows = keys.index_select(0, listed.view(-1)).unflatten(0, listed.shape)
    return torch.bmm(queries[:, None], rows.mT)[:, 0]


class _Products(torch.autograd.Function):
    """Autograd would keep a copy of each listed row, and take five times as long."""

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, listed: Tensor, shared: Tensor
    ) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(queries, keys, listed, shared)
        size = 1 + _IN_CACHE // (listed.shape[1] * keys.shape[1])
        parts = zip(queries.split(size), listed.split(size), strict=True)
        found = [_listed_products(own, keys, rows) for own, rows in parts]
        return torch.cat(found), queries @ keys[shared].T

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        queries, keys, listed, shared = (saved.detach() for saved in ctx.saved_tensors)
        of_listed, of_shared = gradients[0].contiguous(), gradients[1]
        starts = np.arange(len(listed) + 1) * listed.shape[1]
        by_key = sparse.csc_array(
            (of_listed.view(-1).numpy(), listed.view(-1).numpy(), starts),
            (len(keys), len(queries)),
        )
        of_queries = embedding_bag(
            listed, keys, mode="sum", per_sample_weights=of_listed
        )
        of_keys = torch.from_numpy(by_key @ queries.numpy())
        return (
            of_queries.addmm_(of_shared, keys[shared]),
            of_keys.index_add_(0, shared, of_shared.T @ queries),
            None,
            None,
        )


class DistillationLoss(nn.Module):
    """The cross-entropy to the teacher (Hinton et al., 2015), plus the softmax loss of
    the links."""

    def forward(
        self, scores: list[tuple[Tensor, Tensor, Tensor]], targets: SoftTargets
    ) -> Tensor:
        loss = scores[0][0].new_zeros(())
        for role, (listed, shared, links) in enumerate(scores):
            log_sum = torch.logaddexp(listed.logsumexp(1), shared.logsumexp(1))[:, None]
            wanted = targets.probabilities[role]
            each = (wanted * (log_sum - listed[:, : wanted.shape[1]])).sum(1)
            ranked = (softplus(log_sum - links) * targets.links[role]).sum(1)
            loss = loss + ((each + _LINK_WEIGHT * ranked) * targets.nodes[role]).mean()
        return loss
