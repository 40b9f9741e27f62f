"""Input that could give a wrong answer in silence acts, warns or is refused."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from graphs import ENCODERS, block_features, blocks, held_out, pair_set, quick, spectral
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_sips import (
    BaselinePredictor,
    CSIPSEmbedding,
    LinkPredictor,
    SIPSEmbedding,
    UnknownNodeWarning,
    WIPSEmbedding,
)
from sklearn_sips.graph import Times
from sklearn_sips.kernels import HierarchicalKernelRegressor, LocalizedKernelRegressor
from sklearn_sips.metrics import link_report, recall_at_k
from sklearn_sips.model_selection import EdgeTimeSplit

EDGES = blocks()
TRAIN, X, Y = held_out(EDGES)
DAYS = pd.to_timedelta(np.random.default_rng(0).integers(300, size=len(EDGES)), "D")
LOG = pd.DataFrame(EDGES, columns=["source", "target"]).assign(
    time=pd.Timestamp("2025-01-01") + DAYS
)
MODELS = [
    quick(),
    spectral(),
    quick(LinkPredictor, embedding="drop"),
    BaselinePredictor(handle_unknown="ignore"),
]


@pytest.mark.parametrize("model", [*MODELS[1:3], BaselinePredictor("recent")], ids=type)
@pytest.mark.parametrize(
    ("stray", "nearest"),
    [("2099-01-01", "max"), ("2026-02-01", "max"), ("1970-01-01", "min")],
)
def test_stray_times_are_aged_as_the_nearest_others(model, stray, nearest):
    def with_rows_at(time):
        return pd.concat([LOG, LOG[:4].assign(time=time)])

    with pytest.warns(
        UserWarning, match=f"4 stray times.* {stray}T00:00:00 in row 268"
    ):
        found = clone(model).fit(with_rows_at(pd.Timestamp(stray))).similarity(X)
    beside = LOG.time.agg(nearest) + pd.Timedelta(1 if nearest == "max" else -1, "us")
    expected = clone(model).fit(with_rows_at(beside)).similarity(X)
    np.testing.assert_allclose(found, expected, atol=1e-9)  # The two are 1 µs apart.


def test_a_stray_time_among_later_links_changes_no_other_score():
    model = spectral(half_life="30 days").fit(LOG)
    usual = pd.DataFrame({"source": [0, 1], "target": [40, 41], "time": LOG.time.max()})
    odd = usual.assign(time=[LOG.time.max(), pd.Timestamp("2099-01-01")])
    with pytest.warns(UserWarning, match="1 stray times"):
        found = model.similarity(X, links=odd)
    assert_array_equal(found, model.similarity(X, links=usual))
    with pytest.warns(UserWarning, match="1 stray times"):
        found = clone(model).fit(LOG).partial_fit(odd).similarity(X)
    assert_array_equal(found, model.partial_fit(usual).similarity(X))


@given(st.integers(1, 300), st.integers(1, 40), st.floats(1e-3, 1e9))
def test_evenly_spread_times_are_never_strays(n, n_steps, unit):
    times = Times(np.arange(n) % n_steps * unit, False)
    assert_array_equal(times.without_strays().values, times.values)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_burst_after_a_pause_is_kept_unless_it_is_one_time_or_far_off(sign):
    def checked(tail):
        return Times(sign * np.r_[np.arange(30_000.0), tail], False).without_strays()

    burst = 50_000 + np.arange(200.0)
    assert_array_equal(checked(burst).values[-200:], sign * burst)
    for tail in (np.full(200, 50_000), 1000 * burst):
        with pytest.warns(UserWarning, match="200 stray times"):
            assert abs(checked(tail).values).max() == pytest.approx(29_999)


@pytest.mark.parametrize("half_life", ["P6M", "P1Y", "6M"])
def test_a_half_life_in_months_or_years_is_refused(half_life):
    with pytest.raises(ValueError, match="half_life.*180 days"):
        BaselinePredictor(half_life=half_life).fit(LOG)


@pytest.mark.parametrize("model", MODELS, ids=type)
def test_known_non_links_are_never_served_or_ranked(model):
    y = np.arange(len(TRAIN)) % 6 > 0
    model = clone(model).fit(TRAIN, y)
    for table in (
        model.recommend(k=60),
        model.recommend(k=60, role="target", include_known=True),
        model.recommend(k=60, candidates=np.arange(30)),
        model.top_links(2000),
    ):
        assert len(table) > 1000
        assert not pair_set(table.iloc[:, :2]) & pair_set(TRAIN[~y])
    if not isinstance(model, LinkPredictor):
        assert link_report(model, X[Y == 1])["recall@10"] == pytest.approx(
            recall_at_k(model, X[Y == 1])
        )


@pytest.mark.parametrize("encoder", ["table", "spectral"])
@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_rows_without_weights_are_typical_ones_in_any_unit(encoder, unit):
    new, ones = [(99, 0), (99, 1), (99, 2)], np.ones(len(EDGES))
    make = partial(quick, encoder=encoder, max_iter=3)
    expected = make().fit(EDGES).partial_fit(new).similarity(new)
    for model in (
        make().fit(np.column_stack([EDGES, unit * ones])),
        make().fit(EDGES, sample_weight=unit * ones),
    ):
        assert_allclose(model.partial_fit(new).similarity(new), expected, atol=1e-3)


@pytest.mark.parametrize("model", [spectral(), BaselinePredictor()], ids=type)
def test_a_link_of_sample_weight_zero_attracts_nothing(model):
    junk = np.array([(i, j) for i in range(5) for j in range(30, 40)])
    rows, weight = np.vstack([EDGES, junk]), np.r_[np.ones(len(EDGES)), np.zeros(50)]

    def attraction(*data):
        h = clone(model).fit(*data).similarity
        return h(junk).mean() - h([(6, 50), (6, 51)]).mean()

    absent, zeroed, present = (
        attraction(EDGES),
        attraction(rows, None, weight),
        attraction(rows),
    )
    assert abs(zeroed - absent) < 0.1 * abs(present - absent)


@pytest.mark.parametrize("model", MODELS[::3], ids=type)
def test_candidates_follow_handle_unknown_and_a_dict_is_by_node(model):
    model = clone(model).fit(TRAIN)
    expected = model.recommend([0], candidates=[40, 41])
    assert model.recommend([0], candidates=[40, 41, 500]).equals(expected)
    assert model.recommend([0], candidates=[500]).empty
    with pytest.warns(UnknownNodeWarning, match="candidates 500"):
        assert (
            model.set_params(handle_unknown="warn")
            .recommend([0], candidates=[40, 500, 41])
            .equals(expected)
        )
    with pytest.raises(ValueError, match="500"):
        model.set_params(handle_unknown="error").recommend([0], candidates=[40, 500])
    assert model.recommend([0], candidates={0: [40, 41]}).equals(expected)


@pytest.mark.parametrize("encoder", ["table", "spectral"])
def test_probabilities_hold_for_weak_pairs_too(encoder):
    train, pairs, y = held_out(blocks(1500, 25, 0.35, 0.0003), 0.1)
    model = SIPSEmbedding(16, encoder=encoder, random_state=0).fit(train)
    top = model.recommend(k=30, candidates=model.nodes_[::10], probability=True)
    hidden = pair_set(pairs[y == 1])
    n_hits = sum(
        frozenset(pair) in hidden for pair in top.iloc[:, :2].to_numpy().tolist()
    )
    assert top.probability.sum() == pytest.approx(n_hits, rel=0.4)


@pytest.mark.parametrize(
    ("model", "data"),
    [(model, [TRAIN]) for model in MODELS] + [(LocalizedKernelRegressor(), [X, Y])],
)
def test_a_refit_that_fails_keeps_the_model(model, data):
    model = clone(model).fit(*data)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="itself|inconsistent"):
        model.fit([(0, 0), (1, 1)], [1] * (1 + len(data)))
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("encoder", [*ENCODERS[1:], "predictor"])
@pytest.mark.parametrize("value", [0.0, 3.0])
@pytest.mark.usefixtures("short_teacher")
def test_constant_features_are_fitted(encoder, value):
    table = np.full((60, 5), value)
    kind = {"cls": LinkPredictor} if encoder == "predictor" else {"encoder": encoder}
    kind |= {"max_iter": 50} if encoder == "network" else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "node_features")
        assert (
            quick(node_features=table, n_components=16, **kind).fit(TRAIN).score(X, Y)
            > 0.8
        )


@pytest.fixture
def float64_default():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.usefixtures("short_teacher")
def test_torchs_default_dtype_changes_nothing(encoder, request):
    def scores():
        features = {} if encoder == "table" else {"node_features": block_features()}
        model = quick(
            encoder=encoder, max_iter=2, graph_type="directed", **features
        ).fit(TRAIN)
        return model.partial_fit([(0, 50)]).similarity(X, links=[(1, 40)])

    expected = scores()
    request.getfixturevalue("float64_default")
    assert_allclose(scores(), expected, atol=1e-3)
    assert HierarchicalKernelRegressor(max_iter=1).fit(X, Y).predict(X).shape == Y.shape


def test_gamma_and_weights_describe_a_spectral_model():
    model = spectral(CSIPSEmbedding).fit(TRAIN)
    assert_allclose(model.transform(X).sum(axis=1) - model.gamma_, model.similarity(X))
    model = spectral(WIPSEmbedding).fit(TRAIN)
    assert_allclose(
        (model.embed(X[:, 0]) * model.embed(X[:, 1])) @ model.weights_,
        model.similarity(X),
        atol=1e-4,
    )


def test_a_time_split_keeps_or_counts_the_rows_whose_ids_overlap():
    log = pd.DataFrame({"user": [1, 3, 2, 5], "item": [2, 4, 1, 6], "time": range(4)})
    assert next(EdgeTimeSplit(1).split(log))[1].tolist() == [2, 3]
    with pytest.warns(UserWarning, match="1 test rows are left out.*graph_type"):
        _, test = next(EdgeTimeSplit(1).split(log.set_axis(["a", "b", "time"], axis=1)))
    assert test.tolist() == [3]


def test_a_report_counts_each_pair_once_and_ranks_one_set_of_nodes():
    model, test = BaselinePredictor(graph_type="bipartite").fit(TRAIN), X[Y == 1]
    rows = np.r_[np.arange(len(X)), [0, -1] * 30]
    assert link_report(model, X[rows], Y[rows]) == link_report(model, X, Y)
    test = test[np.isin(test[:, 0], model.nodes_)]
    alone = link_report(model, test)
    mixed = link_report(
        model, np.vstack([test, [(500 + i, test[0, 1]) for i in range(7)]])
    )
    assert (mixed.pop("n_nodes_left_out"), alone.pop("n_nodes_left_out")) == (7, 0)
    assert mixed["n_nodes"] == len(set(test[:, 0]))
    assert {name for name in alone if alone[name] != mixed[name]} <= {
        "roc_auc",
        "shared_hits@10",
    }
