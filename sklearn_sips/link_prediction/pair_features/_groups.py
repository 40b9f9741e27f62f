"""The rows of nodes: the graph's own, or fresh ones where links have arrived."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...graph import Rows
from ...serving import NewData
from ._node_rows import NodeRows, WholeGraph

#: Positions among some ids, the nodes that describe them, and their places there.
Group = tuple[Rows, NodeRows, Rows]


def groups(
    whole: WholeGraph, role: int, ids: NDArray[Any], new: NewData
) -> list[Group]:
    """The `ids` that are as they were and then, if there are any, the changed ones."""
    place = new.changed(role, ids)
    same, changed = np.flatnonzero(place < 0), np.flatnonzero(place >= 0)
    found: list[Group] = [
        (same, whole, whole.numbers(whole.graph.nodes[role].find(ids)[same], role))
    ]
    if len(changed):
        found.append((changed, changed_rows(whole, role, new), place[changed]))
    return found


def changed_rows(whole: WholeGraph, role: int, new: NewData) -> NodeRows:
    """The rows of all nodes in `role` that have gained links."""
    assert new.links is not None
    graph, ids, key = (
        whole.graph,
        new.links.changed[role].ids,
        ("rows", role * whole.graph.bipartite),
    )
    if key not in new.links.cache:
        sides = [sparse.csr_array((len(ids), whole.size), dtype=np.float32)] * 2
        for side in {"undirected": [0], "directed": [0, 1]}.get(
            graph.graph_type, [role]
        ):
            rows = new.neighbors(graph, side, ids)
            columns = rows.indices + (1 - side) * whole.shift
            sides[side] = sparse.csr_array(
                (rows.data, columns, rows.indptr), sides[0].shape
            )
        own = whole.numbers(graph.nodes[role].find(ids), role)
        new.links.cache[key] = NodeRows(whole, own, *sides)
    return new.links.cache[key]
