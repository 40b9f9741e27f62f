import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC

from sklearn_sips.kernels import (
    HierarchicalGaussianKernel,
    KernelFunction,
    _gaussian,
    definiteness,
)
from sklearn_sips.kernels._learning import _leave_one_out

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(12, 3)), RNG.normal(size=(7, 3))


def ard(w):
    return np.exp(-((X[:, None] - Y) ** 2) @ np.square(w))


def joined(w, kernels, gamma=1.0):
    return np.exp(
        -2 / gamma**2 * sum(v**2 * (1 - k) for v, k in zip(w, kernels, strict=True))
    )


def test_the_formulas_of_depths_one_two_and_three():
    first, second, third = RNG.random((4, 3)), RNG.random((2, 2)), RNG.random(2)
    first[0, 1:] = 0
    leaves = list(map(ard, first))
    middle = [joined(second[0], leaves[:2], 1.5), joined(second[1], leaves[2:], 1.5)]
    for weights, expected in [
        ([first[1]], leaves[1]),
        ([first[:2], second[0]], middle[0]),
        ([first, second, third], joined(third, middle, 1.5)),
    ]:
        kernel = HierarchicalGaussianKernel(weights, gamma=1.5)
        assert_allclose(kernel(torch.tensor(X), torch.tensor(Y)).detach(), expected)


@given(st.integers(0, 999), st.integers(1, 4))
def test_every_depth_is_positive_definite_with_a_unit_diagonal(seed, depth):
    rng = np.random.default_rng(seed)
    above = [rng.normal(size=(2**k, 2)) for k in reversed(range(depth - 1))]
    K = KernelFunction([rng.normal(size=(2 ** (depth - 1), 3)), *above])(X)
    assert definiteness(K) == "positive"
    assert_allclose(K.diagonal(), 1)


def test_tiles_and_far_origins_change_nothing(monkeypatch):
    kernel = KernelFunction([RNG.random((2, 3)), [1, 2]])
    whole = kernel(X)
    monkeypatch.setattr(_gaussian, "_TILE", 50)
    assert_allclose(kernel(X + 1e7), whole, atol=1e-7)
    assert_allclose(kernel(X, X[:7]), whole[:, :7])


def test_feature_weights_are_the_metric_between_close_rows():
    kernel = KernelFunction([RNG.random((4, 3)), RNG.random((2, 2)), RNG.random(2)])
    exponents = -np.log(kernel(np.zeros((1, 3)), 1e-3 * np.eye(3))[0])
    assert_allclose(exponents, (1e-3 * kernel.feature_weights) ** 2, rtol=1e-4)


def test_scikit_learns_machines_take_the_kernel():
    kernel, y = KernelFunction([RNG.random((2, 3)), [1, 2]]), np.sign(X[:, 0])
    for cls, method in ((SVC, "decision_function"), (KernelRidge, "predict")):
        direct, given = (
            cls(kernel=kernel).fit(X, y),
            cls(kernel="precomputed").fit(kernel(X), y),
        )
        assert_allclose(
            getattr(direct, method)(Y), getattr(given, method)(kernel(Y, X))
        )
    features = Nystroem(kernel, n_components=12).fit_transform(X)
    assert_allclose(features @ features.T, kernel(X), atol=1e-8)


def test_the_leave_one_out_error_and_its_gradient():
    K, y = torch.tensor(KernelFunction([[0.5] * 3])(X)), torch.tensor(X[:, :2])
    loss, gradient = _leave_one_out(K.clone(), torch.tensor(0.25), y)
    left_out = cross_val_predict(
        KernelRidge(0.25, kernel="precomputed"), K.numpy(), y.numpy(), cv=LeaveOneOut()
    )
    assert loss == pytest.approx(np.mean((left_out - y.numpy()) ** 2))
    nudge = 1e-6 * torch.tensor(X @ X.T)
    change = _leave_one_out(K + nudge, torch.tensor(0.25), y)[0] - loss
    assert change == pytest.approx((gradient * nudge).sum().item(), rel=1e-3)


@pytest.mark.parametrize(
    "weights", [[], [np.ones((2, 3))], [np.ones((3, 3)), [1, 1]], [[np.nan]]]
)
def test_weights_that_form_no_tree_are_refused(weights):
    with pytest.raises(ValueError, match="weights must"):
        HierarchicalGaussianKernel(weights)
