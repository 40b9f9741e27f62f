"""Splitting edge lists without leaks, and adding non-links to them."""

from ._by_edge import EdgeKFold, EdgeShuffleSplit, LeaveLinksOut
from ._by_node import NodeKFold, NodeShuffleSplit
from ._by_time import EdgeTimeSplit
from ._non_links import with_non_links

__all__ = [
    "EdgeKFold",
    "EdgeShuffleSplit",
    "EdgeTimeSplit",
    "LeaveLinksOut",
    "NodeKFold",
    "NodeShuffleSplit",
    "with_non_links",
]
