"""Encoders: from a node's row number, or its features, to K numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": torch.positive,
    "logistic": torch.sigmoid,
    "relu": torch.relu,
    "tanh": torch.tanh,
}


def _normal(n: int, m: int, std: float, generator: torch.Generator | None) -> Tensor:
    values = torch.empty(n, m, dtype=torch.float32).normal_(0, std, generator=generator)
    return nn.Parameter(values.to(torch.get_default_dtype()))


@dataclass(frozen=True)
class SparseRows:
    """The rows of a sparse matrix, in CSR form.

    Attributes
    ----------
    indptr : Tensor of shape (n_rows + 1,)
        Where each row starts in `indices` and `data`.
    indices : Tensor of shape (n_entries,)
        The column of each entry.
    data : Tensor of shape (n_entries,)
        The value of each entry.
    """

    indptr: Tensor
    indices: Tensor
    data: Tensor


class LookupEncoder(nn.Module):
    """A table with one vector per node. Its gradient is row-sparse.

    Parameters
    ----------
    n_nodes : int
        The number of rows.
    n_components : int
        The length of each vector.
    std : float, default=0.1
        The standard deviation of the initial entries.
    generator : torch.Generator, default=None
        Draws the initial entries.
    """

    def __init__(
        self,
        n_nodes: int,
        n_components: int,
        *,
        std: float = 0.1,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.table = _normal(n_nodes, n_components, std, generator)

    def forward(self, rows: Tensor) -> Tensor:
        """The vectors of these rows."""
        return embedding(rows, self.table, sparse=True)


class MLPEncoder(nn.Module):
    """A multi-layer perceptron, whose first layer keeps sparse input sparse.

    Parameters
    ----------
    n_inputs : int
        The number of features. Their rows should have a length near 1.
    hidden_layer_sizes : sequence of int
        The width of each hidden layer; none gives a linear map.
    n_components : int
        The length of the output.
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        The hidden layers' activation.
    dropout : float, default=0.0
        The share of hidden units and of sparse inputs dropped in training.
    skip : bool, default=False
        Whether to add a linear map of the input to the hidden layers' output.
    generator : torch.Generator, default=None
        Draws the initial weights and, on the input's device, the dropout masks.
    """

    def __init__(
        self,
        n_inputs: int,
        hidden_layer_sizes: Sequence[int],
        n_components: int,
        *,
        activation: str = "relu",
        dropout: float = 0.0,
        skip: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.activation = activation
        self.dropout = dropout
        self.generator = generator
        self.n_direct = n_components if skip and hidden_layer_sizes else 0
        first, *rest = widths = [*hidden_layer_sizes, n_components]
        # Beside a direct path the hidden layers start small, and add what it lacks.
        # Alone, they start with all units active, or the first steps would kill many.
        std, last_gain = (0.02, 0.1) if skip else (0.1, 0.7)
        bias = 1.0 if activation == "relu" and not skip else 0.0
        weights = [_normal(n_inputs, first + self.n_direct, std, generator)]
        for depth, (n, m) in enumerate(pairwise(widths), 1):
            gain = last_gain if depth == len(rest) else 1.0
            weights.append(_normal(n, m, gain * (2 / n) ** 0.5, generator))
        self.weights = nn.ParameterList(weights)
        hidden_biases = [torch.full((width,), bias) for width in hidden_layer_sizes]
        self.biases = nn.ParameterList([*hidden_biases, torch.zeros(n_components)])

    def forward(self, inputs: Tensor | SparseRows) -> Tensor:
        """Encode dense rows, sparse rows, or integers that stand for one-hot rows."""
        first, *weights = self.weights
        if isinstance(inputs, SparseRows):
            x = embedding_bag(
                inputs.indices,
                first,
                inputs.indptr,
                mode="sum",
                per_sample_weights=self._drop(inputs.data),
                include_last_offset=True,
            )
        elif inputs.is_floating_point():
            x = inputs @ first
        else:
            x = embedding(inputs, first, sparse=True)
        x, direct = x.split([len(self.biases[0]), self.n_direct], dim=1)
        activate = ACTIVATIONS[self.activation]
        *hidden_biases, last_bias = self.biases
        for bias, weight in zip(hidden_biases, weights, strict=True):
            # Taking off what a unit gives for no input changes only the next bias. But
            # a shift of all nodes then no longer pulls at every weight.
            x = self._drop(activate(x + bias) - activate(bias)) @ weight
        x = x + last_bias
        return x + direct if self.n_direct else x

    def _drop(self, x: Tensor) -> Tensor:
        if not self.training or not self.dropout:
            return x
        keep = 1 - self.dropout
        noise = torch.rand(
            x.shape, dtype=x.dtype, generator=self.generator, device=x.device
        )
        return x * noise.lt_(keep).div_(keep)
