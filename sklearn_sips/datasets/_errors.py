"""The reader's errors and warnings, which carry the arguments that settle them."""

import re
from collections.abc import Callable
from typing import Any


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


class ReadWarning(ReadError, UserWarning):
    """A doubt that does not stop the reading."""


def brief(*cells: Any) -> str:
    """Quote a few cells, cut short enough for a message."""
    shown = [repr(cell[:40] if isinstance(cell, str) else cell) for cell in cells[:15]]
    return ", ".join(shown + ["..."] * (len(cells) > 15))


def refuse(cells: Any, bad: Any, cause: str, advice: str = "", **values: Any) -> None:
    """Raise for the first bad cell of a Series; `cause` may name {line} and {cell}."""
    if bad.any():
        line, cell = cells.index[bad.argmax()], str(cells.iloc[bad.argmax()])
        cause = cause.format(line=line, cell=brief(cell) if cell else "missing")
        raise ReadError(cause, advice, **values)
