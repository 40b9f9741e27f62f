"""``similar``: the nodes that are most like each node."""

from argparse import Namespace

from ..estimators import graph_of
from ..serving import excluded_ids
from ._names import Names
from ._output import write_table
from ._rules import RuleReader
from ._stored import Stored, with_unknown


def run(options: Namespace) -> None:
    names = Names.read(stored := Stored.open(options))
    (nodes, unknown), side = stored.nodes(), stored.role
    rules = RuleReader((stored.sides[side], stored.sides[side])).arguments(options)
    if options.nodes is None:
        nodes = nodes[
            ~nodes.isin(excluded_ids(graph_of(stored.model), rules.get("exclude")).ids)
        ]
    table = stored.model.most_similar(
        nodes, options.k, role=options.role, **rules, **stored.new
    )
    table = with_unknown(table, "node", unknown)
    write_table(names.beside(table, node=side, similar=side), options.output)
