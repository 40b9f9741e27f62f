import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, quick
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity

from sklearn_sips import BaselinePredictor, LinkPredictor, SIPSEmbedding, load, save
from sklearn_sips.encoders.graph_network._from_features import ridge_regression
from sklearn_sips.metrics import link_ranks, mean_rank
from sklearn_sips.model_selection import LeaveLinksOut, compare

RNG = np.random.default_rng(0)
# Each of 30 topics has ten users, ten items and a word.
TOPIC = np.arange(300) // 10
LINKS = np.argwhere(RNG.random((300, 300)) < 0.4 * (TOPIC[:, None] == TOPIC))
TITLES = pd.Series([f"topic{t} brand{RNG.integers(40)} thing" for t in TOPIC])
IS_NEW = np.arange(300) % 10 == 0
OLD = LINKS[~IS_NEW[LINKS[:, 1]]]


@pytest.mark.parametrize("model", [LinkPredictor("drop", n_repeats=2), SIPSEmbedding()])
def test_new_items_are_found_by_their_text_among_the_known(model):
    model.set_params(target_features=TITLES[~IS_NEW], random_state=0).fit(OLD)
    lists = model.recommend(k=10, target_features=TITLES[IS_NEW])
    new = lists[IS_NEW[lists["target"]]]
    assert (TOPIC[new["source"]] == TOPIC[new["target"]]).sum() > 0.8 * len(
        model.nodes_
    )


def test_the_shortlist_has_the_unlinked_items_of_the_fit():
    model = LinkPredictor("drop", target_features=TITLES, n_repeats=2, n_candidates=20)
    lists = model.set_params(random_state=0).fit(OLD).recommend(k=10)
    assert (lists["target"] == TOPIC[lists["source"]] * 10).sum() > 0.8 * len(
        model.nodes_
    )


def test_the_content_baseline_is_the_cosine_with_the_neighbours_mean(tmp_path):
    rows = RNG.normal(size=(300, 5))
    known = rows[np.unique(OLD[:, 1])]
    unit = (rows - known.mean(axis=0)) / known.std(axis=0)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    profile = unit[OLD[OLD[:, 0] == 7, 1]].mean(axis=0)
    expected = cosine_similarity([profile], unit)[0]
    model = BaselinePredictor(
        "content", target_features=pd.DataFrame(rows)[~IS_NEW]
    ).fit(OLD)
    save(model, tmp_path / "model")
    model, later = load(tmp_path / "model"), {"target_features": rows}
    found = model.pairwise_similarity([7], range(300), **later)[0]
    assert_allclose(found, expected, atol=1e-5)
    assert_allclose(
        model.similarity([(7, i) for i in range(300)], **later), found, atol=1e-5
    )
    model.set_params(**later).partial_fit([(8, 0)]).forget(nodes=[299], role="target")
    assert_allclose(
        model.pairwise_similarity([7], range(299))[0], expected[:299], atol=1e-5
    )


@pytest.mark.parametrize("params", [{"strategy": "content"}, {"node_features": TITLES}])
def test_only_the_content_baseline_takes_features(params):
    with pytest.raises(ValueError, match="strategy='content' needs"):
        BaselinePredictor(**params).fit(OLD)


def test_compare_adds_the_content_baseline():
    table = compare(
        {"mine": quick(node_features=block_features())}, blocks(), n_seeds=1
    )
    assert table["score"]["baseline: content"] > table["score"]["baseline: popularity"]


def test_a_new_user_whose_features_are_noise_gets_the_popular_items():
    model = SIPSEmbedding(8, encoder="spectral", graph_type="bipartite", random_state=0)
    with pytest.warns(UserWarning, match="no relation"):
        model.set_params(node_features=RNG.normal(size=(300, 2))).fit(LINKS)
    new = pd.DataFrame([[0.5, 1.0]], index=[900])
    counts = np.bincount(LINKS[:, 1])
    lists = model.recommend([900], node_features=new)
    assert counts[lists["target"]].tolist() == sorted(counts, reverse=True)[:10]


def test_the_regression_from_features_is_a_ridge_regression():
    x = sparse.csr_array(RNG.random((50, 8)) < 0.3, dtype=np.float32)
    y = RNG.normal(size=(50, 3)).astype(np.float32)
    expected = Ridge(1.5).fit(x.toarray(), y)
    assert_allclose(
        ridge_regression(x, y), np.c_[expected.coef_, expected.intercept_].T, atol=1e-4
    )


@pytest.mark.parametrize("relation", [{}, {"relation": "knows"}])
def test_planted_links_are_the_most_suspicious(relation):
    planted = [[0, 20], [16, 40], [31, 50]]
    edges = pd.DataFrame(
        [*blocks(inside=0.9, between=0), *planted], columns=["source", "target"]
    )
    model = quick(max_iter=30) if relation else BaselinePredictor("common_neighbors")
    table = model.fit(edges.assign(**relation)).suspicious_links(None, cv=4)
    assert len(table) == len(edges)
    assert set(map(tuple, planted)) <= set(
        zip(*table[:12].to_numpy().T[:2], strict=True)
    )


def test_a_relations_only_link_is_not_the_most_suspicious():
    edges = members([4] * 5)
    edges.loc[0, "relation"] = "rare"
    table = BaselinePredictor().fit(edges).suspicious_links(None, cv=2)
    assert table.query("relation == 'rare'")["score"].tolist() == [0]


def test_each_link_has_its_own_rank():
    edges = blocks()
    model = quick(graph_type="directed").fit(edges[::2])
    table = link_ranks(model, edges[1::2], exclude=[14])
    assert np.isinf(table["rank"]).tolist() == (table["target"] == 14).tolist()
    table = link_ranks(model, edges[1::2])
    assert table["rank"].mean() == pytest.approx(mean_rank(model, edges[1::2]))
    for source, target, _, rank, n in table[:5].to_numpy():
        others = np.setdiff1d(edges, [source, *edges[edges[:, 0] == source, 1]])
        own, *rest = model.pairwise_similarity([source], [target, *others])[0]
        assert (rank, n) == (1 + (np.array(rest) > own).sum(), 1 + len(rest))


def test_the_last_event_may_be_a_repeat():
    log = pd.DataFrame({"user": 0, "item": [1, 2, 1], "time": [0, 1, 2]})
    for repeats, expected in (False, [[0], [1]]), (True, [[0, 1], [2]]):
        split = next(LeaveLinksOut(latest=True, repeats=repeats).split(log))
        assert [rows.tolist() for rows in split] == expected
    log = pd.concat([log, log.assign(user=1, item=[3, 4, 3], time=[3, 4, 5])])
    train, test = next(LeaveLinksOut(latest=True, repeats=True).split(log))
    model = BaselinePredictor(half_life=None).fit(log.iloc[train])
    assert len(link_ranks(model, log.iloc[test], include_known=True)) == 2
    with pytest.raises(ValueError, match="needs latest"):
        LeaveLinksOut(repeats=True)


def members(sizes, first=0):
    owner = np.repeat(np.arange(len(sizes)), sizes)
    rows = [
        (first + company, relation, first + len(sizes) + member)
        for member, company in enumerate(owner)
        for relation in (["owns", "pays"], ["sues", "audits"])[member % 2]
    ]
    return pd.DataFrame(rows, columns=["source", "relation", "target"])


def test_a_hubs_other_links_imply_its_missing_one():
    model = LinkPredictor("drop", n_repeats=1, random_state=0).fit(members([6] * 60))
    new = members([1000], 10**6)
    pair, other = new[:1], new[2:3].assign(relation="owns")
    table = model.pair_features(pd.concat([pair, other]), links=new[1:])
    assert table["best_confidence"].tolist() == [pytest.approx(1, abs=0.2), 0]


def test_relations_have_vectors_by_name():
    model = quick(max_iter=2).fit(members([4] * 5))
    table = model.relation_embedding_
    assert table.index.tolist() == ["audits", "owns", "pays", "sues"]
    y, (diagonal, other, shift) = (
        model.embed([0])[0],
        table.loc["owns"].to_numpy().reshape(6, 6)[:3],
    )
    assert_allclose(
        model.query_vectors([0], relation="owns")[0, :5],
        (diagonal * y + other * y[::-1] + shift)[:5],
        atol=1e-5,
    )


def test_the_content_baseline_is_symmetric_and_orders_negative_cosines():
    model = BaselinePredictor("content", node_features=block_features()).fit(blocks())
    h = model.pairwise_similarity(range(60))
    assert_allclose(h, h.T, atol=1e-6)
    pairs = np.argwhere(h < 0)[:50]
    assert_allclose(model.similarity(pairs), h[h < 0][:50], atol=1e-6)
    assert len(np.unique(model.decision_function(pairs))) > 40
