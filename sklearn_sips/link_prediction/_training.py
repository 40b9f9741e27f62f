"""The steps of fitting a LinkPredictor: check, hide and describe, classify, refit."""

import warnings
from dataclasses import KW_ONLY, dataclass, fields, replace
from math import ceil
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.parallel import delayed
from tqdm import tqdm

from .._parallel import run_tasks
from .._validation import (
    as_generator,
    bad_parameter,
    check_choice,
    check_count,
    check_number,
    check_verbose,
    draw_seed,
    resolved,
)
from ..embedding import (
    BaseEmbedding,
    IPDSEmbedding,
    Refit,
    SIPSEmbedding,
    check_parameters,
    fit_prepared,
)
from ..features import (
    GraphParameters,
    PreparedGraph,
    check_graph_parameters,
    graph_type_of,
)
from ..graph import (
    EdgeList,
    HoldOut,
    choose_hidden,
    latest_events,
    latest_periods,
    new_sessions,
)
from ..neighborhood import announce_compiling, feature_set_for
from ..persistence import shallow_copy
from ..serving import with_model
from ._calibrator import fit_calibrator
from ._examples import ENOUGH_LINKS, Examples, auto_repeats, make_examples
from ._fitted import FittedPredictor
from ._latest import LatestLinks, latest_hold_outs
from ._ranker import Ranker, default_classifier, takes_weights
from .pair_features import PairFeatures, UnitFeatures
from .typed import fit_typed_predictor

# The smoothed cosines need a pass over the whole graph after loading and after every
# update. They add about .003 to the NDCG, so only graphs up to this size pay for them.
_MAX_SMOOTHED_LINKS = 100_000
# If under this share of a period's links are of earlier sources, periods teach nothing.
_FEW_RETURN = 0.02
_OWNED = [f.name for f in fields(GraphParameters) if f.name != "handle_unknown"]


@dataclass(eq=False, repr=False)
class PredictorParameters(GraphParameters):
    embedding: Any = None
    _: KW_ONLY
    classifier: Any = None
    hidden_fraction: float = 0.1
    n_repeats: str | int = "auto"
    link_share: str | float = "auto"
    n_candidates: int = 100
    parallel_links: bool = True
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0


def fit_predictor(predictor: PredictorParameters, edges: EdgeList) -> Any:
    check_graph_parameters(predictor)
    check_count("n_repeats", predictor.n_repeats, auto=True)
    check_count("n_candidates", predictor.n_candidates)
    check_number("hidden_fraction", predictor.hidden_fraction, "(0, 1)")
    check_number("link_share", predictor.link_share, "(0, 1)", auto=True)
    check_verbose(predictor.verbose)
    check_choice("parallel_links", predictor.parallel_links, (True, False))
    if predictor.verbose:
        announce_compiling()
    rng = as_generator(predictor.random_state)
    predictor = shallow_copy(predictor, graph_type=graph_type_of(predictor, edges))
    if edges.relation is not None:
        return _fit_typed(predictor, edges, rng)
    if not predictor.parallel_links:
        warnings.warn("parallel_links means nothing without relations.", stacklevel=3)
    embedding = _embedding(predictor, edges, rng)
    classifier = _classifier(predictor.classifier, edges, rng)
    prepared = PreparedGraph.of(predictor, edges)
    whole = _pair_features(prepared, edges.weight is not None, rng)

    graph, hold_outs = whole.graph, _hold_outs(predictor, whole, rng)
    n_repeats = len(hold_outs)
    if graph.events is not None and graph.events.has_clock:
        fraction = min(predictor.hidden_fraction, ENOUGH_LINKS / len(graph.links))
        sizes = fraction, ENOUGH_LINKS // n_repeats, ceil(n_repeats / 2)
        own = as_generator(draw_seed(rng))
        hold_outs += [[held] for held in latest_hold_outs(graph, *sizes, own)]
    with tqdm(
        total=len(hold_outs) + 2, unit="step", disable=not predictor.verbose
    ) as bar:
        model = embed = None
        if embedding is not None:
            # With times, nothing that an example's features rest on may be later.
            first = (
                replace(prepared, graph=hold_outs[0][0].rest)
                if graph.events
                else prepared
            )
            model = fit_prepared(embedding, first)
            embed = Refit.of(with_model(embedding, model), prepared)
            if graph.events and model.settings.encoder == "spectral":
                model = embed(graph, draw_seed(rng))
            elif graph.events:
                model = fit_prepared(embedding, prepared)
            embedding = with_model(embedding, model)
        bar.update()
        fitted = replace(whole, embedding=model)
        names = read = fitted.all_names()
        if predictor.classifier is None:
            read = _default_columns(names, len(graph.links))
        whole = replace(whole, spec=replace(whole.spec, names=read))
        tasks = [
            delayed(make_examples)(
                whole, embed, hold_out, predictor.n_candidates, draw_seed(rng)
            )
            for hold_out in hold_outs
        ]
        parts = run_tasks(tasks, predictor.n_jobs, bar)
        examples = Examples.join(parts[:n_repeats])
        ranker = Ranker.fit(clone(classifier), examples, rng)
        if parts[n_repeats:]:
            latest = Ranker.fit(classifier, Examples.join(parts[n_repeats:]), rng)
            ranker = _with_latest(ranker, latest, whole, hold_outs[n_repeats - 1][0])
        whole = replace(whole, spec=replace(whole.spec, names=names), embedding=model)
        share = resolved(predictor.link_share, graph.link_share)
        result = FittedPredictor(
            whole, embedding, ranker.over(list(names)), share, None
        )
        calibrator = fit_calibrator(result, ranker, examples, n_repeats, rng)
        bar.update()
    return replace(result, calibrator=calibrator)


def _with_latest(
    of_periods: Ranker, latest: Ranker, whole: PairFeatures, period: HoldOut
) -> Ranker:
    if latest.classifier is None:
        return of_periods
    if period.rest.linked[0][period.links.source].mean() < _FEW_RETURN:
        return latest
    mixed = LatestLinks.of(latest, whole.graph, whole.spec.half_lives)
    return replace(of_periods, latest=mixed)


def _fit_typed(
    predictor: PredictorParameters, edges: EdgeList, rng: np.random.Generator
) -> Any:
    """Typed links have more columns, and so more trees."""
    given = predictor.classifier
    if given is None:
        given = default_classifier().set_params(
            max_iter=200, learning_rate=0.06, max_leaf_nodes=24
        )
    parts = _embedding(predictor, edges, rng), _classifier(given, edges, rng)
    return fit_typed_predictor(
        predictor, PreparedGraph.of(predictor, edges), edges, *parts, rng
    )


def _default_columns(names: tuple[str, ...], n_links: int) -> tuple[str, ...]:
    """Those that the default classifier reads: none is in the unit of the weights."""
    unread = "strength_", *["embedding_cosine_"] * (n_links > _MAX_SMOOTHED_LINKS)
    return tuple(name for name in names if not name.startswith(unread))


def _hold_outs(
    predictor: PredictorParameters, whole: PairFeatures, rng: np.random.Generator
) -> list[list[HoldOut]]:
    """Those of each repeat."""
    graph, fraction = whole.graph, predictor.hidden_fraction
    n_repeats = auto_repeats(len(graph.links), fraction, any(whole.node_features))
    n_repeats = resolved(predictor.n_repeats, n_repeats)
    fraction = min(fraction, ENOUGH_LINKS / len(graph.links))
    if graph.events is not None:
        if not np.ptp(graph.events.time.values[graph.events.is_link]):
            raise ValueError(
                "All links have the same time, so none is later. Drop the time column."
            )
        if not graph.events.has_clock:
            size = ceil(fraction * len(graph.links))
            if latest := latest_events(graph, size, n_repeats, rng):
                return [[held] for held in latest]
        periods = latest_periods(graph.events, fraction, n_repeats)
        if graph.symmetric:
            return [[HoldOut.of_period(graph, *period)] for period in periods]
        return [
            new_sessions(graph, HoldOut.of_period(graph, *period), *period, rng)
            for period in periods
        ]
    with_nodes = whole.node_features[0] is not None, whole.node_features[1] is not None
    hidden = choose_hidden(graph, fraction, n_repeats, with_nodes, rng)
    return [[HoldOut.of(graph, *positions)] for positions in hidden]


def _pair_features(
    prepared: PreparedGraph, weighted: bool, rng: np.random.Generator
) -> PairFeatures:
    graph, spec = prepared.graph, feature_set_for(prepared.graph)
    contents = [
        None
        if matrix is None
        else UnitFeatures.fit(matrix, linked, spec.n_averaged, draw_seed(rng))
        for matrix, linked in zip(
            prepared.matrices[: 1 + graph.bipartite], graph.linked, strict=False
        )
    ]
    weighted |= bool(np.ptp(graph.links.weight))
    labelled, sides = len(graph.non_links) > 0, (contents[0], contents[-1])
    return PairFeatures(spec, graph, weighted, labelled, prepared.feature_maps, sides)


def default_embedding(n_components: int = 128) -> BaseEmbedding:
    """The classifier refines its scores, so a short training will do."""
    return IPDSEmbedding(n_components, encoder="spectral", max_iter=3)


def _or_table(given: BaseEmbedding, predictor: PredictorParameters, typed: bool) -> Any:
    """Where the default's encoder cannot serve, a SIPS table with what was changed."""
    sides = predictor.node_features, predictor.target_features
    # Its shift takes two columns, and each side's features at least one.
    too_few = range(3 + sum(side is not None for side in sides))
    is_default = type(given) is IPDSEmbedding and given.encoder == "spectral"
    if not (is_default and (typed or given.n_components in too_few)):
        return given
    default, table = default_embedding(), SIPSEmbedding(given.n_components)
    for name in table.get_params(deep=False):
        if not _same(value := getattr(given, name), getattr(default, name)):
            setattr(table, name, value)
    return table


def _embedding(
    predictor: PredictorParameters, edges: EdgeList, rng: np.random.Generator
) -> BaseEmbedding | None:
    """An unfitted embedding that has the predictor's view of the graph."""
    given = predictor.embedding
    if given is None:
        given = default_embedding()
    if isinstance(given, str) and given == "drop":
        return None
    if not isinstance(given, BaseEmbedding):
        raise bad_parameter("embedding", "None, 'drop' or an embedding", given)
    given = _or_table(given, predictor, edges.relation is not None)
    owned = {name: getattr(predictor, name) for name in _OWNED}
    for name, ours in owned.items():
        theirs = getattr(given, name)
        is_default = theirs is None or (
            isinstance(theirs, str) and theirs in ("auto", "undirected")
        )
        if not (is_default or _same(theirs, ours)):
            raise ValueError(
                f"The embedding's {name} differs from the LinkPredictor's. Set {name} "
                "on the LinkPredictor alone, which hands it on."
            )
    embedding = clone(shallow_copy(given, **owned))
    if embedding.random_state is None:
        embedding.set_params(random_state=draw_seed(rng))
    check_parameters(embedding)
    return embedding


def _same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    return a.equals(b) if hasattr(a, "iloc") else joblib.hash(a) == joblib.hash(b)


def _classifier(given: Any, edges: EdgeList, rng: np.random.Generator) -> Any:
    if given is None:
        given = default_classifier()
    scores = hasattr(given, "predict_proba") or hasattr(given, "decision_function")
    if isinstance(given, type) or not (scores and is_classifier(given)):
        allowed = "None or a classifier with predict_proba or decision_function"
        raise bad_parameter("classifier", allowed, given)
    if edges.sample_weight is not None and not takes_weights(given):
        raise ValueError(
            f"{type(given).__name__}.fit takes no sample_weight. A Pipeline does once "
            "metadata routing is on, and a step requests it."
        )
    classifier = clone(given)
    unseeded = [
        name
        for name, value in classifier.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return classifier.set_params(**dict.fromkeys(unseeded, draw_seed(rng)))
