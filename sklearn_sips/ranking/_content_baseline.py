"""The baseline that reads the nodes' features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..features import FeatureTables, PreparedGraph
from ..graph import EdgeList, Graph, Removal
from ..neighborhood import CELLS
from ..serving import Blocks, NewData, unit_rows
from ..utils._lazy import changed
from ..utils._memory import chunks
from ..utils._typing import Floats, Mask
from ._baseline import Baseline
from .pair_features._profiles import Profiles
from .pair_features._reduction import UnitFeatures

# The baseline needs no main directions.
_NONE = np.empty(0, np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class ContentBaseline(Baseline):
    """The cosine of the target's features with the mean of the source's neighbours'.

    Where the source has no link, or the targets no features, it is the other way round.
    An undirected pair gets the mean of the ways that it has.
    """

    sides: tuple[UnitFeatures | None, ...]

    @classmethod
    def of(cls, data: PreparedGraph) -> Self:
        sides = tuple(
            None if m is None else UnitFeatures(unit_rows(m), _NONE, _NONE)
            for m in data.matrices[: 1 + data.graph.bipartite]
        )
        maps = data.feature_maps
        return cls(graph=data.graph, strategy="content", feature_maps=maps, sides=sides)

    def updated(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        sides = tuple(
            own
            and own.extended(new.later_rows(i, self.graph, graph, self.feature_maps))
            for i, own in enumerate(self.sides)
        )
        return changed(self, graph=graph, sides=sides).calibrated()

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        sides = tuple(
            own and replace(own, rows=own.rows[removal.kept[i]])
            for i, own in enumerate(self.sides)
        )
        return changed(super().without(removal, left), sides=sides).calibrated()

    def _profiles(self, role: int) -> Profiles | None:
        if (features := self.sides[role - 1]) is None:
            return None
        return Profiles(self.graph, role, features, self.feature_maps)

    def _shares(self, ends: list[np.ndarray]) -> list[np.ndarray]:
        """What each end's profile counts for, given which ends have one."""
        forward = ends[0] & (self.sides[-1] is not None)
        backward = ends[1] & (self.graph.symmetric | ~forward)
        total = np.maximum(forward * 1 + backward, 1)
        return [forward / total, backward / total]

    def _has_links(self, role: int, ids: np.ndarray, new: NewData) -> Mask:
        return np.diff(new.neighbors(self.graph, role, ids).indptr) > 0

    def _count(self, pairs: EdgeList, new: NewData) -> Floats:
        ends, h = (pairs.source, pairs.target), np.zeros(len(pairs))
        linked = [
            self._has_links(r, e.uniques, new)[e.codes] for r, e in enumerate(ends)
        ]
        for role, share in enumerate(self._shares(linked)):
            if (at := share > 0).any() and (profiles := self._profiles(role)):
                h[at] += share[at] * profiles.cosines(
                    ends[role][at], ends[1 - role][at], new
                )
        return h

    def _count_blocks(
        self, role: int, ids: np.ndarray, others: np.ndarray, new: NewData
    ) -> Blocks:
        for chunk in chunks(len(ids), 1 + CELLS // max(len(others), 1)):
            sources, targets = (ids[chunk], others)[:: 1 - 2 * role]
            linked = [
                self._has_links(0, sources, new)[:, None],
                self._has_links(1, targets, new),
            ]
            forward, backward = self._shares(linked)
            h = np.zeros(backward.shape)
            if forward.any() and (profiles := self._profiles(0)):
                h += forward * profiles.matrix(sources, targets, new)
            if backward.any() and (profiles := self._profiles(1)):
                h += backward * profiles.matrix(targets, sources, new).T
            yield chunk, h.T if role else h
