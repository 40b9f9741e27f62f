"""The types of arrays, and of the arguments that users pass."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
#: Positions, such as those of nodes in their index.
Rows: TypeAlias = NDArray[np.integer]
Vectors: TypeAlias = NDArray[np.float32]

#: An edge list, or another table with a row for each sample.
Table: TypeAlias = pd.DataFrame | np.ndarray | Sequence[object]
#: One node id or relation, or several.
Ids: TypeAlias = int | str | Iterable[int | str]
#: Ids, pairs of ids, or some ids for each node.
Rule: TypeAlias = Ids | Table | Mapping[int | str, Ids]
NodeFeatures: TypeAlias = pd.DataFrame | pd.Series | sparse.sparray | ArrayLike
#: A value for each node id.
NodeLabels: TypeAlias = pd.Series | Mapping[int | str, object]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
#: A number in the unit of the times, or a length of time such as "30 days".
Duration: TypeAlias = float | str | timedelta
#: The rating under which a row is a dislike.
Threshold: TypeAlias = float | str | None
