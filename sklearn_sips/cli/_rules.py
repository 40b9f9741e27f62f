"""What may be suggested: ``--candidates``, ``--exclude`` and ``--predict``."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..graph import show_ids
from ._ids import Sides, cast_ids, column_named, holds_ids
from ._input import ENDS
from ._tables import read_about
from ._terminal import tell


@dataclass(frozen=True)
class RuleReader:
    """Reads the rules for nodes in `role`, in a graph with these ids and `relations`.

    The columns of pairs are those named as in the fitted file, or as in the command's
    output, or else the first two.
    """

    sides: Sides
    role: int = 0
    relations: np.ndarray | None = None

    def arguments(self, options: Namespace) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if (path := options.candidates) is not None:
            found["candidates"] = self._read(path, options)
            if not len(found["candidates"]):
                raise ValueError(f"The graph has none of the candidates in {path}.")
        if parts := [self._read(path, options) for path in options.exclude or ()]:
            ids = [i for part in parts if isinstance(part, list) for i in part]
            pairs = [part for part in parts if isinstance(part, pd.DataFrame)]
            if len({table.shape[1] for table in pairs}) > 1:
                raise ValueError(
                    "Either all the pairs of --exclude have a relation, or none."
                )
            found["exclude"] = [ids, pd.concat(pairs)] if pairs else ids
        return found

    def _read(self, path: Path, options: Namespace) -> list[Any] | pd.DataFrame:
        """The ids, or the pairs, that the graph has."""
        if not path.stat().st_size:  # As when nothing is sold out.
            return []
        offered = self.sides[1 - self.role]
        table = read_about(path, options, *self.sides, alone=offered)
        if len(at := self._columns(path, table)) == 2:
            return self._pairs(path, table, at)
        if table.shape[1] > 1:
            tell(f"Only the column {table.columns[at[0]]!r} of {path} is used.")
        ids = cast_ids(table.iloc[:, at[0]], offered)
        return ids[_is_known(path, ids, offered)].tolist()

    def _columns(self, path: Path, table: pd.DataFrame) -> list[Any]:
        """The position of the column of ids, or those of the pairs' two."""
        names = [side.name for side in self.sides]
        for ends in (names, ENDS):
            at = [column_named(table, name) for name in ends]
            if None not in at and at[0] != at[1]:
                return at
        # A first column without a name holds the row numbers that pandas or R wrote.
        first = int(table.shape[1] > 1 and not table.columns[0])
        rest = [table.iloc[:, i] for i in range(first + 1, table.shape[1])]
        is_named = [column_named(table, name) == first for name in names]
        is_offered = is_named[1 - self.role] or (
            any(is_named) and self.sides[0].equals(self.sides[1])
        )
        if not rest and is_named[self.role] and not is_offered:
            raise ValueError(
                f"{path} lists {names[self.role]!r}, but a rule is about the suggested "
                f"{names[1 - self.role]!r}. To choose who gets a list, use --nodes."
            )
        if table.shape[1] == 1:
            return [0]
        is_offered |= column_named(table, "node") == first
        if is_offered and not any(holds_ids(c, self.sides[self.role]) for c in rest):
            return [first]
        problem = None
        if first:
            problem = "its first column has no name"
        elif is_named == [False, True] or column_named(table, "node") == 0:
            problem = f"its first column is {table.columns[0]!r}"
        elif len(table) and not holds_ids(rest[0], self.sides[1]):
            problem = f"the second holds no id such as {show_ids(self.sides[1][:2])}"
        if problem:
            raise ValueError(
                f"{path} has several columns, so it is read as pairs, but {problem}. "
                "Give a list of ids one column, or name the columns of pairs source "
                "and target."
            )
        tell(f"The first two columns of {path} are read as pairs.")
        return [0, 1]

    def _pairs(self, path: Path, table: pd.DataFrame, at: list[int]) -> pd.DataFrame:
        left, right = (cast_ids(table.iloc[:, at[i]], self.sides[i]) for i in (0, 1))
        pairs = pd.DataFrame({"source": left, "target": right})
        if self.relations is not None:
            named = column_named(table, "relation")
            # Under any other name, it is the column that holds the model's relations.
            for i in set(range(table.shape[1])) - set(at) if named is None else [named]:
                values = cast_ids(table.iloc[:, i], self.relations)
                if i == named or values.isin(self.relations).all():
                    pairs["relation"] = values
        if (
            not (left.isin(self.sides[0]) & right.isin(self.sides[1])).any()
            and all(holds_ids(table.iloc[:, at[i]], self.sides[1 - i]) for i in (0, 1))
            and not self.sides[0].equals(self.sides[1])
        ):
            raise ValueError(
                f"The pairs of {path} have the other side's ids. Swap its columns."
            )
        known = [_is_known(path, pairs[ENDS[i]], self.sides[i]) for i in (0, 1)]
        return pairs[known[0] & known[1]].infer_objects()


def _is_known(path: Path, ids: pd.Series, known: pd.Index) -> pd.Series:
    if not (is_known := ids.isin(known)).all():
        unknown = show_ids(ids[~is_known].unique())
        tell(f"warning: {path} has ids that the graph lacks: {unknown}.")
    return is_known


def check_relations(
    given: list[str] | None, relations: np.ndarray | None
) -> list[Any] | None:
    """The relations of ``--predict``, which must be among those of the graph."""
    if given is None:
        return None
    if relations is None:
        raise ValueError("--predict needs typed links: those read with --relation.")
    names = cast_ids(given, relations)
    if len(unknown := names[~names.isin(relations)]):
        raise ValueError(
            f"There is no relation {show_ids(unknown)}. The graph has "
            f"{show_ids(relations)}."
        )
    return list(names.drop_duplicates())
