"""Graph embedding and link prediction as scikit-learn estimators."""

from .embedding._base import BaseEmbedding
from .embedding._estimators import (
    CSIPSEmbedding,
    GaussianEmbedding,
    IPDSEmbedding,
    IPSEmbedding,
    NSDEmbedding,
    PoincareEmbedding,
    SIPSEmbedding,
    WIPSEmbedding,
)
from .embedding._node_transformer import NodeTransformer
from .exceptions import LeakageWarning, UnknownNodeWarning
from .link_prediction._predictor import LinkPredictor
from .link_prediction._transformer import NeighborhoodFeatures

__version__ = "0.1.0"

__all__ = [
    "BaseEmbedding",
    "CSIPSEmbedding",
    "GaussianEmbedding",
    "IPDSEmbedding",
    "IPSEmbedding",
    "LeakageWarning",
    "LinkPredictor",
    "NSDEmbedding",
    "NeighborhoodFeatures",
    "NodeTransformer",
    "PoincareEmbedding",
    "SIPSEmbedding",
    "UnknownNodeWarning",
    "WIPSEmbedding",
]
