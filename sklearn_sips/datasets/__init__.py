"""Readers and converters for graphs, and sample graphs."""

from ._convert import to_edge_list
from ._read import read_edge_list
from ._wordnet import load_wordnet

__all__ = ["load_wordnet", "read_edge_list", "to_edge_list"]
