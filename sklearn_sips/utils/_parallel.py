"""Running joblib's tasks under a progress bar."""

from collections.abc import Iterable
from typing import Any

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel
from tqdm import tqdm


def run_tasks(
    tasks: Iterable[Any], n_jobs: int | None, bar: tqdm, prefer: str | None = None
) -> list[Any]:
    """The results of the `delayed` calls, in order. Each advances `bar` by one."""
    # Not every backend can hand results over one by one.
    lazy = getattr(get_active_backend()[0], "supports_return_generator", False)
    results = []
    for result in Parallel(
        n_jobs, prefer=prefer, return_as="generator" if lazy else "list"
    )(tasks):
        results.append(result)
        bar.update()
    return results
