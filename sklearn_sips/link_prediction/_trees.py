"""A fitted gradient-boosting classifier as plain arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..neighborhood import Forest
from ..persistence import rebuild_boosting, record, tree_arrays


@record("Trees")
@dataclass(frozen=True, eq=False)
class Trees:
    """A fitted ``HistGradientBoostingClassifier``, of which `estimator` is a clone.

    `nodes` has the trees' nodes one after another, each tree's `sizes` in preorder.
    """

    estimator: Any
    columns: list[str]
    baseline: float
    sizes: NDArray[Any]
    nodes: dict[str, NDArray[Any]]
    attributes: dict[str, Any]

    @classmethod
    def of(cls, classifier: Any) -> Any:
        """The classifier as arrays or, if it is of another kind, as it is."""
        arrays = tree_arrays(classifier)
        return classifier if arrays is None else cls(**arrays)

    def over(self, columns: list[str]) -> "Trees":
        """The same trees, as a classifier of a table with more `columns`."""
        place = np.array([columns.index(name) for name in self.columns])
        nodes = self.nodes | {"feature_idx": place[self.nodes["feature_idx"]]}
        return replace(self, columns=columns, nodes=nodes)

    @cached_property
    def fitted(self) -> Any:
        return rebuild_boosting(self)

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.sizes, self.nodes)

    def decision_function(self, table: pd.DataFrame) -> NDArray[np.float64]:
        """`table` needs only the columns that the trees split on."""
        place = {name: i for i, name in enumerate(table.columns.tolist())}
        rows = [place.get(name, -1) for name in self.columns]
        return self.baseline + self._forest(table.to_numpy().T, rows)
