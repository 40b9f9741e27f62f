"""The leading eigenpairs, or singular triples, of a sparse matrix.

This is randomised subspace iteration (Halko, Martinsson and Tropp, 2011). It touches
the long arrays only through `Products`, so it is the same on a CPU, a GPU or a cluster.
"""

from math import ceil

import numpy as np

from ...training import LINE, Products, Tall
from ...utils._typing import Vectors

_OVERSAMPLING = 16
# Values below this share of the largest are rounding errors of single precision.
_NEGLIGIBLE = 2e-3


class SubspaceIteration:
    """`matrices` are a symmetric one, or any other and its transpose."""

    def __init__(
        self, matrices: list[Tall], k: int, seed: int, products: Products
    ) -> None:
        self.k, self.products, shape = k, products, matrices[0].shape
        self.operators = list(map(products.operator, matrices))
        # Rows of whole cache lines are quicker to fetch.
        size = min(LINE * ceil(k / LINE) + _OVERSAMPLING, *shape)
        self.image, self.n_products = products.normal(shape[1], size, seed), -1

    def leading_pairs(self, n_products: int) -> tuple[Vectors, tuple[Tall, Tall]]:
        """The `k` values largest in size, and their left and right vectors.

        An odd number, `n_products`, of multiplications turn a random basis towards the
        left vectors; a later call goes on to a higher one. Values beyond the rank are
        0, with vectors of zeros.
        """
        assert n_products > self.n_products
        while self.n_products < n_products:
            # Each array is let go before the next is made.
            span = None
            span, self.image = self.operators[0] @ self.image, None
            span = self._orthonormal(span)
            self.image, self.n_products = self.operators[-1] @ span, self.n_products + 2
        return self._rayleigh_ritz(span, self.image)

    def _orthonormal(self, columns: Tall) -> Tall:
        """A basis of the same span, filled up with zeros. Far faster than a QR."""
        squares, directions = np.linalg.eigh(self.products.inner(columns, columns))
        # These are squares of lengths, after two products since the last call.
        squares[squares <= _NEGLIGIBLE**4 * squares[-1]] = np.inf
        return self.products.combine(columns, directions / np.sqrt(squares))

    def _rayleigh_ritz(
        self, span: Tall, image: Tall
    ) -> tuple[Vectors, tuple[Tall, Tall]]:
        products, symmetric = self.products, len(self.operators) == 1
        if symmetric:
            values, rotation = np.linalg.eigh(products.inner(span, image))
        else:
            squares, rotation = np.linalg.eigh(products.inner(image, image))
            values = np.sqrt(squares.clip(min=0))
        best = np.argsort(-np.abs(values), kind="stable")[: self.k]
        best = best[np.abs(values[best]) > _NEGLIGIBLE * np.abs(values).max()]
        padding = 0, self.k - len(best)
        kept = np.pad(values[best], padding).astype(np.float32)
        turn = np.pad(rotation[:, best], [(0, 0), padding])
        left = products.array(products.combine(span, turn))
        if symmetric:
            return kept, (left, left)
        right = products.combine(image, turn / np.where(kept, kept, 1))
        return kept, (left, products.array(right))
