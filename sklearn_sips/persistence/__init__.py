"""The stored state, its migrations, ``save`` and ``load``. The names are internal."""

from ._estimator import StoredEstimator
from ._format import _new_instance as _new_instance
from ._format import public
from ._saving import load, save
