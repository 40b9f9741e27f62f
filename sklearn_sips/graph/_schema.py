"""Which columns of an edge list are its ends, its weight, time and relation."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ._ids import show_ids

#: The key in a DataFrame's ``attrs`` for the names that its columns had in a file.
HEADER = "sklearn_sips.header"

_FILLER = r"(?: ?(?:node|vertex))?(?: ?(?:id|name))?"


_END_NAMES = [
    (re.compile(rf"(?:{source}){_FILLER}"), re.compile(rf"(?:{target}){_FILLER}"))
    for source, target in [
        ("source", "target"),
        ("source|src|from|origin", "target|tgt|trg|dst|dest|destination|to"),
        ("sender", "receiver|recipient"),
        ("start", "end"),
        ("quelle|von", "ziel|nach|an"),
        ("source|origen|origem", "cible|destino"),
        ("head", "tail"),
    ]
]


_PEOPLE = re.compile(
    r"(?:user|customer|client|member|buyer|visitor|viewer|reader|listener)s?(?: ?id)?"
)
_THINGS = re.compile(
    r"(?:item|product|sku|movie|film|video|book|article|song|track|artist|game|venue)s?"
    r"(?: ?id)?"
)


def name_words(name: str) -> str:
    """Spell a name in lower-case words: "#FromNode_1" becomes "from node 1"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def named_ends(
    names: list[str], *, head_and_tail: bool = True
) -> tuple[int, int] | None:
    """Find the positions of names such as "source" and "target".

    A triple runs from "head" to "tail", but an arc the other way, so those two names
    count only with `head_and_tail`: in a file, or beside relations.
    """
    words = [name_words(name) for name in names]
    for patterns in _END_NAMES if head_and_tail else _END_NAMES[:-1]:
        sources, targets = (
            [i for i, word in enumerate(words) if pattern.fullmatch(word)]
            for pattern in patterns
        )
        # "start" and "end" are as often times; they count only as the first columns.
        if sources and targets and (words[sources[0]] != "start" or sources[0] == 0):
            return sources[0], targets[0]
    return None


@dataclass(frozen=True)
class Schema:
    """The positions of a table's `ends`, `weight`, `time`, `relation` and `others`."""

    ends: list[int]
    weight: list[int]
    time: list[int]
    relation: list[int]
    others: list[int]
    by_name: bool

    @classmethod
    def of(cls, columns: Iterable[Any]) -> "Schema":
        """The ends are found by name, or else are the first two columns."""
        names = [str(name).lower() for name in columns]
        weight = [i for i, name in enumerate(names) if name == "weight"]
        rest = [i for i in range(len(names)) if i not in weight]
        time = [i for i in rest if names[i] == "time"][:1] if len(rest) > 2 else []
        rest = [i for i in rest if i not in time]
        relation = [i for i in rest if names[i] == "relation"][: len(rest) > 2]
        rest = [i for i in rest if i not in relation]
        if len(rest) < 2 or len(weight) > 1:
            raise ValueError(
                "X needs two columns of node ids and at most one weight; got "
                f"{list(columns)}."
            )
        named = named_ends(
            [str(name) for name in columns], head_and_tail=bool(relation)
        )
        if {"source", "target"} <= set(names):
            named = names.index("source"), names.index("target")
        ends = list(named or rest[:2])
        others = [i for i in rest if i not in ends]
        return cls(ends, weight, time, relation, others, bool(named))


def frame_columns(X: pd.DataFrame) -> list[Any]:
    """The source, target, weight, time and relation, or None, of such a table."""
    schema = Schema.of(X.columns)
    named = schema.weight, schema.time, schema.relation
    if schema.others:
        wanted = X.columns[sum(named, schema.ends)].tolist()
        raise ValueError(
            f"X has columns beyond its two ids: {show_ids(X.columns[schema.others])}. "
            f"Select X[{wanted}]; a link's weight goes in a column named 'weight', "
            "its time in 'time', and its type in 'relation'."
        )
    optional = [X.iloc[:, at[0]] if at else None for at in named]
    return [X.iloc[:, at] for at in schema.ends] + optional


def names_users_and_items(names: Iterable[str]) -> bool:
    words = [name_words(name) for name in names]
    return all(any(map(kind.fullmatch, words)) for kind in (_PEOPLE, _THINGS))


def warn_of_two_kinds(columns: tuple[str, ...]) -> None:
    """For a graph that is not bipartite: warn of names such as "user" and "item"."""
    if names_users_and_items(columns):
        warnings.warn(
            f"The columns {columns[0]!r} and {columns[1]!r} seem to hold two kinds of "
            "node, but are read as one: equal ids are merged, and either kind is "
            "recommended. Set graph_type='bipartite', or --graph-type bipartite.",
            stacklevel=2,
        )


def own_columns(X: Any, *, typed: bool = False) -> Any:
    """Without a table's other columns, if its ends can be found by name."""
    if isinstance(X, pd.DataFrame) and (schema := Schema.of(X.columns)).by_name:
        return X.drop(columns=X.columns[schema.others + schema.relation * (not typed)])
    return X
