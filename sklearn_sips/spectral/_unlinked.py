"""The graph network's map for nodes that have features but no links."""

from typing import Any

import torch
from torch import Tensor

# The ridge penalty, relative to the mean of the Gram matrix's diagonal.
_RIDGE = 0.1


@torch.no_grad()
def fit_unlinked(encoder: Any, features: Tensor, outputs: Tensor) -> None:
    """Regress the linked nodes' [y, u] on their `features`."""
    network = encoder.unlinked
    encoder.unlinked_length.fill_(outputs[:, :-1].norm(dim=1).mean())
    x, mean = features.cpu().double(), outputs.mean(0)
    gram = x.T @ x
    gram += (_RIDGE * gram.diagonal().mean() + 1e-9) * torch.eye(len(gram))
    weights = torch.linalg.solve(gram, x.T @ (outputs - mean).cpu().double())
    network.weights[-1].zero_()
    network.weights[0][:, -len(mean) :] = weights
    network.biases[-1][:] = mean
