"""``forget``: remove nodes or links from a stored model."""

from argparse import Namespace

from ..estimators import graph_of
from ..graph import show_ids
from ._input import ENDS, ONLY_PAIRS, read_for_model, reading_options
from ._stored import changing, report_unknown, sides_of
from ._tables import read_nodes
from ._terminal import tell


def run(options: Namespace) -> None:
    if options.nodes is None and options.links is None:
        raise ValueError("Name what to forget: --nodes, --links or both.")
    with changing(options.model) as model:
        nodes = links = None
        role = options.role and ENDS.index(options.role)
        if options.links is not None:
            reading = reading_options(options) | ONLY_PAIRS
            links = read_for_model(options.links, model, **reading)
        if options.nodes is not None:
            ids, role = read_nodes(options, sides := sides_of(model), role, erases=True)
            is_left, is_right = (ids.isin(side) for side in sides)
            is_both = is_left & is_right & (role is None)
            if model.graph_type_ == "bipartite" and is_both.any():
                raise ValueError(
                    f"Both sides have the id {ids[is_both][0]}. Pass --role source or "
                    "--role target."
                )
            is_known = is_left | is_right if role is None else ids.isin(sides[role])
            report_unknown(ids[~is_known])
            nodes = ids[is_known].tolist()
        n_non_links = len(graph_of(model).non_links)
        counts = model.forget(
            nodes, links, None if role is None else ENDS[role]
        ).forgotten_
        if not any(counts.values()) and n_non_links == len(graph_of(model).non_links):
            raise ValueError(f"The model has none of the links in {options.links}.")
    which = f" The nodes were {show_ids(nodes)}." if nodes else ""
    tell("Erased {nodes:,} nodes and {links:,} links.".format(**counts) + which)
