"""The `Graph` whose links are on a cluster."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from distributed import Future
from scipy import sparse

from ..graph import Graph, Tempering, adjacency_matrix
from ..utils._typing import Floats, Mask, Rows
from ._links import sample_weights
from ._matrix import BlockMatrix
from ._tasks import map_blocks, shuffled, submit

_ENTRY = {"source": np.int32, "target": np.int32, "strength": np.float32}


@dataclass(frozen=True, eq=False)
class BlockGraph(Graph):
    """Its `rows` are `BlockLinks`, and its `neighbors` are each a `BlockMatrix`, whose
    blocks start at that role's `bounds`. It has no non-links, times or relations."""

    rows: Any
    bounds: tuple[Rows, Rows] = field(kw_only=True)

    on_cluster: ClassVar[bool] = True

    @cached_property
    def link_set(self) -> Any:
        return self.rows

    @cached_property
    def neighbors(self) -> tuple[Any, Any]:
        blocks = self.rows.blocks
        sample = submit(np.asarray, sample_weights(blocks, self.rows.starts))
        entries = map_blocks(_entries, blocks, shared=[sample])
        del blocks
        own = self._matrix(entries, 0)
        reverse = self._matrix(shuffled(entries, "target", self.bounds[1], _ENTRY), 1)
        return (own + reverse,) * 2 if self.symmetric else (own, reverse)

    def _matrix(self, entries: list[Future], role: int) -> BlockMatrix:
        bounds, n_columns = self.bounds[role], self.shape[1 - role]
        rows = pairwise(bounds.tolist())
        blocks = map_blocks(_as_rows, entries, rows, shared=[role, n_columns])
        return BlockMatrix(blocks, bounds, n_columns)

    @cached_property
    def linked(self) -> tuple[Mask, Mask]:
        left, right = map(self.rows.ends, ("source", "target"), self.shape)
        return (left, right) if self.bipartite else (left | right,) * 2

    def counted(self) -> Graph:
        return self

    def gathered(self) -> Graph:
        own = {f.name: getattr(self, f.name) for f in fields(Graph)}
        return Graph(**own | {"rows": self.rows.gathered()})


def _entries(links: pd.DataFrame, sample: Floats) -> pd.DataFrame:
    strength = Tempering()(links["weight"].to_numpy(), sample).astype(np.float32)
    return links[["source", "target"]].assign(strength=strength)


def _as_rows(
    entries: pd.DataFrame, rows: tuple[int, int], role: int, n_columns: int
) -> sparse.csr_array:
    row, column = (
        entries[end].to_numpy() for end in ("source", "target")[:: 1 - 2 * role]
    )
    return adjacency_matrix(
        row - np.int32(rows[0]),
        column,
        (rows[1] - rows[0], n_columns),
        symmetric=False,
        weight=entries["strength"].to_numpy(),
    )
