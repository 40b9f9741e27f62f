"""Graph features for tables of links and of nodes. The names here are internal."""

from ._attributes import Attributes
from ._folds import Folds
from ._link_labels import LinkLabels
from ._node_columns import NodeColumns, NodeLabels
from ._targets import Targets
