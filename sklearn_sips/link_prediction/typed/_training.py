"""Fitting a LinkPredictor on typed links: find rules, hide and describe, classify."""

import warnings
from dataclasses import dataclass, replace
from itertools import product
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.parallel import delayed
from tqdm import tqdm

from ..._calibration import IDENTITY, Calibration
from ..._parallel import run_tasks
from ..._validation import draw_seed, is_auto, resolved
from ...embedding import fit_typed_input
from ...features import PreparedGraph
from ...graph import EdgeList, Graph, Mask, Rows, hide_triples, positions_by_value
from ...neighborhood import PathRules
from ...persistence import shallow_copy
from ...serving import (
    NO_NEW_DATA,
    Request,
    calibrate_typed,
    labelled_triples,
    with_model,
)
from .._ranker import MIN_EXAMPLES, Ranker
from ._features import COLUMNS, Query, TypedFeatures, as_table, sampling_rate
from ._fitted import FittedTypedPredictor

# The most links hidden at once, and the number that "auto" repeats come near.
_MAX_HIDDEN, _ENOUGH_HIDDEN, _MAX_REPEATS = 8000, 3000, 4
# The share of the queries that are described again without the embedding, so that the
# classifier can serve nodes that have no vector.
_WITHOUT_VECTORS = 0.3
# The share of the first repeat's links that calibrate, and are not learnt from.
_CALIBRATION_SHARE, _MAX_FOR_CALIBRATION = 0.4, 600
# With times, links decay with a half-life of this share of the log.
_HALF_LIFE = 1 / 4


@dataclass(frozen=True)
class _Repeat:
    """The `features` of a graph without some links, and the examples among those."""

    features: TypedFeatures
    table: NDArray[np.float32]
    is_link: Mask
    weight: NDArray[Any]


def fit_typed_predictor(
    given: Any,
    prepared: PreparedGraph,
    edges: EdgeList,
    embedding: Any,
    classifier: Any,
    rng: np.random.Generator,
) -> FittedTypedPredictor:
    """`given` are the parameters; `embedding` and `classifier` are unfitted."""
    graph = prepared.graph
    if embedding is None and any(prepared.feature_maps):
        raise ValueError(
            "With typed links, only the embedding reads features. Do not drop it, or "
            "leave them out."
        )
    if graph.events is not None:
        graph = replace(graph, half_life=_HALF_LIFE * graph.time_span)
    assert graph.typed is not None
    links, prepared = graph.typed.triples, replace(prepared, graph=graph)
    usable = ~links.is_parallel(graph.bipartite) | given.parallel_links
    fraction = given.hidden_fraction
    if usable.sum() * fraction < MIN_EXAMPLES <= len(links) * fraction:
        warnings.warn(
            f"With parallel_links=False, only {usable.sum()} of the {len(links)} links "
            "can be learnt from: the others share their two nodes with another link.",
            stacklevel=5,
        )
    if graph.events and resolved(given.n_repeats, 1) > 1:
        warnings.warn(
            "n_repeats has no effect on typed links with times: the latest links are "
            "hidden once.",
            stacklevel=5,
        )
    size = min(ceil(fraction * len(links)), _MAX_HIDDEN)
    n_repeats = resolved(
        given.n_repeats, min(_MAX_REPEATS, ceil(_ENOUGH_HIDDEN / size))
    )
    hidden, free = [], usable.copy()
    for _ in range(1 if graph.events else n_repeats):
        hidden.append(hide_triples(links, size, rng, free))
        free &= ~hidden[-1]
    held = hidden[0] & (
        rng.random(len(links)) < min(_CALIBRATION_SHARE, _MAX_FOR_CALIBRATION / size)
    )
    with tqdm(total=len(hidden) + 2, unit="step", disable=not given.verbose) as bar:
        # Rules are a few numbers each, but must not have seen the examples either.
        rest = graph.without_triples(np.any(hidden, axis=0))
        assert rest.typed is not None
        rules = PathRules.fit(rest.steps, usable[~np.any(hidden, axis=0)], rng)
        bar.update()
        tasks = [
            delayed(_examples)(
                prepared,
                rules,
                embedding,
                mask,
                mask & ~held,
                given.n_candidates,
                draw_seed(rng),
            )
            for mask in hidden
        ]
        repeats = run_tasks(tasks, given.n_jobs, bar)
        ranker, first = _ranker(classifier, repeats, rng), repeats[0].features
        model = FittedTypedPredictor(
            first.graph,
            rules,
            embedding and with_model(embedding, first.embedding),
            ranker,
            given.n_candidates,
            resolved(given.link_share, graph.link_share),
            IDENTITY,
            (None, None),
        )
        if hidden[0].any():
            held = held if held.sum() >= 5 else hidden[0]
            pairs = labelled_triples(graph, held, rng)
            calibration = Calibration.fit(model.h(pairs, NO_NEW_DATA), pairs.is_link)
            calibrators = calibrate_typed(model, graph, hidden[0], rng, held)
            model = replace(model, calibration=calibration, calibrators=calibrators)
        if embedding is not None:  # It goes on from the first repeat, with all links.
            embedding = with_model(
                embedding,
                fit_typed_input(
                    _quiet(embedding, graph), prepared, first.embedding, edges
                ),
            )
        bar.update()
    return replace(model, graph=graph, embedding=embedding)


def _quiet(embedding: Any, graph: Graph, **changes: Any) -> Any:
    if graph.events and is_auto(embedding.half_life):
        changes["half_life"] = graph.events.time.as_given(graph.half_life)
    return shallow_copy(embedding, verbose=0, **changes)


def _examples(
    prepared: PreparedGraph,
    rules: PathRules,
    embedding: Any,
    hidden: Mask,
    used: Mask,
    size: int,
    seed: int,
) -> _Repeat:
    """Ask from both ends for the `used` ones of the `hidden` links."""
    graph, rng, model = prepared.graph, np.random.default_rng(seed), None
    assert graph.typed is not None
    rest, links = graph.without_triples(hidden), graph.typed.triples
    if embedding is not None:
        changes = {} if embedding.early_stopping else {"validation_fraction": 0.0}
        own = _quiet(embedding, graph, random_state=seed, **changes)
        model = fit_typed_input(own, replace(prepared, graph=rest))
    features, found = TypedFeatures(rest, rules, model), []
    without_vectors, rows = TypedFeatures(rest, rules), np.flatnonzero(hidden)
    weight = links.sample_weight / links.sample_weight.mean()
    by_relation = positions_by_value(links.relation[rows])
    for (relation, at), role in product(by_relation, (0, 1)):
        own, other = (links.source, links.target)[:: 1 - 2 * role]
        # Each query node's hidden links.
        lists = [rows[at[i]] for _, i in positions_by_value(own[rows[at]])]
        lists = [i for i in lists if used[i].any()]
        again = [i for i in lists if rng.random() < _WITHOUT_VECTORS * bool(model)]
        for reader, some in ((features, lists), (without_vectors, again)):
            if not some:
                continue
            ids = graph.nodes[role].ids[[own[i[0]] for i in some]]
            request = Request(role, ids, graph.nodes[1 - role], relation=relation)
            for i, query in zip(some, reader.queries(request, size), strict=True):
                table, is_link = _sample(query, other[i], used[i], rng)
                found.append((table, is_link, np.full(len(table), weight[i].mean())))
    none = np.empty((0, len(COLUMNS)), np.float32), np.empty(0, bool), np.empty(0)
    return _Repeat(features, *map(np.concatenate, zip(none, *found, strict=True)))


def _sample(
    query: Query, hidden: Rows, used: Mask, rng: np.random.Generator
) -> tuple[NDArray[np.float32], Mask]:
    """The features and labels of the `used` ones of a query's `hidden` partners, and
    of a sample of its non-links."""
    is_link = np.isin(query.chosen, hidden[used])
    is_non_link = query.free[query.chosen] & ~np.isin(query.chosen, hidden)
    rate = sampling_rate(query.table[:, COLUMNS.index("first_rank")])
    kept = is_link | (is_non_link & (rng.random(len(rate)) < rate))
    return query.table[kept], is_link[kept]


def _ranker(
    classifier: Any, repeats: list[_Repeat], rng: np.random.Generator
) -> Ranker:
    table = as_table([repeat.table for repeat in repeats])
    is_link = np.concatenate([repeat.is_link for repeat in repeats])
    weight = np.concatenate([repeat.weight for repeat in repeats])
    return Ranker.fit_uncalibrated(classifier, table, is_link, weight, rng)
