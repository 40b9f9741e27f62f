"""One range of numbers for the nodes of both sides."""

import numpy as np

from ...graph import Graph, Rows


class Numbering:
    """Sources come first, then a bipartite graph's targets, then one unknown node."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.shift = len(graph.sources) if graph.bipartite else 0
        self.size = self.shift + len(graph.targets) + 1

    def numbers(self, rows: Rows, role: int) -> Rows:
        """The numbers of one side's rows; -1 is an unknown node."""
        return np.where(rows < 0, self.size - 1, rows + role * self.shift)
