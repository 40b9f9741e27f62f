"""Calibrating an embedding's suggestions on links that were held out of it."""

from collections.abc import Iterable
from math import ceil
from typing import Any

import numpy as np

from .._calibration import Calibration
from ..encoders import Scorer, Vectors, over_pairs
from ..graph import HoldOut, Lookup, NodeIndex, adjacency_matrix
from ._probability import DEPTH, ProbabilityCalibrator, calibrator_inputs, log_sum_exp
from ._request import Request
from ._top_k import top_candidates

# The query nodes in all, and the most scores computed for them.
_N_QUERIES, _MAX_SCORES = 1500, 2 * 10**8
# Beside its suggestions, each is scored with this many random candidates.
_N_RANDOM = 128

#: Held-out links, and the similarity and the vectors that were fitted without them.
Fold = tuple[HoldOut, Scorer, tuple[Vectors, Vectors]]


def fit_calibrators(
    folds: Iterable[Fold],
    n_folds: int,
    calibration: Calibration,
    rng: np.random.Generator,
) -> tuple[ProbabilityCalibrator | None, ProbabilityCalibrator | None]:
    """For the sources' and for the targets' suggestions."""
    found: list[list[tuple[Any, ...]]] = [[], []]
    for fold in folds:
        graph, n_hidden = fold[0].rest, len(fold[0].links)
        # The links of a log are those that came next, and not a share of the missing.
        share = None if graph.events else n_hidden / (n_hidden + len(graph.links))
        n_queries = (
            min(_N_QUERIES, max(100, _MAX_SCORES // max(graph.shape))) // n_folds
        )
        for role in range(1 if graph.symmetric else 2):
            found[role].append(_suggest(fold, role, n_queries, calibration, rng))
    fitted = []
    for parts in filter(None, found):
        inputs, is_hit, weight, is_top = map(np.concatenate, zip(*parts, strict=True))
        fitted.append(ProbabilityCalibrator.fit(inputs, is_hit, weight, share, is_top))
    return fitted[0], fitted[-1]


def _suggest(
    fold: Fold,
    role: int,
    n_queries: int,
    calibration: Calibration,
    rng: np.random.Generator,
) -> tuple[Any, ...]:
    """Pairs of some query nodes: their inputs, whether they are held-out links, their
    inverse sampling rate, and whether they are suggestions."""
    held, similarity, vectors = fold
    graph, ends = held.rest, (held.links.source, held.links.target)
    hidden = adjacency_matrix(*ends, graph.shape, symmetric=graph.symmetric)
    hidden = hidden.T.tocsr() if role else hidden
    # Nodes that have a held-out link tell most, so they are oversampled.
    has_one, drawn, inverse_rates = np.diff(hidden.indptr) > 0, [], []
    for kind, share in ((has_one, 0.7), (~has_one, 0.3)):
        pool = np.flatnonzero(kind & graph.linked[role])
        size = min(len(pool), ceil(share * n_queries))
        drawn.append(rng.choice(pool, size, replace=False))
        inverse_rates.append(np.full(size, len(pool) / max(size, 1)))
    queries = np.concatenate(drawn)
    # A node whose links are all missing is unknown, and so is no candidate.
    offered = np.flatnonzero(graph.linked[1 - role])
    others, keys = graph.nodes[1 - role], vectors[1 - role]
    if len(offered) < 0.999 * len(others):
        others, keys = NodeIndex(others.ids[offered]), keys[offered]
    request = Request(role, graph.nodes[role].ids[queries], others)
    own = vectors[role][queries]
    excluded = request.excluded(graph)
    i, j = top_candidates(similarity, role, (own, keys), excluded, DEPTH)
    n_top, rows = len(i), graph.nodes[1 - role].find(others.ids)
    wanted = hidden[queries][:, rows]
    taken = excluded + adjacency_matrix(i, j, excluded.shape, symmetric=False)
    # Below the suggestions come all the other held-out links, and a sample of the rest.
    i, j = np.hstack([(i, j), (wanted > taken).nonzero()])
    is_hit = Lookup(wanted)(i, j) != 0
    h = over_pairs(similarity, vectors, *request.oriented((queries[i], rows[j])))
    sample = rng.choice(len(rows), min(len(rows), _N_RANDOM), replace=False)
    matrix = similarity.pairwise(*request.oriented((own, keys[sample])))
    is_free = ~(taken + wanted)[:, sample].toarray()
    i = np.r_[i, is_free.nonzero()[0]]
    z = calibration.log_odds(np.r_[h, (matrix.T if role else matrix)[is_free]])
    weight = np.concatenate(inverse_rates)[i]
    weight[len(h) :] *= len(rows) / len(sample)
    normalizer = log_sum_exp(i[:n_top], z[:n_top], len(queries))
    degree = np.diff(graph.neighbors[role].indptr)[queries]
    inputs = calibrator_inputs(z, normalizer[i], degree[i])
    return inputs, np.pad(is_hit, (0, is_free.sum())), weight, np.arange(len(i)) < n_top
