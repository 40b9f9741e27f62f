"""A node's profile is the mean of its neighbours' features, as in content-based
recommenders. It scores a candidate that has features and no link."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...features import FeatureMaps, Matrix
from ...graph import Graph, IdColumn, scaled
from ...neighborhood import dense_products
from ...serving import NewData, unit_rows
from ...utils._typing import Floats
from ._reduction import UnitFeatures
from ._smoothing import cosines


@dataclass(frozen=True, eq=False)
class Profiles:
    """Those of the nodes in `role`, from the `features` of the other role."""

    graph: Graph
    role: int
    features: UnitFeatures
    maps: FeatureMaps

    def links(self, ids: np.ndarray, new: NewData) -> sparse.csr_array:
        """Each node's neighbours, with weights that sum to 1."""
        links = new.neighbors(self.graph, self.role, ids)
        return scaled(links, 1 / links.sum(axis=1).clip(min=1e-30), None)

    def rows(self, ids: np.ndarray, new: NewData) -> Matrix:
        """The features of candidates."""
        return self.features.of(self.graph, 1 - self.role, ids, new, self.maps)

    def cosines(self, own: IdColumn, others: IdColumn, new: NewData) -> Floats:
        profiles = unit_rows(self.links(own.uniques, new) @ self.features.rows)
        rows = self.rows(others.uniques, new)
        return cosines(profiles, own.codes, rows, others.codes, True)

    def matrix(self, ids: np.ndarray, others: np.ndarray, new: NewData) -> Floats:
        """The cosines of all these pairs."""
        profiles = unit_rows(self.links(ids, new) @ self.features.rows)
        found = profiles @ self.rows(others, new).T
        return found.toarray() if isinstance(found, sparse.csr_array) else found

    @cached_property
    def _reduced(self) -> tuple[np.ndarray, Floats]:
        """All nodes' features in the main directions, and those directions' squared
        singular values."""
        reduced = self.features.rows @ self.features.directions
        linked = reduced[self.graph.linked[1 - self.role]]
        return reduced, np.square(linked).sum(axis=0, dtype=np.float64)

    def columns(
        self, own: IdColumn, others: IdColumn, new: NewData, ridge: float, n_most: int
    ) -> dict[str, Floats]:
        """The profile's cosine; the ridge regression from features to a node's links,
        up to its scale; the largest and the cubed cosines with `n_most` neighbours."""
        links, rows = self.links(own.uniques, new), self.rows(others.uniques, new)
        profiles, (reduced, squares) = links @ self.features.rows, self._reduced
        product = cosines(profiles, own.codes, rows, others.codes, True)
        length = np.sqrt((profiles * profiles).sum(axis=1)).clip(min=1e-12)
        # (XᵀX + λ)⁻¹ is 1 / λ, less a part in the main directions.
        main = dense_products(
            *(links @ reduced, own.codes),
            *(rows @ self.features.directions.astype(np.float64), others.codes),
            squares / (squares + ridge),
        )
        sizes = np.diff(links.indptr).clip(max=n_most)[own.codes]
        pair = np.repeat(np.arange(len(sizes)), sizes)
        place = np.arange(len(pair)) - np.repeat(sizes.cumsum() - sizes, sizes)
        neighbor = links.indices[links.indptr[own.codes[pair]] + place]
        each = cosines(rows, others.codes[pair], self.features.rows, neighbor, True)
        nearest = np.zeros(len(sizes))
        np.maximum.at(nearest, pair, each)
        return {
            "cosine": product / length[own.codes],
            "ridge": product - main,
            "nearest": nearest,
            "cubes": np.bincount(pair, each**3, len(sizes)),
        }
