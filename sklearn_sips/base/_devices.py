"""Where torch computes, and on how many threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from .._validation import bad_parameter, is_auto


def resolve_device(device: Any, *, or_cpu: bool = False) -> torch.device:
    """The torch device that `device` names. It must be there, unless `or_cpu`."""
    if is_auto(device):
        # Not MPS, on which only recent releases of torch have sparse gradients.
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        found = torch.device(device)
    except (RuntimeError, TypeError):
        found = torch.device("meta")
    if found.type not in ("cpu", "cuda", "mps"):
        raise bad_parameter(
            "device", "'cpu', 'cuda', 'cuda:<n>', 'mps' or 'auto'", device
        )
    backend = getattr(torch, found.type)
    if (found.index or 0) >= backend.device_count():
        if or_cpu:
            return torch.device("cpu")
        raise ValueError(
            f"device={device!r} is not available here; use 'cpu' or 'auto'."
        )
    return found


class _ThreadLimit:
    """Sets torch's thread count, and restores it even if fits overlap in threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._before = 1

    @contextmanager
    def __call__(self, n_threads: int) -> Iterator[None]:
        with self._lock:
            current = torch.get_num_threads()
            if not self._users:
                self._before = current
            self._users += 1
            torch.set_num_threads(n_threads)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                torch.set_num_threads(self._before)


torch_threads = _ThreadLimit()
