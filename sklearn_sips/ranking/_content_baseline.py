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
from ..utils._typing import Floats
from ._baseline import Baseline
from .pair_features._profiles import Profiles
from .pair_features._reduction import UnitFeatures

# The baseline needs no main directions.
_NONE = np.empty(0, np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class ContentBaseline(Baseline):
    """The cosine of the target's features with the mean of the source's neighbours'.

    Where the source has no link, or the targets no features, it is the other way round.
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

    def _has_profile(self, sources: np.ndarray, new: NewData) -> np.ndarray:
        has_links = np.diff(new.neighbors(self.graph, 0, sources).indptr) > 0
        return has_links & (self.sides[-1] is not None)

    def _count(self, pairs: EdgeList, new: NewData) -> Floats:
        ends, h = (pairs.source, pairs.target), np.zeros(len(pairs))
        is_forward = self._has_profile(ends[0].uniques, new)[ends[0].codes]
        for role, at in enumerate((is_forward, ~is_forward)):
            if at.any() and (profiles := self._profiles(role)):
                h[at] = profiles.cosines(ends[role][at], ends[1 - role][at], new)
        return h

    def _count_blocks(
        self, role: int, ids: np.ndarray, others: np.ndarray, new: NewData
    ) -> Blocks:
        for chunk in chunks(len(ids), 1 + CELLS // max(len(others), 1)):
            ends = (ids[chunk], others)[:: 1 - 2 * role]
            h = np.zeros((len(ends[0]), len(ends[1])))
            is_forward = self._has_profile(ends[0], new)
            if is_forward.any() and (profiles := self._profiles(0)):
                h[is_forward] = profiles.matrix(ends[0][is_forward], ends[1], new)
            if not is_forward.all() and (profiles := self._profiles(1)):
                h[~is_forward] = profiles.matrix(ends[1], ends[0][~is_forward], new).T
            yield chunk, h.T if role else h
