"""Weights in any unit and of any spread, and settings that spoil a run."""

import numpy as np
import pytest
from graphs import blocks, held_out, quick, spectral
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from sklearn_sips import LinkPredictor, SIPSEmbedding
from sklearn_sips.graph import Tempering

TRAIN, X, Y = held_out(blocks(90))
N = len(TRAIN)
WEIGHTS = {
    "one huge": np.r_[1e6, np.ones(N - 1)],
    "ten orders": 10 ** np.random.default_rng(0).uniform(0, 10, N),
    "all tiny": np.full(N, 1e-50),
    "all huge": np.full(N, 1e306),
}


@given(st.lists(st.floats(1e-300, 1e300), min_size=1), st.floats(1e-5, 1e5))
def test_tempering_keeps_the_order_and_loses_the_unit(weights, unit):
    weights = np.sort(weights)
    found = Tempering()(weights)
    assert (np.diff(found) >= 0).all()
    assert found.max() <= 100.001 * found.min()
    assert_allclose(Tempering()(unit * weights), found, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:loss='poisson' takes weights")
@pytest.mark.parametrize(
    "model",
    [
        *(quick(loss=loss, max_iter=30) for loss in ("logistic", "softmax", "poisson")),
        spectral(),
        LinkPredictor(quick(), n_repeats=4, random_state=0),
    ],
    ids=["logistic", "softmax", "poisson", "spectral", "LinkPredictor"],
)
def test_any_weights_give_about_the_accuracy_of_equal_ones(model):
    plain = model.fit(TRAIN).score(X, Y)
    for name, weights in WEIGHTS.items():
        assert model.fit(np.c_[TRAIN, weights]).score(X, Y) > plain - 0.025, name


def test_the_poisson_loss_says_when_weights_are_not_taken_for_counts():
    with pytest.warns(UserWarning, match="does not estimate them"):
        quick(loss="poisson").fit(np.c_[TRAIN, WEIGHTS["ten orders"]])


@pytest.mark.parametrize("cls", [SIPSEmbedding, LinkPredictor])
@pytest.mark.parametrize("unit", [1e-50, 1e307])
def test_the_unit_of_sample_weight_does_not_matter(cls, unit):
    model = quick(cls).fit(TRAIN, sample_weight=np.full(N, unit))
    assert_allclose(model.similarity(X), quick(cls).fit(TRAIN).similarity(X))
    assert model.score(X, Y, np.full(len(X), unit)) == pytest.approx(model.score(X, Y))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_sample_weight_that_drowns_the_other_rows_warns():
    with pytest.warns(UserWarning, match="count for about 1\\."):
        quick(max_iter=1).fit(TRAIN, sample_weight=WEIGHTS["one huge"])


def test_weights_that_add_up_to_infinity_are_refused():
    with pytest.raises(ValueError, match="add up to infinity"):
        quick().fit([(0, 1, 1e308), (1, 0, 1e308)])


@pytest.mark.parametrize(
    ("params", "advice"),
    [
        ({"learning_rate_init": 1000}, "Lower learning_rate_init"),
        ({"alpha": 3}, "Lower alpha"),
    ],
)
def test_a_spoilt_run_warns(params, advice):
    with pytest.warns(ConvergenceWarning, match=advice):
        quick(max_iter=40, **params).fit(TRAIN)
