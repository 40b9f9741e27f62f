"""The compiled loops over dense tables: products of vectors, linear scores and trees.

They allocate nothing, and check no bounds: their callers do.
"""

from functools import partial

import numpy as np
from numpy import int32, uint64

from ._compiling import helper, kernel


@partial(kernel, fastmath={"reassoc", "contract"})
def dense_products(
    left: np.ndarray,
    i: np.ndarray,
    right: np.ndarray,
    j: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Σ weights · left[i] · right[j] over the first columns, in double precision."""
    for pair in range(len(out)):
        u, v, total = uint64(i[pair]), uint64(j[pair]), 0.0
        for c in range(uint64(len(weights))):
            total += np.float64(left[u, c]) * np.float64(right[v, c]) * weights[c]
        out[pair] = total


@partial(kernel, fastmath={"reassoc", "contract"})
def listed_products(
    left: np.ndarray, right: np.ndarray, listed: np.ndarray, out: np.ndarray
) -> None:
    """out[u, i] = ⟨left[u], right[listed[u, i]]⟩, in single precision."""
    for u in range(uint64(len(listed))):
        for i in range(uint64(listed.shape[1])):
            v, total = uint64(listed[u, i]), np.float32(0)
            for c in range(uint64(left.shape[1])):
                total += left[u, c] * right[v, c]
            out[u, i] = total


@partial(kernel, fastmath={"contract"})
def add_listed_gradients(
    left: np.ndarray,
    right: np.ndarray,
    listed: np.ndarray,
    upstream: np.ndarray,
    of_left: np.ndarray,
    of_right: np.ndarray,
) -> None:
    """Add the gradients of Σ upstream · `listed_products`."""
    for u in range(uint64(len(listed))):
        for i in range(uint64(listed.shape[1])):
            v, factor = uint64(listed[u, i]), upstream[u, i]
            for c in range(uint64(left.shape[1])):
                of_left[u, c] += factor * right[v, c]
            for c in range(uint64(left.shape[1])):
                of_right[v, c] += factor * left[u, c]


@partial(helper, inline="always")
def _asinh(x: float) -> float:
    """To about 1e-10. Unlike the library's, it vectorises."""
    size = min(abs(x), 1e150)
    bits = np.float64(size + np.sqrt(size * size + 1)).view(np.int64)
    # The argument of the logarithm is 2^exponent · m, with m from √½ to √2.
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52
    m = np.int64(bits - (exponent << 52)).view(np.float64)
    t = (m - 1) / (m + 1)
    s = t * t
    series = 2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * (2 / 11)))))
    found = np.int32(exponent) * 0.6931471805599453 + t * series
    return -found if x < 0 else found


@kernel
def add_asinh(
    table: np.ndarray,
    rows: np.ndarray,
    scale: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """out += weights · asinh(scale · table[rows]), rounded alike for every pair."""
    for c in range(len(rows)):
        row, factor, weight = uint64(rows[c]), scale[c], weights[c]
        for pair in range(uint64(len(out))):
            out[pair] += weight * _asinh(factor * table[row, pair])


@kernel
def add_trees(
    table: np.ndarray,
    roots: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    right: np.ndarray,
    value: np.ndarray,
    at: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each tree's leaf value, for a block of ``len(at)`` pairs at a time.

    Every split is applied to the whole block, in preorder, which vectorises. A split's
    left child is the next node, and a leaf has the column -1.
    """
    for first in range(0, len(out), len(at)):
        n, low = uint64(min(len(at), len(out) - first)), uint64(first)
        for tree in range(len(roots) - 1):
            for p in range(n):
                at[p] = roots[tree]
            for node in range(roots[tree], roots[tree + 1]):
                if column[node] >= 0:
                    c, limit, here = uint64(column[node]), threshold[node], int32(node)
                    jump = int32(right[node] - node - 1)
                    for p in range(n):
                        step = 1 + (jump & -int32(table[c, low + p] > limit))
                        at[p] += step & -int32(at[p] == here)
            for p in range(n):
                out[low + p] += value[np.uint32(at[p])]


@partial(kernel, fastmath={"reassoc", "contract"})
def ridge_sweep(
    start: np.ndarray,
    other: np.ndarray,
    values: np.ndarray,
    own: np.ndarray,
    fixed: np.ndarray,
    penalty: np.ndarray,
    work: np.ndarray,
) -> None:
    """One pass of coordinate descent for each row u of `own`, on the ridge regression
    of its `values` on fixed[other]. A column with a negative `penalty` stays."""
    n_columns = own.shape[1]
    residual = work[n_columns]
    for u in range(len(own)):
        first, n = start[u], uint64(start[u + 1] - start[u])
        for e in range(n):
            v, total = uint64(other[first + np.int64(e)]), 0.0
            for c in range(n_columns):
                work[c, e] = fixed[v, c]
                total += own[u, c] * fixed[v, c]
            residual[e] = values[first + np.int64(e)] - total
        for c in range(n_columns):
            if penalty[c] >= 0:
                squares = slope = 0.0
                for e in range(n):
                    squares += work[c, e] * work[c, e]
                    slope += work[c, e] * residual[e]
                step = (slope - penalty[c] * own[u, c]) / (squares + penalty[c])
                own[u, c] += step
                for e in range(n):
                    residual[e] -= step * work[c, e]
