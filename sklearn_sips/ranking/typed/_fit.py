"""Fitting a ranker of typed links: find rules, hide and describe, classify."""

import warnings
from dataclasses import dataclass, replace
from itertools import product
from math import ceil

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import delayed
from tqdm import tqdm

from ...features import PreparedGraph
from ...graph import Graph, LinkTable, pair_keys, positions_by_value
from ...neighborhood import PathRules
from ...serving import Request, VectorModel
from ...utils._parallel import run_tasks
from ...utils._typing import Mask, Rows
from ...utils._validation import draw_seed, resolved
from ...validation import (
    MIN_HELD_OUT,
    HoldOut,
    calibrate,
    calibrate_suggestions,
    hold_out,
)
from .._embedder import Embed, Embedder
from .._parameters import RankerParameters
from .._ranker import MIN_EXAMPLES, Ranker
from .._shortlist import shortlist_size
from ._features import COLUMNS, Mixture, Query, TypedFeatures, as_table
from ._model import TypedPredictor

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
    """The `embedding` of a graph without some links, and the examples among those."""

    embedding: VectorModel | None
    table: NDArray[np.float32]
    is_link: Mask
    weight: np.ndarray


def fit_typed(
    given: RankerParameters,
    data: PreparedGraph,
    classifier: BaseEstimator,
    embedder: Embedder | None,
    rng: np.random.Generator,
    bar: tqdm,
) -> TypedPredictor:
    if embedder is None and any(data.feature_maps):
        raise ValueError(
            "With typed links, only the embedding reads features. Do not drop it, or "
            "leave them out."
        )
    graph = replace(data.graph, half_life=_HALF_LIFE * data.graph.time_span or None)
    links = graph.triples
    keys = pair_keys(*graph.triples.ends, symmetric=not graph.bipartite)
    usable = ~pd.Index(keys).duplicated(keep=False) | given.parallel_links
    repeats = _hold_outs(given, graph, usable, rng)
    first = repeats[0]
    is_hidden = np.any([links.isin(h.links, False) for h in repeats], axis=0)
    rate = min(_CALIBRATION_SHARE, _MAX_FOR_CALIBRATION / max(len(first.links), 1))
    kept_back = first.links[rng.random(len(first.links)) < rate]
    bar.reset(len(repeats) + 2)
    # Rules are a few numbers each, but must not have seen the examples either.
    rules = PathRules.fit(
        graph.without(np.flatnonzero(is_hidden)).steps, usable[~is_hidden], rng
    )
    bar.update()
    features = TypedFeatures(graph, rules, Mixture())
    size = shortlist_size(given.n_candidates, graph, data.feature_maps)
    embed = embedder and embedder.like(None)
    tasks = [
        delayed(_examples)(features, embed, held, kept_back, size, draw_seed(rng))
        for held in repeats
    ]
    parts = run_tasks(tasks, given.n_jobs, bar)
    table = as_table([part.table for part in parts])
    is_link = np.concatenate([part.is_link for part in parts])
    weight = np.concatenate([part.weight for part in parts])
    model = TypedPredictor(
        graph=first.rest,
        feature_maps=data.feature_maps,
        ranker=Ranker.fit_uncalibrated(classifier, table, is_link, weight, rng),
        link_share=resolved(given.link_share, graph.link_share),
        embedding=(embedding := parts[0].embedding),
        rules=rules,
        mixture=features.mixture,
        n_candidates=size,
    )
    if len(first.links):
        held = kept_back if len(kept_back) >= MIN_HELD_OUT else first.links
        labelled = HoldOut(first.rest, held).with_negatives(graph, rng)
        learnt = first.links[~first.links.isin(held, False)]
        calibrators = calibrate_suggestions([(model, held)], 1, rng, learnt)
        model = replace(
            model, calibration=calibrate([(model, labelled)]), calibrators=calibrators
        )
    if embedder is not None and embedding is not None:
        embedding = embedder.extended(embedding, graph, rng)
    bar.update()
    return replace(model, graph=graph, embedding=embedding)


def _hold_outs(
    given: RankerParameters, graph: Graph, usable: Mask, rng: np.random.Generator
) -> list[HoldOut]:
    """At least one, of the `usable` links."""
    n_links, fraction = len(usable), given.hidden_fraction
    if usable.sum() * fraction < MIN_EXAMPLES <= n_links * fraction:
        warnings.warn(
            f"With parallel_links=False, only {usable.sum()} of the {n_links} links "
            "can be learnt from: the others share their two nodes with another link.",
            stacklevel=5,
        )
    if graph.timed and resolved(given.n_repeats, 1) > 1:
        warnings.warn(
            "n_repeats has no effect on typed links with times: the latest links are "
            "hidden once.",
            stacklevel=5,
        )
    size = min(ceil(fraction * n_links), _MAX_HIDDEN)
    n_repeats = resolved(
        given.n_repeats, min(_MAX_REPEATS, ceil(_ENOUGH_HIDDEN / size))
    )
    found = hold_out(graph, "link", size, n_repeats, rng, allowed=(usable, usable[:0]))
    return found or [HoldOut(graph, graph.triples[:0])]


def _examples(
    whole: TypedFeatures,
    embed: Embed | None,
    held: HoldOut,
    kept_back: LinkTable,
    size: int,
    seed: int,
) -> _Repeat:
    """Ask from both ends for the `held` links, but for those that are `kept_back`."""
    graph, links, rng = held.rest, held.links, np.random.default_rng(seed)
    model, plain, found = embed and embed(graph, seed), replace(whole, graph=graph), []
    features, used = replace(plain, embedding=model), ~links.isin(kept_back, False)
    weight = links.sample_weight / whole.graph.triples.sample_weight.mean()
    for (relation, at), role in product(positions_by_value(links.relations), (0, 1)):
        own, other = links.ends[:: 1 - 2 * role]
        # Each query node's hidden links.
        lists = [at[i] for _, i in positions_by_value(own[at]) if used[at[i]].any()]
        again = [i for i in lists if rng.random() < _WITHOUT_VECTORS * bool(model)]
        for reader, some in ((features, lists), (plain, again)):
            if not some:
                continue
            ids = graph.nodes[role].ids[[own[i[0]] for i in some]]
            request = Request(role, ids, graph.nodes[1 - role], relation=relation)
            for i, query in zip(some, reader.queries(request, size), strict=True):
                table, is_link = _sample(query, other[i], used[i], whole.mixture, rng)
                found.append((table, is_link, np.full(len(table), weight[i].mean())))
    none = np.empty((0, len(COLUMNS)), np.float32), np.empty(0, bool), np.empty(0)
    return _Repeat(model, *map(np.concatenate, zip(none, *found, strict=True)))


def _sample(
    query: Query, hidden: Rows, used: Mask, mixture: Mixture, rng: np.random.Generator
) -> tuple[NDArray[np.float32], Mask]:
    """The features and labels of the `used` ones of a query's `hidden` partners, and
    of a sample of its non-links."""
    is_link = np.isin(query.chosen, hidden[used])
    is_non_link = query.free[query.chosen] & ~np.isin(query.chosen, hidden)
    rate = mixture.sampling_rate(query.table[:, COLUMNS.index("first_rank")])
    kept = is_link | (is_non_link & (rng.random(len(rate)) < rate))
    return query.table[kept], is_link[kept]
