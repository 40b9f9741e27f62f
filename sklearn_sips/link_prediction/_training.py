"""The steps of fitting a LinkPredictor: check, hide and describe, classify, refit."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.parallel import Parallel, delayed

from .._storage import shallow_copy
from .._validation import (
    as_generator,
    bad_parameter,
    check_count,
    check_number,
    resolved,
)
from ..base import holding, model_of
from ..embedding import BaseEmbedding, SIPSEmbedding, check_parameters, fit_prepared
from ..features import GraphParameters, PreparedGraph, check_graph_parameters
from ..graph import EdgeList, choose_hidden
from ._examples import ENOUGH_LINKS, Examples, auto_repeats, make_examples
from ._fitted import FittedPredictor
from ._ranker import Ranker, default_classifier, takes_weights
from .pair_features import Content, FeatureSet, PairFeatures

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
    n_jobs: int | None = None
    random_state: Any = None


def fit_predictor(predictor: PredictorParameters, edges: EdgeList) -> FittedPredictor:
    check_graph_parameters(predictor)
    check_count("n_repeats", predictor.n_repeats, auto=True)
    check_count("n_candidates", predictor.n_candidates)
    check_number("hidden_fraction", predictor.hidden_fraction, "(0, 1)")
    check_number("link_share", predictor.link_share, "(0, 1)", auto=True)
    rng = as_generator(predictor.random_state)
    embedding = _embedding(predictor, rng)
    classifier = _classifier(predictor.classifier, edges, rng)
    prepared = PreparedGraph.of(predictor, edges)
    whole = _pair_features(prepared, edges.weight is not None, rng)

    graph, fraction = whole.graph, predictor.hidden_fraction
    n_repeats = resolved(predictor.n_repeats, auto_repeats(len(graph.links), fraction))
    with_nodes = whole.contents[0] is not None, whole.contents[1] is not None
    # The prepared graph has the features, so workers need not be sent the raw ones.
    bare = light = embedding and shallow_copy(embedding, **dict.fromkeys(_OWNED[1:]))
    if bare is not None and not bare.early_stopping:
        # The classifier uses h alone, so no links need be set aside to calibrate it.
        light = shallow_copy(bare, validation_fraction=0.0)
    tasks = [
        delayed(make_examples)(whole, prepared, light, hidden, _seed(rng))
        for hidden in choose_hidden(
            graph,
            min(fraction, ENOUGH_LINKS / len(graph.links)),
            n_repeats,
            with_nodes,
            rng,
        )
    ]
    if bare is not None:
        tasks.append(delayed(_refit)(bare, prepared))
    parts = Parallel(predictor.n_jobs)(tasks)
    if embedding is not None:
        model = model_of(parts.pop())
        embedding = holding(embedding, model)
        whole = replace(whole, graph=model.graph, embedding=model)
    ranker = Ranker.fit(classifier, Examples.join(parts), rng)
    spec = replace(whole.spec, names=tuple(ranker.held_out))
    share = resolved(predictor.link_share, graph.link_share)
    return FittedPredictor(replace(whole, spec=spec), embedding, ranker, share)


def _refit(embedding: BaseEmbedding, prepared: PreparedGraph) -> BaseEmbedding:
    """As an estimator, since a worker process can send that back."""
    return holding(embedding, fit_prepared(embedding, prepared))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def _pair_features(
    prepared: PreparedGraph, weighted: bool, rng: np.random.Generator
) -> PairFeatures:
    graph, spec = prepared.graph, FeatureSet(tempered=True)
    contents = [
        None
        if matrix is None
        else Content.fit(matrix, linked, spec.n_averaged, _seed(rng))
        for matrix, linked in zip(
            prepared.matrices[: 1 + graph.bipartite], graph.linked, strict=False
        )
    ]
    weighted |= bool(np.ptp(graph.links.weight))
    labelled, sides = len(graph.non_links) > 0, (contents[0], contents[-1])
    return PairFeatures(
        spec, graph, weighted, labelled, None, prepared.feature_maps, sides
    )


def _embedding(
    predictor: PredictorParameters, rng: np.random.Generator
) -> BaseEmbedding | None:
    """An unfitted embedding that has the predictor's view of the graph."""
    given = SIPSEmbedding() if predictor.embedding is None else predictor.embedding
    if isinstance(given, str) and given == "drop":
        return None
    if not isinstance(given, BaseEmbedding):
        raise bad_parameter("embedding", "None, 'drop' or an embedding", given)
    owned = {name: getattr(predictor, name) for name in _OWNED}
    for name, ours in owned.items():
        theirs = getattr(given, name)
        is_default = theirs is None or (
            isinstance(theirs, str) and theirs == "undirected"
        )
        if not (is_default or _same(theirs, ours)):
            raise ValueError(
                f"The embedding's {name} differs from the LinkPredictor's. Set {name} "
                "on the LinkPredictor alone, which hands it on."
            )
    embedding = clone(shallow_copy(given, **owned))
    if embedding.random_state is None:
        embedding.set_params(random_state=_seed(rng))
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
    return classifier.set_params(**dict.fromkeys(unseeded, _seed(rng)))
