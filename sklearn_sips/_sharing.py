"""Large values that many joblib tasks share: sent to each Dask worker once.

joblib does that for a task's arguments, but node features travel inside each clone of
an estimator. `SharedData` puts them on the workers, and sends a reference instead. A
model that its user pickles always holds its data.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self, SupportsIndex
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary, finalize

import joblib
from joblib.parallel import get_active_backend

from .persistence import StoredEstimator, shallow_copy


@dataclass(frozen=True)
class _Reference:
    """The name of a value that the workers hold. On arrival, it becomes that value."""

    name: str

    def __reduce__(self) -> Any:
        return _resolve, (self.name,)


class _Held:
    """A value inside a worker's plugin."""

    def __init__(self, name: str, value: Any) -> None:
        self.name, self.value = name, value

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _HELD[self.name] = self


_HELD: WeakValueDictionary[str, _Held] = WeakValueDictionary()


def _resolve(name: str) -> Any:
    """The scheduler, which holds no values, passes the reference on."""
    return _HELD[name].value if name in _HELD else _Reference(name)


@dataclass(frozen=True)
class _Sent:
    value: Any
    digest: str
    reference: _Reference
    client: Any


# By backend and then by the value's id, so that entries go when the backend does.
_SENT: WeakKeyDictionary[Any, dict[int, _Sent]] = WeakKeyDictionary()


def _broadcast(value: Any) -> None:
    """If joblib is set to use Dask, put `value` on the workers unless it is there."""
    if value is None:
        return
    backend = get_active_backend()[0]
    if type(backend).__name__ != "DaskDistributedBackend" or _worker() is not None:
        return
    client, digest = backend.client, joblib.hash(value)
    known = _SENT.get(backend, {}).get(id(value))
    if client.asynchronous or (known and known.digest == digest):
        return
    from distributed import WorkerPlugin

    # Unlike scattered data, a plugin is never evicted, and reaches late workers too.
    holder, reference = WorkerPlugin(), _Reference(f"sklearn-sips-{uuid4().hex}")
    vars(holder)["held"] = _Held(reference.name, value)
    client.register_plugin(holder, name=reference.name)
    finalize(backend, _release, client, reference).atexit = False
    for others in _SENT.values():
        others.pop(id(value), None)
    _SENT.setdefault(backend, {})[id(value)] = _Sent(value, digest, reference, client)


def _release(client: Any, reference: _Reference) -> None:
    if client.status == "running":
        client.loop.add_callback(client.unregister_worker_plugin, reference.name)


def _reference_to(value: Any) -> Any:
    """A reference if the client that broadcast `value` is now pickling it; or
    `value`."""
    for sent in list(_SENT.values()):
        known = sent.get(id(value))
        # A client pickles joblib's tasks in its own thread, where it is asynchronous.
        if known and known.client.status == "running" and known.client.asynchronous:
            return known.reference
    return value


@dataclass(frozen=True)
class SharedArgument:
    """An argument of many tasks, which goes to each Dask worker once."""

    value: Any

    @classmethod
    def of(cls, value: Any) -> "SharedArgument":
        _broadcast(value)
        return cls(value)

    def __reduce__(self) -> Any:
        return SharedArgument, (_reference_to(self.value),)


def _worker() -> Any:
    from distributed import get_worker

    try:
        return get_worker()
    except ValueError:
        return None


class SharedData(StoredEstimator):
    """An estimator with parameters that hold data, which its clones share."""

    _shared_parameters: ClassVar[tuple[str, ...]] = ()

    def _without_data(self) -> Self:
        return shallow_copy(self, **dict.fromkeys(self._shared_parameters))

    def __sklearn_clone__(self) -> Self:
        twin: Self = super(SharedData, self._without_data()).__sklearn_clone__()
        for name in self._shared_parameters:
            setattr(twin, name, getattr(self, name))
            _broadcast(getattr(self, name))
        return twin

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if hasattr(self, "_model"):
            return super().__reduce_ex__(protocol)
        # An unfitted one keeps the very objects, which joblib shares between tasks.
        reduced = StoredEstimator.__reduce_ex__(self._without_data(), protocol)
        for name in self._shared_parameters:
            reduced[2]["attributes"][name] = _reference_to(getattr(self, name))
        return reduced
