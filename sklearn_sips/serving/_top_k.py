"""Exact top-k by chunked matrix products.

Sorting every score would cost far more than computing it. So the first pass keeps
only the best score in each block of candidates. The k best candidates must lie in
the k best blocks, and the second pass scores just those again.
"""

from collections.abc import Callable, Iterable
from math import ceil, isqrt
from typing import Any

import numpy as np
from scipy import sparse

from ..utils._memory import chunks
from ..utils._typing import Rows, Vectors
from ._similarity import Scorer

#: From (..., m, D) keys and (..., n, D) queries to (..., m, n) scores.
_Scores = Callable[[np.ndarray, np.ndarray], np.ndarray]

# The scores computed at once, few enough to stay in the processor's cache.
_TILE = 2**20
# The numbers held at once for a chunk of queries.
_BUDGET = 2**24
_MAX_BLOCK = 64


def top_candidates(
    similarity: Scorer,
    role: int,
    vectors: tuple[Vectors, Vectors],
    excluded: sparse.csr_array,
    k: int,
) -> tuple[Rows, Rows]:
    """The k best of the candidates ``vectors[1]`` for each node of ``vectors[0]``.

    The nodes are in `role`. Gives the node and the candidate of each pair, unordered.
    """
    if similarity.is_factored:
        queries, keys = map(similarity.factor, (role, 1 - role), vectors)
        return top_products(queries, keys, excluded, k)

    def scores(keys: np.ndarray, queries: np.ndarray) -> np.ndarray:
        if role:
            return similarity.pairwise(keys, queries)
        return similarity.pairwise(queries, keys).swapaxes(-1, -2)

    return _search(scores, *vectors, excluded, k, _TILE // vectors[1].shape[1])


def top_products(
    queries: np.ndarray, keys: np.ndarray, excluded: sparse.csr_array, k: int
) -> tuple[Rows, Rows]:
    """The same, by the inner product."""
    return _search(
        lambda k, q: k @ q.swapaxes(-1, -2), queries, keys, excluded, k, _TILE
    )


def top_of_blocks(
    blocks: Iterable[tuple[slice, np.ndarray]], excluded: sparse.csr_array, k: int
) -> tuple[Rows, Rows, np.ndarray]:
    """The same and their scores, from all scores of each slice of the nodes."""
    found = []
    for chunk, scores in blocks:
        scores[excluded[chunk].nonzero()] = -np.inf
        best = largest_columns(scores, k)
        node, place = np.nonzero(np.take_along_axis(scores, best, 1) > -np.inf)
        candidate = best[node, place]
        found.append((node + chunk.start, candidate, scores[node, candidate]))
    node, candidate, h = map(np.concatenate, zip(*found, strict=True))
    return node, candidate, h


def _search(
    scores: _Scores,
    queries: np.ndarray,
    keys: np.ndarray,
    excluded: sparse.csr_array,
    k: int,
    tile: int,
) -> tuple[Rows, Rows]:
    n_queries, n_keys = excluded.shape
    if not n_queries or not n_keys:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    k = min(k, n_keys)
    # Larger blocks are fewer to choose from, but more to score again.
    block = min(_MAX_BLOCK, max(1, isqrt(4 * n_keys // (k * keys.shape[1]))))
    per_query = max(n_keys // block, k * block * keys.shape[1])
    found = []
    for chunk in chunks(n_queries, int(np.clip(_BUDGET // per_query, 1, 512))):
        own, n = queries[chunk], chunk.stop - chunk.start
        # Flat positions among (n_keys, n) scores, and one past them all to search for.
        query, key = excluded[chunk].nonzero()
        masked = np.append(np.sort(key.astype(np.int64) * n + query), 2**62)
        blocks = largest_columns(
            _block_maxima(scores, own, keys, masked, block, tile), k
        )
        options = (blocks[..., None] * block + np.arange(block)).reshape(n, -1)
        again = scores(keys.take(options, axis=0, mode="clip"), own[:, None])[..., 0]
        flat = options * n + np.arange(n)[:, None]
        again[
            (masked[masked.searchsorted(flat)] == flat) | (options >= n_keys)
        ] = -np.inf
        best = largest_columns(again, k)
        query, place = np.nonzero(np.take_along_axis(again, best, 1) > -np.inf)
        found.append((query + chunk.start, options[query, best[query, place]]))
    query, key = map(np.concatenate, zip(*found, strict=True))
    return query, key


def largest_columns(matrix: np.ndarray, k: int) -> Rows:
    """The columns of each row's `k` largest entries, in order. Ties go to the first."""
    k = min(k, matrix.shape[1])
    least: Any = np.partition(matrix, -k, axis=1)[:, -k, None] if k else np.inf
    kept = matrix >= least
    surplus = np.count_nonzero(kept, axis=1) - k
    for row in np.flatnonzero(surplus):
        kept[row, np.flatnonzero(matrix[row] == least[row])[-surplus[row] :]] = False
    return (np.flatnonzero(kept) % max(matrix.shape[1], 1)).reshape(len(matrix), k)


def _block_maxima(
    scores: _Scores,
    queries: np.ndarray,
    keys: np.ndarray,
    masked: Rows,
    block: int,
    tile: int,
) -> np.ndarray:
    """For each query, its best score in each block of keys."""
    n = len(queries)
    dtype = scores(keys[:1], queries[:1]).dtype
    maxima = np.empty((ceil(len(keys) / block), n), dtype)
    for rows in chunks(len(keys), block * max(1, tile // (n * block))):
        found = np.ascontiguousarray(scores(keys[rows], queries))
        first, last = masked.searchsorted([rows.start * n, rows.stop * n])
        found.reshape(-1)[masked[first:last] - rows.start * n] = -np.inf
        n_whole, out = len(found) // block, maxima[rows.start // block :]
        found[: n_whole * block].reshape(n_whole, block, n).max(
            axis=1, out=out[:n_whole]
        )
        if len(found) % block:
            out[n_whole] = found[n_whole * block :].max(axis=0)
    return np.ascontiguousarray(maxima.T)
