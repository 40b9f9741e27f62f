"""Top-k against sorting the whole matrix."""

import numpy as np
import pytest
from graphs import EMBEDDINGS, SpectralIPDS, blocks, named, quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_sips.serving import _top_k

EDGES = blocks(301, 20, inside=0.4)


def brute_force(model, nodes, k, role, candidates=None):
    h, known = model.pairwise_similarity(model.nodes_), model.adjacency_.toarray() > 0
    if model.graph_type != "bipartite":
        np.fill_diagonal(known, True)
    own, other = model.nodes_, model.target_nodes_
    if role == "target":
        h, known, own, other = h.T, known.T, other, own
    if candidates is not None:
        known = known | ~np.isin(other, candidates)
    rows = []
    for i in np.searchsorted(own, nodes):
        best = [j for j in np.argsort(-h[i]) if not known[i, j]][:k]
        rows += [(own[i], other[j], h[i, j], rank) for rank, j in enumerate(best, 1)]
    return np.array(rows)


@pytest.mark.parametrize("cls", [*EMBEDDINGS, SpectralIPDS])
@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_recommendations_are_the_best_unlinked_candidates(cls, graph_type, monkeypatch):
    monkeypatch.setattr(_top_k, "_TILE", 200)
    monkeypatch.setattr(_top_k, "_BUDGET", 700)
    model, nodes = (
        quick(cls, graph_type=graph_type, max_iter=3).fit(EDGES),
        [45, 12, 45, 250, 130],
    )
    for role, k, candidates in [
        ("source", 3, None),
        ("target", 3, None),
        ("source", 99, [45, 46, 47, 47, 150, 210]),
    ]:
        found = model.recommend(nodes, k, role=role, candidates=candidates)
        columns = ["source", "target"][:: 1 if role == "source" else -1]
        assert_allclose(
            found[[*columns, "score", "rank"]],
            brute_force(model, nodes, k, role, candidates),
            atol=1e-8,
        )


@pytest.mark.parametrize("cls", [*EMBEDDINGS, SpectralIPDS])
def test_query_and_key_vectors_rank_as_the_similarity_does(cls):
    model = quick(cls, graph_type="directed", max_iter=3).fit(EDGES)
    products = model.query_vectors([7, 8]) @ model.key_vectors().T
    assert_array_equal(
        np.argsort(products), np.argsort(model.pairwise_similarity([7, 8]))
    )


def test_there_are_fewer_rows_when_there_are_fewer_candidates():
    model = quick().fit(named([(0, 1), (0, 2), (1, 3)]))
    assert model.recommend("n000", k=10)[["target", "rank"]].to_numpy().tolist() == [
        ["n003", 1]
    ]
    for empty in (
        model.recommend([]),
        model.recommend(["n000"], candidates=["n001"]),
        model.recommend(["n000"], candidates=[]),
    ):
        assert (len(empty), list(empty.columns)) == (
            0,
            ["source", "target", "score", "rank"],
        )
    with pytest.raises(ValueError, match="k must be"):
        model.recommend(["n000"], k=0)


@pytest.mark.parametrize("k", [1, 5, 40])
def test_ties_go_to_the_first_candidates(k):
    keys = np.random.default_rng(0).integers(4, size=(900, 1)).astype(np.float32)
    excluded = sparse.csr_array(np.arange(900)[None] % 7 == 0)
    _, found = _top_k.top_products(np.ones((1, 1), np.float32), keys, excluded, k)
    expected = [i for i in np.argsort(-keys[:, 0], kind="stable") if i % 7][:k]
    assert sorted(found) == sorted(expected)
