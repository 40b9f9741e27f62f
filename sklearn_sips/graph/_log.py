"""What the times of a log's events, in order, say about it."""

import numpy as np

from ._table import LinkTable

# The share of a source's events that follow the one before by the same step, from which
# times are positions. It is below 1, since some rows may have been filtered out.
_REGULAR = 0.7


def has_clock(events: LinkTable) -> bool:
    """Whether times can be compared between sources, and so are not positions.

    Positions are numbers in even steps that start or end alike for all sources, or
    that number the rows.
    """
    if events.time and events.time.are_dates:
        return True
    order = np.argsort(events.source, kind="stable")
    source, times = events.source[order], events.times[order]
    steps = np.diff(times)[source[1:] == source[:-1]]
    if not steps.any():
        return True
    is_step = np.isclose(steps, steps[steps > 0].min(), rtol=1e-3, atol=0)
    if is_step.mean() < _REGULAR:
        return True
    ends = np.flatnonzero(np.diff(source, append=-1))
    first, last = times[np.r_[0, ends[:-1] + 1]], times[ends]
    offset = min(np.median(first - first.min()), np.median(last.max() - last))
    has_ties = not np.diff(events.times).all()
    return bool(has_ties and offset > np.median(last - first))


def n_before(events: LinkTable, share: float) -> int:
    """The number of events before about this share of them. Equal times stay together,
    and some links are on either side, if there are two times."""
    times = events.times[events.is_link]
    starts = np.flatnonzero(np.diff(times)) + 1
    if share >= 1 or not len(starts):
        return len(events)
    nearest = starts[np.abs(starts - share * len(times)).argmin()]
    return int(events.times.searchsorted(times[nearest]))
