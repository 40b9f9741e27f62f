"""The torch module that holds what the spectral encoder learns."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...graph import Graph
from ...nn import MLPEncoder, PairScores
from ...serving import MASKED
from ...training import Output
from ..base._forms import Form
from ..base._settings import Settings
from ._coordinates import N_COUNTS, N_ROUNDS, Coordinates
from ._map import N_KNOTS, SpectralMap

# The loss cannot see a constant in all shifts, so Adam would move that by rounding
# errors alone. This penalty on their mean holds it.
_CENTERING = 1e-3


@dataclass(frozen=True)
class QueryBatch:
    """Pairs, each a query node and its partner, against shared negatives.

    `nodes` are the query nodes, the partners and then the negatives, in a part for
    each role: one part, if the graph has one. `masked` marks the (negative, node) that
    are links. `correction` is the log of the negatives' sampling rate.
    """

    values: Tensor
    nodes: dict[int, Coordinates]
    masked: tuple[Tensor, Tensor]
    correction: Tensor

    def __len__(self) -> int:
        return len(self.correction)


class SpectralModule(nn.Module):
    """The parameters of a `SpectralMap`: a filter, and a network for each role."""

    def __init__(
        self,
        form: Form,
        settings: Settings,
        n_roles: int,
        n_blocks: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.form, self.activation = form, settings.activation
        knots = nn.Parameter(torch.tensor([[0.3], [1.0]]).repeat(1, N_KNOTS))
        self.filter = nn.ParameterDict({"knots": knots})
        self.networks = nn.ModuleList()
        for widths in settings.hidden_layer_sizes[:n_roles]:
            network = nn.Module()
            network.layers = layers = MLPEncoder(
                N_COUNTS + 2,
                widths,
                n_blocks + 2,
                activation=self.activation,
                generator=generator,
            )
            with torch.no_grad():
                layers.weights[0].mul_(4)
                layers.biases[0].zero_()
                layers.weights[-1].zero_()
            network.rounds = nn.Parameter(torch.zeros(n_blocks, 1 + N_ROUNDS))
            self.networks.append(network)
        self.float()

    def forward(self, batch: QueryBatch, features: object = None) -> Output:
        learnt = SpectralMap(
            dict(self.named_parameters()), self.form, self.activation, torch
        )
        parts = [learnt.encode(*part) for part in batch.nodes.items()]
        vectors, shifts = map(torch.cat, zip(*parts, strict=True))
        n, n_features = len(batch), vectors.shape[1] - len(batch.values)
        sizes = [n, n, len(vectors) - 2 * n]
        own, partners, others = vectors.split(sizes)
        _, shift, others_shift = shifts.split(sizes)
        own = own * nn.functional.pad(
            learnt.filter(batch.values), (0, n_features), value=1.0
        )
        pairs = (own * partners).sum(1) + shift - batch.correction
        # The query node's own shift is the same in all its scores, and so cancels.
        negatives = torch.addmm(others_shift[:, None], others, own.T)
        negatives = negatives.index_put_(batch.masked, negatives.new_tensor(MASKED))
        ends = torch.arange(n, device=own.device).expand(2, n)
        scores = PairScores(pairs, (negatives[None],), ends)
        drift = _CENTERING * others_shift.mean().square()
        return Output(scores, pairs.new_zeros(n), drift, 0.0)


def build_spectral(
    form: Form, settings: Settings, graph: Graph, n_blocks: int, seed: int = 0
) -> SpectralModule:
    """A fresh module, for `n_blocks` sides with features."""
    generator = torch.Generator().manual_seed(seed)
    return SpectralModule(form, settings, 2 - graph.symmetric, n_blocks, generator)
