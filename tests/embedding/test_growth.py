"""partial_fit and warm_start."""

import pickle

import numpy as np
import pytest
from graphs import block_features, blocks, held_out, quick
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sips import SIPSEmbedding
from sklearn_sips.model_selection import with_non_links

EDGES = blocks()
IS_NEW = (EDGES < 4).any(axis=1)
OLD, NEW = EDGES[~IS_NEW], EDGES[IS_NEW]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"hidden_layer_sizes": 16},
        {"graph_type": "directed"},
        {"graph_type": "bipartite"},
    ],
)
def test_partial_fit_learns_new_nodes_and_keeps_old_links(params):
    model = SIPSEmbedding(8, random_state=0, **params).fit(OLD)
    nodes, n_iter = model.nodes_, model.n_iter_
    model.partial_fit(NEW)
    assert_array_equal(model.nodes_[: len(nodes)], nodes)
    assert model.n_iter_ > n_iter
    assert (
        model.adjacency_.nnz
        == SIPSEmbedding(max_iter=1, **params).fit(EDGES).adjacency_.nnz
    )
    assert model.score(NEW) > 0.85
    assert model.score(EDGES) > 0.9


def test_new_nodes_bring_their_features_through_set_params():
    features, is_new = block_features(), (EDGES >= 56).any(axis=1)
    model = quick(node_features=features[:56], max_iter=30).fit(EDGES[~is_new])
    with pytest.raises(ValueError, match="no row for the nodes 56"):
        model.partial_fit(EDGES[is_new])
    assert (
        model.set_params(node_features=features).partial_fit(EDGES[is_new]).score(EDGES)
        > 0.9
    )


@pytest.mark.parametrize("method", ["partial_fit", "fit"])
def test_training_goes_on_from_the_same_vectors_by_id(method):
    model = quick(warm_start=True).fit(OLD)
    before = model.embed(range(4, 60))
    getattr(model.set_params(learning_rate_init=1e-7), method)(EDGES)
    assert_allclose(model.embed(range(4, 60)), before, atol=1e-4)
    assert model.n_iter_ == 24


def test_a_loaded_model_trains_on_as_the_original_does():
    model = quick().fit(OLD)
    twin = pickle.loads(pickle.dumps(model))
    assert_array_equal(
        twin.partial_fit(NEW).embedding_, model.partial_fit(NEW).embedding_
    )


def test_the_first_partial_fit_is_a_fit():
    assert_array_equal(
        quick().partial_fit(EDGES).embedding_, quick().fit(EDGES).embedding_
    )


@pytest.mark.parametrize(
    "change",
    [
        {"n_components": 3},
        {"hidden_layer_sizes": 4},
        {"graph_type": "directed"},
        {"node_features": np.eye(60)},
    ],
)
def test_training_cannot_go_on_with_another_architecture(change):
    with pytest.raises(ValueError, match="start afresh"):
        quick().fit(OLD).set_params(**change).partial_fit(NEW)


def test_a_small_batch_hardly_moves_the_probabilities():
    train, X, _ = held_out(blocks(300, 30, 0.3, 0.005))
    model = SIPSEmbedding(8, random_state=0).fit(*with_non_links(train, random_state=0))
    before = model.predict_proba(X)
    model.partial_fit([(i, 299 - i) for i in range(30)], np.zeros(30))
    model.partial_fit([(i, 1000 + i) for i in range(60)])
    assert np.abs(model.predict_proba(X) - before).mean() < 0.1


def test_a_warm_start_never_validates_on_links_that_it_has_seen():
    model = quick(warm_start=True).fit(EDGES).set_params(early_stopping=True)
    # The new node is numbered first, so every other one moves down a row.
    with pytest.raises(ValueError, match="of the 1 that have not been trained on"):
        model.fit(np.vstack([EDGES, [[-1, 0]]]))
