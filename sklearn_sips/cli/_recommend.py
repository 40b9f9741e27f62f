"""``recommend``: new links for each node, with their probabilities and reasons."""

from argparse import Namespace

from ._output import write_table
from ._stored import Stored, with_unknown


def run(options: Namespace) -> None:
    stored = Stored.open(options)
    (nodes, unknown), role = stored.nodes(options), options.role
    table = stored.model.recommend(
        nodes,
        options.k,
        role=role,
        links=stored.links,
        probability=stored.is_calibrated(role),
    )
    write_table(with_unknown(stored.with_reasons(table), role, unknown), options.output)
