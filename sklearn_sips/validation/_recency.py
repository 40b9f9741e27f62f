"""How fast links fade, and whether their order matters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph import Graph, Lookup
from ..serving import LinkModel, Request, best_rows
from ..utils._dcg import ndcg_by_query
from ..utils._typing import Duration, Floats, Rows
from ..utils._validation import is_auto
from ._choose import Search, choose
from ._held import HoldOut
from ._hold_out import hold_out

# The half-lives that "auto" tries after no decay, as shares of the log's length.
_CANDIDATES = 1 / 4, 1 / 16, 1 / 64, 1 / 256
# Decays along a node's own events. The second is skipped if the first clearly loses.
_DECAYS = 0.55, 0.85
# The share of the events to validate on, the most query nodes, and NDCG's cut-off.
_LATEST, _N_QUERIES, _K = 0.15, 2000, 20
# A half-life must be ahead of none by this many standard errors, as several are tried.
# A decay needs fewer, going by validation links of seven logs. With a margin of 0, one
# would be chosen by noise.
_HALF_LIFE_MARGIN, _ORDER_MARGIN, _GAIN = 2.0, 1.0, 1.01
# With fewer sources that come back, the latest period tells too little.
_MIN_QUERIES = 30
# Order is read where it brings this many times the agreements of chance, and a few.
_ORDER_RATIO, _FEW_AGREEMENTS = 2.0, 10


def check_half_life(given: Duration | None, graph: Graph) -> float | None:
    """The half-life in the graph's unit of time; None for "auto" too."""
    if given is None or is_auto(given):
        return None
    if graph.rows.time is None:
        raise ValueError(f"half_life={given!r} needs a column named 'time' in X.")
    return graph.rows.time.duration(given, "half_life")


class Recency(NamedTuple):
    """How links fade with their age, or else along each source's own events."""

    half_life: float | None = None
    decay: float | None = None


def choose_recency(
    given: Duration | None,
    graph: Graph,
    fit: Callable[[Graph, float | None], LinkModel],
    *,
    reads_order: bool = False,
    tries_all: bool = False,
) -> Recency:
    """`fit` takes a graph with its half-life and, if it `reads_order`, any decay.

    "auto" compares what is learnt from the past with each, by how well it suggests the
    latest new links. Unless it `tries_all`, the search ends at the first that clearly
    loses.
    """
    if not (graph.timed and is_auto(given)):
        return Recency(check_half_life(given, graph))
    rng, task, half_lives = np.random.default_rng(0), None, []
    if graph.has_clock:
        task = _Task.of(hold_out(graph, "period", _LATEST * len(graph.links), 1, rng))
        half_lives = [Recency(share * graph.time_span) for share in _CANDIDATES]
    if reads_order and (task is None or len(task.queries) < _MIN_QUERIES):
        task = _Task.of(hold_out(graph, "next event", _N_QUERIES, 1, rng))
        half_lives = []
    if task is None:
        return Recency()
    decays = [Recency(decay=d) for d in _DECAYS * reads_order]
    least = 0.95 * (not tries_all)
    return choose(
        Recency(),
        lambda r: task.ndcg(fit(replace(task.past, half_life=r.half_life), r.decay)),
        Search(half_lives, _GAIN, least, _HALF_LIFE_MARGIN),
        Search(decays, _GAIN, least, _ORDER_MARGIN),
    )


@dataclass(frozen=True)
class _Task:
    """The `queries` have links in the `past`, and the new ones that are `wanted`."""

    past: Graph
    queries: Rows
    wanted: sparse.csr_array

    @classmethod
    def of(cls, held: list[HoldOut]) -> "_Task | None":
        if not held:
            return None
        past, links = held[0].rest, held[0].links
        wanted = past.matrix_of(links[~past.link_set.contains(*links.ends)])
        queries = np.flatnonzero((np.diff(wanted.indptr) > 0) & past.linked[0])
        queries = queries[:: 1 + (len(queries) - 1) // _N_QUERIES or 1]
        return cls(past, queries, wanted[queries]) if len(queries) else None

    def ndcg(self, model: LinkModel) -> Floats:
        """That of each query."""
        ids, targets = self.past.sources.ids[self.queries], self.past.targets
        found = model.top(Request(0, ids, targets), _K)
        rows, rank = best_rows(found, _K)
        node = found[0][rows]
        is_hit = Lookup(self.wanted)(node, found[1][rows]) != 0
        n_wanted = np.diff(self.wanted.indptr)
        return ndcg_by_query(node[is_hit], rank[is_hit], n_wanted, _K)


def has_order(graph: Graph) -> bool:
    """Whether sources agree on which target follows which, clearly more often than they
    would with each one's events shuffled."""
    events = graph.sequences
    node, n_targets = events.node, graph.shape[1]
    at = np.flatnonzero((np.diff(node) == 0) & (np.diff(events.n_later) > 0))

    def n_agreements(partner: Rows) -> int:
        moves = at[partner[at] != partner[at + 1]]
        step = partner[moves].astype(np.int64) * n_targets + partner[moves + 1]
        distinct = pd.DataFrame({"node": node[moves], "step": step}).drop_duplicates()
        counts = distinct["step"].value_counts().to_numpy()
        return int(counts @ (counts - 1)) // 2

    shuffled = np.lexsort((np.random.default_rng(0).random(len(node)), node))
    by_chance = n_agreements(events.partner[shuffled])
    return n_agreements(events.partner) > _ORDER_RATIO * (by_chance + _FEW_AGREEMENTS)
