"""Where torch computes, and on how many threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import numpy as np
import torch
from scipy import sparse
from threadpoolctl import ThreadpoolController
from torch import Tensor

from ..utils._memory import chunks
from ..utils._typing import Rows
from ..utils._validation import bad_parameter, is_auto


def resolve_device(device: str | torch.device, *, or_cpu: bool = False) -> torch.device:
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
    if not backend.is_available() or (found.index or 0) >= backend.device_count():
        if or_cpu:
            return torch.device("cpu")
        raise ValueError(
            f"device={device!r} is not available here; use 'cpu' or 'auto'."
        )
    return found


class _ThreadLimit:
    """Sets a thread count, and restores it even if fits overlap in threads.

    `limit` sets one, and gives the function that undoes that.
    """

    def __init__(self, limit: Callable[[int], Callable[[], object]]) -> None:
        self._limit, self._lock, self._users = limit, threading.Lock(), 0

    @contextmanager
    def __call__(self, n_threads: int) -> Iterator[None]:
        with self._lock:
            restore = self._limit(n_threads)
            if not self._users:
                self._restore = restore
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                # Torch has a count for each thread, so each of them must be restored.
                if not self._users or self is torch_threads:
                    self._restore()


def _limit_torch(n_threads: int) -> Callable[[], object]:
    before = torch.get_num_threads()
    torch.set_num_threads(n_threads)
    return partial(torch.set_num_threads, before)


def _limit_blas(n_threads: int) -> Callable[[], object]:
    return _blas().limit(limits=n_threads).restore_original_limits


@cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes milliseconds."""
    return ThreadpoolController().select(user_api="blas")


torch_threads, _blas_threads = _ThreadLimit(_limit_torch), _ThreadLimit(_limit_blas)


@contextmanager
def all_threads(n_threads: int) -> Iterator[None]:
    """Set the threads of torch and of NumPy's products."""
    with torch_threads(n_threads), _blas_threads(n_threads):
        yield


def check_sparse_gradients(device: torch.device) -> None:
    """Older releases of torch have no sparse tensors on MPS."""
    if device.type != "mps":
        return
    try:
        torch.ones(2, 1, device=device).to_sparse(1).coalesce()
    except (NotImplementedError, RuntimeError) as error:
        raise ValueError(
            f"Training needs sparse gradients, which torch {torch.__version__} lacks "
            "on device='mps'. Upgrade to torch 2.10 or later, or use 'cpu'."
        ) from error


_GLOBAL_GENERATOR = threading.RLock()


@contextmanager
def seeded_global_generator(
    seed: int, device: torch.device | None = None
) -> Iterator[None]:
    """For users' modules: torch's own layers draw from the global generator alone."""
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]), ExitStack() as stack:
        torch.default_generator.manual_seed(seed)
        if device is not None and device.type != "cpu":
            backend = getattr(torch, device.type)
            stack.callback(backend.set_rng_state, backend.get_rng_state(device), device)
            seeded = torch.Generator(device).manual_seed(seed)
            backend.set_rng_state(seeded.get_state(), device)
        yield


def top_on_device(
    queries: np.ndarray,
    keys: np.ndarray | Tensor,
    excluded: sparse.csr_array,
    k: int,
    device: str,
) -> tuple[Rows, Rows]:
    """The query and the key of each query's `k` largest products, on a GPU.

    `keys` may be a tensor that is there already.
    """
    keys, found = torch.as_tensor(keys, device=device), []
    for rows in chunks(len(queries), max(1, 2**26 // len(keys))):
        scores = torch.as_tensor(queries[rows], device=device) @ keys.T
        masked = torch.as_tensor(
            np.array(excluded[rows].nonzero(), np.int64), device=device
        )
        scores[masked[0], masked[1]] = -torch.inf
        values, columns = (
            part.cpu().numpy() for part in scores.topk(min(k, len(keys)))
        )
        query, place = np.nonzero(values > -np.inf)
        found.append((query + rows.start, columns[query, place]))
    query, key = map(np.concatenate, zip(*found, strict=True))
    return query, key


def to_device(array: np.ndarray, device: str) -> torch.Tensor:
    return torch.as_tensor(array, device=device)
