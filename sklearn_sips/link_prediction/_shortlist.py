"""The candidates that ``LinkPredictor`` scores for each node, and learns from."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from ..base import Request, places, top_candidates
from ..graph import Rows
from ..nn import IPS
from .pair_features import (
    Neighborhood,
    PairFeatures,
    dense_products,
    largest,
    product_in_parts,
)

# In reciprocal rank fusion, place i in one list counts 1 / (i + this).
_FUSION = 10

#: Positions of nodes, and of their candidates, with a score for each such pair.
Scored = tuple[Rows, Rows, NDArray[Any]]


def shortlist(
    features: PairFeatures, request: Request, size: int, device: torch.device
) -> Scored:
    """Each node's `size` most promising candidates, each with its place from 0.

    A model of format 1 takes `size` from each of its sources instead.
    """
    excluded = request.excluded(features.graph, non_links=True)
    is_old = features.spec.version == 1
    if is_old and excluded.shape[1] <= 2 * size:
        node, candidate = np.nonzero(~excluded.toarray())
        return node, candidate, 0 * node
    lists = [
        *_by_links(features, request, excluded, size),
        *_by_vectors(features, request, excluded, size, device),
    ]
    node, candidate, _ = map(np.concatenate, zip(*lists, strict=True))
    worth = np.concatenate([1 / (_FUSION + places(*found)) for found in lists])
    fused = sparse.csr_array((worth, (node, candidate)), excluded.shape)
    fused.sum_duplicates()
    found = (fused - fused * excluded).tocoo()
    place = places(found.row, found.col, found.data)
    kept = (place < size) | is_old
    return found.row[kept], found.col[kept], place[kept]


def _by_links(
    features: PairFeatures, request: Request, excluded: sparse.csr_array, size: int
) -> Iterator[Scored]:
    """The best by PageRank, and by the votes of similar nodes."""
    nodes, (own, offered) = features.neighborhood, _numbers(features, request)
    if isinstance(nodes, Neighborhood):
        visits = nodes.pagerank.walks(own)[0][:, offered]
        found = (visits - visits * excluded).tocoo()
        best = places(found.row, found.col, found.data) < size
        yield found.row[best], found.col[best], found.data[best]
        return
    position = np.full(nodes.size, -1, dtype=np.int32)
    position[offered] = np.arange(len(offered))

    def best_of(scores: sparse.csr_array, rows: slice) -> sparse.csr_array:
        columns = position[scores.indices]
        data = scores.data * (columns >= 0)
        shape = scores.shape[0], len(offered)
        scores = sparse.csr_array((data, columns.clip(min=0), scores.indptr), shape)
        # Of these, `size` are left when the node's own links are gone.
        scores = largest(scores, size + np.diff(excluded[rows].indptr))
        return scores - scores * excluded[rows]

    for left, right in (
        (nodes.visits, nodes.links),
        (nodes.peers, nodes.links),
        (nodes.links, nodes.peer_of),
    ):
        found = product_in_parts(left[own], right, best_of).tocoo()
        yield found.row, found.col, found.data


def _by_vectors(
    features: PairFeatures,
    request: Request,
    excluded: sparse.csr_array,
    size: int,
    device: torch.device,
) -> Iterator[Scored]:
    """The best by the embedding, or else by degree, and by the nodes' features."""

    if features.spec.version > 1:  # These searches are the dear ones.
        size = ceil(size / 2) if size < excluded.shape[1] else size

    def by_product(left: NDArray[Any], right: NDArray[Any]) -> Scored:
        i, j = top_candidates(
            IPS(), request.role, (left, right), excluded, size, device
        )
        return i, j, dense_products(left, i, right, j)

    if features.embedding is None:
        degree = features.neighborhood.degree[_numbers(features, request)[1], None]
        yield by_product(np.ones((len(request.nodes), 1)), degree)
    else:
        (i, j), h = features.embedding.top(request, size, device)
        yield i, j, h
    if (content := features.contents[0]) is not None and not features.graph.bipartite:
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
