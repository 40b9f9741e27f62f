"""Cosines between nodes' vectors, before and after averaging them over neighbours."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...features import Matrix
from ...graph import IdColumn, take_rows
from ...neighborhood import (
    Columns,
    RowTable,
    WholeGraph,
    dense_products,
    inner_products,
)
from ...serving import NewData, unit_rows
from ...utils._memory import chunks
from ...utils._typing import Floats, Rows, Vectors
from ._changed import changed_rows


class Ends(NamedTuple):
    """One end of some pairs: the `ids` that the graph lacks or whose `links` have
    changed, and each pair's node number, in which those are -1, -2, ..."""

    ids: np.ndarray
    links: sparse.csr_array | None
    numbers: Rows

    @classmethod
    def of(cls, whole: WholeGraph, role: int, end: IdColumn, new: NewData) -> "Ends":
        rows = whole.graph.nodes[role].find(end.uniques)
        changed = new.changed(role, end.uniques)
        is_new, links = (rows < 0) | (changed >= 0), None
        numbers = np.where(is_new, -is_new.cumsum(), whole.numbers(rows, role))
        if (changed >= 0).any():
            links = take_rows(
                changed_rows(whole, role, new).link_matrix, changed[is_new]
            )
        return cls(end.uniques[is_new], links, numbers[end.codes])


def _averaged(links: sparse.csr_array, own: Vectors, others: Vectors) -> Vectors:
    """Each node's vector plus its neighbours', which are `_damped` already."""
    return _damped(links, links @ others + _damped(links, own))


def _damped(links: sparse.csr_array, vectors: Vectors) -> Vectors:
    """Hubs count for less."""
    return vectors * ((1 + np.diff(links.indptr)) ** -0.5).astype(np.float32)[:, None]


class SmoothedCosines:
    """Cosines after each of the `rounds` of averaging over neighbours.

    It is called with both `Ends` of some pairs, and the vectors of their new ids.
    """

    def __init__(
        self, name: str, vectors: Vectors, whole: WholeGraph, rounds: tuple[int, ...]
    ) -> None:
        self.name, self.vectors, self.links = name, vectors, whole.link_matrix
        self.rounds, self.precise = rounds, whole.spec.precise_cosines
        self.directions = {
            n: unit_rows(found) for n, found in enumerate(self._rounds()) if n in rounds
        }

    def _rounds(self) -> Iterator[Vectors]:
        yield (vectors := self.vectors)
        for _ in range(max(self.rounds)):
            yield (
                vectors := _averaged(self.links, vectors, _damped(self.links, vectors))
            )

    @cached_property
    def _kept_rounds(self) -> list[Vectors]:
        return [_damped(self.links, vectors) for vectors in self._rounds()][:-1]

    def _directions_of(self, nodes: Ends, vectors: Vectors) -> dict[int, Vectors]:
        rounds = [vectors]
        for n in range(max(self.rounds)):
            own = rounds[-1]
            rounds.append(
                own
                if nodes.links is None
                else _averaged(nodes.links, own, self._kept_rounds[n])
            )
        return {n: unit_rows(rounds[n]) for n in self.rounds}

    def __call__(self, ends: Sequence[Ends], vectors: Sequence[Vectors]) -> Columns:
        new = list(map(self._directions_of, ends, vectors))
        return self._columns([end.numbers for end in ends], new)

    def _columns(self, ends: Sequence[Rows], new: list[dict[int, Vectors]]) -> Columns:
        columns = {}
        for n_rounds, directions in self.directions.items():
            sides = [
                _table(directions, others[n_rounds], numbers)
                for numbers, others in zip(ends, new, strict=True)
            ]
            found = cosines(*sides[0], *sides[1], self.precise)
            columns[f"{self.name}_cosine_{n_rounds}"] = found.astype(np.float64)
        return columns


class ContrastedCosines(SmoothedCosines):
    """Also the cosine after two rounds, less the ends' mean cosine with their nearest
    nodes: a high cosine says less in a dense region (CSLS; Conneau et al., 2018)."""

    #: The nodes that are compared with, and how many of them count as the nearest.
    n_references: int
    n_nearest: int

    def _columns(self, ends: Sequence[Rows], new: list[dict[int, Vectors]]) -> Columns:
        columns = super()._columns(ends, new)
        left, right = (
            _take(self._density, self._density_of(others[2]), numbers)
            for numbers, others in zip(ends, new, strict=True)
        )
        contrast = columns[f"{self.name}_cosine_2"] - (left + right) / 2
        return {**columns, f"{self.name}_contrast": contrast}

    @cached_property
    def _density(self) -> Floats:
        return self._density_of(self.directions[2])

    @cached_property
    def _references(self) -> Floats:
        linked = np.flatnonzero(np.diff(self.links.indptr))
        chosen = linked[:: 1 + len(linked) // self.n_references]
        return self.directions[2][chosen].astype(np.float64)

    def _density_of(self, directions: Vectors) -> Floats:
        density = np.empty(len(directions))
        for chunk in chunks(len(directions), 2**14):
            nearest = np.sort(directions[chunk] @ self._references.T, axis=1)
            # The very nearest may be the node itself.
            density[chunk] = nearest[:, -self.n_nearest - 1 : -1].mean(axis=1)
        return density


def _take(old: np.ndarray, new: np.ndarray, numbers: Rows) -> np.ndarray:
    taken = old[numbers.clip(min=0)]
    taken[numbers < 0] = new[-1 - numbers[numbers < 0]]
    return taken


def _table(old: Vectors, new: Vectors, numbers: Rows) -> tuple[Vectors, Rows]:
    """Vectors that include these nodes', and the row of each there."""
    if not len(new):
        return old, numbers
    distinct, rows = np.unique(numbers, return_inverse=True)
    return _take(old, new, distinct), rows


def cosines(left: Matrix, i: Rows, right: Matrix, j: Rows, precise: bool) -> Floats:
    """The cosine of ``left[i]`` and ``right[j]``, which have unit length."""
    if sparse.issparse(left):
        sides = RowTable.of(left), i, RowTable.of(right), j
        return inner_products(*sides, left.shape[1], is_sorted=False)
    if precise:
        return dense_products(left, i, right, j)
    parts = chunks(len(i), 1024)
    return np.concatenate([(left[i[c]] * right[j[c]]).sum(axis=1) for c in parts])
