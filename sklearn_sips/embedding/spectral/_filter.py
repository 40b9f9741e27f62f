"""What the spectral encoder learns: a filter of the eigenvalues, and a network."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ...nn import CSIPS, IPDS, IPS, SIPS, WIPS, MLPEncoder, PairScores
from ..training import MASKED, Output
from ._coordinates import N_COUNTS, N_ROUNDS, Coordinates

# The knots of the filter for each sign of λ, spread evenly over the sizes in use.
_N_KNOTS = 5
_FIRST_SCALE = 2.5


@dataclass(frozen=True)
class Form:
    """How a similarity holds Σ f(λ) z z′ + u + u′: whether f may be negative, and in
    how many columns it has the shift u."""

    signed: bool
    n_shift_columns: int


FORMS: dict[type, Form] = {
    IPS: Form(False, 0),
    CSIPS: Form(False, 0),
    SIPS: Form(False, 1),
    IPDS: Form(True, 2),
    WIPS: Form(True, 2),
}


class SpectralFilter(nn.Module):
    """The weight f(λ) of each column, piecewise linear in λ."""

    def __init__(self, signed: bool) -> None:
        super().__init__()
        self.signed = signed
        self.knots = nn.Parameter(torch.tensor([[0.3], [1.0]]).repeat(1, _N_KNOTS))

    def forward(self, values: Tensor) -> Tensor:
        size = values.abs()
        low = size[size > 0].min() if size.any() else 0.0
        place = (size - low) / (size.amax() - low + 1e-3) * (_N_KNOTS - 1)
        nearness = (
            1 - (place[:, None] - torch.arange(_N_KNOTS, device=size.device)).abs()
        )
        weights = (nearness.relu() * self.knots[(values > 0).long()]).sum(1)
        return weights if self.signed else weights.abs()


class NodeNetwork(nn.Module):
    """From a node's counts: the length of each block of its vector, and its shift.

    It also learns how much of each round of averaging goes into the features.
    """

    def __init__(
        self,
        n_contents: int,
        widths: tuple[int, ...],
        activation: str,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.layers = MLPEncoder(
            N_COUNTS + 2,
            widths,
            n_contents + 2,
            activation=activation,
            generator=generator,
        )
        with torch.no_grad():
            self.layers.weights[0].mul_(4)
            self.layers.biases[0].zero_()
            self.layers.weights[-1].zero_()
        self.rounds = nn.Parameter(torch.zeros(n_contents, 1 + N_ROUNDS))

    def forward(self, nodes: Coordinates) -> tuple[Tensor, Tensor]:
        """The vectors, before the filter, and the shifts."""
        blocks = [nodes.spectral]
        for shares, content in zip(self.rounds.softmax(1), nodes.contents, strict=True):
            blocks.append(torch.einsum("r,nrk->nk", shares, content))
        lengths = [torch.linalg.vector_norm(b, dim=1, keepdim=True) for b in blocks]
        is_linked = (nodes.counts[:, :2].sum(1, keepdim=True) > 0).to(
            nodes.counts.dtype
        )
        inputs = torch.cat(
            [
                nodes.counts - 1.5,
                is_linked * (lengths[0] + 1e-4).log() + 2,
                2 - 2 * is_linked,
            ],
            1,
        )
        output = self.layers(inputs / 2)
        scales = _FIRST_SCALE * output[:, 1:].clamp(max=5).exp()
        scaled = [
            b * (scales[:, [i]] / (lengths[i] + 1e-9)) for i, b in enumerate(blocks)
        ]
        return torch.cat(scaled, 1), 3 * output[:, 0] + nodes.counts[:, 0] / 2


@dataclass(frozen=True)
class Queries:
    """Pairs, as a node that asks in `role` and its partner, against shared rivals.

    `others` are the partners and then the rivals. `masked` marks the (rival, node) that
    are no non-links. `correction` makes up for the rivals' being only a sample.
    """

    values: Tensor
    role: int
    nodes: Coordinates
    others: Coordinates
    masked: tuple[Tensor, Tensor]
    correction: Tensor

    def __len__(self) -> int:
        return len(self.correction)


class SpectralModule(nn.Module):
    """Scores a batch. An undirected graph has one network, the others two."""

    def __init__(self, form: Form, networks: list[NodeNetwork]) -> None:
        super().__init__()
        self.form = form
        self.filter = SpectralFilter(form.signed)
        self.networks = nn.ModuleList(networks)

    def encode(self, role: int, nodes: Coordinates) -> tuple[Tensor, Tensor]:
        vectors, shifts = self.networks[role % len(self.networks)](nodes)
        return vectors, shifts * bool(self.form.n_shift_columns)

    def weights(self, values: Tensor, n_columns: int) -> Tensor:
        """The filter, and then 1 for each column of features."""
        return torch.cat(
            [self.filter(values), values.new_ones(n_columns - len(values))]
        )

    def forward(self, batch: Queries, features: Any = None) -> Output:
        own, _ = self.encode(batch.role, batch.nodes)
        other, shift = self.encode(1 - batch.role, batch.others)
        own, n = own * self.weights(batch.values, own.shape[1]), len(batch)
        pairs = (own * other[:n]).sum(1) + shift[:n] - batch.correction
        # The asking node's own shift is the same in all its scores, and so cancels.
        rivals = torch.addmm(shift[n:, None], other[n:], own.T)
        rivals = rivals.index_put_(batch.masked, rivals.new_tensor(MASKED))
        ends = torch.arange(n, device=own.device).expand(2, n)
        return Output(
            PairScores(pairs, (rivals[None],), ends), pairs.new_zeros(n), 0.0, 0.0
        )
