"""
Smoothness, eigenvalues and learning rates
==========================================

Two things set how fast kernel ridge regression learns: how fast the kernel's
eigenvalues decay, and how fast the approximation error A(λ) = min λ‖f‖² + ‖f − g‖²
falls with λ. Here g is the target; the first norm is the kernel's, and the second L².

For the Brownian bridge kernel on [0, 1] both are known: the eigenvalues are (πi)⁻²,
with sines as eigenfunctions. A target with the coefficients ``i ** (-s - 1/2)`` has
smoothness s. For s < 1, theory gives A(λ) of order ``λ ** s``, and an error of order
``n ** (-2s / (2s + 1))``. The dotted lines have these slopes.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.kernel_ridge import KernelRidge

from sklearn_sips.kernels import similarity_spectrum

rng = np.random.default_rng(0)
i, grid = np.arange(1, 1001), np.linspace(0, 1, 1002)[1:-1]
eigenvalues = (np.pi * i) ** -2.0


def kernel(a, b):
    return np.minimum.outer(a, b) - np.outer(a, b)


def test_error(target, n, ridge):
    rows = rng.integers(len(grid), size=n)
    x, y = grid[rows], target[rows] + rng.normal(0, 0.3, n)
    model = KernelRidge(n * ridge, kernel="precomputed").fit(kernel(x, x), y)
    return np.mean((model.predict(kernel(grid, x)) - target) ** 2)


def plot_with_slope(ax, x, y, slope, label):
    (line,) = ax.loglog(x, y, "o-", markersize=4, label=label)
    middle = len(x) // 2
    ax.loglog(x, y[middle] * (x / x[middle]) ** slope, ":", color=line.get_color())
    ax.legend()


_, axes = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
spectrum = similarity_spectrum(kernel(grid, grid) / len(grid), 30)
label = f"measured decay {spectrum.decay_rate:.2f}"
plot_with_slope(axes[0], i[:30], spectrum.eigenvalues, -2, label)

ridges, sizes = np.logspace(-6, -2, 9), 25 * 2 ** np.arange(6)
for s in (0.4, 0.8):
    coefficients = i ** (-s - 0.5)
    A = [np.sum(coefficients**2 * r / (r + eigenvalues)) for r in ridges]
    plot_with_slope(axes[1], ridges, A, s, f"s = {s}")

    target = np.sqrt(2) * np.sin(np.pi * np.outer(grid, i)) @ coefficients
    errors = [
        np.mean(
            [test_error(target, n, 0.05 * n ** (-2 / (2 * s + 1))) for _ in range(20)]
        )
        for n in sizes
    ]
    plot_with_slope(axes[2], sizes, errors, -2 * s / (2 * s + 1), f"s = {s}")

axes[0].set(xlabel="i", title="Eigenvalues")
axes[1].set(xlabel="λ", title="Approximation error A(λ)")
axes[2].set(xlabel="n", title="Learning curve")
axes[2].set_xticks(sizes, sizes)
axes[2].minorticks_off()
plt.show()
