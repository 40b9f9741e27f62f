"""Cosines between nodes' vectors, before and after averaging them over neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..embedding._features import Matrix
from ..embedding._vectors import Vectors, chunks
from ..graph._graph import Mask
from ..graph._pairs import Rows
from ._neighborhood import Columns, Neighborhood
from ._sparse import row_products

# The numbers of averaging rounds that give a feature each.
ROUNDS = (0, 1, 2, 4)
# Features are averaged in this many dimensions: averaging would fill sparse rows up.
_N_DIRECTIONS = 128


def unit_rows(matrix: Any) -> Any:
    return normalize(matrix) if matrix.shape[0] else matrix


class Profiles:
    """Each node's direction after each of `ROUNDS`."""

    def __init__(self, name: str, vectors: Vectors, neighborhood: Neighborhood) -> None:
        self.name = name
        self.directions = {0: unit_rows(vectors)}
        for n_rounds in range(1, max(ROUNDS) + 1):
            vectors = neighborhood.averaged(vectors)
            if n_rounds in ROUNDS:
                self.directions[n_rounds] = unit_rows(vectors)

    def __call__(
        self, ends: tuple[Rows, Rows], new: tuple[Vectors, Vectors]
    ) -> Columns:
        """Cosines of pairs of node numbers. Number −1 − i is row i of that end's `new`,
        the vectors of nodes outside the graph."""
        outside = [unit_rows(vectors) for vectors in new]
        columns = {}
        for n_rounds, directions in self.directions.items():
            cosines = np.empty(len(ends[0]))
            for chunk in chunks(len(cosines)):
                both = []
                for numbers, others in zip(ends, outside, strict=True):
                    at = numbers[chunk]
                    both.append(directions[at.clip(min=0)])
                    both[-1][at < 0] = others[-1 - at[at < 0]]
                cosines[chunk] = np.multiply(*both).sum(axis=1)
            columns[f"{self.name}_cosine_{n_rounds}"] = cosines
        return columns


@dataclass(frozen=True)
class Content:
    """One side's features as rows of unit length, and their main directions."""

    rows: Matrix
    directions: Vectors
    center: Vectors

    @classmethod
    def fit(cls, matrix: Matrix, linked: Mask, seed: int) -> "Content":
        rows = unit_rows(matrix)
        rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
        if rows.shape[1] > _N_DIRECTIONS:
            directions = randomized_svd(
                rows[linked], _N_DIRECTIONS, n_iter=2, random_state=seed
            )[2].T
        else:
            directions = np.eye(rows.shape[1], dtype=np.float32)
        return cls(rows, directions, rows[linked].mean(axis=0) @ directions)

    def reduced(self, rows: Matrix) -> Vectors:
        # In double precision a row's result does not depend on its batch.
        product = rows @ self.directions.astype(np.float64)
        return (product - self.center).astype(np.float32)

    def dump(self) -> dict[str, Any]:
        rows = self.rows
        parts = (
            [rows.data, rows.indices, rows.indptr]
            if isinstance(rows, sparse.csr_array)
            else rows
        )
        return {**vars(self), "rows": parts}

    @classmethod
    def load(cls, state: dict[str, Any]) -> "Content":
        rows = state["rows"]
        if isinstance(rows, list):
            shape = len(rows[2]) - 1, len(state["directions"])
            rows = sparse.csr_array(tuple(rows), shape, copy=True)
        return cls(rows, state["directions"], state["center"])


def cosines(left: Matrix, i: Rows, right: Matrix, j: Rows) -> NDArray[np.float64]:
    """The cosine of ``left[i]`` and ``right[j]``, which have unit length."""
    if sparse.issparse(left):
        return row_products(left.astype(np.float64), i, right.astype(np.float64), j)
    parts = chunks(len(i), 1 + 2**20 // left.shape[1])
    return np.concatenate([(left[i[c]] * right[j[c]]).sum(axis=1) for c in parts])
