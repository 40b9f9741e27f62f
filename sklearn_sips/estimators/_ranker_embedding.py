"""The embedding inside a LinkPredictor: the default, and its view of the graph."""

from dataclasses import fields
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from ..encoders import USUAL_COMPONENTS, check_parameters
from ..features import GraphParameters
from ..graph import EdgeList
from ..utils._records import shallow_copy
from ..utils._validation import bad_parameter, draw_seed, resolved
from ._embedding import BaseEmbedding
from ._similarities import IPDSEmbedding, SIPSEmbedding

_OWNED = [f.name for f in fields(GraphParameters) if f.name != "handle_unknown"]


def default_embedding(n_components: int = 128) -> BaseEmbedding:
    """The classifier refines its scores, so a short training will do."""
    return IPDSEmbedding(n_components, encoder="spectral", max_iter=3)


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


def embedding_for(
    given: object, predictor: GraphParameters, edges: EdgeList, rng: np.random.Generator
) -> BaseEmbedding | None:
    """An unfitted embedding that has the predictor's view of the graph."""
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
