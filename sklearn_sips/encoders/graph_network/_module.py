"""The torch module of the graph network's student."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from ...graph import Graph
from ...nn import MLPEncoder
from ...serving import MASKED
from ...training import Output
from ...utils._memory import check_memory
from ..base._forms import Form
from ..base._settings import Settings
from ..spectral._coordinates import ReducedFeatures
from ._loss import DistillationLoss, StudentBatch, products


class StudentEncoder(nn.Module):
    """One role's parameters of a `StudentMap`."""

    start: Tensor
    scale: Tensor
    unlinked: Tensor
    length: Tensor

    def __init__(
        self,
        n_nodes: int,
        n_inputs: int,
        n_outputs: int,
        n_features: int,
        settings: Settings,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.register_buffer("start", torch.zeros(n_inputs, n_outputs - 1))
        self.register_buffer("scale", torch.ones(()))
        self.offsets = nn.Parameter(torch.zeros(n_nodes, n_outputs))
        widths = settings.hidden_layer_sizes[0]
        self.layers = MLPEncoder(
            n_inputs,
            widths,
            n_outputs,
            activation=settings.activation,
            dropout=settings.dropout,
            skip=True,
            generator=generator,
        )
        with torch.no_grad():  # It adds nothing at first.
            self.layers.weights[0][:, -n_outputs:] = 0
            self.layers.weights[-1].zero_()
        if n_features:  # The map from features alone; its last row is the intercept.
            self.register_buffer("unlinked", torch.zeros(n_features + 1, n_outputs))
            self.register_buffer("length", torch.ones(()))


@dataclass(frozen=True)
class StudentInputs:
    """For one role's nodes: the starting [y, u], and the network's input."""

    start: Tensor
    x: Tensor | None


class StudentModule(nn.Module):
    criterion, betas = DistillationLoss, (0.8, 0.95)
    signs: Tensor

    def __init__(self, form: Form, encoders: list[StudentEncoder]) -> None:
        super().__init__()
        self.form, self.encoders = form, nn.ModuleList(encoders)
        self.register_buffer("signs", torch.ones(encoders[0].start.shape[1]))
        self.float()

    def outputs(self, inputs: tuple[StudentInputs, ...]) -> list[Tensor]:
        """[y, u] of each role's nodes."""
        found = []
        for encoder, own in zip(self.encoders, inputs, strict=True):
            assert isinstance(encoder, StudentEncoder)
            output = own.start + encoder.offsets
            found.append(output if own.x is None else output + encoder.layers(own.x))
        return found

    def query(self, outputs: Tensor) -> Tensor:
        """What multiplies another node's [y, u]. A node's own shift would cancel."""
        u = outputs[:, -1:]
        one = (
            torch.ones_like(u)
            if self.form.n_shift_columns
            else 1 + u / self.form.constant
        )
        return torch.cat([outputs[:, :-1] * self.signs, one], 1)

    def forward(self, batch: StudentBatch, inputs: tuple[StudentInputs, ...]) -> Output:
        outputs, scores = self.outputs(inputs), []
        penalty = outputs[0].new_zeros(())
        for role, own in enumerate(batch.roles):
            vectors, keys = outputs[role].index_select(0, own.nodes), outputs[-1 - role]
            queries, n = self.query(vectors), own.listed_bias.shape[1]
            listed, shared = products(queries, keys, own.listed, own.negatives)
            # The biases are constants, which no gradient depends on.
            shared.data.add_(own.negative_bias)
            shared.data[own.masked] = MASKED
            scores.append((listed[:, :n] + own.listed_bias, shared, listed[:, n:]))
            penalty = penalty + (vectors[:, :-1].square().sum(1) * own.weight).mean()
        return Output(scores, penalty.new_zeros(()), 0.0, penalty)


def build_student(
    form: Form,
    settings: Settings,
    graph: Graph,
    n_inputs: int,
    features: list[ReducedFeatures],
    seed: int = 0,
) -> StudentModule:
    generator = torch.Generator().manual_seed(seed)
    widths = {f.side: len(f.directions) for f in features}
    n_outputs = settings.n_components - (form.n_shift_columns == 2)
    # Weights with Adam's two moments, and each node's activations with their gradients.
    n_floats = sum(
        3 * sum(a * b for a, b in pairwise([n_inputs, *hidden, n_outputs]))
        + 2 * n * sum(hidden)
        for n, hidden in zip(
            graph.shape[: 2 - graph.symmetric],
            settings.hidden_layer_sizes,
            strict=False,
        )
    )
    check_memory(
        4 * n_floats,
        f"A graph network on {max(graph.shape):,} nodes",
        "Lower hidden_layer_sizes or n_components.",
    )
    encoders = [
        StudentEncoder(
            n,
            n_inputs,
            n_outputs,
            widths.get(role * graph.bipartite, 0),
            settings,
            generator,
        )
        for role, n in enumerate(graph.shape[: 2 - graph.symmetric])
    ]
    return StudentModule(form, encoders)
