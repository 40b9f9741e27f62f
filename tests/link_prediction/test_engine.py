"""The compiled kernels give what dense algebra does, wherever they are installed."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import blocks, quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import sklearn_sips
from sklearn_sips import BaselinePredictor, LinkPredictor, NeighborhoodFeatures
from sklearn_sips.neighborhood import RowTable, _structure, asinh_sums, fuse
from sklearn_sips.ranking import _fit
from sklearn_sips.ranking._shortlist import shortlist
from sklearn_sips.serving import Request, _evidence

RNG = np.random.default_rng(0)
# Node 0 is linked to so many that its row is searched, and not scanned.
HUBBED = np.vstack([blocks(400, 4, 0.7, 0.001), [(0, i) for i in range(40, 400)]])
HUBBED = np.unique(HUBBED, axis=0)


def test_peers_and_their_votes_are_those_of_dense_algebra():
    edges = blocks(150, 50, 0.3, 0.05)
    model = quick(LinkPredictor, embedding="drop", graph_type="directed").fit(edges)
    A = nx.to_numpy_array(nx.Graph(edges.tolist()), range(150))
    degree = A.sum(axis=1)
    roots = 1 / np.sqrt(degree, dtype="f4")
    cosine = (A @ A).astype("f4") * roots * roots[:, None] * (1 - np.eye(150))
    is_peer = cosine > np.sort(cosine)[:, [-65]]
    assert 0 < is_peer.sum() < (cosine > 0).sum()
    u, v = RNG.integers(150, size=(2, 300))
    table = model.pair_features(np.column_stack([u, v]))
    for name, weights in {
        "votes": cosine**2,
        "sharp_votes": cosine**4,
        "peer_allocation": (A / degree) @ A / degree,
    }.items():
        expected = (weights * is_peer) @ A
        assert_allclose(table[f"{name}_from_source"], expected[u, v], rtol=1e-5)
        assert_allclose(table[f"{name}_from_target"], expected[v, u], rtol=1e-5)


def test_a_directed_shortlist_follows_the_direction_of_the_links():
    # All fans link to the stars, and two hundred others link to all fans.
    fans, stars = range(10), range(10, 14)
    edges = [(f, s) for f in fans for s in stars if (f, s) != (0, 13)]
    edges += [(other, f) for other in range(14, 214) for f in fans if f or other % 2]
    model = quick(LinkPredictor, embedding="drop", graph_type="directed").fit(edges)
    request = Request(0, np.array([0]), model._model.graph.targets)
    assert 13 in shortlist(model._model.features, request, 2)[1]


def test_a_pairs_features_do_not_depend_on_the_other_pairs():
    spokes = [(0, i) for i in range(1, 4000)]
    model = quick(LinkPredictor, embedding="drop", n_repeats=1)
    model.fit([*spokes, *blocks(60).tolist(), (5, 4000), (4000, 4001)])
    # Alone, the hub's row is searched. Among its own pairs, it is spread out.
    alone = model.pair_features([(4000, 0)])
    together = model.pair_features([(4000, 0), (4001, 0), (7, 0)])
    assert alone.common_neighbors.item() == 1
    assert_allclose(alone, together[:1], rtol=1e-6)


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_weighted_features_agree_with_the_transformer_and_the_baseline(graph_type):
    edges = pd.DataFrame(blocks(), columns=["source", "target"])
    edges["weight"] = 100 * RNG.lognormal(size=len(edges))
    model = quick(LinkPredictor, embedding="drop", graph_type=graph_type).fit(edges)
    pairs = model.recommend(k=1)[["source", "target"]]
    table = model.pair_features(pairs)
    transformer = NeighborhoodFeatures(graph_type=graph_type).fit(edges)
    exact = transformer.set_output(transform="pandas").transform(pairs)
    names = [name for name in exact if name.startswith("strength")]
    assert_allclose(table[names].sum(axis=1), exact[names].sum(axis=1), rtol=1e-6)
    assert exact[names].to_numpy().min() > 10
    baseline = BaselinePredictor(graph_type=graph_type).fit(edges)
    assert_allclose(table.weighted_allocation, baseline.similarity(pairs), rtol=1e-5)


@pytest.mark.parametrize("strategy", ["resource_allocation", "knn", "pagerank"])
@pytest.mark.parametrize("graph_type", ["undirected", "bipartite"])
def test_a_baselines_pair_scores_are_its_matrix_beside_a_hub(strategy, graph_type):
    edges = np.vstack([HUBBED, HUBBED[:, ::-1]])
    model = BaselinePredictor(strategy, graph_type=graph_type).fit(edges)
    nodes, links = model.nodes_[::9], [(0, 25), (0, 26), (9, 45), (18, 47)]
    pairs = [(u, v) for u in nodes for v in nodes]
    for given in (None, links):
        matrix = model.pairwise_similarity(nodes, nodes, links=given)
        assert_allclose(model.similarity(pairs, links=given), matrix.ravel(), 1e-6)
        if graph_type == "undirected":
            assert_allclose(matrix, matrix.T, rtol=1e-5)


def test_in_a_large_graph_pagerank_of_pairs_is_close_to_exact():
    pairs = RNG.choice(np.unique(HUBBED), (200, 2))
    exact = BaselinePredictor("pagerank").fit(HUBBED).similarity(pairs)
    model = BaselinePredictor("pagerank").fit(HUBBED)
    model._model = replace(model._model, max_exact=100)
    local = model.similarity(pairs)
    assert_allclose(local, exact, atol=1e-3, rtol=0.02)
    assert (local != exact).any()


def test_explain_gives_weighted_cosines_also_for_a_source_with_many_links(monkeypatch):
    edges = pd.DataFrame(HUBBED, columns=["source", "target"])
    edges["weight"] = RNG.uniform(1, 2, len(edges))
    model = BaselinePredictor(graph_type="bipartite").fit(edges)
    pairs = [(0, v) for v in model.target_nodes_[3:25]]
    found = model.explain(pairs, k=2)
    B = model.adjacency_.toarray()
    B /= np.linalg.norm(B, axis=0)
    i, j = (model.target_nodes_.searchsorted(found[c]) for c in ("target", "via"))
    assert len(found) > 3
    assert_allclose(found.weight, (B.T @ B)[i, j], rtol=1e-5)
    monkeypatch.setattr(_evidence, "_MANY_LINKS", 10**6)
    pd.testing.assert_frame_equal(model.explain(pairs, k=2), found)


def test_lists_are_fused_by_reciprocal_rank():
    scores = RNG.integers(4, size=(3, 5, 30)).astype("f4")
    excluded = RNG.random((5, 30)) < 0.2
    lists = [RowTable.of(sparse.csr_array(s)) for s in scores]
    _, column, rank = fuse(lists, RowTable.of(sparse.csr_array(excluded)), 30, 7)
    scores *= ~excluded
    ranks = (-scores).argsort(kind="stable").argsort()
    worth = ((scores > 0) / (10 + ranks)).sum(axis=0).round(9)
    assert_array_equal(column, (-worth).argsort(kind="stable")[:, :7].ravel())
    assert_array_equal(rank, np.tile(np.arange(7), 5))


def test_the_vectorised_asinh_is_numpys():
    x = np.r_[0, np.logspace(-30, 38, 300), -np.logspace(-5, 5, 40)].astype("f4")
    for unit in (1.0, 1e-40):
        found = asinh_sums(x[None], [0], np.array([unit]), np.ones(1))
        assert_allclose(found, np.arcsinh(x / np.array([unit])), atol=1e-9)


def test_a_nodes_own_links_do_not_use_up_its_shortlist():
    clique = [(i, j) for i in range(30) for j in range(i)]
    # Node 30 + i is a friend of i + 1 of them. Far away are nodes with more links.
    friends = [(30 + i, j) for i in range(5) for j in range(1, i + 2)]
    far = blocks(100, 50, 0.9, 0) + 100
    model = quick(LinkPredictor, embedding="drop", n_repeats=1, n_candidates=4)
    top = model.fit([*clique, *friends, *far.tolist()]).recommend([0], k=2)
    assert top.target.between(30, 34).all()


def test_the_classifier_takes_all_pair_features_though_it_reads_fewer(monkeypatch):
    monkeypatch.setattr(_fit, "_MAX_SMOOTHED_LINKS", 0)
    model = quick(LinkPredictor, classifier=None).fit(edges := blocks(120))
    table = model.pair_features(edges[:, ::-1] + [0, 1])
    assert "embedding_cosine_2" not in model._model.ranker.columns
    assert model.feature_importances_["embedding_cosine_2"] == 0
    trees = model._model.ranker.classifier
    read = trees.decision_function(table[list(model._model.ranker.columns)])
    assert_allclose(model.classifier_.decision_function(table), read, atol=1e-12)


def test_threads_that_fill_the_caches_together_get_the_same_answers():
    model = quick(LinkPredictor, embedding="drop", n_candidates=10).fit(HUBBED)
    expected = model.recommend()
    model.partial_fit([(0, 0)])  # The same graph, with empty caches.
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(model.recommend, np.array_split(model.nodes_, 16)))
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), expected)


def test_without_a_cache_folder_it_compiles_on_first_use_and_says_so(tmp_path):
    source = Path(sklearn_sips.__file__).parent
    skipped = shutil.ignore_patterns("__pycache__", "data")
    shutil.copytree(source, tmp_path / "sklearn_sips", ignore=skipped)
    # Files in the place of folders stop even the superuser from writing.
    for name in ("home", "sklearn_sips/neighborhood/__pycache__"):
        (tmp_path / name).touch()
    names = "HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"
    env = os.environ | dict.fromkeys(names, str(tmp_path / "home"))
    program = """if True:
        import sys, sklearn_sips as ss
        edges = [(i, (i + 1) % 9) for i in range(9)]
        ss.LinkPredictor, ss.SIPSEmbedding(4, max_iter=1).fit(edges).recommend()
        print("numba" in sys.modules)
        top = ss.BaselinePredictor(verbose=1).fit(edges).recommend([0], 1)
        print(top.target[0], ss.__file__.startswith(sys.argv[1]))
    """
    done = subprocess.run(
        [sys.executable, "-c", program, tmp_path],
        env=env | {"PYTHONPATH": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["False", "2", "True"], done.stderr
    assert done.stderr.count("Compiling") == 1


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_the_sums_of_a_pair_are_the_same_from_either_end(graph_type, monkeypatch):
    spokes = np.column_stack([np.arange(1, 60), np.zeros(59, int)])
    links = pd.DataFrame(np.vstack([blocks(), spokes]), columns=["source", "target"])
    links["weight"] = np.random.default_rng(0).uniform(1, 3, len(links))
    model = quick(LinkPredictor, embedding="drop", graph_type=graph_type).fit(links)
    pairs = np.indices((40, 60)).reshape(2, -1).T
    usual, turned, is_turned = model.pair_features(pairs), [], _structure._is_turned
    monkeypatch.setattr(_structure, "_LONG_ROW", 0)
    monkeypatch.setattr(
        _structure,
        "_is_turned",
        lambda *ends: turned.append(is_turned(*ends)) or turned[-1],
    )
    pd.testing.assert_frame_equal(model.pair_features(pairs), usual, rtol=1e-6)
    assert 0 < turned[0].mean() < 1
