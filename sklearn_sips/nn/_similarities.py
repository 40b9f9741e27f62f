"""Similarities h between node vectors: the one thing in which the models differ."""

from math import sinh
from typing import Literal

import torch
from torch import Tensor, nn

# Poincaré points stay within distance 12 of the origin. There 1 - |y| is 1e-5,
# about the least that single precision resolves to two digits.
_MAX_OUTPUT = sinh(12.0) ** (1 / 3)
# Keeps the gradient of arcosh finite where two points coincide.
_MIN_COSH = 1 + 1e-9
# Bounds variances to e^-8 .. e^8, so that their ratios stay finite.
_MAX_LOG_VARIANCE = 8.0


def _ones(y: Tensor) -> Tensor:
    return torch.ones_like(y[..., :1])


def _squared_norm(y: Tensor) -> Tensor:
    return y.square().sum(-1, keepdim=True)


def _arcosh(x: Tensor) -> Tensor:
    x = x.clamp(min=_MIN_COSH)
    return (x + (x.square() - 1).sqrt()).log()


def _moments(y: Tensor) -> tuple[Tensor, Tensor]:
    mean, variance = y.tensor_split(2, -1)
    return mean, torch.cat([variance, _ones(y)], -1) if y.shape[-1] % 2 else variance


class Similarity(nn.Module):
    """Base class of similarities. A subclass need only write :meth:`terms`.

    Vectors lie along the last axis, and leading axes broadcast.
    """

    def terms(self, source: Tensor, target: Tensor) -> Tensor:
        """The features of each pair, which an estimator's ``transform`` returns."""
        raise NotImplementedError

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """h of each pair: by default, the sum of its :meth:`terms`."""
        return self.terms(source, target).sum(-1)

    def pairwise(self, sources: Tensor, targets: Tensor) -> Tensor:
        """h of all pairs: shapes (..., n, K) and (..., m, K) give (..., n, m)."""
        return self(sources.unsqueeze(-2), targets.unsqueeze(-3))

    def project(self, output: Tensor) -> Tensor:
        """Map an encoder's output to the model's space: by default, unchanged."""
        return output

    def penalty(self, output: Tensor) -> Tensor:
        """What ``alpha`` multiplies for each output: by default, its squared length."""
        return output.square().sum(-1)


class InnerProductSimilarity(Similarity):
    """Base class of similarities h = link(⟨query(y), key(y′)⟩), `link` increasing.

    One matrix product then scores all pairs, and any vector index can rank them.
    """

    #: The precision that the inner product needs; distances cancel digits.
    product_dtype = torch.float32

    def query(self, y: Tensor) -> Tensor:
        """The vector of a node as a source: by default, `y`."""
        return y

    def key(self, y: Tensor) -> Tensor:
        """The vector of a node as a target: by default, `y`."""
        return y

    def link(self, product: Tensor) -> Tensor:
        """h as an increasing function of the inner product: by default, itself."""
        return product

    def terms(self, source: Tensor, target: Tensor) -> Tensor:
        return self.query(source) * self.key(target)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.link((self.query(source) * self.key(target)).sum(-1))

    def pairwise(self, sources: Tensor, targets: Tensor) -> Tensor:
        return self.link(self.query(sources) @ self.key(targets).mT)


class IPS(InnerProductSimilarity):
    """Inner product similarity, h = ⟨y, y′⟩."""


class SIPS(InnerProductSimilarity):
    """Shifted inner product similarity, h = ⟨y, y′⟩ + u + u′; u is the last entry.

    The penalty is ‖y‖² + u²/10: a node's popularity is far easier to estimate than
    its position, and needs less shrinking.
    """

    def query(self, y: Tensor) -> Tensor:
        return torch.cat([y, _ones(y)], -1)

    def key(self, y: Tensor) -> Tensor:
        return torch.cat([y[..., :-1], _ones(y), y[..., -1:]], -1)

    def terms(self, source: Tensor, target: Tensor) -> Tensor:
        shift = source[..., -1:] + target[..., -1:]
        return torch.cat([source[..., :-1] * target[..., :-1], shift], -1)

    def penalty(self, output: Tensor) -> Tensor:
        return super().penalty(output) - 0.9 * output[..., -1].square()


class IPDS(InnerProductSimilarity):
    """Inner product difference similarity, h = ⟨y, y′⟩ − ⟨r, r′⟩.

    Parameters
    ----------
    negative_components : int
        The length of r, which is the end of each vector.
    """

    def __init__(self, negative_components: int) -> None:
        super().__init__()
        self.negative_components = negative_components

    def key(self, y: Tensor) -> Tensor:
        split = y.shape[-1] - self.negative_components
        return torch.cat([y[..., :split], -y[..., split:]], -1)


class CSIPS(InnerProductSimilarity):
    """Constantly-shifted inner product similarity, h = ⟨y, y′⟩ − γ.

    Parameters
    ----------
    gamma : float, default=0.0
        Where the learnt γ starts.
    """

    def __init__(self, gamma: float = 0.0) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.tensor(float(gamma)))

    def link(self, product: Tensor) -> Tensor:
        return product - self.gamma


class WIPS(InnerProductSimilarity):
    """Weighted inner product similarity, h = Σ λ_k y_k y′_k, with learnt signed λ.

    Parameters
    ----------
    n_components : int
        The length of the vectors.
    """

    def __init__(self, n_components: int) -> None:
        super().__init__()
        # A weight seldom crosses zero, where its column stops learning, so both
        # signs are there from the start.
        weights = torch.ones(n_components)
        weights[n_components - (n_components + 2) // 4 :] = -1
        self.weights = nn.Parameter(weights)

    def key(self, y: Tensor) -> Tensor:
        return y * self.weights

    def terms(self, source: Tensor, target: Tensor) -> Tensor:
        return source * target * self.weights

    def penalty(self, output: Tensor) -> Tensor:
        # Without the weights, shrinking y and growing λ would escape the penalty.
        return (output.square() * self.weights.abs()).sum(-1)


class _Distance(InnerProductSimilarity):
    """A negative distance, plus a learnt offset for losses that need h above 0."""

    product_dtype = torch.float64

    def __init__(
        self, offset: Literal["never", "training", "always"] = "never"
    ) -> None:
        super().__init__()
        self.use_offset = offset
        self.offset = nn.Parameter(torch.zeros(()))

    def link(self, product: Tensor) -> Tensor:
        used = self.use_offset == "always" or (
            self.training and self.use_offset == "training"
        )
        return product + self.offset if used else product


class NSD(_Distance):
    """Negative squared distance, h = −‖y − y′‖².

    Parameters
    ----------
    offset : {"never", "training", "always"}, default="never"
        When a learnt constant is added to h.
    """

    def query(self, y: Tensor) -> Tensor:
        return torch.cat([2 * y, -_squared_norm(y), _ones(y)], -1)

    def key(self, y: Tensor) -> Tensor:
        return torch.cat([y, _ones(y), -_squared_norm(y)], -1)

    def terms(self, source: Tensor, target: Tensor) -> Tensor:
        return -(source - target).square()


class NegativePoincare(_Distance):
    """Negative distance in the Poincaré ball.

    h = −arcosh(1 + 2‖y − y′‖² / ((1 − ‖y‖²)(1 − ‖y′‖²))), computed in double
    precision as an inner product on the hyperboloid.

    Parameters
    ----------
    offset : {"never", "training", "always"}, default="never"
        When a learnt constant is added to h.
    """

    def project(self, output: Tensor) -> Tensor:
        # The spatial part of a point on the hyperboloid grows with the cube of the
        # output. Growing linearly, it could never reach the rim in a short training;
        # growing exponentially, its angle would jump about there.
        length = torch.linalg.vector_norm(output, dim=-1, keepdim=True)
        x = output * (_MAX_OUTPUT / length.clamp(min=_MAX_OUTPUT))
        x = x * (1 + _squared_norm(x))
        return x / (1 + (1 + _squared_norm(x)).sqrt())

    def key(self, y: Tensor) -> Tensor:
        y = y.double()
        squared = _squared_norm(y)
        return torch.cat([2 * y, 1 + squared], -1) / (1 - squared).clamp(min=1e-12)

    def query(self, y: Tensor) -> Tensor:
        point = self.key(y)
        return torch.cat([point[..., :-1], -point[..., -1:]], -1)

    def link(self, product: Tensor) -> Tensor:
        return super().link(-_arcosh(-product))

    def terms(self, source: Tensor, target: Tensor) -> Tensor:
        # cosh d - 1, split among the coordinates.
        gaps = (1 - _squared_norm(source)) * (1 - _squared_norm(target))
        parts = 2 * (source - target).square() / gaps
        shares = parts / parts.sum(-1, keepdim=True).clamp(min=1e-30)
        return -shares * _arcosh(1 + parts.sum(-1, keepdim=True))

    def penalty(self, output: Tensor) -> Tensor:
        length = torch.linalg.vector_norm(output, dim=-1).clamp(max=_MAX_OUTPUT)
        return (length + length**3).asinh().square()


class NegativeKL(_Distance):
    """Negative Kullback-Leibler divergence of diagonal Gaussians, h = −KL(N ‖ N′).

    A vector holds the means, then as many variances; if its length is odd, the last
    mean has variance 1.

    Parameters
    ----------
    offset : {"never", "training", "always"}, default="never"
        When a learnt constant is added to h.
    """

    def project(self, output: Tensor) -> Tensor:
        mean, raw = output.tensor_split(2, -1)
        log_variance = _MAX_LOG_VARIANCE * (raw / _MAX_LOG_VARIANCE).tanh()
        return torch.cat([mean, log_variance.exp()], -1)

    def terms(self, source: Tensor, target: Tensor) -> Tensor:
        (mean, variance), (mean2, variance2) = _moments(source), _moments(target)
        ratio = variance / variance2
        return -(ratio - 1 - ratio.log() + (mean - mean2).square() / variance2) / 2

    def query(self, y: Tensor) -> Tensor:
        mean, variance = _moments(y)
        entropy = (1 + variance.log()).sum(-1, keepdim=True) / 2
        return torch.cat([variance + mean.square(), mean, entropy, _ones(y)], -1)

    def key(self, y: Tensor) -> Tensor:
        mean, variance = _moments(y)
        constant = -(mean.square() / variance + variance.log()).sum(-1, keepdim=True)
        return torch.cat([-0.5 / variance, mean / variance, _ones(y), constant / 2], -1)


class NegativeJeffreys(NegativeKL):
    """Negative Jeffrey's divergence, h = −KL(N ‖ N′) − KL(N′ ‖ N).

    A vector holds the means, then as many variances; if its length is odd, the last
    mean has variance 1.

    Parameters
    ----------
    offset : {"never", "training", "always"}, default="never"
        When a learnt constant is added to h.
    """

    def terms(self, source: Tensor, target: Tensor) -> Tensor:
        return super().terms(source, target) + super().terms(target, source)

    def query(self, y: Tensor) -> Tensor:
        return torch.cat([super().query(y), super().key(y)], -1)

    def key(self, y: Tensor) -> Tensor:
        return torch.cat([super().key(y), super().query(y)], -1)
