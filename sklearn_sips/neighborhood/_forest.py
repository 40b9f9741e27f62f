"""Decision trees as arrays that a kernel walks."""

import numpy as np
from numpy.typing import ArrayLike

from ..utils._typing import Floats
from ._loading import dense_kernels
from ._rows import for_kernel

# The pairs that go down the trees together. Their features stay in the first cache.
_BLOCK = 256


class Forest:
    """`nodes` has one tree after another, each with its `sizes` nodes in preorder."""

    def __init__(self, sizes: np.ndarray, nodes: dict[str, np.ndarray]) -> None:
        self.roots = np.r_[0, np.cumsum(sizes)].astype(np.int64)
        self.column = np.where(nodes["is_leaf"], -1, nodes["feature_idx"].astype(int))
        self.right = (self.roots[:-1].repeat(sizes) + nodes["right"]).astype(np.int32)
        self.value = nodes["value"].astype(np.float64)
        # Rounded down, a threshold splits single-precision values as it did before.
        exact = nodes["num_threshold"].clip(-3e38, 3e38)
        near = exact.astype(np.float32)
        self.threshold = np.where(near > exact, np.nextafter(near, -np.inf), near)
        # The kernel checks no bounds, and a stored model may be damaged.
        splits = np.flatnonzero(self.column >= 0)
        ends = self.roots[1:].repeat(sizes)[splits]
        if not ((splits < self.right[splits]) & (self.right[splits] < ends)).all():
            raise ValueError("The model's trees are damaged.")

    def __call__(self, table: np.ndarray, rows: ArrayLike) -> Floats:
        """The sum of the trees, whose feature i is row ``rows[i]`` of `table`."""
        out, column = np.zeros(table.shape[1]), np.append(rows, -1)[self.column]
        if (column[self.column >= 0] < 0).any():
            raise ValueError("The table lacks a feature that the trees split on.")
        dense_kernels().add_trees(
            for_kernel(table, np.float32),
            self.roots,
            column,
            self.threshold,
            self.right,
            self.value,
            np.empty(_BLOCK, np.int32),
            out,
        )
        return out
