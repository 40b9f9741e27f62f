"""Between scikit-learn's boosted trees and arrays.

This is the only code that reads scikit-learn's private attributes. Scores never depend
on the way back, which serves ``classifier_``.
"""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

# The engine applies every split to every pair, so larger trees stay scikit-learn's.
_MAX_LEAVES = 64
_NODE_FIELDS = (
    *("value", "count", "feature_idx", "num_threshold", "missing_go_to_left"),
    *("left", "right", "gain", "depth", "is_leaf"),
)
_ATTRIBUTES = "do_early_stopping_", "train_score_", "validation_score_"


def tree_arrays(classifier: Any) -> dict[str, Any] | None:
    """The fields of a "Trees" record; None for any other kind of classifier."""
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


def rebuild_boosting(trees: Any) -> Any:
    """A fitted classifier of this scikit-learn, with the trees of a "Trees" record."""
    # A fit of one stump sets up whatever else this version keeps.
    classifier = clone(trees.estimator).set_params(max_iter=1, early_stopping=False)
    rows = np.arange(2.0).repeat(len(trees.columns)).reshape(2, -1)
    classifier.set_params(verbose=0).fit(
        pd.DataFrame(rows, None, trees.columns), [0, 1]
    )
    template = classifier._predictors.pop()[0]
    nodes = np.zeros(trees.sizes.sum(), template.nodes.dtype)
    for name, values in trees.nodes.items():
        nodes[name] = values
    for own in np.split(nodes, trees.sizes.cumsum()[:-1]):
        classifier._predictors.append([tree := copy(template)])
        tree.nodes = own
    classifier._baseline_prediction[:] = trees.baseline
    vars(classifier).update(trees.attributes)
    return classifier.set_params(**trees.estimator.get_params(deep=False))
