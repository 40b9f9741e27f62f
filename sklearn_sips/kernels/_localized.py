"""Kernel machines that are trained and tuned cell by cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..persistence import public
from ..utils._doc import documented
from ..utils._typing import Floats, Rows, Seed
from ..utils._validation import (
    as_generator,
    bad_parameter,
    check_choice,
    check_count,
    check_number,
    is_auto,
)
from ._base import KernelClassifier, KernelMachine, KernelRegressor
from ._gaussian import KernelFunction
from ._hierarchical import HierarchicalMachine
from ._machines import Grid, LocalMachines, check_cell_memory
from ._rows import Counts, inverse_scale, merge_copies
from ._solvers import HingeLoss, Loss, QuantileLoss, SquaredLoss

_ALPHAS = np.logspace(-4, 1.5, 12)
_WIDTHS = np.logspace(-4, 3, 8, base=2)

_SECTIONS = """\
max_cell_size : int, default=1000
    The most rows in a cell, unless all are identical. The time grows with its square.
    A row and its copies count as one.
kernel : KernelFunction or hierarchical kernel estimator, default=None
    By default, the Gaussian kernel on features scaled to one range. It may be a fitted
    ``kernel_``, or a :class:`HierarchicalKernelRegressor` or
    :class:`HierarchicalKernelClassifier` whose kernel is learnt first, on all rows.
alphas : "auto" or array-like, default="auto"
    The ridges to choose from, as ``KernelRidge`` means them. The hinge loss's is 1 / C,
    and the quantile loss's is for targets of mean absolute deviation 1. "auto" is
    twelve, from 1e-4 to 30, times how often the median row is listed.
widths : "auto" or array-like, default="auto"
    The widths to choose from, in units of the median distance within a cell. The
    search starts in the middle and goes on while the error falls. "auto" is the powers
    of two from 1/16 to 8.
n_jobs : int, default=None
    The cells fitted at once.
random_state : int, RandomState, Generator or None, default=None
    Seeds the cells, and the learning of a `kernel` that has no seed.

Attributes
----------
kernel_ : KernelFunction
    The kernel k. A cell of width σ uses k to the power 1 / σ².
n_cells_ : int
    The number of cells.
cell_alphas_ : ndarray of shape (n_cells,)
    Each cell's ridge; NaN where its rows or its targets are all the same.
cell_widths_ : ndarray of shape (n_cells,)
    Each cell's width σ, or NaN likewise.
n_features_in_ : int
    The number of features.
feature_names_in_ : ndarray of shape (n_features,)
    Their names, if `X` had names."""


@dataclass(eq=False, repr=False, kw_only=True)
class LocalizedMachine(KernelMachine):
    loss: str = "squared_error"
    max_cell_size: int = 1000
    kernel: Any = None
    alphas: Any = "auto"
    widths: Any = "auto"
    n_jobs: int | None = None
    random_state: Seed = None

    def _make_loss(self) -> Loss:
        raise NotImplementedError

    def apply(self, X: ArrayLike) -> Rows:
        """The cell that each row falls in."""
        X = self._check_rows(X)
        return self._model.cells.locate(self._model.place(X))

    def _train(self, X: Floats, targets: Floats) -> LocalMachines:
        loss, rng = self._make_loss(), as_generator(self.random_state)
        check_count("max_cell_size", self.max_cell_size, 2)
        check_cell_memory(min(len(X), self.max_cell_size), 6)
        X, targets, counts = merge_copies(X, targets)
        alphas = _check_grid("alphas", self.alphas, _ALPHAS * np.median(counts))
        widths = _check_grid("widths", self.widths, _WIDTHS)
        model = LocalMachines.fit(
            X,
            targets,
            counts,
            self._make_kernel(X, targets, counts, rng),
            loss,
            Grid(alphas, widths, relative=True),
            max_cell_size=self.max_cell_size,
            n_jobs=self.n_jobs,
            rng=rng,
        )
        self.n_cells_ = len(model.cells)
        self.cell_alphas_ = np.array([machine.alpha for machine in model.machines])
        self.cell_widths_ = np.array([machine.width for machine in model.machines])
        return model

    def _make_kernel(
        self, X: Floats, targets: Floats, counts: Counts, rng: np.random.Generator
    ) -> KernelFunction:
        kernel = self.kernel
        if kernel is None:
            return KernelFunction([inverse_scale(X)])
        if isinstance(kernel, HierarchicalMachine):
            learner, seed = clone(kernel), kernel.random_state
            return learner._learn(
                X,
                targets,
                counts,
                rng if seed is None else as_generator(learner.random_state),
            )
        if not isinstance(kernel, KernelFunction):
            allowed = "None, a KernelFunction or a hierarchical kernel estimator"
            raise bad_parameter("kernel", allowed, kernel)
        kernel._check(X[:1])
        return kernel


def _check_grid(name: str, values: Any, auto: Floats) -> Floats:
    if is_auto(values):
        return auto
    if not np.size(values):
        raise bad_parameter(name, "'auto' or positive numbers", values)
    for value in np.ravel(values).tolist():
        check_number(f"Each of {name}", value, "(0, inf)")
    return np.unique(values).astype(np.float64)


@public("sklearn_sips.kernels")
@documented(sections=_SECTIONS)
@dataclass(eq=False, repr=False, kw_only=True)
class LocalizedKernelRegressor(KernelRegressor, LocalizedMachine):
    """Kernel regression in cells of bounded size, each with its own ridge and width.

    A row is answered by the cell that it falls in (Meister and Steinwart, 2016), so the
    time is linear in the rows, and predictions may jump at the cells' borders.

    Read more in the :ref:`User Guide <kernel_machines>`.

    Parameters
    ----------
    loss : {"squared_error", "quantile"}, default="squared_error"
        The first is validated by leaving one out, and the second by three folds.
    quantile : float, default=0.5
        The quantile that the quantile loss estimates. Each cell is shifted so that
        this share of its held-out targets lies below the prediction.
    {sections}

    See Also
    --------
    HierarchicalKernelRegressor : Learns its kernel.

    References
    ----------
    Meister and Steinwart, "Optimal learning rates for localized SVMs", Journal of
    Machine Learning Research, 2016.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_sips.kernels import LocalizedKernelRegressor
    >>> X = np.linspace(0, 20, 400)[:, None]
    >>> model = LocalizedKernelRegressor(max_cell_size=100, random_state=0)
    >>> model.fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    quantile: float = 0.5

    def _make_loss(self) -> Loss:
        check_choice("loss", self.loss, ("squared_error", "quantile"))
        check_number("quantile", self.quantile, "(0, 1)")
        return QuantileLoss(self.quantile) if self.loss == "quantile" else SquaredLoss()


@public("sklearn_sips.kernels")
@documented(sections=_SECTIONS)
class LocalizedKernelClassifier(KernelClassifier, LocalizedMachine):
    """Kernel classification in cells of bounded size, with a ridge and width for each.

    A row is answered by the cell that it falls in (Meister and Steinwart, 2016), where
    each class is fitted against the rest. The time is linear in the rows.

    Read more in the :ref:`User Guide <kernel_machines>`.

    Parameters
    ----------
    loss : {"squared_error", "hinge"}, default="squared_error"
        The first is validated by leaving one out. The second, which is slower, makes
        each cell a support vector machine, and is validated by three folds.
    {sections}
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    See Also
    --------
    HierarchicalKernelClassifier : Learns its kernel.

    References
    ----------
    Meister and Steinwart, "Optimal learning rates for localized SVMs", Journal of
    Machine Learning Research, 2016.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn_sips.kernels import LocalizedKernelClassifier
    >>> X, y = make_moons(600, noise=0.1, random_state=0)
    >>> model = LocalizedKernelClassifier(max_cell_size=200, random_state=0)
    >>> model.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.98
    True
    """

    def _make_loss(self) -> Loss:
        check_choice("loss", self.loss, ("squared_error", "hinge"))
        return HingeLoss() if self.loss == "hinge" else SquaredLoss(clipped=True)
