"""``score``: the given pairs, each in a row of its own."""

from argparse import Namespace
from contextlib import suppress

import pandas as pd

from ..datasets import ReadError
from ._input import ENDS, ONLY_PAIRS, read_for_model, reading_options
from ._names import Names
from ._output import write_table
from ._stored import UNKNOWN, Stored, is_linked, report_unknown


def _read_pairs(options: Namespace, stored: Stored) -> pd.DataFrame:
    reading = reading_options(options) | ONLY_PAIRS
    if relations := stored.relations:
        with suppress(ReadError):
            read_for_model(options.pairs, stored.model, **reading)
            raise ValueError(f"{options.pairs} has its own relations. Drop --predict.")
        reading["relation"] = False
    pairs = read_for_model(options.pairs, stored.model, **reading)
    if relations:
        pairs = pairs.merge(pd.Series(relations, name="relation"), how="cross")
    return pairs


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
        .mask(is_linked(model, table), "known link")
        .mask(is_loop, "same node")
        .mask(~is_known, UNKNOWN)
    )
    table = table.assign(
        score=score.where(is_known & ~is_loop),
        against_random=probability.where(is_known & ~is_loop),
    )
    table = names.with_reasons(table).assign(note=note)
    write_table(names.beside(table, source=0, target=1), options.output)
