"""``top``: the best missing links of the whole graph."""

from argparse import Namespace

from ._names import Names
from ._output import write_table
from ._stored import Stored


def run(options: Namespace) -> None:
    names = Names.read(stored := Stored.open(options))
    table = names.with_reasons(stored.model.top_links(options.k, **stored.arguments()))
    write_table(names.beside(table, source=0, target=1), options.output)
