"""What the links say about pairs of nodes, from the rows of their two ends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ...graph import Rows, by_cost, inner_products, scaled, with_values
from ._neighborhood import Columns, node_columns
from ._node_rows import NodeRows


@dataclass(frozen=True)
class End:
    """One end of each pair: its position `at` among the `nodes`."""

    nodes: NodeRows
    at: Rows

    def __getitem__(self, name: str) -> NDArray[Any]:
        return getattr(self.nodes, name)[self.at]

    @cached_property
    def distinct(self) -> tuple[Rows, Rows]:
        """The distinct nodes, and each pair's place among them."""
        place, nodes = pd.factorize(self.at)
        return nodes, place

    def rows(self, name: str) -> sparse.csr_array:
        return getattr(self.nodes, name)[self.distinct[0]]

    def times(
        self, lefts: list[sparse.csr_array], other: "End", right: sparse.csr_array
    ) -> NDArray[np.float64]:
        """The products of this end's `lefts` with the other's rows of `right`."""
        return inner_products(lefts, self.distinct[1], right, other.at)


def structure(source: End, target: End, weighted: bool) -> Columns:
    """The columns that the manual lists, for pairs with these ends."""
    whole = source.nodes.whole
    graph_type = whole.graph.graph_type
    # Each of these has a value for the source and one for the target.
    sided = {
        name: (source[name], target[name])
        for name in [*node_columns(graph_type, weighted), "peer_mass"]
    }
    turned = len(source.distinct[0]) > len(target.distinct[0])
    shared, seen = _pair_columns(*((target, source) if turned else (source, target)))
    sided |= {name: both[::-1] if turned else both for name, both in seen.items()}
    if graph_type == "directed":
        shared |= _arcs(source, target)

    ends = "source", "target"
    if graph_type == "undirected":
        # The low end has the lower degree. The others settle a tie.
        swap, ends = np.zeros(len(source.at), dtype=bool), ("low", "high")
        for name in reversed(["degree", "neighbor_degree", *sided]):
            u, v = (values.astype(np.float32) for values in sided[name])
            swap = np.where(u == v, swap, u > v)
        sided = {
            name: (np.where(swap, v, u), np.where(swap, u, v))
            for name, (u, v) in sided.items()
        }
    return {
        f"{name}_{end}": both[i]
        for name, both in sided.items()
        for i, end in enumerate(ends)
    } | shared


def _pair_columns(u: End, v: End) -> tuple[Columns, dict[str, tuple[Any, Any]]]:
    """Those that are the same from either end, and those as seen from u and from v."""
    whole, links = u.nodes.whole, u.rows("links")
    degree_u, degree_v = (end["degree"].astype(np.float64) for end in (u, v))
    peers, visits = u.rows("peers"), u.rows("visits")
    lefts = [peers, u.rows("sharp_peers"), visits, u.rows("itself")]
    if not whole.graph.bipartite:
        between = whole.degree.clip(min=2)  # A node between two others has two links.
        lefts += [
            links,
            *(scaled(links, None, 1 / x) for x in (np.log(between), between)),
        ]
    votes, sharp, visited, linked, *two_paths = u.times(lefts, v, v.nodes.links)
    if v.nodes.has_weights:
        (visited,) = u.times([visits], v, v.nodes.weights)
    (back_votes,), (back_sharp,) = (
        u.times([links], v, m) for m in (v.nodes.peers, v.nodes.sharp_peers)
    )
    back_visited, overlap = u.times(
        [u.rows("weights"), scaled(visits, None, whole.strength)], v, v.nodes.visits
    )

    # PageRank arrives at one end by a last step from its neighbours.
    arriving = whole.spec.damping * (1 - whole.spec.damping)
    pagerank = arriving * visited, arriving * back_visited
    three_paths, allocation = _three_paths(u, v, linked)
    roots = np.sqrt((degree_u * degree_v).clip(min=1))
    shared = {
        "degree_product": degree_u * degree_v,
        "connected": (u["component"] == v["component"]) & (degree_u * degree_v > 0),
        "three_paths": three_paths,
        "three_path_allocation": allocation,
        "three_path_cosine": allocation / roots,
        "pagerank_per_link": (
            pagerank[0] / degree_v.clip(min=1) + pagerank[1] / degree_u.clip(min=1)
        )
        / 2,
        "walk_overlap": overlap,
    }
    if two_paths:
        count = two_paths[0]
        shared |= {
            "common_neighbors": count,
            "jaccard": count / (degree_u + degree_v - count).clip(min=1),
            "neighbor_cosine": count / roots,
            "adamic_adar": two_paths[1],
            "resource_allocation": two_paths[2],
        }
    return shared, {
        "pagerank_from": pagerank,
        "votes_from": (votes, back_votes),
        "sharp_votes_from": (sharp, back_sharp),
        "vote_share_from": (
            votes / u["peer_mass"].clip(min=1e-9),
            back_votes / v["peer_mass"].clip(min=1e-9),
        ),
        "votes_per_link_from": (
            votes / degree_v.clip(min=1),
            back_votes / degree_u.clip(min=1),
        ),
    }


def _three_paths(u: End, v: End, linked: NDArray[Any]) -> NDArray[np.float64]:
    """Paths u - a - b - v past no hub: how many, and Σ 1 / (degree a · degree b)."""
    whole, (_, place) = u.nodes.whole, u.distinct
    inverse = 1 / whole.degree.clip(min=1)
    # Both sums go through one sparse product, as its real and imaginary parts.
    first = scaled(u.rows("to_small"), None, 1 + 1j * inverse)
    sums = np.zeros((2, len(place)))
    for part in by_cost(np.minimum(u.rows("to_small") @ whole.degree, whole.size)):
        at = np.flatnonzero((place >= part.start) & (place < part.stop))
        steps = first[part] @ whole.to_small
        lefts = [
            with_values(steps, steps.data.real),
            with_values(steps, steps.data.imag * inverse[steps.indices]),
        ]
        sums[:, at] = inner_products(
            lefts, place[at] - part.start, v.nodes.links, v.at[at]
        )
    # Between linked nodes, some walks go back over that link and are no paths.
    at = np.flatnonzero(linked * (v["own"] < whole.size - 1))
    for total, value in zip(sums, (inverse**0, inverse), strict=True):
        value = value * ~whole.is_hub
        own_u, own_v = (value[end["own"][at]] for end in (u, v))
        around_u, around_v = (end.nodes.links[end.at[at]] @ value for end in (u, v))
        total[at] -= own_u * around_u + own_v * around_v - own_u * own_v
    return sums * (sums[0] > 0)


def _arcs(u: End, v: End) -> Columns:
    out, into = u.rows("out"), u.rows("into")
    reverse, backward, successors = u.times(
        [u.rows("itself"), into, out], v, v.nodes.out
    )
    forward, predecessors = u.times([out, into], v, v.nodes.into)
    return {
        "reverse_link": reverse,
        "two_paths_forward": forward,
        "two_paths_backward": backward,
        "common_successors": successors,
        "common_predecessors": predecessors,
    }
