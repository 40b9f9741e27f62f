"""Every link estimator takes a relation column."""

import pickle
import subprocess
import sys
from copy import copy

import numpy as np
import pandas as pd
import pytest
from graphs import EMBEDDINGS, blocks, quick
from numpy.testing import assert_allclose
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from typed_graphs import hide, medicine, shop, triples

from sklearn_sips import (
    BaselinePredictor,
    EdgeTransformer,
    IPSEmbedding,
    LinkPredictor,
    NeighborhoodFeatures,
    SIPSEmbedding,
    load,
    save,
)
from sklearn_sips.metrics import link_report, link_scorer, mean_reciprocal_rank
from sklearn_sips.model_selection import EdgeKFold

EDGES = medicine()
TRAIN, TEST = hide(EDGES)
NAMES = "embedding", "predictor", "baseline"
KINDS = pd.Series(
    {i: i.rstrip("0123456789") for i in EDGES[["source", "target"]].stack()}
)


def make(name, **params):
    params = {"handle_unknown": "ignore", **params}
    if name == "baseline":
        return BaselinePredictor(**params)
    if name == "embedding":
        return SIPSEmbedding(**{"max_iter": 30, "random_state": 0} | params)
    trees = HistGradientBoostingClassifier(max_iter=30, min_samples_leaf=5)
    options = {"n_repeats": 1, "hidden_fraction": 0.25, "classifier": trees}
    return LinkPredictor(
        SIPSEmbedding(8, max_iter=4), random_state=0, **options | params
    )


@pytest.fixture(scope="module")
def models():
    return {name: make(name).fit(TRAIN) for name in NAMES}


@pytest.fixture(params=NAMES)
def model(request, models):
    return copy(models[request.param])


def scores(model, relation, role="source"):
    matrix = model.pairwise_similarity(model.nodes_, relation=relation, role=role)
    return pd.DataFrame(matrix, model.nodes_, model.target_nodes_)


def test_the_rules_find_hidden_links_and_explain_them(models):
    model = models["predictor"]
    assert mean_reciprocal_rank(model, TEST) > 0.9
    best = model.explain(TEST, k=1)
    assert len(best) == len(TEST)
    assert set(best["path"]) == {"binds > ~associates"}
    for row in best.itertuples():
        assert row.nodes == (row.via,)
        wanted = {(row.source, "binds", row.via), (row.target, "associates", row.via)}
        assert wanted <= triples(TRAIN)


@pytest.mark.parametrize("cls", EMBEDDINGS)
def test_every_embedding_tells_relations_and_directions_apart(cls):
    ring = np.arange(12)
    edges = pd.concat(
        pd.DataFrame({"source": ring, "relation": name, "target": (ring + step) % 12})
        for name, step in (("next", 1), ("far", 5))
    )
    model = cls(16, max_iter=80, learning_rate_init=0.1, random_state=0).fit(edges)
    assert model.graph_type_ == "directed"
    assert model.relations_.tolist() == ["far", "next"]
    assert model.embedding_ is model.target_embedding_
    assert mean_reciprocal_rank(model, edges) > 0.9
    # C-SIPS's constant is no term.
    assert np.ptp(model.transform(edges).sum(1) - model.similarity(edges)) < 1e-4


def test_the_score_is_the_similarity_after_blocks_and_a_translation():
    model = quick(IPSEmbedding, n_components=4).fit(TRAIN)
    y = pd.DataFrame(model.embedding_, model.nodes_)
    row = 2 * model.relations_.tolist().index("treats")
    a, b, t = model.net_.module_.relations.table[row].detach().numpy().reshape(3, 4)
    moved = y.loc[TEST["source"]].to_numpy() @ (np.diag(a) + np.diag(b)[:, ::-1]).T + t
    expected = (moved * y.loc[TEST["target"]].to_numpy()).sum(1)
    assert_allclose(model.similarity(TEST), expected, atol=1e-5)
    queries = model.query_vectors(TEST["source"], relation="treats")
    assert_allclose(
        (queries * model.key_vectors(TEST["target"])).sum(1), expected, atol=1e-5
    )


@pytest.mark.parametrize("role", ["source", "target"])
def test_suggestions_are_the_best_new_links_of_their_relation(model, role):
    table = scores(model, "treats", role).stack().rename_axis(["source", "target"])
    table = table.drop(
        TRAIN.query("relation == 'treats'").set_index(["source", "target"]).index
    )
    node = "drug3" if role == "source" else "disease3"
    top = model.recommend([node], 5, relation="treats", role=role)
    assert set(top["relation"]) == {"treats"}
    expected = table.xs(node, level=role).drop(node).nlargest(5)
    assert_allclose(top["score"], expected, rtol=1e-5, atol=1e-5)
    assert not triples(top) & triples(TRAIN)


def test_a_pair_scores_the_same_alone_in_a_batch_and_in_a_matrix(model):
    pairs = pd.concat([TEST[:3], TEST[:3].assign(relation="binds")])
    alone = [model.similarity(pairs[i : i + 1])[0] for i in range(6)]
    assert_allclose(model.similarity(pairs), alone, atol=1e-5)
    expected = [scores(model, r).at[s, t] for s, r, t in pairs[2:4].to_numpy()]
    assert_allclose(alone[2:4], expected, atol=1e-5)


def test_several_relations_share_a_list_and_suit_their_nodes(models):
    model = models["predictor"]
    top = model.recommend(TEST["source"].unique(), 3, probability=True)
    assert top.groupby("source").size().eq(3).all()
    assert top.groupby("source")["score"].is_monotonic_decreasing.all()
    # A calibrator of so few links varies much with the seed.
    fits = (
        make("predictor").set_params(random_state=s).fit(TRAIN) for s in range(1, 7)
    )
    firsts = (m.recommend(TEST["source"].unique(), 1) for m in (model, *fits))
    assert np.median([first["relation"].eq("treats").mean() for first in firsts]) > 0.8
    assert len(triples(model.top_links(20, relation="treats")) & triples(TEST)) >= 15
    each = pd.concat(model.top_links(20, relation=name) for name in model.relations_)
    assert set(model.top_links(20)["relation"]) > {"treats"}
    assert triples(model.top_links(20)) <= triples(each)
    assert set(model.top_links(5, relation=["binds"])["relation"]) == {"binds"}


def test_the_metrics_are_the_filtered_ones_over_both_ends(model):
    test = pd.concat([TEST[:8], TEST[:2].assign(relation="binds", target="gene0")])
    test = test[[row not in triples(TRAIN) for row in test.itertuples(False, None)]]
    true, ranks = triples(pd.concat([EDGES, test])), []
    tables = {
        (r, role): scores(model, r, role)
        for r in ("treats", "binds")
        for role in ("source", "target")
    }
    for s, r, t in test.to_numpy():
        tails, heads = tables[r, "source"].loc[s], tables[r, "target"][t]
        tails = tails[[i == t or (s, r, i) not in true for i in tails.index]]
        heads = heads[[i == s or (i, r, t) not in true for i in heads.index]]
        ranks += [rankdata(-x)[x.index.get_loc(i)] for x, i in ((tails, t), (heads, s))]
    report = link_report(model, test, k=3, known_links=TEST)
    assert report["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))
    assert report["hits@3"] == pytest.approx(np.mean(np.array(ranks) <= 3))
    rows = link_report(model, test, k=3, known_links=TEST, by_relation=True)
    assert rows["n_links"].to_dict() == test["relation"].value_counts().to_dict()
    assert np.average(rows["mrr"], weights=rows["n_links"]) == pytest.approx(
        report["mrr"]
    )


def test_test_rows_with_an_unseen_node_or_relation_are_counted(model):
    odd = pd.concat(
        [TEST, TEST[:1].assign(relation="cures"), TEST[:1].assign(source="new")]
    )
    report = link_report(model, odd)
    assert (report["n_links"], report["n_unseen_links"]) == (22, 2)
    assert 0 < model.score(odd) <= 1


def test_only_the_same_relation_leaks(model):
    known = TRAIN.query("relation == 'treats'")[:5]
    with pytest.raises(ValueError, match="trained on"):
        model.score(known)
    assert 0 <= model.score(known.assign(relation="binds")) <= 1


def test_wholly_new_nodes_are_served_by_the_rules(models):
    links, test = hide(medicine(prefix="other ", seed=1))
    model = models["predictor"]
    assert mean_reciprocal_rank(model, test, links=links) > 0.85
    node, wanted = test.iloc[0][["source", "target"]]
    assert (
        wanted
        in model.recommend([node], 3, relation="treats", links=links)["target"].tolist()
    )
    assert node not in model.nodes_


def test_a_new_node_is_placed_by_its_typed_links(models):
    twin = TRAIN.query("source == 'drug3'")
    similar = models["embedding"].most_similar(
        ["new"], 1, links=twin.assign(source="new")
    )
    assert similar["similar"].tolist() == ["drug3"]


def test_an_update_gives_what_links_give(model):
    added = pd.concat([TEST[:4], TEST[:2].assign(source="new")])
    expected = model.recommend(
        ["new", TEST["source"].iloc[0]], 4, relation="treats", links=added
    )
    found = model.partial_fit(added).recommend(
        expected["source"].unique(), 4, relation="treats"
    )
    pd.testing.assert_frame_equal(found, expected)
    assert not triples(found) & triples(added)


def test_an_embedding_trains_on_to_learn_a_new_relation(models):
    model, added = (
        copy(models["embedding"]),
        TRAIN.query("relation == 'binds'").assign(relation="also"),
    )
    before = mean_reciprocal_rank(model, TRAIN)
    model.set_params(max_iter=10).partial_fit(added)
    assert model.relations_.tolist() == ["associates", "binds", "treats", "also"]
    assert mean_reciprocal_rank(model, pd.concat([TRAIN, added])) > before - 0.15


def test_forgetting_removes_one_relations_link_and_a_node(model, tmp_path):
    link = TRAIN.query("relation == 'treats' and source != 'drug1'")[:1]
    model.partial_fit(link.assign(relation="binds")).forget(["drug1"], links=link)
    offered = triples(model.recommend(link["source"], 1000))
    assert not (triples(link) | triples(link.assign(relation="binds"))) & offered
    assert triples(link.assign(relation="associates")) <= offered
    assert "drug1" not in model.nodes_
    assert "drug1" not in {target for *_, target in offered}


def test_a_stored_model_gives_the_same_answers(model, tmp_path):
    save(model, tmp_path / "model")
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(twin.decision_function(TEST), model.decision_function(TEST))
        pd.testing.assert_frame_equal(
            twin.recommend(["drug1"]), model.recommend(["drug1"])
        )


def test_a_typed_model_serves_without_torch(models, tmp_path):
    save(models["predictor"], path := tmp_path / "model")
    code = (
        "import sys, sklearn_sips; m = sklearn_sips.load(sys.argv[1]); "
        "m.embedding_.recommend(['drug1']); assert 'numba' not in sys.modules; "
        "m.recommend(['drug1']); assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 0


def test_a_baseline_counts_within_its_relation():
    friends = pd.DataFrame(blocks(), columns=["source", "target"])
    others = pd.DataFrame(blocks(seed=1, size=7), columns=["source", "target"])
    typed = pd.concat(
        [friends.assign(relation="friend"), others.assign(relation="other")]
    )
    found = BaselinePredictor().fit(typed).recommend(k=3, relation="friend")
    expected = BaselinePredictor(graph_type="directed").fit(friends).recommend(k=3)
    pd.testing.assert_frame_equal(found.drop(columns="relation"), expected)


@pytest.mark.parametrize("name", NAMES[:2])
def test_purchases_are_learnt_from_views_with_weights_and_times(name):
    log = shop()
    rng = np.random.default_rng(0)
    train, test = hide(
        log.assign(weight=rng.integers(1, 4, len(log)), time=rng.random(len(log))),
        "buy",
        40,
    )
    model = make(name, graph_type="bipartite").fit(train)
    top = model.recommend(k=4, relation="buy")
    assert not triples(top) & triples(train)
    was_viewed = [row in triples(train) for row in triples(top.assign(relation="view"))]
    assert np.mean(was_viewed) > 0.6
    assert link_scorer("hits@5")(model, test.drop(columns="time")) > 0.7


@pytest.mark.parametrize(
    "change",
    [
        lambda X: (X.assign(weight=1 + X.index % 3), {}),
        lambda X: (X.assign(time=X.index), {"half_life": 50}),
    ],
)
def test_weights_and_half_lives_act(change):
    X, params = change(TRAIN)
    found = quick(max_iter=2, **params).fit(X).embedding_
    plain = X.drop(columns="weight", errors="ignore")
    assert not np.allclose(
        found, quick(max_iter=2, half_life=None).fit(plain).embedding_
    )


def test_a_known_non_link_is_not_served_in_its_relation_alone():
    X = pd.concat([TRAIN, TEST[:1]])
    for name in ("embedding", "baseline"):
        model = make(name).set_params(**{"max_iter": 2} if name == "embedding" else {})
        model.fit(X, np.arange(len(X)) < len(TRAIN))
        offered = triples(model.recommend(TEST["source"][:1], 1000))
        assert not triples(TEST[:1]) & offered
        assert triples(TEST[:1].assign(relation="binds")) <= offered


def test_features_serve_a_new_node_in_a_relation():
    features = pd.get_dummies(KINDS).astype(float)
    model = quick(node_features=features, max_iter=30).fit(TRAIN)
    assert model.encoder_ == "network"
    new = features.loc[["drug0"]].set_axis(["new"])
    top = model.recommend(["new"], 5, relation="binds", node_features=new)
    assert top["target"].str.startswith("gene").all()


def test_kinds_hold_each_end_to_those_it_had():
    model = quick(max_iter=2, node_kinds=KINDS).fit(TRAIN)
    for role, other, kind in (
        ("source", "target", "disease"),
        ("target", "source", "drug"),
    ):
        top = model.recommend(["drug1", "disease1"], 1000, relation="treats", role=role)
        assert set(KINDS[top[other]]) == {kind}
    assert link_report(model, TEST)["n_candidates"] < 40
    assert "drug1" not in model.forget(["drug1"]).node_kinds
    with pytest.raises(ValueError, match="no kind for 'drug0'"):
        quick(node_kinds=KINDS.drop("drug0")).fit(TRAIN)


def test_a_self_loop_is_a_link_of_its_relation():
    loops = pd.DataFrame({"source": range(30), "relation": "same", "target": range(30)})
    others = pd.DataFrame(blocks(30), columns=["source", "target"]).assign(
        relation="near"
    )
    model = quick(n_components=16, max_iter=40).fit(pd.concat([loops[5:], others]))
    assert model.recommend(range(5), 1, relation="same").eval("source == target").any()
    assert not model.recommend(k=30, relation="near").eval("source == target").any()


def test_without_parallel_links_a_twin_is_no_evidence():
    edges = pd.concat(
        [TRAIN, TRAIN.query("relation == 'binds'").assign(relation="twin")]
    )
    pair = edges[-1:]
    for allowed in (True, False):
        model = LinkPredictor(
            "drop",
            parallel_links=allowed,
            n_repeats=1,
            classifier=make("predictor").classifier,
            random_state=0,
        )
        confidence = model.fit(edges[:-1]).pair_features(pair)["best_confidence"].item()
        assert (confidence > 0.8) == allowed


def test_a_search_over_a_pipeline_and_early_stopping():
    pipeline = make_pipeline(quick(max_iter=3, early_stopping=True))
    grid = {"sipsembedding__n_components": [2, 8]}
    search = GridSearchCV(
        pipeline, grid, scoring=link_scorer("mrr"), cv=EdgeKFold(2), error_score="raise"
    )
    assert 0 < search.fit(TRAIN).best_score_ < 1
    assert len(search.best_estimator_[-1].validation_scores_) == 3


def test_importances_and_pair_features_have_the_same_columns(models):
    model = models["predictor"]
    table = model.pair_features(TEST)
    assert table.index.equals(TEST.index)
    assert_allclose(table["best_confidence"], model.explain(TEST, k=1)["weight"])
    assert model.feature_importances_.index.tolist() == table.columns.tolist()
    assert model.classifier_.decision_function(table).shape == (20,)


@pytest.mark.parametrize("name", NAMES)
def test_a_single_typed_link_fits(name):
    model = make(name).fit(TRAIN[:1])
    assert np.isfinite(model.decision_function(TRAIN[:1])).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda m: m.similarity(TEST.assign(relation="cures")),
            "never seen the relations 'cures'",
        ),
        (lambda m: m.recommend(relation="cures"), "never seen"),
        (lambda m: m.recommend(relation=[]), "empty"),
        (lambda m: m.recommend(links=TEST.assign(relation="cures")), "never seen"),
        (lambda m: m.similarity(TEST[["source", "target"]]), "column named 'relation'"),
        (lambda m: m.score(TEST[["source", "target"]]), "column named 'relation'"),
        (
            lambda m: m.partial_fit(TEST[["source", "target"]]),
            "column named 'relation'",
        ),
        (lambda m: m.recommend(links=[("drug1", "gene1")]), "column named 'relation'"),
        (lambda m: m.pairwise_similarity(["drug1"]), "relation must be one of"),
        (lambda m: m.fit(TRAIN.assign(relation=None)), "relation column has a missing"),
        (lambda m: m.fit(TRAIN.assign(relation=TRAIN.index)), "types of link"),
        (lambda m: m.fit(TRAIN.to_numpy()), "column named 'relation'"),
    ],
)
def test_bad_relations_are_named(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


def test_what_has_no_form_for_relations_refuses_by_name():
    for name, value in (
        ("encoder", "spectral"),
        ("encoder", "graph_network"),
        ("loss", "poisson"),
    ):
        with pytest.raises(ValueError, match=f"{name}='{value}' has no form"):
            SIPSEmbedding(**{name: value}).fit(TRAIN)
    with pytest.raises(ValueError, match="no columns for typed links"):
        NeighborhoodFeatures().fit(TRAIN)
    untyped = BaselinePredictor().fit(TRAIN[["source", "target"]])
    assert untyped.relations_ is None
    for call in (
        lambda: untyped.similarity(TEST),
        lambda: untyped.recommend(relation="treats"),
    ):
        with pytest.raises(ValueError, match="fitted without"):
            call()
    assert EdgeTransformer(BaselinePredictor()).fit(TRAIN).estimator_.relations_ is None


def test_relations_past_the_limit_are_refused():
    rows = np.arange(32_002)
    edges = pd.DataFrame(
        {"source": rows % 50, "relation": rows // 2, "target": 50 + rows % 7}
    )
    with pytest.raises(ValueError, match="limit is 16,000"):
        BaselinePredictor().fit(edges)
    assert len(BaselinePredictor().fit(edges[2:]).relations_) == 16_000


def random_links(n_nodes=150, n_links=3000):
    rows = np.random.default_rng(0).integers([n_nodes, 3, n_nodes], size=(n_links, 3))
    edges = pd.DataFrame(rows, columns=["source", "relation", "target"])
    return edges.query("source != target").drop_duplicates()


def test_probabilities_do_not_come_from_the_classifiers_own_examples():
    model = LinkPredictor("drop", n_repeats=1, random_state=0).fit(random_links())
    assert model.top_links(100, probability=True)["probability"].mean() < 0.03


def test_a_warm_start_validates_only_on_links_that_are_new():
    edges = random_links(60, 1000)
    model = SIPSEmbedding(32, max_iter=15, warm_start=True, random_state=0)
    model.fit(edges[:600]).set_params(early_stopping=True, max_iter=2)
    with pytest.raises(ValueError, match="0 that have not been trained on"):
        model.fit(edges[:600])
    assert model.fit(edges).validation_scores_[-1] < 0.7
    with pytest.raises(ValueError, match="another hidden_layer_sizes"):
        model.set_params(hidden_layer_sizes=4).partial_fit(edges[:1])


def test_training_goes_on_from_a_folded_in_vector(models):
    model = copy(models["embedding"])
    model.partial_fit(TRAIN.query("source == 'drug3'").assign(source="new"))
    before = model.embed(["new"])
    model.set_params(max_iter=1, learning_rate_init=1e-6).partial_fit(TRAIN)
    assert_allclose(model.embed(["new"]), before, atol=1e-3)


def test_a_predictor_scores_a_new_candidate_by_its_features():
    features = pd.get_dummies(KINDS).astype(float)
    model = make("predictor", node_features=features).fit(TRAIN)
    new = features.loc[["gene0", "drug0"]].set_axis(["a gene", "a drug"])
    pairs = pd.DataFrame({"source": "drug1", "relation": "binds", "target": new.index})
    gene, drug = model.similarity(pairs, node_features=new)
    assert gene > drug
    with pytest.raises(ValueError, match="'a gene'"):
        model.partial_fit(pairs[:1])
    model.set_params(node_features=pd.concat([features, new])).partial_fit(pairs[:1])
    assert set(new.index) <= set(model.nodes_)


def test_a_relation_without_links_is_not_suggested(model):
    model.forget(links=TRAIN.query("relation == 'treats'"))
    assert "treats" not in set(model.recommend(["drug1", "drug2"], 200)["relation"])


def test_a_forgotten_id_leaves_all_copies_of_the_kinds():
    kinds = KINDS.set_axis(pd.CategoricalIndex(KINDS.index))
    model = make("predictor", node_kinds=kinds)
    model.set_params(embedding__node_kinds=kinds).fit(TRAIN)
    assert b"drug17" not in pickle.dumps(model.forget(["drug17"]))


def test_a_predictors_settings_act_or_warn():
    log = TRAIN.assign(time=TRAIN.index)
    model = make("predictor", n_repeats=2).set_params(embedding__half_life=7)
    with pytest.warns(UserWarning, match="n_repeats has no effect"):
        assert model.fit(log).embedding_.half_life_ == 7
    both_ways = TRAIN.rename(columns={"source": "target", "target": "source"})
    edges = pd.concat([TRAIN, both_ways])
    model = LinkPredictor("drop", parallel_links=False, n_repeats=1)
    with pytest.warns(UserWarning, match="only 0 of the"):
        model.fit(edges)
    assert model.set_params(graph_type="bipartite").fit(edges).classifier_ is not None


def test_an_unseen_relation_is_ranked_by_chance_and_counted():
    model = make("baseline", node_kinds=KINDS).fit(TRAIN)
    odd, n_nodes = TEST[:1].assign(relation="cures"), len(model.nodes_)
    assert link_report(model, odd)["mean_rank"] == (n_nodes + 1) / 2
    rows = link_report(model, pd.concat([TEST, odd]), by_relation=True)
    assert rows["n_unseen_links"].to_dict() == {"cures": 1, "treats": 0}


def test_heads_and_tails_are_found_by_name():
    edges = TRAIN.set_axis(["head", "relation", "tail"], axis=1).iloc[:, ::-1]
    assert_allclose(
        BaselinePredictor().fit(edges).adjacency_.toarray(),
        BaselinePredictor().fit(TRAIN).adjacency_.toarray(),
    )
