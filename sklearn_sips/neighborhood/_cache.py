"""A cache of compiled kernels whose faults cost time, and never a request."""

from contextlib import suppress
from typing import Any

from numba.core import caching

# Its name has an underscore before numba 0.62.
_InTree: Any = (
    getattr(caching, "InTreeCacheLocator", None) or vars(caching)["_InTreeCacheLocator"]
)


class _ReadOnly(_InTree):
    """The folder beside the package, even if it cannot be written to."""

    def ensure_cache_path(self) -> None:
        pass


class _ReadOnlyImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_ReadOnly,)  # type: ignore[assignment]


class _Installed(caching.FunctionCache):
    _impl_class = _ReadOnlyImpl


class Cache(caching.NullCache):
    """Reads numba's usual cache, or else what was compiled when installing.

    A damaged file may raise anything as it is unpickled.
    """

    def __init__(self, function: Any) -> None:
        self._caches: list[Any] = []
        for kind in (caching.FunctionCache, _Installed):
            with suppress(RuntimeError, OSError):  # There may be no such folder.
                self._caches.append(kind(function))

    def load_overload(self, sig: object, target_context: object) -> Any:
        for cache in self._caches:
            try:
                if (found := cache.load_overload(sig, target_context)) is not None:
                    return found
            except Exception:
                with suppress(OSError):
                    cache.flush()
        return None

    def save_overload(self, sig: object, cres: object) -> None:
        for cache in self._caches[:1]:
            with suppress(Exception):
                cache.save_overload(sig, cres)
