"""The features of a pair of nodes, in versioned sets."""

from ._content import UnitFeatures
from ._feature_set import FeatureSet, feature_set_for
from ._groups import groups
from ._neighborhood import Neighborhood
from ._node_rows import NodeRows, WholeGraph
from ._recency import PATH_SCALES, Log, Timeline
from ._table import PairFeatures

__all__: list[str] = []
