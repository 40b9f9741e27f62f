"""Holding out the end of each source's own events."""

import numpy as np
import pandas as pd

from ..graph import Graph, LinkTable
from ..utils._typing import Mask, Rows
from ._held import MIN_HELD_OUT, HoldOut, in_turn

# If under this share of the sources link at two times, a log has no order to learn.
_FEW_RETURN = 0.1


def next_events(
    graph: Graph, size: int, n_repeats: int, rng: np.random.Generator
) -> list[HoldOut]:
    """There is no repeat if no source has two events."""
    events, found = graph.events, []
    for n_hidden in _turns(_count_times(events, graph.shape[0]), size, n_repeats, rng):
        is_hidden, is_next = _split_sequences(events, n_hidden)
        pairs = events[is_next].merged(graph.symmetric)
        found.append(HoldOut(graph.with_rows(events[~is_hidden]), pairs, are_next=True))
    return found


def last_links(
    graph: Graph, size: int, n_repeats: int, rng: np.random.Generator
) -> list[HoldOut]:
    """A source keeps its first links. If nearly all sources have only those, as baskets
    do, each gives one of them."""
    events, (link, time) = graph.events, graph.link_events
    # An undirected link is its first row's source's, whose id must not break a tie.
    rows = np.lexsort((rng.random(len(time)), time))
    first = events[events.is_link][rows[np.unique(link[rows], return_index=True)[1]]]
    owner, order = first.source, first.times
    if pd.Series(order).groupby(owner).nunique().gt(1).mean() < _FEW_RETURN:
        order = rng.random(len(order))
    # 1 for a source's last links, 2 for those before, and so on.
    place = pd.Series(order).groupby(owner).rank("dense", ascending=False).to_numpy(int)
    n_places = np.zeros(graph.shape[0], int)
    np.maximum.at(n_places, owner, place)
    found = []
    for n_hidden in _turns(n_places, size, n_repeats, rng):
        held = first[place == n_hidden[owner]]
        start = np.full(graph.shape[0], np.inf)
        start[held.source] = held.times
        is_gone = events.isin(first[place <= n_hidden[owner]], graph.symmetric)
        past = events[~is_gone & (events.times <= start[events.source])]
        found.append(HoldOut(graph.with_rows(past), held, are_next=True))
    return found


def _turns(n_steps: Rows, size: int, n_repeats: int, rng: np.random.Generator) -> Rows:
    """For each repeat and source, how many of its last steps to hide; never all."""
    sources = np.flatnonzero(n_steps > 1)
    if not len(sources):
        return np.empty((0, len(n_steps)), int)
    chosen = in_turn(len(sources), size, n_repeats, rng)
    turns = np.zeros((n_repeats, len(sources)), dtype=bool)
    np.put_along_axis(turns, chosen, True, axis=1)
    n_hidden = np.zeros((n_repeats, len(n_steps)), int)
    n_hidden[:, sources] = turns * (1 + (turns.cumsum(0) - 1) % (n_steps[sources] - 1))
    return n_hidden


def new_sessions(period: HoldOut, rng: np.random.Generator) -> list[HoldOut]:
    """Split off the sources that first come in this `period`, and come again.

    From the past alone, nothing can be known of them, so a model would learn to ignore
    a new visitor's events. Instead, each one's first events are given as its session.
    """
    rest, events = period.rest, period.events
    assert events is not None
    n_times = _count_times(events, rest.shape[0]) * ~rest.linked[0]
    if (n_times > 1).sum() < MIN_HELD_OUT:
        return [period]
    n_hidden = (n_times > 1) * rng.integers(1, n_times.clip(min=2))
    is_hidden, is_next = _split_sequences(events, n_hidden)
    is_given = (n_hidden > 0)[events.source] & ~is_hidden & events.is_link
    # Their first events stay, as examples of sources of which nothing is known.
    is_later = _split_sequences(events, (n_times - 1).clip(min=0))[0]
    others, held = (events[at].merged(rest.symmetric) for at in (~is_later, is_next))
    return [
        HoldOut(rest, others),
        HoldOut(rest, held, are_next=True, sessions=events[is_given]),
    ]


def _later_times(events: LinkTable) -> Rows:
    """For each event, the number of later times at which its source has a link."""
    order = np.lexsort((events.is_link, -events.times, events.source))
    source, time = events.source[order], events.times[order]
    # Links come last among equal times, so a time is counted after all of its events.
    ends_time = (np.diff(source, append=-1) != 0) | (np.diff(time, append=0) != 0)
    passed = np.r_[0, (ends_time & events.is_link[order]).cumsum()]
    n_later = np.empty(len(events), int)
    n_later[order] = passed[:-1] - passed[source.searchsorted(source)]
    return n_later


def _count_times(events: LinkTable, n_sources: int) -> Rows:
    """The number of times at which each source has a link."""
    counts, is_link = np.zeros(n_sources, int), events.is_link
    np.maximum.at(counts, events.source[is_link], _later_times(events)[is_link] + 1)
    return counts


def _split_sequences(events: LinkTable, n_hidden: Rows) -> tuple[Mask, Mask]:
    """The events from each source's `n_hidden`-th last link on, and the first ones of
    those. Known non-links go with the link before them."""
    n_later, n = _later_times(events), n_hidden[events.source]
    return n_later < n, n_later == n - 1
