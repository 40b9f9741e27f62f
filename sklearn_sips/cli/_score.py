"""``score``: the given pairs, each in a row of its own."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..datasets import ReadError
from ..graph import graph_of, positions_by_value
from ._input import ENDS, read_for_model, reading_options
from ._names import Names
from ._output import write_table
from ._stored import UNKNOWN, Stored, report_unknown, sides_of


def _read_pairs(options: Namespace, stored: Stored) -> pd.DataFrame:
    reading = reading_options(options) | {"weight": None}
    if relations := stored.relations:
        with suppress(ReadError):
            read_for_model(options.pairs, stored.model, **reading)
            raise ValueError(f"{options.pairs} has its own relations. Drop --predict.")
        reading["relation"] = None
    try:
        pairs = read_for_model(options.pairs, stored.model, **reading)
    except ReadError:
        if "time" not in reading or options.links is None:
            raise
        # --time is for --links, and the pairs need no such column.
        pairs = read_for_model(options.pairs, stored.model, **reading | {"time": None})
    if relations:
        pairs = pairs.merge(pd.Series(relations, name="relation"), how="cross")
    return pairs.drop(columns="time", errors="ignore")


def _is_linked(model: Any, table: pd.DataFrame) -> Any:
    graph, found = graph_of(model), np.zeros(len(table), bool)
    left, right = (
        ids.get_indexer(table[end])
        for ids, end in zip(sides_of(model), ENDS, strict=True)
    )
    parts: Any = [(None, np.arange(len(table)))]
    if graph.typed is not None:
        parts = positions_by_value(
            pd.Index(model.relations_).get_indexer(table["relation"])
        )
    for relation, at in parts:
        at = at[(left[at] >= 0) & (right[at] >= 0)]
        found[at] = graph.of_relation(relation).link_set.contains(left[at], right[at])
    return found


def run(options: Namespace) -> None:
    names = Names.read(stored := Stored.open(options))
    table, model = _read_pairs(options, stored), stored.model
    known = [table[end].isin(ids) for end, ids in zip(ENDS, stored.sides, strict=True)]
    unknown = [table[end][~ok] for end, ok in zip(ENDS, known, strict=True)]
    report_unknown(pd.concat(ids.astype(object) for ids in unknown).unique())
    is_known = known[0] & known[1]
    has_loops = model.graph_type_ == "bipartite" or "relation" in table
    is_loop = (table["source"] == table["target"]) & (not has_loops)
    score = pd.Series(model.similarity(table, **stored.new), table.index)
    probability = pd.Series(model.predict_proba(table, **stored.new)[:, 1], table.index)
    note = (
        pd.Series("", table.index)
        .mask(_is_linked(model, table), "known link")
        .mask(is_loop, "same node")
        .mask(~is_known, UNKNOWN)
    )
    table = table.assign(
        score=score.where(is_known & ~is_loop),
        against_random=probability.where(is_known & ~is_loop),
    )
    table = names.with_reasons(table).assign(note=note)
    write_table(names.beside(table, source=0, target=1), options.output)
