"""The exact features of the links around pairs, with nothing learnt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..graph import EdgeList, Graph
from ..neighborhood import End, FeatureSet, WholeGraph, structure
from ..utils._typing import Floats


@dataclass(frozen=True, eq=False)
class Neighborhood:
    graph: Graph
    weighted: bool
    spec: FeatureSet
    names: list[str]

    @cached_property
    def whole(self) -> WholeGraph:
        return WholeGraph(self.graph, self.spec, self.weighted)

    def __call__(self, pairs: EdgeList) -> Floats:
        pairs, whole = self.graph.oriented(pairs), self.whole
        source, target = (
            End(whole, whole.numbers(self.graph.nodes[role].rows(end), role))
            for role, end in enumerate((pairs.source, pairs.target))
        )
        columns = structure(source, target, self.weighted, self.names)
        return np.column_stack([columns[name] for name in self.names]).astype(float)
