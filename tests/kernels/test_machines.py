import pickle

import numpy as np
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_sips.kernels import (
    HierarchicalKernelClassifier,
    HierarchicalKernelRegressor,
    LocalizedKernelClassifier,
    LocalizedKernelRegressor,
)
from sklearn_sips.kernels._cells import Cells
from sklearn_sips.kernels._solvers import HingeLoss, QuantileLoss, SquaredLoss

SMALL = {"max_iter": 5, "n_branches": 2, "batch_size": 60, "random_state": 0}
FEW = {"alphas": [0.1, 1], "widths": [1], "max_cell_size": 100, "random_state": 0}
MACHINES = [
    HierarchicalKernelRegressor(**SMALL),
    HierarchicalKernelClassifier(**SMALL),
    LocalizedKernelRegressor(random_state=0),
    LocalizedKernelClassifier(random_state=0),
    LocalizedKernelRegressor(loss="quantile", **FEW),
    LocalizedKernelClassifier(loss="hinge", **FEW),
]
X, Y = make_friedman1(600, random_state=0)


@parametrize_with_checks(MACHINES)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MACHINES)
def test_units_constant_columns_and_repeated_rows_do_not_matter(model):
    rows, y = np.tile(X[:100], (2, 1)), np.tile(Y[:100] > 14, 2)
    odd = np.c_[rows * 10.0 ** np.arange(-5, 5) + 7, np.full(200, 0.1)]
    plain = clone(model).fit(np.c_[rows, np.zeros(200)], y)
    model = clone(model).fit(odd, y)
    expected = plain.predict(np.c_[rows, np.ones(200)])
    assert np.mean(np.abs(1.0 * model.predict(odd) - expected)) < 0.02
    assert model.score(odd, y) > 0.7
    stored = skops.io.dumps(model)
    needed = skops.io.get_untrusted_types(data=stored)
    assert [name.rpartition(".")[2] for name in needed] == [type(model).__name__]
    for twin in (
        skops.io.loads(stored, trusted=needed),
        pickle.loads(pickle.dumps(model)),
    ):
        assert_array_equal(twin.predict(odd), model.predict(odd))


def test_the_hierarchical_machine_is_kernel_ridge_with_its_kernel():
    model = HierarchicalKernelRegressor(**SMALL).fit(X[:80], Y[:80])
    ridge = KernelRidge(model.alpha_, kernel="precomputed")
    ridge.fit(model.kernel_(X[:80]), Y[:80] - Y[:80].mean())
    assert_allclose(
        model.predict(X), ridge.predict(model.kernel_(X, X[:80])) + Y[:80].mean()
    )


def test_a_learnt_kernel_beats_the_gaussian_one_in_cells_too():
    learner = HierarchicalKernelRegressor(
        max_iter=60, batch_size=100, max_cell_size=150, random_state=0
    )

    def error(model):
        return 1 - model.fit(X[:400], Y[:400]).score(X[400:], Y[400:])

    local = LocalizedKernelRegressor(max_cell_size=150, random_state=0)
    plain = error(local)
    assert error(learner) < plain / 3
    for kernel in (learner.kernel_, clone(learner)):
        assert error(local.set_params(kernel=kernel)) < plain / 3


def test_nodes_see_only_their_columns():
    groups = [[0, 1], [2], [3, 4]]
    model = HierarchicalKernelRegressor(**SMALL, depth=3, column_groups=groups).fit(
        X[:99], Y[:99]
    )
    assert [np.flatnonzero(w).tolist() for w in model.kernel_.weights[0]] == [
        *groups,
        groups[0],
    ]


@given(st.integers(0, 999), st.integers(2, 30), st.sampled_from([2, 5, 1000]))
def test_cells_are_small_unless_their_rows_are_identical(seed, max_size, n_values):
    rng = np.random.default_rng(seed)
    rows = rng.integers(n_values, size=(150, 2)) * 0.1
    cells = Cells.fit(rows, max_size, rng)
    members = cells.members(rows)
    assert_array_equal(np.sort(np.concatenate(members)), np.arange(150))
    for cell in members:
        assert 0 < len(cell) <= max_size or not np.ptp(rows[cell], axis=0).any()


def test_each_cell_chooses_its_own_width_and_jobs_change_nothing():
    x = np.r_[np.linspace(0, 1, 150), np.linspace(9, 10, 150)][:, None]
    y = np.sin(np.where(x < 5, 40 * x, x))[:, 0] + np.random.default_rng(0).normal(
        0, 0.1, 300
    )
    model = LocalizedKernelRegressor(max_cell_size=150, random_state=0).fit(x, y)
    wiggly, smooth = model.cell_widths_[model.apply([[0.5], [9.5]])]
    assert model.n_cells_ == 2
    assert 4 * wiggly < smooth
    assert_allclose(
        clone(model).set_params(n_jobs=2).fit(x, y).predict(x), model.predict(x)
    )


@pytest.mark.parametrize("loss", ["squared_error", "hinge"])
def test_several_classes_with_pure_cells_and_identical_rows(loss):
    rows, y = make_blobs(
        300, centers=[[0, 0], [3, 0], [40, 40]], cluster_std=0.6, random_state=0
    )
    rows, y = np.r_[rows, np.full((150, 2), -50)], np.r_[y, np.arange(150) % 3 > 0]
    labels = np.array(["a", "b", "c"])[y]
    model = LocalizedKernelClassifier(loss=loss, **FEW).fit(rows, labels)
    assert model.predict([[0, 0], [3, 0], [40, 40], [-50, -50]]).tolist() == list(
        "abcb"
    )
    assert np.isnan(model.cell_alphas_).sum() >= 2


@pytest.mark.parametrize("quantile", [0.1, 0.9])
@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_quantiles_cover_their_share_in_any_unit(quantile, unit):
    rng = np.random.default_rng(0)
    x = rng.random((3400, 1))
    y = unit * (np.sin(6 * x) + x * rng.normal(size=x.shape))[:, 0]
    model = LocalizedKernelRegressor(
        loss="quantile", quantile=quantile, max_cell_size=250, random_state=0
    )
    predicted = model.fit(x[:400], y[:400]).predict(x[400:])
    assert np.mean(y[400:] < predicted) == pytest.approx(quantile, abs=0.04)
    truth = np.sin(6 * x[400:, 0]) + np.sign(quantile - 0.5) * 1.2816 * x[400:, 0]
    assert np.abs(predicted / unit - truth).mean() < 0.15


@pytest.mark.parametrize("loss", [HingeLoss(), QuantileLoss(0.3)])
@pytest.mark.parametrize("alpha", [0.01, 1.0])
def test_the_box_solver_agrees_with_a_general_optimiser(loss, alpha):
    K, y = rbf_kernel(X[:50, :3], gamma=3), (Y[:50, None] - 14) / 5
    y = np.sign(y) if isinstance(loss, HingeLoss) else y
    residual = (y - loss.constant(y))[:, 0]
    box = np.hstack(loss.slopes(y)) * loss.unit(y) / alpha
    expected = minimize(
        lambda a: (a @ K @ a / 2 - a @ residual, K @ a - residual),
        np.zeros(50),
        jac=True,
        bounds=box,
        options={"ftol": 1e-15, "gtol": 1e-9},
    ).x
    assert_allclose(
        K @ loss.solve(K.copy(), y, np.ones(50, int), alpha)[:, 0],
        K @ expected,
        atol=0.01,
    )


def test_least_squares_validation_is_leaving_one_out():
    K, y, alphas = rbf_kernel(X[:30]), Y[:30, None] - Y[:30].mean(), np.array([0.01, 1])
    expected = [
        np.mean(
            (
                cross_val_predict(
                    KernelRidge(a, kernel="precomputed"), K, y, cv=LeaveOneOut()
                )
                - y
            )
            ** 2
        )
        for a in alphas
    ]
    assert_allclose(
        SquaredLoss().validate(K, y, np.ones(30, int), alphas), expected, rtol=1e-3
    )


@pytest.mark.parametrize(
    "model",
    [
        HierarchicalKernelRegressor(depth=0),
        HierarchicalKernelRegressor(column_groups=[[0], [10]]),
        HierarchicalKernelRegressor(column_groups=[0, 1]),
        LocalizedKernelRegressor(loss="hinge"),
        LocalizedKernelRegressor(quantile=1),
        LocalizedKernelRegressor(kernel="rbf"),
        LocalizedKernelRegressor(alphas=[1, 0]),
    ],
)
def test_a_bad_parameter_is_named(model):
    with pytest.raises(ValueError, match=repr(model).split("(")[1].split("=")[0]):
        model.fit(X, Y)


@pytest.mark.parametrize("cls", [HierarchicalKernelRegressor, LocalizedKernelRegressor])
def test_an_exact_solve_beyond_memory_is_refused_with_advice(cls):
    with pytest.raises(MemoryError, match=r"GB.*Lower max_cell_size"):
        cls(max_cell_size=10**7).fit(np.zeros((2 * 10**6, 1)), np.zeros(2 * 10**6))
