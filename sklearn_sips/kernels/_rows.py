"""What is odd among the training rows: outliers, and copies."""

import numpy as np
from numpy.typing import NDArray

from ..utils._typing import Floats

Counts = NDArray[np.intp]

# A lone outlier lies this many times as far from the median as any inlier.
_GAP = 5


def inlier_bounds(X: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest value that is no outlier.

    Quantiles would miss an outlier among few rows, and take a rare category for one.
    A gap tells them apart. Outliers are at most a tenth of a column, and half of
    what differs from its median.
    """
    bounds = np.empty((2, X.shape[1]))
    for j, column in enumerate(X.T):
        distance = np.abs(column - np.quantile(column, 0.5, method="lower"))
        apart = np.sort(distance[distance > 0])
        outer = apart[-1 - min(1 + len(X) // 10, len(apart) // 2) :]
        # The more values lie beyond a gap, the likelier they are a true cluster.
        gaps = _GAP * np.sqrt(np.arange(len(outer) - 1, 0, -1))
        edges = outer[:-1][outer[1:] / gaps > outer[:-1]]
        inliers = column[distance <= edges.min(initial=np.inf)]
        bounds[:, j] = inliers.min(), inliers.max()
    return bounds[0], bounds[1]


def inverse_scale(X: Floats) -> Floats:
    """One over the range of each column's inliers, and 0 for a constant column.

    Standard deviations would blow up rare categories and blur common ones. So that
    a long tail cannot flatten a column, it counts at most five times its inner range.
    """
    low, high = inlier_bounds(X)
    sample = X[:: 1 + len(X) // 10**5].clip(low, high)
    inner = np.ptp(np.quantile(sample, [0.01, 0.99], axis=0, method="nearest"), axis=0)
    size = np.minimum(high - low, np.where(inner > 0, 5 * inner, np.inf))
    return np.divide(1, size, out=np.zeros(len(size)), where=size > 0)


def merge_copies(X: Floats, y: Floats) -> tuple[Floats, Floats, Counts]:
    """The distinct rows, and the number of copies of each.

    Validation then holds out a row and its copies together. Rows that agree by chance,
    as in a table of a few categories, are separate evidence and stay apart.
    """
    same_x, shares = np.zeros(len(X), dtype=np.intp), np.ones(len(X))
    for column in X.T:
        same_x, share = _refine(same_x, column)
        shares *= share
        if same_x.max() == len(X) - 1:
            return X, y, np.ones(len(X), dtype=np.intp)
    same, share = _refine(same_x, np.unique(y, axis=0, return_inverse=True)[1].ravel())
    # Independent columns would give this row at least twice.
    likely = len(X) * shares * share >= 2
    # Holding out all of one class at a point would leave only the others to predict it.
    disputed = (_sizes(same) < _sizes(same_x)) & (share > 0.05)
    same = np.where(likely | disputed, -1 - np.arange(len(X)), same)
    kept = np.sort(np.unique(same, return_index=True)[1])
    return X[kept], y[kept], _sizes(same - same.min())[kept]


def _refine(groups: Counts, column: Floats | Counts) -> tuple[Counts, Floats]:
    """The groups split by `column`, and the share of all rows with each row's value."""
    codes = np.unique(column, return_inverse=True)[1]
    groups = np.unique(groups * len(codes) + codes, return_inverse=True)[1]
    return groups, _sizes(codes) / len(codes)


def _sizes(groups: Counts) -> Counts:
    return np.bincount(groups)[groups]
