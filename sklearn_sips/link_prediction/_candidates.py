"""The shortlist that ``LinkPredictor.recommend`` re-ranks."""

import numpy as np
import torch
from scipy import sparse

from ..base import Request, top_candidates
from ..graph import PairSet, Rows, split_keys
from ..nn import IPS
from .pair_features import Lookup, PairFeatures


def shortlist(
    features: PairFeatures, request: Request, size: int, device: torch.device
) -> tuple[Rows, Rows]:
    """Each node's `size` best candidates by each of PageRank, degree, the embedding
    and the features; or all candidates, if they are no more than that."""
    excluded = request.excluded(features.graph, non_links=True)
    n_nodes, n_candidates = excluded.shape
    if n_candidates <= 2 * size:
        return np.nonzero(~excluded.toarray())  # type: ignore[return-value]

    graph, neighborhood, role = features.graph, features.neighborhood, request.role
    own = neighborhood.numbers(graph.nodes[role].find(request.nodes), role)
    offered = neighborhood.numbers(
        graph.nodes[1 - role].find(request.candidates.ids), 1 - role
    )
    visits = neighborhood.pagerank.walks(own)[0][:, offered]
    found = [_largest(visits - visits * excluded, size)]

    def add_by_product(vectors: tuple[np.ndarray, np.ndarray]) -> None:
        found.append(top_candidates(IPS(), role, vectors, excluded, size, device))

    if features.embedding is None:
        add_by_product((np.ones((n_nodes, 1)), neighborhood.degree[offered, None]))
    else:
        found.append(features.embedding.top(request, size, device)[0])
    if (content := features.contents[0]) is not None and not graph.bipartite:
        left, right = (
            content.main_directions(features.spec.n_averaged)(
                features.feature_rows(0, ids, request.new)
            )
            for ids in (request.nodes, request.candidates.ids)
        )
        add_by_product((left, right))
    node, candidate = split_keys(PairSet.of(*np.hstack(found), symmetric=False).keys)
    allowed = ~Lookup(excluded)(node, candidate)
    return node[allowed], candidate[allowed]


def _largest(matrix: sparse.csr_array, k: int) -> tuple[Rows, Rows]:
    coo = matrix.tocoo()
    order = np.lexsort((coo.col, -coo.data, coo.row))
    row = coo.row[order]
    best = order[np.arange(len(row)) - row.searchsorted(row) < k]
    return coo.row[best], coo.col[best]
