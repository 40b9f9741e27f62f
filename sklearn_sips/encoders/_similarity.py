"""h from node vectors, without torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from .._memory import chunks
from ..graph import Mask, Rows
from ..persistence import record

Vectors = NDArray[np.float32]
Array = NDArray[Any]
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
    partners: Array
    by_pairs: Array
    references: Array
    by_references: Array
    by_vectors: Array | float
    by_penalty: Array


class Scorer(Protocol):
    """A fitted `sklearn_sips.nn.Similarity` on arrays, in double precision."""

    #: Whether `factor` is available.
    @property
    def is_factored(self) -> bool: ...

    def __call__(self, source: Array, target: Array) -> Array: ...

    def terms(self, source: Array, target: Array) -> Array: ...

    def pairwise(self, sources: Array, targets: Array) -> Array: ...

    def factor(self, role: int, vectors: Array, *, exact: bool = False) -> Array:
        """The sources' queries or the targets' keys, whose product ranks as h does.

        Unless `exact`, they have the least precision that a search needs.
        """

    def project(self, output: Array) -> Array: ...

    def backward(self, output: Array, upstream: Upstream) -> Array:
        """The gradient by the `output` whose projections are the nodes' vectors."""

    def in_training(self) -> "Scorer":
        """The similarity as the loss sees it."""


@record("InnerProduct")
@dataclass(frozen=True, eq=False)
class InnerProduct:
    """h = Σ weights · y · y′ + u + u′ + constant: IPS, SIPS, IPDS, C-SIPS and WIPS.

    If it is `shifted`, u is a vector's last entry, which has no weight.
    """

    weights: Array
    shifted: bool = False
    constant: float = 0.0

    is_factored = True

    def __call__(self, source: Array, target: Array) -> Array:
        return self.terms(source, target).sum(-1) + self.constant

    def terms(self, source: Array, target: Array) -> Array:
        n, terms = len(self.weights), np.multiply(source, target, dtype=np.float64)
        terms[..., :n] *= self.weights
        terms[..., n:] = np.add(source[..., n:], target[..., n:], dtype=np.float64)
        return terms

    def pairwise(self, sources: Array, targets: Array) -> Array:
        h = self.factor(0, sources, exact=True) @ self.factor(1, targets, exact=True).T
        return h + self.constant if self.constant else h

    def factor(self, role: int, vectors: Array, *, exact: bool = False) -> Array:
        n, dtype = len(self.weights), np.float64 if exact else np.float32
        found = np.ones((len(vectors), n + 2 * self.shifted), dtype)
        np.multiply(
            vectors[:, :n], self.weights if role else 1, out=found[:, :n], dtype=dtype
        )
        if self.shifted:
            found[:, n + role] = vectors[:, n]
        return found

    def project(self, output: Array) -> Array:
        return output

    def backward(self, output: Array, upstream: Upstream) -> Array:
        # h is symmetric, and its gradient by one vector is the other's key.
        partners, references = (
            self.factor(1, others, exact=True)[:, : output.shape[1]]
            for others in (upstream.partners, upstream.references)
        )
        entries = upstream.by_pairs, (upstream.node, np.arange(len(partners)))
        by_pairs = sparse.csr_array(entries, (len(output), len(partners)))
        penalized = np.r_[np.abs(self.weights), [0.1] * self.shifted]
        return (
            by_pairs @ partners
            + upstream.by_references @ references
            + upstream.by_vectors
            + 2 * upstream.by_penalty[:, None] * penalized * output
        )

    def in_training(self) -> "InnerProduct":
        return self


def over_pairs(
    function: Callable[[Array, Array], Array],
    vectors: tuple[Vectors, Vectors],
    source: Rows,
    target: Rows,
) -> NDArray[np.float64]:
    """Apply `function` to the vectors of each pair of rows, in chunks."""
    parts = chunks(len(source), 1024)
    return np.concatenate(
        [function(vectors[0][source[at]], vectors[1][target[at]]) for at in parts]
    )


def fallback_vector(vectors: Vectors, linked: Mask) -> Vectors:
    """What a node with neither links nor features gets: the linked nodes' mean."""
    mean = vectors.mean(axis=0, dtype=np.float64, where=linked[:, None])
    return mean.astype(np.float32)


def unit_rows(matrix: Any) -> Any:
    return normalize(matrix) if matrix.shape[0] else matrix
