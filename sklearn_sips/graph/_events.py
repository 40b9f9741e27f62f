"""Pairs of rows with their weights: distinct ones, and the events of a log."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..persistence import record
from ._pairs import Rows, pair_keys, split_keys
from ._times import Times

Mask = NDArray[np.bool_]

# The share of a source's events that follow the one before by the same step, from which
# times are positions. It is below 1, since some rows may have been filtered out.
_REGULAR = 0.7


@record("Pairs")
@dataclass(frozen=True)
class Pairs:
    """Distinct pairs, with their summed weight and mean sample weight."""

    source: Rows
    target: Rows
    weight: NDArray[np.float64]
    sample_weight: NDArray[np.floating[Any]]

    @classmethod
    def of(cls, source: Rows, target: Rows) -> "Pairs":
        """Pairs that all weigh 1."""
        ones = np.ones(len(source))
        return cls(source, target, ones, ones.astype(np.float32))

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, which: NDArray[Any]) -> "Pairs":
        return Pairs(*(column[which] for column in vars(self).values()))

    def __add__(self, other: "Pairs") -> "Pairs":
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return Pairs(*map(np.concatenate, columns))

    def without(self, which: Mask | Rows) -> "Pairs":
        kept = np.ones(len(self), dtype=bool)
        kept[which] = False
        return self[kept]

    def touching(self, sources: Mask, targets: Mask) -> Rows:
        """The positions of the pairs that have one of these nodes at that end."""
        return np.flatnonzero(sources[self.source] | targets[self.target])

    def merged(self, symmetric: bool) -> "Pairs":
        """Add up repeated pairs, and sort by key."""
        keys = pair_keys(self.source, self.target, symmetric=symmetric)
        if (self.weight == 1).all() and (self.sample_weight == 1).all():
            # With nothing to carry along, sorting is ten times faster.
            keys, counts = np.unique(keys, return_counts=True)
            return Pairs(
                *split_keys(keys), counts.astype(float), np.ones(len(keys), np.float32)
            )
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        weight = self.weight[order]
        with np.errstate(over="ignore"):
            total = np.add.reduceat(weight, starts)
        if not np.isfinite(total).all():
            raise ValueError(
                "The weights of a repeated pair add up to infinity. Divide them all by "
                "one large number."
            )
        weight /= np.repeat(total, np.diff(starts, append=len(keys)))
        scale = np.add.reduceat(weight * self.sample_weight[order], starts)
        return Pairs(*split_keys(keys[starts]), total, scale)


@record("Events")
@dataclass(frozen=True)
class Events:
    """Every row of a log, repeats included, in order of time."""

    pairs: Pairs
    is_link: Mask
    time: Times

    @classmethod
    def of(
        cls, pairs: Pairs, is_link: Mask, time: Times, earlier: "Events | None"
    ) -> "Events":
        if earlier is not None:
            pairs, is_link = earlier.pairs + pairs, np.r_[earlier.is_link, is_link]
            time = replace(time, values=np.r_[earlier.time.values, time.values])
        order = np.lexsort((pairs.weight, pairs.target, pairs.source, time.values))
        return cls(pairs, is_link, time)[order]

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, rows: Any) -> "Events":
        return Events(self.pairs[rows], self.is_link[rows], self.time[rows])

    @property
    def end(self) -> float:
        return float(self.time.values[-1])

    @cached_property
    def has_clock(self) -> bool:
        """Whether times can be compared between sources, and so are not positions.

        Positions are numbers in even steps that start or end alike for all sources, or
        that number the rows.
        """
        if self.time.are_dates:
            return True
        order = np.argsort(self.pairs.source, kind="stable")
        source, times = self.pairs.source[order], self.time.values[order]
        steps = np.diff(times)[source[1:] == source[:-1]]
        if not steps.any():
            return True
        is_step = np.isclose(steps, steps[steps > 0].min(), rtol=1e-3, atol=0)
        if is_step.mean() < _REGULAR:
            return True
        ends = np.flatnonzero(np.diff(source, append=-1))
        first, last = times[np.r_[0, ends[:-1] + 1]], times[ends]
        offset = min(np.median(first - first.min()), np.median(last.max() - last))
        has_ties = not np.diff(self.time.values).all()
        return bool(has_ties and offset > np.median(last - first))

    def cut(self, share: float) -> int:
        """The number of events before about this share of them. Equal times stay
        together, and some links are on either side, if there are two times."""
        if share >= 1:
            return len(self)
        times = self.time.values[self.is_link]
        starts = np.flatnonzero(np.diff(times)) + 1
        if not len(starts):
            return len(self)
        nearest = starts[np.abs(starts - share * len(times)).argmin()]
        return int(self.time.values.searchsorted(times[nearest]))

    def merged(self, symmetric: bool) -> tuple[Pairs, Pairs]:
        """The distinct links, and the distinct known non-links."""
        return self.pairs[self.is_link].merged(symmetric), self.pairs[
            ~self.is_link
        ].merged(symmetric)
