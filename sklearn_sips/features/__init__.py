"""Node features: checking, transforming and scaling them. The names are internal."""

from ._columns import ColumnEncoder, TableEncoder
from ._maps import FeatureMap, FeatureMaps, Matrix, count_features
from ._prepared import (
    FeatureTables,
    GraphParameters,
    PreparedGraph,
    check_graph_parameters,
    check_same_type,
    feature_tables,
    graph_type_of,
)
from ._relevance import are_informative, without_irrelevant_features
from ._tables import FeatureTable
