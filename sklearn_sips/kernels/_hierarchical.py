"""Kernel machines that learn their hierarchical Gaussian kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..persistence import public
from ..utils._doc import documented
from ..utils._memory import check_memory
from ..utils._typing import Floats, Mask, Seed
from ..utils._validation import as_generator, bad_parameter, check_count, check_number
from ._base import KernelClassifier, KernelMachine, KernelRegressor
from ._gaussian import KernelFunction
from ._learning import LearningSettings, learn_kernel
from ._machines import Grid, LocalMachines, check_cell_memory
from ._rows import Counts, inverse_scale, merge_copies
from ._solvers import SquaredLoss

_SECTIONS = """\
Parameters
----------
depth : int, default=2
    The number of levels. Depth 1 is the ARD kernel, with one weight for each feature.
n_branches : int, default=8
    The nodes that each node above the first level joins. The first level has
    ``n_branches ** (depth - 1)``, and the time grows with that.
column_groups : list of list of int, default=None
    The positions of the columns that the first level's nodes see, a group for each
    node in turn. By default, all see all.
max_iter : int, default=600
    The steps of Adam on the leave-one-out error.
batch_size : int, default=400
    The rows in a step: a random row and its nearest neighbours.
learning_rate_init : float, default=0.15
    The learning rate of the weights' logarithms, which falls to 0.
max_cell_size : int, default=10000
    The most rows in one exact solve, which takes 16 bytes times their square. More
    rows are split into cells. A row and its copies count as one.
n_jobs : int, default=None
    The cells solved at once.
random_state : int, RandomState, Generator or None, default=None
    Seeds the initial weights, the batches and the cells.

Attributes
----------
kernel_ : KernelFunction
    The learnt kernel, for features in their original units.
alpha_ : float
    The learnt ridge, as ``KernelRidge`` means it.
loss_curve_ : list of float
    Each step's leave-one-out error, over the targets' variance.
n_iter_ : int
    The number of steps.
n_features_in_ : int
    The number of features.
feature_names_in_ : ndarray of shape (n_features,)
    Their names, if `X` had names."""


@dataclass(eq=False, repr=False, kw_only=True)
class HierarchicalMachine(KernelMachine):
    depth: int = 2
    n_branches: int = 8
    column_groups: Any = None
    max_iter: int = 600
    batch_size: int = 400
    learning_rate_init: float = 0.15
    max_cell_size: int = 10_000
    n_jobs: int | None = None
    random_state: Seed = None

    def _train(self, X: Floats, targets: Floats) -> LocalMachines:
        check_count("max_cell_size", self.max_cell_size, 2)
        check_cell_memory(min(len(X), self.max_cell_size), 2)
        rng = as_generator(self.random_state)
        X, targets, counts = merge_copies(X, targets)
        kernel = self._learn(X, targets, counts, rng)
        return LocalMachines.fit(
            X,
            targets,
            counts,
            kernel,
            SquaredLoss(),
            Grid(np.array([self.alpha_]), np.ones(1), relative=False),
            max_cell_size=self.max_cell_size,
            n_jobs=self.n_jobs,
            rng=rng,
        )

    def _learn(
        self, X: Floats, targets: Floats, counts: Counts, rng: np.random.Generator
    ) -> KernelFunction:
        for name in ("depth", "n_branches", "max_iter"):
            check_count(name, getattr(self, name))
        check_count("batch_size", self.batch_size, 2)
        check_number("learning_rate_init", self.learning_rate_init, "(0, inf)")
        n_first = int(self.n_branches) ** int(self.depth - 1)
        batch = min(self.batch_size, len(X))
        check_memory(
            32.0 * min(n_first, 2**62) * batch * (batch + X.shape[1]),
            f"A kernel of depth={self.depth} and n_branches={self.n_branches}",
            "Lower them, or batch_size.",
        )
        settings = LearningSettings(
            self.depth,
            self.n_branches,
            self._seen_columns(n_first, X.shape[1]),
            self.max_iter,
            self.batch_size,
            self.learning_rate_init,
        )
        scale = inverse_scale(X)
        standard = (X - np.median(X, axis=0)) * scale
        weights, self.alpha_, self.loss_curve_ = learn_kernel(
            standard, targets, counts, settings, rng
        )
        self.n_iter_ = self.max_iter
        return KernelFunction([weights[0] * scale, *weights[1:]])

    def _seen_columns(self, n_first: int, n_features: int) -> Mask:
        if self.column_groups is None:
            return np.ones((n_first, n_features), dtype=bool)
        try:
            seen = np.zeros((len(self.column_groups), n_features), dtype=bool)
            for row, group in zip(seen, self.column_groups, strict=True):
                row[list(group)] = True
        except (IndexError, TypeError):
            seen = np.zeros((1, n_features), dtype=bool)
        if not (0 < len(seen) <= n_first and seen.any(axis=1).all()):
            allowed = f"1 to {n_first} lists of column positions below {n_features}"
            raise bad_parameter("column_groups", allowed, self.column_groups)
        return seen[np.arange(n_first) % len(seen)]


@public("sklearn_sips.kernels")
@documented(sections=_SECTIONS)
class HierarchicalKernelRegressor(KernelRegressor, HierarchicalMachine):
    """Kernel ridge regression with a learnt hierarchical Gaussian kernel.

    The kernel is that of Steinwart, Thomann and Schmid (2016); see
    :class:`HierarchicalGaussianKernel`. Its weights and the ridge minimise the
    leave-one-out error.

    Read more in the :ref:`User Guide <kernel_machines>`.

    {sections}

    See Also
    --------
    LocalizedKernelRegressor : For many rows.

    References
    ----------
    Steinwart, Thomann and Schmid, "Learning with hierarchical Gaussian kernels", 2016.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_sips.kernels import HierarchicalKernelRegressor
    >>> X, y = make_friedman1(200, random_state=0)
    >>> model = HierarchicalKernelRegressor(max_iter=80, random_state=0)
    >>> model.fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.98
    True
    >>> sorted(model.kernel_.feature_weights.argsort()[5:].tolist())
    [0, 1, 2, 3, 4]
    """


@public("sklearn_sips.kernels")
@documented(sections=_SECTIONS)
class HierarchicalKernelClassifier(KernelClassifier, HierarchicalMachine):
    """Least-squares classification with a learnt hierarchical Gaussian kernel.

    This is :class:`HierarchicalKernelRegressor` on targets of ±1, each class against
    the rest, with one kernel for all.

    Read more in the :ref:`User Guide <kernel_machines>`.

    {sections}
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    See Also
    --------
    LocalizedKernelClassifier : For many rows.

    References
    ----------
    Steinwart, Thomann and Schmid, "Learning with hierarchical Gaussian kernels", 2016.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_sips.kernels import HierarchicalKernelClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = HierarchicalKernelClassifier(max_iter=20, random_state=0)
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """
