"""``forget``: remove nodes or links from a stored model."""

from argparse import Namespace

from ._input import ENDS, read_for_model, reading_options
from ._stored import changing, report_unknown, sides_of
from ._tables import read_nodes


def run(options: Namespace) -> None:
    if options.nodes is None and options.links is None:
        raise ValueError("Name what to forget: --nodes, --links or both.")
    with changing(options.model) as model:
        nodes = links = None
        if options.links is not None:
            reading = reading_options(options) | {"weight": None}
            links = read_for_model(options.links, model, **reading)
        if options.nodes is not None:
            left, right = sides = sides_of(model)
            known = (
                sides[ENDS.index(options.role)] if options.role else left.append(right)
            )
            ids = read_nodes(options.nodes, known)
            is_both = ids.isin(left) & ids.isin(right) & (options.role is None)
            if model.graph_type_ == "bipartite" and is_both.any():
                raise ValueError(
                    f"Both sides have the id {ids[is_both][0]}. Pass --role source or "
                    "--role target."
                )
            report_unknown(ids[~ids.isin(known)])
            nodes = ids[ids.isin(known)].tolist()
        model.forget(nodes, links, options.role)
