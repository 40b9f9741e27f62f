"""A search's scores over two of its parameters."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..persistence import public
from ..utils._validation import check_choice
from ._drawing import OptionalAxes, axes, keep_as_text, svg_safe


@public("sklearn_sips.plotting")
@dataclass(eq=False, repr=False)
class SearchDisplay:
    """A heat map of a search's mean test scores.

    :meth:`from_estimator` is the usual way to make one.

    Read more in the :ref:`User Guide <tuning>`.

    Parameters
    ----------
    scores : DataFrame
        The scores. The names of its index and columns label the axes.
    score_name : str, default="score"
        The label of the colour bar.

    Attributes
    ----------
    im_ : matplotlib.image.AxesImage
        The heat map.
    ax_ : matplotlib.axes.Axes
        The axes.
    figure_ : matplotlib.figure.Figure
        The figure.

    See Also
    --------
    TrainingCurveDisplay : One fit, epoch by epoch.
    """

    scores: pd.DataFrame
    _: KW_ONLY
    score_name: str = "score"

    @classmethod
    def from_estimator(
        cls,
        search: BaseEstimator,
        x: str = "auto",
        y: str | None = "auto",
        *,
        metric: str | None = None,
        ax: OptionalAxes = None,
    ) -> Self:
        """Draw a fitted search. Each cell has the best over all other parameters.

        Parameters
        ----------
        search : GridSearchCV or RandomizedSearchCV
            The fitted search.
        x : str, default="auto"
            The parameter of the columns. A nested one needs no prefix. "auto" is the
            first that was searched: K, then the width, then the others by name.
        y : str or None, default="auto"
            The parameter of the rows; "auto" is the next, and None a single row.
        metric : str, default=None
            Which of several metrics; by default, the one that it refits by.
        ax : matplotlib.axes.Axes, default=None
            Where to draw; by default, a new figure.

        Returns
        -------
        SearchDisplay
            The display.
        """
        check_is_fitted(search, "cv_results_")
        results, prefix = search.cv_results_, "mean_test_"
        metrics = [k.removeprefix(prefix) for k in results if k.startswith(prefix)]
        if metric is None:
            metric = search.refit if search.refit in metrics else metrics[0]
        check_choice("metric", metric, metrics)
        candidates = results["params"]
        searched = sorted({key for params in candidates for key in params}, key=_order)
        row, column = (
            name if name in (None, "auto") else _full_name(name, searched)
            for name in (y, x)
        )
        others = (key for key in searched if key not in (row, column))
        column = next(others, None) if column == "auto" else column
        row = next(others, None) if row == "auto" else row
        rows, columns = _values(candidates, row), _values(candidates, column)
        scores = pd.Series(results[prefix + metric])
        table = scores.groupby([rows, columns], observed=False).max().unstack()
        return cls(
            table.rename_axis(index=row, columns=column), score_name=metric
        ).plot(ax)

    def plot(self, ax: OptionalAxes = None) -> Self:
        """Draw on `ax`, or a new figure. The best score is bold."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        table, values = self.scores, self.scores.to_numpy(float)
        self.im_ = ax.imshow(values, cmap="Blues", aspect="auto", origin="lower")
        for i, j in np.argwhere(np.isfinite(values)):
            ax.text(
                j,
                i,
                f"{values[i, j]:#.4g}",
                ha="center",
                va="center",
                color="white" if self.im_.norm(values[i, j]) > 0.6 else "black",
                weight="bold" if values[i, j] == np.nanmax(values) else "normal",
            )
        for axis, index in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
            axis.set_ticks(range(len(index)), map(svg_safe, index))
            axis.set_label_text(index.name)
            keep_as_text([*axis.get_ticklabels(), axis.label])
        bar = self.figure_.colorbar(self.im_, ax=ax)
        bar.set_label(f"mean test {self.score_name}")
        keep_as_text([bar.ax.yaxis.label])
        return self


def _order(key: str) -> tuple[bool, bool, str]:
    return not key.endswith("n_components"), not key.endswith("hidden_layer_sizes"), key


def _full_name(name: str | None, searched: list[str]) -> str:
    keys = (
        [name] if name in searched else [k for k in searched if k.endswith(f"__{name}")]
    )
    if len(keys) != 1:
        raise ValueError(
            f"{name!r} must name one of the searched parameters {searched}."
        )
    return str(keys[0])


def _values(candidates: list[dict[str, Any]], key: str | None) -> pd.Categorical:
    """Each candidate's value as text, with the numbers in their order."""
    values = ["" if key is None else p.get(key, "not set") for p in candidates]

    def text(value: object) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    order = sorted(values, key=lambda v: (1, v) if isinstance(v, Real) else (0, 0))
    return pd.Categorical(
        list(map(text, values)), list(dict.fromkeys(map(text, order)))
    )
