"""The graph network, and what "auto" chooses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, held_out, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from skorch.callbacks import Callback

from sklearn_sips import (
    CSIPSEmbedding,
    IPDSEmbedding,
    IPSEmbedding,
    LinkPredictor,
    NSDEmbedding,
    SIPSEmbedding,
    WIPSEmbedding,
    metrics,
)
from sklearn_sips.encoders import _choice
from sklearn_sips.features import are_informative
from sklearn_sips.graph import build_graph, check_edge_list
from sklearn_sips.metrics import link_scorer, mean_node_auc, ndcg_at_k
from sklearn_sips.model_selection import EdgeShuffleSplit

EDGES, FEATURES = blocks(120), block_features(120)
TRAIN, X, Y = held_out(EDGES)
ARCS = np.random.default_rng(0).permuted(EDGES, axis=1)
NOISE = np.random.default_rng(0).normal(size=(120, 50))


def network(cls=SIPSEmbedding, **params):
    return quick(cls, **{"encoder": "graph_network", "n_components": 12, **params})


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, "graph_network"),
        ({"node_features": FEATURES, "hidden_layer_sizes": 8}, "graph_network"),
        ({"n_components": 7}, "table"),
        ({"cls": NSDEmbedding}, "table"),
        ({"alpha": 0}, "table"),
        ({"alpha": 0.1}, "graph_network"),
        ({"learning_rate_init": 0.1}, "graph_network"),
        ({"validation_fraction": 0}, "graph_network"),
        ({"cls": IPDSEmbedding, "negative_components": 1}, "table"),
        ({"node_features": FEATURES, "loss": "logistic"}, "network"),
        ({"node_features": FEATURES, "node_offsets": False}, "graph_network"),
    ],
)
@pytest.mark.usefixtures("short_teacher")
def test_auto_takes_the_encoder_by_the_model_and_not_by_its_training(params, expected):
    model = quick(**{"n_components": 8, "max_iter": 1, **params}).fit(TRAIN)
    assert model.encoder_ == expected
    assert model.partial_fit((TRAIN[:200] + 1) % 120).encoder_ == expected


@pytest.mark.usefixtures("short_teacher")
def test_auto_goes_by_the_graphs_size(monkeypatch):
    assert quick(n_components=8).fit(TRAIN[:99]).encoder_ == "table"
    monkeypatch.setattr(_choice, "_MAX_LINKS", len(TRAIN) - 1)
    assert quick(n_components=8, max_iter=1).fit(TRAIN).encoder_ == "spectral"


def test_a_tuned_link_predictor_keeps_a_spectral_embedding():
    model = LinkPredictor(n_repeats=1).set_params(embedding__max_iter=1).fit(TRAIN)
    assert (model.embedding_.encoder_, model.embedding_.n_components) == (
        "spectral",
        128,
    )


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize(
    "cls", [IPSEmbedding, SIPSEmbedding, IPDSEmbedding, CSIPSEmbedding, WIPSEmbedding]
)
@pytest.mark.usefixtures("short_teacher")
def test_it_learns_and_serves_what_it_was_trained_to(cls, graph_type):
    train, pairs, labels = held_out(ARCS, graph_type=graph_type)
    params = {"graph_type": graph_type, "node_features": FEATURES}
    models = [network(cls, random_state=seed, **params).fit(train) for seed in range(3)]
    model = models[0]
    assert model.embedding_.shape == (120, 12)
    # Nothing but the communities predicts these links.
    ideal = roc_auc_score(labels, pairs[:, 0] // 15 == pairs[:, 1] // 15)
    # On so few pairs, one fit's AUC varies by half of this margin.
    assert np.mean([own.score(pairs, labels) for own in models]) > ideal - 0.015
    # NumPy's formulas, from the links and features, give the vectors that torch
    # trained.
    fitted = model._model
    for role in fitted._links.roles:
        nodes = fitted._links.coordinates(fitted.basis, role)
        linked = fitted.graph.linked[role]
        assert_allclose(
            fitted.vectors_from(role, nodes, np.arange(120))[linked],
            fitted.vectors[role][linked],
            atol=2e-4,
        )
    assert model.net_.module_.state_dict().keys() == fitted.weights.keys()


def test_it_ranks_better_than_the_spectral_encoder_at_a_small_k():
    train, pairs, labels = held_out(blocks(600, 10, 0.6, 0.001), 0.1)

    def ndcg(encoder, seed):
        model = SIPSEmbedding(8, encoder=encoder, random_state=seed)
        return ndcg_at_k(model.fit(train), pairs[labels == 1])

    # The spectral encoder's figure varies with the seed by most of this margin.
    distilled, plain = (
        np.mean([ndcg(encoder, seed) for seed in range(3)])
        for encoder in ("auto", "spectral")
    )
    assert distilled > plain + 0.05


def test_new_nodes_are_placed_by_links_by_features_or_for_good():
    edges = EDGES[(EDGES < 118).all(axis=1)]
    model = network(node_features=FEATURES[:118]).fit(edges)
    pairs, links = [(119, 110), (119, 3)], [(119, i) for i in range(105, 110)]
    for new in ({"links": links}, {"node_features": FEATURES}):
        near, far = model.similarity(pairs, **new)
        assert near > far + 1
    expected, others = (
        model.embed([119], links=links, node_features=FEATURES),
        model.embed([3, 50]),
    )
    model.set_params(node_features=FEATURES).partial_fit(links)
    assert_array_equal(model.embed([3, 50]), others)
    assert np.corrcoef(model.embed([119]), expected)[0, 1] > 0.95


@pytest.mark.usefixtures("short_teacher")
@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_a_new_node_takes_the_mean_offset_of_its_neighbours_alone(graph_type):
    model = network(graph_type=graph_type).fit(ARCS)
    model._model = replace(model._model, fold_in=None)
    links, known = [(999, i) for i in range(5)], [(50, 3)]
    before = model.embed([999], links=links), model.embed([50], links=known)
    role = int(graph_type != "undirected")
    offsets = model._model.weights[f"encoders.{role}.offsets"]
    is_neighbor = model.target_nodes_ < 5
    offsets[is_neighbor] += np.arange(5)[:, None]
    offsets[~is_neighbor & (model.target_nodes_ != 50)] += 100
    after = model.embed([999], links=links)
    mean = 0 if graph_type == "directed" else 2
    assert_allclose((after - before[0])[0, :12], [mean] * 11 + [0], atol=1e-5)
    assert_array_equal(model.embed([50], links=known), before[1])
    assert np.corrcoef(model.partial_fit(links).embed([999]), after)[0, 1] > 0.99


@pytest.mark.parametrize("column", ["weight", "time"])
def test_heavy_and_recent_links_count_for_more(column):
    own = [(200, i) for i in (0, 1, 2, 3, 30, 31, 32, 33)]
    rows = pd.DataFrame(np.vstack([EDGES, own]), columns=["source", "target"])
    gaps = []
    for first, second in ((9.0, 1.0), (1.0, 9.0)):
        values = np.r_[np.arange(len(EDGES)) % 9 + 1, [first] * 4, [second] * 4]
        model = network(half_life=3 if column == "time" else None).fit(
            rows.assign(**{column: values})
        )
        h = model.pairwise_similarity([200])[0]
        gaps.append(h[4:15].mean() - h[34:45].mean())
    # The two communities are not equally popular, which cancels here.
    assert gaps[0] - gaps[1] > 0.7


def test_known_non_links_are_pushed_down():
    inside = np.array([(i, j) for i in range(0, 120, 15) for j in range(i + 1, i + 15)])
    known = inside[~(inside[:, None] == EDGES).all(axis=2).any(axis=1)]
    y = np.r_[np.ones(len(EDGES)), np.zeros(len(known))]
    told, untold = (
        network(max_iter=5).fit(np.vstack([EDGES, known]), y),
        network(max_iter=5).fit(EDGES),
    )
    gaps = [
        m.similarity(EDGES).mean() - m.similarity(known).mean() for m in (told, untold)
    ]
    assert gaps[0] > gaps[1] + 0.5


def test_early_stopping_and_callbacks_see_links_that_are_never_trained_on():
    class Watcher(Callback):
        def on_epoch_end(self, net, dataset_train=None, **kwargs):
            self.n_links = len(dataset_train.graph.links)

    model = network(
        early_stopping=True,
        n_iter_no_change=1,
        max_iter=30,
        skorch_callbacks=[watcher := Watcher()],
    ).fit(TRAIN)
    assert len(model.validation_scores_) == model.n_iter_ < 30
    assert watcher.n_links == pytest.approx(0.9 * len(TRAIN), abs=1)
    assert model.adjacency_.nnz == 2 * len(TRAIN)
    assert model.score(X, Y) > 0.85


@pytest.mark.usefixtures("short_teacher")
def test_features_of_noise_change_nothing_and_are_named():
    with pytest.warns(UserWarning, match="node_features show no relation"):
        model = quick(n_components=8, max_iter=1, node_features=NOISE).fit(TRAIN)
    assert_array_equal(
        model.embedding_, quick(n_components=8, max_iter=1).fit(TRAIN).embedding_
    )
    assert np.isfinite(
        model.partial_fit([(0, 100)]).embed(
            [500], node_features=pd.DataFrame(NOISE[:1], [500])
        )
    ).all()


def test_features_count_if_like_or_unlike_nodes_link_or_they_tell_the_degree():
    rng, kind = np.random.default_rng(0), np.arange(400) % 4
    source = rng.integers(400, size=2000)
    unlike = np.column_stack(
        [source, rng.integers(100, size=2000) * 4 + (kind[source] + 1) % 4]
    )
    to_hubs = np.column_stack([source, rng.integers(100, size=2000) * 4])
    for edges in (unlike, to_hubs):
        for graph_type in ("undirected", "directed", "bipartite"):
            graph = build_graph(
                check_edge_list(edges), graph_type, ([np.arange(400)], [np.arange(400)])
            )
            side = int(edges is unlike or graph_type != "bipartite")
            if side:
                assert are_informative(np.eye(4)[kind], graph, int(graph.bipartite))
            for width in (1, 5, 50):
                assert not are_informative(rng.normal(size=(400, width)), graph, 0)


def test_features_count_if_linked_nodes_differ_only_in_their_minor_directions():
    rng = np.random.default_rng(0)
    own, loud = rng.normal(size=(1000, 100)), 3 * rng.normal(size=(2000, 20))
    couples = np.arange(2000).reshape(2, -1).T
    graph = build_graph(check_edge_list(couples), "undirected")
    for sign in (1, -1):
        assert are_informative(np.c_[np.vstack([own, sign * own]), loud], graph, 0)


def test_a_table_without_a_penalty_reconstructs_every_link():
    model = SIPSEmbedding(10, alpha=0, random_state=0).fit(TRAIN)
    whole = SIPSEmbedding(10, alpha=0, validation_fraction=0, random_state=0).fit(TRAIN)
    assert mean_node_auc(model, TRAIN) == pytest.approx(
        mean_node_auc(whole, TRAIN), abs=0.003
    )
    assert model.predict(X[Y == 1]).mean() > whole.predict(X[Y == 1]).mean()


OTHER_ARGUMENTS = {"link_scorer", "shared_hits_at_k", "suggestion_report"}


@pytest.mark.parametrize("name", sorted(set(metrics.__all__) - OTHER_ARGUMENTS))
def test_every_metric_takes_a_pipeline_or_a_search(name, search):
    metric, test = getattr(metrics, name), X[Y == 1]
    expected = metric(search.best_estimator_[-1], test)
    for outer in search, search.best_estimator_:
        assert np.all(metric(outer, test) == expected)


@pytest.fixture(scope="module")
def search():
    grid = {"sipsembedding__n_components": [2, 4]}
    return GridSearchCV(
        make_pipeline(quick()),
        grid,
        cv=EdgeShuffleSplit(1),
        scoring=link_scorer("ndcg@10"),
    ).fit(TRAIN)
