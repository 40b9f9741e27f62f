"""One side's node features, reduced to a few directions."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from ...features import FeatureMaps, Matrix
from ...graph import Graph
from ...serving import NewData, unit_rows
from ...utils._memory import chunks
from ...utils._typing import Mask, Rows, Vectors

# The directions kept for the regression: many, since rare words tell much.
_N_REGRESSED = 384


@dataclass(frozen=True)
class Reduction:
    """An affine map from feature rows to short vectors."""

    matrix: np.ndarray
    center: np.ndarray

    def __call__(self, rows: Matrix) -> Vectors:
        # In double precision a row's result does not depend on its batch.
        product = rows @ self.matrix.astype(np.float64)
        return (product - self.center).astype(np.float32)


@dataclass(frozen=True)
class UnitFeatures:
    """Feature rows of unit length, and their main directions."""

    rows: Matrix
    directions: Vectors
    center: Vectors

    @classmethod
    def fit(
        cls, matrix: Matrix, linked: Mask, n_averaged: int, seed: int
    ) -> "UnitFeatures":
        rows = unit_rows(matrix)
        rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
        if rows.shape[1] > n_averaged:
            size = min(_N_REGRESSED, rows.shape[1])
            *_, directions = randomized_svd(
                rows[linked], size, n_iter=2, random_state=seed
            )
        else:
            directions = np.eye(rows.shape[1], dtype=np.float32)
        return cls(rows, directions.T, rows[linked].mean(axis=0) @ directions.T)

    def extended(self, later: Matrix | None) -> "UnitFeatures":
        """With the rows of some `later` nodes."""
        if later is None:
            return self
        added = unit_rows(later)
        if sparse.issparse(self.rows):
            rows = sparse.vstack([self.rows, sparse.csr_array(added)], "csr")
            return replace(self, rows=sparse.csr_array(rows))
        return replace(self, rows=np.vstack([self.rows, added]))

    def of(
        self, graph: Graph, side: int, ids: np.ndarray, new: NewData, maps: FeatureMaps
    ) -> Matrix:
        """The rows of `ids`: stored, from `new`, or zeros."""
        rows = graph.nodes[side].find(ids)
        if (rows >= 0).all():
            return self.rows[rows]
        parts = [(rows >= 0, self.rows[rows[rows >= 0]])]
        if (given := (rows < 0) & new.has_features(side, ids)).any():
            parts.append((given, unit_rows(new.rows(side, ids[given], maps))))
        place = sparse.eye_array(len(ids), format="csc", dtype=np.float32)
        placed = [place[:, np.flatnonzero(mask)].tocsr() @ part for mask, part in parts]
        return sum(placed[1:], placed[0])

    def main_directions(self, n: int) -> Reduction:
        return Reduction(self.directions[:, :n], self.center[:n])

    def regression(self, rows: Rows, targets: Vectors, ridge: float) -> Reduction:
        """The ridge regression of `targets` on the features of these rows."""
        inputs = Reduction(self.directions, self.center)
        gram, moments = ridge * np.eye(len(self.center)), np.zeros(1)
        for chunk in chunks(len(rows), 2**14):
            x = inputs(self.rows[rows[chunk]]).astype(np.float64)
            gram, moments = gram + x.T @ x, moments + x.T @ targets[chunk]
        weights = linalg.solve(gram, moments, assume_a="pos")
        return Reduction(self.directions @ weights, self.center @ weights)
