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
        share = n_hidden / (n_hidden + len(graph.links))
        n_queries = (
            min(_N_QUERIES, max(100, _MAX_SCORES // max(graph.shape))) // n_folds
        )
        for role in range(1 if graph.symmetric else 2):
            found[role].append(_suggest(fold, role, n_queries, calibration, rng))
    fitted = []
    for parts in filter(None, found):
        inputs, is_hit, weight = map(np.concatenate, zip(*parts, strict=True))
        fitted.append(ProbabilityCalibrator.fit(inputs, is_hit, weight, share))
    return fitted[0], fitted[-1]


def _suggest(
    fold: Fold,
    role: int,
    n_queries: int,
    calibration: Calibration,
    rng: np.random.Generator,
) -> tuple[Any, ...]:
    """Some nodes' suggestions: their inputs, whether they hit, and their weight."""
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
    i, j = top_candidates(similarity, role, (own, keys), request.excluded(graph), DEPTH)
    j = graph.nodes[1 - role].find(others.ids[j])
    h = over_pairs(similarity, vectors, *request.oriented((queries[i], j)))
    z, degree = calibration.log_odds(h), np.diff(graph.neighbors[role].indptr)[queries]
    inputs = calibrator_inputs(z, log_sum_exp(i, z, len(queries))[i], degree[i])
    return inputs, Lookup(hidden)(queries[i], j) != 0, np.concatenate(inverse_rates)[i]
