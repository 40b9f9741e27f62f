"""The base class of the embedding estimators."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._storage import public
from ..graph._edge_list import EdgeList, check_edge_list
from ..graph._ids import IdColumn
from ..nn import InnerProductSimilarity, Similarity
from ._callbacks import without_run
from ._doc import embedding_doc
from ._fitting import Plan
from ._link_estimator import LateFeatures, LinkEstimator, check_role
from ._model import FittedEmbedding
from ._settings import resolve_device
from ._vectors import as_double, chunks


@public("sklearn_sips")
@embedding_doc
@dataclass(eq=False, repr=False)
class BaseEmbedding(TransformerMixin, LinkEstimator):
    """Base class of the embeddings, for a similarity or an encoder of your own.

    A subclass writes :meth:`make_similarity`. It may also write
    ``make_encoder(self, n_features)``, which returns a torch module from dense
    feature rows to ``n_components`` numbers and replaces the hidden layers.

    Parameters
    ----------
    n_components : int, default=32
        K, the number of values for each node and role.
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    n_components: int = 32
    _: KW_ONLY
    hidden_layer_sizes: str | int | tuple[int, ...] = "auto"
    activation: str = "relu"
    dropout: str | float = "auto"
    graph_type: str = "undirected"
    node_features: Any = None
    feature_transformer: Any = None
    target_features: Any = None
    target_feature_transformer: Any = None
    handle_unknown: str = "warn"
    node_offsets: str | bool = "auto"
    loss: str = "auto"
    alpha: str | float = "auto"
    n_negative_samples: str | int = "auto"
    learning_rate_init: str | float = "auto"
    batch_size: str | int = "auto"
    max_iter: str | int = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    warm_start: bool = False
    device: Any = "cpu"
    n_threads: int = 1
    skorch_callbacks: Any = None
    random_state: Any = None
    verbose: int = 0

    _rebuilt = (
        *LinkEstimator._rebuilt,
        *("embedding_", "target_embedding_", "net_"),
        *("loss_curve_", "validation_scores_", "n_iter_"),
    )

    def make_similarity(self, loss: str) -> Similarity:
        """Check the model's own parameters, and build its similarity.

        Parameters
        ----------
        loss : {"softmax", "logistic", "poisson"}
            The loss that it will be trained with.

        Returns
        -------
        sklearn_sips.nn.Similarity
            A new module.
        """
        raise NotImplementedError(
            "A subclass of BaseEmbedding must write make_similarity."
        )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn a vector for each node.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
            Pairs of integer or string ids and, optionally, each link's positive
            weight, in a column named "weight" if `X` is a DataFrame. Repeated pairs
            add their weights, and self-loops are not trained on.
        y : array-like of shape (n_pairs,), default=None
            1 for a link and 0 for a known non-link. By default, all pairs are links.
        sample_weight : array-like of shape (n_pairs,), default=None
            Scales each row's loss.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(check_edge_list(X, y, sample_weight), keep_links=False)

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, classes: Any = None
    ) -> Self:
        """Add pairs, and any new nodes, to the graph and train on from where it was.

        Training runs over the old pairs too, so that they are not forgotten: for
        `max_iter` epochs, or a quarter as many as `fit` if that is "auto". If the
        model has features, first pass those of all nodes, old and new, to
        ``set_params``. The arguments are those of :meth:`fit`; `classes` is ignored.
        """
        is_first = not self.__sklearn_is_fitted__()
        edges = check_edge_list(X, y, sample_weight, needs_link=is_first)
        return self._fit(edges, keep_links=True)

    def _fit(self, edges: EdgeList, *, keep_links: bool) -> Self:
        self._fetch_shared()
        goes_on = keep_links or self.warm_start
        previous = getattr(self, "_model", None) if goes_on else None
        shared = {field.name for field in fields(BaseEmbedding)} - {
            "n_components",
            "graph_type",
        }
        own = {k: v for k, v in self.get_params(deep=False).items() if k not in shared}
        plan = Plan.make(self, edges, own, previous, keep_links=keep_links)
        if previous is None:
            self._forget()
        self._publish(plan.run(self.n_threads))
        return self

    def _publish(self, model: FittedEmbedding) -> None:
        self.embedding_, self.target_embedding_ = model.vectors
        self.loss_curve_ = [row["train_loss"] for row in model.history]
        scores = [row["valid_auc"] for row in model.history if row.get("held_out")]
        self.validation_scores_ = scores or None
        self.n_iter_ = len(model.history)
        self.net_ = model.net()
        super()._publish(model)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if isinstance(callbacks := self.skorch_callbacks, list | tuple):
            stored = type(callbacks)(map(without_run, callbacks))
            state["attributes"]["skorch_callbacks"] = stored
        return state

    def _dump(self) -> dict[str, Any]:
        return self._model.dump()

    def _load(self, state: dict[str, Any]) -> None:
        self._publish(
            FittedEmbedding.load(state, self._with(**state["hook_parameters"]))
        )

    def _log_odds(self, pairs: EdgeList, late: LateFeatures) -> NDArray[np.float64]:
        model: FittedEmbedding = self._model
        h = self._similarity(pairs, late)
        return model.calibration.log_odds(h, model.graph.link_share)

    def transform(
        self, X: Any, *, node_features: Any = None, target_features: Any = None
    ) -> NDArray[np.float64]:
        """One row of features for each pair: the terms of its similarity.

        Swapping the ends of an undirected pair leaves its row unchanged. The
        arguments are those of :meth:`decision_function`.
        """
        pairs, late = self._check_query(X, node_features, target_features)
        return self._model.over_pairs(self._model.similarity.terms, pairs, late)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The column names of :meth:`transform`; `input_features` is ignored."""
        check_is_fitted(self)
        vector = as_double(self.embedding_[:1])
        n_terms = self._model.similarity.terms(vector, vector).shape[1]
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(n_terms)], dtype=object)

    def _similarity(self, pairs: EdgeList, late: LateFeatures) -> NDArray[np.float64]:
        return self._model.over_pairs(self._model.similarity, pairs, late)

    def _pairwise(
        self, sources: IdColumn, targets: IdColumn, late: LateFeatures
    ) -> NDArray[np.float64]:
        left, right = (
            as_double(self._model.vectors_of(role, column, late[role])[column.codes])
            for role, column in enumerate((sources, targets))
        )
        matrix = np.empty((len(left), len(right)))
        for chunk in chunks(len(left), max(1, 2**22 // max(len(right), 1))):
            matrix[chunk] = self._model.similarity.pairwise(left[chunk], right).numpy()
        return matrix

    def embed(
        self, nodes: Any, *, role: str = "source", node_features: Any = None
    ) -> NDArray[np.float32]:
        """The vector of each node.

        Parameters
        ----------
        nodes : array-like of shape (n_nodes,)
            Node ids. An unknown one raises.
        role : {"source", "target"}, default="source"
            Which of a node's vectors, or which side of a bipartite graph.
        node_features : array-like, default=None
            The features of those of `nodes` that arrived after fitting, indexed by id;
            row i of a matrix is node i. Nodes in the model keep their vectors.

        Returns
        -------
        ndarray of shape (n_nodes, n_components)
            The vectors.
        """
        check_is_fitted(self)
        side = check_role(role)
        late = self._late_table(side, node_features, "node_features")
        column = self._check_nodes(nodes, side, late)
        return self._model.vectors_of(side, column, late)[column.codes]

    def _vectors_or_fallback(self, role: int, column: IdColumn) -> NDArray[np.float32]:
        self._handle_unknown({role: column}, (None, None))
        return self._model.vectors_of(role, column, None)[column.codes]

    def query_vectors(
        self, nodes: Any = None, *, node_features: Any = None
    ) -> NDArray[np.float64]:
        """Vectors of sources, to search an inner-product index of :meth:`key_vectors`.

        The inner product ranks pairs as h does. The arguments are those of
        :meth:`embed`; `nodes` defaults to `nodes_`.
        """
        similarity = self._inner_product()
        vectors = (
            self.embedding_
            if nodes is None
            else self.embed(nodes, node_features=node_features)
        )
        return similarity.query(as_double(vectors)).numpy()

    def key_vectors(
        self, nodes: Any = None, *, node_features: Any = None
    ) -> NDArray[np.float64]:
        """Vectors of targets, to be put in an inner-product index.

        The arguments are those of :meth:`embed`; `nodes` defaults to `target_nodes_`.
        """
        similarity = self._inner_product()
        vectors = (
            self.target_embedding_
            if nodes is None
            else self.embed(nodes, role="target", node_features=node_features)
        )
        return similarity.key(as_double(vectors)).numpy()

    def _inner_product(self) -> InnerProductSimilarity:
        check_is_fitted(self)
        similarity = self._model.similarity
        if not isinstance(similarity, InnerProductSimilarity):
            raise TypeError(
                f"{type(similarity).__name__} is not an InnerProductSimilarity."
            )
        return similarity

    def recommend(
        self,
        nodes: Any,
        k: int = 10,
        *,
        role: str = "source",
        candidates: Any = None,
        node_features: Any = None,
    ) -> pd.DataFrame:
        """The `k` most similar nodes that each node is not yet linked to.

        Parameters
        ----------
        nodes : array-like of shape (n_nodes,)
            Node ids. An unknown one raises.
        k : int, default=10
            The most recommendations for each node.
        role : {"source", "target"}, default="source"
            The end of the new links at which `nodes` stand.
        candidates : array-like, default=None
            The ids to choose from; by default, all of the other side.
        node_features : array-like, default=None
            The features of those of `nodes` that arrived after fitting, and of such
            `candidates` unless the graph is bipartite.

        Returns
        -------
        DataFrame
            The columns ``source``, ``target``, ``score`` (h) and ``rank`` (from 1).
            The search is exact, and leaves out training links and the node itself.
        """
        request = self._check_request(nodes, k, role, candidates, node_features)
        # A model trained on a GPU must still answer where there is none.
        device = resolve_device(self.device, or_cpu=True)
        pairs, scores = request.top_by_similarity(self._model, k, device)
        return request.frame(pairs, scores, k)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
