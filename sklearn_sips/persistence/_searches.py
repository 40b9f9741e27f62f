"""A fitted search, less what its best model has since forgotten."""

from typing import Any

from sklearn.base import BaseEstimator, clone

# The parameters that hold data about nodes, and a scorer's fields that do.
_OF_NODES = "node_features", "target_features", "node_kinds"
_OF_SCORERS = "known_links", "links", "candidates", "exclude"


def _has_nodes(params: dict[str, Any]) -> bool:
    """Whether these parameters, or those of estimators among them, hold such data."""
    inner = [v.get_params() for v in params.values() if isinstance(v, BaseEstimator)]
    return any(
        name.endswith(_OF_NODES) and value is not None
        for part in (params, *inner)
        for name, value in part.items()
    )


def without_forgotten(search: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Its `params`, in which the unfitted estimator has the best one's data."""
    if (best := getattr(search, "best_estimator_", None)) is None:
        return params
    own = best.get_params()
    if not any(hasattr(part, "forgotten_") for part in (best, *own.values())):
        return params
    data = {name: value for name, value in own.items() if name.endswith(_OF_NODES)}
    scoring = search.scoring
    scorers = scoring.values() if isinstance(scoring, dict) else [scoring]
    tried = search.cv_results_["params"]
    if any(map(_has_nodes, tried)) or any(
        getattr(scorer, name, None) is not None
        for scorer in scorers
        for name in _OF_SCORERS
    ):
        raise ValueError(
            "This search's grid or scorer may hold what its model has forgotten. Save "
            "its best_estimator_ instead."
        )
    template = clone(search.estimator)
    shared = data.keys() & template.get_params().keys()
    return params | {"estimator": template.set_params(**{k: data[k] for k in shared})}
