"""Documentation that several classes share, written once."""

from collections.abc import Callable
from inspect import cleandoc
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def documented(**shared: str) -> Callable[[_Class], _Class]:
    """Fill the ``{name}`` lines of a class's docstring."""

    def fill(cls: _Class) -> _Class:
        doc = cleandoc(cls.__doc__ or "")
        for name, text in shared.items():
            doc = doc.replace(f"{{{name}}}", text)
        cls.__doc__ = doc
        return cls

    return fill
