"""Talking to the user, beside the results."""

import re
import sys
from contextlib import suppress

# Control characters but tab and line feed, and what XML or UTF-8 cannot hold.
_UNSAFE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff"
_IN_FILES = re.compile(f"[{_UNSAFE}]")
# A terminal also obeys line breaks and bidirectional overrides.
_ON_SCREEN = re.compile(rf"[{_UNSAFE}\t\n\u2028-\u202e\u2066-\u2069]")


def printable(text: str, *, in_file: bool = False) -> str:
    """Escape the characters that could steer a terminal or break a file."""
    unsafe = _IN_FILES if in_file else _ON_SCREEN
    return unsafe.sub(lambda match: ascii(match[0])[1:-1], text)


def shows_progress() -> bool:
    """Progress is for a terminal. A log or a pipe gets none."""
    return sys.stderr.isatty()


def tell(text: str) -> None:
    """A line on standard error. If nobody is listening, the work goes on."""
    with suppress(BrokenPipeError):
        print(printable(text), file=sys.stderr, flush=True)
