"""Readers and converters for graphs, and sample graphs."""

from ._binary import binary_kind
from ._columns import LABELS, IfPresent, choose_names
from ._convert import to_edge_list
from ._errors import ReadError, parsing
from ._kernel_graph import make_kernel_graph
from ._read import read_edge_list, read_table
from ._table import TOTAL
from ._wordnet import load_wordnet

__all__ = ["load_wordnet", "make_kernel_graph", "read_edge_list", "to_edge_list"]
