"""Holding pairs out of a graph, to learn from them, calibrate or stop on them."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd

from ._cover import random_cover
from ._events import Events, Mask, Pairs
from ._graph import Graph
from ._pairs import PairSet, Rows
from ._sampling import NonLinkSampler

# With features, whole nodes are hidden too, at this multiple of the links' share, so
# that a model meets nodes without links.
_NODE_SHARE = 0.1
# Two numbers are fitted on these links, so more would only be missed in training.
_MAX_FOR_CALIBRATION = 2_000
# Early stopping compares close AUCs, which takes more.
_MAX_FOR_STOPPING = 20_000
# Fewer held-out pairs than this say less than the training pairs do.
_MIN_HELD_OUT = 5
# If under this share of the sources link at two times, a log has no order to learn.
_FEW_RETURN = 0.1


@dataclass(frozen=True)
class HoldOut:
    """`links` and `non_links` to tell apart, from the `rest` of a graph.

    If the links `are_next`, each is its source's next event. Sources that the rest
    lacks have their events before that one in `sessions`, in order.
    """

    rest: Graph
    links: Pairs
    non_links: Pairs
    are_next: bool = False
    sessions: Pairs | None = None

    @classmethod
    def of(cls, graph: Graph, links: Mask | Rows, non_links: Mask | Rows) -> "HoldOut":
        """Hold out the links and known non-links that are marked, or at these rising
        positions."""
        rest = graph.without(links, non_links)
        return cls(rest, graph.links[links], graph.non_links[non_links])

    @classmethod
    def of_period(cls, graph: Graph, start: int, stop: int) -> "HoldOut":
        """Hold out these events, repeats included; the rest are those before them."""
        assert graph.events is not None
        period = graph.events[np.arange(start, stop)]
        return cls(graph.until(start), *period.merged(graph.symmetric))

    @classmethod
    def of_next(cls, graph: Graph, n_hidden: Rows) -> "HoldOut":
        """Hide each source's events at its `n_hidden` last times, and hold out those at
        the first of these."""
        events = graph.events
        assert events is not None
        is_hidden, is_next = _split_sequences(events, n_hidden)
        past = events[~is_hidden]
        links, non_links = past.merged(graph.symmetric)
        rest = replace(graph, links=links, non_links=non_links, events=past)
        return cls(rest, *events[is_next].merged(graph.symmetric), are_next=True)

    @property
    def pairs(self) -> Pairs:
        return self.links + self.non_links

    @property
    def ends(self) -> tuple[Rows, Rows]:
        pairs = self.pairs
        return pairs.source, pairs.target

    @property
    def is_link(self) -> Mask:
        return np.arange(len(self.links) + len(self.non_links)) < len(self.links)

    def with_negatives(
        self, graph: Graph, rng: np.random.Generator, limit: int = _MAX_FOR_CALIBRATION
    ) -> "HoldOut":
        """Up to `limit` of the links, against known non-links if there are enough, and
        else against uniform non-links of the whole `graph`."""
        links, known = (
            pairs[_choose(np.ones(len(pairs), bool), limit, rng)]
            for pairs in (self.links, self.non_links)
        )
        if _enough_known(len(links), len(known)):
            return HoldOut(self.rest, links, known)
        return HoldOut(self.rest, links, _uniform_non_links(graph, len(links), rng))


def validation_pairs(
    graph: Graph,
    fraction: float,
    rng: np.random.Generator,
    allowed: tuple[Mask, Mask],
    *,
    for_stopping: bool = False,
    allow_few: bool = False,
) -> HoldOut | None:
    """Hold out some `allowed` links and non-links; or None, if there are too few.

    Links held out `for_stopping` are never trained on, so each node keeps a link where
    possible. `allow_few` is for adjusting an earlier calibration.
    """
    limit = _MAX_FOR_STOPPING if for_stopping else _MAX_FOR_CALIBRATION
    eligible = allowed[0]
    # Rounding at random lets a stream of small batches give up its share too.
    size = min(
        int(fraction * eligible.sum() + (rng.random() if allow_few else 0)), limit
    )
    if for_stopping and size:
        shift = len(graph.sources) if graph.bipartite else 0
        cover = random_cover(graph.links.source, graph.links.target + shift, rng)
        if (eligible & ~cover).sum() >= _MIN_HELD_OUT:
            eligible = eligible & ~cover
    links = _choose(eligible, size, rng)
    if links.sum() < (1 if allow_few else _MIN_HELD_OUT):
        return None
    non_links = _choose(allowed[1], min(int(fraction * allowed[1].sum()), limit), rng)
    held = HoldOut.of(graph, links, non_links).with_negatives(graph, rng, limit)
    if _enough_known(links.sum(), non_links.sum()):
        return held
    return replace(held, rest=graph.without(links))


def training_pairs(graph: Graph, rng: np.random.Generator) -> HoldOut:
    """Links that stay in the graph: the last resort, if it is too small to spare
    any."""
    size = min(len(graph.links), _MAX_FOR_CALIBRATION)
    links = graph.links[rng.choice(len(graph.links), size, replace=False)]
    return HoldOut(graph, links, _uniform_non_links(graph, size, rng))


def untrained(graph: Graph, trained: Graph | None) -> tuple[Mask, Mask]:
    """Which links and known non-links of `graph` are not among those of `trained`."""
    if trained is None:
        return np.ones(len(graph.links), bool), np.ones(len(graph.non_links), bool)
    old_rows = [
        old.find(new.ids) for old, new in zip(trained.nodes, graph.nodes, strict=True)
    ]

    def is_new(pairs: Pairs, old: Pairs) -> Mask:
        source, target = old_rows[0][pairs.source], old_rows[1][pairs.target]
        new = (source < 0) | (target < 0)
        known = PairSet.of(old.source, old.target, symmetric=graph.symmetric)
        new[~new] = ~known.contains(source[~new], target[~new])
        return new

    return is_new(graph.links, trained.links), is_new(
        graph.non_links, trained.non_links
    )


def _uniform_non_links(graph: Graph, n_links: int, rng: np.random.Generator) -> Pairs:
    sampler = NonLinkSampler(graph.link_set, graph.bipartite, rng)
    size = max(n_links, _MAX_FOR_CALIBRATION // 2)
    return Pairs.of(*sampler.independent(size, *map(np.flatnonzero, graph.linked)))


def _enough_known(n_links: int, n_known: int) -> bool:
    """Known non-links are the kind that users ask about, if there are enough."""
    return n_known >= max(_MIN_HELD_OUT, n_links / 10)


def _choose(allowed: Mask, size: int, rng: np.random.Generator) -> Mask:
    options = np.flatnonzero(allowed)
    chosen = np.zeros(len(allowed), dtype=bool)
    chosen[rng.choice(options, min(size, len(options)), replace=False)] = True
    return chosen


def choose_hidden(
    graph: Graph,
    fraction: float,
    n_repeats: int,
    with_nodes: tuple[bool, bool],
    rng: np.random.Generator,
) -> list[tuple[Rows, Rows]]:
    """For each repeat, the positions of links and known non-links to hide, in turn."""
    groups = graph.links, graph.non_links
    turns = [_in_turn(len(pairs), fraction, n_repeats, rng) for pairs in groups]
    hidden = []
    for chosen in zip(*turns, strict=True):
        left, right = (
            has & (rng.random(n) < _NODE_SHARE * fraction)
            for has, n in zip(with_nodes, graph.shape, strict=True)
        )
        right = right if graph.bipartite else left
        if any(with_nodes):
            wider = tuple(
                np.union1d(positions, pairs.touching(left, right))
                for positions, pairs in zip(chosen, groups, strict=True)
            )
            # A hub's links would drown the others.
            chosen = wider if len(wider[0]) <= 2 * len(chosen[0]) else chosen
        links, non_links = chosen
        if len(links) == len(graph.links):
            links = np.delete(links, rng.integers(len(links)))
        hidden.append((links, non_links))
    return hidden


def _in_turn(n: int, fraction: float, n_repeats: int, rng: np.random.Generator) -> Rows:
    """A row of positions below `n` for each repeat. None is taken twice before all have
    been."""
    size = ceil(fraction * n)
    drawn = rng.choice(n, min(n, n_repeats * size), replace=False)
    return np.sort(np.resize(drawn, (n_repeats, size)))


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


def latest_events(
    graph: Graph, size: int, n_repeats: int, rng: np.random.Generator
) -> list[HoldOut]:
    """Each repeat holds out one event of up to `size` sources, which take turns. A
    source gives its last event first, then the one before, and always keeps its first.
    There is no repeat if no source has two."""
    assert graph.events is not None
    n_times = _count_times(graph.events, graph.shape[0])
    return [HoldOut.of_next(graph, n) for n in _turns(n_times, size, n_repeats, rng)]


def latest_links(
    graph: Graph, size: int, n_repeats: int, rng: np.random.Generator
) -> list[HoldOut]:
    """Each repeat holds out the last new links of up to `size` sources, which take
    turns, and hides those sources' later events. Other nodes' later events stay.

    A source keeps its first links. If nearly all sources have only those, as baskets
    do, each gives one of them.
    """
    events, (link, time) = graph.events, graph.link_events
    assert events is not None
    # An undirected link is its first row's source's, whose id must not break a tie.
    rows = np.lexsort((rng.random(len(time)), time))
    first = rows[np.unique(link[rows], return_index=True)[1]]
    owner, since = events.pairs.source[events.is_link][first], time[first]
    order = since
    if pd.Series(since).groupby(owner).nunique().gt(1).mean() < _FEW_RETURN:
        order = rng.random(len(since))
    # 1 for a source's last links, 2 for those before, and so on.
    place = pd.Series(order).groupby(owner).rank("dense", ascending=False).to_numpy(int)
    n_places = np.zeros(graph.shape[0], int)
    np.maximum.at(n_places, owner, place)
    found = []
    for n_hidden in _turns(n_places, size, n_repeats, rng):
        is_next = place == n_hidden[owner]
        start = np.full(graph.shape[0], np.inf)
        start[owner[is_next]] = since[is_next]
        gone = PairSet(graph.link_set.keys[place <= n_hidden[owner]], graph.symmetric)
        past = events[
            ~gone.contains(events.pairs.source, events.pairs.target)
            & (events.time.values <= start[events.pairs.source])
        ]
        links, non_links = past.merged(graph.symmetric)
        rest = replace(graph, links=links, non_links=non_links, events=past)
        held = events.pairs[events.is_link][first[is_next]]
        found.append(HoldOut(rest, held, held[np.arange(0)], are_next=True))
    return found


def _turns(n_steps: Rows, size: int, n_repeats: int, rng: np.random.Generator) -> Rows:
    """For each repeat and source, how many of its last steps to hide; never all."""
    sources = np.flatnonzero(n_steps > 1)
    if not len(sources):
        return np.empty((0, len(n_steps)), int)
    chosen = _in_turn(len(sources), min(1, size / len(sources)), n_repeats, rng)
    turns = np.zeros((n_repeats, len(sources)), dtype=bool)
    np.put_along_axis(turns, chosen, True, axis=1)
    n_hidden = np.zeros((n_repeats, len(n_steps)), int)
    n_hidden[:, sources] = turns * (1 + (turns.cumsum(0) - 1) % (n_steps[sources] - 1))
    return n_hidden


def what_came_next(
    graph: Graph, fraction: float, rng: np.random.Generator
) -> HoldOut | None:
    """The last `fraction` of a log or, if its times are positions, each source's last
    event. None if it has nothing before those."""
    assert graph.events is not None
    if not graph.events.has_clock:
        return next(iter(latest_events(graph, graph.shape[0], 1, rng)), None)
    start, stop = graph.events.cut(1 - fraction), len(graph.events)
    return HoldOut.of_period(graph, start, stop) if start < stop else None


def new_sessions(
    graph: Graph, period: HoldOut, start: int, stop: int, rng: np.random.Generator
) -> list[HoldOut]:
    """Split off the sources that first come in this `period`, and come again.

    From the past alone, nothing can be known of them, so a model would learn to ignore
    a new visitor's events. Instead, each one's first events are given as its session.
    """
    assert graph.events is not None
    events = graph.events[np.arange(start, stop)]
    n_times = _count_times(events, graph.shape[0]) * ~period.rest.linked[0]
    if (n_times > 1).sum() < _MIN_HELD_OUT:
        return [period]
    n_hidden = (n_times > 1) * rng.integers(1, n_times.clip(min=2))
    is_hidden, is_next = _split_sequences(events, n_hidden)
    is_given = (n_hidden > 0)[events.pairs.source] & ~is_hidden & events.is_link
    # Their first events stay, as examples of sources of which nothing is known.
    is_later = _split_sequences(events, (n_times - 1).clip(min=0))[0]
    others, held = (events[at].merged(graph.symmetric) for at in (~is_later, is_next))
    return [
        HoldOut(period.rest, *others),
        HoldOut(period.rest, *held, are_next=True, sessions=events.pairs[is_given]),
    ]


def _later_times(events: Events) -> Rows:
    """For each event, the number of later times at which its source has a link."""
    order = np.lexsort((events.is_link, -events.time.values, events.pairs.source))
    source, time = events.pairs.source[order], events.time.values[order]
    # Links come last among equal times, so a time is counted after all of its events.
    ends_time = (np.diff(source, append=-1) != 0) | (np.diff(time, append=0) != 0)
    passed = np.r_[0, (ends_time & events.is_link[order]).cumsum()]
    n_later = np.empty(len(events), int)
    n_later[order] = passed[:-1] - passed[source.searchsorted(source)]
    return n_later


def _count_times(events: Events, n_sources: int) -> Rows:
    """The number of times at which each source has a link."""
    counts, is_link = np.zeros(n_sources, int), events.is_link
    np.maximum.at(
        counts, events.pairs.source[is_link], _later_times(events)[is_link] + 1
    )
    return counts


def _split_sequences(events: Events, n_hidden: Rows) -> tuple[Mask, Mask]:
    """The events from each source's `n_hidden`-th last link on, and the first ones of
    those. Known non-links go with the link before them."""
    n_later, n = _later_times(events), n_hidden[events.pairs.source]
    return n_later < n, n_later == n - 1
