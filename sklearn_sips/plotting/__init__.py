"""Plots, in scikit-learn's Display convention. Drawing them needs matplotlib."""

from ._comparison import ComparisonDisplay
from ._embedding import EmbeddingDisplay
from ._search import SearchDisplay
from ._spectrum import SpectrumDisplay
from ._training import TrainingCurveDisplay

__all__ = [
    "ComparisonDisplay",
    "EmbeddingDisplay",
    "SearchDisplay",
    "SpectrumDisplay",
    "TrainingCurveDisplay",
]
