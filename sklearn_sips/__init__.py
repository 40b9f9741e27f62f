"""Graph embedding and link prediction as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .exceptions import LeakageWarning, UnknownNodeWarning

if TYPE_CHECKING:
    from .estimators import (
        BaseEmbedding,
        BaselinePredictor,
        CSIPSEmbedding,
        EdgeTransformer,
        GaussianEmbedding,
        IPDSEmbedding,
        IPSEmbedding,
        LinkPredictor,
        NeighborhoodFeatures,
        NodeTransformer,
        NSDEmbedding,
        PoincareEmbedding,
        SIPSEmbedding,
        WIPSEmbedding,
    )
    from .persistence import load, save

__version__ = "0.3.0"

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


def __getattr__(name: str) -> Any:
    """Import on first use, so that ``--help`` need not wait for scikit-learn."""
    if name == "nn":
        return import_module(".nn", __name__)
    if name in __all__:
        home = ".persistence" if name in ("load", "save") else ".estimators"
        return getattr(import_module(home, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
