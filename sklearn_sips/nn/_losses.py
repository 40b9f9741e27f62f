"""Losses that push h up on links and down on sampled or known non-links."""

from dataclasses import dataclass
from math import log

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

# Past this log-rate the Poisson loss grows linearly, so that it cannot overflow.
_MAX_LOG_RATE = 20.0


@dataclass(frozen=True)
class PairScores:
    """A model's scores for a batch of pairs.

    Attributes
    ----------
    pairs : Tensor of shape (n_pairs,)
        h of each pair.
    negatives : tuple of Tensor of shape (n_groups, n_negatives, group_size)
        For each role, h of each of the batch's nodes with the non-links sampled for
        its group. Draws that hit a link are hugely negative.
    ends : Tensor of shape (2, n_pairs)
        Where each pair's source and target are among those nodes, counted through
        all roles and groups.
    shares : tuple of Tensor of shape (n_groups, n_negatives, 1), default=None
        For each role, what each negative counts for, if they were not drawn uniformly.
    """

    pairs: Tensor
    negatives: tuple[Tensor, ...]
    ends: Tensor
    shares: tuple[Tensor, ...] | None = None


@dataclass(frozen=True)
class PairTargets:
    """What is known about a batch of pairs.

    Attributes
    ----------
    count : Tensor of shape (n_pairs,)
        A link's weight, or 0 for a known non-link.
    weight : Tensor of shape (n_pairs,)
        What each pair's loss is multiplied by.
    exposure : Tensor of shape (2, n_pairs), default=None
        For the Poisson loss: the inverse sampling rate of each end's non-links.
    """

    count: Tensor
    weight: Tensor
    exposure: Tensor | None = None


class LinkLoss(nn.Module):
    """Base class of losses: the weighted mean of a loss for each pair."""

    def forward(self, scores: PairScores, targets: PairTargets) -> Tensor:
        """The loss of a batch."""
        roles = (
            map(self.pool, scores.negatives)
            if scores.shares is None
            else map(self._weighted_pool, scores.negatives, scores.shares)
        )
        pooled = torch.cat([role.flatten() for role in roles])
        ends = pooled.index_select(0, scores.ends.flatten()).view(2, -1)
        return (self.each(scores, ends, targets) * targets.weight).mean()

    def pool(self, negatives: Tensor) -> Tensor:
        """Summarise each node's negatives, along axis -2, in one number."""
        raise NotImplementedError

    def _weighted_pool(self, negatives: Tensor, shares: Tensor) -> Tensor:
        return self.pool(negatives + shares.log())

    def each(self, scores: PairScores, pooled: Tensor, targets: PairTargets) -> Tensor:
        """The loss of each pair, given the pooled negatives of both its ends."""
        raise NotImplementedError


class SoftmaxLoss(LinkLoss):
    """−log(e^h / (e^h + Σ e^h⁻)), averaged over a link's two ends.

    A known non-link pays softplus(h − log mean e^h⁻): it should score below the
    sampled ones.
    """

    def pool(self, negatives: Tensor) -> Tensor:
        # The floor matters for a node linked to everything, which has no negatives.
        return negatives.logsumexp(-2).clamp(min=-1e3)

    def each(self, scores: PairScores, pooled: Tensor, targets: PairTargets) -> Tensor:
        margin = pooled - scores.pairs
        non_link = log(scores.negatives[0].shape[-2]) - margin
        return softplus(torch.where(targets.count > 0, margin, non_link)).mean(0)


class LogisticLoss(LinkLoss):
    """softplus(−h) + mean softplus(h⁻) for a link; softplus(h) for a known non-link."""

    def pool(self, negatives: Tensor) -> Tensor:
        return softplus(negatives).mean(-2)

    def _weighted_pool(self, negatives: Tensor, shares: Tensor) -> Tensor:
        return (softplus(negatives) * shares).mean(-2)

    def each(self, scores: PairScores, pooled: Tensor, targets: PairTargets) -> Tensor:
        h, is_link = scores.pairs, targets.count > 0
        return softplus(torch.where(is_link, -h, h)) + is_link * pooled.mean(0)


class PoissonLoss(LinkLoss):
    """The negative log-likelihood of w ~ Po(e^h): e^h − w h for each given pair.

    All other pairs have w = 0. Each end's mean e^h⁻ times its exposure estimates
    their share of the sum without bias, so e^h estimates the count.
    """

    def pool(self, negatives: Tensor) -> Tensor:
        return expected_count(negatives).mean(-2)

    def each(self, scores: PairScores, pooled: Tensor, targets: PairTargets) -> Tensor:
        if targets.exposure is None:
            raise ValueError("The Poisson loss needs targets with an exposure.")
        h = scores.pairs
        return (
            expected_count(h) - targets.count * h + (pooled * targets.exposure).sum(0)
        )


def expected_count(h: Tensor) -> Tensor:
    return h.clamp(max=_MAX_LOG_RATE).exp() * (1 + (h - _MAX_LOG_RATE).relu())
