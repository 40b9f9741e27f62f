"""Node features: checking, transforming and scaling them. The names are internal."""

from ._maps import FeatureMaps, Matrix, count_features
from ._prepared import (
    GraphParameters,
    PreparedGraph,
    check_graph_parameters,
    check_kinds,
    check_same_type,
    graph_type_of,
)
from ._relevance import are_informative
from ._tables import FeatureTable

__all__: list[str] = []
