"""Exact sums over the walks of three links between pairs of nodes."""

from math import isqrt

import numpy as np

from ..graph import pair_keys, split_keys
from ..utils._memory import chunks
from ..utils._typing import Floats, Rows
from ._loading import kernels
from ._products import grouped, inner_products
from ._rows import RowTable, positions, scratch


def three_step_sums(
    left: RowTable, i: Rows, graph: RowTable, j: Rows, factor: np.ndarray
) -> Floats:
    """Σ left[i, a] · factor[a] · graph[a, b] · factor[b] · graph[j, b] over a and b."""
    size, sums = len(factor), np.empty(len(i))
    is_hub = graph.sizes() > 2 * isqrt(len(graph.columns))
    kernels().three_step_products(
        *(left, positions(i), graph, graph, positions(j), grouped(i)),
        *(np.stack([factor * ~is_hub, factor]), scratch(size), sums),
    )
    # Stepping through a hub would touch all its neighbours for each of them. So the
    # walks from a hub are summed once for each other end.
    rows, row = np.unique(i, return_inverse=True)
    owner, at = left.entries(rows)
    to_hub = is_hub[left.columns[at]]
    if not to_hub.any():
        return sums
    counts, at = np.bincount(owner[to_hub], minlength=len(rows)), at[to_hub]
    hubs = RowTable.of_arrays(
        np.r_[0, counts.cumsum()], left.columns[at], left.values[at]
    )
    for chunk in chunks(len(i), 1 + 2**22 // counts.max()):
        pair, at = hubs.entries(row[chunk])
        hub = hubs.columns[at]
        keys = pair_keys(hub, j[chunk][pair], symmetric=False)
        keys, which = np.unique(keys, return_inverse=True)
        first, last = split_keys(keys)
        found = inner_products(graph, first, graph, last, size, factor)[which]
        found *= hubs.values[at] * factor[hub]
        sums[chunk] += np.bincount(pair, found, chunk.stop - chunk.start)
    return sums
