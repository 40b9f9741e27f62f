"""A kind of pair feature, and what it reads."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...features import FeatureMaps, PreparedGraph
from ...graph import EdgeList, Graph, Removal
from ...neighborhood import Columns, FeatureSet, RowTable, WholeGraph
from ...serving import NewData, Request, VectorModel
from ...utils._records import not_stored


@dataclass(frozen=True, eq=False)
class Inputs:
    """One graph, as the engine reads it by `spec`. The `embedding` has the same nodes.

    `weighted` says whether the graph has weights, with any links that are held out.
    """

    graph: Graph
    spec: FeatureSet
    weighted: bool
    feature_maps: FeatureMaps
    embedding: VectorModel | None = None

    @cached_property
    def whole(self) -> WholeGraph:
        return WholeGraph(self.graph, self.spec, self.weighted)


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureGroup:
    """Some columns of the classifier's table, and perhaps candidates for a shortlist.

    A subclass is a frozen dataclass, and writes `columns`. Its fields are stored with
    the model, so they must hold every constant that its columns depend on. It is copied
    for each graph with that graph's `inputs`, so whatever it works out from those can
    be a ``cached_property``.
    """

    inputs: Inputs = not_stored()

    @classmethod
    def fit(
        cls, data: PreparedGraph, embeds: bool, rng: np.random.Generator
    ) -> Self | None:
        """The group for these data, and a ranker that `embeds` them or not; or None."""
        return cls()

    def columns(
        self, pairs: EdgeList, new: NewData, wanted: Collection[str] | None
    ) -> Columns:
        """A number for each pair, by name. One not `wanted` may be left empty."""
        raise NotImplementedError

    def candidates(
        self, request: Request, excluded: sparse.csr_array, size: int
    ) -> Iterable[RowTable]:
        """Lists of scored candidates for each node, for a shortlist of this `size`."""
        return ()

    def updated(self, graph: Graph, new: NewData) -> Self:
        """For a `graph` that has more nodes than its own, whose features are `new`."""
        return self

    def without(self, removal: Removal) -> Self:
        """For the smaller graph. A group that stores rows of nodes must drop theirs."""
        return self
