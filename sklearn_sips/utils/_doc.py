"""Documentation that several classes share, written once."""

from collections.abc import Callable
from inspect import cleandoc
from typing import TypeVar

_Documented = TypeVar("_Documented")


def documented(**shared: str) -> Callable[[_Documented], _Documented]:
    """Fill the ``{name}`` lines of a docstring."""

    def fill(target: _Documented) -> _Documented:
        doc = cleandoc(target.__doc__ or "")
        for name, text in shared.items():
            doc = doc.replace(f"{{{name}}}", text)
        target.__doc__ = doc
        return target

    return fill
