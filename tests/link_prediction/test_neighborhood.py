import pickle

import networkx as nx
import numpy as np
import pytest
from graphs import blocks, held_out, named, quick
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline, make_union

from sklearn_sips import NeighborhoodFeatures
from sklearn_sips.model_selection import with_non_links
from sklearn_sips.neighborhood import _pagerank


def described(edges, pairs, **params):
    transformer = NeighborhoodFeatures(**params).set_output(transform="pandas")
    return transformer.fit(edges).transform(pairs)


def three_paths(graph, u, v):
    paths = [p for p in nx.all_simple_paths(graph, u, v, 3) if len(p) == 4]
    return len(paths), sum(
        1 / graph.degree(a) / graph.degree(b) for _, a, b, _ in paths
    )


@given(seed=st.integers(0, 999))
def test_the_counts_are_networkxs(seed):
    graph = nx.gnm_random_graph(60, 50, seed=seed)
    # Two hubs, whose paths are counted another way.
    graph.add_edges_from((hub, i) for hub in (0, 1) for i in range(hub + 1, 45))
    graph.remove_nodes_from(list(nx.isolates(graph)))
    pairs = np.random.default_rng(seed).choice(list(graph), (30, 2)).tolist()
    pairs = [(0, 1), (0, 5), *((u, v) for u, v in pairs if u != v)]
    table = described(list(graph.edges), pairs, pagerank_tol=0.01)
    for name, index in [
        ("jaccard", nx.jaccard_coefficient),
        ("adamic_adar", nx.adamic_adar_index),
        ("resource_allocation", nx.resource_allocation_index),
        ("degree_product", nx.preferential_attachment),
    ]:
        assert_allclose(table[name], [score for *_, score in index(graph, pairs)])
    for (u, v), row in zip(pairs, table.itertuples(), strict=True):
        assert row.common_neighbors == len(list(nx.common_neighbors(graph, u, v)))
        assert row.connected == nx.has_path(graph, u, v)
        assert (row.three_paths, row.three_path_allocation) == pytest.approx(
            three_paths(graph, u, v)
        )
        assert [row.degree_low, row.degree_high] == sorted(
            d for _, d in graph.degree([u, v])
        )
        assert row.clustering_low + row.clustering_high == pytest.approx(
            sum(nx.clustering(graph, [u, v]).values())
        )


@pytest.mark.parametrize(("tol", "atol"), [(1e-8, 1e-9), (1e-4, 1e-4)])
@pytest.mark.parametrize("budget", [100, 2**21])
def test_pagerank_is_networkxs(tol, atol, budget, monkeypatch):
    monkeypatch.setattr(_pagerank, "_BUDGET", budget)
    graph = nx.karate_club_graph()
    pairs = [(u, v) for u in (0, 11, 25) for v in graph]
    table = described(
        list(graph.edges(data="weight")), pairs, graph_type="directed", pagerank_tol=tol
    )
    exact = {
        u: nx.pagerank(graph, personalization={u: 1}, tol=1e-13, max_iter=999)
        for u in graph
    }
    assert_allclose(
        table.pagerank_from_source, [exact[u][v] for u, v in pairs], atol=atol
    )
    assert_allclose(
        table.pagerank_from_target, [exact[v][u] for u, v in pairs], atol=atol
    )


def test_directed_counts_are_networkxs():
    graph = nx.gnm_random_graph(15, 70, seed=0, directed=True)
    pairs = [(u, v) for u in graph for v in graph if u != v]
    table = described(list(graph.edges), pairs, graph_type="directed")
    for (u, v), row in zip(pairs, table.itertuples(), strict=True):
        assert row.reverse_link == graph.has_edge(v, u)
        assert (row.out_degree_source, row.in_degree_target) == (
            graph.out_degree(u),
            graph.in_degree(v),
        )
        assert row.two_paths_forward == len(set(graph.succ[u]) & set(graph.pred[v]))
        assert row.two_paths_backward == len(set(graph.pred[u]) & set(graph.succ[v]))
        assert row.common_successors == len(set(graph.succ[u]) & set(graph.succ[v]))
        assert row.common_predecessors == len(set(graph.pred[u]) & set(graph.pred[v]))


def test_a_bipartite_graph_keeps_its_sides_apart_and_unknown_ids_have_no_links():
    table = described(
        [(0, 0), (1, 0), (1, 1)], [(0, 1), (7, 7)], graph_type="bipartite"
    )
    assert table.three_paths.tolist() == [1, 0]
    assert table.pagerank_per_link.gt(0).tolist() == table.connected.tolist() == [1, 0]
    assert "jaccard" not in table


def test_the_leaves_of_a_huge_star_are_described_without_pairing_them_all():
    n = 200_000
    edges = np.column_stack([np.zeros(n, int), np.arange(1, n + 1)])
    table = described(
        edges, np.vstack([edges[:20_000], edges[:40_000, 1].reshape(-1, 2)])
    )
    assert_array_equal(table.common_neighbors, np.repeat([0, 1], 20_000))
    assert not table.three_paths.any()


def test_fit_transform_hides_each_link_from_its_own_row():
    train, X_test, y_test = held_out(blocks(120))
    X, y = with_non_links(train, graph_type="undirected", random_state=0)
    features, forest = (
        NeighborhoodFeatures(),
        RandomForestClassifier(30, random_state=0),
    )
    honest = make_pipeline(features, forest).fit(X, y).predict(X_test)
    leaky = forest.fit(features.transform(X), y).predict(features.transform(X_test))
    assert recall_score(y_test, honest) > 0.8 > recall_score(y_test, leaky)


def test_in_a_feature_union_with_names_and_stored():
    edges = named(blocks())
    union = make_union(NeighborhoodFeatures(["jaccard"]), quick(n_components=2))
    table = union.set_output(transform="pandas").fit_transform(edges)
    assert table.columns[0] == "neighborhoodfeatures__jaccard"
    assert table.shape == (len(edges), 3)
    assert (
        pickle.loads(pickle.dumps(union))
        .transform(edges)
        .equals(union.transform(edges))
    )


@pytest.mark.parametrize(
    "params", [{"features": ["katz"]}, {"features": []}, {"cv": 1}, {"pagerank_tol": 0}]
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        NeighborhoodFeatures(**params).fit(blocks())
