"""Batches of typed links, and the module that scores them."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ...graph import Graph, relative
from ...nn import LookupEncoder, PairTargets, Similarity
from ...serving import MASKED
from ...training import Output
from ...utils._typing import Rows
from ..base._settings import Settings
from ._module import EmbeddingModule
from ._node_encoders import Features, NodeEncoder
from ._relations import transformed

# The share of the negatives that are drawn by their degree, and not uniformly.
_BY_DEGREE = 0.5
# The standard deviations at the start, and the relations' relative learning rate.
_NODE_STD, _RELATION_STD, _RELATION_RATE = 0.03, 0.5, 0.3


@dataclass(frozen=True)
class TypedBatch:
    """Links, each asked from both ends. `rows` are each side's distinct nodes, of which
    the first `n_negatives` are the negatives, and `ends` are positions among them.
    `correction` is the log of each negative's probability of being drawn."""

    rows: list[Tensor]
    n_negatives: list[int]
    correction: list[Tensor]
    ends: Tensor
    relation: Tensor
    step: int

    def __len__(self) -> int:
        return len(self.relation)


class TypedBatches(torch.utils.data.IterableDataset[tuple[TypedBatch, PairTargets]]):
    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.settings, self.rng, self.device, self.step = settings, rng, device, 0
        self.load(graph)

    def load(self, graph: Graph) -> None:
        links, self.graph = graph.triples, graph
        pairs = links + graph.rows[~graph.rows.is_link]
        self.ends = np.array(pairs.ends)
        self.relation = pairs.relations
        self.is_link = pairs.is_link
        weight = relative(pairs.sample_weight)
        weight[self.is_link] *= graph.triple_strengths
        self.weight, self.rates = weight, []
        self.n_batches = ceil(len(weight) / self.settings.batch_size)
        for degree in graph.degrees(links.source, links.target)[: 1 + graph.bipartite]:
            is_linked, size = degree > 0, self.settings.n_negative_samples
            share = _BY_DEGREE * degree / degree.sum()
            share += (1 - _BY_DEGREE) * is_linked / is_linked.sum()
            rate = (size * share).clip(max=1)
            self.rates.append(1.0 * is_linked if is_linked.sum() <= size else rate)

    def __len__(self) -> int:
        return len(self.weight)

    def __iter__(self) -> Iterator[tuple[TypedBatch, PairTargets]]:
        for at in np.array_split(self.rng.permutation(len(self)), self.n_batches):
            yield self._batch(at)

    def _batch(self, at: Rows) -> tuple[TypedBatch, PairTargets]:
        def tensor(array: np.ndarray, dtype: torch.dtype = torch.long) -> Tensor:
            return torch.as_tensor(array, dtype=dtype, device=self.device)

        ends, rows, corrections = self.ends[:, at], [], []
        for side, rate in enumerate(self.rates):
            own = ends[side : side + 1] if len(self.rates) == 2 else ends
            is_drawn = self.rng.random(len(rate), np.float32) < rate
            is_drawn[rate.argmax()] |= not is_drawn.any()
            negatives = np.flatnonzero(is_drawn)
            others = np.unique(own[~is_drawn[own]])
            own[:] = np.where(
                is_drawn[own],
                negatives.searchsorted(own),
                len(negatives) + others.searchsorted(own),
            )
            rows.append(tensor(np.r_[negatives, others]))
            corrections.append(tensor(np.log(rate[negatives]), torch.float32))
        self.step += 1
        sizes = list(map(len, corrections))
        batch = TypedBatch(
            rows, sizes, corrections, tensor(ends), tensor(self.relation[at]), self.step
        )
        both = (
            tensor(np.tile(a[at], 2), torch.float32)
            for a in (self.is_link, self.weight)
        )
        return batch, PairTargets(*both)


class _LogSumExp(torch.autograd.Function):
    """log Σ e^(h − correction) along each row, without the `masked` entries. It makes
    one copy of the matrix, where torch's own operations would make five."""

    @staticmethod
    def forward(
        ctx: Any, h: Tensor, correction: Tensor, masked: tuple[Tensor, Tensor]
    ) -> Tensor:
        shares = (h - correction).index_put_(masked, h.new_tensor(MASKED))
        top = shares.amax(1, keepdim=True)
        total = shares.sub_(top).clamp_(min=-60).exp_().sum(1, keepdim=True)
        ctx.shares, ctx.total = shares, total
        return (top + total.log())[:, 0]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return ctx.shares.mul_(gradients[0][:, None] / ctx.total), None, None


class QuerySoftmax(nn.Module):
    """−log(e^h / (e^h + Σ e^h⁻)) for a link, and softplus(h − log mean e^h⁻) for a
    known non-link. `scores` are h, that log of a sum, and the log of its terms."""

    def forward(
        self, scores: tuple[Tensor, Tensor, float], targets: PairTargets
    ) -> Tensor:
        margin = scores[1] - scores[0]
        loss = softplus(torch.where(targets.count > 0, margin, scores[2] - margin))
        return (loss * targets.weight).mean()


class TypedModule(EmbeddingModule):
    """h(T_r(y_i), y_j). Row 2r of `relations` is T_r, and row 2r + 1 its reverse."""

    criterion = QuerySoftmax
    #: No momentum: a node with few links takes few steps, and cannot wait for it.
    betas = 0.0, 0.99

    def __init__(
        self,
        encoders: list[NodeEncoder],
        similarity: Similarity,
        n_relations: int,
        k: int,
        seed: int,
    ) -> None:
        super().__init__(encoders, similarity)
        self.float()
        generator = torch.Generator().manual_seed(seed)
        self.relations = LookupEncoder(
            2 * n_relations, 3 * k, std=_RELATION_STD, generator=generator
        ).float()
        with torch.no_grad():
            self.relations.table[:, 2 * k :] = 0
            for encoder in self.encoders:
                if isinstance(network := encoder.network, LookupEncoder):
                    network.table.normal_(0, _NODE_STD, generator=generator)

    def relative_rates(
        self, has_features: bool, shared: float = 1.0
    ) -> dict[str, float]:
        rates = super().relative_rates(has_features, shared)
        return rates | {"relations.table": _RELATION_RATE * rates["relations.table"]}

    def forward(self, batch: TypedBatch, features: Features) -> Output:  # type: ignore[override]
        similarity, scores, penalties = self.similarity, [], []
        encoded = [
            self._encode(
                self.role(i),
                rows,
                features[i],
                True if features[i] is None else batch.step % 2 == 0,
            )
            for i, rows in enumerate(batch.rows)
        ]
        sides = encoded[0], encoded[-1]
        ends = [
            side[0].index_select(0, e)
            for side, e in zip(sides, batch.ends, strict=True)
        ]
        penalty = sum(
            side[1].index_select(0, e)
            for side, e in zip(sides, batch.ends, strict=True)
        )
        relations, which = batch.relation.unique(return_inverse=True)
        for role in (0, 1):
            other, partner = -1 if role == 0 else 0, batch.ends[1 - role]
            parameters = self.relations(2 * relations + role).index_select(0, which)
            output = transformed(torch, ends[role], parameters)
            query, n = similarity.project(output), batch.n_negatives[other]
            negatives = similarity.pairwise(query, sides[other][0][:n]).float()
            # The partner is no negative of its own link.
            at = torch.nonzero(partner < n)[:, 0]
            pooled = _LogSumExp.apply(
                negatives, batch.correction[other], (at, partner[at])
            )
            scores.append(
                torch.stack([similarity(query, ends[1 - role]).float(), pooled])
            )
            penalties.append(penalty / 2 + similarity.penalty(output))
        log_size = float(batch.correction[-1].neg().logsumexp(0))
        return Output((*torch.cat(scores, 1), log_size), torch.cat(penalties), 0.0, 0.0)
