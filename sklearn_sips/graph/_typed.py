"""The rows of an edge list that has a relation column."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..persistence import record
from ._events import Mask, Pairs
from ._ids import IdColumn, NodeIndex, show_ids
from ._pairs import Rows, pair_keys
from ._times import Times
from ._weights import StrengthScale

#: A path of four steps, each a relation or its reverse, then fits in one integer.
MAX_RELATIONS = 16_000


@dataclass(frozen=True)
class Triples:
    """Distinct typed links. `of_row` is the one that each row is, or -1."""

    source: Rows
    relation: Rows
    target: Rows
    weight: NDArray[np.float64]
    sample_weight: NDArray[np.float64]
    last_time: NDArray[np.float64] | None
    of_row: Rows

    def __len__(self) -> int:
        return len(self.source)

    def strengths(self, half_life: float | None) -> NDArray[np.float64]:
        time = self.last_time
        ages = None if time is None else time.max() - time
        return StrengthScale(self.weight, ages, half_life).strengths()

    def is_parallel(self, bipartite: bool) -> Mask:
        """Whether another link joins the same two nodes, in either direction."""
        keys = pair_keys(self.source, self.target, symmetric=not bipartite)
        _, pair, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return counts[pair] > 1


@record("TypedRows")
@dataclass(frozen=True, eq=False)
class TypedRows:
    """All rows, repeats and self-loops too, sorted by their place in `relations`."""

    relations: NodeIndex
    relation: Rows
    pairs: Pairs
    is_link: Mask
    time: Times | None

    @classmethod
    def of(
        cls,
        column: IdColumn,
        pairs: Pairs,
        is_link: Mask,
        time: Times | None,
        earlier: "TypedRows | None",
    ) -> "TypedRows":
        index = NodeIndex.of if earlier is None else earlier.relations.extended
        relations = index(column.uniques)
        relations.check_one_type("relations")
        relation = relations.rows(column).astype(np.int32)
        if earlier is not None:
            relation, pairs = np.r_[earlier.relation, relation], earlier.pairs + pairs
            is_link = np.r_[earlier.is_link, is_link]
            if time is not None and earlier.time is not None:
                time = replace(time, values=np.r_[earlier.time.values, time.values])
        _check_count(relations, len(relation))
        rows = cls(relations, relation, pairs, is_link, time)
        return rows[np.argsort(relation, kind="stable")]

    def __getitem__(self, rows: Any) -> "TypedRows":
        columns = self.relation[rows], self.pairs[rows], self.is_link[rows]
        return TypedRows(self.relations, *columns, self.time and self.time[rows])

    def of_relation(self, relation: int) -> "TypedRows":
        return self[slice(*self.relation.searchsorted([relation, relation + 1]))]

    @cached_property
    def linked_relations(self) -> tuple[int, ...]:
        return tuple(np.unique(self.relation[self.is_link]).tolist())

    def codes(self, column: IdColumn) -> Rows:
        """The place of each relation in `column`, all of which must be known."""
        found = self.relations.find(column.uniques)
        if (found < 0).any():
            raise ValueError(
                f"The model has never seen the relations "
                f"{show_ids(column.uniques[found < 0])}. It has "
                f"{show_ids(self.relations.ids)}."
            )
        return found[column.codes]

    @cached_property
    def triples(self) -> Triples:
        rows = np.flatnonzero(self.is_link)
        keys = pair_keys(self.pairs.source, self.pairs.target, symmetric=False)
        rows = rows[np.lexsort((keys[rows], self.relation[rows]))]
        is_first = np.diff(keys[rows], prepend=-1) != 0
        is_first |= np.diff(self.relation[rows], prepend=-1) != 0
        of_row, starts = np.full(len(keys), -1), np.flatnonzero(is_first)
        of_row[rows] = link = is_first.cumsum() - 1
        pairs, first = self.pairs[rows], rows[starts]
        return Triples(
            self.pairs.source[first],
            self.relation[first],
            self.pairs.target[first],
            np.bincount(link, pairs.weight).astype(np.float64, copy=False),
            np.bincount(link, pairs.sample_weight) / np.bincount(link),
            np.maximum.reduceat(self.time.values[rows], starts) if self.time else None,
            of_row,
        )


def _check_count(relations: NodeIndex, n_rows: int) -> None:
    if n_rows >= 50 and len(relations) > 0.9 * n_rows:
        raise ValueError(
            f"The relation column has {len(relations):,} different values in "
            f"{n_rows:,} rows, such as {show_ids(relations.ids[:2])}. It must hold "
            "types of link, which many rows share. Drop or rename it."
        )
    if len(relations) > MAX_RELATIONS:
        raise ValueError(
            f"There are {len(relations):,} relations, and the limit is "
            f"{MAX_RELATIONS:,}. Merge or drop the rare ones."
        )


def hide_triples(
    links: Triples, size: int, rng: np.random.Generator, allowed: Mask | None = None
) -> Mask:
    """Mark up to `size` of the `allowed` links: the latest, or else some at random.

    Each relation keeps its first, and some link between two nodes stays.
    """
    order = rng.permutation(len(links))
    if links.last_time is not None:
        order = order[np.argsort(links.last_time[order], kind="stable")]
    is_free = np.ones(len(links), bool) if allowed is None else allowed.copy()
    is_free[order[np.unique(links.relation[order], return_index=True)[1]]] = False
    is_free[order[np.argmax(links.source[order] != links.target[order])]] = False
    hidden = np.zeros(len(links), bool)
    hidden[order[is_free[order]][::-1][:size]] = True
    return hidden
