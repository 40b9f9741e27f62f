"""Placing nodes by their links, in a basis that stays as it is."""

from dataclasses import dataclass, replace

import numpy as np

from ...base import Vectors
from ...features import PreparedGraph
from ...graph import EdgeList, Rows
from .._fitted import FittedEmbedding
from ._coordinates import Links
from ._fitted import FittedSpectral, lay_out

# A basis serves until the graph has this many times the links that it came from.
_OUTGROWN = 1.1


@dataclass(frozen=True)
class Projection:
    """The plan for a few more pairs: only their `touched` nodes get new vectors."""

    previous: FittedSpectral
    prepared: PreparedGraph
    touched: tuple[Rows, Rows]

    @classmethod
    def of(
        cls, previous: FittedEmbedding, prepared: PreparedGraph, added: EdgeList
    ) -> "Projection | None":
        """None if the basis has too little to say about the `added` pairs."""
        assert isinstance(previous, FittedSpectral)
        graph = prepared.graph
        if len(added) + len(previous.graph.links) > _OUTGROWN * previous.n_decomposed:
            return None
        ends = graph.sources.rows(added.source), graph.targets.rows(added.target)
        placed = [
            (rows < len(basis)) & basis[rows.clip(max=len(basis) - 1)].any(axis=1)
            for rows, basis in zip(ends, previous.basis.vectors, strict=True)
        ]
        if (added.is_link & ~placed[0] & ~placed[1]).any():
            return None
        touched = [n > 0 for n in graph.degrees(*ends)]
        for mask, n_before in zip(touched, previous.graph.shape, strict=True):
            mask[n_before:] = True
        return cls(
            previous, prepared, (np.flatnonzero(touched[0]), np.flatnonzero(touched[1]))
        )

    def run(self, n_threads: int) -> FittedSpectral:
        old, graph = self.previous, self.prepared.graph

        def grown(sides: tuple[Vectors, Vectors]) -> tuple[Vectors, Vectors]:
            padded = [
                np.pad(side, [(0, n - len(side)), (0, 0)])
                for side, n in zip(
                    sides[: 2 - graph.symmetric], graph.shape, strict=False
                )
            ]
            return padded[0], padded[-1]

        contents = [
            replace(c, rows=np.vstack([c.rows, c.reduce(matrix[len(c.rows) :])]))
            for c in old.contents
            if (matrix := self.prepared.matrices[c.side]) is not None
        ]
        basis, vectors = (
            replace(old.basis, vectors=grown(old.basis.vectors)),
            grown(old.vectors),
        )
        links = Links(graph, contents)
        for role, rows in zip(links.roles, self.touched, strict=False):
            nodes = links.coordinates(basis, role, rows)
            vectors[role][rows] = lay_out(old.module, basis.values, role, nodes)
        return replace(
            old, graph=graph, vectors=vectors, basis=basis, contents=contents
        )
