"""Sending large parameters to a Dask cluster once, instead of with every fit.

joblib's Dask backend does that for a task's arguments, but node features travel inside
the estimator. So cloning under that backend puts them on the workers, and an estimator
that the client sends out carries a ticket in their place. Nothing else is affected: a
model pickled by its user always holds its data.
"""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary, finalize

import joblib
from joblib.parallel import get_active_backend


@dataclass(frozen=True)
class Ticket:
    """The name of a value that the workers hold. On arrival, it becomes that value."""

    name: str

    def __reduce__(self) -> Any:
        return _redeem, (self.name,)


class _Held:
    """A value inside a worker's plugin."""

    def __init__(self, name: str, value: Any) -> None:
        self.name, self.value = name, value

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _HELD[self.name] = self


_HELD: WeakValueDictionary[str, _Held] = WeakValueDictionary()


def _redeem(name: str) -> Any:
    """The scheduler, which holds no values, passes the ticket on."""
    return _HELD[name].value if name in _HELD else Ticket(name)


@dataclass(frozen=True)
class _Sent:
    value: Any
    digest: str
    ticket: Ticket
    client: Any


# By backend and then by the value's id, so that entries go when the backend does.
_SENT: WeakKeyDictionary[Any, dict[int, _Sent]] = WeakKeyDictionary()


def send_ahead(value: Any) -> None:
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
    holder, ticket = WorkerPlugin(), Ticket(f"sklearn-sips-{uuid4().hex}")
    vars(holder)["held"] = _Held(ticket.name, value)
    client.register_plugin(holder, name=ticket.name)
    finalize(backend, _take_back, client, ticket).atexit = False
    for others in _SENT.values():
        others.pop(id(value), None)
    _SENT.setdefault(backend, {})[id(value)] = _Sent(value, digest, ticket, client)


def _take_back(client: Any, ticket: Ticket) -> None:
    if client.status == "running":
        client.loop.add_callback(client.unregister_worker_plugin, ticket.name)


def ticket_for(value: Any) -> Any:
    """A ticket if the client that sent `value` ahead is now pickling it; or `value`."""
    for sent in list(_SENT.values()):
        known = sent.get(id(value))
        # A client pickles joblib's tasks in its own thread, where it is asynchronous.
        if known and known.client.status == "running" and known.client.asynchronous:
            return known.ticket
    return value


@dataclass(frozen=True)
class Parcel:
    """An argument of many tasks, which goes to each Dask worker once."""

    value: Any

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        send_ahead(value)
        return cls(value)

    def __reduce__(self) -> Any:
        return Parcel, (ticket_for(self.value),)


def _worker() -> Any:
    from distributed import get_worker

    try:
        return get_worker()
    except ValueError:
        return None
