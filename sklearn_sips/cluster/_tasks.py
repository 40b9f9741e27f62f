"""Tasks on blocks of rows, through Dask's futures, arrays and shuffle.

Nothing is scattered. Each block is the result of a task, which Dask runs again if the
worker that holds it is lost, and each task gives the same result every time.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.core import flatten
from distributed import Future, default_client, wait

from ..utils._typing import Rows


def submit(function: Callable[..., object], *args: object) -> Future:
    return default_client().submit(function, *args, pure=False)


def map_blocks(
    function: Callable[..., object],
    blocks: Sequence[Future],
    *each: Iterable[object],
    shared: Sequence[object] = (),
) -> list[Future]:
    """``function(block, *each, *shared)``, on the worker that holds that block."""
    client, holders = default_client(), {}
    if any(isinstance(value, Future) for value in shared):
        # Left alone, Dask would move all blocks to a large value that they share.
        wait(blocks)
        holders = client.who_has(blocks)
    return [
        client.submit(
            function,
            *(block, *own, *shared),
            workers=(workers := list(holders.get(block.key, ())) or None),
            allow_other_workers=bool(workers),
            pure=False,
        )
        for block, *own in zip(blocks, *each, strict=True)
    ]


def results(futures: Sequence[Future]) -> list[Any]:
    return default_client().gather(futures)


def partitions(frame: Any) -> list[Future]:
    """Start computing those of a Dask DataFrame."""
    return default_client().compute(frame.to_delayed())


def row_blocks(array: da.Array) -> list[Future]:
    """Start computing an array's blocks of whole rows."""
    held = [array.dask.get(key) for key in flatten(array.__dask_keys__())]
    if all(isinstance(block, Future) for block in held):
        return held
    array = array.rechunk(dict.fromkeys(range(1, array.ndim), -1), method="tasks")
    # Fused tasks would keep their keys, and differ from those that are there already.
    parts = array.to_delayed(optimize_graph=False)
    return default_client().compute(list(parts.flat), optimize_graph=False)


def stacked(
    blocks: Sequence[Future], sizes: Iterable[int], dtype: Any, *n_columns: int
) -> da.Array:
    """The Dask array that has these blocks of rows."""
    name, chunks = f"blocks-{uuid4()}", (tuple(map(int, sizes)), *zip(n_columns))
    keys = [(name, i, *[0] * len(n_columns)) for i in range(len(blocks))]
    return da.Array(dict(zip(keys, blocks, strict=True)), name, chunks, dtype)


def joined(blocks: Sequence[Future]) -> Future:
    """Blocks of rows in one piece, on one worker."""
    return submit(np.concatenate, blocks)


def split(positions: Rows, bounds: Rows) -> list[Rows]:
    """Rising positions, by block, and counted from the start of that block."""
    parts = np.split(positions, positions.searchsorted(bounds[1:-1]))
    return [part - start for part, start in zip(parts, bounds, strict=False)]


def shuffled(
    frames: Sequence[Future], by: str, bounds: Rows, dtypes: Mapping[str, type]
) -> list[Future]:
    """The same rows, in a frame for each block of the nodes in the column `by`."""
    meta = pd.DataFrame({name: np.empty(0, dtype) for name, dtype in dtypes.items()})
    table = dd.from_delayed(frames, meta).map_partitions(_with_block, by, bounds)
    # On a graph's few, narrow columns this method is quicker than the peer-to-peer one.
    how: Any = {"divisions": list(range(len(bounds))), "shuffle_method": "tasks"}
    return partitions(table.set_index("block", **how))


def _with_block(frame: pd.DataFrame, by: str, bounds: Rows) -> pd.DataFrame:
    block = np.arange(len(bounds) - 1, dtype=np.int32).repeat(np.diff(bounds))
    return frame.assign(block=block[frame[by].to_numpy()])
