"""The baseline that counts each node's recent events."""

import numpy as np

from ..graph import EdgeList, Graph
from ..neighborhood import CELLS
from ..serving import Blocks, NewData
from ..utils._memory import chunks
from ..utils._typing import Floats
from .pair_features._history import History, Log


class RecentActivity:
    """h(u, v) = a(u) a(v), where a is a node's count of events, decayed by age."""

    def __init__(self, graph: Graph, least: float) -> None:
        self.least = least
        self.log = Log(graph, (graph.half_life or np.inf,))

    def _activity(self, role: int, ids: np.ndarray, new: NewData) -> Floats:
        return self.least + History.of(self.log, new).activity(role, ids)[0]

    def blocks(
        self, role: int, ids: np.ndarray, others: np.ndarray, new: NewData
    ) -> Blocks:
        """The scores of `ids` with `others`, a few rows at a time."""
        own = self._activity(role, ids, new)
        other = self._activity(1 - role, others, new)
        for chunk in chunks(len(ids), max(1, CELLS // max(len(others), 1))):
            yield chunk, np.outer(own[chunk], other)

    def h(self, pairs: EdgeList, new: NewData) -> Floats:
        left, right = (
            self._activity(role, end.uniques, new)[end.codes]
            for role, end in enumerate((pairs.source, pairs.target))
        )
        return left * right
