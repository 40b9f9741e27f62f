import pickle

import networkx as nx
import numpy as np
import pytest
from graphs import blocks, held_out
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from sklearn_sips import BaselinePredictor
from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import EdgeKFold

EDGES = blocks()
GRAPH = nx.Graph(EDGES.tolist())
A = nx.to_numpy_array(GRAPH, range(60))
PAIRS = [(u, v) for u, v in nx.non_edges(GRAPH)][::7]
STRATEGIES = "popularity common_neighbors adamic_adar resource_allocation pagerank knn"


def scores(strategy, **params):
    return BaselinePredictor(strategy, **params).fit(EDGES).similarity(PAIRS)


def test_the_heuristics_are_networkxs():
    for name, index in [
        ("adamic_adar", nx.adamic_adar_index),
        ("resource_allocation", nx.resource_allocation_index),
    ]:
        assert_allclose(scores(name), [s for *_, s in index(GRAPH, PAIRS)], rtol=1e-6)
    assert_array_equal(scores("common_neighbors"), [(A @ A)[p] for p in PAIRS])
    degree = A.sum(axis=1)
    assert_array_equal(
        scores("popularity"), [np.prod(1 + degree[list(p)]) for p in PAIRS]
    )
    walks = [nx.pagerank(GRAPH, 0.7, {u: 1}, tol=1e-10) for u in range(60)]
    assert_allclose(
        scores("pagerank"), [walks[u][v] * degree[u] for u, v in PAIRS], atol=1e-4
    )
    similar = (A @ A) ** 2 / np.outer(degree, degree) - np.eye(60)
    assert_allclose(
        scores("knn"), [(similar @ A + A @ similar)[p] for p in PAIRS], atol=1e-5
    )


def test_a_bipartite_graph_counts_paths_of_three_links():
    model = BaselinePredictor("common_neighbors", graph_type="bipartite").fit(EDGES)
    B = model.adjacency_.toarray()
    assert_array_equal(model.pairwise_similarity(model.nodes_), B @ B.T @ B)


@pytest.mark.parametrize("strategy", STRATEGIES.split())
@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_suggestions_are_the_best_of_the_matrix(strategy, graph_type):
    model = BaselinePredictor(strategy, graph_type=graph_type).fit(EDGES)
    model = pickle.loads(pickle.dumps(model))
    h = model.pairwise_similarity(model.nodes_)
    h[model.adjacency_.nonzero()] = -1
    if graph_type != "bipartite":
        np.fill_diagonal(h, -1)
    for role, nodes, matrix in (
        ("source", model.nodes_, h),
        ("target", model.target_nodes_, h.T),
    ):
        top = model.recommend(nodes, k=3, role=role)
        assert_allclose(top.score, -np.sort(-matrix)[:, :3].ravel(), rtol=1e-6)
        assert_allclose(top.score, model.similarity(top.iloc[:, :2]), rtol=1e-6)


def test_it_predicts_and_is_tuned_like_any_model():
    train, X, y = held_out(blocks(150))
    grid = {"strategy": ["popularity", "adamic_adar"]}
    search = GridSearchCV(
        BaselinePredictor(), grid, cv=EdgeKFold(2), scoring=link_scorer("ndcg@5")
    )
    assert search.fit(train).best_params_ == {"strategy": "adamic_adar"}
    assert (search.predict(X) == y).mean() > 0.8
    with pytest.raises(ValueError, match="strategy must be"):
        BaselinePredictor("katz").fit(train)
