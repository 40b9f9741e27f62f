"""``score``: the given pairs, each in a row of its own."""

from argparse import Namespace

import pandas as pd

from ._input import ENDS, for_model, read_links
from ._output import write_table
from ._stored import UNKNOWN, Stored, report_unknown


def run(options: Namespace) -> None:
    stored = Stored.open(options)
    # The pairs' weights are of no use here.
    pairs = read_links(options.pairs, Namespace(**{**vars(options), "weight": None}))
    table, model = for_model(pairs[ENDS], stored.model), stored.model
    known = [table[end].isin(stored.ids(end)) for end in ENDS]
    report_unknown(
        pd.concat(
            [table[end][~ok] for end, ok in zip(ENDS, known, strict=True)]
        ).unique()
    )
    is_known = known[0] & known[1]
    is_loop = (table["source"] == table["target"]) & (model.graph_type_ != "bipartite")
    score = pd.Series(model.similarity(table, links=stored.links), table.index)
    chance = pd.Series(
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
        against_random=chance.where(is_known & ~is_loop),
    )
    note = (
        pd.Series("", table.index)
        .mask(is_linked, "known link")
        .mask(is_loop, "same node")
        .mask(~is_known, UNKNOWN)
    )
    write_table(stored.with_reasons(table).assign(note=note), options.output)
