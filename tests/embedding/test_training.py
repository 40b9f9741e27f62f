"""The training run: losses, stopping, callbacks, seeds and failures."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
import torch
from graphs import EMBEDDINGS, block_features, blocks, held_out, quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping, GradientNormClipping, LRScheduler

from sklearn_sips import GaussianEmbedding, IPDSEmbedding, SIPSEmbedding
from sklearn_sips.model_selection import EdgeKFold, with_non_links

EDGES = blocks()


class Snapshots(Callback):
    def on_train_begin(self, net, **kwargs):
        self.tables, self.n_batches = [], 0

    def on_batch_end(self, net, **kwargs):
        self.n_batches += 1

    def on_epoch_end(self, net, **kwargs):
        self.tables.append(next(net.module_.parameters()).detach().numpy().copy())


class CtrlC(Callback):
    def on_epoch_end(self, net, **kwargs):
        raise KeyboardInterrupt


def test_skorch_runs_the_loop_with_the_users_callbacks():
    watcher = Snapshots()
    model = quick(
        max_iter=3, batch_size=100, validation_fraction=0, skorch_callbacks=[watcher]
    ).fit(EDGES)
    assert isinstance(model.net_, NeuralNet)
    assert watcher.n_batches == 3 * -(-len(EDGES) // 100)
    assert_array_equal(watcher.tables[-1], model.embedding_)


def test_skorchs_own_callbacks_take_effect():
    plain = quick(max_iter=6).fit(EDGES)
    stopper = EarlyStopping(patience=2, threshold=10, threshold_mode="abs")
    assert quick(skorch_callbacks=[stopper]).fit(EDGES).n_iter_ == 3
    for callback in (
        LRScheduler("StepLR", step_size=1, gamma=0.1),
        GradientNormClipping(1e-14),
    ):
        slowed = quick(max_iter=6, skorch_callbacks=[("named", callback)]).fit(EDGES)
        assert slowed.loss_curve_[-1] > plain.loss_curve_[-1]


def test_early_stopping_restores_the_best_epoch():
    watcher = Snapshots()
    model = quick(
        max_iter=200,
        early_stopping=True,
        n_iter_no_change=4,
        skorch_callbacks=[watcher],
    ).fit(EDGES)
    best = np.argmax(model.validation_scores_)
    assert model.n_iter_ == best + 5 < 200
    assert_array_equal(model.embedding_, watcher.tables[best])


def test_early_stopping_without_links_to_spare_is_refused():
    with pytest.raises(ValueError, match="early_stopping needs more links"):
        quick(early_stopping=True).fit(EDGES[:9])


def test_verbose_shows_a_bar_and_changes_nothing(capsys):
    silent = quick().fit(EDGES)
    assert capsys.readouterr() == ("", "")
    assert_array_equal(quick(verbose=1).fit(EDGES).embedding_, silent.embedding_)
    assert "12/12" in capsys.readouterr().err


def test_links_held_out_for_calibration_are_learnt_in_the_end():
    edges = blocks(inside=0.1, between=0.1)
    model = SIPSEmbedding(alpha=0, validation_fraction=0.3, random_state=0).fit(edges)
    assert model.score(edges) > 0.99


def test_probabilities_are_calibrated_for_unseen_pairs_at_the_share_of_links_in_y():
    edges = blocks(400, 20, inside=0.4, between=0.004)
    for ratio in (1, 4):
        X, y = with_non_links(
            edges, ratio=ratio, graph_type="undirected", random_state=0
        )
        train, test = next(EdgeKFold(5).split(X, y))
        model = SIPSEmbedding(random_state=0).fit(
            *((X[train], y[train]) if ratio > 1 else (X[train][y[train] == 1],))
        )
        assert model.predict_proba(X[test])[:, 1].mean() == pytest.approx(
            1 / (1 + ratio), abs=0.04
        )


def test_the_width_matters_without_features():
    sizes = [
        sum(
            p.numel()
            for p in quick(hidden_layer_sizes=w).fit(EDGES).net_.module_.parameters()
        )
        for w in ("auto", 8, (8, 4))
    ]
    assert sizes == [60 * 6, 61 * 8 + 9 * 6, 61 * 8 + 9 * 4 + 5 * 6]


def test_alpha_shrinks_the_vectors():
    lengths = [
        np.linalg.norm(quick(alpha=a).fit(EDGES).embedding_) for a in (0, 0.1, 0.25)
    ]
    assert lengths == sorted(lengths, reverse=True)


def test_a_seed_gives_one_result_in_any_thread_and_leaves_global_state_alone():
    def state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return pickle.dumps(
            (
                numpy_state,
                torch.get_rng_state().tolist(),
                random.getstate(),
                torch.get_num_threads(),
            )
        )

    def fit(seed):
        return (
            quick(node_features=block_features(), dropout=0.3, random_state=seed)
            .fit(EDGES)
            .embedding_
        )

    before = state()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fit, [0, 0])
    assert_array_equal(first, second)
    assert_array_equal(first, fit(0))
    assert not np.array_equal(fit(None), fit(None))
    assert state() == before


def test_a_second_fit_starts_afresh():
    model = quick().fit([("a", "b")]).fit(EDGES)
    assert_array_equal(model.embedding_, quick().fit(EDGES).embedding_)


def test_ctrl_c_leaves_no_half_trained_model_and_stops_a_search():
    model = quick(skorch_callbacks=[CtrlC()])
    with pytest.raises(KeyboardInterrupt):
        model.fit(EDGES)
    with pytest.raises(NotFittedError):
        model.predict(EDGES)
    assert not hasattr(model, "embedding_")
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(model, {"n_components": [2, 3]}, cv=EdgeKFold(2)).fit(EDGES)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_interrupted_fit_keeps_the_model_as_it_was(method):
    model = quick().fit(EDGES)
    before = model.similarity(EDGES)
    with pytest.raises(KeyboardInterrupt):
        getattr(model.set_params(skorch_callbacks=[CtrlC()]), method)([(0, 99)])
    assert_array_equal(model.similarity(EDGES), before)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("cls", EMBEDDINGS)
def test_a_huge_learning_rate_never_gives_a_nan_model(cls):
    for rate in (1e3, 1e30):
        model = quick(cls, learning_rate_init=rate)
        try:
            outcome = np.isfinite(model.fit(EDGES).predict_proba(EDGES)).all()
        except ValueError as error:
            outcome = "learning_rate_init" in str(error)
        assert outcome


@pytest.mark.parametrize("loss", ["softmax", "logistic", "poisson"])
@pytest.mark.parametrize(
    "edges",
    [
        list(combinations(range(15), 2)),
        [(0, i) for i in range(1, 80)],
        [(0, 1), (2, 3)],
    ],
)
def test_complete_graphs_stars_and_islands_are_fitted(edges, loss):
    assert np.isfinite(quick(loss=loss).fit(edges).predict_proba(edges)).all()


@pytest.mark.parametrize("loss", ["softmax", "logistic", "poisson"])
def test_known_non_links_are_trained_on(loss):
    train, X, y = held_out(EDGES)
    denied = X[y == 1]
    labels = np.r_[np.ones(len(train)), np.zeros(len(denied))]
    weight = np.where(labels, 1, 5)
    told = quick(loss=loss, max_iter=40).fit(np.vstack([train, denied]), labels, weight)
    untold = quick(loss=loss, max_iter=40).fit(train)
    gaps = [
        m.similarity(train).mean() - m.similarity(denied).mean() for m in (told, untold)
    ]
    assert gaps[0] > gaps[1] + 0.3
    assert told.adjacency_.nnz == 2 * len(train)


def test_heavier_links_score_higher():
    heavy = np.arange(len(EDGES)) % 5 == 0
    weighted = np.column_stack([EDGES, np.where(heavy, 20, 1)])
    gain = np.subtract(
        *(quick(max_iter=30).fit(X).similarity(EDGES) for X in (weighted, EDGES))
    )
    assert gain[heavy].mean() > gain[~heavy].mean() + 0.1


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("zeros_given", [False, True])
def test_the_poisson_loss_recovers_the_rates(graph_type, zeros_given):
    rng = np.random.default_rng(0)
    y, u = rng.normal(0, 0.6, (100, 2)), rng.normal(0, 0.4, 100)
    i, j = (
        np.triu_indices(100, 1)
        if graph_type == "undirected"
        else np.nonzero(~np.eye(100, dtype=bool))
    )
    rate = np.exp((y[i] * y[j]).sum(1) + u[i] + u[j])
    X = np.column_stack([i, j, rng.poisson(rate)])
    given = X[(X[:, 2] > 0) | zeros_given]
    model = SIPSEmbedding(
        3, loss="poisson", graph_type=graph_type, max_iter=30, random_state=0
    ).fit(given, given[:, 2] > 0)
    estimate = np.exp(model.similarity(X))
    assert estimate.sum() == pytest.approx(rate.sum(), rel=0.07)
    assert np.corrcoef(np.log(estimate), np.log(rate))[0, 1] > 0.9


def test_a_directed_model_tells_a_link_from_its_reverse():
    i, j = np.nonzero(np.random.default_rng(0).random((60, 60)) < 0.5)
    edges = np.column_stack([i, j])[(i // 20 + 1) % 3 == j // 20]
    train, X, y = held_out(edges, graph_type="directed")
    model = quick(graph_type="directed").fit(train)
    assert (
        model.similarity(X[y == 1]) > model.similarity(X[y == 1][:, ::-1])
    ).mean() > 0.95
    assert model.nodes_ is model.target_nodes_
    assert_array_equal(model.embed([3], role="target"), model.target_embedding_[[3]])


def test_a_bipartite_graph_keeps_its_sides_apart():
    model = quick(graph_type="bipartite").fit([(1, 1), (1, 2), (2, 3)])
    assert (model.nodes_.tolist(), model.target_nodes_.tolist()) == ([1, 2], [1, 2, 3])
    assert_array_equal(model.adjacency_.toarray(), [[1, 1, 0], [0, 0, 1]])
    with pytest.raises(ValueError, match="source nodes 3"):
        model.embed([3])


def test_a_node_without_links_or_features_gets_the_mean_vector():
    model = quick().fit(np.vstack([EDGES, [(99, 99)]]))
    assert_allclose(model.embedding_[-1], model.embedding_[:-1].mean(axis=0), atol=1e-6)
    assert_allclose(model.similarity([(0, 777)]), model.similarity([(0, 99)]))


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        *[
            (SIPSEmbedding, name, value)
            for name, value in [
                ("n_components", 0),
                ("n_components", 2.5),
                ("hidden_layer_sizes", (4, 0)),
                ("activation", "swish"),
                ("dropout", 1),
                ("alpha", -1),
                ("alpha", np.nan),
                ("loss", "hinge"),
                ("max_iter", 0),
                ("batch_size", "big"),
                ("learning_rate_init", 0),
                ("graph_type", "mixed"),
                ("handle_unknown", None),
                ("device", "toaster"),
                ("device", "cuda:99"),
                ("random_state", "x"),
                ("node_offsets", "yes"),
                ("skorch_callbacks", "x"),
                ("target_features", np.eye(3)),
                ("feature_transformer", "tfidf"),
                ("validation_fraction", 1),
            ]
        ],
        (IPDSEmbedding, "negative_components", 32),
        (IPDSEmbedding, "negative_components", 1.0),
        (IPDSEmbedding, "n_components", 1),
        (GaussianEmbedding, "divergence", "kl"),
    ],
)
def test_a_bad_parameter_is_named(cls, name, value):
    with pytest.raises(ValueError, match=name):
        cls(**{name: value}).fit(EDGES)


@pytest.mark.parametrize(
    "params",
    [
        {"n_components": 10**9},
        {"hidden_layer_sizes": 10**10},
        {"n_components": 10**9, "encoder": "table"},
        {"hidden_layer_sizes": 10**10, "encoder": "table"},
        {"node_features": np.broadcast_to(1.0, (10**6, 10**7))},
    ],
)
def test_a_request_beyond_memory_is_refused_with_the_estimate(params):
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB"):
        SIPSEmbedding(**params).fit(EDGES)


def test_a_lazy_frame_and_a_sparse_matrix_are_not_measured_as_rows():
    class Lazy(dict):
        columns, shape = ("source", "target"), (object(), 2)

    lazy = Lazy(source=np.arange(9), target=np.arange(1, 10))
    assert len(quick().fit(lazy).nodes_) == 10
    with pytest.raises(TypeError, match="to_edge_list"):
        quick().fit(sparse.coo_array((10**12, 10**12)))


def test_too_many_rows_are_refused_before_they_are_read():
    with pytest.raises(MemoryError, match="1,000,000,000,000 rows needs about"):
        SIPSEmbedding().fit(np.broadcast_to([0, 1], (10**12, 2)))


@pytest.mark.parametrize("n_threads", [1, 3])
def test_training_runs_on_n_threads_and_restores_the_count(n_threads):
    class Threads(Callback):
        def on_batch_end(self, net, **kwargs):
            self.count = torch.get_num_threads()

    before, watcher = torch.get_num_threads(), Threads()
    quick(max_iter=1, n_threads=n_threads, skorch_callbacks=[watcher]).fit(EDGES)
    assert (watcher.count, torch.get_num_threads()) == (n_threads, before)


@pytest.mark.parametrize("change", [{"dropout": 0.5}, {"activation": "tanh"}])
def test_the_networks_options_take_effect(change):
    plain, changed = (
        quick(node_features=block_features(), max_iter=2, **p).fit(EDGES)
        for p in ({}, change)
    )
    assert not np.allclose(plain.embedding_, changed.embedding_, atol=1e-3)


def test_a_module_that_a_hook_keeps_is_not_trained_in_place():
    layer = torch.nn.Linear(4, 6)

    class Keeping(SIPSEmbedding):
        def make_encoder(self, n_features):
            return layer

    first, second = (
        quick(Keeping, node_features=block_features()).fit(EDGES) for _ in range(2)
    )
    assert_array_equal(first.embedding_, second.embedding_)
