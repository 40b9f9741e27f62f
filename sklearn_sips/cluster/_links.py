"""A graph's distinct links, in blocks of sources."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from distributed import Future
from numpy.typing import NDArray

from ..graph import LinkTable, PairSet, pair_keys, split_keys
from ..utils._typing import Floats, Mask, Rows
from ._tasks import map_blocks, results, split

# The weights from which their median and their spread are estimated.
_SAMPLE_SIZE = 2**20


@dataclass(frozen=True, eq=False)
class BlockLinks:
    """What a fit asks of a `LinkTable` and of its `PairSet`.

    Each of the `stored` blocks is a frame with a source, a target and a weight, sorted
    as a merged table is, so a link has the position that it would have in one process.
    The rows that are `dropped` from each do not count.
    """

    stored: list[Future]
    symmetric: bool
    dropped: list[Rows] | None = None

    time = relation = None

    def split(self) -> tuple["BlockLinks", LinkTable]:
        return self, LinkTable.of(*np.empty((2, 0), np.int32), is_link=False)

    @property
    def blocks(self) -> list[Future]:
        """Made anew each time, so that the workers do not keep a second copy."""
        return (
            map_blocks(_drop, self.stored, self.dropped)
            if self.dropped
            else self.stored
        )

    @cached_property
    def starts(self) -> Rows:
        sizes = np.array(results(map_blocks(len, self.stored)))
        if self.dropped:
            sizes -= [len(rows) for rows in self.dropped]
        return np.r_[0, sizes.cumsum()]

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, positions: Rows) -> LinkTable:
        """Into this process."""
        distinct, which = np.unique(positions, return_inverse=True)
        parts = map_blocks(_take, self.blocks, split(distinct, self.starts))
        return pairs_of(pd.concat(results(parts)))[which]

    def without(self, positions: Rows) -> "BlockLinks":
        own = split(np.sort(positions), self.starts)
        return BlockLinks(self.blocks, self.symmetric, own)

    def touching(self, sources: Mask, targets: Mask) -> Rows:
        nodes = np.flatnonzero(sources), np.flatnonzero(targets)
        found = results(map_blocks(_touching, self.blocks, shared=nodes))
        return np.concatenate(list(map(np.add, found, self.starts)))

    def ends(self, column: str, n_nodes: int) -> Mask:
        """The nodes that are in this column."""
        found = np.zeros(n_nodes, dtype=bool)
        for part in map_blocks(_ends, self.blocks, shared=[column, n_nodes]):
            found |= np.unpackbits(part.result(), count=n_nodes).view(bool)
        return found

    def contains(self, source: Rows, target: Rows) -> Mask:
        pairs = split_keys(pair_keys(source, target, symmetric=self.symmetric))
        return np.any(results(map_blocks(_contains, self.blocks, shared=pairs)), axis=0)

    def gathered(self) -> LinkTable:
        """One block at a time, or this process would hold them twice."""
        ends, weight = np.empty((2, len(self)), np.int32), np.empty(len(self))
        for block, start in zip(self.blocks, self.starts, strict=False):
            frame = block.result()
            rows = slice(start, start + len(frame))
            ends[0, rows], ends[1, rows] = frame["source"], frame["target"]
            weight[rows] = frame["weight"]
        return _links(ends[0], ends[1], weight)


def sample_weights(frames: list[Future], starts: Rows) -> Floats:
    """All weights, or some that are evenly spaced, wherever the frames start."""
    step = 1 + int(starts[-1]) // _SAMPLE_SIZE
    rows = [slice(-start % step, None, step) for start in starts[:-1].tolist()]
    return np.concatenate(results(map_blocks(_weights, frames, rows)))


def pairs_of(frame: pd.DataFrame) -> LinkTable:
    weight = frame["weight"].to_numpy() if "weight" in frame else np.ones(len(frame))
    return _links(frame["source"].to_numpy(), frame["target"].to_numpy(), weight)


def _links(source: Rows, target: Rows, weight: Floats) -> LinkTable:
    ones = np.ones(len(source), np.float32)
    return LinkTable(source, target, weight, ones, ones > 0)


def _weights(frame: pd.DataFrame, rows: slice) -> Floats:
    return frame["weight"].to_numpy()[rows].copy()


def _take(frame: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    return frame.iloc[rows]


def _drop(frame: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    return pd.DataFrame(
        {name: np.delete(frame[name].to_numpy(), rows) for name in frame}
    )


def _ends(frame: pd.DataFrame, column: str, n_nodes: int) -> NDArray[np.uint8]:
    found = np.zeros(n_nodes, dtype=bool)
    found[frame[column].to_numpy()] = True
    return np.packbits(found)


def _touching(frame: pd.DataFrame, sources: Rows, targets: Rows) -> Rows:
    return np.flatnonzero(frame["source"].isin(sources) | frame["target"].isin(targets))


def _contains(frame: pd.DataFrame, source: Rows, target: Rows) -> Mask:
    ends = frame["source"].to_numpy(), frame["target"].to_numpy()
    return PairSet(pair_keys(*ends, symmetric=False), False).contains(source, target)
