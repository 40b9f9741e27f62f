"""The base class of the embedding estimators."""

from dataclasses import dataclass, field, fields
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..encoders import (
    USUAL_COMPONENTS,
    Embedding,
    EmbeddingParameters,
    Hooks,
    SpectralEmbedding,
    auto_components,
    check_parameters,
    cross_fitted_terms,
    fit_embedding,
    prepare,
)
from ..features import graph_type_of
from ..graph import as_frame, check_edge_list, check_training_input, is_dask_frame
from ..persistence import public
from ..utils._records import shallow_copy
from ..utils._typing import Floats, Ids, NodeFeatures, Table
from ..utils._validation import is_auto, resolved
from ._base import LinkEstimator
from ._changes import one_at_a_time
from ._dask_input import check_dask_input, on_client
from ._embedding_doc import embedding_doc
from ._queries import check_role

if TYPE_CHECKING:
    from skorch import NeuralNet

    from ..nn import Similarity


@public("sklearn_sips")
@embedding_doc
@dataclass(eq=False, repr=False)
class BaseEmbedding(EmbeddingParameters, TransformerMixin, LinkEstimator):
    """Base class of the embeddings, for a similarity or an encoder of your own.

    A subclass writes :meth:`make_similarity`. It may also write
    ``make_encoder(self, n_features)``, which returns a torch module from dense
    feature rows to ``n_components`` numbers and replaces the hidden layers.

    Read more in the :ref:`User Guide <extending>`.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        K, the number of values for each node and role.
        {auto_components}
    {sections}

    See Also
    --------
    SIPSEmbedding : A subclass to start from.

    Notes
    -----
    {auto_values}
    """

    if TYPE_CHECKING:
        _model: Embedding = field(init=False)

    _rebuilt = (
        *LinkEstimator._rebuilt,
        *("embedding_", "target_embedding_"),
        *("loss_curve_", "validation_scores_", "n_iter_", "encoder_", "n_components_"),
    )

    def make_similarity(self, loss: str) -> "Similarity":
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

    def fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn a vector for each node.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
            Pairs of integer or string ids and, optionally, each link's positive
            weight, in a column named "weight" if `X` is a DataFrame. That may also
            have a "time" and a "relation" column. Repeated pairs add their weights,
            and self-loops are not trained on. The spectral encoder fits a Dask
            DataFrame on the active cluster; see :ref:`cluster`.
        y : array-like of shape (n_pairs,), default=None
            1 for a link and 0 for a known non-link. By default, all pairs are links.
        sample_weight : array-like of shape (n_pairs,), default=None
            Scales each row's loss.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight, keep_links=False)

    @one_at_a_time
    def partial_fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Add pairs, and any new nodes, to the graph and train on from where it was.

        The graph network and the spectral encoder place the new pairs' nodes without
        training, until the graph has grown by a tenth. A table or a network trains only
        those nodes, if the pairs are under a quarter of the graph. Otherwise all pairs
        are trained on. The vectors stay comparable; see :ref:`folding_in`. If the
        model has features, first pass those of all nodes, old and new, to
        ``set_params``. The arguments are those of :meth:`fit`; `classes` is ignored.
        """
        return self._fit(X, y, sample_weight, keep_links=True)

    def _fit(
        self,
        X: Table,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        *,
        keep_links: bool,
    ) -> Self:
        goes_on = keep_links or self.warm_start
        previous = getattr(self, "_model", None) if goes_on else None
        needs_link = previous is None or not keep_links
        check: Any = check_training_input
        if is_dask_frame(X):
            check = partial(check_dask_input, self, goes_on=previous is not None)
        threshold = self.dislike_below if needs_link else self._threshold()
        edges = check(X, y, sample_weight, threshold, needs_link=needs_link)
        check_parameters(self)
        graph_type = graph_type_of(self, edges, previous and previous.graph)
        k = previous.settings.n_components if previous else USUAL_COMPONENTS
        given = shallow_copy(
            self, graph_type=graph_type, n_components=resolved(self.n_components, k)
        )
        given._reset()
        hooks = given._hooks()
        with on_client(edges):
            prepared, added = prepare(
                given, hooks, edges, previous, keep_links=keep_links
            )
            del edges  # On a large graph, it would be a tenth of the peak memory.
            if is_auto(self.n_components) and previous is None:
                given.n_components = auto_components(given, hooks, prepared)
                hooks = given._hooks()
            model = fit_embedding(given, hooks, prepared, previous, added)
        return self._replace_model(model)

    def _n_components(self) -> int:
        fitted = getattr(self, "n_components_", USUAL_COMPONENTS)
        return resolved(self.n_components, fitted)

    def _hooks(self) -> Hooks:
        shared = {f.name for f in fields(BaseEmbedding)} - {
            "n_components",
            "graph_type",
        }
        if hasattr(self, "make_encoder") and not is_auto(self.encoder):
            shared.remove("encoder")
        own = {k: v for k, v in self.get_params(deep=False).items() if k not in shared}
        # They are called again after the fit, when the parameters may have changed.
        frozen = shallow_copy(self)
        frozen._reset()
        return Hooks(frozen.make_similarity, getattr(frozen, "make_encoder", None), own)

    def _publish(self, model: Embedding) -> None:
        self.embedding_, self.target_embedding_ = model.vectors
        self.loss_curve_ = [row["train_loss"] for row in model.history]
        scores = [row["valid_auc"] for row in model.history if row.get("held_out")]
        self.validation_scores_ = scores or None
        self.n_iter_ = len(model.history)
        self.encoder_ = model.settings.encoder
        self.n_components_ = model.settings.n_components
        super()._publish(model)

    @property
    def net_(self) -> "NeuralNet":
        check_is_fitted(self)
        return self._model.net

    @property
    def filter_(self) -> pd.Series:
        check_is_fitted(self)
        if not isinstance(self._model, SpectralEmbedding):
            raise AttributeError(f"encoder={self.encoder_!r} has no filter_.")
        return self._model.filter

    @property
    def relation_embedding_(self) -> pd.DataFrame:
        if (names := self.relations_) is None:
            raise AttributeError("Only a model of typed links has relation_embedding_.")
        table = self._model.weights["relations.table"].reshape(len(names), -1)
        return pd.DataFrame(table, pd.Index(names, name="relation"), copy=True)

    def _stored_state(self) -> dict[str, Any]:
        state = super()._stored_state()
        if isinstance(callbacks := self.skorch_callbacks, list | tuple):
            from ..training import without_run

            stored = type(callbacks)(map(without_run, callbacks))
            state["attributes"]["skorch_callbacks"] = stored
        return state

    def _load(self, state: Embedding) -> None:
        hooks = shallow_copy(self, **state.hook_parameters)._hooks()
        self._publish(state.with_hooks(hooks))

    def transform(
        self,
        X: Table,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> Floats:
        """One row of features for each pair: the terms of its similarity.

        Swapping the ends of an undirected pair leaves its row unchanged. The
        arguments are those of :meth:`decision_function`.
        """
        self = self._snapshot()
        pairs, new = self._check_query(X, node_features, target_features, links)
        return self._model.over_pairs(self._model.similarity.terms, pairs, new)

    def fit_transform(
        self, X: Table, y: ArrayLike | None = None, **fit_params: Any
    ) -> Floats:
        """Fit, and give the columns of :meth:`transform` for a later step to learn.

        A model scores its own training links too well. So with `y`, as in
        scikit-learn's ``TargetEncoder``, each of five folds is described by a model of
        the other four, whose vectors are turned onto the final ones. Without `y`, this
        is ``fit`` and then ``transform``. The arguments are those of :meth:`fit`.
        """
        if y is None:
            return self.fit(X, **fit_params).transform(X)
        self.fit(X := as_frame(X), y, **fit_params)
        given = shallow_copy(
            self, graph_type=self.graph_type_, n_components=self.n_components_
        )
        return cross_fitted_terms(
            given,
            given._hooks(),
            self._model,
            self._model.graph.oriented(check_edge_list(X, y, None, self.dislike_below)),
        )

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """The column names of :meth:`transform`; `input_features` is ignored."""
        check_is_fitted(self)
        vector = self.embedding_[:1]
        n_terms = self._model.similarity.terms(vector, vector).shape[1]
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(n_terms)], dtype=object)

    def embed(
        self,
        nodes: Ids,
        *,
        role: str = "source",
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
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
        target_features : array-like, default=None
            The same for a bipartite graph's targets. `node_features` are then always
            the sources'.
        links : array-like of shape (n_links, 2) or (n_links, 3), default=None
            Links that arrived after fitting. Their nodes, new or old, are placed by all
            their links to the model's nodes. The model does not change.

        Returns
        -------
        ndarray of shape (n_nodes, n_components)
            The vectors.
        """
        self = self._snapshot()
        check_is_fitted(self)
        side = check_role(role)
        new = self._new_data(node_features, target_features, links, side)
        column = self._check_nodes(nodes, side, new)
        return self._model.vectors_of(side, column.uniques, new)[column.codes]

    def query_vectors(
        self,
        nodes: Ids | None = None,
        *,
        relation: Ids | None = None,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> Floats:
        """Vectors of sources, to search an inner-product index of :meth:`key_vectors`.

        The inner product ranks pairs as h does. The arguments are those of
        :meth:`embed`; `nodes` defaults to `nodes_`. Typed links need the `relation`.
        """
        self = self._snapshot()
        return self._factors(
            0,
            nodes,
            node_features,
            target_features,
            links,
            self._check_relation(relation),
        )

    def key_vectors(
        self,
        nodes: Ids | None = None,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> Floats:
        """Vectors of targets, to be put in an inner-product index.

        The arguments are those of :meth:`embed`; `nodes` defaults to `target_nodes_`.
        """
        self = self._snapshot()
        return self._factors(1, nodes, node_features, target_features, links)

    def _factors(
        self,
        role: int,
        nodes: Ids | None,
        node_features: NodeFeatures | None,
        target_features: NodeFeatures | None,
        links: Table | None,
        relation: int | None = None,
    ) -> Floats:
        new = self._new_data(node_features, target_features, links, role)
        model = self._model
        if not model.similarity.is_factored:
            name = type(vars(model.similarity)["similarity"]).__name__
            raise TypeError(f"{name} is not an InnerProductSimilarity.")
        if nodes is None:
            vectors = model.vectors_of(role, model.graph.nodes[role].ids, new)
        else:
            column = self._check_nodes(nodes, role, new)
            vectors = model.vectors_of(role, column.uniques, new)[column.codes]
        if relation is not None:
            vectors = model.queries(vectors, 2 * relation)
        return model.similarity.factor(role, vectors, exact=True)

    def _search_options(self) -> dict[str, Any]:
        return {"device": self._search_device(self.device)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
