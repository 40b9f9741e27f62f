"""The engine's rows for some ids: the graph's own, or fresh ones where links came."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...neighborhood import NodeRows, WholeGraph
from ...serving import NewData
from ...utils._typing import Floats, Rows


class Part(NamedTuple):
    """The ids at these `positions` are the rows `at` of `nodes`."""

    positions: Rows
    nodes: NodeRows
    at: Rows


def split_changed(
    whole: WholeGraph, role: int, ids: np.ndarray, new: NewData
) -> list[Part]:
    """The `ids` that have no new link, and those that have; no part is empty."""
    place = new.changed(role, ids)
    same, changed = np.flatnonzero(place < 0), np.flatnonzero(place >= 0)
    parts = []
    if len(same):
        rows = whole.graph.nodes[role].find(ids)[same]
        parts.append(Part(same, whole, whole.numbers(rows, role)))
    if len(changed):
        parts.append(Part(changed, changed_rows(whole, role, new), place[changed]))
    return parts


def by_pair(parts: list[Part], codes: Rows) -> list[tuple[NodeRows, Rows]]:
    """For each part: its nodes, and the row of each id in `codes` there, or -1."""
    found = []
    for positions, nodes, at in parts:
        row = np.full(sum(len(part.at) for part in parts), -1)
        row[positions] = at
        found.append((nodes, row[codes]))
    return found


def changed_rows(whole: WholeGraph, role: int, new: NewData) -> NodeRows:
    """The rows of all nodes in `role` that have gained links."""
    assert new.links is not None
    graph, ids = whole.graph, new.links.changed[role].ids
    key = "rows", role * graph.bipartite
    if key not in new.links.cache:
        own, sides = whole.numbers(graph.nodes[role].find(ids), role), []
        directed = graph.graph_type == "directed"
        for side in (0, 1) if directed else (key[1],):
            rows = new.neighbors(graph, side, ids)
            parts = rows.data, rows.indices + (1 - side) * whole.shift, rows.indptr
            sides.append(sparse.csr_array(parts, (len(ids), whole.size)))
        new.links.cache[key] = NodeRows(
            whole,
            own,
            sum(sides[1:], sides[0]),
            sides * directed,
            lambda: whole.given_strength[own] + _added_weight(role, new),
        )
    return new.links.cache[key]


def _added_weight(role: int, new: NewData) -> Floats:
    assert new.links is not None
    added, ids = new.links.added, new.links.changed[role].ids
    ends = added.links.source, added.links.target
    sums = [
        np.bincount(ends[side], added.links.weight, added.shape[side])
        for side in ([role] if added.bipartite else [0, 1])
    ]
    return np.sum(sums, axis=0)[added.nodes[role].find(ids)]
