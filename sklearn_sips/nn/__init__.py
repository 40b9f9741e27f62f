"""The torch modules behind the estimators: encoders, similarities and losses."""

from ._encoders import LookupEncoder, MLPEncoder, SparseRows
from ._losses import (
    LogisticLoss,
    PairScores,
    PairTargets,
    PoissonLoss,
    SoftmaxLoss,
)
from ._optimizer import LazyAdam
from ._similarities import (
    CSIPS,
    IPDS,
    IPS,
    NSD,
    SIPS,
    WIPS,
    InnerProductSimilarity,
    NegativeJeffreys,
    NegativeKL,
    NegativePoincare,
    Similarity,
)

__all__ = [
    "CSIPS",
    "IPDS",
    "IPS",
    "NSD",
    "SIPS",
    "WIPS",
    "InnerProductSimilarity",
    "LogisticLoss",
    "LookupEncoder",
    "MLPEncoder",
    "NegativeJeffreys",
    "NegativeKL",
    "NegativePoincare",
    "PairScores",
    "PairTargets",
    "PoissonLoss",
    "Similarity",
    "SoftmaxLoss",
]
