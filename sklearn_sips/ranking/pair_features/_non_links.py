"""How often each end is in a known non-link, in number and in proportion."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...features import PreparedGraph
from ...graph import EdgeList
from ...neighborhood import Columns
from ...serving import NewData
from ._group import FeatureGroup


@dataclass(frozen=True, eq=False)
class KnownNonLinks(FeatureGroup):
    @classmethod
    def fit(
        cls, data: PreparedGraph, embeds: bool, rng: np.random.Generator
    ) -> Self | None:
        return cls() if len(data.graph.non_links) else None

    def columns(
        self, pairs: EdgeList, new: NewData, wanted: Collection[str] | None
    ) -> Columns:
        graph = self.inputs.graph
        source, target = graph.numbered(pairs).ends
        counts = np.stack(
            [self._end_counts[0][:, source], self._end_counts[1][:, target]]
        )
        number, share = counts[:, 0], counts[:, 0] / (1 + counts.sum(axis=1))
        ends = "source", "target"
        if graph.symmetric:
            number, share, ends = np.sort(number, 0), np.sort(share, 0), ("min", "max")
        return {
            f"non_link_{name}_{end}": values[i]
            for name, values in (("count", number), ("share", share))
            for i, end in enumerate(ends)
        }

    @cached_property
    def _end_counts(self) -> list[np.ndarray]:
        """For each role, the nodes' non-links and links; the last node is unknown."""
        graph = self.inputs.graph
        groups = graph.non_links, graph.links
        counts = [
            np.stack([np.bincount(getattr(p, end), minlength=n + 1) for p in groups])
            for end, n in zip(("source", "target"), graph.shape, strict=True)
        ]
        return [counts[0] + counts[1]] * 2 if graph.symmetric else counts
