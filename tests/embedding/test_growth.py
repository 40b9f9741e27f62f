"""partial_fit and warm_start."""

import pickle

import numpy as np
import pytest
from graphs import block_features, blocks, held_out, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from skorch.callbacks import Callback

from sklearn_sips import SIPSEmbedding
from sklearn_sips.model_selection import with_non_links

EDGES = blocks()
IS_NEW = (EDGES < 4).any(axis=1)
OLD, NEW = EDGES[~IS_NEW], EDGES[IS_NEW]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"encoder": "table"},
        {"encoder": "table", "hidden_layer_sizes": 16},
        {"encoder": "table", "graph_type": "directed"},
        {"encoder": "table", "graph_type": "bipartite"},
    ],
)
def test_partial_fit_learns_new_nodes_and_keeps_old_links(params):
    model = SIPSEmbedding(8, random_state=0, **params).fit(OLD)
    nodes, n_iter = model.nodes_, model.n_iter_
    model.partial_fit(NEW)
    assert_array_equal(model.nodes_[: len(nodes)], nodes)
    assert model.n_iter_ > n_iter
    assert model.adjacency_.nnz == quick(max_iter=1, **params).fit(EDGES).adjacency_.nnz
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


def test_one_known_non_link_leaves_the_probabilities_alone():
    train, X, _ = held_out(blocks(300, 30, 0.3, 0.005))
    model = SIPSEmbedding(8, random_state=0).fit(train)
    before = model.predict_proba(X)
    assert (
        np.abs(model.partial_fit([(0, 299)], [0]).predict_proba(X) - before).mean()
        < 0.005
    )


def test_rows_that_come_one_label_at_a_time_keep_their_share_of_links():
    X, y = with_non_links(EDGES, random_state=0)
    model, half = quick(max_iter=2).fit(X[::2], y[::2]), slice(1, None, 2)
    for label in (1, 0):
        model.partial_fit(X[half][y[half] == label], y[half][y[half] == label])
    assert model._model.graph.link_share == pytest.approx(0.5, abs=0.01)


def test_many_small_batches_predict_about_as_well_as_one_fit():
    train, X, y = held_out(blocks(150, 15, 0.6, 0.005))
    model = SIPSEmbedding(8, handle_unknown="ignore", random_state=0)
    for batch in np.array_split(np.random.default_rng(0).permutation(train), 16):
        model.partial_fit(batch)
    once = clone(model).fit(train)
    assert model.score(X, y) > once.score(X, y) - 0.03
    for label in (0, 1):
        recall, expected = (
            (m.predict(X[y == label]) == label).mean() for m in (model, once)
        )
        assert recall > expected - 0.08


def test_a_new_loss_gets_a_new_calibration():
    train, X, y = held_out(blocks(150))
    model = SIPSEmbedding(8, encoder="table", random_state=0).fit(train)
    model.set_params(loss="poisson").partial_fit(train[:5])
    assert (model.predict(X) == y).mean() > 0.8


@pytest.mark.parametrize("loss", ["logistic", "softmax", "poisson"])
@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_a_few_links_move_only_their_own_nodes(loss, graph_type):
    class Pairs(Callback):
        def on_epoch_end(self, net, dataset_train, **kwargs):
            self.count = len(dataset_train)

    edges = blocks(400, 40, 0.5, 0.002)
    edges = np.vstack([edges, edges[:, ::-1]])
    model = quick(encoder="table", loss=loss, graph_type=graph_type, n_components=12)
    model.set_params(n_negative_samples=16).fit(edges)
    others, watcher = np.arange(3, 400), Pairs()
    before = model.embed(others), model.embed(others, role="target")
    model.set_params(max_iter="auto", skorch_callbacks=[watcher])
    model.partial_fit([(999, 0), (999, 1), (999, 2)])
    assert_array_equal(
        (model.embed(others), model.embed(others, role="target")), before
    )
    assert watcher.count < len(edges) / 10
    assert (model.recommend([999], k=5).target < 40).all()
