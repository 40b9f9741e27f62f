"""The candidates that ``LinkPredictor`` scores for each node, and learns from."""

from dataclasses import replace

import numpy as np

from ..features import FeatureMaps
from ..graph import Graph
from ..neighborhood import RowTable, fuse
from ..serving import Request, Scored
from ..utils._validation import resolved
from .pair_features._lists import as_lists, by_degree, search_depth
from .pair_features._table import PairFeatures

# A short list is served twice as fast as a long one, and loses about .003 of NDCG.
SHORT_LIST, _LONG_LIST = 50, 100
# With fewer links or sources, all are served in seconds anyway. And a dense graph of
# few nodes would lose three times as much.
_MANY_LINKS, _MANY_SOURCES = 100_000, 8000


def is_plain(graph: Graph, feature_maps: FeatureMaps) -> bool:
    """Times, relations and features add candidates, which need a long list."""
    return not (graph.timed or graph.typed or any(feature_maps))


def shortlist_size(given: str | int, graph: Graph, feature_maps: FeatureMaps) -> int:
    """``n_candidates``, with "auto" resolved."""
    is_large = len(graph.links) > _MANY_LINKS and graph.shape[0] > _MANY_SOURCES
    is_short = is_large and is_plain(graph, feature_maps)
    return resolved(given, SHORT_LIST if is_short else _LONG_LIST)


def shortlist(features: PairFeatures, request: Request, size: int) -> Scored:
    """Each node's `size` most promising candidates, each with its rank from 0.

    Under an exact feature set it has `size` from each of its sources instead.
    """
    inputs = features.inputs
    spec = inputs.spec
    embedding = inputs.embedding if request.searches_all else None
    excluded = request.excluded(inputs.graph)
    n_nodes, width = excluded.shape
    features.check_takes(request.new)
    if width <= (1 + spec.exact) * size or not n_nodes:
        node, candidate = np.nonzero(~excluded.toarray())
        return node, candidate, np.full(len(node), size // 4)
    depth, skipped = search_depth(spec, size), RowTable.of(excluded)
    lists = [
        found
        for group in features.bound
        for found in group.candidates(request, excluded, size)
    ]
    if spec.exact:
        *pairs, rank = fuse(lists[:1], skipped, width, size)
        lists[0] = as_lists(n_nodes, pairs[0], pairs[1], -rank)
    # Few transitions are ever seen, so the next target is often beyond the walks. An
    # embedding of them finds more, and weighs as much as all other lists.
    is_ordered = embedding is not None and embedding.reads_order
    if is_ordered:
        short, depth = np.arange(n_nodes), size
    elif spec.local_shortlist:
        found = fuse(lists, skipped, width, size)
        short = np.flatnonzero(np.bincount(found[0], minlength=n_nodes) < size)
        if not len(short):
            return found
        depth = size
    else:
        short = np.arange(n_nodes)
    if embedding is None:
        lists.append(by_degree(inputs.whole, request, skipped, short, depth))
    else:
        some = replace(request, nodes=request.nodes[short])
        at, *top = embedding.top(some, depth)
        lists += [as_lists(n_nodes, short[at], *top)] * (
            len(lists) if is_ordered else 1
        )
    return fuse(lists, skipped, width, size * (len(lists) if spec.exact else 1))
