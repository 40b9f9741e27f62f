"""``similar``: the nodes that are most like each node."""

from argparse import Namespace

from ._output import write_table
from ._stored import Stored, with_unknown


def run(options: Namespace) -> None:
    stored = Stored.open(options)
    nodes, unknown = stored.nodes(options)
    table = stored.model.most_similar(
        nodes, options.k, role=options.role, links=stored.links
    )
    write_table(with_unknown(table, "node", unknown), options.output)
