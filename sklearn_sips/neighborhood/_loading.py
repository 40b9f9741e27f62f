"""The modules of kernels. They import numba, so they are loaded on demand."""

from functools import cache
from types import ModuleType


@cache
def kernels() -> ModuleType:
    from . import _kernels

    return _kernels


@cache
def dense_kernels() -> ModuleType:
    """The kernels over dense tables."""
    from . import _dense_kernels

    return _dense_kernels


@cache
def typed_kernels() -> ModuleType:
    """The kernels over typed links."""
    from . import _typed_kernels

    return _typed_kernels
