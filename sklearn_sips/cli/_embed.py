"""``embed``: the vector of each node."""

from argparse import Namespace
from typing import Any

import pandas as pd

from ._names import Names
from ._output import write_table
from ._stored import Stored, embedding_of, with_unknown


def _for_an_index(method: Any, nodes: pd.Index, given: dict[str, Any]) -> Any:
    try:
        return method(nodes, **given)
    except TypeError as error:  # Its similarity is no inner product.
        raise ValueError(f"--vectors needs another model. {error}") from None


def run(options: Namespace) -> None:
    if options.vectors is not None:
        options.role = {"query": "source", "key": "target"}[options.vectors]
    stored = Stored.open(options)
    if (model := embedding_of(stored.model)) is None:
        raise ValueError(f"{options.model} has no embedding. Fit one with --embedding.")
    nodes, unknown = stored.nodes()
    names, given = Names.read(stored), stored.new
    if options.vectors is None:
        vectors = model.embed(nodes, role=options.role, **given)
    elif options.vectors == "key":
        vectors = _for_an_index(model.key_vectors, nodes, given)
    else:
        if len(relations := stored.relations or [None]) > 1:
            raise ValueError("Queries are for one relation. Name it with --predict.")
        vectors = _for_an_index(
            model.query_vectors, nodes, given | {"relation": relations[0]}
        )
    table = pd.DataFrame(vectors).add_prefix("x")
    table.insert(0, "node", nodes)
    table = with_unknown(table, "node", unknown)
    write_table(names.beside(table, node=stored.role), options.output)
