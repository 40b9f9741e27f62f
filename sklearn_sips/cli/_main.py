"""Running a subcommand, and turning whatever goes wrong into one line."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module

from ._parser import parse, spell
from ._terminal import tell


def _text(problem: object) -> str:
    message = problem.spelled(spell) if hasattr(problem, "spelled") else str(problem)
    return " ".join(message.split())


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default the process would end at once, and leave its drafts behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console may lack some letters.
            is_data = stream is sys.stdout and not stream.isatty()
            encoding = "utf-8" if is_data else stream.encoding
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    command, options = parse(sys.argv[1:] if argv is None else list(argv))
    try:
        with warnings.catch_warnings(), _unwinding_on_sigterm():
            warn_once = cache(lambda text: tell(f"warning: {text}"))
            warnings.showwarning = lambda message, *_, **__: warn_once(_text(message))
            import_module(f"._{command}", __package__).run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again on flushing at exit.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ImportError, MemoryError, OSError, ValueError) as error:
        tell(f"error: {_text(error)}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
