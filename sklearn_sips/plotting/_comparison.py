"""Models' scores, or their differences from the best, with intervals."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import pandas as pd

from ..model_selection import is_clearly_worse
from ..persistence import public
from ..utils._validation import check_choice
from ._drawing import OptionalAxes, axes, keep_as_text, svg_safe

_COLUMNS = {
    "score": ["score", "low", "high"],
    "difference": ["difference", "difference_low", "difference_high"],
}


@public("sklearn_sips.plotting")
@dataclass(eq=False, repr=False)
class ComparisonDisplay:
    """Each model's score with its 95% interval, the best at the top.

    A hollow marker is a model that is clearly worse than the best.

    Read more in the :ref:`User Guide <comparing>`.

    Parameters
    ----------
    table : DataFrame
        The result of :func:`~sklearn_sips.model_selection.compare`.
    kind : {"score", "difference"}, default="score"
        Whether to draw the scores, or their paired differences from the best.
    score_name : str, default=None
        The metric's name on the axis; by default, the table's.

    Attributes
    ----------
    lines_ : matplotlib.collections.LineCollection
        The intervals.
    scatter_ : matplotlib.collections.PathCollection
        The markers.
    ax_ : matplotlib.axes.Axes
        The axes.
    figure_ : matplotlib.figure.Figure
        The figure.

    See Also
    --------
    SearchDisplay : One model's scores over its parameters.
    """

    table: pd.DataFrame
    _: KW_ONLY
    kind: str = "score"
    score_name: str | None = None

    def plot(self, ax: OptionalAxes = None) -> Self:
        """Draw on `ax`, or a new figure."""
        check_choice("kind", self.kind, list(_COLUMNS))
        table, needed = self.table, [*_COLUMNS["score"], *_COLUMNS["difference"]]
        if not isinstance(table, pd.DataFrame) or set(needed) - set(table):
            raise ValueError(
                f"table must come from compare, with the columns {needed}."
            )
        self.ax_ = ax = axes(ax, figsize=(6.4, 1.2 + 0.35 * len(table)))
        self.figure_, rows = ax.figure, range(len(table))
        value, low, high = table[_COLUMNS[self.kind]].to_numpy(float).T
        self.lines_ = ax.hlines(rows, low, high, color="C0")
        faces = ["white" if worse else "C0" for worse in is_clearly_worse(table)]
        self.scatter_ = ax.scatter(value, rows, c=faces, edgecolors="C0", zorder=3)
        label = self.score_name or table.attrs.get("scoring", "score")
        if self.kind == "difference":
            ax.axvline(0, color="0.7", zorder=0)
            label = f"difference from the best in {label}"
        ax.set_yticks(rows, map(svg_safe, table.index))
        ax.set(xlabel=f"{label}, with its 95% interval", ylim=(len(table) - 0.5, -0.5))
        keep_as_text([*ax.get_yticklabels(), ax.xaxis.label])
        return self
