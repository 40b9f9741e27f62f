import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import blocks, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sklearn_sips import NodeTransformer, load, save
from sklearn_sips.exceptions import UnknownNodeWarning

EDGES, IDS = blocks(), np.arange(60)
GRAPH, RNG = nx.Graph(EDGES.tolist()), np.random.default_rng(0)
ACCOUNTS = pd.DataFrame({"amount": RNG.random(62) * 1e4, "plan": ["free", "paid"] * 31})


def step(edges=EDGES, **params):
    model = NodeTransformer(quick(max_iter=2), edges, **params)
    return model.set_output(transform="pandas")


def test_the_columns_are_what_their_names_say():
    table = step(node_features=ACCOUNTS).fit_transform(IDS)
    around = [ACCOUNTS.loc[list(GRAPH[i])] for i in IDS]
    for how in "mean", "min", "max":
        expected = [rows["amount"].agg(how) for rows in around]
        assert_allclose(table[f"neighbors_{how}_amount"], expected)
    shares = [(rows["plan"] == "paid").mean() for rows in around]
    assert_allclose(table["neighbors_mean_plan_paid"], shares)
    means = table["neighbors_mean_amount"]
    assert_allclose(
        table["hop2_mean_amount"], [means[list(GRAPH[i])].mean() for i in IDS]
    )
    assert_allclose(table["amount"], ACCOUNTS["amount"][:60])
    assert_allclose(np.expm1(table["log_degree"]), [GRAPH.degree[i] for i in IDS])
    assert_allclose(table["clustering"], [nx.clustering(GRAPH, i) for i in IDS])


def test_direction_weights_and_relations_have_columns():
    edges = pd.DataFrame(EDGES, columns=["source", "target"]).assign(
        weight=EDGES[:, 0] + 1
    )
    edges["relation"] = np.where(EDGES[:, 1] % 2, "pays", "calls")
    table = (
        NodeTransformer(edges=edges[:90])
        .set_output(transform="pandas")
        .fit_transform(IDS)
    )
    edges, counts = edges[:90], np.expm1(table.filter(regex="^log_"))
    assert_allclose(
        counts["log_out_degree"], np.bincount(edges["source"], minlength=60)
    )
    pays = edges.query("relation == 'pays'")[["source", "target"]].to_numpy()
    assert_allclose(
        counts["log_by_pays_degree"], np.bincount(pays.ravel(), minlength=60)
    )
    assert_allclose(counts["log_strength"].sum(), 2 * edges["weight"].sum())


def test_bipartite_neighbours_share_a_node_of_the_other_side():
    edges = pd.DataFrame({"user": list("aabbc"), "item": [1, 2, 2, 3, 4]})
    prices = pd.DataFrame({"price": [1.0, 2.0, 30.0, 4.0]}, index=[1, 2, 3, 4])
    table = step(edges, node_features=prices, role="target").fit_transform([1, 2, 4])
    assert table["neighbors_max_price"].tolist() == [2, 30, 4]
    with pytest.raises(ValueError, match="role='target'"):
        step(edges).fit(edges[["item"]])


def test_a_feature_may_have_the_name_of_a_graph_column():
    features = ACCOUNTS.rename(columns={"amount": "clustering"})
    assert step(node_features=features).fit_transform(IDS).columns.is_unique


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_no_node_sees_its_own_label(graph_type):
    X, y, model = np.r_[IDS, 0], np.r_[IDS // 30, 0], step(graph_type=graph_type)
    table = model.fit_transform(X, y)
    assert table.equals(model.transform(X))
    for name in "hop2_label_mean", "similar_nodes_label_mean":
        assert (table[name].round() == y).mean() > 0.85
    fold = model._model["columns"].labels.folds.fold
    # Node 0 has two rows, and so have the others of its fold. The overall mean stays.
    y = y + np.where(fold == fold[0], 0.25, 0.0) * np.where(X == 0, 1, -1)
    changed = model.fit_transform(X, y)
    assert_allclose(changed.iloc[[0, -1]], table.iloc[[0, -1]])
    assert not changed.equals(table)


def test_a_folds_mean_does_not_give_a_few_labels_away():
    model = step([(i, i + 1) for i in range(0, 400, 2)])
    table = model.fit_transform(range(0, 40, 2), np.arange(20) % 2)
    assert table["neighbors_label_mean"].tolist() == [0.5] * 20


def test_a_node_sees_only_earlier_labels():
    X, y = pd.DataFrame({"id": IDS, "time": IDS // 2}), IDS % 2
    model = step(node_features=ACCOUNTS)
    table = model.fit_transform(X, y)
    y[20] = 1
    changed = model.fit_transform(X, y)
    assert changed[:22].equals(table[:22])
    assert not changed.equals(table)


def test_a_few_labels_give_columns_of_one_spread_in_training_and_after():
    nodes = RNG.permutation(1500)
    model = step(blocks(1500, 50, 0.3, 0.001))
    seen = model.fit_transform(nodes[:150], nodes[:150] // 50 % 2).filter(like="label")
    ratio = seen.std() / model.transform(nodes[150:])[seen.columns].std()
    assert_allclose(ratio, 1, atol=0.2)


@pytest.mark.parametrize("is_related", [True, False])
def test_the_graph_helps_or_costs_nothing_beside_the_nodes_words(is_related):
    rng, edges = np.random.default_rng(0), blocks(900, 300, 0.02, 0.002)
    y = np.arange(900) // 300 if is_related else rng.integers(3, size=900)
    words = rng.random((900, 150)) < np.where(
        np.arange(150) % 3 == y[:, None], 0.1, 0.04
    )
    train, test = np.split(rng.permutation(900), [120])
    own = LogisticRegression().fit(words[train], y[train]).score(words[test], y[test])
    model = make_pipeline(
        step(edges, node_features=words), LogisticRegression(max_iter=500)
    )
    gain = model.fit(train, y[train]).score(test, y[test]) - own
    assert gain > (0.15 if is_related else -0.01)


def test_later_nodes_and_links_are_taken_in(tmp_path):
    model = step(node_features=ACCOUNTS).fit(IDS, IDS // 30)
    model.estimator_.handle_unknown = "warn"
    assert model.transform([61])["amount"].item() == ACCOUNTS["amount"][61]
    with pytest.warns(UnknownNodeWarning, match="nodes 99;"):
        assert np.isfinite(model.transform([61, 99])).all(axis=None)
    new = pd.DataFrame({"amount": 5e4, "plan": "free"}, index=[99])
    later = {"node_features": new, "links": [(99, 50), (99, 51)]}
    table = model.transform([99, 50], **later)
    assert table["amount"][0] == table["neighbors_max_amount"][1] == 5e4
    assert table["neighbors_label_mean"][0] > 0.8
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").transform([99, 50], **later).equals(table)


def test_without_hops_and_labels_there_are_only_the_vectors():
    model = step(hops=0, labels=False).fit(IDS, IDS // 30)
    assert_array_equal(model.transform(IDS), model.estimator_.embed(IDS))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"edges": None}, "pass edges="),
        ({"hops": -1}, "hops"),
        ({"labels": "yes"}, "labels"),
        ({"node_features": ACCOUNTS[:50]}, "no row for the nodes 50"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        step(**params).fit(IDS)
