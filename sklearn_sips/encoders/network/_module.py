"""The torch module that skorch trains: an encoder for each role, and a similarity."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ...nn import PairScores, Similarity
from ...serving import MASKED
from ...training import Output
from ._batches import Batch, RoleBatch
from ._node_encoders import DeviceFeatures, Features, NodeEncoder, layer_rates
from ._placement import OFFSET_PENALTY


class EmbeddingModule(nn.Module):
    """Scores a batch. An undirected graph has one encoder, the others two."""

    def __init__(self, encoders: list[NodeEncoder], similarity: Similarity) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)
        self.similarity = similarity

    def role(self, index: int) -> NodeEncoder:
        """The encoder of the sources (0) or the targets (1)."""
        encoder = self.encoders[index % len(self.encoders)]
        assert isinstance(encoder, NodeEncoder)
        return encoder

    def draw_from(self, generator: torch.Generator | None) -> None:
        for role in (0, 1):
            self.role(role).draw_from(generator)

    def relative_rates(
        self, has_features: bool, shared: float = 1.0
    ) -> dict[str, float]:
        """Each parameter's learning rate, by name, relative to ``learning_rate_init``.

        That rate is the networks' if there are features, and the tables' otherwise. A
        layer's weight moves every node at once, so takes smaller steps than a table's.
        All but the tables' rates are multiplied by `shared`.
        """
        table, layer = (10.0, 1.0) if has_features else (1.0, 0.1)
        layer *= shared
        # A similarity's offset has far to go. Its weights would flip signs that fast.
        rates = dict.fromkeys(self.parameters(), table) | layer_rates(
            self.similarity, layer
        )
        rates |= {p: table * shared for p in self.similarity.parameters() if not p.ndim}
        for role in (0, 1):
            rates |= self.role(role).relative_rates(table, layer)
        return {name: rates[p] for name, p in self.named_parameters()}

    def forward(self, batch: Batch, features: Features) -> Output:
        # Every other step goes without the offsets, so that the network learns to
        # stand alone, as it must for nodes that it has not seen.
        with_offsets = batch.step % 2 == 0
        encoded = [
            self._encode(self.role(i), role.rows, features[i], with_offsets)
            for i, role in enumerate(batch.roles)
        ]
        (sources, source_penalty), (targets, target_penalty) = encoded[0], encoded[-1]
        source, target = batch.ends
        pairs = self.similarity(
            sources.index_select(0, source), targets.index_select(0, target)
        )
        penalty = source_penalty.index_select(0, source) + target_penalty.index_select(
            0, target
        )

        # The last role's nodes are targets, against sampled sources. In an undirected
        # graph h is symmetric, so that covers both ends of every pair.
        last = batch.roles[-1]
        scores = self.similarity.pairwise(
            _drawn(sources, last), _grouped(targets, last)
        )
        negatives, ends = [_mask(scores, last)], batch.ends
        if len(batch.roles) == 2:
            first = batch.roles[0]
            scores = self.similarity.pairwise(
                _grouped(sources, first), _drawn(targets, first)
            )
            negatives.insert(0, _mask(scores.mT, first))
            ends = torch.stack(
                [source, target + len(first.negatives) * first.group_size]
            )
        node_loss: Tensor | float = 0.0
        node_penalty: Tensor | float = 0.0
        for i, role in enumerate(batch.roles):
            if role.one_sided is not None and role.one_sided.any():
                # Each counts as much as a node with the average number of links.
                other = batch.roles[1 - i]
                at = other.negatives.flatten()[role.one_sided]
                weight = 0.5 / len(role.one_sided)
                share = (
                    1
                    if other.shares is None
                    else other.shares.flatten()[role.one_sided]
                )
                against = negatives[i][at // role.group_size, :, at % role.group_size]
                pushed = softplus(against)
                if role.shares is not None:
                    pushed = pushed * role.shares[at // role.group_size, :, 0]
                node_loss = node_loss + weight * (share * pushed.mean(1)).sum()
                node_penalty = node_penalty + weight * (share * encoded[i][1][at]).sum()
        shares = tuple(role.shares for role in batch.roles if role.shares is not None)
        found = PairScores(pairs.float(), tuple(negatives), ends, shares or None)
        return Output(found, penalty / 2, node_loss, node_penalty)

    def _encode(
        self,
        encoder: NodeEncoder,
        rows: Tensor,
        features: DeviceFeatures | None,
        with_offsets: bool,
    ) -> tuple[Tensor, Tensor]:
        output = encoder(rows, features)
        if encoder.offsets is None or not with_offsets:
            return self.similarity.project(output), self.similarity.penalty(output)
        offsets = encoder.offsets(rows)
        output = output + offsets
        penalty = self.similarity.penalty(
            output
        ) + OFFSET_PENALTY * self.similarity.penalty(offsets)
        return self.similarity.project(output), penalty


def _drawn(vectors: Tensor, role: RoleBatch) -> Tensor:
    return vectors.index_select(0, role.negatives.flatten()).unflatten(
        0, role.negatives.shape
    )


def _grouped(vectors: Tensor, role: RoleBatch) -> Tensor:
    n_groups = len(role.negatives)
    missing = n_groups * role.group_size - len(vectors)
    if missing > 0:
        vectors = torch.cat([vectors, vectors[:1].detach().expand(missing, -1)])
    return vectors[: n_groups * role.group_size].view(n_groups, role.group_size, -1)


def _mask(scores: Tensor, role: RoleBatch) -> Tensor:
    return (
        scores.float().flatten().index_fill(0, role.masked, MASKED).view(scores.shape)
    )
