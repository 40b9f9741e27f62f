"""Splitting the input space into cells of bounded size."""

from dataclasses import dataclass

import numpy as np

from ..utils._typing import Floats, Mask, Rows
from ._rows import inlier_bounds

# Two-means runs on this many rows, for this many rounds: a rough cut is as good.
_SAMPLE, _ROUNDS = 2000, 8
# Each side of a cut keeps this share if ties allow, which bounds the tree's depth.
_MIN_SHARE = 0.25


@dataclass(frozen=True)
class Cells:
    """A binary tree of cuts ⟨x, normal⟩ > threshold.

    `children` has a row for each cut. An entry c ≥ 0 is another cut, and c < 0 is the
    cell −1 − c. Without cuts there is one cell.
    """

    normals: Floats
    thresholds: Floats
    children: Rows

    @classmethod
    def fit(cls, X: Floats, max_size: int, rng: np.random.Generator) -> "Cells":
        """Halve by two-means until each cell is small or has only identical rows."""
        normals, thresholds, n_cells = [], [], 0
        children: list[list[int]] = []
        inlier_range = inlier_bounds(X)
        todo = [(np.arange(len(X)), [0], 0)]
        while todo:
            rows, parent, side = todo.pop()
            cut = _cut(X[rows], inlier_range, rng) if len(rows) > max_size else None
            if cut is None:
                n_cells += 1
                parent[side] = -n_cells
                continue
            parent[side] = len(children)
            normal, threshold, above = cut
            normals.append(normal)
            thresholds.append(threshold)
            children.append([0, 0])
            todo += [(rows[above], children[-1], 1), (rows[~above], children[-1], 0)]
        return cls(
            np.reshape(normals, (-1, X.shape[1])),
            np.array(thresholds),
            np.array(children, dtype=np.intp).reshape(-1, 2),
        )

    def __len__(self) -> int:
        return len(self.children) + 1

    def locate(self, X: Floats) -> Rows:
        """The cell of each row."""
        at = np.full(len(X), 0 if len(self.children) else -1)
        while len(rows := np.flatnonzero(at >= 0)):
            cut = at[rows]
            above = _along(X[rows], self.normals[cut]) > self.thresholds[cut]
            at[rows] = self.children[cut, above.astype(np.intp)]
        return -1 - at

    def members(self, X: Floats) -> list[Rows]:
        """The rows of `X` in each cell."""
        cell = self.locate(X)
        ends = np.bincount(cell, minlength=len(self)).cumsum()
        return np.split(np.argsort(cell, kind="stable"), ends[:-1])


def _along(X: Floats, normals: Floats) -> Floats:
    # Not by BLAS, whose rounding of a row depends on the rows around it.
    return np.multiply(X, normals, order="C").sum(axis=1)


def _cut(
    X: Floats, inlier_range: tuple[Floats, Floats], rng: np.random.Generator
) -> tuple[Floats, float, Mask] | None:
    sample = X if len(X) <= _SAMPLE else X[rng.integers(len(X), size=_SAMPLE)]
    sample = sample.clip(*inlier_range)  # An outlier would take a mean for itself.
    centers = sample[rng.choice(len(sample), 2, replace=False)]
    for _ in range(_ROUNDS):
        nearer = (sample - centers.mean(axis=0)) @ (centers[1] - centers[0]) > 0
        if nearer.all() or not nearer.any():
            break
        centers = np.stack([sample[~nearer].mean(axis=0), sample[nearer].mean(axis=0)])
    widest = np.eye(1, X.shape[1], np.ptp(X, axis=0).argmax())[0]
    for normal in (centers[1] - centers[0], widest):
        position = _along(X, normal)
        levels = np.unique(position)
        if len(levels) > 1:
            bounds = np.quantile(position, [_MIN_SHARE, 1 - _MIN_SHARE])
            wanted = np.clip(centers.mean(axis=0) @ normal, *bounds)
            i = np.clip(levels.searchsorted(wanted), 1, len(levels) - 1)
            threshold = min(
                levels[i - 1 : i + 1].mean(), np.nextafter(levels[i], -np.inf)
            )
            return normal, float(threshold), position > threshold
    return None
