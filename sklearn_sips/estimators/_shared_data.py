"""Parameters that hold data, which clones and Dask's workers need only once."""

from typing import Any, ClassVar, Self, SupportsIndex

from ..persistence import StoredEstimator
from ..utils._records import shallow_copy
from ..utils._sharing import broadcast, reference_to


class SharedData(StoredEstimator):
    """An estimator with parameters that hold data, which its clones share."""

    _shared_parameters: ClassVar[tuple[str, ...]] = ()

    def _without_data(self) -> Self:
        return shallow_copy(self, **dict.fromkeys(self._shared_parameters))

    def __sklearn_clone__(self) -> Self:
        twin: Self = super(SharedData, self._without_data()).__sklearn_clone__()
        for name in self._shared_parameters:
            setattr(twin, name, getattr(self, name))
            broadcast(getattr(self, name))
        return twin

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if hasattr(self, "_model"):
            return super().__reduce_ex__(protocol)
        # An unfitted one keeps the very objects, which joblib shares between tasks.
        reduced = StoredEstimator.__reduce_ex__(self._without_data(), protocol)
        for name in self._shared_parameters:
            reduced[2]["attributes"][name] = reference_to(getattr(self, name))
        return reduced
