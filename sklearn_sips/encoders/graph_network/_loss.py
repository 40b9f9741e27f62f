"""The student's batches of scores, and their loss."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ...neighborhood import add_listed_gradients, listed_products

# The weight of the real links in the loss, beside that of the teacher's lists.
_LINK_WEIGHT = 0.05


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
    return (keys[listed] @ queries[..., None])[..., 0], queries @ keys[shared].T


class _Products(torch.autograd.Function):
    """Autograd would keep a copy of each listed row, and take ten times as long."""

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, listed: Tensor, shared: Tensor
    ) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(queries, keys, listed, shared)
        found = listed_products(*(t.numpy() for t in (queries, keys, listed)))
        return torch.from_numpy(found), queries @ keys[shared].T

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        queries, keys, listed, shared = (saved.detach() for saved in ctx.saved_tensors)
        of_listed, of_shared = gradients
        of_queries, of_keys = of_shared @ keys[shared], torch.zeros_like(keys)
        tensors = queries, keys, listed, of_listed, of_queries, of_keys
        add_listed_gradients(*(t.numpy() for t in tensors))
        of_keys.index_add_(0, shared, of_shared.T @ queries)
        return of_queries, of_keys, None, None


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
