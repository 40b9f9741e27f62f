"""What is particular to one model, and models of a user's own."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from graphs import block_features, blocks, held_out, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_sips import (
    BaseEmbedding,
    CSIPSEmbedding,
    GaussianEmbedding,
    IPDSEmbedding,
    IPSEmbedding,
    SIPSEmbedding,
    WIPSEmbedding,
    nn,
)

TRAIN, X, Y = held_out(blocks())


class Manhattan(nn.Similarity):
    def terms(self, source, target):
        return -(source - target).abs()


class ManhattanEmbedding(BaseEmbedding):
    def make_similarity(self, loss):
        return Manhattan()


class OwnEncoder(SIPSEmbedding):
    def make_encoder(self, n_features):
        return torch.nn.Sequential(
            torch.nn.Linear(n_features, 16),
            torch.nn.GELU(),
            torch.nn.Dropout(0.1),
            torch.nn.Linear(16, self.n_components),
        )


@pytest.mark.parametrize(
    "model",
    [
        quick(ManhattanEmbedding, loss="softmax", max_iter=30),
        quick(OwnEncoder, node_features=block_features(), max_iter=30),
    ],
)
def test_a_users_module_trains_recommends_and_is_stored(model):
    before = torch.get_rng_state()
    model = clone(model).fit(TRAIN)
    assert torch.equal(torch.get_rng_state(), before)
    assert model.score(X, Y) > 0.85
    for twin in (clone(model).fit(TRAIN), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.similarity(X), model.similarity(X))
    h = model.pairwise_similarity([0])[0]
    h[[0, *model.adjacency_[[0]].indices]] = -np.inf
    assert_allclose(model.recommend([0], k=3).score, np.sort(h)[:-4:-1])


def test_a_users_encoder_without_features_is_refused():
    with pytest.raises(ValueError, match="make_encoder.*node_features"):
        OwnEncoder().fit(TRAIN)


def test_indefinite_models_learn_what_ips_cannot_on_every_seed():
    """Each block links to one other block, and never to itself."""
    i, j = np.triu_indices(96, 1)
    linked = (i // 12 ^ 1 == j // 12) & (np.random.default_rng(0).random(len(i)) < 0.7)
    train, _, _ = held_out(edges := np.c_[i, j][linked])
    test = np.array(list(set(map(tuple, edges)) - set(map(tuple, train))))
    pairs = np.vstack([test, np.c_[i, j][i // 12 == j // 12]])
    labels = np.arange(len(pairs)) < len(test)

    def auc(cls, seed, encoder="table"):
        return (
            cls(16, encoder=encoder, random_state=seed).fit(train).score(pairs, labels)
        )

    assert auc(IPSEmbedding, 0) < 0.7
    for cls, n_seeds in ((IPDSEmbedding, 5), (WIPSEmbedding, 2)):
        for seed in range(n_seeds):
            assert auc(cls, seed) > 0.97
    assert auc(IPDSEmbedding, 0, "auto") > 0.97


def test_csips_learns_its_shift():
    # It starts at 0, and must rise since most pairs are no links.
    assert quick(CSIPSEmbedding).fit(TRAIN).gamma_ > 0.2


@pytest.mark.parametrize(("size", "expected"), [(2, 2), (0.5, 3), (0.01, 1), (0.99, 5)])
def test_negative_components_sizes_r(size, expected):
    model = quick(IPDSEmbedding, negative_components=size, max_iter=1).fit(TRAIN)
    assert_array_equal(model.transform([(0, 0)])[0] < 0, np.arange(6) >= 6 - expected)


@pytest.mark.parametrize("size", [0, 6, 1.0, True, "half"])
def test_an_impossible_split_is_refused(size):
    with pytest.raises(ValueError, match="negative_components"):
        quick(IPDSEmbedding, negative_components=size).fit(TRAIN)


def test_kl_is_for_directed_graphs_only():
    with pytest.raises(ValueError, match="not symmetric"):
        GaussianEmbedding(divergence="kl").fit(TRAIN)
    model = quick(GaussianEmbedding, graph_type="directed").fit(TRAIN)
    assert type(model.net_.module_.similarity) is nn.NegativeKL


class NamedEncoder(SIPSEmbedding):
    def __init__(self, encoder="tanh", node_features=None):
        super().__init__(4, max_iter=3, node_features=node_features, random_state=0)
        self.encoder = encoder

    def make_encoder(self, n_features):
        last = {"tanh": torch.nn.Tanh, "plain": torch.nn.Identity}[self.encoder]
        return torch.nn.Sequential(torch.nn.Linear(n_features, 4), last())


def test_a_subclass_may_have_an_encoder_parameter_of_its_own():
    model = NamedEncoder(node_features=block_features()).fit(TRAIN)
    late = {"node_features": pd.DataFrame(np.asarray(block_features())[:1], index=[99])}
    expected = model.embed([99], **late)
    stored = pickle.dumps(model.set_params(encoder="plain"))
    assert_array_equal(pickle.loads(stored).embed([99], **late), expected)
