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
    return nn.Parameter(torch.empty(n, m).normal_(0, std, generator=generator))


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
        # He's initialisation between hidden layers. The first and last layers start
        # small, since noise in them is slow to unlearn and costs accuracy on new nodes.
        weights = [_normal(n_inputs, first + self.n_direct, 0.02, generator)]
        for depth, (n, m) in enumerate(pairwise(widths), 1):
            gain = 0.1 if depth == len(rest) else 1.0
            weights.append(_normal(n, m, gain * (2 / n) ** 0.5, generator))
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(torch.zeros(width) for width in widths)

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
        bias, *biases = self.biases
        x, direct = x.split([len(bias), self.n_direct], dim=1)
        x = x + bias
        for weight, bias in zip(weights, biases, strict=True):
            x = torch.addmm(bias, self._drop(ACTIVATIONS[self.activation](x)), weight)
        return x + direct if self.n_direct else x

    def _drop(self, x: Tensor) -> Tensor:
        if not self.training or not self.dropout:
            return x
        keep = 1 - self.dropout
        noise = torch.rand(x.shape, generator=self.generator, device=x.device)
        return x * noise.lt_(keep).div_(keep)
