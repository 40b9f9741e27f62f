"""Graph embedding and link prediction as scikit-learn estimators."""

from ._saving import load, save
from .embedding import (
    BaseEmbedding,
    CSIPSEmbedding,
    GaussianEmbedding,
    IPDSEmbedding,
    IPSEmbedding,
    NodeTransformer,
    NSDEmbedding,
    PoincareEmbedding,
    SIPSEmbedding,
    WIPSEmbedding,
)
from .exceptions import LeakageWarning, UnknownNodeWarning
from .link_prediction import (
    BaselinePredictor,
    EdgeTransformer,
    LinkPredictor,
    NeighborhoodFeatures,
)

__version__ = "0.1.0"

__all__ = [
    "BaseEmbedding",
    "BaselinePredictor",
    "CSIPSEmbedding",
    "EdgeTransformer",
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
    "load",
    "save",
]
