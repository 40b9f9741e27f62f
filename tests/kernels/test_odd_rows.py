import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_sips.kernels import (
    HierarchicalKernelClassifier,
    HierarchicalKernelRegressor,
    KernelFunction,
    LocalizedKernelClassifier,
    LocalizedKernelRegressor,
)
from sklearn_sips.kernels._rows import inverse_scale, merge_copies
from sklearn_sips.kernels._solvers import HingeLoss, QuantileLoss, SquaredLoss

QUICK = {"max_iter": 20, "n_branches": 2, "random_state": 0}
MACHINES = [
    HierarchicalKernelRegressor(**QUICK),
    HierarchicalKernelClassifier(**QUICK),
    LocalizedKernelRegressor(random_state=0),
    LocalizedKernelClassifier(random_state=0),
    LocalizedKernelRegressor(loss="quantile", random_state=0),
    LocalizedKernelClassifier(loss="hinge", random_state=0),
    LocalizedKernelRegressor(
        kernel=HierarchicalKernelRegressor(**QUICK), random_state=0
    ),
]


def score(model, X, y, rows):
    """Trained on `rows`, and tested on those from 200."""
    y = y > 14 if is_classifier(model) else y
    return clone(model).fit(X[rows], y[rows]).score(X[200:], y[200:])


@pytest.mark.parametrize("model", MACHINES)
@pytest.mark.parametrize(
    ("n_rows", "binary", "wild"),
    [(40, False, 999999), (100, False, 1e20), (80, True, -1e300)],
)
def test_a_wild_value_costs_only_its_row(model, n_rows, binary, wild):
    X, y = make_friedman1(1000, random_state=0)
    if binary:
        y += 10 * (X[:, 3].round() - X[:, 3])
        X[:, 3] = X[:, 3].round()
    X[0, 3] = wild
    without = score(model, X, y, np.arange(1, n_rows))
    assert score(model, X, y, np.arange(n_rows)) > without - 0.04


def test_rare_categories_and_far_clusters_are_not_wild():
    X = np.zeros((1000, 3))
    X[:3, :2], X[:, 2] = 1, np.linspace(0, 1, 1000)
    X[3, 1], X[1:51, 2] = 999999, 10
    assert_allclose(inverse_scale(X), [1, 1, 0.1])


def test_a_deep_kernel_is_exact_among_wild_rows():
    kernel = KernelFunction([[[1, 2], [2, 1]], [[1, 1]]])
    X = np.random.default_rng(0).random((9, 2))
    X[:3, 0] = 0
    expected = kernel(X)
    X[:3, 0] = 1e20
    for rows in (slice(3), slice(3, 9)):
        assert_allclose(kernel(X)[rows, rows], expected[rows, rows])


@pytest.mark.parametrize("model", MACHINES)
def test_copies_do_not_validate_each_other(model):
    X, y = make_friedman1(1000, noise=3, random_state=0)
    rows = np.arange(100)
    clean = score(model, X, y, rows)
    assert score(model, X, y, np.tile(rows, 2)) > clean - 0.02
    # Uneven copies are uneven weights, which cost a little.
    assert score(model, X, y, rows.repeat(1 + rows % 3)) > clean - 0.05


@pytest.mark.parametrize("loss", [SquaredLoss(), HingeLoss(), QuantileLoss(0.3)])
def test_a_merged_row_weighs_as_much_as_its_copies(loss):
    X, y = make_friedman1(30, random_state=0)
    y = (np.sign(y - 14) if isinstance(loss, HingeLoss) else y)[:, None]
    X, y = (Z.repeat(1 + np.arange(30) % 3, axis=0) for Z in (X, y))
    rows, targets, counts = merge_copies(X, y)
    assert len(rows) == 30
    merged = loss.solve(rbf_kernel(rows, gamma=1), targets, counts, 1.0)
    listed = loss.solve(rbf_kernel(X, gamma=1), y, np.ones(60, int), 1.0)
    assert_allclose(
        rbf_kernel(X, rows, gamma=1) @ merged,
        rbf_kernel(X, gamma=1) @ listed,
        atol=0.01,
    )


def test_rows_that_agree_by_chance_stay_apart():
    X = np.random.default_rng(0).integers(2, size=(100, 2)).astype(float)
    assert len(merge_copies(X, 1.0 * (X[:, :1] != X[:, 1:]))[0]) == 100


def test_a_band_of_quantiles_covers_its_share_of_new_rows():
    X, y = make_friedman1(5000, noise=1, random_state=0)
    model = LocalizedKernelRegressor(loss="quantile", max_cell_size=400, random_state=0)
    low, high = (
        model.set_params(quantile=q).fit(X[:1000], y[:1000]).predict(X[1000:])
        for q in (0.05, 0.95)
    )
    assert np.mean((low < y[1000:]) & (y[1000:] < high)) == pytest.approx(
        0.9, abs=0.035
    )
