"""Compiling the kernels: on first use, and cached on disk where that is possible."""

import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

# No kernel allocates, so none needs numba's runtime, which would count the references
# to every array in each call of a helper.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Have numba compile `function` when it is first called."""
    import numba

    from ._cache import Cache

    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    dispatcher._cache = Cache(function)
    return dispatcher


#: A kernel is called from Python, and a helper only from compiled code.
helper = partial(compiled, no_cpython_wrapper=True, no_cfunc_wrapper=True)
kernel = partial(compiled, no_cfunc_wrapper=True)


@cache
def announce_compiling() -> None:
    """Print a notice, once, if a kernel has to be compiled from now on."""
    from numba.core import event

    class Notice(event.Listener):
        is_due = True

        def on_start(self, started: Any) -> None:
            function = started.data["dispatcher"].py_func
            if self.is_due and function.__module__.startswith(__package__):
                self.is_due = False
                print("Compiling the kernels for this machine...", file=sys.stderr)

        def on_end(self, ended: object) -> None:
            pass

    event.register("numba:compile", Notice())
