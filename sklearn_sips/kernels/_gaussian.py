"""The hierarchical Gaussian kernel: a torch module, and a function of arrays."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_array
from torch import Tensor, nn

from ..persistence import public
from ..utils._memory import check_memory
from ..utils._typing import Floats
from ..utils._validation import check_number

# The numbers computed at once, few enough to stay in the processor's cache.
_TILE = 2**18
# e^-40 is lost beside 1, and far smaller numbers make processors crawl.
MAX_EXPONENT = 40.0


class HierarchicalGaussianKernel(nn.Module):
    """A hierarchical Gaussian kernel of any depth, with learnable weights.

    Each node of the first level is an ARD kernel, k_i = exp(−Σ_j w_ij² (x_j − x′_j)²).
    Each node above joins some of the level below: exp(−2γ⁻² Σ_i w_i² (1 − k_i)).

    Parameters
    ----------
    weights : list of array-like
        One matrix for each level, with a row for each node. The first has a column
        for each feature. In the others, node i with m columns joins the nodes
        i·m to (i + 1)·m − 1 below. The last has one row. A weight of zero stays
        zero, which gives a node a subset of the features.
    gamma : float, default=1.0
        The width γ of the levels above the first.

    Examples
    --------
    >>> import torch
    >>> from sklearn_sips.kernels import HierarchicalGaussianKernel
    >>> kernel = HierarchicalGaussianKernel([[[1, 0], [0, 2]], [[1, 1]]])
    >>> x = torch.tensor([[0.0, 0.0], [1.0, 0.0]])
    >>> round(kernel(x, x)[0, 1].item(), 4)  # exp(-2 (1 - exp(-1)))
    0.2825
    """

    def __init__(self, weights: Sequence[Any], gamma: float = 1.0) -> None:
        super().__init__()
        check_number("gamma", gamma, "(0, inf)")
        self.gamma = gamma
        # Weights span many orders of magnitude, so their logarithms are learnt.
        self.log_weights = nn.ParameterList(
            torch.tensor(level).abs().log() for level in _check_levels(weights)
        )

    def weights(self) -> list[Tensor]:
        """The current weights, in the constructor's form."""
        return [level.exp() for level in self.log_weights]

    def exponent(self, X: Tensor, Y: Tensor) -> Tensor:
        """−log k: a squared distance between each row of `X` and each of `Y`."""
        first, *above = (level.to(X.dtype) for level in self.weights())
        # ‖x - y‖² is one product of longer vectors, which cancels least near 0.
        center = X.detach().median(0).values if len(X) else 0
        x, y = ((Z - center) * first[:, None] for Z in (X, Y))
        x2, y2 = (z.square().sum(-1, keepdim=True) for z in (x, y))
        if any((z2 > torch.finfo(X.dtype).eps ** -0.5).any() for z2 in (x2, y2)):
            # Rows this far out would lose half the digits, so they are subtracted.
            mode = "donot_use_mm_for_euclid_dist"
            log_k = -torch.cdist(x, y, compute_mode=mode).square()
        else:
            x = torch.cat([2 * x, -x2, torch.ones_like(x2)], -1)
            log_k = x @ torch.cat([y, torch.ones_like(y2), -y2], -1).mT
        for level in above:
            scale = 2 * (level / self.gamma).square()[:, None]
            k = log_k.clamp(-MAX_EXPONENT, 0).exp().view(*level.shape, -1)
            log_k = scale @ k - scale.sum(-1, keepdim=True)
        return log_k.view(len(X), len(Y)).neg().clamp(min=0)

    def forward(self, X: Tensor, Y: Tensor) -> Tensor:
        """The kernel between each row of `X` and each of `Y`."""
        return self.exponent(X, Y).clamp(max=MAX_EXPONENT).neg().exp()


def _check_levels(weights: Sequence[Any]) -> list[Floats]:
    levels = [np.array(level, dtype=np.float64, ndmin=2) for level in weights]
    fits = all(a.shape[0] == b.size for a, b in pairwise(levels))
    if not (levels and fits and len(levels[-1]) == 1):
        raise ValueError(
            "weights must have an entry for each row of the level below, and one row "
            f"at the top; got shapes {[level.shape for level in levels]}."
        )
    if not all(level.ndim == 2 and np.isfinite(level).all() for level in levels):
        raise ValueError("weights must be matrices of finite numbers.")
    return levels


def gaussian(exponent: Floats, factor: float = 1.0) -> Floats:
    """exp(−factor · exponent)."""
    k = np.multiply(exponent, -factor)
    return np.exp(np.maximum(k, -MAX_EXPONENT, out=k), out=k)


@public("sklearn_sips.kernels")
class KernelFunction:
    """A fixed hierarchical Gaussian kernel, for scikit-learn's ``kernel=``.

    Two matrices give a matrix, as ``SVC`` needs. Two rows give a number, as
    ``KernelRidge`` and ``Nystroem`` need; they are far faster with
    ``kernel="precomputed"``.

    Parameters
    ----------
    weights : list of array-like
        As in :class:`HierarchicalGaussianKernel`, with γ = 1.

    Examples
    --------
    >>> from sklearn_sips.kernels import KernelFunction
    >>> round(KernelFunction([[1.0, 0.5]])([0, 0], [1, 2]), 4)  # exp(-2)
    0.1353
    """

    def __init__(self, weights: Sequence[Any]) -> None:
        self.weights = _check_levels(weights)

    def __call__(self, X: Any, Y: Any = None) -> Any:
        """The kernel between `X` and `Y`, which is `X` by default."""
        Y = X if Y is None else Y
        if np.ndim(X) == np.ndim(Y) == 1:
            return float(self([X], [Y])[0, 0])
        X, Y = self._check(X), self._check(Y)
        advice = "Use LocalizedKernelRegressor or LocalizedKernelClassifier."
        check_memory(8 * len(X) * len(Y), "The kernel matrix", advice)
        return self._tiled(X, Y, "forward")

    def __repr__(self) -> str:
        return f"<KernelFunction of shapes {[level.shape for level in self.weights]}>"

    @property
    def feature_weights(self) -> Floats:
        """The weights of the ARD kernel that this one equals between close rows."""
        squares = self.weights[0] ** 2
        for level in self.weights[1:]:
            squares = 2 * np.einsum(
                "ij,ijk->ik", level**2, squares.reshape(*level.shape, -1)
            )
        return np.sqrt(squares[0])

    def _check(self, X: Any) -> Floats:
        X = check_array(X, dtype=np.float64, input_name="X")
        if X.shape[1] != (expected := self.weights[0].shape[1]):
            raise ValueError(f"X has {X.shape[1]} features; the kernel has {expected}.")
        return X

    @torch.no_grad()
    def _tiled(self, X: Floats, Y: Floats, method: str) -> Floats:
        function = getattr(HierarchicalGaussianKernel(self.weights), method)
        symmetric, side = X is Y, max(1, int((_TILE / len(self.weights[0])) ** 0.5))
        x, y, out = torch.tensor(X), torch.tensor(Y), np.empty((len(X), len(Y)))
        for i in range(0, len(X), side):
            for j in range(i if symmetric else 0, len(Y), side):
                rows, columns = slice(i, i + side), slice(j, j + side)
                out[rows, columns] = tile = function(x[rows], y[columns]).numpy()
                if symmetric:
                    out[columns, rows] = tile.T
        return out
