"""A value for each node, such as its kind or its brand."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..utils._typing import NodeLabels, Rows
from ._ids import NodeIndex, check_ids, show_ids


@dataclass(frozen=True)
class Labels:
    """A code from 0 for the kind, or the group, of each of the `nodes`; -1 is none."""

    nodes: NodeIndex
    codes: Rows

    @classmethod
    def check(cls, given: NodeLabels | None, name: str) -> "Labels | None":
        if given is None:
            return None
        if not isinstance(given, pd.Series | Mapping):
            raise TypeError(
                f"{name} must be a Series indexed by node id, or a dict; got "
                f"{type(given).__name__}."
            )
        series = pd.Series(given)
        ids = check_ids(series.index, f"The index of {name}")
        codes, values = np.empty(len(ids.uniques), int), pd.factorize(series)[0]
        codes[ids.codes] = values
        if (twice := codes[ids.codes] != values).any():
            raise ValueError(
                f"{name} has two values for {show_ids(ids[twice].uniques)}."
            )
        return cls(NodeIndex(ids.uniques), codes)

    def of(self, ids: np.ndarray) -> Rows:
        return np.append(self.codes, -1)[self.nodes.find(ids)]
