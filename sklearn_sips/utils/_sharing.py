"""Large values that many joblib tasks share: sent to each Dask worker once.

joblib does that for a task's arguments, but node features travel inside each clone of
an estimator. `broadcast` puts them on the workers, and sends a reference instead. A
model that its user pickles always holds its data.
"""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary, finalize

import joblib
from joblib.parallel import get_active_backend


@dataclass(frozen=True)
class _Reference:
    """The name of a value that the workers hold. On arrival, it becomes that value."""

    name: str

    def __reduce__(self) -> tuple[object, ...]:
        return _resolve, (self.name,)


class _Held:
    """A value inside a worker's plugin."""

    def __init__(self, name: str, value: object) -> None:
        self.name, self.value = name, value

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        _HELD[self.name] = self


_HELD: WeakValueDictionary[str, _Held] = WeakValueDictionary()


def _resolve(name: str) -> object:
    """The scheduler, which holds no values, passes the reference on."""
    return _HELD[name].value if name in _HELD else _Reference(name)


@dataclass(frozen=True)
class _Sent:
    value: object
    digest: str
    reference: _Reference
    client: Any


# By backend and then by the value's id, so that entries go when the backend does.
_SENT: WeakKeyDictionary[object, dict[int, _Sent]] = WeakKeyDictionary()


def broadcast(value: object) -> None:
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


def reference_to(value: object) -> object:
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
    def of(cls, value: object) -> "SharedArgument":
        broadcast(value)
        return cls(value)

    def __reduce__(self) -> tuple[object, ...]:
        return SharedArgument, (reference_to(self.value),)


def _worker() -> object:
    from distributed import get_worker

    try:
        return get_worker()
    except ValueError:
        return None
