"""Node features, and what arrives after fitting. The names here are internal."""

from ._maps import (
    FeatureMaps,
    Matrix,
    count_features,
    dump_feature_maps,
    load_feature_maps,
)
from ._new_links import NewLinks
from ._new_nodes import NOTHING_NEW, NewNodes
from ._prepared import GraphParameters, PreparedGraph, check_graph_parameters
from ._tables import FeatureTable

__all__: list[str] = []
