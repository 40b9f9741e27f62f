"""The columns of ``transform`` for the training pairs, by models that lack them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation import as_generator
from ..features import PreparedGraph
from ..graph import EdgeList, Graph
from ..persistence import shallow_copy
from ..serving import NO_NEW_DATA
from ..validation import cross_fit
from ._alignment import rotation, shared_vectors
from ._fit import refit, with_features_of
from ._fit_typed import fit_typed
from ._fitted import FittedEmbedding
from ._settings import EmbeddingParameters

_N_FOLDS = 5


def cross_fitted_terms(
    given: EmbeddingParameters, model: FittedEmbedding, edges: EdgeList
) -> NDArray[np.float64]:
    """For the `edges` that the `model` was fitted on."""
    given = shallow_copy(given, graph_type=model.graph.graph_type)
    prepared = PreparedGraph.of(given, edges, None, model.feature_maps)
    prepared = with_features_of(model, prepared)

    def describe(rest: Graph, pairs: EdgeList) -> NDArray[np.float64]:
        if not len(rest.links):
            return 0 * model.over_pairs(model.similarity.terms, pairs, NO_NEW_DATA)
        if rest.typed is None:
            return _terms(refit(given, model, prepared, rest), model, pairs)
        quiet = shallow_copy(given, verbose=0, skorch_callbacks=None)
        fold = fit_typed(quiet, model.hooks, replace(prepared, graph=rest))
        return _terms(fold, model, pairs)

    rng = as_generator(given.random_state)
    return cross_fit(model.graph, edges, describe, _N_FOLDS, rng)


def _terms(
    fold: FittedEmbedding, model: FittedEmbedding, pairs: EdgeList
) -> NDArray[np.float64]:
    """Those of the `fold`, in columns that mean what the `model`'s do."""
    turn, is_shift = rotation(fold, model), fold.column_weights == 0
    moves = [
        (theirs - own).mean(axis=0) * is_shift
        for own, theirs in (shared_vectors(fold, model, role) for role in (0, 1))
    ]

    def terms(source: NDArray[Any], target: NDArray[Any]) -> NDArray[Any]:
        return fold.similarity.terms(source @ turn + moves[0], target @ turn + moves[1])

    return fold.over_pairs(terms, pairs, NO_NEW_DATA)
