"""scikit-learn's boosted trees as plain arrays.

This is the only code that reads scikit-learn's private attributes. Scores never depend
on the way back, which serves ``classifier_``.
"""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from ..neighborhood import Forest
from ..utils._typing import Floats

# The engine applies every split to every pair, so larger trees stay scikit-learn's.
_MAX_LEAVES = 64
_NODE_FIELDS = (
    *("value", "count", "feature_idx", "num_threshold", "missing_go_to_left"),
    *("left", "right", "gain", "depth", "is_leaf"),
)
_ATTRIBUTES = "do_early_stopping_", "train_score_", "validation_score_"


def tree_arrays(classifier: BaseEstimator) -> dict[str, Any] | None:
    """The fields of a `Trees`; None for any other kind of classifier."""
    from sklearn.ensemble import HistGradientBoostingClassifier as Boosting

    if type(classifier) is not Boosting or classifier.is_categorical_ is not None:
        return None
    trees = [tree.nodes for (tree,) in classifier._predictors]
    if max(tree["is_leaf"].sum() for tree in trees) > _MAX_LEAVES:
        return None
    # Another scikit-learn may have stored it, with other parameters.
    known = Boosting().get_params().keys() & vars(classifier).keys()
    nodes = np.concatenate(trees)
    return {
        "estimator": Boosting(**{name: vars(classifier)[name] for name in known}),
        "columns": list(classifier.feature_names_in_),
        "baseline": float(classifier._baseline_prediction.item()),
        "sizes": np.array(list(map(len, trees))),
        "nodes": {name: nodes[name].copy() for name in _NODE_FIELDS},
        "attributes": {name: getattr(classifier, name) for name in _ATTRIBUTES},
    }


@dataclass(frozen=True, eq=False)
class Trees:
    """A fitted ``HistGradientBoostingClassifier``, of which `estimator` is a clone.

    `nodes` has the trees' nodes one after another, each tree's `sizes` in preorder.
    """

    estimator: BaseEstimator
    columns: list[str]
    baseline: float
    sizes: np.ndarray
    nodes: dict[str, np.ndarray]
    attributes: dict[str, object]

    @classmethod
    def of(cls, classifier: BaseEstimator) -> "Trees | BaseEstimator":
        """The classifier as arrays or, if it is of another kind, as it is."""
        arrays = tree_arrays(classifier)
        return classifier if arrays is None else cls(**arrays)

    def over(self, columns: list[str]) -> "Trees":
        """The same trees, as a classifier of a table with more `columns`."""
        place = np.array([columns.index(name) for name in self.columns])
        nodes = self.nodes | {"feature_idx": place[self.nodes["feature_idx"]]}
        return replace(self, columns=columns, nodes=nodes)

    @cached_property
    def fitted(self) -> BaseEstimator:
        """A fitted classifier of this scikit-learn, with these trees."""
        # A fit of one stump sets up whatever else this version keeps.
        classifier = clone(self.estimator).set_params(max_iter=1, early_stopping=False)
        rows = np.arange(2.0).repeat(len(self.columns)).reshape(2, -1)
        classifier.set_params(verbose=0).fit(
            pd.DataFrame(rows, None, self.columns), [0, 1]
        )
        template = classifier._predictors.pop()[0]
        nodes = np.zeros(self.sizes.sum(), template.nodes.dtype)
        for name, values in self.nodes.items():
            nodes[name] = values
        for own in np.split(nodes, self.sizes.cumsum()[:-1]):
            classifier._predictors.append([tree := copy(template)])
            tree.nodes = own
        classifier._baseline_prediction[:] = self.baseline
        vars(classifier).update(self.attributes)
        return classifier.set_params(**self.estimator.get_params(deep=False))

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.sizes, self.nodes)

    def decision_function(self, table: pd.DataFrame) -> Floats:
        """`table` needs only the columns that the trees split on."""
        place = {name: i for i, name in enumerate(table.columns.tolist())}
        rows = [place.get(name, -1) for name in self.columns]
        return self.baseline + self._forest(table.to_numpy().T, rows)
