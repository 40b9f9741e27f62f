"""What the links say about pairs of nodes, from the rows of their two ends."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..utils._typing import Mask, Rows
from ._loading import kernels
from ._node_rows import NodeRows
from ._pagerank import pagerank_per_link
from ._paths import three_step_sums
from ._products import grouped, inner_products
from ._rows import RowTable, positions, scratch

Columns = dict[str, np.ndarray]
#: Columns with a value for each end.
Sided = dict[str, tuple[np.ndarray, np.ndarray]]

_TWO_PATHS = "common_neighbors", "jaccard", "adamic_adar", "resource_allocation"
_THREE_PATHS = "three_paths", "three_path_allocation"
# A step of a path costs as much as scanning this many entries of a row. Shorter rows,
# and fewer pairs, cost too little to think about.
_STEP_COST, _LONG_ROW, _MANY_PAIRS = 2.0, 100, 1000
_ARCS = (
    *("reverse_link", "two_paths_forward", "two_paths_backward"),
    *("common_successors", "common_predecessors"),
)


@dataclass(frozen=True)
class End:
    """One end of each pair: its position `at` among the `nodes`."""

    nodes: NodeRows
    at: Rows

    def __getitem__(self, name: str) -> np.ndarray:
        found = getattr(self.nodes, name)
        return found(self.at) if callable(found) else found[self.at]

    def tables(self) -> tuple[RowTable, ...]:
        nodes = self.nodes
        return nodes.weights, *nodes.peers(self.at), nodes.visits(self.at)

    def n_distinct(self) -> int:
        return int(np.count_nonzero(np.diff(np.sort(self.at.astype(np.int32)))))


class Sums(NamedTuple):
    """The rows that the kernel ``pair_sums`` fills. Those from `votes` on come twice:
    as seen from the left end, and from the right."""

    three_paths: np.ndarray
    three_path_allocation: np.ndarray
    weighted_three_paths: np.ndarray
    common_neighbors: np.ndarray
    adamic_adar: np.ndarray
    resource_allocation: np.ndarray
    weighted_two_paths: np.ndarray
    walk_overlap: np.ndarray
    votes: Any
    sharp_votes: Any
    peer_allocation: Any
    visits: Any


def _node_names(graph_type: str, weighted: bool) -> list[str]:
    has = {
        "degree": True,
        "strength": weighted,
        "out_degree": graph_type == "directed",
        "in_degree": graph_type == "directed",
        "neighbor_degree": True,
        "leaf_neighbors": True,
        "clustering": graph_type != "bipartite",
        "component_size": True,
    }
    return [name for name in has if has[name]]


def _ends(graph_type: str) -> tuple[str, str]:
    return ("low", "high") if graph_type == "undirected" else ("source", "target")


def exact_names(graph_type: str, weighted: bool) -> list[str]:
    """The columns that such a graph has under an exact feature set."""
    ends = _ends(graph_type)
    return [
        *(
            f"{name}_{end}"
            for name in _node_names(graph_type, weighted)
            for end in ends
        ),
        *("degree_product", "connected"),
        *_TWO_PATHS * (graph_type != "bipartite"),
        *_ARCS * (graph_type == "directed"),
        *(*_THREE_PATHS, "pagerank_per_link"),
        *(f"pagerank_from_{end}" for end in ends),
    ]


def structure(
    u: End, v: End, weighted: bool, wanted: Collection[str] | None = None
) -> Columns:
    """The columns of the pairs from `u` to `v`: all, or at least those `wanted`."""
    whole = u.nodes.whole
    graph_type, spec = whole.graph.graph_type, whole.spec

    def wants(*prefixes: str) -> bool:
        return wanted is None or any(name.startswith(prefixes) for name in wanted)

    sided: Sided = {
        name: (u[name], v[name])
        for name in _node_names(graph_type, weighted)
        if name != "clustering" or not spec.exact or wants(name)
    }
    product = np.multiply(*sided["degree"], dtype=np.float64)
    shared = {
        "degree_product": product,
        "connected": (u["component"] == v["component"]) & (product > 0),
    }
    if spec.exact:
        ties = [sided["degree"], sided["neighbor_degree"], (u.at, v.at)]
        _add_exact(u, v, shared, sided, wants)
    else:
        _add_truncated(u, v, shared, sided, weighted)
        ties = [sided["degree"], sided["neighbor_degree"], *sided.values()]
    if weighted and spec.given_strength:
        if not spec.exact:
            sided["relative_strength"] = sided["strength"]
        sided["strength"] = u["given_strength"], v["given_strength"]
    if graph_type == "directed" and wants(*_ARCS):
        shared |= _arcs(u, v)
    if graph_type == "undirected":
        swap = _is_higher(ties, np.float64 if spec.exact else np.float32)
        sided = {
            name: (np.where(swap, b, a), np.where(swap, a, b))
            for name, (a, b) in sided.items()
        }
    columns = {
        f"{name}_{end}": values
        for name, both in sided.items()
        for end, values in zip(_ends(graph_type), both, strict=True)
    } | shared
    order = exact_names(graph_type, weighted) if spec.exact else columns
    return {name: columns[name] for name in order if name in columns}


def _is_higher(keys: list[tuple[np.ndarray, np.ndarray]], dtype: type) -> np.ndarray:
    """Whether the first end is the higher by the first key that is not tied."""
    higher, tied = np.zeros(len(keys[0][0]), bool), np.arange(len(keys[0][0]))
    for left, right in keys:
        a: np.ndarray = left[tied].astype(dtype)
        b: np.ndarray = right[tied].astype(dtype)
        higher[tied], tied = a > b, tied[a == b]
        if not len(tied):
            break
    return higher


def _add_exact(
    u: End, v: End, shared: Columns, sided: Sided, wants: Callable[..., bool]
) -> None:
    whole = u.nodes.whole
    links, spec = whole.links, whole.spec
    if not whole.graph.bipartite and wants(*_TWO_PATHS):
        count, adamic_adar, allocation = (
            inner_products(links, u.at, links, v.at, whole.size, factor)
            for factor in (None, whole.factors[2], whole.factors[3])
        )
        shared |= _two_paths(count, adamic_adar, allocation, sided)
    if wants(*_THREE_PATHS):
        # The paths are the same from either end; start at the one with more links.
        swap = np.less(*sided["degree"])
        i, j = np.where(swap, v.at, u.at), np.where(swap, u.at, v.at)
        walks = [three_step_sums(links, i, links, j, f) for f in whole.passable]
        shared |= _three_paths(u, v, walks)
    if wants("pagerank"):
        per_link = pagerank_per_link(whole, u.at, v.at, spec.damping, spec.pagerank_tol)
        shared["pagerank_per_link"] = per_link / whole.unit
        sided["pagerank_from"] = per_link * v["strength"], per_link * u["strength"]


def _is_turned(left: End, right: End) -> Mask:
    """The pairs whose right end is in so many, and has so long a row, that to spread
    its paths out once costs less than to scan that row for each."""
    degree = right["degree"]
    is_turned = degree > np.maximum(_LONG_ROW, 2 * left["degree"])
    if len(degree) < _MANY_PAIRS or not is_turned.any():
        return np.zeros(len(degree), bool)
    nodes, at = np.unique(right.at[is_turned], return_inverse=True)
    scanned = np.bincount(at, degree[is_turned])
    is_turned[is_turned] = (scanned > _STEP_COST * right.nodes.n_two_steps[nodes])[at]
    return is_turned


def _pair_sums(u: End, v: End) -> Sums:
    whole, out = u.nodes.whole, np.empty((16, len(u.at)))
    weighted = whole.has_weights or u.nodes.has_weights or v.nodes.has_weights
    step = -1 if u.n_distinct() > v.n_distinct() else 1
    left, right = (u, v)[::step]
    ends = [(end.tables(), positions(end.at)) for end in (left, right)]
    is_turned = _is_turned(left, right)
    for (first, second), at in ((ends, ~is_turned), (ends[::-1], is_turned)):
        if len(pairs := np.flatnonzero(at)):
            kernels().pair_sums(
                *(*first, *second, pairs[grouped(first[1][pairs])]),
                *(whole.weights, whole.factors, weighted, scratch(whole.size), out),
            )
    if len(pairs):
        out[8:12, pairs], out[12:, pairs] = out[12:, pairs], out[8:12, pairs]
    if not weighted:
        out[2] = out[1]
    return Sums(*out[:8], *((out[c], out[c + 4])[::step] for c in range(8, 12)))


def _add_truncated(
    u: End, v: End, shared: Columns, sided: Sided, weighted: bool
) -> None:
    whole, sums = u.nodes.whole, _pair_sums(u, v)
    degree_u, degree_v = (np.maximum(degree, 1.0) for degree in sided["degree"])
    mass_u, mass_v = u["peer_mass"], v["peer_mass"]
    # PageRank arrives at one end by a last step from its neighbours.
    arriving = whole.spec.damping * (1 - whole.spec.damping)
    from_u, from_v = (arriving * visits for visits in sums.visits)
    votes, roots = sums.votes, np.sqrt(degree_u * degree_v)
    sided |= {
        "peer_mass": (mass_u, mass_v),
        "pagerank_from": (from_u, from_v),
        "votes_from": votes,
        "sharp_votes_from": sums.sharp_votes,
        "vote_share_from": (
            votes[0] / np.maximum(mass_u, 1e-9),
            votes[1] / np.maximum(mass_v, 1e-9),
        ),
        "votes_per_link_from": (votes[0] / degree_v, votes[1] / degree_u),
        "peer_allocation_from": sums.peer_allocation,
    }
    shared |= _three_paths(u, v, [sums.three_paths, sums.three_path_allocation])
    shared |= {
        "three_path_cosine": shared["three_path_allocation"] / roots,
        "pagerank_per_link": (from_u / degree_v + from_v / degree_u) / 2,
        "walk_overlap": sums.walk_overlap,
        "votes": votes[0] + votes[1],
        "pagerank_symmetric": (from_u * u["strength"] + from_v * v["strength"]) / 2,
    }
    if not whole.graph.bipartite:
        count = sums.common_neighbors
        shared |= _two_paths(count, sums.adamic_adar, sums.resource_allocation, sided)
        shared["neighbor_cosine"] = count / roots
    if weighted:
        shared["weighted_allocation"] = (
            sums.weighted_three_paths
            if whole.graph.bipartite
            else sums.weighted_two_paths
        )


def _two_paths(
    count: np.ndarray, adamic_adar: np.ndarray, allocation: np.ndarray, sided: Sided
) -> Columns:
    jaccard = count / np.maximum(np.add(*sided["degree"]) - count, 1)
    return dict(zip(_TWO_PATHS, (count, jaccard, adamic_adar, allocation), strict=True))


def _three_paths(u: End, v: End, walks: list[np.ndarray]) -> Columns:
    """From the walks u - a - b - v: their number, and Σ 1 / (degree a · degree b).

    Between linked nodes, some walks go back over that link, and are no paths.
    """
    whole, at = u.nodes.whole, np.flatnonzero(walks[0] > 0.5)
    ends = u.nodes.itself, u.at[at], v.nodes.links, v.at[at]
    if u.nodes is v.nodes is whole:  # The same, but it reads each of u's rows once.
        ends = whole.links, u.at[at], whole.itself, v.at[at]
    at = at[inner_products(*ends, whole.size) > 0]
    at = at[v.nodes.own[v.at[at]] < whole.size - 1]
    for c, total in enumerate(walks if len(at) else ()):
        own_u, own_v = (whole.passable[c][e.nodes.own[e.at[at]]] for e in (u, v))
        around_u, around_v = (e.nodes.passable_around[c][e.at[at]] for e in (u, v))
        total[at] -= own_u * around_u + own_v * around_v - own_u * own_v
    exists = walks[0] > 0.5
    return {name: sums * exists for name, sums in zip(_THREE_PATHS, walks, strict=True)}


def _arcs(u: End, v: End) -> Columns:
    (out, into), (v_out, v_into) = u.nodes.arc_rows, v.nodes.arc_rows
    patterns = [
        *((u.nodes.itself, v_out), (out, v_into), (into, v_out)),
        *((out, v_out), (into, v_into)),
    ]
    return {
        name: inner_products(left, u.at, right, v.at, u.nodes.whole.size)
        for name, (left, right) in zip(_ARCS, patterns, strict=True)
    }
