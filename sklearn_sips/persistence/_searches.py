"""A fitted search, less what its best model has since forgotten."""

from typing import Any

from sklearn.base import clone

# The parameters that hold data about nodes, and a scorer's fields that do.
_OF_NODES = "node_features", "target_features", "node_kinds"
_OF_SCORERS = "known_links", "links", "candidates", "exclude"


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
    if any(name.endswith(_OF_NODES) for point in tried for name in point) or any(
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
