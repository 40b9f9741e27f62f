"""Splitting edge lists without leaks, adding non-links, and comparing models."""

from ._by_edge import EdgeKFold, EdgeShuffleSplit, LeaveLinksOut
from ._by_node import NodeKFold, NodeShuffleSplit
from ._by_time import EdgeTimeSplit
from ._compare import compare
from ._intervals import is_clearly_worse
from ._non_links import with_non_links

__all__ = [
    "EdgeKFold",
    "EdgeShuffleSplit",
    "EdgeTimeSplit",
    "LeaveLinksOut",
    "NodeKFold",
    "NodeShuffleSplit",
    "compare",
    "with_non_links",
]
