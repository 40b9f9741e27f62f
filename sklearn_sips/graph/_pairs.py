"""Pairs of node rows as 64-bit keys, and sets of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..utils._typing import Mask, Rows

Keys = NDArray[np.int64]


def pair_keys(source: Rows, target: Rows, *, symmetric: bool) -> Keys:
    """One key per pair; (u, v) and (v, u) share theirs if `symmetric`."""
    if symmetric:
        source, target = np.minimum(source, target), np.maximum(source, target)
    return (source.astype(np.int64) << 32) | target


def split_keys(keys: Keys) -> tuple[Rows, Rows]:
    """The source and target rows of each key."""
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def positions_by_value(values: Rows) -> Iterator[tuple[int, Rows]]:
    """Each distinct value, in order, with its positions."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def fingerprint(source: Rows, target: Rows) -> int:
    """A hash of these ordered pairs that ignores the order of the rows."""
    mixed = pair_keys(source, target, symmetric=False).view(np.uint64) + np.uint64(1)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return int(mixed.sum())


def adjacency_matrix(
    source: Rows,
    target: Rows,
    shape: tuple[int, int],
    *,
    symmetric: bool,
    weight: np.ndarray | None = None,
) -> sparse.csr_array:
    """The matrix of summed weights, or a boolean one without `weight`."""
    data = np.ones(len(source), dtype=bool) if weight is None else weight
    matrix = sparse.csr_array((data, (source, target)), shape=shape)
    matrix.sum_duplicates()  # SciPy 1.13.0 leaves them.
    return matrix + matrix.T if symmetric else matrix


@dataclass(frozen=True)
class PairSet:
    """A set of pairs, held as sorted distinct keys."""

    keys: Keys
    symmetric: bool

    @classmethod
    def of(cls, source: Rows, target: Rows, *, symmetric: bool) -> "PairSet":
        keys = np.sort(pair_keys(source, target, symmetric=symmetric))
        is_first = np.ones(len(keys), bool)
        is_first[1:] = keys[1:] != keys[:-1]
        return cls(keys[is_first], symmetric)

    def __len__(self) -> int:
        return len(self.keys)

    def contains(self, source: Rows, target: Rows) -> Mask:
        keys = pair_keys(source, target, symmetric=self.symmetric)
        if not len(self):
            return np.zeros(len(keys), dtype=bool)
        at = np.searchsorted(self.keys, keys).clip(max=len(self) - 1)
        return self.keys[at] == keys

    def matrix(self, shape: tuple[int, int]) -> sparse.csr_array:
        """A boolean matrix with an entry for each key."""
        indptr = self.keys.searchsorted(np.arange(shape[0] + 1) << 32).astype(np.int32)
        parts = np.ones(len(self), bool), self.keys.astype(np.int32), indptr
        return sparse.csr_array(parts, shape)

    def union(self, source: Rows, target: Rows) -> "PairSet":
        return self.merged(PairSet.of(source, target, symmetric=self.symmetric))

    def merged(self, other: "PairSet") -> "PairSet":
        """Both sets' pairs, without sorting this one again."""
        new = other.keys[~self.contains(*split_keys(other.keys))]
        return PairSet(
            np.insert(self.keys, self.keys.searchsorted(new), new), self.symmetric
        )
