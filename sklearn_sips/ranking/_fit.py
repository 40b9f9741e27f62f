"""The steps of fitting a ranker: hide and describe, classify, calibrate."""

import warnings
from dataclasses import replace
from math import ceil

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.parallel import delayed
from tqdm import tqdm

from ..features import FeatureMaps, PreparedGraph
from ..graph import Graph
from ..neighborhood import announce_compiling, feature_set_for
from ..utils._parallel import run_tasks
from ..utils._validation import as_generator, draw_seed, resolved
from ..validation import HoldOut, hold_out, new_sessions
from ._calibrator import fit_calibrator
from ._embedder import Embedder
from ._examples import ENOUGH_LINKS, Examples, auto_repeats, make_examples
from ._model import Predictor, RankingModel
from ._parameters import RankerParameters
from ._ranker import LatestLinks, Ranker
from ._shortlist import shortlist_size
from .pair_features._activity import Activity
from .pair_features._group import Inputs
from .pair_features._table import GROUPS, PairFeatures
from .typed._fit import fit_typed

# The smoothed cosines need a pass over the whole graph after loading and after every
# update. They add about .003 to the NDCG, so only graphs up to this size pay for them.
_MAX_SMOOTHED_LINKS = 100_000
# A teacher learns from this many links. More would make it a little better, and slower.
_TEACHERS_LINKS = 8000
# The most events hidden at once. The features would age over a longer period.
_MOST_EVENTS = 30_000
# If under this share of a period's links are of earlier sources, periods teach nothing.
_FEW_RETURN = 0.02


def fit_ranker(
    given: RankerParameters,
    data: PreparedGraph,
    classifier: BaseEstimator,
    embedder: Embedder | None,
    rng: np.random.Generator,
    *,
    weighted: bool,
    teaches: bool = False,
) -> RankingModel:
    """`classifier` is unfitted. The data are `weighted` if they came with weights.

    One that `teaches` need only rank, and quickly: it has no probabilities of
    suggestions, and no smoothed cosines.
    """
    if given.verbose:
        announce_compiling()
    with tqdm(unit="step", disable=not given.verbose) as bar:
        if data.graph.typed:
            return fit_typed(given, data, classifier, embedder, rng, bar)
        if not given.parallel_links:
            warnings.warn(
                "parallel_links means nothing without relations.", stacklevel=3
            )
        graph = data.graph
        weighted |= bool(np.ptp(graph.links.weight))
        spec = feature_set_for(graph, any(data.feature_maps))
        inputs = Inputs(graph, spec, weighted, data.feature_maps)
        groups = (kind.fit(data, embedder is not None, rng) for kind in GROUPS)
        features = PairFeatures(inputs, tuple(filter(None, groups)))
        return _fit_untyped(given, features, classifier, embedder, rng, bar, teaches)


def _fit_untyped(
    given: RankerParameters,
    features: PairFeatures,
    classifier: BaseEstimator,
    embedder: Embedder | None,
    rng: np.random.Generator,
    bar: tqdm,
    teaches: bool,
) -> Predictor:
    inputs, graph = features.inputs, features.inputs.graph
    repeats, latest = _hold_outs(given, graph, inputs.feature_maps, rng)
    bar.reset(len(repeats) + len(latest) + 2)
    embedding = embed = None
    if embedder is not None:
        # With times, nothing that an example's features rest on may be later.
        embedding = embedder.fit(repeats[0][0].rest if graph.timed else graph)
        embed = embedder.like(embedding)
        embedding = (
            embedder.extended(embedding, graph, rng) if graph.timed else embedding
        )
    bar.update()
    names = read = features.on(graph, embedding).all_names()
    if given.classifier is None:
        read = _default_columns(
            names, not teaches and len(graph.links) <= _MAX_SMOOTHED_LINKS
        )
    features = replace(features, names=read)
    n_links = _TEACHERS_LINKS if teaches else ENOUGH_LINKS
    size = shortlist_size(given.n_candidates, graph, inputs.feature_maps)
    tasks = [
        delayed(make_examples)(features, embed, held, size, n_links, draw_seed(rng))
        for held in repeats + [[held] for held in latest]
    ]
    parts = run_tasks(tasks, given.n_jobs, bar)
    examples = Examples.join(parts[: len(repeats)])
    ranker = Ranker.fit(clone(classifier), examples, rng)
    if latest:
        second = Ranker.fit(classifier, Examples.join(parts[len(repeats) :]), rng)
        ranker = _with_latest(ranker, second, features, repeats[-1][0])
    model = Predictor(
        graph=graph,
        feature_maps=inputs.feature_maps,
        ranker=ranker.over(list(names)),
        link_share=resolved(given.link_share, graph.link_share),
        embedding=embedding,
        spec=inputs.spec,
        weighted=inputs.weighted,
        groups=features.groups,
        names=names,
    )
    if teaches:
        return model
    calibrator = fit_calibrator(model, ranker, examples, len(repeats), rng)
    bar.update()
    return replace(model, calibrators=(calibrator, calibrator))


def _with_latest(
    of_periods: Ranker, latest: Ranker, features: PairFeatures, period: HoldOut
) -> Ranker:
    if latest.classifier is None:
        return of_periods
    if period.rest.linked[0][period.links.source].mean() < _FEW_RETURN:
        return latest
    activity = next(group for group in features.bound if isinstance(group, Activity))
    return replace(of_periods, latest=LatestLinks.of(latest, activity))


def _default_columns(names: tuple[str, ...], smoothed: bool) -> tuple[str, ...]:
    """Those that the default classifier reads: none is in the unit of the weights."""
    unread = "strength_", *["embedding_cosine_"] * (not smoothed)
    return tuple(name for name in names if not name.startswith(unread))


def _hold_outs(
    given: RankerParameters, graph: Graph, maps: FeatureMaps, rng: np.random.Generator
) -> tuple[list[list[HoldOut]], list[HoldOut]]:
    """Those of each repeat and, with a clock, those of the sources' latest links."""
    n_links, with_nodes = len(graph.links), (maps[0] is not None, maps[1] is not None)
    n_repeats = auto_repeats(n_links, given.hidden_fraction, any(with_nodes))
    n_repeats = resolved(given.n_repeats, n_repeats)
    size = given.hidden_fraction * n_links
    if not graph.timed:
        return [
            [h]
            for h in hold_out(
                graph, "link", size, n_repeats, rng, with_nodes=with_nodes
            )
        ], []
    if not np.ptp(graph.link_events[1]):
        raise ValueError(
            "All links have the same time, so none is later. Drop the time column."
        )
    size = min(size, _MOST_EVENTS)
    if not graph.has_clock and (
        found := hold_out(graph, "next event", size, n_repeats, rng)
    ):
        return [[held] for held in found], []
    periods = hold_out(graph, "period", size, n_repeats, rng)
    repeats = [
        [held] if graph.symmetric else new_sessions(held, rng) for held in periods
    ]
    if not graph.has_clock:
        return repeats, []
    own, n_latest = as_generator(draw_seed(rng)), ceil(len(repeats) / 2)
    latest = hold_out(graph, "last link", _MOST_EVENTS // len(repeats), n_latest, own)
    if graph.symmetric:  # For its other end, such a link is any one of its links.
        latest += hold_out(graph, "link", size, n_latest, own)
    return repeats, latest
