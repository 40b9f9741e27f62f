"""What may be suggested: ``--candidates``, ``--exclude`` and ``--predict``."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..graph import name_words, show_ids
from ._input import ENDS, cast_ids
from ._tables import Sides, read_about
from ._terminal import tell


@dataclass(frozen=True)
class RuleReader:
    """Reads the rules for nodes in `role`, in a graph with these ids and `relations`.

    The columns of pairs are those named as in the fitted file's `header`, or as in the
    command's output, or else the first two.
    """

    sides: Sides
    role: int = 0
    header: tuple[str, ...] = ()
    relations: Any = None

    def arguments(self, options: Namespace) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if (path := options.candidates) is not None:
            found["candidates"] = self._read(path)
            if not len(found["candidates"]):
                raise ValueError(f"The graph has none of the candidates in {path}.")
        if parts := [self._read(path) for path in options.exclude or ()]:
            ids = [i for part in parts if isinstance(part, list) for i in part]
            pairs = [part for part in parts if isinstance(part, pd.DataFrame)]
            if len({table.shape[1] for table in pairs}) > 1:
                raise ValueError(
                    "Either all the pairs of --exclude have a relation, or none."
                )
            found["exclude"] = [ids, pd.concat(pairs)] if pairs else ids
        return found

    def _read(self, path: Path) -> list[Any] | pd.DataFrame:
        """The ids, or the pairs, that the graph has."""
        if not path.stat().st_size:  # As when nothing is sold out.
            return []
        offered = self.sides[1 - self.role]
        table = read_about(path, *self.sides, alone=offered)
        if table.shape[1] > 1:
            return self._pairs(path, table)
        ids = cast_ids(table.iloc[:, 0], offered)
        return ids[_is_known(path, ids, offered)].tolist()

    def _pairs(self, path: Path, table: pd.DataFrame) -> pd.DataFrame:
        words = [name_words(str(column)) for column in table]
        named = ([name_words(name) for name in names] for names in (self.header, ENDS))
        ends = next((n for n in named if n and set(n) <= set(words)), None)
        at = list(map(words.index, ends)) if ends else [0, 1]
        left, right = (cast_ids(table.iloc[:, at[i]], self.sides[i]) for i in (0, 1))
        if len(table) and not ends and not right.isin(self.sides[1]).any():
            raise ValueError(
                f"{path} has several columns, so it is read as pairs, but the second "
                f"holds no id such as {show_ids(self.sides[1][:2])}. Give a list of "
                "ids one column, or name the columns of pairs source and target."
            )
        pairs = pd.DataFrame({"source": left, "target": right})
        if self.relations is not None and "relation" in words:
            cells = table.iloc[:, words.index("relation")]
            pairs["relation"] = cast_ids(cells, self.relations)
        known = [_is_known(path, pairs[ENDS[i]], self.sides[i]) for i in (0, 1)]
        return pairs[known[0] & known[1]].infer_objects()


def _is_known(path: Path, ids: pd.Series, known: pd.Index) -> pd.Series:
    if not (is_known := ids.isin(known)).all():
        unknown = show_ids(ids[~is_known].unique())
        tell(f"warning: {path} has ids that the graph lacks: {unknown}.")
    return is_known


def check_relations(given: list[str] | None, relations: Any) -> list[Any] | None:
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
