"""Pipelines, and searches with scikit-learn's default splits and scores."""

import numpy as np
import pandas as pd
import pytest
from graphs import blocks, held_out, quick, spectral
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_sips import (
    BaselinePredictor,
    IPDSEmbedding,
    LeakageWarning,
    LinkPredictor,
    NSDEmbedding,
    SIPSEmbedding,
)
from sklearn_sips.encoders import _cross_fit
from sklearn_sips.metrics import link_report, link_scorer, ndcg_at_k, suggestion_report
from sklearn_sips.model_selection import (
    EdgeKFold,
    NodeKFold,
    compare,
    is_clearly_worse,
    with_non_links,
)

EDGES = blocks(300, 20, 0.25, 0.001)
TRAIN, X_TEST, Y_TEST = held_out(EDGES)
TEST = X_TEST[Y_TEST == 1]
NOISE = blocks(120, 120, 0.08)
# Each of 100 users has 6 of the 10 items of their taste. Folds cut between users.
BOUGHT = pd.DataFrame(
    [
        (user, user % 8 * 10 + item)
        for user in range(100)
        for item in np.random.default_rng(user).permutation(10)[:6]
    ],
    columns=["user_id", "item_id"],
)


@pytest.mark.parametrize(
    "model",
    [spectral(IPDSEmbedding, n_components=24), quick(n_components=7, max_iter=30)],
    ids=["spectral", "table"],
)
def test_a_classifier_after_an_embedding_finds_new_links_as_it_does(model):
    X, y = with_non_links(TRAIN, graph_type="undirected", random_state=0)
    pipeline = make_pipeline(model, LogisticRegression()).fit(X, y)
    found, alone = (m.predict_proba(X_TEST)[:, 1] for m in (pipeline, model))
    assert recall_score(Y_TEST, found > 0.5) > recall_score(Y_TEST, alone > 0.5) - 0.07
    assert log_loss(Y_TEST, found) < log_loss(Y_TEST, alone) + 0.05


@pytest.mark.parametrize("model", [spectral(), quick(NSDEmbedding, max_iter=40)])
def test_the_folds_columns_mean_what_the_final_ones_do(model, monkeypatch):
    X, y = with_non_links(blocks(), graph_type="undirected", random_state=0)
    turned, final = model.fit_transform(X, y), model.transform(X)
    monkeypatch.setattr(_cross_fit, "rotation", lambda *_: np.eye(model.n_components))
    unturned = model.fit_transform(X, y)
    assert_allclose(turned.sum(axis=1), unturned.sum(axis=1), atol=1e-4)
    assert abs(turned - final).mean() < 0.9 * abs(unturned - final).mean()


def test_typed_links_are_cross_fitted_too():
    X = pd.DataFrame(NOISE, columns=["source", "target"])
    X, y = with_non_links(X.assign(relation=NOISE[:, 0] % 2), random_state=0)
    model = quick(n_components=16)
    assert roc_auc_score(y, model.fit_transform(X, y).sum(axis=1)) < 0.62
    assert roc_auc_score(y, model.transform(X).sum(axis=1)) > 0.7


@pytest.mark.parametrize("scoring", [None, link_scorer("node_auc")])
def test_a_table_sorted_by_user_is_searched_by_its_users_other_links(scoring):
    grid = {"n_components": [2, 16]}
    search = GridSearchCV(spectral(), grid, scoring=scoring, error_score="raise")
    assert search.fit(BOUGHT).best_params_ == {"n_components": 16}
    assert search.best_score_ > 0.9


def test_a_node_split_is_not_given_its_nodes_links():
    how = {"cv": NodeKFold(role="source"), "scoring": link_scorer("node_auc")}
    assert cross_val_score(BaselinePredictor("knn"), BOUGHT, **how).mean() < 0.6


def test_a_table_sorted_by_source_scores_about_as_a_shuffled_one():
    edges = np.random.default_rng(0).permutation(300)[EDGES]
    edges = np.unique(np.sort(edges), axis=0)
    plain, fair = (
        cross_val_score(
            BaselinePredictor("pagerank"), edges, cv=cv, error_score="raise"
        )
        for cv in (None, EdgeKFold())
    )
    assert plain.mean() == pytest.approx(fair.mean(), abs=0.05)


@pytest.mark.parametrize("extra", [{}, {"weight": 2.0}, {"relation": "knows"}])
def test_a_table_that_is_listed_twice_scores_at_chance(extra):
    once = pd.DataFrame(NOISE, columns=["source", "target"]).assign(**extra)
    model, twice = BaselinePredictor("pagerank"), pd.concat([once, once])
    scores = cross_val_score(model, twice, error_score="raise")
    assert scores.mean() == pytest.approx(0.5, abs=0.1)


def test_trained_links_and_unknown_ends_change_no_score():
    model = BaselinePredictor("pagerank").fit(TRAIN)
    leaking = np.vstack([TEST, TRAIN[:50, ::-1]])
    assert model.score(leaking) == model.score(TEST)
    assert link_report(model, leaking) == link_report(model, TEST)
    scorer, strangers = link_scorer("ndcg@5"), np.vstack([leaking, [(0, 900)]])
    assert scorer(model, strangers) == scorer(model, TEST)
    with pytest.warns(LeakageWarning, match="include_known"):
        ndcg_at_k(model, leaking, include_known=True)


@pytest.mark.usefixtures("short_teacher")
def test_writing_out_what_auto_chose_gives_the_same_model():
    plain = SIPSEmbedding(max_iter=2, random_state=0).fit(blocks())
    written = SIPSEmbedding(
        encoder=plain.encoder_,
        graph_type=plain.graph_type_,
        learning_rate_init=0.08,
        alpha=0.025,
        n_components=plain.n_components_,
        dropout=0.0,
        max_iter=2,
        random_state=0,
    )
    assert_array_equal(written.fit(blocks()).embedding_, plain.embedding_)


@pytest.mark.parametrize("extra", [{}, {"relation": "knows"}])
def test_writing_out_the_size_of_a_predictors_embedding_changes_nothing(extra):
    edges = pd.DataFrame(blocks(), columns=["source", "target"]).assign(**extra)
    plain, written = (
        LinkPredictor(n_repeats=1, random_state=0).set_params(**params).fit(edges)
        for params in ({}, {"embedding__n_components": 128})
    )
    assert_array_equal(written.similarity(edges), plain.similarity(edges))


def test_compare_keeps_a_relation_with_its_inverse():
    up = pd.DataFrame(NOISE, columns=["source", "target"]).assign(relation="parent")
    down = up.assign(source=up["target"], target=up["source"], relation="child")
    model = LinkPredictor("drop", graph_type="directed", n_repeats=1, random_state=0)
    table = compare({"": model}, pd.concat([up, down]), baselines=[], n_seeds=1)
    assert table["score"].item() < 0.3


def test_the_intervals_of_compare_allow_for_a_models_seed():
    models = {"rough": quick(n_components=2, max_iter=3)}
    narrow, wide = (
        compare(models, EDGES, baselines=["knn"], n_seeds=n) for n in (1, 3)
    )
    assert_allclose(wide["score"], narrow["score"])
    growth = (wide["high"] - wide["low"]) / (narrow["high"] - narrow["low"])
    assert growth["baseline: knn"] == 1
    assert growth["rough"] > 1.05


def test_an_interval_that_only_just_ends_below_zero_is_undecided():
    table = pd.DataFrame({"difference_low": -0.1, "difference_high": [-0.001, -0.02]})
    assert is_clearly_worse(table).tolist() == [False, True]


def test_candidates_of_one_kind_do_not_halve_a_report():
    facts = BOUGHT.astype(str).radd(["drug ", "disease "])
    facts = facts.set_axis(["source", "target"], axis=1).assign(relation="treats")
    model, test = (
        BaselinePredictor("pagerank").fit(facts[facts.index % 6 > 0]),
        facts[::6],
    )
    for role, kind in (("source", "target"), ("target", "source")):
        given = {"candidates": facts[kind].unique()}
        report = link_report(model, test, **given)
        assert (
            report["mrr"] == link_report(model, test, role=role, **given)["mrr"] > 0.3
        )


def test_candidates_without_any_test_link_are_refused():
    far = {node: [(node + 100) % 300] for node in TRAIN[:, 0].tolist()}
    with pytest.raises(ValueError, match="No link of X is among the candidates"):
        link_report(BaselinePredictor().fit(TRAIN), TEST, candidates=far)


def test_suggestion_report_follows_the_graph_of_the_lists():
    model = BaselinePredictor("pagerank").fit(TRAIN)
    report = suggestion_report(lists := model.recommend(), TEST, train=TRAIN)
    assert report["ndcg@10"] == pytest.approx(ndcg_at_k(model, TEST), abs=0.01)
    with pytest.raises(ValueError, match="graph_type"):
        suggestion_report(pd.DataFrame(lists.to_dict()), TEST)


def both_ways(edges):
    return pd.DataFrame(
        np.vstack([edges, edges[:, ::-1]]), columns=["source", "target"]
    )


@pytest.mark.parametrize("scoring", [None, link_scorer("node_auc")])
def test_a_table_that_is_grouped_but_not_sorted_is_rated_as_a_sorted_one(scoring):
    named = BOUGHT.assign(user_id=BOUGHT["user_id"].map("user{}".format))
    how = {"scoring": scoring, "error_score": "raise"}
    assert cross_val_score(BaselinePredictor("knn"), named, **how).min() > 0.85


@pytest.mark.parametrize(("order", "cv"), [(["source"], 5), ([], 2)])
def test_a_table_listed_both_ways_is_rated_in_every_fold(order, cv):
    edges = both_ways(blocks(90, 15, 0.5, 0.002)).sort_values(order, kind="stable")
    scores = cross_val_score(BaselinePredictor(), edges, cv=cv, error_score="raise")
    assert scores.min() > 0.6
    assert scores.mean() > 0.8
    noise = both_ways(NOISE).sort_values(order, kind="stable")
    scores = cross_val_score(BaselinePredictor("pagerank"), noise, cv=cv)
    assert scores.mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("names", [("boss of", "works for"), ("knows", "knows")])
def test_an_inverse_relation_gives_no_test_link_away(names):
    edges = both_ways(NOISE).assign(relation=np.repeat(names, len(NOISE)))
    model = LinkPredictor("drop", n_repeats=1, random_state=0)
    scores = cross_val_score(model, edges, cv=3, error_score="raise")
    assert scores.mean() == pytest.approx(0.5, abs=0.1)


def test_the_order_of_mostly_new_links_does_not_change_the_model_that_is_rated():
    model = BaselinePredictor("pagerank").fit(np.vstack([NOISE, NOISE[::4]]))
    later = np.unique(np.vstack([blocks(120, 20, 0.5, 0.001), NOISE[:5]]), axis=0)
    shuffled = np.random.default_rng(0).permutation(later)
    assert model.score(later) == pytest.approx(model.score(shuffled), abs=0.05)


def test_a_sorted_table_with_few_links_for_each_source_is_rated():
    ring = [(i, i + step) for i in range(300) for step in (1, 2)[: 1 + i % 2]]
    assert (
        cross_val_score(BaselinePredictor("pagerank"), ring, error_score="raise").mean()
        > 0.55
    )
