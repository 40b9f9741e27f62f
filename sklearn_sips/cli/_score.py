"""``score``: the given pairs, each in a row of its own."""

from argparse import Namespace

import pandas as pd

from ..datasets import ReadError
from ._input import ENDS, read_for_model, reading_options
from ._output import write_table
from ._stored import UNKNOWN, Stored, report_unknown


def _read_pairs(options: Namespace, model: object) -> pd.DataFrame:
    reading = reading_options(options) | {"weight": None}
    try:
        return read_for_model(options.pairs, model, **reading)[ENDS]
    except ReadError:
        if "time" not in reading or options.links is None:
            raise
    # --time is for --links, and the pairs need no such column.
    return read_for_model(options.pairs, model, **reading | {"time": None})[ENDS]


def run(options: Namespace) -> None:
    stored = Stored.open(options)
    table, model = _read_pairs(options, stored.model), stored.model
    known = [table[end].isin(stored.ids(end)) for end in ENDS]
    unknown = [table[end][~ok] for end, ok in zip(ENDS, known, strict=True)]
    report_unknown(pd.concat(ids.astype(object) for ids in unknown).unique())
    is_known = known[0] & known[1]
    is_loop = (table["source"] == table["target"]) & (model.graph_type_ != "bipartite")
    score = pd.Series(model.similarity(table, links=stored.links), table.index)
    probability = pd.Series(
        model.predict_proba(table, links=stored.links)[:, 1], table.index
    )
    rows = [
        pd.Index(own).get_indexer(table[end])
        for own, end in zip((model.nodes_, model.target_nodes_), ENDS, strict=True)
    ]
    is_linked = (
        (rows[0] >= 0) & (rows[1] >= 0) & (model.adjacency_[rows[0], rows[1]] != 0)
    )
    table = table.assign(
        score=score.where(is_known & ~is_loop),
        against_random=probability.where(is_known & ~is_loop),
    )
    note = (
        pd.Series("", table.index)
        .mask(is_linked, "known link")
        .mask(is_loop, "same node")
        .mask(~is_known, UNKNOWN)
    )
    write_table(stored.with_reasons(table).assign(note=note), options.output)
