"""What a link estimator asks of the thing that it has learnt."""

from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from ..features import FeatureMaps, NewNodes
from ..graph import EdgeList, Graph, IdColumn, Rows
from ._chances import Chances
from ._request import Request, Scored


class LinkModel(Protocol):
    #: Whether h means the same for every node.
    is_comparable: ClassVar[bool]

    @property
    def graph(self) -> Graph: ...

    @property
    def feature_maps(self) -> FeatureMaps: ...

    def h(self, pairs: EdgeList, new: NewNodes) -> NDArray[np.float64]:
        """The similarity of each pair."""

    def log_odds(self, pairs: EdgeList, new: NewNodes) -> NDArray[np.float64]: ...

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewNodes
    ) -> NDArray[np.float64]: ...

    def top(self, request: Request, k: int) -> Scored:
        """Pairs with their h, among which are each node's `k` best."""

    def chances_for(self, role: int) -> Chances | None:
        """The calibration of the suggestions for nodes in `role`, if there is one."""

    def merit(
        self, request: Request, node: Rows, h: NDArray[Any]
    ) -> NDArray[np.float64]:
        """What that calibration takes, for suggestions of these nodes with this h."""

    def similar(self, request: Request, k: int) -> Scored:
        """As :meth:`top`, but the candidates have the nodes' own role."""
