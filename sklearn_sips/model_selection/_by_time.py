"""The cross-validator that trains on the past."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..graph import Times
from ..persistence import public
from ..utils._typing import Mask, Table
from ..utils._validation import check_choice, check_count
from ._splitter import (
    EdgeRows,
    Splitter,
    check_enough,
    check_test_size,
    count_to_test,
    splitter_doc,
)


@public("sklearn_sips.model_selection")
@splitter_doc
@dataclass(eq=False, repr=False)
class EdgeTimeSplit(Splitter):
    """Train on the past and test on what follows, by the ``time`` column of `X`.

    The test periods are the last ones, one after another. The rows may come in any
    order, and rows of equal time stay together. Read more in the
    :ref:`User Guide <times>`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of test periods. With a `cutoff` there is one.
    test_size : float or int, default=None
        The share, or the number, of rows in each, as nearly as equal times allow. By
        default the first training period is as long as a test period.
    cutoff : number, str or datetime, default=None
        Train on the rows before this time, and test on all others. A date without a
        time zone is in that of the column.
    repeats : bool, default=False
        Whether pairs that were linked in training stay in the test rows.
    graph_type : {"undirected", "directed", "bipartite"}, default=None
        In an undirected graph, (v, u) repeats (u, v). None is the estimators' "auto",
        and warns if it takes the graph for undirected and that matters.
    {columns}

    See Also
    --------
    LeaveLinksOut : With ``latest=True``, tests on each source's own last links.
    EdgeKFold : For links that are missing at random.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_sips.model_selection import EdgeTimeSplit
    >>> log = pd.DataFrame({"source": [0, 1, 0, 2], "target": [1, 2, 1, 3]})
    >>> train, test = next(EdgeTimeSplit(1).split(log.assign(time=[1, 2, 3, 4])))
    >>> sorted(train.tolist()), test.tolist()
    ([0, 1], [3])
    """

    n_splits: int = 5
    _: KW_ONLY
    test_size: float | None = None
    cutoff: float | str | pd.Timestamp | None = None
    repeats: bool = False
    graph_type: str | None = None
    columns: Sequence[str | int] | None = None

    # Successive halving reads this, to see that the splits are always the same.
    shuffle = False

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits)
        check_choice("repeats", self.repeats, (True, False))
        if self.test_size is not None:
            check_test_size(self.test_size)
        is_sized = self.test_size or self.n_splits not in (1, EdgeTimeSplit.n_splits)
        if self.cutoff is not None and is_sized:
            raise ValueError(
                "cutoff gives one split. Leave out n_splits and test_size."
            )

    def get_n_splits(
        self,
        X: Table | None = None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> int:
        """The number of splits; the arguments are ignored."""
        return self.n_splits if self.cutoff is None else 1

    def _masks(self, rows: EdgeRows) -> Iterator[tuple[Mask, Mask]]:
        time = (times := rows.times("EdgeTimeSplit")).values
        if self.cutoff is None:
            starts = self._starts(time)
        else:
            starts = np.array([self._cutoff(times, rows.time)])
        # A view does not make a later purchase a repeat.
        graph_type = rows.graph_type if rows.relation is None else "directed"
        keys = rows.keys(graph_type, duplicates=False)
        ordered = keys if graph_type else rows.keys("directed")
        for start, stop in pairwise([*starts, np.inf]):
            train, test = time < start, (start <= time) & (time < stop)
            if not self.repeats:
                seen = train & rows.is_link
                is_repeat = test & np.isin(keys, keys[seen])
                test &= ~is_repeat
                n_reversed = (~np.isin(ordered[is_repeat], ordered[seen])).sum()
                if n_reversed:
                    warnings.warn(
                        f"{n_reversed} test rows are left out, since training has "
                        "their ids the other way round. To say whether that is the "
                        "same link, set graph_type.",
                        stacklevel=3,
                    )
            if not (test & rows.is_link).any():
                remedy = "fewer splits" if self.cutoff is None else "an earlier cutoff"
                raise ValueError(
                    f"A test period has no new link. Use {remedy}, or repeats=True."
                )
            yield train, test

    def _cutoff(self, times: Times, column: pd.Series) -> float:
        zone = getattr(column.iloc[0], "tzinfo", None)
        cutoff = times.moment(self.cutoff, "cutoff", zone)
        if not times.values.min() < cutoff <= times.values.max():
            first, last = column.iloc[[times.values.argmin(), times.values.argmax()]]
            raise ValueError(
                f"cutoff={self.cutoff!r} leaves no rows on one side: the times run "
                f"from {first} to {last}."
            )
        return cutoff

    def _starts(self, time: np.ndarray) -> np.ndarray:
        """The first time of each test period."""
        n = self.n_splits
        levels, counts = np.unique(time, return_counts=True)
        check_enough(n, len(levels) - 1, "steps from one distinct time to the next")
        size = count_to_test(self.test_size or 1 / (n + 1), len(time), "rows")
        if self.test_size and n * size >= len(time):
            raise ValueError(f"{n} test periods of {size} rows leave none to train on.")
        before, chosen = np.cumsum(counts) - counts, [len(levels)]
        for i in range(1, n + 1):
            nearest = np.abs(before - (len(time) - i * size)).argmin()
            chosen.append(int(np.clip(nearest, n + 1 - i, chosen[-1] - 1)))
        return levels[chosen[:0:-1]]
