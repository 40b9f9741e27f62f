"""The compiled engine for shortlists, pair features, baselines and trees.

The names here are internal. numba is imported when a kernel is first called.
"""

from ._candidates import candidate_lists
from ._compiling import announce_compiling
from ._factorization import factorize
from ._feature_set import FeatureSet, feature_set_for
from ._forest import Forest
from ._heuristics import CELLS, HEURISTICS
from ._node_rows import NodeRows, WholeGraph
from ._path_rules import PATH_COLUMNS, PathRules, Walker
from ._products import (
    add_listed_gradients,
    asinh_sums,
    dense_products,
    fuse,
    inner_products,
    listed_products,
    shared_columns,
)
from ._rows import RowTable
from ._structure import Columns, End, exact_names, structure
from ._transitions import Transitions
