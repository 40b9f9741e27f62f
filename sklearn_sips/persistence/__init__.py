"""The stored state, its migrations, ``save`` and ``load``. The names are internal."""

from ._estimator import StoredEstimator, shallow_copy
from ._format import _new_instance as _new_instance
from ._format import public, record
from ._saving import load, save
from ._trees import rebuild_boosting, tree_arrays

__all__: list[str] = []
