"""The questions after a fit: new links, probabilities, the best links, and why."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import (
    EMBEDDINGS,
    block_features,
    blocks,
    held_out,
    named,
    pair_set,
    quick,
    spectral,
)
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.preprocessing import normalize

from sklearn_sips import (
    BaselinePredictor,
    IPSEmbedding,
    LinkPredictor,
    NSDEmbedding,
    SIPSEmbedding,
)
from sklearn_sips.serving import _job

EDGES = blocks(90)
BOTH_WAYS = np.vstack([EDGES, EDGES[:, ::-1]])
MAKERS = {
    "table": lambda **p: quick(
        encoder="network" if "target_features" in p else "table",
        n_components=12,
        max_iter=25,
        **p,
    ),
    "graph_network": lambda **p: quick(encoder="graph_network", n_components=12, **p),
    "spectral": spectral,
    "predictor": lambda **p: quick(LinkPredictor, embedding=spectral(), **p),
    "drop": lambda **p: quick(LinkPredictor, embedding="drop", **p),
    "baseline": lambda **p: BaselinePredictor("pagerank", handle_unknown="ignore", **p),
}
GRAPH_TYPES = "undirected", "directed", "bipartite"


@pytest.fixture(
    scope="module", params=[(m, g) for m in MAKERS for g in GRAPH_TYPES], ids="-".join
)
def model(request):
    return MAKERS[request.param[0]](graph_type=request.param[1]).fit(BOTH_WAYS)


def test_a_new_node_is_served_from_its_links_and_the_model_stays(model):
    links, before = [("new", 16), ("new", 17), ("new", 18)], pickle.dumps(model)
    top = model.recommend(["new"], k=5, links=links)
    assert top.target.between(15, 29).all()
    assert not top.target.isin([16, 17, 18]).any()
    assert_allclose(
        model.similarity(top.iloc[:, :2], links=links), top.score, atol=1e-5
    )
    near, far = model.decision_function([("new", 20), ("new", 70)], links=links)
    assert near > far + 0.5
    assert model.most_similar(["new"], k=3, links=links).similar.between(15, 29).all()
    assert pickle.dumps(model) == before


def test_a_new_target_becomes_a_candidate(model):
    links = [(user, 500) for user in range(30, 42)]
    links += [link[::-1] for link in links if model.graph_type == "directed"]
    top = model.recommend([42, 30], k=20, links=links)
    assert top.source[top.target == 500].tolist() == [42]
    assert (
        model.recommend([500], k=3, role="target", links=links)
        .source.between(42, 44)
        .all()
    )


def test_new_links_of_an_old_node_refresh_its_suggestions_alone(model):
    links, pairs = [(0, other) for other in range(60, 72)], [(0, 73), (20, 25)]
    before, after = model.similarity(pairs), model.similarity(pairs, links=links)
    assert after[0] > before[0]
    assert after[1] == pytest.approx(before[1])
    assert not model.recommend([0], k=30, links=links).target.between(60, 71).any()
    assert_array_equal(model.similarity(pairs, links=[]), before)


def test_everyone_is_served_by_default_and_jobs_change_nothing(model, monkeypatch):
    whole = model.recommend(k=2)
    assert_array_equal(whole.source, np.repeat(model.nodes_, 2))
    monkeypatch.setattr(_job, "_ROWS_PER_TASK", 600)
    assert_frame_equal(model.recommend(k=2, n_jobs=2), whole)


def test_known_links_come_back_when_asked_for(model):
    top = model.recommend([0], k=90, include_known=True)
    assert len(top) == 90 - (model.graph_type != "bipartite")


def test_an_unknown_node_gets_the_popular_ones(model):
    top = model.recommend([0, 777, 1], k=4)
    assert top.source.tolist() == [0] * 4 + [777] * 4 + [1] * 4
    degree = (model.adjacency_ > 0).sum(axis=0)
    assert sorted(degree[top.target[4:8]]) == sorted(degree)[-4:]
    with pytest.raises(ValueError, match="one type"):
        model.recommend(["0"])


def test_the_best_links_are_those_of_brute_force(model):
    best, symmetric = model.top_links(25), model.graph_type == "undirected"
    assert len(pair_set(best.iloc[:, :2], symmetric)) == 25
    assert best["rank"].tolist() == list(range(1, 26))
    if hasattr(model, "embed"):
        found = model.top_links(25, probability=True).probability
        everything = model.recommend(k=90, probability=True)
        ends = (
            np.sort(everything.iloc[:, :2])
            if symmetric
            else everything.iloc[:, :2].to_numpy()
        )
        expected = everything.probability.groupby(list(ends.T)).max()
    else:
        found, h = best.score, model.pairwise_similarity(model.nodes_)
        is_free = (model.adjacency_.toarray() == 0) & (
            ~np.eye(90, dtype=bool) | (model.graph_type == "bipartite")
        )
        expected = h[np.triu(is_free) if symmetric else is_free]
    assert_allclose(found, np.sort(expected)[:-26:-1], rtol=1e-6)


@pytest.mark.parametrize("name", ["table", "graph_network", "spectral", "predictor"])
def test_the_probability_of_a_suggestion_is_the_share_that_comes_true(name):
    train, X, y = held_out(blocks(600, 12, 0.7, 0.002), 0.1)
    model = MAKERS[name]().fit(train)
    top = pickle.loads(pickle.dumps(model)).recommend(k=10, probability=True)
    hidden = pair_set(X[y == 1])
    is_true = np.array(
        [frozenset(p) in hidden for p in top.iloc[:, :2].to_numpy().tolist()]
    )
    likely = top.probability > top.probability.median()
    for half in (likely, ~likely):
        assert top.probability[half].mean() == pytest.approx(
            is_true[half].mean(), abs=0.04
        )
    assert top.groupby("source").probability.is_monotonic_decreasing.all()


def test_without_that_calibration_it_says_to_refit():
    with pytest.raises(ValueError, match="Refit"):
        quick(validation_fraction=0).fit(EDGES).recommend([0], probability=True)


@pytest.mark.parametrize("loss", ["softmax", "logistic", "poisson"])
@pytest.mark.parametrize("cls", EMBEDDINGS)
def test_every_table_places_a_node_about_where_training_did(cls, loss):
    model = quick(cls, loss=loss, max_iter=50).fit(EDGES[(EDGES < 45).all(axis=1)])
    links = [(99, other) for other in model.adjacency_[[20]].indices]
    twin, own = model.pairwise_similarity([99, 20], links=links)
    assert np.corrcoef(twin, own)[0, 1] > 0.85


@pytest.mark.parametrize("name", ["spectral", "drop"])
def test_a_copy_of_a_nodes_links_gives_its_vector_and_its_counts(name):
    model = MAKERS[name]().fit(EDGES)
    links = [(99, other) for other in model.adjacency_[[20]].indices]
    if name == "spectral":
        assert_allclose(model.embed([99], links=links), model.embed([20]), atol=1e-5)
    else:
        table = model.pair_features([(99, 22), (22, 99), (20, 22)], links=links)
        assert_allclose(table.iloc[0], table.iloc[1], rtol=1e-6)
        assert (
            table.resource_allocation.nunique() == table.degree_product.nunique() == 1
        )


@pytest.mark.parametrize("name", ["table", "spectral", "predictor"])
def test_new_items_are_candidates_by_their_features(name):
    table = block_features(90)
    model = MAKERS[name](graph_type="bipartite", target_features=table).fit(BOTH_WAYS)
    late = pd.DataFrame(table[[0, 50]], index=[200, 201])
    top = model.recommend(
        [3, 52], k=1, candidates=[200, 201, 200], target_features=late
    )
    assert top.target.tolist() == [200, 201]
    assert 200 in model.recommend([3], k=20, target_features=late).target.tolist()
    both = {"target_features": late, "links": [(1, 200), (2, 200)]}
    assert model.recommend([200], k=3, role="target", **both).source.lt(15).all()


def test_similar_nodes_are_those_of_brute_force():
    ips, nsd, counted = (
        m.fit(EDGES)
        for m in (quick(IPSEmbedding), quick(NSDEmbedding), BaselinePredictor())
    )
    vectors, rows = (
        normalize(ips.embedding_ - ips.embedding_.mean(axis=0)),
        normalize(counted.adjacency_.toarray()),
    )
    for model, scores in (
        (ips, vectors @ vectors[7]),
        (nsd, nsd.pairwise_similarity([7])[0]),
        (counted, rows @ rows[7]),
    ):
        found = model.most_similar([7], k=5)
        assert list(found) == ["node", "similar", "score", "rank"]
        assert_allclose(found.score, np.sort(np.delete(scores, 7))[:-6:-1], atol=1e-5)
        assert_allclose(found.score, scores[found.similar], atol=1e-5)


def test_shared_neighbours_explain_a_pair():
    graph, model = nx.Graph(named(EDGES).to_numpy().tolist()), quick().fit(named(EDGES))
    found = model.explain([("n000", "n007"), ("n000", "nobody")], k=99)
    assert set(found.via) == set(nx.common_neighbors(graph, "n000", "n007"))
    assert_allclose(
        found.weight, sorted((1 / graph.degree(v) for v in found.via), reverse=True)
    )
    late = model.explain(
        [("n000", "n089")], k=1, links=[("n000", "go"), ("go", "n089")]
    )
    assert late.to_numpy().tolist() == [["n000", "n089", "go", 0.5]]
    assert len(model.explain(model.recommend(["n000"], k=2), k=1)) == 2


def test_a_users_own_items_explain_a_suggestion():
    liked = [
        ("ann", "tea"),
        ("ann", "jam"),
        ("bob", "tea"),
        ("bob", "pie"),
        ("cy", "jam"),
    ]
    found = (
        BaselinePredictor(graph_type="bipartite").fit(liked).explain([("ann", "pie")])
    )
    assert found.via.tolist() == ["tea"]
    assert found.weight.item() == pytest.approx(0.5**0.5)


def test_verbose_shows_the_batches_and_bad_links_are_named(capsys):
    model = BaselinePredictor(verbose=1).fit(EDGES)
    model.recommend()
    assert "1/1" in capsys.readouterr().err
    with pytest.raises(ValueError, match="links must be .* missing id in row 1"):
        model.recommend([0], links=[(0, 1), (0, None)])


def test_slips_in_links_are_not_taken_for_new_nodes():
    liked = [(user, f"item{item}") for user, item in EDGES.tolist()]
    model = BaselinePredictor(graph_type="bipartite").fit(liked)
    for links, message in (
        ([("3", "item9")], "'3' in another type"),
        ([("item9", 999)], "Swap the first two columns"),
        ([(999, "typo")], "needs a link to one of these"),
    ):
        with pytest.raises(ValueError, match=message):
            model.recommend([999], links=links)


def test_self_loops_alone_are_no_new_links():
    model = BaselinePredictor().fit(blocks())
    assert_frame_equal(model.recommend([5], links=[(5, 5)]), model.recommend([5]))


def test_a_role_that_gains_no_link_keeps_its_vector():
    model = quick(SIPSEmbedding, graph_type="directed").fit(blocks())
    links = [(1, 7), (2, 7)]
    assert_array_equal(model.embed([7], links=links), model.embed([7]))
    moved = model.embed([7], role="target", links=links) - model.embed(
        [7], role="target"
    )
    assert np.abs(moved).max() > 0.01


def test_another_loss_outdates_the_probabilities():
    model = SIPSEmbedding(4, random_state=0).fit(blocks(200))
    assert "probability" in model.partial_fit([(0, 40)]).recommend(
        [0], probability=True
    )
    model.set_params(loss="poisson").partial_fit([(0, 41)])
    with pytest.raises(ValueError, match="loss has changed"):
        model.recommend([0], probability=True)


def test_tail_and_head_are_taken_by_position():
    arcs = pd.DataFrame([(0, 1), (1, 2), (0, 3)], columns=["tail", "head"])
    model = BaselinePredictor("popularity", graph_type="directed")
    assert_array_equal(
        model.fit(arcs).decision_function([(0, 1), (1, 0)]),
        model.fit(arcs.to_numpy()).decision_function([(0, 1), (1, 0)]),
    )
