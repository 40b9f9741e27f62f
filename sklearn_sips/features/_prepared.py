"""From an estimator's arguments and parameters to a graph and feature matrices."""

from dataclasses import dataclass

from sklearn.base import TransformerMixin

from ..graph import GRAPH_TYPES, EdgeList, Graph, Labels, build_graph, show_ids
from ..utils._typing import NodeFeatures, NodeLabels, Threshold
from ..utils._validation import bad_parameter, check_choice
from ._maps import FeatureMap, FeatureMaps, Matrix
from ._tables import FeatureTable

FeatureTables = tuple[FeatureTable | None, FeatureTable | None]
_TRANSFORMERS = ("feature_transformer", "target_feature_transformer")


@dataclass(eq=False, repr=False, kw_only=True)
class GraphParameters:
    """The parameters that describe an estimator's graph and its nodes."""

    graph_type: str = "auto"
    node_features: NodeFeatures | None = None
    feature_transformer: TransformerMixin | None = None
    target_features: NodeFeatures | None = None
    target_feature_transformer: TransformerMixin | None = None
    node_kinds: NodeLabels | None = None
    dislike_below: Threshold = "auto"
    handle_unknown: str = "warn"


def check_graph_parameters(given: GraphParameters) -> None:
    check_choice("graph_type", given.graph_type, ("auto", *GRAPH_TYPES))
    check_choice("handle_unknown", given.handle_unknown, ("warn", "ignore", "error"))
    has_sides = given.graph_type in ("auto", "bipartite")
    if given.target_features is not None and not has_sides:
        raise ValueError(
            "target_features is for graph_type='bipartite'. In other graphs both "
            "columns hold the same nodes, which node_features describes."
        )
    for features, name in (
        ("node_features", "feature_transformer"),
        ("target_features", "target_feature_transformer"),
    ):
        transformer = getattr(given, name)
        if transformer is None:
            continue
        if not (hasattr(transformer, "fit") and hasattr(transformer, "transform")):
            raise bad_parameter(name, "None or a scikit-learn transformer", transformer)
        if getattr(given, features) is None:
            raise ValueError(
                f"{name} is set, but there are no {features} to transform."
            )


def graph_type_of(
    given: GraphParameters, edges: EdgeList, previous: Graph | None = None
) -> str:
    """The type of graph to fit. Under "auto", that of a `previous` one stays."""
    if given.graph_type == "auto" and previous is not None:
        return previous.graph_type
    if given.graph_type == "auto" and given.target_features is not None:
        return "bipartite"
    return edges.graph_type(given.graph_type)


def feature_tables(given: GraphParameters, graph: Graph) -> FeatureTables:
    left, right = (
        FeatureTable.check(getattr(given, name, None), name)
        for name in ("node_features", "target_features")
    )
    return left, right if graph.bipartite else left


def check_same_type(graph: Graph, graph_type: str) -> None:
    """Refuse to update a fitted `graph` under another `graph_type`."""
    if graph_type not in ("auto", graph.graph_type) and not (
        graph.typed and graph_type == "undirected" and not graph.bipartite
    ):
        raise ValueError(
            f"The model's graph is {graph.graph_type}, but graph_type is now "
            f"{graph_type!r}. Call fit to start afresh."
        )


def check_kinds(kinds: NodeLabels | None, graph: Graph) -> None:
    """Refuse `node_kinds` that leave out a linked node."""
    if (labels := Labels.check(kinds, "node_kinds")) is not None:
        for nodes, linked in zip(graph.nodes, graph.linked, strict=True):
            if len(missing := nodes.ids[linked & (labels.of(nodes.ids) < 0)]):
                raise ValueError(f"node_kinds has no kind for {show_ids(missing)}.")


@dataclass(frozen=True)
class PreparedGraph:
    """A graph, and for each side its features with one row per node, if it has any."""

    graph: Graph
    feature_maps: FeatureMaps
    matrices: tuple[Matrix | None, Matrix | None]

    @property
    def has_features(self) -> tuple[bool, bool]:
        return self.matrices[0] is not None, self.matrices[1] is not None

    @classmethod
    def of(
        cls,
        given: GraphParameters,
        edges: EdgeList,
        previous: Graph | None = None,
        fitted_maps: FeatureMaps | None = None,
    ) -> "PreparedGraph":
        """Add `edges` to `previous`, and map the features as `fitted_maps` did."""
        tables = [FeatureTable.check(given.node_features, "node_features")]
        if (graph_type := graph_type_of(given, edges, previous)) == "bipartite":
            tables.append(FeatureTable.check(given.target_features, "target_features"))
        elif given.target_features is not None:
            raise ValueError(
                f"target_features is not for a graph that is {graph_type}."
            )
        ids = [[] if table is None else [table.index.ids] for table in tables]
        graph = build_graph(edges, graph_type, (ids[0], ids[-1]), previous)

        check_kinds(given.node_kinds, graph)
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
                table.check_index(nodes[graph.listed[side]])
                table.require(nodes)
                transformer = getattr(given, _TRANSFORMERS[side])
                feature_map = None if fitted_maps is None else fitted_maps[side]
                if feature_map is None:
                    feature_map = FeatureMap.fit(
                        table, nodes[graph.linked[side]], transformer
                    )
                matrix = feature_map(table, nodes)
            maps.append(feature_map)
            matrices.append(matrix)
        return cls(graph, (maps[0], maps[-1]), (matrices[0], matrices[-1]))
