"""Choosing pairs to hide from a model's inputs, so that it can learn from them."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from ._events import Events, Mask, Pairs
from ._graph import Graph
from ._pairs import PairSet

# With features, whole nodes are hidden too, at this multiple of the links' share, so
# that a model meets nodes without links.
_NODE_SHARE = 0.1


def choose_hidden(
    graph: Graph,
    fraction: float,
    n_repeats: int,
    with_nodes: tuple[bool, bool],
    rng: np.random.Generator,
) -> list[tuple[Mask, Mask]]:
    """For each repeat, the links and known non-links to hide; each in turn."""
    groups = graph.links, graph.non_links
    turns = [_in_turn(len(pairs), fraction, n_repeats, rng) for pairs in groups]
    hidden = []
    for masks in zip(*turns, strict=True):
        left, right = (
            has & (rng.random(n) < _NODE_SHARE * fraction)
            for has, n in zip(with_nodes, graph.shape, strict=True)
        )
        right = right if graph.bipartite else left
        wider = tuple(
            m | left[p.source] | right[p.target]
            for m, p in zip(masks, groups, strict=True)
        )
        # A hub's links would drown the others.
        masks = wider if wider[0].sum() <= 2 * masks[0].sum() else masks
        if masks[0].all():
            masks[0][rng.integers(len(masks[0]))] = False
        hidden.append((masks[0], masks[1]))
    return hidden


def _in_turn(
    n: int, fraction: float, n_repeats: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """A row of `n` marks for each repeat. None is marked twice before all have been."""
    size = ceil(fraction * n)
    drawn = rng.choice(n, min(n, n_repeats * size), replace=False)
    masks = np.zeros((n_repeats, n), dtype=bool)
    np.put_along_axis(masks, np.resize(drawn, (n_repeats, size)), True, axis=1)
    return masks


@dataclass(frozen=True)
class Episode:
    """The `links` and `known` non-links that are to be told from the `rest` of a graph.

    No pair in `taken` may stand for a non-link.
    """

    rest: Graph
    links: Pairs
    known: Pairs
    taken: PairSet

    @classmethod
    def at_random(cls, graph: Graph, hidden: tuple[Mask, Mask]) -> "Episode":
        return cls(
            graph.without(*hidden),
            graph.links[hidden[0]],
            graph.non_links[hidden[1]],
            graph.link_set,
        )

    @classmethod
    def in_time(cls, graph: Graph, start: int, stop: int) -> "Episode":
        """These events, repeats included, from those before them."""
        assert graph.events is not None
        links, known = graph.events[np.arange(start, stop)].merged(graph.symmetric)
        taken = PairSet.of(links.source, links.target, symmetric=graph.symmetric)
        return cls(graph.until(start), links, known, taken)


def latest_periods(
    events: Events, fraction: float, n_repeats: int
) -> list[tuple[int, int]]:
    """Up to `n_repeats` ranges of `fraction` of the events, the earliest first."""
    # Long periods overlap, or the earliest would have little of a past.
    stops = 1 - min(fraction, 0.05, 0.6 / n_repeats) * np.arange(n_repeats)
    starts = [events.cut(stop - fraction) for stop in stops]
    times = events.time.values
    # A period has all the events of at least one time.
    ends = [
        max(events.cut(stop), int(times.searchsorted(times[start], "right")))
        for start, stop in zip(starts, stops, strict=True)
    ]
    return sorted(dict(zip(starts, ends, strict=True)).items())
