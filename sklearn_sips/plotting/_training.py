"""The course of an embedding's training."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from ..persistence import public
from ._drawing import OptionalAxes, axes, find_embedding


@public("sklearn_sips.plotting")
@dataclass(eq=False, repr=False)
class TrainingCurveDisplay:
    """The training loss of each epoch, and the AUC on held-out links.

    :meth:`from_estimator` is the usual way to make one.

    Read more in the :ref:`User Guide <tuning>`.

    Parameters
    ----------
    loss_curve : array-like of shape (n_epochs,)
        The training loss.
    validation_scores : array-like of shape (n_epochs,), default=None
        The held-out AUC.

    Attributes
    ----------
    lines_ : list of matplotlib.lines.Line2D
        The loss and, if there is one, the AUC.
    ax_ : matplotlib.axes.Axes
        The axes of the loss. The AUC has a twin of them.
    figure_ : matplotlib.figure.Figure
        The figure.

    See Also
    --------
    SearchDisplay : The scores of a search.
    """

    loss_curve: Sequence[float]
    _: KW_ONLY
    validation_scores: Sequence[float] | None = None

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, ax: OptionalAxes = None
    ) -> Self:
        """Draw the curves of a fitted embedding.

        Parameters
        ----------
        estimator : estimator
            A fitted embedding, or an estimator that holds one. It has a held-out AUC
            only with ``early_stopping=True``.
        ax : matplotlib.axes.Axes, default=None
            Where to draw; by default, a new figure.

        Returns
        -------
        TrainingCurveDisplay
            The display.
        """
        model = find_embedding(estimator)
        scores = model.validation_scores_
        return cls(model.loss_curve_, validation_scores=scores).plot(ax)

    def plot(self, ax: OptionalAxes = None) -> Self:
        """Draw on `ax`, or a new figure. A dot marks the best AUC."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        epochs = 1 + np.arange(len(self.loss_curve))
        self.lines_ = ax.plot(epochs, self.loss_curve, "C0")
        ax.set_xlabel("epoch")
        ax.set_ylabel("training loss", color="C0")
        ax.xaxis.get_major_locator().set_params(integer=True)
        if (scores := self.validation_scores) is not None:
            twin, best = ax.twinx(), [int(np.argmax(scores))]
            self.lines_ += twin.plot(
                epochs[-len(scores) :], scores, "C1-o", markevery=best
            )
            twin.set_ylabel("held-out AUC", color="C1")
        return self
