"""What users' skorch callbacks need of a run."""

from copy import copy
from inspect import signature

from skorch.callbacks import Callback, PrintLog


def _kind(callback: object) -> tuple[type, object]:
    """The class and the callback, which skorch takes bare or after a name."""
    callback = callback[1] if isinstance(callback, tuple | list) else callback
    return callback if isinstance(callback, type) else type(callback), callback


def handles_gradients(callback: object) -> bool:
    cls, _ = _kind(callback)
    return getattr(cls, "on_grad_computed", None) is not Callback.on_grad_computed


def prints_log(callback: object) -> bool:
    return issubclass(_kind(callback)[0], PrintLog)


def may_watch_validation(callback: object) -> bool:
    """Whether it monitors a validation figure, or is a user's own and so might."""
    cls, callback = _kind(callback)
    if not cls.__module__.startswith("skorch."):
        return True
    default = getattr(signature(cls).parameters.get("monitor"), "default", None)
    monitor = getattr(callback, "monitor", default)
    return callable(monitor) or "valid" in str(monitor)


def without_run(callback: object) -> object:
    """A user's callback without what a run left on it, such as the optimiser."""
    if isinstance(callback, tuple):
        return tuple(map(without_run, callback))
    if isinstance(callback, Callback):
        callback = copy(callback)
        callback.__dict__ = {k: v for k, v in vars(callback).items() if k[-1] != "_"}
    return callback
