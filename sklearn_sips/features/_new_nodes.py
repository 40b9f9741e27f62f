"""What arrives after fitting."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..graph import Mask
from ._maps import FeatureMaps, Matrix
from ._tables import FeatureTable


@dataclass(frozen=True)
class NewNodes:
    """The `features` of nodes that a model lacks, for the source and target sides."""

    features: tuple[FeatureTable | None, FeatureTable | None] = (None, None)

    def described(self, role: int, ids: NDArray[Any]) -> Mask:
        """Which of `ids` have features here."""
        table = self.features[role]
        return np.zeros(len(ids), bool) if table is None else table.index.find(ids) >= 0

    def rows(self, role: int, ids: NDArray[Any], maps: FeatureMaps) -> Matrix:
        """The scaled features of `ids`, which must be :meth:`described`."""
        table, feature_map = self.features[role], maps[role]
        assert table is not None
        assert feature_map is not None
        return feature_map(table, ids)


NOTHING_NEW = NewNodes()
