"""Working in chunks, and refusing what cannot fit before the system has to."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# Requests below this are not worth the look at the system.
_TRIVIAL_BYTES = 2**26


_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _limit_files() -> Iterator[Path]:
    """Of our control group and those above: a container's, Slurm's, systemd's."""
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            if not controllers:
                yield _GROUPS / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield _GROUPS / "memory" / folder / "memory.limit_in_bytes"


def _memory_limit() -> int:
    limit = int(psutil.virtual_memory().total)
    for path in _limit_files():
        with suppress(OSError, ValueError):  # no such file, or "max"
            limit = min(limit, int(path.read_text()))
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
    n = max(n, 1)
    return (slice(start, min(start + size, n)) for start in range(0, n, size))
