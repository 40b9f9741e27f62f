"""Nodes as the samples of a Pipeline."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..columns import Attributes, NodeColumns, NodeLabels, Targets
from ..features import FeatureTable
from ..graph import (
    Graph,
    IdColumn,
    Times,
    as_frame,
    build_graph,
    check_edge_list,
    check_ids,
    is_dask_frame,
    own_columns,
)
from ..persistence import public
from ..serving import ROLES
from ..utils._typing import Floats, NodeFeatures, Seed, Table
from ..utils._validation import as_generator, check_choice, check_count, draw_seed
from ._embedding import BaseEmbedding
from ._queries import check_role
from ._ranker_embedding import DefaultEstimator, inner_estimator
from ._shared_data import SharedData

_MAX_CLASSES = 50


@public("sklearn_sips")
@dataclass(eq=False, repr=False)
class NodeTransformer(TransformerMixin, DefaultEstimator, SharedData):
    """Describe each row, such as an account, by its place in a graph.

    ``X`` is a column of node ids. The result has each node's vector, degrees and own
    features, summaries of its neighbours' features and, given ``y``, their labels.
    No node is shown its own label. If ``X`` also has a ``time`` column, a row sees
    only the labels of earlier ones.

    Read more in the :ref:`User Guide <node_transformer>`.

    Parameters
    ----------
    estimator : BaseEmbedding, default=None
        The embedding, of which a clone is fitted. Its ``handle_unknown`` says what
        happens to an id with neither links nor features. None is a spectral
        ``IPDSEmbedding`` with K=32, or for typed links a SIPS table, and ignores it.
    edges : array-like of shape (n_links, 2) or (n_links, 3)
        The graph's edge list.
    node_features : array-like, default=None
        The features of the nodes in this `role`, as a DataFrame indexed by id, or a
        matrix whose row i is node i.
    hops : int, default=2
        How many links away features and labels are read. With 0, there are no degrees
        and no neighbours' features.
    labels : "auto" or False, default="auto"
        Whether to read ``y``. It may hold classes, of which the 50 commonest get
        columns, or numbers, and NaN for a node without a label.
    graph_type : {"auto", "undirected", "directed", "bipartite"}, default="auto"
        The kind of graph. "auto" is the `estimator`'s.
    role : {"source", "target"}, default="source"
        Which of a node's vectors, or which side of a bipartite graph.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the folds of the labels, and an `estimator` that has no seed.

    Attributes
    ----------
    estimator_ : BaseEmbedding
        The fitted embedding.

    See Also
    --------
    EdgeTransformer : For rows that are links.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_sips import NodeTransformer
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("c", "d")]
    >>> amounts = pd.DataFrame({"amount": [5, 20, 10, 90]}, index=list("abcd"))
    >>> nodes = NodeTransformer(edges=edges, node_features=amounts)
    >>> table = nodes.set_output(transform="pandas").fit_transform(["a", "c"])
    >>> table["neighbors_max_amount"].tolist()
    [20.0, 90.0]
    """

    estimator: BaseEmbedding | None = None
    edges: Table | None = None
    _: KW_ONLY
    node_features: NodeFeatures | None = None
    hops: int = 2
    labels: str | bool = "auto"
    graph_type: str = "auto"
    role: str = "source"
    random_state: Seed = 0

    _shared_parameters = ("edges", "node_features")
    _rebuilt = ("estimator_",)

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Fit the embedding on `edges`, and take `y` as the labels of the ids `X`."""
        if not isinstance(self.estimator, BaseEmbedding | None):
            raise TypeError(f"estimator must be an embedding; got {self.estimator!r}.")
        if self.edges is None:
            raise ValueError("NodeTransformer needs the graph: pass edges=.")
        check_count("hops", self.hops, 0)
        check_choice("labels", self.labels, ("auto", False))
        role, rng = check_role(self.role), as_generator(self.random_state)
        edges: Any = self.edges
        if table := FeatureTable.check(self.node_features, "node_features"):
            edges = as_frame(edges, "its nodes must be checked against the features")
        if not is_dask_frame(edges):
            edges = check_edge_list(own_columns(edges, typed=True))
        estimator = inner_estimator(self.estimator, self.graph_type, edges, rng)
        ids, time = _ids_and_times(X)
        attributes = labels = None
        if y is not None and self.labels:
            labels = NodeLabels.of(
                ids, time, Targets.of(y, len(ids), _MAX_CLASSES), rng
            )
        if table:
            graph = build_graph(edges, estimator.graph_type)
            table.check_index(graph.nodes[role].ids)
            table.require(graph.nodes[role].ids)
            attributes = Attributes.of(table, draw_seed(rng))

        model = estimator.fit(edges)._model
        _check_side(model.graph, role, ids, X)
        columns = NodeColumns.of(model.graph, role, self.hops, attributes, labels)
        if labels:
            new = estimator._new_data(None)
            columns = columns.weighed(
                model.vectors_of(role, labels.nodes.ids, new), rng
            )
        self._load({"estimator": estimator, "columns": columns})
        return self

    def transform(
        self,
        X: Table,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> Floats:
        """The columns of each id in `X`, which is flat or has one column.

        The other arguments describe nodes and links that came after the fit, as in
        :meth:`SIPSEmbedding.embed`.
        """
        check_is_fitted(self)
        (ids, time), estimator = _ids_and_times(X), self.estimator_._snapshot()
        columns: NodeColumns | None = self._model.get("columns")
        role = check_role(self.role) if columns is None else columns.role
        links = links if links is None else own_columns(links, typed=True)
        unknown = ids
        if columns and columns.attributes:
            table = FeatureTable.check(node_features, "node_features")
            columns = columns.with_features(table)
            unknown = ids[~columns.has_features(ids.values())]
            if estimator._model.feature_maps[role] is None:
                node_features = None
        new = estimator._new_data(node_features, target_features, links, role)
        estimator._handle_unknown({role: unknown}, new)
        vectors = estimator._model.vectors_of(role, ids.uniques, new)[ids.codes]
        if columns is None:
            return vectors
        if links is not None and len(links):
            columns = columns.with_links(check_edge_list(links))
        return columns(ids.values(), time, vectors)[1]

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """The column names of :meth:`transform`; `input_features` is ignored."""
        check_is_fitted(self)
        vectors, columns = self.estimator_.embedding_, self._model.get("columns")
        names = [f"nodetransformer{i}" for i in range(vectors.shape[1])]
        if columns is not None:
            names = columns.names(names)
        # A feature may have the name of one of the graph's columns.
        counts = pd.Series(names).groupby(np.array(names)).cumcount() + 1
        found = [
            f"{name}_{n}" if n > 1 else name
            for name, n in zip(names, counts, strict=True)
        ]
        return np.array(found, dtype=object)

    def _load(self, state: dict[str, Any]) -> None:
        self._model, self.estimator_ = state, state["estimator"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _check_side(graph: Graph, role: int, ids: IdColumn, X: Table) -> None:
    own, other = (
        (side.find(ids.uniques) >= 0).any() for side in graph.nodes[:: 1 - 2 * role]
    )
    is_named = set(graph.columns[1 - role :][:1]) & set(getattr(X, "columns", ()))
    if graph.bipartite and (is_named or (other and not own)):
        raise ValueError(
            f"X has the ids of the other side. Pass role={ROLES[1 - role]!r}."
        )


def _ids_and_times(X: Table) -> tuple[IdColumn, Times | None]:
    X, time = as_frame(X), None
    if isinstance(X, pd.DataFrame) and X.shape[1] == 2 and "time" in X:
        X, time = X.drop(columns="time"), Times.check(X["time"])
    ids: pd.DataFrame = X if hasattr(X, "ndim") else np.array(X, dtype=object)
    if ids.ndim == 2:
        if ids.shape[1] != 1:
            raise ValueError(
                f"X must be one column of node ids; got {ids.shape[1]} columns. Choose "
                "it with a ColumnTransformer."
            )
        ids = ids.iloc[:, 0] if hasattr(ids, "iloc") else ids[:, 0]
    if not len(ids):
        raise ValueError("X has no rows. It must be one column of node ids.")
    return check_ids(ids, "X"), time
