"""Cosines between nodes' vectors, before and after averaging them over neighbours."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from ..._memory import chunks
from ...base import Vectors
from ...graph import Rows
from ._feature_set import FeatureSet
from ._neighborhood import Columns


def unit_rows(matrix: Any) -> Any:
    return normalize(matrix) if matrix.shape[0] else matrix


class Profiles:
    """Each node's direction after each of the feature set's rounds.

    Pairs come as node numbers. Number −1 − i is row i of that end's `new`, the vectors
    of nodes outside the graph.
    """

    def __init__(
        self, name: str, vectors: Vectors, links: sparse.csr_array, spec: FeatureSet
    ) -> None:
        self.spec = spec
        degree = np.diff(links.indptr)
        self.name, self.linked = name, np.flatnonzero(degree)
        scale = ((1 + degree) ** -0.5).astype(np.float32)[:, None]
        self.directions = {0: unit_rows(vectors)}
        for n_rounds in range(1, max(spec.rounds) + 1):
            # Each node's vector plus its neighbours', hubs counting for less.
            vectors = vectors * scale
            vectors = (links @ vectors + vectors) * scale
            if n_rounds in spec.rounds:
                self.directions[n_rounds] = unit_rows(vectors)

    def __call__(
        self, ends: tuple[Rows, Rows], new: tuple[Vectors, Vectors]
    ) -> Columns:
        outside = [unit_rows(vectors) for vectors in new]
        columns = {}
        for n_rounds, directions in self.directions.items():
            cosines = np.empty(len(ends[0]))
            for chunk in chunks(len(cosines), 1024):
                left, right = (
                    _take(directions, others, numbers[chunk])
                    for numbers, others in zip(ends, outside, strict=True)
                )
                cosines[chunk] = (left * right).sum(axis=1)
            columns[f"{self.name}_cosine_{n_rounds}"] = cosines
        return columns


class ContrastedProfiles(Profiles):
    """Also the cosine after two rounds, less the ends' mean cosine with their nearest
    nodes: a high cosine says less in a crowd."""

    def __call__(
        self, ends: tuple[Rows, Rows], new: tuple[Vectors, Vectors]
    ) -> Columns:
        columns = super().__call__(ends, new)
        left, right = (
            _take(self._crowding, self._crowding_of(unit_rows(vectors)), numbers)
            for numbers, vectors in zip(ends, new, strict=True)
        )
        contrast = columns[f"{self.name}_cosine_2"] - (left + right) / 2
        return {**columns, f"{self.name}_contrast": contrast}

    @cached_property
    def _crowding(self) -> NDArray[np.float64]:
        return self._crowding_of(self.directions[2])

    def _crowding_of(self, directions: Vectors) -> NDArray[np.float64]:
        chosen = self.linked[:: 1 + len(self.linked) // self.spec.n_references]
        references = self.directions[2][chosen].astype(np.float64)
        crowding = np.empty(len(directions))
        for chunk in chunks(len(directions), 2**14):
            cosines = np.sort(directions[chunk] @ references.T, axis=1)
            # The very nearest may be the node itself.
            crowding[chunk] = cosines[:, -self.spec.n_nearest - 1 : -1].mean(axis=1)
        return crowding


def _take(inside: NDArray[Any], outside: NDArray[Any], numbers: Rows) -> NDArray[Any]:
    taken = inside[numbers.clip(min=0)]
    taken[numbers < 0] = outside[-1 - numbers[numbers < 0]]
    return taken
