"""A test of whether node features say anything about the links."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from ..graph import Graph, PairSet, row_sizes, split_keys
from ..utils._typing import Floats
from ._maps import Matrix
from ._prepared import PreparedGraph

_N_PAIRS, _N_DIRECTIONS = 5000, 16
# The z-score that noise does not reach. Real features have had 25 or more.
_THRESHOLD = 5.0


def without_irrelevant_features(data: PreparedGraph) -> PreparedGraph:
    """Leave out each side's features that the test finds unrelated to the links."""
    sides = list(data.matrices[: 1 + data.graph.bipartite])
    for side, matrix in enumerate(sides):
        if matrix is not None and not are_informative(matrix, data.graph, side):
            sides[side] = None
            warnings.warn(
                f"{('node', 'target')[side]}_features show no relation to the links, "
                "so they are not used.",
                stacklevel=6,
            )
    return replace(data, matrices=(sides[0], sides[-1]))


def are_informative(features: Matrix, graph: Graph, side: int) -> bool:
    """Whether linked nodes' features are related, or go with the nodes' degrees.

    In a bipartite graph, the nodes compared are two with a neighbour in common.
    """
    rng = np.random.default_rng(0)
    links = graph.links[
        rng.choice(len(graph.links), min(len(graph.links), _N_PAIRS), replace=False)
    ]
    i, j = (links.source, links.target)[:: 1 - 2 * side]
    if graph.bipartite:
        back = graph.neighbors[1 - side]
        j = np.asarray(back.indices[rng.integers(back.indptr[j], back.indptr[j + 1])])
    i, j = split_keys(PairSet.of(i[i != j], j[i != j], symmetric=True).keys)
    nodes, at = np.unique(np.r_[i, j], return_inverse=True)
    if len(nodes) < 2 * _N_DIRECTIONS:
        return True  # Too few to tell.
    rows = sparse.csr_array(features[nodes], dtype=np.float64)
    left, right = rows[at[: len(i)]], rows[at[len(i) :]]
    alike = (left * (right - right[rng.permutation(len(i))])).sum(axis=1)
    if abs(alike.mean()) * len(i) ** 0.5 > _THRESHOLD * alike.std():
        return True
    vectors, values, _ = randomized_svd(
        rows, min(_N_DIRECTIONS, rows.shape[1]), random_state=0
    )
    main = _whitened(vectors * values)
    roles = (0, 1) if graph.graph_type == "directed" else (side,)
    degree = sum(row_sizes(graph.neighbors[role], nodes) for role in roles)
    return _depend(main, _whitened(np.log(degree)[:, None])) or _depend(
        *(_whitened(main[end]) for end in np.split(at, 2))
    )


def _whitened(columns: Floats) -> Floats:
    """An orthonormal basis of the centred columns."""
    vectors, values, _ = np.linalg.svd(
        columns - columns.mean(axis=0), full_matrices=False
    )
    return vectors[:, values > 1e-6]


def _depend(left: Floats, right: Floats) -> bool:
    """By Pillai's trace, which is χ² for unrelated columns."""
    statistic = len(left) * np.square(left.T @ right).sum()
    df = left.shape[1] * right.shape[1]
    return bool(statistic > df + 2 * _THRESHOLD * (2 * df) ** 0.5 + 10)
