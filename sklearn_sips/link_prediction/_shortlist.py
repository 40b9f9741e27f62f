"""The candidates that ``LinkPredictor`` scores for each node, and learns from."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..graph import Rows, dense_products, largest, product_in_parts
from ..serving import Request, Scored, positions_in_list, top_products
from .pair_features import PATH_SCALES, Neighborhood, PairFeatures, groups

# In reciprocal rank fusion, place i in one list counts 1 / (i + this).
_FUSION = 10


def shortlist(features: PairFeatures, request: Request, size: int) -> Scored:
    """Each node's `size` most promising candidates, each with its place from 0.

    Under an exact feature set it has `size` from each of its sources instead.
    """
    excluded = request.excluded(features.graph, non_links=True)
    keeps_all = features.whole_graph(request.new) is None
    if excluded.shape[1] <= (1 + keeps_all) * size:
        node, candidate = np.nonzero(~excluded.toarray())
        return node, candidate, np.full(len(node), size // 4)
    lists = [
        *_by_links(features, request, excluded, size),
        *_by_vectors(features, request, excluded, size),
    ]
    if request.include_known and (timeline := features.timeline(request.new)):
        i, j = replace(request, include_known=False).excluded(features.graph).nonzero()
        pairs = request.pairs(i, j)
        # A node's own partners weigh as much as three other lists.
        lists += [(i, j, timeline.of_pairs(pairs.source, pairs.target, "")["_3"])] * 3
    node, candidate, _ = map(np.concatenate, zip(*lists, strict=True))
    worth = np.concatenate(
        [1 / (_FUSION + positions_in_list(*found)) for found in lists]
    )
    fused = sparse.csr_array((worth, (node, candidate)), excluded.shape)
    fused.sum_duplicates()
    found = (fused - fused * excluded).tocoo()
    # Rounded, so that the order of a sum breaks no tie.
    place = positions_in_list(found.row, found.col, found.data.round(9))
    kept = (place < size) | keeps_all
    return found.row[kept], found.col[kept], place[kept]


def _by_links(
    features: PairFeatures, request: Request, excluded: sparse.csr_array, size: int
) -> Iterator[Scored]:
    """The best by PageRank, and by the votes of similar nodes."""
    own, offered = _numbers(features, request)
    if (whole := features.whole_graph(request.new)) is None:
        visits = cast(Neighborhood, features.neighborhood).pagerank.walks(own)[0][
            :, offered
        ]
        found = (visits - visits * excluded).tocoo()
        best = positions_in_list(found.row, found.col, found.data) < size
        yield found.row[best], found.col[best], found.data[best]
        return
    position = np.full(whole.size, -1, dtype=np.int32)
    position[offered] = np.arange(len(offered))

    def best_of(
        excluded: sparse.csr_array, scores: sparse.csr_array, rows: slice
    ) -> sparse.csr_array:
        columns, excluded = position[scores.indices], excluded[rows]
        scores = sparse.csr_array(
            (scores.data * (columns >= 0), columns.clip(min=0), scores.indptr),
            excluded.shape,
        )
        # Of these, `size` are left when the node's own links are gone.
        scores = largest(scores, size + np.diff(excluded.indptr))
        return scores - scores * excluded

    for queries, nodes, at in groups(whole, request.role, request.nodes, request.new):
        steps = [
            (nodes.visits, whole.links),
            (nodes.peers, whole.links),
            (nodes.links, whole.peer_of),
        ]
        for left, right in steps:
            found = product_in_parts(
                left[at], right, partial(best_of, excluded[queries])
            ).tocoo()
            yield queries[found.row], found.col, found.data


def _by_vectors(
    features: PairFeatures,
    request: Request,
    excluded: sparse.csr_array,
    size: int,
) -> Iterator[Scored]:
    """The best by the embedding, or else the degree, by activity and by features."""

    if not features.spec.exact:  # These searches are the costly ones.
        size = ceil(size / 2)

    def by_product(left: NDArray[Any], right: NDArray[Any]) -> Scored:
        i, j = top_products(
            left.astype(np.float32), right.astype(np.float32), excluded, size
        )
        return i, j, dense_products(left, i, right, j)

    if features.embedding is None:
        degree = features.neighborhood.degree[_numbers(features, request)[1], None]
        yield by_product(np.ones((len(request.nodes), 1)), degree)
    else:
        yield features.embedding.top(request, size)
    if (timeline := features.timeline(request.new)) is not None:
        activity = timeline.activity(1 - request.role, request.candidates.ids)
        for i in PATH_SCALES:
            yield by_product(np.ones((len(request.nodes), 1)), activity[i, :, None])
    if (
        content := features.node_features[0]
    ) is not None and not features.graph.bipartite:
        reduce = content.main_directions(features.spec.n_averaged)
        yield by_product(
            *(
                reduce(features.feature_rows(0, ids, request.new))
                for ids in (request.nodes, request.candidates.ids)
            )
        )


def _numbers(features: PairFeatures, request: Request) -> list[Rows]:
    return [
        features.neighborhood.numbers(features.graph.nodes[role].find(ids), role)
        for role, ids in (
            (request.role, request.nodes),
            (1 - request.role, request.candidates.ids),
        )
    ]
