"""The public estimators. Import them from :mod:`sklearn_sips`."""

from ._access import (
    for_lists_of,
    graph_of,
    merge_pending,
    model_of,
    threshold_of,
    with_links,
)
from ._base import LinkEstimator
from ._baseline import BaselinePredictor
from ._edge_transformer import EdgeTransformer
from ._embedding import BaseEmbedding
from ._fair import FairTest, without_trained
from ._neighborhood import NeighborhoodFeatures
from ._node_transformer import NodeTransformer
from ._predictor import LinkPredictor
from ._similarities import (
    CSIPSEmbedding,
    GaussianEmbedding,
    IPDSEmbedding,
    IPSEmbedding,
    NSDEmbedding,
    PoincareEmbedding,
    SIPSEmbedding,
    WIPSEmbedding,
)
