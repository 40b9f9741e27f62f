"""``top``: the best missing links of the whole graph."""

from argparse import Namespace

from ._output import write_table
from ._stored import Stored


def run(options: Namespace) -> None:
    stored = Stored.open(options)
    probability = stored.is_calibrated("source")
    table = stored.model.top_links(options.k, probability=probability)
    write_table(stored.with_reasons(table), options.output)
