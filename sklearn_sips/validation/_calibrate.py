"""Calibrating a model on links that were held out of it."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from ..graph import Graph, LinkTable, Lookup, NodeIndex, adjacency_matrix
from ..serving import (
    NO_LOOP,
    Calibration,
    Calibrators,
    LinkModel,
    ProbabilityCalibrator,
    Request,
)
from ..utils._typing import Floats, Mask
from ._held import HoldOut, training_pairs

# The query nodes in all, for untyped and for typed links, and the most scores computed.
_N_QUERIES, _MAX_SCORES = (1500, 800), 2 * 10**8
# Where less than this share of the links is hidden, hits are rare, and more nodes ask.
_AMPLE_SHARE = 0.05
# Beside its suggestions, each is scored with this many random candidates.
_N_RANDOM = 128
# Of more relations than this, some are drawn.
_N_RELATIONS = 40


class Scores(Protocol):
    """The part of a `LinkModel` that scores pairs of its graph's rows."""

    def h_of(self, pairs: LinkTable) -> Floats: ...


def as_trained(
    model: LinkModel, rng: np.random.Generator
) -> list[tuple[Scores, HoldOut]]:
    """The fold of a model from which no link could be held out."""
    return [(model, training_pairs(model.graph, rng))]


def calibrate(
    folds: Sequence[tuple[Scores, HoldOut]], *, counts: bool = False
) -> Calibration:
    """The map from h, which may be `counts`, to log-odds. Each of the `folds` is a
    model, and pairs that it has not seen, `with_negatives`."""
    h = np.concatenate([past.h_of(held.pairs) for past, held in folds])
    is_link = np.concatenate([held.pairs.is_link for _, held in folds])
    if counts:
        return Calibration.of_counts(h, is_link)
    # A relation's only self-loop may be held out, and then has no score to speak of.
    return Calibration.fit(h[h != NO_LOOP], is_link[h != NO_LOOP])


class _Sample(NamedTuple):
    """Pairs: the calibrator's inputs, whether they are held-out links, their inverse
    sampling rate, and whether they are suggestions."""

    inputs: Floats
    is_hit: Mask
    weight: Floats
    is_top: Mask


def calibrate_suggestions(
    folds: Iterable[tuple[LinkModel, LinkTable]],
    n_folds: int,
    rng: np.random.Generator,
    learnt: LinkTable | None = None,
) -> Calibrators:
    """Each of the `folds` is a calibrated model, and links that its graph lacks.

    If that lacks some more, which the model has `learnt` from, the others stand in for
    them.
    """
    found: list[list[_Sample]] = [[], []]
    for model, links in folds:
        graph, n_hidden = model.graph, len(links) + len(learnt or ())
        # The links of a log are those that came next, and not a share of the missing.
        share = None if graph.timed else n_hidden / (n_hidden + len(graph.triples))
        n_queries = _n_queries(graph, share) // n_folds
        for relation, rate, part in _relations(graph, links, rng):
            hidden = [
                graph.matrix_of(t if relation is None else t[t.relations == relation])
                for t in (links, learnt or links[:0])
            ]
            for role in range(2 - graph.symmetric):
                sample = _suggest(model, role, relation, hidden, part * n_queries, rng)
                sample.weight[sample.is_hit] *= n_hidden / max(len(links), 1)
                found[role].append(sample._replace(weight=sample.weight / rate))
    fitted = []
    for parts in filter(None, found):
        inputs, is_hit, weight, is_top = map(np.concatenate, zip(*parts, strict=True))
        fitted.append(ProbabilityCalibrator.fit(inputs, is_hit, weight, share, is_top))
    return fitted[0], fitted[-1]


def _n_queries(graph: Graph, hidden_share: float | None) -> int:
    n = _N_QUERIES[graph.typed]
    if hidden_share and not graph.typed:
        n = ceil(n * max(1, _AMPLE_SHARE / hidden_share))
    return min(n, max(100, _MAX_SCORES // max(graph.shape)))


def _relations(
    graph: Graph, links: LinkTable, rng: np.random.Generator
) -> list[tuple[int | None, float, float]]:
    """Those to ask about, each with its probability of that, and its share of the
    queries. Both go by its held-out `links`."""
    if not graph.typed:
        return [(None, 1.0, 1.0)]
    odds = 1 + np.bincount(links.relations, minlength=len(graph.relations))
    rate = np.minimum(1, _N_RELATIONS * odds / odds.sum() + (len(odds) <= _N_RELATIONS))
    drawn = np.flatnonzero(rng.random(len(odds)) < rate).tolist()
    return [(r, rate[r], odds[r] / odds[drawn].sum()) for r in drawn]


def _suggest(
    model: LinkModel,
    role: int,
    relation: int | None,
    hidden: list[sparse.csr_array],
    n_queries: float,
    rng: np.random.Generator,
) -> _Sample:
    """For some nodes in `role`. `hidden` are the links to find, and those to skip."""
    graph, (wanted, skipped) = model.graph, (m.T.tocsr() if role else m for m in hidden)
    # Nodes that have a held-out link tell most, so they are oversampled.
    has_one, drawn, inverse_rates = np.diff(wanted.indptr) > 0, [], []
    for kind, share in ((has_one, 0.7), (~has_one, 0.3)):
        pool = np.flatnonzero(kind & graph.linked[role])
        size = min(len(pool), ceil(share * n_queries))
        drawn.append(rng.choice(pool, size, replace=False))
        inverse_rates.append(np.full(size, len(pool) / max(size, 1)))
    queries, others = np.concatenate(drawn), graph.nodes[1 - role]
    # A node whose links are all missing is unknown, and so is no candidate.
    if graph.linked[1 - role].mean() < 0.999:
        others = NodeIndex(others.ids[graph.linked[1 - role]])
    request = Request(role, graph.nodes[role].ids[queries], others, relation=relation)
    rows = graph.nodes[1 - role].find(others.ids)
    wanted, skipped = wanted[queries][:, rows], skipped[queries][:, rows]
    found = model.top(request, ProbabilityCalibrator.depth)
    i, j, h = (column[Lookup(skipped)(*found[:2]) == 0] for column in found)
    taken = (
        request.excluded(graph)
        + skipped
        + adjacency_matrix(i, j, wanted.shape, symmetric=False)
    )
    # Below the suggestions come all the other held-out links, and a sample of the rest.
    sample = rng.choice(len(rows), min(len(rows), _N_RANDOM), replace=False)
    node, place = np.nonzero(~(taken + wanted)[:, sample].toarray())
    below = np.hstack([(wanted > taken).nonzero(), (node, sample[place])])
    every, other = np.hstack([(i, j), below])
    weight = np.concatenate(inverse_rates)[every]
    weight[len(every) - len(node) :] *= len(rows) / len(sample)
    scores = np.r_[h, model.scores(request, *below)]
    inputs = model.calibrator_inputs(request, (i, j, h), every, scores)
    return _Sample(
        inputs,
        Lookup(wanted)(every, other) != 0,
        weight,
        np.arange(len(every)) < len(i),
    )
