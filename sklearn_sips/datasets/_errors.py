"""The reader's errors, which carry the arguments that settle them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from warnings import warn


class ReadError(ValueError):
    """In `advice`, "{name}" is an argument, with one or a list of `values`."""

    def __init__(self, cause: str, advice: str = "", **values: Any) -> None:
        self.cause, self.advice, self.values = cause, advice, values
        message = self.spelled(lambda k, v: f"{k}=" if v is ... else f"{k}={v!r}")
        super().__init__(message)

    def spelled(self, spell: Callable[[str, Any], str]) -> str:
        """Give the message with each argument written as ``spell(name, value)``."""

        def fill(field: re.Match[str]) -> str:
            value = self.values.get(field[1], ...)
            options = value if isinstance(value, list) else [value]
            return " or ".join(spell(field[1], option) for option in options)

        return " ".join([self.cause, re.sub(r"\{(\w+)\}", fill, self.advice)]).strip()


def warn_of_isolated(n_nodes: int) -> None:
    if n_nodes:
        warn(f"Nodes without edges are left out: {n_nodes}.", stacklevel=3)


@contextmanager
def parsing(kind: str, module: str | None = None) -> Iterator[Any]:
    """Import an optional parser, and turn whatever it raises into a ReadError."""
    try:
        yield module and import_module(module)
    except ImportError as error:
        name = str(module).partition(".")[0]
        raise ImportError(f"Reading {kind} needs {name}: pip install {name}") from error
    except (ReadError, Warning):
        raise
    except Exception as error:  # Parsers raise all kinds for a damaged file.
        cause = "it is nested too deeply" if type(error) is RecursionError else error
        text = f"The file cannot be read as {kind}; it may be damaged or cut short:"
        raise ReadError(f"{text} {cause!s:.200}") from error


def brief(*cells: Any, most: int = 15) -> str:
    """Quote a few cells, cut short enough for a message."""
    shown = [repr(c[:40] if isinstance(c, str) else c) for c in cells[:most]]
    return ", ".join(shown + ["..."] * (len(cells) > most))


def refuse(cells: Any, bad: Any, cause: str, advice: str = "", **values: Any) -> None:
    """Raise for the first bad cell of a Series; `cause` may name {line} and {cell}."""
    if bad.any():
        line, cell = cells.index[bad.argmax()], str(cells.iloc[bad.argmax()])
        cause = cause.format(line=line, cell=brief(cell) if cell else "missing")
        raise ReadError(cause, advice, **values)
