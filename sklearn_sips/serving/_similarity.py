"""h from node vectors, without torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..features import Matrix
from ..utils._memory import chunks
from ..utils._typing import Floats, Mask, Rows, Vectors

#: What a sampled pair scores if it is a link: finite, so that no loss meets inf - inf.
MASKED = -1e4


@dataclass(frozen=True)
class Upstream:
    """The gradient of a loss by what depends on some nodes in `role`.

    That is h of each `node` with its partner, h of each with every reference, their own
    vectors, and their penalties.
    """

    role: int
    node: Rows
    partners: np.ndarray
    by_pairs: np.ndarray
    references: np.ndarray
    by_references: np.ndarray
    by_vectors: np.ndarray | float
    by_penalty: np.ndarray


class Scorer(Protocol):
    """A fitted `sklearn_sips.nn.Similarity` on arrays, in double precision."""

    #: Whether `factor` is available.
    @property
    def is_factored(self) -> bool: ...

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray: ...

    def terms(self, source: np.ndarray, target: np.ndarray) -> np.ndarray: ...

    def pairwise(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray: ...

    def factor(
        self, role: int, vectors: np.ndarray, *, exact: bool = False
    ) -> np.ndarray:
        """The sources' queries or the targets' keys, whose product ranks as h does.

        Unless `exact`, they have the least precision that a search needs.
        """

    def project(self, output: np.ndarray) -> np.ndarray: ...

    def backward(self, output: np.ndarray, upstream: Upstream) -> np.ndarray:
        """The gradient by the `output` whose projections are the nodes' vectors."""

    def in_training(self) -> "Scorer":
        """The similarity as the loss sees it."""


@dataclass(frozen=True, eq=False)
class InnerProduct:
    """h = Σ weights · y · y′ + u + u′ + constant: IPS, SIPS, IPDS, C-SIPS and WIPS.

    If it is `shifted`, u is a vector's last entry, which has no weight.
    """

    weights: np.ndarray
    shifted: bool = False
    constant: float = 0.0
    #: The penalty of u, relative to that of y.
    shift_penalty: float = 0.1

    is_factored = True

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.terms(source, target).sum(-1) + self.constant

    def terms(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        n, terms = len(self.weights), np.multiply(source, target, dtype=np.float64)
        terms[..., :n] *= self.weights
        terms[..., n:] = np.add(source[..., n:], target[..., n:], dtype=np.float64)
        return terms

    def pairwise(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        h = self.factor(0, sources, exact=True) @ self.factor(1, targets, exact=True).T
        return h + self.constant if self.constant else h

    def factor(
        self, role: int, vectors: np.ndarray, *, exact: bool = False
    ) -> np.ndarray:
        n, dtype = len(self.weights), np.float64 if exact else np.float32
        found = np.ones((len(vectors), n + 2 * self.shifted), dtype)
        np.multiply(
            vectors[:, :n], self.weights if role else 1, out=found[:, :n], dtype=dtype
        )
        if self.shifted:
            found[:, n + role] = vectors[:, n]
        return found

    def project(self, output: np.ndarray) -> np.ndarray:
        return output

    def backward(self, output: np.ndarray, upstream: Upstream) -> np.ndarray:
        # h is symmetric, and its gradient by one vector is the other's key.
        partners, references = (
            self.factor(1, others, exact=True)[:, : output.shape[1]]
            for others in (upstream.partners, upstream.references)
        )
        entries = upstream.by_pairs, (upstream.node, np.arange(len(partners)))
        by_pairs = sparse.csr_array(entries, (len(output), len(partners)))
        penalized = np.r_[np.abs(self.weights), [self.shift_penalty] * self.shifted]
        return (
            by_pairs @ partners
            + upstream.by_references @ references
            + upstream.by_vectors
            + 2 * upstream.by_penalty[:, None] * penalized * output
        )

    def in_training(self) -> "InnerProduct":
        return self


def over_pairs(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    vectors: tuple[Vectors, Vectors],
    source: Rows,
    target: Rows,
) -> Floats:
    """Apply `function` to the vectors of each pair of rows, in chunks."""
    parts = chunks(len(source), 1024)
    return np.concatenate(
        [function(vectors[0][source[at]], vectors[1][target[at]]) for at in parts]
    )


def fallback_vector(vectors: Vectors, linked: Mask) -> Vectors:
    """What a node with neither links nor features gets: the linked nodes' mean."""
    mean = vectors.mean(axis=0, dtype=np.float64, where=linked[:, None])
    return mean.astype(np.float32)


def unit_rows(matrix: Matrix) -> Matrix:
    return normalize(matrix) if matrix.shape[0] else matrix
