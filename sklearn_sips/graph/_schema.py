"""Which columns of an edge list are its ends, its weight, time, and so on."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ._frames import as_frame
from ._ids import show_ids
from ._names import name_two_kinds, named_ends, names_a_relation, user_and_item

#: The keys in a DataFrame's ``attrs`` for the names that its columns had in a file, and
#: for the type of graph that the file or the converted graph stated.
HEADER, STATED_TYPE = "sklearn_sips.header", "sklearn_sips.graph_type"
GRAPH_TYPES = ("undirected", "directed", "bipartite")


@dataclass(frozen=True)
class Schema:
    """The positions of a table's `ends`, its named columns, and its `others`."""

    ends: list[int]
    weight: list[int]
    time: list[int]
    relation: list[int]
    rating: list[int]
    others: list[int]
    by_name: bool

    @classmethod
    def of(cls, columns: Iterable[Hashable]) -> "Schema":
        """The ends are found by name, or else are the first two columns."""
        given = list(map(str, columns))
        names = [name.lower() for name in given]
        weight = [i for i, name in enumerate(names) if name == "weight"]
        rest = [i for i in range(len(names)) if i not in weight]
        time = [i for i in rest if names[i] == "time"][:1] if len(rest) > 2 else []
        rest = [i for i in rest if i not in time]
        relation = [i for i in rest if names_a_relation(given[i])][: len(rest) > 2]
        rest = [i for i in rest if i not in relation]
        rating = [i for i in rest if names[i] == "rating"][: len(rest) > 2]
        rest = [i for i in rest if i not in rating]
        if len(rest) < 2 or len(weight) > 1:
            raise ValueError(
                "X needs two columns of node ids and at most one weight; got "
                f"{list(columns)}."
            )
        named = named_ends(given, head_and_tail=bool(relation)) or user_and_item(given)
        if {"source", "target"} <= set(names):
            named = names.index("source"), names.index("target")
        ends = list(named or rest[:2])
        others = [i for i in rest if i not in ends]
        return cls(ends, weight, time, relation, rating, others, bool(named))


def frame_columns(X: pd.DataFrame) -> list[Any]:
    """The source, target, weight, time, relation and rating, or None."""
    schema = Schema.of(X.columns)
    named = schema.weight, schema.time, schema.relation, schema.rating
    if schema.others:
        wanted = X.columns[sum(named, schema.ends)].tolist()
        raise ValueError(
            f"X has columns beyond its two ids: {show_ids(X.columns[schema.others])}. "
            f"Select X[{wanted}]; a link's weight goes in a column named 'weight', "
            "its time in 'time', its type in 'relation', and its stars in 'rating'."
        )
    optional = [X.iloc[:, at[0]] if at else None for at in named]
    return [X.iloc[:, at] for at in schema.ends] + optional


def implied_type(header: tuple[str, ...], stated: str | None) -> str | None:
    """The type of graph that the names of a table's ends, or its file, imply."""
    return "bipartite" if name_two_kinds(header) else stated


def own_columns(X: Any, *, typed: bool = False) -> Any:
    """Without a table's other columns, if its ends can be found by name.

    Its ratings go too, as they may be what is to be predicted.
    """
    if not isinstance(X := as_frame(X), pd.DataFrame):
        return X
    schema = Schema.of(X.columns)
    dropped = schema.others * schema.by_name + schema.relation * (not typed)
    dropped += schema.rating
    return X.drop(columns=X.columns[dropped]) if dropped else X


def has_ratings(X: Any) -> bool:
    return hasattr(X, "columns") and bool(Schema.of(as_frame(X).columns).rating)
