"""The one table of links: rows of node numbers, with whatever else is known of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils._typing import Floats, Mask, Rows
from ._pairs import PairSet, pair_keys, split_keys
from ._times import Times


@dataclass(frozen=True, eq=False)
class LinkTable:
    """Pairs of node rows, each a link or a known non-link.

    `relation` holds places in the graph's relations.
    """

    source: Rows
    target: Rows
    weight: Floats
    sample_weight: NDArray[np.floating]
    is_link: Mask
    time: Times | None = None
    relation: Rows | None = None

    @classmethod
    def of(
        cls,
        source: Rows,
        target: Rows,
        relation: Rows | None = None,
        *,
        is_link: bool = True,
    ) -> "LinkTable":
        """Pairs that all weigh 1."""
        ones, kind = np.ones(len(source)), np.full(len(source), is_link)
        return cls(source, target, ones, ones.astype(np.float32), kind, None, relation)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: np.ndarray | slice) -> "LinkTable":
        return LinkTable(**{name: c[rows] for name, c in self._columns().items()})

    def __add__(self, other: "LinkTable") -> "LinkTable":
        """The rows of both, with the columns that both have."""
        if not len(other):
            return self
        columns = {
            name: own + theirs if isinstance(own, Times) else np.r_[own, theirs]
            for name, own in self._columns().items()
            if (theirs := getattr(other, name)) is not None
        }
        return LinkTable(**columns)

    def _columns(self) -> dict[str, Any]:
        found = ((name, getattr(self, name)) for name in self.__dataclass_fields__)
        return {name: column for name, column in found if column is not None}

    @cached_property
    def derived(self) -> dict[tuple[str, str], "LinkTable"]:
        """The sorted tables that graphs of these rows have made of them, and share."""
        return {}

    @property
    def ends(self) -> tuple[Rows, Rows]:
        return self.source, self.target

    @property
    def times(self) -> Floats:
        assert self.time is not None
        return self.time.values

    @property
    def relations(self) -> Rows:
        """Each row's relation. Untyped rows are all of the first."""
        return np.zeros(len(self), np.int32) if self.relation is None else self.relation

    def without(self, which: Mask | Rows) -> "LinkTable":
        kept = np.ones(len(self), dtype=bool)
        kept[which] = False
        return self[kept]

    def renumbered(self, sources: Rows, targets: Rows) -> "LinkTable":
        """With node i as ``sources[i]`` or ``targets[i]``."""
        return replace(self, source=sources[self.source], target=targets[self.target])

    def touching(self, sources: Mask, targets: Mask) -> Rows:
        """The positions of the pairs that have one of these nodes at that end."""
        return np.flatnonzero(sources[self.source] | targets[self.target])

    def isin(self, other: "LinkTable", symmetric: bool) -> Mask:
        """Which rows' pairs `other` has: in the same relation, if both are typed."""
        if self.relation is None or other.relation is None:
            return PairSet.of(*other.ends, symmetric=symmetric).contains(*self.ends)
        both = self + other
        pair = pd.factorize(pair_keys(*both.ends, symmetric=symmetric))[0]
        keys = pair_keys(pair, both.relations, symmetric=False)
        return np.isin(keys[: len(self)], keys[len(self) :])

    def in_order(self, symmetric: bool) -> "LinkTable":
        """As a graph keeps its rows: by relation, or by time, or else merged."""
        if self.relation is not None:
            return self[np.argsort(self.relation, kind="stable")]
        return self.merged(symmetric) if self.time is None else self.by_time()

    def by_time(self) -> "LinkTable":
        return self[np.lexsort((self.weight, self.target, self.source, self.times))]

    def split(self) -> tuple["LinkTable", "LinkTable"]:
        """The links and the non-links of a table that has its links first."""
        n_links = np.count_nonzero(self.is_link)
        return self[:n_links], self[n_links:]

    def merged(self, symmetric: bool) -> "LinkTable":
        """The distinct links and then the distinct non-links, each sorted by key, with
        their summed weight and mean sample weight."""
        if self.is_link.any() and not self.is_link.all():
            links, others = self[self.is_link], self[~self.is_link]
            return links.merged(symmetric) + others.merged(symmetric)
        keys = pair_keys(*self.ends, symmetric=symmetric)
        if (self.weight == 1).all() and (self.sample_weight == 1).all():
            # With nothing to carry along, sorting is ten times faster.
            keys, counts = np.unique(keys, return_counts=True)
            total, scale = counts.astype(float), np.ones(len(keys), np.float32)
            return LinkTable(*split_keys(keys), total, scale, self.is_link[: len(keys)])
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
        return LinkTable(*split_keys(keys[starts]), total, scale, self.is_link[starts])

    def merged_by_relation(self) -> "LinkTable":
        """The distinct links of each relation, each with the time of its last event."""
        rows = self[self.is_link]
        keys = pair_keys(*self.ends, symmetric=False)[self.is_link]
        order = np.lexsort((keys, rows.relations))
        rows, is_first = rows[order], np.diff(keys[order], prepend=-1) != 0
        is_first |= np.diff(rows.relations, prepend=-1) != 0
        link, starts = is_first.cumsum() - 1, np.flatnonzero(is_first)
        return replace(
            rows[starts],
            weight=np.bincount(link, rows.weight).astype(np.float64, copy=False),
            sample_weight=np.bincount(link, rows.sample_weight) / np.bincount(link),
            time=rows.time
            and replace(rows.time, values=np.maximum.reduceat(rows.times, starts)),
        )
