"""A fitted torch similarity, as the `Scorer` that serving takes."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..nn import CSIPS, IPDS, IPS, SIPS, WIPS, InnerProductSimilarity, Similarity
from ..serving import InnerProduct, Upstream
from ..utils._memory import chunks
from ..utils._torch import torch_defaults


@torch_defaults()
def scorer_of(similarity: Similarity, k: int) -> "InnerProduct | TorchScorer":
    """The five inner products become plain arrays; `k` is the vectors' length."""
    similarity = deepcopy(similarity).cpu().double().eval().requires_grad_(False)
    if type(similarity) is SIPS:
        return InnerProduct(np.ones(k - 1), shifted=True)
    if type(similarity) in (IPS, IPDS, CSIPS, WIPS):
        assert isinstance(similarity, InnerProductSimilarity)
        weights = similarity.key(_double(np.ones(k)))
        constant = similarity.link(_double(0))
        return InnerProduct(weights.numpy(), constant=float(constant))
    return TorchScorer(similarity)


def _double(values: Any) -> Tensor:
    return torch.from_numpy(np.array(values, np.float64))


@torch_defaults()
def _apply(function: Callable[..., Tensor], *arrays: np.ndarray) -> np.ndarray:
    return function(*map(_double, arrays)).detach().numpy()


@dataclass(frozen=True)
class TorchScorer:
    similarity: Any

    @property
    def is_factored(self) -> bool:
        return isinstance(self.similarity, InnerProductSimilarity)

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return _apply(self.similarity, source, target)

    def terms(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return _apply(self.similarity.terms, source, target)

    def pairwise(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return _apply(self.similarity.pairwise, sources, targets)

    def factor(
        self, role: int, vectors: np.ndarray, *, exact: bool = False
    ) -> np.ndarray:
        function = self.similarity.key if role else self.similarity.query
        is_single = not exact and self.similarity.product_dtype == torch.float32
        parts = [_apply(function, vectors[rows]) for rows in chunks(len(vectors))]
        return np.concatenate(parts, dtype=np.float32 if is_single else np.float64)

    def project(self, output: np.ndarray) -> np.ndarray:
        return _apply(self.similarity.project, output)

    @torch_defaults()
    def backward(self, output: np.ndarray, upstream: Upstream) -> np.ndarray:
        similarity, order = self.similarity, 1 - 2 * upstream.role
        own = similarity.project(leaf := _double(output).requires_grad_())
        nodes = own[torch.tensor(upstream.node).long()]
        matrix = similarity.pairwise(*(own, _double(upstream.references))[::order])
        total: Any = sum(
            (values * _double(slopes)).sum()
            for values, slopes in (
                (
                    similarity(*(nodes, _double(upstream.partners))[::order]),
                    upstream.by_pairs,
                ),
                (matrix.T if upstream.role else matrix, upstream.by_references),
                (own, upstream.by_vectors),
                (similarity.penalty(leaf), upstream.by_penalty),
            )
        )
        return torch.autograd.grad(total, leaf)[0].numpy()

    def in_training(self) -> "TorchScorer":
        return TorchScorer(deepcopy(self.similarity).train())
