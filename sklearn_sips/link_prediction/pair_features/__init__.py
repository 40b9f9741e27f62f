"""The features of a pair of ids: the engine's, and those of vectors and times."""

from ._changed import by_pair, split_changed
from ._content import UnitFeatures
from ._recency import PATH_SCALES, History, Log
from ._table import PairFeatures

__all__: list[str] = []
