"""The one chain of migrations, for archives and pickles alike.

Each step takes the tree of plain values of one format to that of the next. No other
code knows an earlier format.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..graph import Graph
from . import _format
from ._codec import Tree, TreeDecoder
from ._format_2 import from_1, from_2
from ._format_3 import from_3, with_calibration_of_3

_STEPS: dict[int, Callable[[Tree], Tree]] = {1: from_1, 2: from_2, 3: from_3}


def opened(tree: Tree, version: int) -> Any:
    """What a tree of this format stands for."""
    for earlier in range(version, _format.FORMAT_VERSION):
        tree = _STEPS[earlier](tree)
    return TreeDecoder(_BUILDERS).decode(tree)


def _graph_of(estimator: Any, half_life: float | None) -> Graph:
    return replace(estimator._model.graph, half_life=half_life)


# For what can only be worked out once the rest is open.
_BUILDERS: dict[str, Callable[..., object]] = {
    "graph of": _graph_of,
    "feature maps of": lambda estimator: estimator._model.feature_maps,
    "calibrated": with_calibration_of_3,
}
