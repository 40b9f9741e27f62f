"""From an estimator's arguments and parameters to a graph and feature matrices."""

from dataclasses import dataclass
from typing import Any

from ..graph._edge_list import EdgeList
from ..graph._graph import Graph
from ._features import FeatureMap, FeatureTable, Matrix
from ._model import FeatureMaps

_TRANSFORMERS = ("feature_transformer", "target_feature_transformer")


@dataclass(frozen=True)
class Inputs:
    """A graph, and for each side its features with one row per node, if it has any."""

    graph: Graph
    feature_maps: FeatureMaps
    matrices: tuple[Matrix | None, Matrix | None]

    @classmethod
    def prepare(
        cls,
        estimator: Any,
        edges: EdgeList,
        previous: Graph | None = None,
        fitted_maps: FeatureMaps | None = None,
    ) -> "Inputs":
        """Add `edges` to `previous`, and map the features as `fitted_maps` did."""
        tables = [FeatureTable.check(estimator.node_features, "node_features")]
        if estimator.graph_type == "bipartite":
            tables.append(
                FeatureTable.check(estimator.target_features, "target_features")
            )
        ids = [[] if table is None else [table.index.ids] for table in tables]
        graph = Graph.build(edges, estimator.graph_type, (ids[0], ids[-1]), previous)

        maps: list[FeatureMap | None] = []
        matrices: list[Matrix | None] = []
        for side, table in enumerate(tables):
            if fitted_maps is not None and (table is None) != (
                fitted_maps[side] is None
            ):
                raise ValueError(
                    "Features cannot be added to or taken from a model whose training "
                    "goes on. Call fit, with warm_start=False, to start afresh."
                )
            feature_map = matrix = None
            if table is not None:
                nodes = graph.nodes[side].ids
                table.require(nodes)
                transformer = getattr(estimator, _TRANSFORMERS[side])
                feature_map = None if fitted_maps is None else fitted_maps[side]
                if feature_map is None:
                    feature_map = FeatureMap.fit(
                        table, nodes[graph.linked[side]], transformer
                    )
                matrix = feature_map(table, nodes)
            maps.append(feature_map)
            matrices.append(matrix)
        return cls(graph, (maps[0], maps[-1]), (matrices[0], matrices[-1]))
