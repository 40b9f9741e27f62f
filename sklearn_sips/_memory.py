"""Working in chunks, and refusing what cannot fit before the system has to."""

from collections.abc import Iterator
from pathlib import Path

import psutil
from sklearn.utils import gen_batches

_CONTAINER_LIMITS = (
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)
# Requests below this are not worth the look at the system.
_TRIVIAL_BYTES = 2**26


def _memory_limit() -> int:
    limit = int(psutil.virtual_memory().total)
    for path in map(Path, _CONTAINER_LIMITS):
        try:
            limit = min(limit, int(path.read_text()))
        except (OSError, ValueError):  # no container, or no limit
            continue
    return limit


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    """Raise a MemoryError if `n_bytes` more cannot fit in this machine."""
    if n_bytes < _TRIVIAL_BYTES:
        return
    room = _memory_limit() - psutil.Process().memory_info().rss
    if n_bytes > room:
        raise MemoryError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and there is room "
            f"for {room / 1e9:,.1f} GB. {advice}"
        )


def chunks(n: int, size: int = 8192) -> Iterator[slice]:
    """Slices that cover ``range(n)``; one even if `n` is 0, so results have a shape."""
    return gen_batches(max(n, 1), size)
