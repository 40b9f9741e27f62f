"""Talking to the user, beside the results."""

import sys
from contextlib import suppress


def printable(text: object) -> str:
    """Text that cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def tell(text: str) -> None:
    """A line on standard error. If nobody is listening, the work goes on."""
    with suppress(BrokenPipeError):
        print(printable(text), file=sys.stderr, flush=True)
