"""The spectral encoder. The common suite has it too."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from graphs import block_features, blocks, held_out, spectral
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from skorch.callbacks import Checkpoint

import sklearn_sips as ss
from sklearn_sips.encoders.spectral import _folds
from sklearn_sips.encoders.spectral._eigenpairs import SubspaceIteration
from sklearn_sips.model_selection import with_non_links
from sklearn_sips.training import _products, check_spectral_memory
from sklearn_sips.utils import _memory

EDGES = blocks(120)
TRAIN, X, Y = held_out(EDGES)
FORMS = (
    ss.IPSEmbedding,
    ss.CSIPSEmbedding,
    ss.SIPSEmbedding,
    ss.IPDSEmbedding,
    ss.WIPSEmbedding,
)
graph_types = pytest.mark.parametrize(
    "graph_type", ["undirected", "directed", "bipartite"]
)


def opposites():
    """Groups 0 and 1 link only to each other, and so do 2 and 3."""
    i, j = np.triu_indices(120, 1)
    keep = (i // 30 ^ j // 30 == 1) & (np.random.default_rng(0).random(len(i)) < 0.5)
    return np.column_stack([i, j])[keep]


@pytest.mark.parametrize("n_rows", [0, 1, 7, 23])
def test_a_product_in_chunks_is_scipys(n_rows, monkeypatch):
    monkeypatch.setattr(_products, "_ROWS_AT_ONCE", 7)
    rng = np.random.default_rng(0)
    entries = rng.normal(size=(n_rows, 9)) * (rng.random((n_rows, 9)) < 0.3)
    entries[7:14] = 0
    matrix, dense = sparse.csr_array(entries.astype("f4")), rng.random((9, 5), "f4")
    product = _products.Operator(matrix) @ torch.from_numpy(dense)
    assert_allclose(product, matrix @ dense, atol=1e-6)


@pytest.mark.parametrize("symmetric", [True, False])
def test_a_matrix_of_low_rank_is_decomposed_exactly(symmetric):
    rng = np.random.default_rng(0)
    left = rng.normal(size=(50, 3))
    dense = (left * [3, -2, 1]) @ (left if symmetric else rng.normal(size=(40, 3))).T
    matrices = [
        sparse.csr_array(m.astype("f4")) for m in (dense, dense.T)[: 2 - symmetric]
    ]
    iteration = SubspaceIteration(matrices, 5, 0, _products.LocalProducts())
    values, (u, v) = iteration.leading_pairs(3)
    assert_allclose((u * values) @ v.T, dense, atol=1e-3)
    assert_allclose(abs(values), np.linalg.svd(dense)[1][:5], atol=1e-2)


def test_a_dense_graphs_eigenvalues_have_converged():
    graph = nx.gnp_random_graph(300, 0.25, seed=0)
    model = spectral(n_components=9, validation_fraction=0).fit(list(graph.edges))
    adjacency = nx.to_numpy_array(graph)
    degrees = adjacency.sum(axis=1)
    scale = (degrees + 3 + 0.75 * degrees.mean()) ** -0.5
    exact = np.linalg.eigvalsh(scale[:, None] * adjacency * scale)
    found = np.sort(abs(model.filter_.index))
    assert_allclose(found, np.sort(abs(exact))[-8:], rtol=0.02)


@graph_types
@pytest.mark.parametrize("cls", FORMS)
def test_every_form_learns_every_kind_of_graph_and_is_stored(cls, graph_type):
    edges = EDGES if graph_type == "undirected" else np.vstack([EDGES, EDGES[:, ::-1]])
    train, pairs, labels = held_out(edges, graph_type=graph_type)
    model = spectral(cls, graph_type=graph_type).fit(train)
    assert model.score(pairs, labels) > 0.85
    assert (model.predict(pairs) == labels).mean() > 0.8
    assert model.target_embedding_.shape == (120, 12)
    assert_allclose(model.transform(pairs).sum(axis=1), model.similarity(pairs))
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).similarity(pairs), model.similarity(pairs)
    )


def test_only_a_signed_form_learns_that_unlike_links_to_unlike():
    train, pairs, labels = held_out(opposites())
    sips, ipds, wips = (spectral(cls, max_iter=6).fit(train) for cls in FORMS[2:])
    assert ipds.score(pairs, labels) > 0.9 > sips.score(pairs, labels)
    assert ipds.filter_.iloc[0] < 0 < ipds.filter_.iloc[-1]
    assert (sips.filter_ >= 0).all()
    assert_allclose(wips.similarity(pairs), ipds.similarity(pairs))


@graph_types
@pytest.mark.parametrize(
    "graph",
    [
        nx.path_graph(2),
        nx.star_graph(60),
        nx.complete_graph(20),
        nx.cycle_graph(40),
        nx.caveman_graph(80, 3),
    ],
)
def test_repeated_eigenvalues_and_more_columns_than_nodes(graph, graph_type):
    first, second = (
        spectral(ss.IPDSEmbedding, n_components=64, graph_type=graph_type).fit(
            list(graph.edges)
        )
        for _ in range(2)
    )
    assert np.isfinite(first.pairwise_similarity(first.nodes_)).all()
    assert_array_equal(first.embedding_, second.embedding_)


def test_more_components_than_columns_are_kept_apart():
    train, pairs, labels = held_out(np.array(nx.caveman_graph(200, 5).edges), 0.1)
    assert spectral(n_components=32).fit(train).score(pairs, labels) > 0.97


@graph_types
def test_features_place_late_nodes_as_they_do_unlinked_ones(graph_type):
    table, edges = block_features(120), np.vstack([EDGES, EDGES[:, ::-1]])
    edges = edges[(edges < 119).all(axis=1)]
    table = np.vstack([table, table[119]])
    model = spectral(
        graph_type=graph_type, node_features=table[:120], n_components=24
    ).fit(edges)
    late = model.embed([120], node_features=table)
    assert_allclose(late, model.embed([119]), atol=1e-5)
    assert (model.recommend([120], k=5, node_features=table).target >= 105).all()


def test_useless_features_are_left_out():
    noise = np.random.default_rng(0).normal(size=(120, 6))
    plain = spectral(n_components=24, max_iter=9).fit(TRAIN)
    with pytest.warns(UserWarning, match="no relation to the links"):
        noisy = spectral(n_components=24, max_iter=9, node_features=noise).fit(TRAIN)
    assert noisy.score(X, Y) > plain.score(X, Y) - 0.02


def test_heavier_links_pull_nodes_closer():
    # Node 120 has a link into each of two communities.
    edges = np.vstack(
        [np.c_[EDGES, np.ones(len(EDGES))], [(120, 0, 5), (120, 20, 0.2)]]
    )
    assert (spectral().fit(edges).recommend([120], k=5).target < 15).all()


def test_known_non_links_teach_it_who_is_refused():
    rng, pairs = np.random.default_rng(0), blocks(200, 50, 0.4, 0.01)
    labels = rng.random(len(pairs)) > np.where((pairs % 10 == 0).any(axis=1), 0.7, 0.01)
    test = rng.random(len(pairs)) < 0.2
    told = spectral(max_iter=9).fit(pairs[~test], labels[~test])
    assert told.score(pairs[test], labels[test]) > 0.85
    assert (
        told.similarity(pairs[test & labels]).mean()
        > told.similarity(pairs[test & ~labels]).mean() + 2
    )


@graph_types
def test_a_few_new_links_are_projected_and_many_decomposed_anew(graph_type):
    edges = np.vstack([EDGES, EDGES[:, ::-1]])
    model = spectral(graph_type=graph_type, node_features=block_features(120)).fit(
        edges
    )
    before, table = (
        model.embed(range(3, 120)),
        np.vstack([block_features(120), np.eye(8)[[0] + [1] * 30]]),
    )
    model.set_params(node_features=table).partial_fit([(120, 0), (120, 1), (120, 2)])
    assert_array_equal(model.embed(range(3, 120)), before)
    assert (model.recommend([120], k=5).target < 15).all()
    group = with_non_links(blocks(30, 30) + 121, ratio=0)[0]
    assert model.partial_fit(group).recommend([125], k=3).target.min() > 120


def test_the_hidden_width_sizes_the_network_and_skorch_trains_it(tmp_path):
    model = spectral(
        hidden_layer_sizes=5, skorch_callbacks=[Checkpoint(dirname=tmp_path)]
    ).fit(TRAIN)
    stored = torch.load(tmp_path / "params.pt")
    assert stored["networks.0.layers.weights.0"].shape == (6, 5)
    assert pd.notna(model.net_.history[:, "valid_auc"]).all()


@pytest.mark.parametrize(
    "params",
    [
        {"alpha": 0.1},
        {"dropout": 0.1},
        {"node_offsets": False},
        {"loss": "poisson"},
        {"negative_components": 3},
    ],
)
def test_a_parameter_without_a_meaning_warns(params):
    with pytest.warns(UserWarning, match=f"no use for {next(iter(params))}"):
        spectral(ss.IPDSEmbedding, **params).fit(TRAIN)


def test_twenty_gigabytes_admit_a_hundred_million_links_at_k_32_only(monkeypatch):
    # Such a run holds 4 GB when it is checked, and 15.4 GB at most.
    held = psutil.Process().memory_info().rss
    monkeypatch.setattr(_memory, "_memory_limit", lambda: held + 16 * 10**9)
    check_spectral_memory(10**7, 10**8, 32)
    with pytest.raises(MemoryError, match="needs about 17.4 GB"):
        check_spectral_memory(10**7, 10**8, 64)


def test_what_it_cannot_do_is_refused_by_name():
    with pytest.raises(ValueError, match="no form for the similarity NSD"):
        spectral(ss.NSDEmbedding).fit(TRAIN)
    with pytest.raises(ValueError, match="n_components must be at least 3"):
        spectral(ss.IPDSEmbedding, n_components=2).fit(TRAIN)
    with pytest.raises(MemoryError, match="needs about"):
        spectral(n_components=10**9).fit(TRAIN)
    with pytest.raises(ValueError, match="another encoder"):
        spectral().fit(TRAIN).set_params(encoder="table").partial_fit(TRAIN)


def test_without_a_cluster_a_dask_frame_is_gathered():
    edges = pd.DataFrame(blocks(), columns=["source", "target"])
    parts = pytest.importorskip("dask.dataframe").from_pandas(edges, npartitions=2)
    with pytest.warns(UserWarning, match=r"no distributed\.Client is active"):
        found = spectral().fit(parts)
    assert_array_equal(found.embedding_, spectral().fit(edges).embedding_)


@pytest.mark.parametrize(
    ("ndcgs", "expected"),
    [([0.3, 0.2], 3), ([0.3, 0.301], 3), ([0.3, 0.4, 0.35], 7), ([0.1, 0.2, 0.3], 15)],
)
def test_products_are_added_while_validation_links_gain(ndcgs, expected, monkeypatch):
    left = list(ndcgs)
    monkeypatch.setattr(_folds.Fold, "ndcg", lambda *_: left.pop(0))
    assert spectral().fit(EDGES)._model.basis.n_products == expected
    assert not left


@pytest.mark.parametrize("graph_type", ["undirected", "bipartite"])
def test_a_folds_ndcg_is_the_metrics(graph_type, monkeypatch):
    found, ndcg = [], _folds.Fold.ndcg

    def both(fold, learnt):
        rest, links = fold.held.rest, fold.held.links
        vectors = [fold.vectors(learnt, r, np.arange(rest.shape[r])) for r in (0, 1)]
        h = learnt.similarity(fold.basis.values, 12).pairwise(*vectors)
        wanted = np.zeros(rest.shape, bool)
        wanted[links.source, links.target] = True
        wanted |= wanted.T if rest.symmetric else False
        # As in a filtered ranking, a node's other held-out links do not compete.
        is_rival = ~(rest.known_pairs().toarray() | wanted)
        means = []
        for i in np.flatnonzero(wanted.any(axis=1)):
            ranks = (h[i, is_rival[i]] >= h[i, wanted[i], None]).sum(axis=1)
            gain = ((ranks < 20) / np.log2(ranks + 2)).sum()
            means.append(gain / (1 / np.log2(np.arange(len(ranks)) + 2)).sum())
        found.append((ndcg(fold, learnt), np.mean(means)))
        return found[-1][0]

    monkeypatch.setattr(_folds.Fold, "ndcg", both)
    spectral(graph_type=graph_type).fit(EDGES)
    assert_allclose(*zip(*found, strict=True), atol=0.005)
