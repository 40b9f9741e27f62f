"""A supervised task's ``y`` as columns of numbers that can be averaged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ..utils._typing import Floats


@dataclass(frozen=True, eq=False)
class Targets:
    """A row for each sample, of NaN if it has no label, and a name for each column."""

    values: Floats
    names: list[str]

    @classmethod
    def of(cls, y: ArrayLike, n_rows: int, max_classes: int) -> "Targets":
        """Two classes give one column, and more give one each, the commonest first.

        Whole numbers may be classes or quantities, so they are read as both.
        """
        table = pd.DataFrame(sparse.csr_array(y).toarray() if sparse.issparse(y) else y)
        if len(table) != n_rows:
            raise ValueError(
                f"y must have one label for each of the {n_rows} rows of X; got "
                f"{len(table)}."
            )
        columns: dict[str, ArrayLike] = {}
        for at, (_, column) in enumerate(table.infer_objects().items()):
            name = "label" if table.shape[1] == 1 else f"label{at}"
            columns |= _encoded(column, name, max_classes)
        values = pd.DataFrame(columns).to_numpy(np.float64, True, np.nan)
        if np.isinf(values).any():
            raise ValueError(
                f"y is infinite in row {np.isinf(values).any(1).argmax()}."
            )
        values[table.isna().any(axis=1)] = np.nan
        if np.isnan(values[:, 0]).all():
            raise ValueError("y has no label: all its values are missing.")
        return cls(values, list(columns))

    @property
    def is_known(self) -> np.ndarray:
        return ~np.isnan(self.values[:, 0])


def _encoded(column: pd.Series, name: str, max_classes: int) -> dict[str, ArrayLike]:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    codes, classes = pd.factorize(column, sort=True)
    is_number = column.dtype.kind in "iufb"
    if len(classes) <= 2:
        return {name: column if is_number else codes == len(classes) - 1}
    if is_number and (len(classes) > max_classes or (classes % 1 != 0).any()):
        return {name: column}
    commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:max_classes]
    indicators = {f"{name}_{classes[c]}": codes == c for c in np.sort(commonest)}
    return {name: column} | indicators if is_number else indicators
