"""The spectral encoder's `Products`, for tall matrices that are Dask arrays."""

from dataclasses import dataclass
from itertools import pairwise

import dask.array as da
import numpy as np

from ..training import combine, inner, normal_rows, products_for
from ..utils._memory import check_memory
from ..utils._typing import Floats, Rows
from ._graph import BlockGraph
from ._matrix import BlockMatrix
from ._tasks import map_blocks, results, row_blocks, stacked, submit

# What the fitted model's graph takes for each link.
_BYTES_PER_LINK = 21


@dataclass(frozen=True)
class ClusterProducts:
    graph: BlockGraph

    def check_room(self, n_nodes: int, n_columns: int) -> None:
        n_links = len(self.graph.links)
        check_memory(
            8 * n_nodes * (n_columns + 16) + _BYTES_PER_LINK * n_links,
            f"The fitted model of {n_nodes:,} nodes and {n_links:,} links",
            "It comes back here. Lower n_components, or use a larger client.",
        )

    def operator(self, matrix: BlockMatrix) -> BlockMatrix:
        return matrix

    def normal(self, n_rows: int, n_columns: int, seed: int) -> da.Array:
        bounds: Rows = self.graph.bounds[1]
        parts = [
            submit(_normal, slice(*rows), n_rows, n_columns, seed)
            for rows in pairwise(bounds.tolist())
        ]
        return stacked(parts, np.diff(bounds), np.float32, n_columns)

    def inner(self, left: da.Array, right: da.Array) -> Floats:
        own = row_blocks(left)
        parts = map_blocks(inner, own, own if right is left else row_blocks(right))
        return np.sum(results(parts), axis=0)

    def combine(self, columns: da.Array, weights: np.ndarray) -> da.Array:
        parts = map_blocks(combine, row_blocks(columns), shared=[weights])
        return stacked(parts, columns.chunks[0], np.float32, weights.shape[1])

    def array(self, columns: da.Array) -> da.Array:
        return columns

    def multiply(self, matrix: BlockMatrix, dense: da.Array) -> da.Array:
        return matrix @ dense

    def distribute(self, array: np.ndarray) -> da.Array:
        return da.from_array(array, ("auto", -1), name=False).persist()

    def gather(self, array: da.Array) -> np.ndarray:
        """One block at a time, or this process would hold the array twice."""
        found, start = np.empty(array.shape, array.dtype), 0
        for block in array.blocks:
            found[start : (start := start + len(block))] = block.compute()
        return found


def _normal(rows: slice, n_rows: int, n_columns: int, seed: int) -> np.ndarray:
    return normal_rows(rows, n_rows, n_columns, seed).numpy()


@products_for.register
def _on_workers(graph: BlockGraph, device: object) -> ClusterProducts:
    return ClusterProducts(graph)
