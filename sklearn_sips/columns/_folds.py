"""Which labels a row may see."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..graph import NodeIndex, Times
from ..utils._typing import Floats, Mask, Rows

_ALL = -1


@dataclass(frozen=True, eq=False)
class Folds:
    """The `fold` of each labelled row, which is that of its key, or else its period.

    A row with one of the `keys` sees the other folds. With times, the periods have
    these `ends`, and a row sees those that ended before it. Any other row sees all.
    """

    fold: Rows
    keys: NodeIndex
    fold_of_key: Rows
    ends: Floats | None

    @classmethod
    def of(
        cls, keys: Rows, time: Times | None, n_folds: int, rng: np.random.Generator
    ) -> "Folds":
        if time is None:
            key, distinct = pd.factorize(keys, sort=True)
            fold = rng.permutation(len(distinct)) % n_folds
            return cls(fold[key], NodeIndex(distinct), fold, None)
        # Nothing describes the first period, so the early ones are short.
        shares = np.r_[2.0 ** np.arange(-4, 0), 1 : 2 * n_folds + 1] / (2 * n_folds)
        ends = np.unique(np.quantile(time.values, shares, method="lower"))
        return cls(ends.searchsorted(time.values), NodeIndex(keys[:0]), keys[:0], ends)

    def of_rows(self, keys: Rows, time: Times | None) -> Rows:
        if self.ends is None:
            return np.append(self.fold_of_key, _ALL)[self.keys.find(keys)]
        if time is None:
            raise ValueError(
                "The fitted rows had a column named 'time', so X needs one."
            )
        return self.ends.searchsorted(time.values)

    def overall_mean(self, values: Floats, seen: Mask) -> Floats:
        """Of all folds, as a mean without one fold would tell of that fold's labels.
        Of periods, it is that of the `seen` ones."""
        values = values if self.ends is None else values[seen]
        return values.sum(axis=0) / max(len(values), 1)

    def seen_by(self, fold: int) -> Mask:
        return self.fold != fold if self.ends is None else self.fold < fold
