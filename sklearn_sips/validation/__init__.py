"""Judging and describing pairs by a model that has not seen them. All internal."""

from ._cross_fit import cross_fit
from ._fair import FairTest, without_trained

__all__: list[str] = []
