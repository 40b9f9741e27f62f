"""Ranking for the sources of a log that have gone quiet.

A ranker of the next period learns that they will not link at all, and so nothing of
whom they would link to. A ranker of each source's own latest links knows that.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..graph import Graph, HoldOut, PairSet, choose_hidden, latest_links
from ..persistence import record
from .pair_features import N_EVENTS, NEVER, age_unit

# A source is mostly quiet if it is absent from this last share of the events.
_RECENT = 0.05


def latest_hold_outs(
    graph: Graph, fraction: float, size: int, n_repeats: int, rng: np.random.Generator
) -> list[HoldOut]:
    """The latest links of up to `size` sources in each repeat.

    For its other end, an undirected link is any one of its links, so in such a graph
    a `fraction` of all links is hidden as often.
    """
    found = latest_links(graph, size, n_repeats, rng)
    if graph.symmetric:
        for at, _ in choose_hidden(graph, fraction, n_repeats, (False, False), rng):
            links = graph.links[at]
            gone = PairSet.of(links.source, links.target, symmetric=True)
            found.append(HoldOut(graph.without_pairs(gone), links, links[at[:0]]))
    return found


@record("LatestLinks")
@dataclass(frozen=True, eq=False)
class LatestLinks:
    """The `ranker` of the latest links has the first of its `shares` of the log-odds
    for an active source, and the second for one far older than the `quiet_age`. Such a
    source's pairs all lose the `penalty`, as it is unlikely to link soon.

    The numbers were chosen on validation links of twelve logs, held out in both ways.
    """

    ranker: Any
    quiet_age: float
    shares: tuple[float, float] = (0.15, 0.9)
    penalty: float = 3.0

    @classmethod
    def of(cls, ranker: Any, graph: Graph, half_lives: Any) -> "LatestLinks":
        events = graph.events
        assert events is not None
        since = events.time.values[events.cut(1 - _RECENT) - 1]
        return cls(ranker, max((events.end - since) / age_unit(half_lives), 1e-6))

    def mixed(self, z: NDArray[Any], table: pd.DataFrame) -> NDArray[np.float64]:
        """With the log-odds `z` of the next period, which alone judge a repeat."""
        end = "source" if "activity_age_source" in table else "max"
        age = table[f"activity_age_{end}"].to_numpy(np.float64)
        quiet = -np.expm1(-((age / self.quiet_age) ** 2)) * (age < NEVER)
        share = np.interp(quiet, (0, 1), self.shares)
        found = z + share * (self.ranker(table) - z) - self.penalty * quiet
        return np.where(table[N_EVENTS].to_numpy() > 0, z, found)
