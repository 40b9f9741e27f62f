"""The baseline that counts each node's recent events."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._memory import chunks
from ..graph import EdgeList, Graph
from ..neighborhood import CELLS
from ..serving import NewData
from .pair_features import History, Log

# Added to each node's activity, so that an inactive node still ranks the others.
_MIN_ACTIVITY = 1e-6


class RecentActivity:
    """h(u, v) = a(u) a(v), where a is a node's count of events, decayed by age."""

    def __init__(self, graph: Graph) -> None:
        self.log = Log(graph, (graph.half_life or np.inf,))

    def _activity(
        self, role: int, ids: NDArray[Any], new: NewData
    ) -> NDArray[np.float64]:
        return _MIN_ACTIVITY + History.of(self.log, new).activity(role, ids)[0]

    def blocks(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewData
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """The scores of `ids` with `others`, a few rows at a time."""
        own = self._activity(role, ids, new)
        other = self._activity(1 - role, others, new)
        for chunk in chunks(len(ids), max(1, CELLS // max(len(others), 1))):
            yield chunk, np.outer(own[chunk], other)

    def h(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        left, right = (
            self._activity(role, end.uniques, new)[end.codes]
            for role, end in enumerate((pairs.source, pairs.target))
        )
        return left * right
