"""Readers and converters for graphs, and sample graphs."""

from ._convert import to_edge_list
from ._read import read_edge_list

__all__ = ["read_edge_list", "to_edge_list"]
