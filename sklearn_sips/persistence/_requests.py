"""An estimator's metadata requests as plain values.

scikit-learn's own object refers to its estimator, so a copy of it holds the model.
"""

from collections.abc import Mapping
from typing import Any

_NAME = "_metadata_request"


def requests_of(estimator: Any) -> dict[str, dict[str, Any]] | None:
    """By method and parameter; None unless some were set."""
    if (request := vars(estimator).get(_NAME)) is None:
        return None
    parts = vars(request).items()
    return {name: dict(p.requests) for name, p in parts if hasattr(p, "requests")}


def without_requests(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name != _NAME}


def set_requests(estimator: Any, requests: dict[str, dict[str, Any]] | None) -> Any:
    if requests is not None:
        vars(estimator).pop(_NAME, None)
        request = estimator._get_metadata_request()
        for method, aliases in requests.items():
            for name, alias in aliases.items():
                getattr(request, method).add_request(param=name, alias=alias)
        setattr(estimator, _NAME, request)
    return estimator
