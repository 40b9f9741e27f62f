"""The embedding inside another estimator: the default, and its view of the graph."""

from dataclasses import fields
from typing import Any, Self, TypeVar

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone

from ..encoders import USUAL_COMPONENTS, check_parameters
from ..features import GraphParameters
from ..graph import EdgeList
from ..utils._records import shallow_copy
from ..utils._validation import bad_parameter, draw_seed, is_auto, resolved
from ._base import LinkEstimator
from ._embedding import BaseEmbedding
from ._similarities import IPDSEmbedding, SIPSEmbedding

E = TypeVar("E", bound=LinkEstimator)
_OWNED = [f.name for f in fields(GraphParameters) if f.name != "handle_unknown"]
_WIDE = 128
# Beyond so many plain, bipartite links, half the columns rank as well; in a hierarchy
# they do not. Beyond so many nodes, even those would take most of a fit's memory.
_MANY_LINKS, _MANY_NODES = 100_000, 1_000_000


def default_embedding(n_components: int = _WIDE) -> BaseEmbedding:
    """The classifier refines its scores, so a short training will do."""
    return IPDSEmbedding(
        n_components,
        encoder="spectral",
        max_iter=3,
        batch_size=256,
        n_negative_samples=256,
    )


def _transformers_default() -> BaseEmbedding:
    """A table's rows often name nodes that have no link."""
    return default_embedding(32).set_params(handle_unknown="ignore")


class DefaultEstimator(BaseEstimator):
    """Lets a search tune an inner estimator while that is None."""

    def _defaults(self, params: dict[str, object]) -> dict[str, BaseEstimator]:
        """What None stands for, by parameter, if these `params` are being set."""
        return {"estimator": _transformers_default()}

    def set_params(self, **params: object) -> Self:
        """Set parameters, also those of an inner estimator that is None."""
        nested = {key.partition("__")[0] for key in params if "__" in key}
        for name, default in self._defaults(params).items() if nested else ():
            if name in nested and params.get(name, getattr(self, name)) is None:
                params[name] = default
        return super().set_params(**params)


def inner_estimator(
    given: E | None, graph_type: str, edges: object, rng: np.random.Generator
) -> E | BaseEmbedding:
    """A transformer's own, seeded copy of its `estimator`, or the default."""
    estimator: Any = clone(_transformers_default() if given is None else given)
    if isinstance(estimator, BaseEmbedding):
        typed = isinstance(edges, EdgeList) and edges.relation is not None
        estimator = _or_table(estimator, estimator, typed)
    if not is_auto(graph_type):
        estimator.set_params(graph_type=graph_type)
    if getattr(estimator, "random_state", 0) is None:
        estimator.set_params(random_state=draw_seed(rng))
    return estimator


def _or_table(
    given: BaseEmbedding, predictor: GraphParameters, typed: bool
) -> BaseEmbedding:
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


def _default_components(predictor: GraphParameters, edges: EdgeList) -> int:
    if edges.relation is not None:
        return _WIDE
    if max(len(edges.source.uniques), len(edges.target.uniques)) > _MANY_NODES:
        return USUAL_COMPONENTS
    others = edges.time, predictor.node_features, predictor.target_features
    is_plain = all(other is None for other in others)
    is_plain &= edges.graph_type(predictor.graph_type) == "bipartite"
    return _WIDE // 2 if is_plain and edges.is_link.sum() > _MANY_LINKS else _WIDE


def embedding_for(
    given: object, predictor: GraphParameters, edges: EdgeList, rng: np.random.Generator
) -> BaseEmbedding | None:
    """An unfitted embedding that has the predictor's view of the graph."""
    if given is None:
        given = default_embedding(_default_components(predictor, edges))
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
    k = resolved(given.n_components, USUAL_COMPONENTS)
    embedding = clone(shallow_copy(given, n_components=k, **owned))
    if embedding.random_state is None:
        embedding.set_params(random_state=draw_seed(rng))
    check_parameters(embedding)
    return embedding


def _same(a: Any, b: object) -> bool:
    if a is b:
        return True
    return a.equals(b) if hasattr(a, "iloc") else joblib.hash(a) == joblib.hash(b)
