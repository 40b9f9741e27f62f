"""How fast links fade: as given, or chosen on the latest of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._validation import is_auto
from ..graph import Graph, Lookup, Rows, adjacency_matrix
from ..serving import LinkModel, Request, best_rows

# The half-lives that "auto" tries after no decay, as shares of the log's length.
_CANDIDATES = 1 / 4, 1 / 16, 1 / 64, 1 / 256
_LATEST, _N_QUERIES, _K = 0.15, 1000, 20


def check_half_life(given: Any, graph: Graph) -> float | None:
    """The half-life in the graph's unit of time; None for "auto" too."""
    if given is None or is_auto(given):
        return None
    if graph.events is None:
        raise ValueError(f"half_life={given!r} needs a column named 'time' in X.")
    return graph.events.time.duration(given, "half_life")


def with_half_life(
    given: Any, graph: Graph, fit: Callable[[Graph], LinkModel]
) -> Graph:
    """`graph` with the `given` half-life. "auto" compares what `fit` learns from the
    past with each, by how well it suggests the latest new links."""
    events, best = graph.events, check_half_life(given, graph)
    if events is None:
        return graph
    if is_auto(given) and events.has_clock:
        past = graph.until(events.cut(1 - _LATEST))
        latest = graph.links[
            ~past.link_set.contains(graph.links.source, graph.links.target)
        ]
        wanted = adjacency_matrix(
            latest.source, latest.target, graph.shape, symmetric=graph.symmetric
        )
        queries = np.flatnonzero((np.diff(wanted.indptr) > 0) & past.linked[0])
        queries, score = queries[:: 1 + len(queries) // _N_QUERIES], 0.0
        for half_life in (
            (None, *(c * events.time.span for c in _CANDIDATES)) if len(queries) else ()
        ):
            found = _gain(
                fit(replace(past, half_life=half_life)), queries, wanted[queries]
            )
            if found < 0.95 * score:
                break
            if found > 1.01 * score:  # Decay must earn its place.
                best, score = half_life, found
    return replace(graph, half_life=best)


def _gain(model: LinkModel, queries: Rows, wanted: sparse.csr_array) -> float:
    """The sum of the queries' NDCG."""
    graph = model.graph
    found = model.top(Request(0, graph.sources.ids[queries], graph.targets), _K)
    rows, rank = best_rows(found, _K)
    node, gains = found[0][rows], 1 / np.log2(np.arange(_K) + 2)
    ideal = gains.cumsum()[np.diff(wanted.indptr).clip(max=_K) - 1]
    return float(
        (Lookup(wanted)(node, found[1][rows]) * gains[rank - 1] / ideal[node]).sum()
    )
