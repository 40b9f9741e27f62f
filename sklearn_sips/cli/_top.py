"""``top``: the best missing links of the whole graph."""

from argparse import Namespace

from ._output import write_table
from ._stored import Stored


def run(options: Namespace) -> None:
    stored = Stored.open(options)
    table = stored.model.top_links(options.k, probability=stored.has_chances("source"))
    write_table(stored.with_reasons(table), options.output)
