"""Node ids: checking them, and mapping them to rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils._typing import Rows

_N_SHOWN = 5
_FEW = 256
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,200}")


def show_ids(ids: Sequence[object] | np.ndarray) -> str:
    """Name the first few of `ids` for a message."""
    shown = ", ".join(map(repr, np.asarray(ids[:_N_SHOWN], dtype=object).tolist()))
    more = len(ids) - _N_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown


def hashed(index: pd.Index) -> pd.Index:
    """With its hash table built, which pandas 2 does on first use, without a lock."""
    if index.is_unique and len(index):
        index.get_indexer(index[:1].repeat(2))
    return index


@dataclass(frozen=True)
class IdColumn:
    """A column of ids as ``uniques[codes]``; `uniques` is int64 or object."""

    codes: Rows
    uniques: np.ndarray

    @classmethod
    def of_distinct(cls, ids: np.ndarray) -> "IdColumn":
        return cls(np.arange(len(ids)), ids)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> "IdColumn":
        codes, used = pd.factorize(self.codes[rows])
        return IdColumn(codes, self.uniques[used])

    def values(self) -> np.ndarray:
        return self.uniques[self.codes]


def check_ids(values: Any, name: str) -> IdColumn:
    """Check a one-dimensional sequence of ids, or a single id."""
    if isinstance(values, str | Integral):
        values = [values]
    if not isinstance(values, pd.Series | pd.Index | np.ndarray):
        # Through object, or NumPy would turn [1, "a"] into strings.
        items = list(values) if isinstance(values, set | Iterable) else values
        values = np.array(values if hasattr(values, "__array__") else items, object)
    if values.ndim != 1:
        raise ValueError(
            f"{name} must be a flat list of ids; got shape {values.shape}."
        )
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "i" and len(values):
        values = np.asarray(values)  # A Series' own methods would slow a small request.
        low, high = int(values.min()), int(values.max())
        if high - low < len(values) * (4 if len(values) > 2**16 else 0.5):
            return _by_counting(np.asarray(values, np.int64), low, high)
    try:
        codes, found = pd.factorize(values)
    except TypeError as error:
        raise TypeError(f"{name} must hold integers or strings: {error}.") from None
    if (codes < 0).any():
        raise ValueError(f"{name} has a missing id in row {np.argmin(codes)}.")

    uniques = np.asarray(found)
    if uniques.dtype.kind == "i":
        return IdColumn(codes, uniques.astype(np.int64))
    # Iterating a float array keeps each value's precision; tolist() would not.
    items = list(uniques) if uniques.dtype.kind in "fMm" else uniques.tolist()
    for code, item in enumerate(items):
        if type(item) is not str or not item.strip():
            try:
                items[code] = _as_id(item)
            except ValueError as error:
                row = np.argmax(codes == code)
                raise ValueError(f"{name} has {error} in row {row}.") from None
    return IdColumn(codes, _as_array(items))


def _by_counting(values: NDArray[np.int64], low: int, high: int) -> IdColumn:
    """For integers in a narrow range, this is many times faster than hashing."""
    offsets, is_used = values - low, np.zeros(high - low + 1, dtype=bool)
    is_used[offsets] = True
    return IdColumn((is_used.cumsum() - 1)[offsets], np.flatnonzero(is_used) + low)


def _as_id(item: object) -> int | str:
    if isinstance(item, str):
        if not item.strip():
            raise ValueError("a missing id (an empty string)")
        return str(item)
    if isinstance(item, Integral) and not isinstance(item, bool):
        return int(item)
    if isinstance(item, float | np.floating) and float(item).is_integer():
        if abs(item) >= 2 ** (np.finfo(type(item)).nmant + 1):
            raise ValueError(
                f"the float {item}, too large to be an exact id (keep ids as "
                "integers, in a DataFrame if there are weights),"
            )
        return int(item)
    raise ValueError(f"an id that is neither an integer nor a string, {item!r},")


def _is_int64(item: int | str) -> bool:
    return not isinstance(item, str) and -(2**63) <= item < 2**63


def _as_array(ids: list[int | str]) -> np.ndarray:
    if all(map(_is_int64, ids)):
        return np.array(ids, dtype=np.int64)
    return np.array(ids, dtype=object)


@dataclass(frozen=True, eq=False)
class NodeIndex:
    """Distinct node ids, each with its row."""

    ids: np.ndarray

    @classmethod
    def of(cls, *groups: np.ndarray) -> "NodeIndex":
        """Index all ids in `groups`, sorted, integers before strings."""
        ids = np.concatenate(groups)
        if ids.dtype != object:  # Sorting is several times as fast as hashing.
            ids.sort()
            return cls(ids[np.r_[True, ids[1:] != ids[:-1]][: len(ids)]])
        ids = pd.unique(ids)
        numbers = sorted(i for i in ids if type(i) is int)
        strings = sorted(i for i in ids if type(i) is str)
        return cls(_as_array([*numbers, *strings]))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _lookup(self) -> pd.Index:
        return hashed(pd.Index(self.ids, dtype=self.ids.dtype))

    @cached_property
    def _is_sorted(self) -> bool:
        ids = self.ids
        return (
            ids.dtype == np.int64 and len(ids) > 0 and bool((ids[1:] > ids[:-1]).all())
        )

    @cached_property
    def _row_of(self) -> dict[int | str, int]:
        return {item: row for row, item in enumerate(self.ids.tolist())}

    def find(self, ids: np.ndarray) -> NDArray[np.intp]:
        """The row of each id, or -1."""
        if ids is self.ids:
            return np.arange(len(ids))
        if len(ids) <= _FEW:  # A call of pandas costs as much as this many ids.
            if ids.dtype == np.int64 and self._is_sorted:
                rows = np.minimum(self.ids.searchsorted(ids), len(self) - 1)
                return np.where(self.ids[rows] == ids, rows, -1)
            if len(self) <= _FEW or not len(ids):
                found = (self._row_of.get(i, -1) for i in ids.tolist())
                return np.fromiter(found, np.intp, len(ids))
        if ids.dtype == np.int64 and len(ids) > len(self) // 8 and self._is_sorted:
            low, high = int(self.ids[0]), int(self.ids[-1])
            if high - low < 2 * len(self):  # A table of rows is quicker than hashing.
                table = np.full(high - low + 1, -1, np.intp)
                table[self.ids - low] = np.arange(len(self))
                inside = ids.clip(low, high)
                return np.where(inside == ids, table[inside - low], -1)
        if ids.dtype == object and self.ids.dtype != object:
            # Asked for a string, pandas would turn all of our integers into objects.
            rows = np.full(len(ids), -1, np.intp)
            fits = np.fromiter(map(_is_int64, ids), bool, len(ids))
            rows[fits] = self.find(ids[fits].astype(np.int64))
            return rows
        return self._lookup.get_indexer(pd.Index(ids, dtype=self.ids.dtype))

    def rows(self, column: IdColumn) -> NDArray[np.intp]:
        """The row of each entry of `column`, or -1."""
        return self.find(column.uniques)[column.codes]

    def extended(self, *groups: np.ndarray) -> "NodeIndex":
        """Append the ids that are new; existing rows stay as they are."""
        new = [ids[self.find(ids) < 0] for ids in groups]
        if not any(map(len, new)):
            return self
        return NodeIndex(np.concatenate([self.ids, NodeIndex.of(*new).ids]))

    def type_mismatch(self, ids: np.ndarray) -> str:
        """A sentence, if one of these sets of ids is all strings and the other none."""
        if not len(ids):
            return ""
        if (own := _types_of(self.ids[:1000])) & _types_of(ids[:1000]):
            return ""
        kinds = ("strings", "integers") if str in own else ("integers", "strings")
        return "The model's ids are {} and these are {}: give them one type.".format(
            *kinds
        )

    @cached_property
    def _types(self) -> set[type]:
        return _types_of(self.ids)

    def check_types(self, ids: np.ndarray, name: str) -> None:
        """Refuse ids that are here in another type, as "7" is for 7."""
        is_mixed = len(self._types | _types_of(ids)) > 1
        if is_mixed and (twins := self._twins(ids[self.find(ids) < 0])):
            raise ValueError(
                f"The model has the ids {show_ids(twins)} in another type than {name}. "
                "Give them one type: integers, or strings."
            )

    def check_one_type(self, what: str = "ids") -> None:
        """Refuse to hold both 7 and "7"."""
        if len(self._types) > 1 and (twins := self._twins(self.ids)):
            numbers = [i for i in twins if type(i) is int]
            raise ValueError(
                f"The {what} {show_ids(numbers)} occur both as integers and as "
                "strings. Give them one type, as with astype(str)."
            )

    def _twins(self, ids: np.ndarray) -> list[int | str]:
        """Those of `ids` that are here as a string for an integer, or the reverse."""
        some = [i for i in ids.tolist() if type(i) is int or _INTEGER.fullmatch(i)]
        twins = [str(i) if type(i) is int else int(i) for i in some]
        found = self.find(_as_array(twins)) >= 0
        return [i for i, is_here in zip(some, found, strict=True) if is_here]


def _types_of(ids: np.ndarray) -> set[type]:
    return set(map(type, ids)) if ids.dtype == object else {int}
