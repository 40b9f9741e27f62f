"""The steps of fitting a LinkPredictor: check, hide and describe, classify, refit."""

from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from .._dask import redeem
from .._validation import (
    as_generator,
    bad_parameter,
    check_count,
    check_number,
    is_auto,
)
from ..embedding._base import BaseEmbedding
from ..embedding._estimators import SIPSEmbedding
from ..embedding._inputs import Inputs
from ..embedding._settings import check_graph_parameters, check_parameters
from ..graph._edge_list import EdgeList
from ._content import Content
from ._examples import Examples, auto_repeats, choose_hidden, make_examples
from ._model import FittedPredictor
from ._pair_features import PairFeatures
from ._ranker import Ranker, default_classifier

_OWNED = (
    "graph_type",
    "node_features",
    "feature_transformer",
    "target_features",
    "target_feature_transformer",
)


def fit_predictor(predictor: Any, edges: EdgeList) -> FittedPredictor:
    check_graph_parameters(predictor)
    check_count("n_repeats", predictor.n_repeats, auto=True)
    check_count("n_candidates", predictor.n_candidates)
    check_number("hidden_fraction", predictor.hidden_fraction, "(0, 1)")
    check_number("link_share", predictor.link_share, "(0, 1)", auto=True)
    rng = as_generator(predictor.random_state)
    embedding = _embedding(predictor, rng)
    classifier = _classifier(predictor.classifier, edges, rng)
    whole = _pair_features(predictor, edges, rng)

    graph, fraction, n_repeats = (
        whole.graph,
        predictor.hidden_fraction,
        predictor.n_repeats,
    )
    if is_auto(n_repeats):
        n_repeats = auto_repeats(len(graph.links), fraction)
    with_nodes = whole.contents[0] is not None, whole.contents[1] is not None
    light = embedding
    if embedding is not None and not embedding.early_stopping:
        # The classifier uses h alone, so no links need be set aside to calibrate it.
        light = clone(embedding).set_params(validation_fraction=0.0)
    *parts, fitted = Parallel(predictor.n_jobs)(
        [
            delayed(make_examples)(whole, light, hidden, _seed(rng))
            for hidden in choose_hidden(graph, fraction, n_repeats, with_nodes, rng)
        ]
        + [delayed(_refit)(embedding, edges)]
    )
    ranker = Ranker.fit(classifier, Examples.join(parts), rng)
    if fitted is not None:
        # A worker process sends back its own copy of the features.
        fitted.set_params(**{name: getattr(embedding, name) for name in _OWNED})
        whole = replace(whole, graph=fitted._model.graph, embedding=fitted._model)
    share = graph.link_share if is_auto(predictor.link_share) else predictor.link_share
    return FittedPredictor(whole, fitted, ranker, float(share))


def _refit(embedding: Any, edges: EdgeList) -> Any:
    return None if embedding is None else clone(embedding)._fit(edges, keep_links=False)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def _pair_features(
    predictor: Any, edges: EdgeList, rng: np.random.Generator
) -> PairFeatures:
    inputs = Inputs.prepare(predictor, edges)
    graph = inputs.graph
    contents = [
        None if matrix is None else Content.fit(matrix, linked, _seed(rng))
        for matrix, linked in zip(
            inputs.matrices[: 1 + graph.bipartite], graph.linked, strict=False
        )
    ]
    weighted = edges.weight is not None or bool(np.ptp(graph.links.weight))
    return PairFeatures(
        graph,
        weighted,
        len(graph.non_links) > 0,
        None,
        inputs.feature_maps,
        (contents[0], contents[-1]),
    )


def _embedding(predictor: Any, rng: np.random.Generator) -> BaseEmbedding | None:
    """An unfitted embedding that has the predictor's view of the graph."""
    given = SIPSEmbedding() if predictor.embedding is None else predictor.embedding
    if isinstance(given, str) and given == "drop":
        return None
    if not isinstance(given, BaseEmbedding):
        raise bad_parameter("embedding", "None, 'drop' or an embedding", given)
    owned = {name: getattr(predictor, name) for name in _OWNED}
    for name, ours in owned.items():
        theirs = redeem(getattr(given, name))
        is_default = theirs is None or (
            isinstance(theirs, str) and theirs == "undirected"
        )
        if not (is_default or _same(theirs, ours)):
            raise ValueError(
                f"The embedding's {name} differs from the LinkPredictor's. Set {name} "
                "on the LinkPredictor alone, which hands it on."
            )
    embedding = clone(given._with(**owned))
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
    if edges.sample_weight is not None and not has_fit_parameter(
        given, "sample_weight"
    ):
        raise ValueError(f"{type(given).__name__}.fit takes no sample_weight.")
    classifier = clone(given)
    unseeded = [
        name
        for name, value in classifier.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return classifier.set_params(**dict.fromkeys(unseeded, _seed(rng)))
