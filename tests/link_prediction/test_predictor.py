import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, held_out, named, pair_set, quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sklearn_sips import (
    BaselinePredictor,
    IPSEmbedding,
    LinkPredictor,
    NeighborhoodFeatures,
)
from sklearn_sips.estimators import _ranker_embedding
from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import EdgeKFold, with_non_links
from sklearn_sips.ranking import _examples, _shortlist
from sklearn_sips.ranking._linear import LinearScore
from sklearn_sips.ranking._weighting import weigh
from sklearn_sips.ranking.pair_features._table import PairFeatures
from sklearn_sips.validation import hold_out

EDGES = blocks(120)
TRAIN, X, Y = held_out(EDGES)


def predictor(**params):
    return quick(LinkPredictor, **params)


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_no_example_is_a_link_that_its_inputs_had_seen(graph_type, monkeypatch):
    describe, seen = PairFeatures.__call__, []

    def spy(self, pairs, *args):
        graph = self.inputs.graph
        rows = graph.sources.rows(pairs.source), graph.targets.rows(pairs.target)
        seen.append(
            [
                g.link_set.contains(*rows).sum()
                for g in (graph, self.inputs.embedding.graph)
            ]
        )
        return describe(self, pairs, *args)

    monkeypatch.setattr(PairFeatures, "__call__", spy)
    model = predictor(graph_type=graph_type, n_repeats=3).fit(TRAIN)
    assert seen == [[0, 0]] * 3
    assert model.embedding_.adjacency_.nnz == model.adjacency_.nnz >= len(TRAIN)


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("n_links", [10_000, 600])
def test_the_examples_stand_for_all_pairs(graph_type, n_links):
    model = predictor(embedding="drop", graph_type=graph_type).fit(blocks(450, 30, 0.5))
    graph = model._model.graph
    held = hold_out(graph, "link", len(graph.links) / 3, 1, np.random.default_rng(0))
    found = _examples.make_examples(model._model.features, None, held, 20, n_links, 0)
    n_pairs = np.prod(graph.shape) / (1 + graph.symmetric) - len(graph.links)
    sampled, is_link = found.kind >= _examples.UNIFORM, found.kind == _examples.LINK
    n_hidden = len(held[0].links)
    assert is_link.sum() == pytest.approx(min(n_links, n_hidden), rel=0.15)
    assert found.inverse_rate[is_link].sum() == pytest.approx(n_hidden, rel=0.15)
    assert found.is_listed[found.kind == _examples.SHORTLISTED].all()
    assert 0.5 < found.is_listed[is_link].mean() < 1
    assert found.inverse_rate[sampled].sum() == pytest.approx(n_pairs, rel=0.05)
    close = found.table["three_path_allocation"]
    assert (
        close[found.kind == _examples.SHORTLISTED].mean()
        > 3 * close[found.kind == _examples.UNIFORM].mean()
    )


def test_probabilities_hold_at_the_stated_share_of_links():
    edges = np.array(nx.watts_strogatz_graph(1000, 6, 0.3, seed=0).edges)
    train, pairs, labels = held_out(edges, 0.1)
    pairs, labels = with_non_links(
        pairs[labels == 1],
        ratio=9,
        exclude=train,
        graph_type="undirected",
        random_state=1,
    )
    model = LinkPredictor(
        "drop", link_share=0.1, handle_unknown="ignore", random_state=0
    )
    probability = model.fit(train).predict_proba(pairs)[:, 1]
    assert probability.mean() == pytest.approx(0.1, abs=0.025)
    assert (
        labels[probability > 0.5].mean()
        > 0.75
        > 0.05
        > labels[probability < 0.1].mean()
    )
    assert_allclose(
        model.decision_function(pairs) - model.similarity(pairs), logit(0.1)
    )


def test_known_non_links_say_what_to_tell_links_from():
    pairs, labels = with_non_links(
        blocks(300, between=0.02), strategy="hard", random_state=0
    )
    train, test = next(EdgeKFold(5).split(pairs, labels))
    model = predictor(embedding="drop", n_repeats=5).fit(pairs[train], labels[train])
    assert model.predict_proba(pairs[test])[:, 1].mean() == pytest.approx(0.5, abs=0.07)
    untold = clone(model).fit(pairs[train][labels[train] == 1])
    with_them, without = (m.score(pairs[test], labels[test]) for m in (model, untold))
    assert with_them > 0.74
    assert with_them > without + 0.04


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize(
    ("embedding", "container"),
    [("drop", np.asarray), (quick(IPSEmbedding), sparse.csr_array)],
)
def test_late_nodes_are_scored_like_those_there_without_links(
    embedding, graph_type, container
):
    table = np.hstack([block_features(120).round(), np.zeros((120, 130))])
    both = graph_type == "bipartite"
    edges = np.vstack([EDGES, EDGES[:, ::-1]])
    edges = edges[(edges < 115).all(axis=1)]
    given = {
        "node_features": container(table),
        "target_features": container(table) if both else None,
    }
    early = {
        name: None if value is None else value[:115] for name, value in given.items()
    }
    model = predictor(embedding=embedding, graph_type=graph_type, **early).fit(edges)
    model = pickle.loads(pickle.dumps(model))
    pairs = [(117, 110), (117, 3), (110, 118), (3, 118)]
    near, far, near_too, far_too = model.similarity(pairs, **given)
    assert near > far
    assert near_too > far_too
    top = model.set_params(n_candidates=5).recommend(
        [117], k=3, node_features=given["node_features"]
    )
    assert_allclose(top.score, model.similarity(top[["source", "target"]], **given))
    if not both:
        assert (model.pair_features(pairs, **given).feature_cosine > 0.99).tolist() == [
            1,
            0,
            1,
            0,
        ]


def test_direction_and_weights_are_used():
    rng = np.random.default_rng(0)
    arcs = rng.integers(300, size=(600, 2))
    mutual = np.vstack([arcs, arcs[100:, ::-1]])
    model = predictor(embedding="drop", graph_type="directed").fit(mutual)
    assert model.predict(arcs[:100, ::-1]).mean() > 0.9
    assert model.pair_features(arcs[:100, ::-1]).reverse_link.mean() > 0.9
    weighted = predictor(embedding="drop").fit(
        [(0, 1, 9.0), (0, 2, 1.0), (1, 3, 1.0), (2, 4, 1.0)]
    )
    heavy, light = weighted.pair_features([(0, 3), (0, 4)]).pagerank_from_low
    assert heavy > light


@pytest.mark.parametrize("embedding", ["drop", quick()])
@pytest.mark.parametrize(
    ("graph_type", "role"),
    [("undirected", "source"), ("directed", "target"), ("bipartite", "target")],
)
def test_recommendations_match_exhaustive_scoring(embedding, graph_type, role):
    edges = named(TRAIN)
    model = predictor(embedding=embedding, graph_type=graph_type, n_candidates=25).fit(
        edges
    )
    nodes = model.target_nodes_[::10]
    some = model.recommend(nodes, k=5, role=role)
    exact = model.set_params(n_candidates=500).recommend(nodes, k=5, role=role)
    assert len(
        pair_set(some.iloc[:, :2], False) & pair_set(exact.iloc[:, :2], False)
    ) >= 0.8 * len(exact)
    symmetric = graph_type == "undirected"
    assert not pair_set(some.iloc[:, :2], symmetric) & pair_set(edges, symmetric)
    scores = model.pairwise_similarity(model.nodes_, nodes[:1])[:, 0]
    scores[model.adjacency_[:, [0]].nonzero()[0]] = -np.inf
    scores[0] -= 0 if graph_type == "bipartite" else np.inf
    assert_allclose(exact.score[:5], np.sort(scores)[:-6:-1])
    assert model.recommend([], role=role).empty


def test_the_defaults_can_be_tuned_and_jobs_change_nothing():
    grid = {
        "embedding__n_components": [2, 3],
        "embedding__max_iter": [2],
        "classifier__max_iter": [3],
    }
    model = LinkPredictor(n_repeats=2, random_state=0)
    best = (
        GridSearchCV(model, grid, cv=EdgeKFold(2), scoring=link_scorer("mrr"))
        .fit(EDGES)
        .best_estimator_
    )
    assert model.embedding is None
    assert best.embedding_.embedding_.shape[1] == best.embedding.n_components
    assert best.classifier_.n_iter_ == 3
    assert_array_equal(
        clone(best).set_params(n_jobs=2).fit(EDGES).similarity(X), best.similarity(X)
    )


@pytest.mark.parametrize(
    "classifier",
    [RandomForestClassifier(20), make_pipeline(StandardScaler(), LinearSVC())],
)
def test_any_classifier_gives_calibrated_probabilities(classifier):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    model = predictor(classifier=classifier, n_repeats=8).fit(TRAIN)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert model.score(X, Y) > 0.8
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.5, abs=0.08)
    assert list(model.feature_importances_.index) == list(model.pair_features(X))


@pytest.mark.parametrize("embedding", ["drop", quick()])
@pytest.mark.parametrize(
    "edges",
    [[(0, 1)], [(0, 1), (2, 3)], nx.complete_graph(25).edges, nx.star_graph(40).edges],
)
def test_tiny_and_complete_graphs_are_fitted(edges, embedding):
    model = LinkPredictor(embedding, n_repeats=2).fit(list(edges))
    assert model.classifier_ is None
    assert np.isfinite(model.pairwise_similarity(model.nodes_)).all()
    assert np.isfinite(model.feature_importances_).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"embedding": quick(graph_type="directed")}, "graph_type differs"),
        ({"embedding": quick(node_features=np.eye(120))}, "node_features differs"),
        ({"embedding": quick(alpha=-1)}, "alpha"),
        ({"embedding": "sips"}, "embedding must be"),
        ({"classifier": LinearRegression()}, "classifier must be"),
        ({"classifier": LogisticRegression}, "classifier must be"),
        ({"hidden_fraction": 1}, "hidden_fraction"),
        ({"link_share": 0}, "link_share"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        LinkPredictor(**params).fit(EDGES)


def test_the_embedding_may_have_the_same_features():
    table = pd.DataFrame(block_features(120))
    model = predictor(embedding=quick(node_features=table.copy()), node_features=table)
    assert model.fit(TRAIN).embedding_.node_features is table


def test_a_feature_transformer_is_fitted_once(monkeypatch):
    calls, fit = [], StandardScaler.fit
    monkeypatch.setattr(StandardScaler, "fit", lambda *a: calls.append(1) or fit(*a))
    predictor(
        node_features=block_features(120), feature_transformer=StandardScaler()
    ).fit(TRAIN)
    assert len(calls) == 1


def test_hidden_fraction_sets_how_much_the_classifier_learns_from():
    sizes = [
        predictor(
            embedding="drop",
            classifier=make_pipeline(StandardScaler(), LinearSVC()),
            hidden_fraction=fraction,
        )
        .fit(EDGES)
        .classifier_[0]
        .n_samples_seen_
        for fraction in (0.1, 0.3)
    ]
    assert sizes[1] > 1.5 * sizes[0]


def test_a_source_with_most_of_the_links_gives_its_share_of_the_examples():
    edges = [*blocks(200, 20).tolist(), *((0, i) for i in range(200, 6200))]
    graph = BaselinePredictor(graph_type="directed").fit(edges)._model.graph
    for seed in range(5):
        held = hold_out(graph, "link", 2000, 1, rng := np.random.default_rng(seed))[0]
        links = _examples._Queries.of(graph, held, 400, rng).links
        assert len(links) == pytest.approx(400, rel=0.2)
        share = (held.links.source == 0).mean()
        assert (links.source == 0).mean() == pytest.approx(share, abs=0.1)


def test_a_few_known_non_links_are_not_drowned_by_the_sampled_ones():
    kind = np.repeat(
        [_examples.LINK, _examples.KNOWN, _examples.UNIFORM], [100, 10, 150]
    )
    examples = _examples.Examples(
        None, kind, np.ones(260), np.ones(260), None, None, None, None
    )
    weight = weigh(examples, np.zeros(260), use_known=True)
    assert weight[kind == _examples.KNOWN].sum() == weight[kind == _examples.LINK].sum()


def test_the_default_embedding_is_spectral():
    assert LinkPredictor(n_repeats=1).fit(EDGES).embedding_.encoder == "spectral"


def test_verbose_shows_the_steps(capsys):
    predictor(embedding="drop", verbose=1).fit(EDGES)
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_the_columns_of_the_transformer_have_its_values(graph_type):
    pairs = np.vstack([X, TRAIN[:20]])
    table = (
        predictor(embedding="drop", graph_type=graph_type)
        .fit(TRAIN)
        .pair_features(pairs)
    )
    exact = NeighborhoodFeatures(graph_type=graph_type, pagerank_tol=1e-7)
    exact = exact.set_output(transform="pandas").fit(TRAIN).transform(pairs)
    for name in exact:
        if name.startswith("pagerank"):
            assert np.corrcoef(table[name], exact[name])[0, 1] > 0.98
        elif name.endswith(("_low", "_high")):  # Ties may be settled another way.
            both = [name.rpartition("_")[0] + end for end in ("_low", "_high")]
            assert_allclose(table[both].sum(axis=1), exact[both].sum(axis=1), rtol=1e-5)
        else:
            assert_allclose(
                table[name], exact[name], rtol=1e-5, atol=1e-9, err_msg=name
            )


def test_a_hub_is_not_stepped_through():
    star = [(0, leaf) for leaf in range(1, 3000)]
    model = predictor(embedding="drop").fit(
        [*star, *((i, i + 1) for i in range(1, 2999))]
    )
    table = model.pair_features([(5, 7), (5, 900), (5, 8)])
    assert table.common_neighbors.tolist() == [2, 1, 1]
    assert table.three_paths.tolist() == [0, 0, 1]
    assert table.peer_mass_low.tolist() == pytest.approx(
        [(2 / 3) ** 2 / 2 + 4 / 8997] * 3, rel=0.01
    )


@pytest.mark.parametrize(
    ("graph_type", "limit", "k"),
    [
        ("bipartite", "_MANY_LINKS", 64),
        ("undirected", "_MANY_LINKS", 128),
        ("undirected", "_MANY_NODES", 32),
    ],
)
def test_the_default_embedding_of_a_large_graph(monkeypatch, graph_type, limit, k):
    monkeypatch.setattr(_ranker_embedding, limit, 10)
    model = quick(LinkPredictor, embedding=None, n_repeats=1, graph_type=graph_type)
    assert model.fit(blocks()).embedding_.embedding_.shape[1] == k


@pytest.mark.parametrize(
    ("n_links", "n_sources", "features", "size"),
    [
        (10, 10, None, 50),
        (10, 60, None, 100),
        (1000, 10, None, 100),
        (10, 10, block_features(), 100),
    ],
)
def test_only_a_large_plain_graph_has_short_lists(
    monkeypatch, n_links, n_sources, features, size
):
    monkeypatch.setattr(_shortlist, "_MANY_LINKS", n_links)
    monkeypatch.setattr(_shortlist, "_MANY_SOURCES", n_sources)
    model = predictor(embedding="drop", node_features=features).fit(blocks())._model
    assert _shortlist.shortlist_size("auto", model.graph, model.feature_maps) == size
    assert model.spec.merged_votes == (features is None)


def test_noise_in_the_main_components_size_gives_a_lone_node_no_lead():
    rng = np.random.default_rng(0)
    is_link = rng.random(5000) < 0.3
    size = 2411.0 - (rng.random(5000) < 0.48 + 0.04 * is_link)
    table = pd.DataFrame({"votes": rng.poisson(1 + is_link), "component_size": size})
    asked = pd.DataFrame({"votes": 1.0, "component_size": [2411.0, 1.0]})
    inside, alone = LinearScore.fit(table, is_link)(asked)
    assert alone == pytest.approx(inside, abs=0.5)


def test_the_linear_part_does_not_extrapolate_beyond_its_examples():
    ranker = predictor().fit(EDGES)._model.ranker
    linear, usual = ranker.linear, ranker.held_out
    far = usual[:1].copy()
    far[linear.columns] = [1e6 * np.sign(linear.weights) * linear.unit]
    assert linear(far)[0] == pytest.approx(linear(usual).max(), abs=3)
