"""The features of a pair of ids: the engine's, and those of vectors and times."""

from ._changed import by_pair, split_changed
from ._content import UnitFeatures
from ._recency import N_EVENTS, NEVER, PATH_SCALES, History, Log, age_unit
from ._table import PairFeatures

__all__: list[str] = []
