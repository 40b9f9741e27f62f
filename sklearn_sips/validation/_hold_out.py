"""Holding links out of a graph, to learn from, choose on or calibrate on."""

from math import ceil
from typing import Literal

import numpy as np

from ..graph import Graph, carried_over, n_before
from ..utils._typing import Mask, Rows
from ._held import HoldOut, in_turn
from ._sequences import last_links, next_events

# With features, whole nodes are hidden too, so that a model meets nodes without links.
# They have this many links for each one that is hidden alone.
_NODE_SHARE = 1.0


def hold_out(
    graph: Graph,
    by: Literal["link", "period", "next event", "last link"],
    size: float,
    n_repeats: int,
    rng: np.random.Generator,
    *,
    allowed: tuple[Mask, Mask] | None = None,
    with_nodes: tuple[bool, bool] | None = None,
) -> list[HoldOut]:
    """Up to `n_repeats` hold-outs of about `size` links each, `by`:

    - "link": random links in turn, and the same share of the known non-links. Only the
      `allowed` ones of either are taken. The sides `with_nodes` lose some nodes' links
      altogether. Each relation keeps a link, and a typed log gives its latest, once.
    - "period": the latest events, and those before them, the earliest first.
    - "next event": one event of each source: its last, then the one before, and never
      its first.
    - "last link": the same for a source's new links. Other nodes' later events stay.
    """
    if by == "next event":
        return next_events(graph, ceil(size), n_repeats, rng)
    if by == "last link":
        return last_links(graph, ceil(size), n_repeats, rng)
    if graph.typed:
        return _typed(graph, ceil(size), n_repeats, rng, allowed)
    if by == "period":
        return _periods(graph, size / len(graph.links), n_repeats)
    return _random(graph, size, n_repeats, rng, allowed, with_nodes)


def _random(
    graph: Graph,
    size: float,
    n_repeats: int,
    rng: np.random.Generator,
    allowed: tuple[Mask, Mask] | None,
    with_nodes: tuple[bool, bool] | None,
) -> list[HoldOut]:
    groups = graph.links, graph.non_links
    counts = [int(m.sum()) for m in allowed] if allowed else list(map(len, groups))
    share = size / max(counts[0], 1)
    sizes = ceil(size), ceil(share * counts[1])
    turns = [in_turn(n, k, n_repeats, rng) for n, k in zip(counts, sizes, strict=True)]
    if allowed:
        turns = [np.flatnonzero(m)[at] for m, at in zip(allowed, turns, strict=True)]
    found = []
    for chosen in zip(*turns, strict=True):
        nodes = None
        if with_nodes is not None:
            of_nodes = _NODE_SHARE * share / max(sum(with_nodes), 1)
            chosen, nodes = _with_nodes(graph, chosen, with_nodes, of_nodes, rng)
        links, non_links = chosen
        if len(links) == len(graph.links):
            links = np.delete(links, rng.integers(len(links)))
        pairs = graph.links[links] + graph.non_links[non_links]
        found.append(HoldOut(graph.without(links, non_links), pairs, nodes=nodes))
    return found


def _with_nodes(
    graph: Graph,
    chosen: tuple[Rows, ...],
    sides: tuple[bool, bool],
    share: float,
    rng: np.random.Generator,
) -> tuple[tuple[Rows, ...], tuple[Mask, Mask] | None]:
    """The `chosen` links and non-links, and all those of a `share` of these sides."""
    left, right = (
        has & (rng.random(n) < share) for has, n in zip(sides, graph.shape, strict=True)
    )
    if not any(sides):
        return chosen, None
    nodes = left, right if graph.bipartite else left
    wider = tuple(
        np.union1d(positions, pairs.touching(*nodes))
        for positions, pairs in zip(chosen, (graph.links, graph.non_links), strict=True)
    )
    # A hub's links would drown the others.
    return (wider, nodes) if len(wider[0]) <= 3 * len(chosen[0]) else (chosen, None)


def _typed(
    graph: Graph,
    size: int,
    n_repeats: int,
    rng: np.random.Generator,
    allowed: tuple[Mask, Mask] | None,
) -> list[HoldOut]:
    links = graph.triples
    order = rng.permutation(len(links))
    if graph.timed:
        order = order[np.argsort(links.times[order], kind="stable")]
    is_free = allowed[0].copy() if allowed else np.ones(len(links), bool)
    # Each relation keeps its first link, and some link between two nodes stays.
    is_free[order[np.unique(links.relations[order], return_index=True)[1]]] = False
    is_free[order[np.argmax(links.source[order] != links.target[order])]] = False
    free = order[is_free[order]][::-1]
    turns = [
        np.sort(free[i * size :][:size]) for i in range(1 if graph.timed else n_repeats)
    ]
    return [HoldOut(graph.without(at), links[at]) for at in turns if len(at)]


def _periods(graph: Graph, share: float, n_repeats: int) -> list[HoldOut]:
    events, times = graph.events, graph.events.times
    # Long periods overlap, or the earliest would have little of a past.
    stops = 1 - min(share, 0.05, 0.6 / n_repeats) * np.arange(n_repeats)
    bounds = {}
    for stop in stops:
        if (start := n_before(events, stop - share)) < len(events):
            # A period has all the events of at least one time.
            least = int(times.searchsorted(times[start], "right"))
            bounds[start] = max(n_before(events, stop), least)
    return [
        HoldOut(
            graph.with_rows(events[:start]),
            events[start:stop].merged(graph.symmetric),
            events=events[start:stop],
        )
        for start, stop in sorted(bounds.items())
    ]


def untrained(graph: Graph, trained: Graph | None) -> tuple[Mask, Mask]:
    """Which links and known non-links of `graph` are not among those of `trained`."""
    if trained is None:
        return np.ones(len(graph.triples), bool), np.ones(len(graph.non_links), bool)
    links, non_links = (
        ~own.isin(carried_over(old, trained, graph), graph.symmetric)
        for own, old in (
            (graph.triples, trained.triples),
            (graph.non_links, trained.non_links),
        )
    )
    return links, non_links
