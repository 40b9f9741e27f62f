"""The estimator that joins an embedding with what the neighbourhood says."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._doc import documented
from .._validation import check_count
from ..base import GRAPH_ATTRIBUTES, GRAPH_PARAMETERS, LinkEstimator, one_at_a_time
from ..embedding import IPDSEmbedding
from ..features import (
    PreparedGraph,
    check_graph_parameters,
    check_kinds,
    check_same_type,
)
from ..graph import check_training_input
from ..neighborhood import announce_compiling
from ..persistence import public
from ..serving import features_as_new, model_of, with_model
from ._fitted import FittedPredictor
from ._ranker import default_classifier
from ._training import PredictorParameters, default_embedding, fit_predictor
from ._trees import Trees


@public("sklearn_sips")
@documented(parameters=GRAPH_PARAMETERS, attributes=GRAPH_ATTRIBUTES)
@dataclass(eq=False, repr=False)
class LinkPredictor(PredictorParameters, LinkEstimator):
    """Predict links from an embedding, the neighbourhood and the nodes' features.

    ``fit`` hides some links, fits the embedding and the pair features on the rest, and
    collects the hidden links and sampled non-links as examples. It repeats that, trains
    the classifier on all the examples, and refits the inputs on the whole graph. So the
    classifier never learns from a link that its inputs had seen, and its scores are for
    pairs that are not training links. With a ``time`` column, the latest events are
    hidden instead, the order of each source's own events is read, and the scores also
    tell who links again; see :ref:`times`.

    Read more in the :ref:`User Guide <link_predictor>`.

    Parameters
    ----------
    embedding : BaseEmbedding, "drop" or None, default=None
        The embedding, of which clones are fitted. None is a spectral
        ``IPDSEmbedding``, with K=128; for typed links, or a K that is too small for
        that, a ``SIPSEmbedding`` takes its place. "drop" is none.
        It gets this estimator's graph type, features and transformers,
        and must not have others. Its ``encoder="auto"`` is the spectral one where that
        can serve. A nested parameter, such as ``embedding__n_components``, changes that
        value of the default.
    classifier : classifier, default=None
        Learns from a DataFrame of the pair features. None is a
        ``HistGradientBoostingClassifier`` with small trees, and can be tuned as one.
    hidden_fraction : float, default=0.1
        The share of the links hidden in each repeat, up to 30,000, or 8,000 typed
        ones. With features, a tenth of that share of the nodes is hidden too.
    n_repeats : "auto" or int, default="auto"
        How often links are hidden. "auto" hides about 30,000 in all, in up to 10
        repeats; or 5, with features and at least 1,000 links. Of typed links it hides
        about 3,000, in up to 4.
    link_share : "auto" or float, default="auto"
        The share of links among the pairs that the probabilities are for. "auto" is
        the share in ``y``, or a half without one.
    n_candidates : int, default=100
        How many candidates :meth:`recommend` scores for each node, or 2 `k` if that is
        more. ``fit`` learns from such shortlists.
    parallel_links : bool, default=True
        With typed links: whether a missing link may join two nodes that another link
        joins already. If False, ``fit`` learns only from links that have no such twin.
    {parameters}
    n_jobs : int, default=None
        The repeats run at once.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the hold-outs and sampling, and an embedding or classifier without a seed.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    embedding_ : BaseEmbedding or None
        The embedding estimator, fitted on all links, which has the vectors.
    classifier_ : classifier or None
        The fitted classifier. It is None if there were under 20 links or non-links to
        learn from; pairs are then ranked by the embedding or, without one, PageRank.
    feature_importances_ : Series
        For each pair feature, by name, the held-out AUC lost when it is shuffled.
        Features that repeat one another share the credit.
    link_share_ : float
        The share of links that the probabilities are for.
    {attributes}

    See Also
    --------
    IPDSEmbedding : Vectors, and exact suggestions in less time.
    BaselinePredictor : Heuristics to compare with.

    References
    ----------
    Fithian and Hastie, "Local case-control sampling: efficient subsampling in
    imbalanced data sets", Annals of Statistics, 2014.

    Examples
    --------
    >>> from sklearn_sips import LinkPredictor
    >>> ring = [(i, (i + step) % 200) for i in range(200) for step in (1, 2, 3)]
    >>> model = LinkPredictor("drop", random_state=0).fit(ring[1:])
    >>> model.predict([(0, 1), (0, 100)])
    array([1, 0])
    >>> model.recommend([0], k=1)["target"].tolist()
    [1]
    """

    _rebuilt = (*LinkEstimator._rebuilt, "embedding_", "link_share_")

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also those of an embedding or classifier that is None."""
        # The default's short training suits the spectral encoder alone.
        is_spectral = params.get("embedding__encoder", "spectral") == "spectral"
        for name, default in (
            ("embedding", default_embedding if is_spectral else _plain_embedding),
            ("classifier", default_classifier),
        ):
            nested = any(key.startswith(f"{name}__") for key in params)
            if nested and params.get(name, getattr(self, name)) is None:
                params[name] = default()
        return super().set_params(**params)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn to tell unseen links from non-links.

        The arguments are those of :meth:`SIPSEmbedding.fit`.
        """
        edges = check_training_input(X, y, sample_weight)

        self._publish(fit_predictor(self, edges))
        return self

    @one_at_a_time
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, classes: Any = None
    ) -> Self:
        """Take in new links, known non-links and nodes for good.

        The pair features and the vectors of the nodes in `X` follow. The classifier
        stays as it is, so refit once much is new; see :ref:`updates`. If the model has
        features, first pass those of all nodes, old and new, to ``set_params``. The
        arguments are those of :meth:`fit`, which an unfitted model runs instead;
        `classes` is ignored.
        """
        if not hasattr(self, "_model"):
            return self.fit(X, y, sample_weight)
        model = self._model
        check_graph_parameters(self)
        check_same_type(model.graph, self.graph_type)
        edges = check_training_input(X, y, sample_weight, needs_link=False)

        if model.graph.typed is not None:
            new = features_as_new(self, model.graph)
            model = model.with_links(edges, new).with_features(new)
            for nodes, table in zip(model.graph.nodes, new.features, strict=True):
                if table is not None:
                    table.require(nodes.ids)
        else:
            prepared = PreparedGraph.of(self, edges, model.graph, model.feature_maps)
            model = model.extended(prepared, model.graph.oriented(edges))
        check_kinds(self.node_kinds, model.graph)
        if model.embedding is not None:
            model.embedding.set_params(
                node_features=self.node_features,
                target_features=self.target_features,
                node_kinds=self.node_kinds,
            )
        self.__dict__ = with_model(self, model).__dict__
        return self

    def _publish(self, model: FittedPredictor) -> None:
        self.embedding_ = model.embedding

        self.link_share_ = model.link_share
        super()._publish(model)

    def _load(self, state: FittedPredictor) -> None:
        if state.graph.typed is not None:
            return self._publish(state)
        model = None if state.embedding is None else model_of(state.embedding)
        self._publish(replace(state, features=replace(state.features, embedding=model)))

    @property
    def classifier_(self) -> Any:
        check_is_fitted(self)
        classifier = self._model.ranker.classifier
        return classifier.fitted if isinstance(classifier, Trees) else classifier

    @property
    def feature_importances_(self) -> pd.Series:
        check_is_fitted(self)
        model = self._model
        names = list(
            (not model.graph.typed and model.features.spec.names)
            or model.ranker.columns
        )
        return model.ranker.importances.reindex(names, fill_value=0.0).copy()

    def pair_features(
        self,
        X: Any,
        *,
        node_features: Any = None,
        target_features: Any = None,
        links: Any = None,
    ) -> pd.DataFrame:
        """What the classifier is told about each pair, in named columns.

        The arguments are those of :meth:`decision_function`.
        """
        self = self._snapshot()
        pairs, new = self._check_query(X, node_features, target_features, links)
        model = self._model
        describe = model.pair_features if model.graph.typed else model.features
        table = describe(pairs, new).astype(float)
        table.columns = table.columns.tolist()
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def _search_options(self) -> dict[str, Any]:
        if self.verbose:
            announce_compiling()
        check_count("n_candidates", self.n_candidates)
        device = self._search_device(getattr(self.embedding_, "device", "cpu"))
        options = {"device": device, "n_candidates": self.n_candidates}
        return options | {"list_length": vars(self).get("_list_length")}


def _plain_embedding() -> IPDSEmbedding:
    return IPDSEmbedding(default_embedding().n_components)
