"""The columns of ``transform`` for the training pairs, by models that lack them."""

from dataclasses import replace

import numpy as np

from ..features import PreparedGraph
from ..graph import EdgeList, Graph
from ..serving import NO_NEW_DATA
from ..utils._typing import Floats
from ..utils._validation import as_generator
from ..validation import cross_fit_pairs
from ._fit import refit
from .base._alignment import rotation, shared_vectors
from .base._model import Embedding
from .base._parameters import EmbeddingParameters
from .base._settings import Hooks

_N_FOLDS = 5


def cross_fitted_terms(
    given: EmbeddingParameters, hooks: Hooks, model: Embedding, edges: EdgeList
) -> Floats:
    """For the `edges` that the `model` was fitted on."""
    data = model.with_used_features(
        PreparedGraph.of(given, edges, None, model.feature_maps)
    )

    def describe(rest: Graph, pairs: EdgeList) -> Floats:
        if not len(rest.links):
            return 0 * model.over_pairs(model.similarity.terms, pairs, NO_NEW_DATA)
        return _terms(
            refit(given, hooks, model, replace(data, graph=rest)), model, pairs
        )

    rng = as_generator(given.random_state)
    return cross_fit_pairs(model.graph, edges, describe, _N_FOLDS, rng)


def _terms(fold: Embedding, model: Embedding, pairs: EdgeList) -> Floats:
    """Those of the `fold`, in columns that mean what the `model`'s do."""
    turn, is_shift = rotation(fold, model), fold.column_weights == 0
    moves = [
        (theirs - own).mean(axis=0) * is_shift
        for own, theirs in (shared_vectors(fold, model, role) for role in (0, 1))
    ]

    def terms(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return fold.similarity.terms(source @ turn + moves[0], target @ turn + moves[1])

    return fold.over_pairs(terms, pairs, NO_NEW_DATA)
