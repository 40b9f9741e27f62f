"""Splitting edge lists without leaks, and adding non-links to them."""

from ._non_links import with_non_links
from ._split import EdgeKFold, EdgeShuffleSplit, NodeKFold, NodeShuffleSplit

__all__ = [
    "EdgeKFold",
    "EdgeShuffleSplit",
    "NodeKFold",
    "NodeShuffleSplit",
    "with_non_links",
]
