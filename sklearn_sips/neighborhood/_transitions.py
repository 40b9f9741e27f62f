"""From some nodes' latest links to what tends to come with, or after, their targets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from ..graph import Sequences, scaled
from ..utils._typing import Rows
from ._loading import kernels
from ._node_rows import WholeGraph
from ._products import grouped, largest_products
from ._rows import RowCache, RowTable, positions, scratch


class Transitions:
    """Matrices from target to target, in the `whole` graph's numbering.

    A row keeps its largest entries, so a popular target costs no more than another.
    """

    def __init__(self, whole: WholeGraph, decay: float, window: int) -> None:
        self.whole, self.decay, self.window = whole, decay, window
        self._two_steps = RowCache(whole.size, 1)

    def _largest(self, left: RowTable, rows: Rows, right: RowTable) -> RowTable:
        whole, k = self.whole, np.full(len(rows), self.whole.spec.n_peers)
        return largest_products(left, rows, whole.ones, right, whole.own_positions, k)

    @cached_property
    def _counts(self) -> sparse.csr_array:
        width = self.whole.size - self.whole.shift
        return self.whole.graph.sequences.transitions(width, self.decay, self.window)

    @cached_property
    def hodge_rank(self) -> np.ndarray:
        """How late each target comes in the sequences; the last is unknown.

        It is the s that minimizes Σ count(a, b) (s[b] - s[a] - 1)² + Σ s² (Jiang, Lim,
        Yao and Ye, 2011). Without a clock, it is what tells new targets from old ones.
        """
        counts = self._counts
        into, out = counts.sum(axis=0), counts.sum(axis=1)
        laplacian = sparse.diags_array(into + out + 1) - counts - counts.T
        jacobi = sparse.diags_array(1 / laplacian.diagonal())
        # Rounded, so that targets which are alike by symmetry stay so.
        return cg(laplacian, into - out, rtol=1e-8, maxiter=200, M=jacobi)[0].round(5)

    @cached_property
    def _one_step(self) -> dict[str, RowTable]:
        whole, n = self.whole, self._counts.shape[0]
        roots = (np.bincount(whole.graph.sequences.partner, minlength=n) + 1.0) ** -0.5
        forward = scaled(self._counts, roots, roots)
        both = forward + forward.T
        return {
            name: self._largest(whole.itself, whole.own, self._numbered(matrix.tocsr()))
            for name, matrix in {
                "count": self._counts,
                "forward": forward,
                "backward": forward.T,
                "nearby": both,
            }.items()
        }

    def _numbered(self, matrix: sparse.csr_array) -> RowTable:
        shift = self.whole.shift
        indptr, values = np.pad(matrix.indptr, (shift, 0)), matrix.data.astype("f4")
        return RowTable.of_arrays(indptr, matrix.indices + shift, values)

    def tables(self, rows: Rows) -> dict[str, RowTable]:
        """By name, the matrices, in which at least these `rows` are valid."""
        near = self._one_step["nearby"]
        far = self._two_steps.get(rows, lambda at: [self._largest(near, at, near)])
        return self._one_step | {
            "two_step": far[0],
            "repeat": self.whole.itself,
            "cooccurrence": self.whole.peers(rows)[0],
        }

    def queries(self, latest: Sequences, decays: Sequence[float]) -> RowTable:
        """For each of the `decays` in turn, a row for each node of `latest`."""
        n, values = len(decays), np.concatenate([latest.shares(d) for d in decays])
        indptr = np.concatenate([[0], np.tile(latest.sizes, n).cumsum()])
        columns = np.tile(latest.partner + self.whole.shift, n)
        return RowTable.of_arrays(indptr, columns, values.astype(np.float32))

    def scores(self, queries: RowTable, i: Rows, j: Rows) -> dict[str, np.ndarray]:
        """For each matrix M, the entries (i, j) of queries · M."""
        whole, found = self.whole, {}
        i, j, order, work = positions(i), positions(j), grouped(i), scratch(whole.size)
        for name, table in self.tables(queries.columns).items():
            found[name] = out = np.empty(len(i))
            kernels().three_step_products(
                queries, i, table, whole.itself, j, order, self._ones, work, out
            )
        return found

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.ones((2, self.whole.size))

    def lists(self, queries: RowTable, position: np.ndarray, k: Rows) -> list[RowTable]:
        """The `k` best candidates of each query, by the matrices that find most."""
        tables, rows = self.tables(queries.columns), np.arange(len(k))
        return [
            largest_products(queries, rows, self.whole.ones, tables[name], position, k)
            for name in ("count", "nearby", "two_step")
        ]
