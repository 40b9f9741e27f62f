"""
Four ways to make a kernel machine cheap
========================================

An exact solve takes time n³. Cells, random chunks, Nyström's method and random Fourier
features all replace it with problems of a size m. Cells keep neighbours together, so
they do best where the target has fine detail, and they choose their own width and
ridge. The others get theirs from a search.
"""

from time import process_time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline

from sklearn_sips.kernels import LocalizedKernelRegressor

# %%
# The target oscillates ever faster from left to right.
rng = np.random.default_rng(0)
X = rng.random((10_000, 2))
truth = np.sin(60 * X[:, 0] ** 3) * np.cos(20 * X[:, 0] * X[:, 1])
y = truth + rng.normal(0, 0.2, len(X))
train, test = slice(6000), slice(6000, None)


class RandomChunks(RegressorMixin, BaseEstimator):
    """The mean of kernel ridge regressions on disjoint chunks of shuffled rows."""

    def __init__(self, size, gamma=1.0, alpha=1.0):
        self.size, self.gamma, self.alpha = size, gamma, alpha

    def fit(self, X, y):
        self.machines_ = [
            KernelRidge(self.alpha, kernel="rbf", gamma=self.gamma).fit(X[r], y[r])
            for r in np.array_split(np.arange(len(X)), len(X) // self.size)
        ]
        return self

    def predict(self, X):
        return np.mean([machine.predict(X) for machine in self.machines_], axis=0)


def tuned(model, grid):
    return GridSearchCV(model, grid, cv=ShuffleSplit(1, random_state=0))


def machines(m):
    gammas, ridge = [30, 150, 750], RidgeCV(np.logspace(-5, 1, 7))
    return {
        "cells": LocalizedKernelRegressor(max_cell_size=m, random_state=0),
        "random chunks": tuned(
            RandomChunks(m), {"gamma": gammas, "alpha": [0.01, 0.1]}
        ),
        "Nyström": tuned(
            make_pipeline(Nystroem(n_components=m, random_state=0), ridge),
            {"nystroem__gamma": gammas},
        ),
        "Fourier features": tuned(
            make_pipeline(RBFSampler(n_components=m, random_state=0), ridge),
            {"rbfsampler__gamma": gammas},
        ),
    }


results = {}
for m in (100, 250, 600):
    for name, model in machines(m).items():
        start = process_time()
        model.fit(X[train], y[train])
        seconds = process_time() - start
        error = np.mean((model.predict(X[test]) - truth[test]) ** 2)
        results.setdefault(name, []).append((seconds, error))

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for name, points in results.items():
    left.semilogy(*np.transpose(points), "o-", label=name)
left.set(xlabel="CPU seconds, with tuning", ylabel="squared error")
left.legend(title="m = 100, 250, 600")

cells = machines(250)["cells"].fit(X[train], y[train])
points = right.scatter(*X.T, c=cells.cell_widths_[cells.apply(X)], s=6, norm="log")
right.set_title("The width that each cell chose")
plt.colorbar(points)
plt.show()
