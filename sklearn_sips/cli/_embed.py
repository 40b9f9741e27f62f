"""``embed``: the vector of each node."""

from argparse import Namespace

import pandas as pd

from ._names import Names
from ._output import write_table
from ._stored import Stored, embedding_of, with_unknown


def run(options: Namespace) -> None:
    stored = Stored.open(options)
    if (model := embedding_of(stored.model)) is None:
        raise ValueError(f"{options.model} has no embedding. Fit one with --embedding.")
    nodes, unknown = stored.nodes()
    names = Names.read(stored)
    table = pd.DataFrame(
        model.embed(nodes, role=options.role, **stored.new)
    ).add_prefix("x")
    table.insert(0, "node", nodes)
    table = with_unknown(table, "node", unknown)
    write_table(names.beside(table, node=stored.role), options.output)
