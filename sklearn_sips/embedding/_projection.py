"""A small update, in a basis of eigenvectors that stays as it is."""

from dataclasses import replace

import numpy as np

from ..encoders import SpectralGraph
from ..features import PreparedGraph
from ..graph import EdgeList
from ._fitted_spectral import FittedSpectral

# A basis serves until the graph has this many times the links that it came from.
_OUTGROWN = 1.1
# It says nothing of a link between two nodes that it lacks. An update may bring so many
# of those for each link that it came from.
_UNPLACED = 0.01


def project(
    old: FittedSpectral,
    prepared: PreparedGraph,
    added: EdgeList,
    *,
    always: bool = False,
) -> FittedSpectral | None:
    """New vectors for the ends of the `added` pairs alone.

    Unless `always`, it is None if they are too many, or if many have neither end in the
    basis.
    """
    graph = prepared.graph
    if not always and len(added) + len(old.graph.links) > _OUTGROWN * old.n_decomposed:
        return None
    ends = graph.sources.rows(added.source), graph.targets.rows(added.target)
    placed = [
        (rows < len(basis)) & basis[rows.clip(max=len(basis) - 1)].any(axis=1)
        for rows, basis in zip(ends, old.basis.vectors, strict=True)
    ]
    n_unplaced = (added.is_link & ~placed[0] & ~placed[1]).sum()
    if not always and n_unplaced > _UNPLACED * old.n_decomposed:
        return None

    features = [
        replace(f, rows=np.vstack([f.rows, f.reduce(matrix[len(f.rows) :])]))
        for f in old.features
        if (matrix := prepared.matrices[f.side]) is not None
    ]
    new = replace(old.with_more_nodes(graph), features=features)
    links = SpectralGraph(graph, features)
    for role, counts in zip(links.roles, graph.degrees(*ends), strict=False):
        rows = np.flatnonzero(
            (counts > 0) | (np.arange(len(counts)) >= old.graph.shape[role])
        )
        nodes = links.coordinates(new.basis, role, rows)
        own = links.own[role][rows]
        new.vectors[role][rows] = new.vectors_from(role, nodes, rows, own)
    return new
