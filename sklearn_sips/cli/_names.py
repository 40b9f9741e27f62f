"""The columns that are for people: the nodes' names, and what joins each pair."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ._input import ENDS
from ._stored import Stored
from ._tables import read_values


@dataclass(frozen=True)
class Names:
    """The names of each side's ids, where a file gives them."""

    stored: Stored
    sides: tuple[dict[Hashable, str], dict[Hashable, str]]

    @classmethod
    def read(cls, stored: Stored) -> "Names":
        options, bipartite = stored.options, stored.model.graph_type_ == "bipartite"
        if options.source_names and not bipartite:
            raise ValueError("--source-names is for a bipartite graph. Use --names.")
        left: dict[Any, Any]
        right: dict[Any, Any]
        left, right = (
            read_values(options, flag, ids).to_dict() if vars(options)[flag] else {}
            for flag, ids in zip(("source_names", "names"), stored.sides, strict=True)
        )
        return cls(stored, (left if bipartite else right, right))

    def beside(self, table: pd.DataFrame, **sides: int) -> pd.DataFrame:
        """Put names after the columns of ids, each given with its side."""
        table = table.copy()
        for column, side in sides.items():
            if names := self.sides[side]:
                cells = [names.get(i, "") for i in table[column].astype(object)]
                table.insert(table.columns.get_loc(column) + 1, f"{column}_name", cells)
        return table

    def with_reasons(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add ``via`` and, if asked for or if the links are typed, ``reasons``."""
        model, is_typed = self.stored.model, "relation" in table
        keys = [*ENDS, *["relation"] * is_typed]
        found: dict[tuple[Any, ...], list[Any]] = {}
        if len(table):
            given = self.stored.new | {"exclude": self.stored.rules.get("exclude")}
            rows = model.explain(table[keys].drop_duplicates(), **given)
            for row in rows.itertuples(index=False):
                found.setdefault(row[: len(keys)], []).append(row)
        pairs = table[keys].itertuples(index=False, name=None)
        evidence = [found.get(pair, []) for pair in pairs]
        via = (dict.fromkeys(r.via for r in e if r.via is not None) for e in evidence)
        table = table.assign(via=["; ".join(map(str, nodes)) for nodes in via])
        if is_typed or self.stored.options.reasons:
            table["reasons"] = list(
                map(self._paths if is_typed else self._via, evidence)
            )
        return table

    def _name(self, node: Hashable, side: int = 1) -> str:
        return self.sides[side].get(node, str(node))

    def _via(self, evidence: list[Any]) -> str:
        bipartite = self.stored.model.graph_type_ == "bipartite"
        start = "goes with " if bipartite else "both are linked to "
        nodes = "; ".join(self._name(row.via) for row in evidence)
        return start + nodes if evidence else ""

    def _paths(self, evidence: list[Any]) -> str:
        texts = []
        for row in evidence:
            # In a bipartite graph, a path goes to a target and then back to a source.
            nodes = ", ".join(self._name(n, 1 - i % 2) for i, n in enumerate(row.nodes))
            texts.append(f"{row.path} ({nodes})" if nodes else row.path)
        return "; ".join(texts)
