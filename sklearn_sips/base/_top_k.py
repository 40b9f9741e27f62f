"""Exact top-k by chunked matrix products.

Sorting every score would cost far more than computing it. So the first pass keeps
only the best score in each block of candidates. The k best candidates must lie in
the k best blocks, and the second pass scores just those again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, isqrt

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from .._memory import chunks
from ..graph import Rows
from ..nn import InnerProductSimilarity, Similarity
from ._vectors import Vectors, as_double

# The scores computed at once, few enough to stay in the processor's cache.
_TILE = 2**20
# The numbers held at once for a chunk of queries.
_BUDGET = 2**24
_MAX_BLOCK = 64


@dataclass(frozen=True)
class _Scorer:
    """Scores (..., n, D) queries against (..., m, D) keys, in the order of h."""

    queries: Tensor
    keys: Tensor
    keys_by_queries: Callable[[Tensor, Tensor], Tensor]
    tile: int

    @classmethod
    def of(
        cls,
        similarity: Similarity,
        role: int,
        vectors: tuple[Vectors, Vectors],
        device: torch.device,
        ready: Tensor | None,
    ) -> "_Scorer":
        if not isinstance(similarity, InnerProductSimilarity):

            def pairwise(keys: Tensor, queries: Tensor) -> Tensor:
                if role:
                    return similarity.pairwise(keys, queries)
                return similarity.pairwise(queries, keys).mT.contiguous()

            queries, keys = map(as_double, vectors)
            return cls(queries, keys, pairwise, _TILE // keys.shape[1])

        queries = lifted(similarity, role, vectors[0], device)
        keys = (
            lifted(similarity, 1 - role, vectors[1], device) if ready is None else ready
        )
        return cls(queries, keys, lambda k, q: k @ q.mT, _TILE)


def lifted(
    similarity: InnerProductSimilarity,
    role: int,
    vectors: Vectors,
    device: torch.device,
) -> Tensor:
    """The vectors whose inner products rank pairs as h does."""
    lift, dtype = (similarity.query, similarity.key)[role], similarity.product_dtype
    if device.type == "mps" and dtype == torch.float64:
        device = torch.device("cpu")
    width = lift(as_double(vectors[:1])).shape[1]
    found = torch.empty(len(vectors), width, dtype=dtype, device=device)
    for chunk in chunks(len(vectors)):
        found[chunk] = lift(as_double(vectors[chunk]))
    return found


def _barred(excluded: sparse.csr_array, device: torch.device) -> Tensor:
    """The sorted flat positions to skip among (n_keys, n_queries) scores.

    The last is past every position, so that a search always lands on one.
    """
    query, key = excluded.nonzero()
    flat = np.sort(key.astype(np.int64) * excluded.shape[0] + query)
    return torch.as_tensor(np.append(flat, 2**62), device=device)


@torch.no_grad()
def top_candidates(
    similarity: Similarity,
    role: int,
    vectors: tuple[Vectors, Vectors],
    excluded: sparse.csr_array,
    k: int,
    device: torch.device,
    keys: Tensor | None = None,
) -> tuple[Rows, Rows]:
    """The k best of the candidates ``vectors[1]`` for each node of ``vectors[0]``.

    The nodes are in `role`. Gives the node and the candidate of each pair, unordered.
    `keys` are the candidates' :func:`lifted` vectors, if these are at hand.
    """
    n_nodes, n_candidates = excluded.shape
    if not n_nodes or not n_candidates:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    scorer = _Scorer.of(similarity, role, vectors, device, keys)
    k = min(k, n_candidates)
    # Larger blocks are fewer to choose from, but more to score again.
    balanced = isqrt(4 * n_candidates // (k * scorer.keys.shape[1]))
    block = min(_MAX_BLOCK, max(1, balanced))
    per_node = max(n_candidates // block, k * block * scorer.keys.shape[1])
    nodes, candidates = [], []
    for chunk in chunks(n_nodes, int(np.clip(_BUDGET // per_node, 1, 512))):
        queries, barred = (
            scorer.queries[chunk],
            _barred(excluded[chunk], scorer.keys.device),
        )
        maxima = _block_maxima(scorer, queries, barred, block)
        blocks = maxima.topk(min(k, maxima.shape[1]), sorted=False).indices
        node, candidate = _best_in_blocks(scorer, queries, barred, blocks, block, k)
        nodes.append(node + chunk.start)
        candidates.append(candidate)
    return np.concatenate(nodes), np.concatenate(candidates)


def _block_maxima(
    scorer: _Scorer, queries: Tensor, barred: Tensor, block: int
) -> Tensor:
    n_keys, n_queries = len(scorer.keys), len(queries)
    maxima = queries.new_empty(ceil(n_keys / block), n_queries)
    width = block * max(1, scorer.tile // (n_queries * block))
    for start in range(0, n_keys, width):
        stop = min(start + width, n_keys)
        scores = scorer.keys_by_queries(scorer.keys[start:stop], queries)
        first, last = torch.searchsorted(
            barred, barred.new_tensor([start, stop]) * n_queries
        )
        inside = barred[first:last] - start * n_queries
        scores.view(-1).index_fill_(0, inside, -torch.inf)
        if missing := -len(scores) % block:
            scores = torch.cat(
                [scores, scores.new_full((missing, n_queries), -torch.inf)]
            )
        out = maxima[start // block : ceil(stop / block)]
        torch.amax(scores.view(-1, block, n_queries), 1, out=out)
    return maxima.T


def _best_in_blocks(
    scorer: _Scorer,
    queries: Tensor,
    barred: Tensor,
    blocks: Tensor,
    block: int,
    k: int,
) -> tuple[Rows, Rows]:
    n_keys, n_queries = len(scorer.keys), len(queries)
    device = queries.device
    options = (blocks[..., None] * block + torch.arange(block, device=device)).flatten(
        1
    )
    inside = options.clamp(max=n_keys - 1)
    keys = scorer.keys.index_select(0, inside.flatten()).unflatten(0, options.shape)
    scores = scorer.keys_by_queries(keys, queries[:, None])[..., 0]
    flat = options * n_queries + torch.arange(n_queries, device=device)[:, None]
    is_barred = barred[torch.searchsorted(barred, flat)] == flat
    scores.masked_fill_(is_barred | (options >= n_keys), -torch.inf)
    best = scores.topk(k, sorted=False)
    found = (best.values > -torch.inf).cpu().numpy()
    return np.nonzero(found)[0], options.gather(1, best.indices).cpu().numpy()[found]
