"""``suspicious``: the fitted links that the rest of the graph supports least."""

from argparse import Namespace

from ._output import check_output, write_table
from ._stored import open_model
from ._terminal import shows_progress


def run(options: Namespace) -> None:
    check_output(options.output, options.force)
    model = open_model(options.model)[1].set_params(verbose=int(shows_progress()))
    write_table(model.suspicious_links(options.k), options.output)
