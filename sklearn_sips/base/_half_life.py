"""How fast links fade: as given, or chosen on the latest of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._dcg import ndcg_by_query
from .._validation import is_auto
from ..graph import Graph, HoldOut, Lookup, Rows, adjacency_matrix, latest_events
from ..serving import LinkModel, Request, best_rows

# The half-lives that "auto" tries after no decay, as shares of the log's length.
_CANDIDATES = 1 / 4, 1 / 16, 1 / 64, 1 / 256
# Decays along a node's own events. The second is skipped if the first clearly loses.
_DECAYS = 0.55, 0.85
# The share of the events to validate on, the most query nodes, and NDCG's cut-off.
_LATEST, _N_QUERIES, _K = 0.15, 2000, 20
# A half-life must be ahead of none by this many standard errors, as several are tried.
# A decay needs fewer, going by validation links of seven logs. With a margin of 0, one
# would be chosen by noise.
_HALF_LIFE_MARGIN, _ORDER_MARGIN = 2.0, 1.0
# With fewer sources that come back, the latest period tells too little.
_MIN_QUERIES = 30


def check_half_life(given: Any, graph: Graph) -> float | None:
    """The half-life in the graph's unit of time; None for "auto" too."""
    if given is None or is_auto(given):
        return None
    if graph.events is None:
        raise ValueError(f"half_life={given!r} needs a column named 'time' in X.")
    return graph.events.time.duration(given, "half_life")


def choose_recency(
    given: Any,
    graph: Graph,
    fit: Callable[[Graph], LinkModel],
    fit_in_order: Callable[[Graph, float], LinkModel] | None = None,
    *,
    tries_all: bool = False,
) -> tuple[Graph, float | None]:
    """`graph` with its half-life, and any decay along each source's own events.

    "auto" compares what is learnt from the past with each, by how well it suggests the
    latest new links. At most one of the two is chosen. Unless it `tries_all`, the
    search ends at the first half-life that clearly loses.
    """
    events, half_life = graph.events, check_half_life(given, graph)
    if events is None or not is_auto(given):
        return replace(graph, half_life=half_life) if events else graph, None
    task, half_lives, decay = None, [], None
    if events.has_clock:
        task = _Task.of(HoldOut.of_period(graph, events.cut(1 - _LATEST), len(events)))
        half_lives = [share * events.time.span for share in _CANDIDATES]
    if fit_in_order and (task is None or len(task.queries) < _MIN_QUERIES):
        held = latest_events(graph, _N_QUERIES, 1, np.random.default_rng(0))
        task, half_lives = _Task.of(held[0]) if held else None, []
    if task is not None and len(task.queries) and (half_lives or fit_in_order):
        plain = best = task.ndcg(fit(past := task.past))
        tried = ((h, task.ndcg(fit(replace(past, half_life=h)))) for h in half_lives)
        if found := _search(tried, plain, best, _HALF_LIFE_MARGIN, tries_all):
            half_life, best = found
        if fit_in_order is not None:
            tried = ((d, task.ndcg(fit_in_order(past, d))) for d in _DECAYS)
            if found := _search(tried, plain, best, _ORDER_MARGIN, tries_all):
                half_life, decay = None, found[0]
    return replace(graph, half_life=half_life), decay


def _search(
    tried: Iterable[tuple[float, NDArray[Any]]],
    plain: NDArray[Any],
    best: NDArray[Any],
    margin: float,
    tries_all: bool,
) -> tuple[float, NDArray[Any]] | None:
    """The option whose NDCGs beat the `best` so far by 1%, and the `plain` ones by
    `margin` standard errors."""
    chosen = None
    for option, found in tried:
        if found.mean() < 0.95 * best.mean() and not tries_all:
            break
        gain = found - plain
        is_clear = gain.mean() > margin * gain.std() / len(gain) ** 0.5
        if is_clear and found.mean() > 1.01 * best.mean():
            chosen = option, (best := found)
    return chosen


@dataclass(frozen=True)
class _Task:
    """The `queries` have links in the `past`, and the new ones that are `wanted`."""

    past: Graph
    queries: Rows
    wanted: sparse.csr_array

    @classmethod
    def of(cls, held: HoldOut) -> "_Task":
        past, links = held.rest, held.links
        new = links[~past.link_set.contains(links.source, links.target)]
        wanted = adjacency_matrix(
            new.source, new.target, past.shape, symmetric=past.symmetric
        )
        queries = np.flatnonzero((np.diff(wanted.indptr) > 0) & past.linked[0])
        queries = queries[:: 1 + (len(queries) - 1) // _N_QUERIES or 1]
        return cls(past, queries, wanted[queries])

    def ndcg(self, model: LinkModel) -> NDArray[np.float64]:
        """That of each query."""
        ids, targets = self.past.sources.ids[self.queries], self.past.targets
        found = model.top(Request(0, ids, targets), _K)
        rows, rank = best_rows(found, _K)
        node = found[0][rows]
        is_hit = Lookup(self.wanted)(node, found[1][rows]) != 0
        n_wanted = np.diff(self.wanted.indptr)
        return ndcg_by_query(node[is_hit], rank[is_hit], n_wanted, _K)
