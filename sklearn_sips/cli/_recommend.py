"""``recommend``: new links for each node, with their probabilities and reasons."""

from argparse import Namespace

from ..graph import show_ids
from ._names import Names
from ._output import write_table
from ._stored import Stored, with_unknown
from ._tables import read_values
from ._terminal import tell


def run(options: Namespace) -> None:
    if (options.groups is None) != (options.max_per_group is None):
        raise ValueError("--groups and --max-per-group go together.")
    stored = Stored.open(options)
    (nodes, unknown), names = stored.nodes(), Names.read(stored)
    offered = stored.sides[1 - stored.role]
    groups = options.groups and read_values(options, "groups", offered)
    if groups is not None and len(free := offered[~offered.isin(groups.index)]):
        tell(f"{options.groups} has no group, and so no limit, for {show_ids(free)}.")
    table = stored.model.recommend(
        None if options.nodes is None else nodes,
        options.k,
        role=options.role,
        groups=groups,
        max_per_group=options.max_per_group,
        **stored.arguments(),
    )
    table = with_unknown(names.with_reasons(table), options.role, unknown)
    write_table(names.beside(table, source=0, target=1), options.output)
