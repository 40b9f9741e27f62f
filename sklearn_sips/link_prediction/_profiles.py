"""Cosines between nodes' vectors, before and after averaging them over neighbours."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from ..embedding._vectors import Vectors, chunks
from ..graph._pairs import Rows
from ._neighborhood import Columns, Neighborhood

# The numbers of averaging rounds that give a feature each.
ROUNDS = (0, 1, 2, 4)
# A node's crowding is its mean cosine with the nearest 12 of up to 256 nodes.
_N_REFERENCES, _N_NEAREST = 256, 12


def unit_rows(matrix: Any) -> Any:
    return normalize(matrix) if matrix.shape[0] else matrix


class Profiles:
    """Each node's direction after each of `ROUNDS`.

    Pairs come as node numbers. Number −1 − i is row i of that end's `new`, the vectors
    of nodes outside the graph.
    """

    def __init__(self, name: str, vectors: Vectors, neighborhood: Neighborhood) -> None:
        self.name, self.linked = name, np.flatnonzero(neighborhood.degree)
        self.directions = {0: unit_rows(vectors)}
        for n_rounds in range(1, max(ROUNDS) + 1):
            vectors = neighborhood.averaged(vectors)
            if n_rounds in ROUNDS:
                self.directions[n_rounds] = unit_rows(vectors)

    def __call__(
        self, ends: tuple[Rows, Rows], new: tuple[Vectors, Vectors]
    ) -> Columns:
        outside = [unit_rows(vectors) for vectors in new]
        columns = {}
        for n_rounds, directions in self.directions.items():
            cosines = np.empty(len(ends[0]))
            for chunk in chunks(len(cosines)):
                left, right = (
                    _take(directions, others, numbers[chunk])
                    for numbers, others in zip(ends, outside, strict=True)
                )
                cosines[chunk] = (left * right).sum(axis=1)
            columns[f"{self.name}_cosine_{n_rounds}"] = cosines
        return columns

    def crowding(
        self, ends: tuple[Rows, Rows], new: tuple[Vectors, Vectors]
    ) -> NDArray[np.float64]:
        """How near the ends usually are to others, after two rounds. A high cosine
        says less in a crowd."""
        left, right = (
            _take(self._crowding, self._crowding_of(unit_rows(vectors)), numbers)
            for numbers, vectors in zip(ends, new, strict=True)
        )
        return (left + right) / 2

    @cached_property
    def _crowding(self) -> NDArray[np.float64]:
        return self._crowding_of(self.directions[2])

    def _crowding_of(self, directions: Vectors) -> NDArray[np.float64]:
        chosen = self.linked[:: 1 + len(self.linked) // _N_REFERENCES]
        references = self.directions[2][chosen].astype(np.float64)
        crowding = np.empty(len(directions))
        for chunk in chunks(len(directions), 2**14):
            cosines = np.sort(directions[chunk] @ references.T, axis=1)
            # The very nearest may be the node itself.
            crowding[chunk] = cosines[:, -_N_NEAREST - 1 : -1].mean(axis=1)
        return crowding


def _take(inside: NDArray[Any], outside: NDArray[Any], numbers: Rows) -> NDArray[Any]:
    taken = inside[numbers.clip(min=0)]
    taken[numbers < 0] = outside[-1 - numbers[numbers < 0]]
    return taken
