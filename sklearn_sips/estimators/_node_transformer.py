"""Nodes as the samples of a Pipeline."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..graph import IdColumn, check_ids
from ..persistence import public
from ..utils._typing import NodeFeatures, Table
from ._embedding import BaseEmbedding
from ._queries import check_role
from ._shared_data import SharedData


@public("sklearn_sips")
class NodeTransformer(TransformerMixin, SharedData):
    """Turn a column of node ids into the nodes' vectors.

    ``fit`` embeds the whole graph and never sees the nodes' labels, so later steps
    can classify or cluster nodes, and a search can tune
    ``estimator__n_components`` by that task.

    Read more in the :ref:`User Guide <node_transformer>`.

    Parameters
    ----------
    estimator : BaseEmbedding
        The embedding, of which a clone is fitted. Its ``handle_unknown`` says what
        happens to an id that is not in the graph.
    edges : array-like of shape (n_links, 2) or (n_links, 3)
        The graph's edge list.
    role : {"source", "target"}, default="source"
        Which of a node's vectors, or which side of a bipartite graph.

    Attributes
    ----------
    estimator_ : BaseEmbedding
        The fitted embedding.

    See Also
    --------
    EdgeTransformer : For rows that are links.

    Examples
    --------
    >>> from sklearn_sips import NodeTransformer, SIPSEmbedding
    >>> edges = [("a", "b"), ("b", "c"), ("a", "c"), ("x", "y"), ("y", "z")]
    >>> NodeTransformer(SIPSEmbedding(4), edges).fit_transform(["a", "x"]).shape
    (2, 4)
    """

    _shared_parameters = ("edges",)
    _rebuilt = ("estimator_",)

    def __init__(
        self, estimator: BaseEmbedding, edges: Table, *, role: str = "source"
    ) -> None:
        self.estimator = estimator
        self.edges = edges
        self.role = role

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Fit the embedding on `edges`; `X`, a column of ids, is only checked."""
        if not isinstance(self.estimator, BaseEmbedding):
            raise TypeError(f"estimator must be an embedding; got {self.estimator!r}.")
        check_role(self.role)
        _id_column(X)

        self._load({"estimator": clone(self.estimator).fit(self.edges)})
        return self

    def transform(
        self,
        X: Table,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> NDArray[np.float32]:
        """The vector of each id in `X`, which is flat or has one column.

        The other arguments are those of :meth:`SIPSEmbedding.embed`.
        """
        check_is_fitted(self)
        return self.estimator_._vectors_or_fallback(
            check_role(self.role), _id_column(X), node_features, target_features, links
        )

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """The column names of :meth:`transform`; `input_features` is ignored."""
        check_is_fitted(self)
        n_columns = self.estimator_.embedding_.shape[1]
        return np.array([f"nodetransformer{i}" for i in range(n_columns)], dtype=object)

    def _dump(self) -> dict[str, Any]:
        return {"estimator": self.estimator_}

    def _load(self, state: dict[str, Any]) -> None:
        self.estimator_ = self._model = state["estimator"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _id_column(X: Table) -> IdColumn:
    ids: pd.DataFrame = X if hasattr(X, "ndim") else np.array(X, dtype=object)
    if ids.ndim == 2:
        if ids.shape[1] != 1:
            raise ValueError(
                f"X must be one column of node ids; got {ids.shape[1]} columns. Choose "
                "it with a ColumnTransformer."
            )
        ids = ids.iloc[:, 0] if hasattr(ids, "iloc") else ids[:, 0]
    return check_ids(ids, "X")
