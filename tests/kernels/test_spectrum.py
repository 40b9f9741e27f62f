import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize

from sklearn_sips.kernels import _spectrum, definiteness, similarity_spectrum


def path_laplacian(n):
    middle = np.r_[1, np.full(n - 2, 2.0), 1]
    return sparse.diags_array(
        [-np.ones(n - 1), middle, -np.ones(n - 1)], offsets=[-1, 0, 1]
    )


def star(n):
    """u1ᵀ + 1uᵀ for u = e_0: zero on every c that sums to zero."""
    row = sparse.csr_array((np.ones(n), (np.zeros(n, int), np.arange(n))), shape=(n, n))
    return row + row.T


@pytest.mark.parametrize("n", [30, 5000])
def test_sparse_matrices_of_each_class(n):
    laplacian = path_laplacian(n)
    assert definiteness(laplacian) == "positive"
    assert definiteness(sparse.eye_array(n)) == "positive"
    assert definiteness(sparse.csr_array((n, n))) == "positive"
    assert definiteness(laplacian + star(n)) == "conditionally positive"
    assert definiteness(star(n)) == "conditionally positive"
    assert definiteness(laplacian - 0.05 * sparse.eye_array(n)) == "indefinite"
    assert definiteness(-laplacian) == "indefinite"


@given(st.integers(0, 999), st.sampled_from([1e-9, 1, 1e9]), st.sampled_from("fd"))
def test_the_class_survives_units_and_rounding(seed, unit, dtype):
    x = np.random.default_rng(seed).normal(size=(20, 3))
    distances = np.linalg.norm(x[:, None] - x, axis=2)
    assert definiteness((unit * x @ x.T).astype(dtype)) == "positive"
    assert (
        definiteness((-unit * distances**2).astype(dtype)) == "conditionally positive"
    )
    assert definiteness((-unit * distances**3).astype(dtype)) == "indefinite"


@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_least_errors_are_what_direct_minimisation_reaches(k):
    rng = np.random.default_rng(0)
    S = rng.normal(size=(6, 6))
    S += S.T

    def least(model):
        def error(flat):
            return np.mean((model(flat.reshape(6, k)) - S) ** 2)

        return minimize(error, rng.normal(size=6 * k)).fun ** 0.5

    expected = [
        least(lambda y: y @ y.T),
        least(lambda y: y[:, 1:] @ y[:, 1:].T + y[:, :1] + y[:, :1].T),
        min(
            least(lambda y, m=m: y[:, m:] @ y[:, m:].T - y[:, :m] @ y[:, :m].T)
            for m in range(k + 1)
        ),
    ]
    assert_allclose(similarity_spectrum(S).errors.loc[k], expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["random", "star", "zero", "negative"])
def test_the_sparse_path_agrees_with_the_dense_one(kind, monkeypatch):
    half = sparse.csr_array(sparse.random(300, 300, 0.03, random_state=0))
    S = {
        "random": half + half.T,
        "star": star(300),
        "zero": 0 * half,
        "negative": -half[:, :9] @ half[:, :9].T,
    }[kind]
    dense = similarity_spectrum(S, 8)
    monkeypatch.setattr(_spectrum, "_MAX_DENSE", 10)
    iterative = similarity_spectrum(S, 8)
    assert_allclose(iterative.eigenvalues, dense.eigenvalues, atol=1e-5)
    assert_allclose(iterative.errors, dense.errors, atol=1e-6)


def test_brownian_motions_eigenvalues_fall_with_the_square():
    t = (np.arange(400) + 0.5) / 400
    spectrum = similarity_spectrum(np.minimum.outer(t, t), 10)
    expected = 400 / (np.pi * (np.arange(10) + 0.5)) ** 2
    assert_allclose(spectrum.eigenvalues, expected, rtol=1e-3)
    power_law = np.diag(np.arange(1.0, 30) ** -1.5)
    assert similarity_spectrum(power_law).decay_rate == pytest.approx(1.5)


@pytest.mark.parametrize("function", [definiteness, similarity_spectrum])
@pytest.mark.parametrize(
    ("S", "message"),
    [(np.ones((2, 3)), "square"), (np.tri(3), "symmetric"), ([[np.nan]], "NaN")],
)
def test_what_is_no_similarity_matrix_is_refused(function, S, message):
    with pytest.raises(ValueError, match=message):
        function(S)
