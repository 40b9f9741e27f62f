"""The candidates that ``LinkPredictor`` scores for each node, and learns from."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..graph import Rows
from ..neighborhood import RowTable, candidate_lists, dense_products, fuse
from ..serving import Request, Scored, top_products
from .pair_features import PATH_SCALES, PairFeatures, split_changed


def shortlist(features: PairFeatures, request: Request, size: int) -> Scored:
    """Each node's `size` most promising candidates, each with its rank from 0.

    Under an exact feature set it has `size` from each of its sources instead.
    """
    spec, excluded = features.spec, request.excluded(features.graph)
    n_nodes, width = excluded.shape
    features.check_takes(request.new)
    if width <= (1 + spec.exact) * size or not n_nodes:
        node, candidate = np.nonzero(~excluded.toarray())
        return node, candidate, np.full(len(node), size // 4)
    # Searches of all candidates are the costly ones.
    depth, skipped = size if spec.exact else ceil(size / 2), RowTable.of(excluded)
    lists = [
        *_by_links(features, request, excluded, size),
        *_by_time(features, request, skipped, depth),
        *_by_features(features, request, excluded, depth),
    ]
    if spec.exact:
        *pairs, rank = fuse(lists[:1], skipped, width, size)
        lists[0] = _as_lists(n_nodes, pairs[0], pairs[1], -rank)
    # Few transitions are ever seen, so the next target is often beyond the walks. An
    # embedding of them finds more, and weighs as much as all other lists.
    embedding = features.embedding
    in_order = embedding is not None and embedding.settings.decay is not None
    if in_order:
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
        lists.append(_by_degree(features, request, skipped, short, depth))
    else:
        some = replace(request, nodes=request.nodes[short])
        at, *top = embedding.top(some, depth)
        lists += [_as_lists(n_nodes, short[at], *top)] * (len(lists) if in_order else 1)
    return fuse(lists, skipped, width, size * (len(lists) if spec.exact else 1))


def _as_lists(n_nodes: int, node: Rows, candidate: Rows, score: Any) -> RowTable:
    order = np.argsort(node, kind="stable")
    indptr = np.r_[0, np.bincount(node, minlength=n_nodes).cumsum()]
    return RowTable.of_arrays(indptr, candidate[order], score[order].astype(np.float32))


def _by_links(
    features: PairFeatures, request: Request, excluded: sparse.csr_array, size: int
) -> Iterator[RowTable]:
    whole, role = features.whole, request.role
    side = features.graph.nodes[1 - role]
    if request.candidates is side:
        position = whole.offered(1 - role)[0]
    else:
        position = np.full(whole.size, -1, np.int32)
        offered = whole.numbers(side.find(request.candidates.ids), 1 - role)
        position[offered] = np.arange(len(offered))
    # Of these, `size` are left when the node's own links are gone.
    k = size + np.diff(excluded.indptr)
    for queries, nodes, at in split_changed(whole, role, request.nodes, request.new):
        for found in candidate_lists(nodes, at, role, position, k[queries]):
            start, stop = np.zeros((2, len(k)), np.uint64)
            start[queries], stop[queries] = found.start, found.stop
            yield RowTable(start, stop, found.columns, found.values)
    if features.order is not None and role == 0:
        yield from features.order.lists(request.nodes, request.new, position, k)


def _in_order(order: Rows, excluded: RowTable, nodes: Rows, size: int) -> RowTable:
    """For these `nodes`, the first `size` of `order` that are not `excluded`."""
    n, sizes = len(excluded.start), np.zeros(len(excluded.start), np.uint64)
    sizes[nodes] = (size + excluded.sizes(nodes)).clip(max=len(order))
    first = order[: sizes.max()].astype(np.uint32)
    lists = RowTable(0 * sizes, sizes, first, -np.arange(len(first), dtype=np.float32))
    node, candidate, rank = fuse([lists], excluded, len(order), size)
    return _as_lists(n, node, candidate, -rank)


def _by_degree(
    features: PairFeatures, request: Request, excluded: RowTable, nodes: Rows, size: int
) -> RowTable:
    whole, role = features.whole, 1 - request.role
    if request.candidates is (side := features.graph.nodes[role]):
        return _in_order(whole.by_degree[role], excluded, nodes, size)
    degree = whole.degree[whole.numbers(side.find(request.candidates.ids), role)]
    return _in_order(np.argsort(-degree, kind="stable"), excluded, nodes, size)


def _by_time(
    features: PairFeatures, request: Request, excluded: RowTable, size: int
) -> Iterator[RowTable]:
    """The candidates that were most active of late, and the node's partners."""
    if (history := features.history(request.new, 1 - request.role)) is None:
        return
    n_nodes = len(request.nodes)
    for scale in PATH_SCALES:
        order = history.most_active(1 - request.role, request.candidates.ids, scale)
        yield _in_order(order, excluded, np.arange(n_nodes), size)
    if features.spec.lists_reverse:
        # Among so many lists, a link that waits for its answer would be crowded out.
        links = request.new.neighbors(features.graph, 1 - request.role, request.nodes)
        i, j = links.nonzero()
        j = request.candidates.find(features.graph.sources.ids[j])
        i, j = i[j >= 0], j[j >= 0]
        pairs = request.pairs(i, j)
        age = history.of_pairs(pairs.target, pairs.source, "")["_age"]
        yield from [_as_lists(n_nodes, i, j, -age)] * 3
    if request.include_known:
        i, j = replace(request, include_known=False).excluded(features.graph).nonzero()
        pairs = request.pairs(i, j)
        recent = history.of_pairs(pairs.source, pairs.target, "")["_3"]
        # They weigh as much as three other lists.
        yield from [_as_lists(n_nodes, i, j, recent)] * 3


def _by_features(
    features: PairFeatures, request: Request, excluded: sparse.csr_array, size: int
) -> Iterator[RowTable]:
    if features.node_features[0] is None or features.graph.bipartite:
        return
    own: NDArray[Any] = features.reduced_features(request.nodes, request.new)
    others = features.reduced_features(request.candidates.ids, request.new)
    i, j = top_products(own, others, excluded, size)
    yield _as_lists(len(own), i, j, dense_products(own, i, others, j))
