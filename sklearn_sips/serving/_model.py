"""What serving needs of a fitted model."""

from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from ..features import FeatureMaps
from ..graph import EdgeList, Graph, IdColumn, Mask, Removal, Rows
from ..persistence import shallow_copy
from ._new_data import NewData
from ._probability import ProbabilityCalibrator
from ._request import Request, Scored


class LinkModel(Protocol):
    #: Whether h means the same for every node.
    is_comparable: ClassVar[bool]

    @property
    def graph(self) -> Graph: ...

    @property
    def feature_maps(self) -> FeatureMaps: ...

    def h(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        """The similarity of each pair."""

    def log_odds(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]: ...

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewData
    ) -> NDArray[np.float64]: ...

    def top(self, request: Request, k: int) -> Scored:
        """Pairs with their h, among which are each node's `k` best."""

    def calibrator_for(self, role: int) -> ProbabilityCalibrator | None:
        """The calibration of the suggestions for nodes in `role`, if there is one."""

    def adjusted_score(
        self, request: Request, node: Rows, h: NDArray[Any]
    ) -> NDArray[np.float64]:
        """The calibrator's input for these nodes' suggestions: h, made comparable."""

    def without(self, removal: Removal) -> "LinkModel":
        """The model of the smaller graph."""

    def similar(self, request: Request, k: int) -> Scored:
        """As :meth:`top`, but the candidates have the nodes' own role."""


def knows(model: LinkModel, role: int, ids: NDArray[Any]) -> Mask:
    """Which of `ids` the model has a link or features of."""
    rows = model.graph.nodes[role].find(ids)
    has_features = model.feature_maps[role] is not None
    return (rows >= 0) & (model.graph.linked[role][rows] | has_features)


def model_of(estimator: Any) -> Any:
    """What a fitted estimator has learnt."""
    return estimator._model


def with_model(estimator: Any, model: Any) -> Any:
    """A fitted copy of `estimator`, whose model is `model`."""
    twin = shallow_copy(estimator)
    twin._publish(model)
    return twin


def for_lists_of(estimator: Any, k: int) -> Any:
    """A copy whose shortlists are those of ``recommend(k=k)``, whatever it is asked."""
    return shallow_copy(estimator, _list_length=k)
