"""One kernel machine for each cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils.parallel import Parallel, delayed

from ..utils._memory import check_memory, chunks
from ..utils._typing import Floats
from ._cells import Cells
from ._gaussian import KernelFunction, gaussian
from ._rows import Counts
from ._solvers import Loss, QuantileLoss

# Kernel values held at once when predicting.
_CHUNK = 2**22


@dataclass(frozen=True)
class Grid:
    """The settings that a cell chooses from.

    `widths` are sorted, and in units of the cell's own spread if `relative`.
    """

    alphas: Floats
    widths: Floats
    relative: bool


@dataclass(frozen=True)
class Machine:
    """f(x) = intercept + Σ dual_i exp(−exponent(x, rows_i) / width²)."""

    rows: Floats
    dual: Floats
    intercept: Floats
    width: float
    alpha: float


def _exponent(kernel: KernelFunction, X: Floats, Y: Floats) -> Floats:
    if len(kernel.weights) > 1:
        return kernel._tiled(X, Y, "exponent")
    return cdist(X * kernel.weights[0], Y * kernel.weights[0], "sqeuclidean")


def _fit_cell(
    X: Floats, y: Floats, counts: Counts, kernel: KernelFunction, loss: Loss, grid: Grid
) -> Machine:
    constant = loss.constant(y.repeat(counts, axis=0))
    if (
        not np.ptp(y, axis=0).any()
        or not (np.ptp(X, axis=0) * kernel.feature_weights).any()
    ):
        return Machine(X[:0], y[:0], constant, np.nan, np.nan)
    exponent = _exponent(kernel, X, X)
    width, alpha = grid.widths[0], grid.alphas[0]
    if grid.relative:
        widths = grid.widths * _spread(exponent)
        width, alpha = _search(exponent, y, counts, loss, widths, grid.alphas)
    K = gaussian(exponent, width**-2)
    if isinstance(loss, QuantileLoss):
        constant += loss.shift(K, y, counts, alpha)
    dual = loss.solve(K, y, counts, alpha)
    return Machine(X, dual, constant, float(width), float(alpha))


def _spread(exponent: Floats) -> float:
    """The median distance between distinct rows, which outliers do not move."""
    sample = exponent[:: 1 + len(exponent) // 100]
    return float(np.sqrt(np.median(sample[sample > 0]))) if sample.any() else 1.0


def _search(
    exponent: Floats,
    y: Floats,
    counts: Counts,
    loss: Loss,
    widths: Floats,
    alphas: Floats,
) -> tuple[float, float]:
    """Walk from the middle width, each way, for as long as the error falls."""

    def errors(i: int) -> Floats:
        return loss.validate(gaussian(exponent, widths[i] ** -2), y, counts, alphas)

    best = middle = (len(widths) - 1) // 2
    least = errors(best)
    for way in (range(middle - 1, -1, -1), range(middle + 1, len(widths))):
        for i in way:
            if (tried := errors(i)).min() >= least.min():
                break
            best, least = i, tried
        if best != middle:
            break
    return widths[best], alphas[least.argmin()]


@dataclass(frozen=True)
class LocalMachines:
    """Cells, cut where the kernel sees distance, each with its machine."""

    kernel: KernelFunction
    center: Floats
    cells: Cells
    machines: list[Machine]

    @classmethod
    def fit(
        cls,
        X: Floats,
        y: Floats,
        counts: Counts,
        kernel: KernelFunction,
        loss: Loss,
        grid: Grid,
        *,
        max_cell_size: int,
        n_jobs: int | None,
        rng: np.random.Generator,
    ) -> "LocalMachines":
        center = np.median(X, axis=0)
        placed = (X - center) * kernel.feature_weights
        cells = Cells.fit(placed, max_cell_size, rng)
        machines = Parallel(n_jobs)(
            delayed(_fit_cell)(
                X[rows] - center, y[rows], counts[rows], kernel, loss, grid
            )
            for rows in cells.members(placed)
        )
        return cls(kernel, center, cells, machines)

    def place(self, X: Floats) -> Floats:
        return (X - self.center) * self.kernel.feature_weights

    def __call__(self, X: Floats) -> Floats:
        f = np.empty((len(X), len(self.machines[0].intercept)))
        for machine, rows in zip(
            self.machines, self.cells.members(self.place(X)), strict=True
        ):
            f[rows] = machine.intercept
            if len(rows) and len(machine.rows):
                for part in chunks(len(rows), max(1, _CHUNK // len(machine.rows))):
                    exponent = _exponent(
                        self.kernel, X[rows[part]] - self.center, machine.rows
                    )
                    f[rows[part]] += (
                        gaussian(exponent, machine.width**-2) @ machine.dual
                    )
        return f

    def dump(self) -> dict[str, Any]:
        return {
            "kernel": self.kernel.weights,
            "center": self.center,
            "cells": dict(vars(self.cells)),
            "machines": [dict(vars(machine)) for machine in self.machines],
        }

    @classmethod
    def load(cls, state: dict[str, Any]) -> "LocalMachines":
        machines = [Machine(**machine) for machine in state["machines"]]
        kernel = KernelFunction(state["kernel"])
        return cls(kernel, state["center"], Cells(**state["cells"]), machines)


def check_cell_memory(n_rows: int, n_matrices: int) -> None:
    """Refuse a cell whose `n_matrices` square matrices cannot fit."""
    what = f"An exact solve on {n_rows:,} rows"
    check_memory(8 * n_matrices * n_rows**2, what, "Lower max_cell_size.")
