"""Talking to the user, beside the results."""

import sys
from contextlib import suppress

from ..utils._escaping import printable


def shows_progress() -> bool:
    """Progress is for a terminal. A log or a pipe gets none."""
    return sys.stderr.isatty()


def tell(text: str) -> None:
    """A line on standard error. If nobody is listening, the work goes on."""
    with suppress(BrokenPipeError):
        print(printable(text), file=sys.stderr, flush=True)
