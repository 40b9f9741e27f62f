"""What the graph network learns from its teacher, and what it does without one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from graphs import block_features, blocks, held_out
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from skorch.callbacks import Callback

from sklearn_sips import (
    IPDSEmbedding,
    LinkPredictor,
    SIPSEmbedding,
    WIPSEmbedding,
    load,
    save,
)
from sklearn_sips.encoders.graph_network import _encoder, _loss, _teacher
from sklearn_sips.encoders.spectral._folds import evenly_spaced
from sklearn_sips.graph import build_graph, check_edge_list, sample_by_odds
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.ranking.pair_features import _content
from sklearn_sips.serving import VectorModel
from sklearn_sips.validation import has_order

EDGES = blocks(120)


class Lists(Callback):
    def on_epoch_end(self, net, dataset_train=None, **kwargs):
        self.lists, self.graph = dataset_train.lists, dataset_train.graph


def test_it_ranks_nearly_as_the_link_predictor_does_where_eigenvectors_do_not():
    # Far more cliques than the wide model has eigenvectors.
    rng = np.random.default_rng(0)
    teams = rng.integers(1000, size=(500, 5))
    edges = np.vstack([teams[:, [i, j]] for i in range(5) for j in range(i)])
    edges = np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0)
    train, pairs, labels = held_out(edges, 0.1)
    models = (
        SIPSEmbedding(),
        SIPSEmbedding(128, encoder="spectral"),
        LinkPredictor("drop", n_repeats=3),
    )
    student, wide, ranker = (
        ndcg_at_k(m.set_params(random_state=0).fit(train), pairs[labels == 1])
        for m in models
    )
    assert student > 0.93 * ranker > wide


@pytest.mark.usefixtures("short_teacher")
@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_each_role_has_lists_without_known_links(graph_type):
    options = {"graph_type": graph_type, "skorch_callbacks": [seen := Lists()]}
    SIPSEmbedding(max_iter=1, random_state=0, **options).fit(EDGES)
    assert len(seen.lists) == 1 + (graph_type != "undirected")
    for links, lists in zip(seen.graph.neighbors, seen.lists, strict=False):
        is_known = np.take_along_axis(links.toarray() > 0, lists.candidates, 1)
        assert not (is_known & ~lists.is_void).any()
        assert_allclose(
            lists.probabilities.sum(axis=1), links.sum(axis=1) > 0, atol=1e-5
        )
        assert (np.diff(lists.probabilities) <= 0).all()


@pytest.mark.usefixtures("short_teacher")
def test_no_list_of_a_large_graph_searches_all_nodes(monkeypatch):
    n_asked = []

    def counted(function, asked):
        def call(*args):
            n_asked.append(len(asked(*args)))
            return function(*args)

        return call

    # Twigs, from which walks find too few candidates.
    edges = np.vstack([EDGES, np.arange(120, 1320).reshape(-1, 2)])
    features = np.vstack([block_features(120)] * 12)
    monkeypatch.setattr(
        VectorModel, "top", counted(VectorModel.top, lambda _, r, k: r.nodes)
    )
    monkeypatch.setattr(
        _content, "top_products", counted(_content.top_products, lambda own, *_: own)
    )
    model = SIPSEmbedding(max_iter=1, node_features=features, random_state=0)
    model.fit(edges)
    assert max(n_asked) > 500
    n_asked.clear()
    monkeypatch.setattr(_teacher, "_MOST_SEARCHED", 0)
    assert np.isfinite(model.fit(edges).embedding_).all()
    assert max(n_asked) <= 500  # The ranker's own examples, whatever the graph's size.


@pytest.mark.usefixtures("short_teacher")
def test_auto_is_a_larger_k_on_a_larger_graph_and_then_stays(monkeypatch, tmp_path):
    small = SIPSEmbedding(max_iter=1, random_state=0).fit(EDGES[EDGES.max(axis=1) < 90])
    monkeypatch.setattr(_encoder, "_MANY_NODES", 100)
    large = clone(small).fit(EDGES)
    assert (large.n_components, large.n_components_) == ("auto", 128)
    assert large.embedding_.shape == (120, 128)
    save(large, tmp_path / "model")
    assert load(tmp_path / "model").n_components_ == 128
    assert small.partial_fit(EDGES).embedding_.shape == (120, 32)
    assert clone(small).set_params(encoder="spectral").fit(EDGES).n_components_ == 32
    inside = LinkPredictor(clone(small), n_repeats=1).fit(EDGES).embedding_
    assert (inside.encoder_, inside.n_components_) == ("spectral", 32)


@pytest.fixture(scope="module")
def shop():
    """A model, and new users' links and held-out links. There are 400 niches."""
    rng = np.random.default_rng(0)
    niches = rng.integers(1200, size=(400, 10))
    items = rng.permuted(niches[np.arange(1300) % 400], axis=1)[:, :7]
    rows = pd.DataFrame({"user": np.arange(1300).repeat(7), "item": items.ravel()})
    rows = rows.drop_duplicates()
    new = rows[rows["user"] >= 1200]
    model = SIPSEmbedding(random_state=0).fit(rows[rows["user"] < 1200])
    shown = new.groupby("user").head(4)
    return model, shown, new.drop(shown.index)


def test_a_new_user_gets_more_hits_than_from_the_eigenvectors_alone(shop):
    model, shown, hidden = shop

    def n_hits():
        top = model.recommend(shown["user"].unique(), k=8, links=shown)
        return len(
            top.merge(hidden, left_on=["source", "target"], right_on=["user", "item"])
        )

    fitted, found = model._model, n_hits()
    model._model = replace(fitted, fold_in=None)
    plain = n_hits()
    model._model = fitted
    assert found > 1.1 * plain


def test_a_new_users_vector_does_not_depend_on_who_else_is_asked(shop):
    model, shown, _ = shop
    together = model.embed(shown["user"].unique(), links=shown)
    alone = model.embed([1207], links=shown[shown["user"] == 1207])
    assert_allclose(alone[0], together[7], atol=1e-4)


def test_order_is_read_only_where_sources_agree_on_it():
    rng = np.random.default_rng(0)
    items = (rng.integers(60, size=(300, 1)) + np.arange(8)) % 60

    def reads_order(items, time):
        log = {
            "source": np.arange(300).repeat(8),
            "target": items.ravel(),
            "time": time,
        }
        return has_order(build_graph(check_edge_list(pd.DataFrame(log)), "bipartite"))

    assert reads_order(items, np.tile(np.arange(8), 300))
    assert reads_order(items, np.arange(2400) * 60.0)
    assert not reads_order(rng.permuted(items, axis=1), np.tile(np.arange(8), 300))
    assert not reads_order(items, np.arange(300).repeat(8))


@pytest.mark.usefixtures("short_teacher")
def test_times_that_are_all_the_same_change_nothing():
    edges = pd.DataFrame(EDGES, columns=["source", "target"])
    model = SIPSEmbedding(max_iter=1, random_state=0)
    assert_allclose(
        clone(model).fit(edges.assign(time=5)).embedding_,
        model.fit(edges).embedding_,
        atol=1e-5,
    )


def test_the_quick_products_have_autograds_gradients():
    generator = torch.Generator().manual_seed(0)
    queries, keys = (
        torch.randn(n, 5, generator=generator, requires_grad=True) for n in (7, 11)
    )
    listed, shared = (
        torch.randint(11, (7, 4), generator=generator),
        torch.tensor([3, 9]),
    )
    plain = (keys[listed] * queries[:, None]).sum(2), queries @ keys[shared].T
    found = [
        (*h, *torch.autograd.grad(torch.cat(h, 1).sin().sum(), (queries, keys)))
        for h in (_loss.products(queries, keys, listed, shared), plain)
    ]
    torch.testing.assert_close(*found)


@given(
    st.lists(st.sampled_from([0, 0.1, 1, 30]), min_size=1, max_size=12),
    st.integers(1, 12),
)
def test_negatives_are_drawn_at_their_stated_rates(odds, n):
    odds, rng = np.array(odds, float), np.random.default_rng(0)
    counts, stated = np.zeros((2, len(odds)))
    for _ in range(400):
        drawn, rate = sample_by_odds(odds, n, rng)
        assert len(set(drawn)) == len(drawn) <= n
        counts[drawn] += 1 / 400
        stated[drawn] = rate
    assert_allclose(counts, stated, atol=0.1)
    assert not counts[odds == 0].any()


@given(st.integers(1, 10**6), st.integers(1, 300), st.floats(0, 1, exclude_max=True))
def test_a_stratified_sample_has_one_place_in_each_stratum(n, most, start):
    at, size = evenly_spaced(n, most, start), min(n, most)
    assert_array_equal(np.unique(at), at)
    assert len(at) == size
    assert (at >= np.arange(size) * n // size).all()
    assert (at < (np.arange(size) + 1) * n / size).all()


def test_a_new_user_of_a_log_gets_the_items_that_are_current():
    time, user = np.arange(1500.0), np.arange(1500) % 150
    item = user % 4 * 10 + np.random.default_rng(0).integers(10, size=1500)
    log = pd.DataFrame({"user": user, "item": item + 40 * (time > 1000), "time": time})
    model = SIPSEmbedding(random_state=0).fit(log)
    links = pd.DataFrame({"user": 999, "item": [41, 42, 43]})
    assert (model.recommend([999], k=7, links=links)["target"] >= 40).sum() >= 5


@pytest.mark.usefixtures("short_teacher")
def test_a_graph_without_a_non_link_has_probabilities():
    edges = np.transpose(np.triu_indices(16, 1))
    model = SIPSEmbedding(max_iter=1, random_state=0).fit(edges)
    assert np.isfinite(model.predict_proba(edges)).all()


@pytest.mark.parametrize("cls", [IPDSEmbedding, WIPSEmbedding])
def test_an_unfitted_default_makes_its_similarity(cls):
    assert repr(cls().make_similarity("softmax")) == repr(
        cls(32).make_similarity("softmax")
    )
