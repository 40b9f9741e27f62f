"""Copies that share their contents, and fields that are not stored."""

from dataclasses import field, fields
from typing import Any, TypeVar

T = TypeVar("T")


def shallow_copy(instance: T, **attributes: object) -> T:
    """A copy with some attributes replaced, which shares all the others."""
    twin = object.__new__(type(instance))
    vars(twin).update(vars(instance), **attributes)
    return twin


def not_stored() -> Any:
    """A field of a dataclass that is None when a stored model is opened."""
    return field(default=None, kw_only=True, metadata={"stored": False})


def stored_fields(cls: type) -> list[str]:
    return [f.name for f in fields(cls) if f.metadata.get("stored", True)]
