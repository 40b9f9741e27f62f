"""Calibrating a model of typed links, on links that were held out of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    Lookup,
    Mask,
    Rows,
    adjacency_matrix,
    with_corrupted_targets,
)
from ._probability import DEPTH, ProbabilityCalibrator
from ._request import Request
from ._top_k import largest_columns
from ._typed import TypedModel

# The queries that a calibrator learns from, and the most relations among them.
_N_QUERIES, _N_RELATIONS, _N_RANDOM = 600, 40, 32


def labelled_triples(graph: Graph, chosen: Mask, rng: np.random.Generator) -> EdgeList:
    """The `chosen` links, and a copy of each with another target."""
    assert graph.typed is not None
    links = graph.typed.triples
    relation = IdColumn(links.relation[chosen], graph.relations.ids)[:]
    pairs = graph.pairs(links.source[chosen], links.target[chosen])
    try:
        return with_corrupted_targets(graph, replace(pairs, relation=relation), rng)
    except ValueError:  # Every pair is a link.
        return replace(pairs, relation=relation)


def calibrate_typed(
    model: TypedModel,
    graph: Graph,
    hidden: Mask,
    rng: np.random.Generator,
    held: Mask | None = None,
) -> tuple[ProbabilityCalibrator | None, ProbabilityCalibrator | None]:
    """For either role, from a `model` of `graph` without the `hidden` triples.

    If it has learnt from some of those, the `held` ones are the others, and stand in
    for all.
    """
    assert graph.typed is not None
    share = None if graph.events else hidden.mean()
    known, scale = model.graph, 1.0
    if held is not None:
        known, scale, hidden = (
            graph.without_triples(held),
            hidden.sum() / held.sum(),
            held,
        )
    links, n_relations, fitted = graph.typed.triples, len(graph.relations), []
    n_hidden = np.bincount(links.relation[hidden], minlength=n_relations)
    # Relations with many hidden links are drawn most, and weighed back.
    rate = np.minimum(1, _N_RELATIONS * (n_hidden + 1) / (n_hidden + 1).sum())
    rate = rate if n_relations > _N_RELATIONS else np.ones(n_relations)
    drawn = np.flatnonzero(rng.random(n_relations) < rate)
    for role in (0, 1):
        parts = []
        for relation in drawn.tolist():
            own = hidden & (links.relation == relation)
            ends = (links.source[own], links.target[own])[:: 1 - 2 * role]
            size = _N_QUERIES * (n_hidden[relation] + 1) // (n_hidden[drawn] + 1).sum()
            *part, weight = _suggest(
                model, known, relation, role, ends, int(size) + 2, rng
            )
            parts.append((*part, weight / rate[relation]))
        inputs, is_hit, is_top, weight = map(np.concatenate, zip(*parts, strict=True))
        weight[is_hit] *= scale
        fitted.append(ProbabilityCalibrator.fit(inputs, is_hit, weight, share, is_top))
    return fitted[0], fitted[1]


def _suggest(
    model: TypedModel,
    known: Graph,
    relation: int,
    role: int,
    hidden: tuple[Rows, ...],
    size: int,
    rng: np.random.Generator,
) -> tuple[Any, ...]:
    """The suggestions and some random candidates of `size` nodes that have a `hidden`
    link, and of as many others: inputs, hits, the suggestions, and inverse rates.
    The links of `known` are left out."""
    graph, shape = model.graph, model.graph.shape[:: 1 - 2 * role]
    wanted = adjacency_matrix(
        hidden[0], hidden[1], (shape[0], shape[1]), symmetric=False
    )
    has_one = np.diff(wanted.indptr) > 0
    pools = [np.flatnonzero(graph.linked[role] & m) for m in (has_one, ~has_one)]
    drawn = [rng.permutation(pool)[:size] for pool in pools]
    queries, others = np.concatenate(drawn), graph.nodes[1 - role]
    rates = [
        np.full(len(d), len(p) / max(len(d), 1))
        for d, p in zip(drawn, pools, strict=True)
    ]
    request = Request(role, graph.nodes[role].ids[queries], others, relation=relation)
    excluded, wanted, found = request.excluded(known), wanted[queries], []
    sample = rng.permutation(len(others))[:_N_RANDOM]
    for chunk, scores in model.blocks(request):
        scores[excluded[chunk].nonzero()] = -np.inf
        # A suggestion or a hidden link weighs 1, and a drawn pair more.
        weight, is_top = (
            np.zeros(scores.shape, np.float32),
            np.zeros(scores.shape, bool),
        )
        weight[:, sample] = len(others) / len(sample)
        np.put_along_axis(is_top, largest_columns(scores, DEPTH), True, 1)
        weight[is_top] = weight[wanted[chunk].nonzero()] = 1
        at = np.nonzero((weight > 0) & (scores > -np.inf))
        found.append((at[0] + chunk.start, at[1], scores[at], is_top[at], weight[at]))
    node, other, h, top, weight = map(np.concatenate, zip(*found, strict=True))
    return (
        model.calibrator_inputs(request, (node[top], other[top], h[top]), node, h),
        Lookup(wanted)(node, other) != 0,
        top,
        weight * np.concatenate(rates)[node],
    )
