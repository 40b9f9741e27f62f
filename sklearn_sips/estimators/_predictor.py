"""The estimator that joins an embedding with what the neighbourhood says."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..encoders import InputEmbedding
from ..features import (
    GraphParameters,
    PreparedGraph,
    check_graph_parameters,
    check_same_type,
    feature_tables,
    graph_type_of,
)
from ..graph import check_training_input
from ..neighborhood import announce_compiling
from ..persistence import public
from ..ranking import (
    RankerParameters,
    RankingModel,
    Trees,
    check_ranker_parameters,
    default_classifier,
    fit_ranker,
    seeded_classifier,
    shortlist_size,
)
from ..serving import NewData, as_later
from ..utils._doc import documented
from ..utils._records import shallow_copy
from ..utils._typing import NodeFeatures, Table
from ..utils._validation import as_generator, check_count
from ._base import LinkEstimator
from ._changes import one_at_a_time
from ._doc import GRAPH_ATTRIBUTES, GRAPH_PARAMETERS
from ._embedding import BaseEmbedding
from ._pair_features_doc import PAIR_FEATURES
from ._ranker_embedding import DefaultEstimator, default_embedding, embedding_for
from ._similarities import IPDSEmbedding


@dataclass(eq=False, repr=False)
class _Embedding(GraphParameters):
    embedding: BaseEmbedding | str | None = None


@public("sklearn_sips")
@documented(parameters=GRAPH_PARAMETERS, attributes=GRAPH_ATTRIBUTES)
@dataclass(eq=False, repr=False)
class LinkPredictor(RankerParameters, _Embedding, DefaultEstimator, LinkEstimator):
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
        ``IPDSEmbedding``, with K=128: 64 above 100,000 bipartite links without times or
        features, and 32 above a million nodes. For typed links, or a K that is too
        small for that, a ``SIPSEmbedding`` takes its place. "drop" is none.
        It gets this estimator's graph type, features and transformers,
        and must not have others. Its ``encoder="auto"`` is the spectral one where that
        can serve. A nested parameter, such as ``embedding__n_components``, changes that
        value of the default with K=128, whatever the graph's size.
    classifier : classifier, default=None
        Learns from a DataFrame of the pair features. None is a
        ``HistGradientBoostingClassifier`` with small trees, and can be tuned as one.
    hidden_fraction : float, default=0.1
        The share of the links hidden in each repeat; at most 30,000 with times, and
        8,000 with relations. About 12,000 of them become examples. With features, whole
        nodes with about as many links are hidden too.
    n_repeats : "auto" or int, default="auto"
        How often links are hidden. "auto" hides about 12,000 in all, in up to 10
        repeats; or 5, with features and at least 1,000 links. Of typed links it hides
        about 3,000, in up to 4.
    link_share : "auto" or float, default="auto"
        The share of links among the pairs that the probabilities are for. "auto" is
        the share in ``y``, or a half without one.
    n_candidates : "auto" or int, default="auto"
        How many candidates :meth:`recommend` scores for each node, or 2 `k` if that is
        more. ``fit`` learns from such shortlists. "auto" is 100, or 50 above 100,000
        links and 8,000 sources, if there are no times, relations or features.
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

    if TYPE_CHECKING:
        _model: RankingModel = field(init=False)

    _rebuilt = (*LinkEstimator._rebuilt, "_embedding_", "link_share_")

    def _defaults(self, params: dict[str, object]) -> dict[str, BaseEstimator]:
        embedding = default_embedding()
        if params.get("embedding__encoder", "spectral") != "spectral":
            # The default's short training suits the spectral encoder alone.
            embedding = IPDSEmbedding(embedding.n_components)
        return {"embedding": embedding, "classifier": default_classifier()}

    def fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn to tell unseen links from non-links.

        The arguments are those of :meth:`SIPSEmbedding.fit`.
        """
        edges = check_training_input(X, y, sample_weight, self.dislike_below)
        check_graph_parameters(self)
        check_ranker_parameters(self)
        given = shallow_copy(self, graph_type=graph_type_of(self, edges))
        rng = as_generator(self.random_state)
        embedding = embedding_for(self.embedding, given, edges, rng)
        classifier = seeded_classifier(self.classifier, edges, rng)
        data = PreparedGraph.of(given, edges)
        embedder = embedding and _as_input(embedding, data)
        model = fit_ranker(
            self, data, classifier, embedder, rng, weighted=edges.weight is not None
        )
        return self._replace_model(model, _embedding_=embedding)

    @one_at_a_time
    def partial_fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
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
        edges = check_training_input(
            X, y, sample_weight, self._threshold(), needs_link=False
        )

        edges = (
            as_later(model.graph, edges)
            if model.graph.typed
            else model.graph.oriented(edges)
        )
        # Features and kinds must be checked against the whole of the larger graph.
        is_plain = self.node_features is self.target_features is self.node_kinds is None
        if is_plain and (found := model.with_pending(edges)):
            return self._replace_model(found)
        model = model.merged()
        data = PreparedGraph.of(self, edges, model.graph, model.feature_maps)
        new, embedding = NewData(feature_tables(self, data.graph)), model.embedding
        if self._embedding_ is not None and embedding is not None:
            embedding = _as_input(self._embedding_, data).updated(embedding, edges, new)
        return self._replace_model(model.updated(data.graph, edges, new, embedding))

    def _publish(self, model: RankingModel) -> None:
        """`embedding_` keeps its parameters, with this estimator's data about nodes."""
        self._embedding_: BaseEmbedding | None
        if self._embedding_ is not None and model.embedding is not None:
            own = {
                name: getattr(self, name)
                for name in ("node_features", "target_features", "node_kinds")
            }
            self._embedding_ = shallow_copy(self._embedding_, **own)._replace_model(
                model.embedding
            )
        self.link_share_ = model.link_share
        super()._publish(model)

    def _dump(self) -> dict[str, object]:
        return {"ranker": self._model, "embedding": self._embedding_}

    def _load(self, state: dict[str, Any]) -> None:
        self._embedding_ = embedding = state["embedding"]
        self._publish(
            replace(state["ranker"], embedding=embedding and embedding._model)
        )

    @property
    def embedding_(self) -> BaseEmbedding | None:
        return self._merged_snapshot()._embedding_

    @property
    def classifier_(self) -> BaseEstimator | None:
        check_is_fitted(self)
        classifier = self._model.ranker.classifier
        return classifier.fitted if isinstance(classifier, Trees) else classifier

    @property
    def feature_importances_(self) -> pd.Series:
        check_is_fitted(self)
        names = list(self._model.feature_names)
        return self._model.ranker.importances.reindex(names, fill_value=0.0).copy()

    @documented(columns=PAIR_FEATURES)
    def pair_features(
        self,
        X: Table,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> pd.DataFrame:
        """What the classifier is told about each pair, in named columns.

        The arguments are those of :meth:`decision_function`.

        Notes
        -----
        {columns}
        """
        self = self._snapshot()
        pairs, new = self._check_query(X, node_features, target_features, links)
        table = self._model.pair_features(pairs, new).astype(float)
        table.columns = table.columns.tolist()
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def _search_options(self) -> dict[str, Any]:
        if self.verbose:
            announce_compiling()
        check_count("n_candidates", self.n_candidates, auto=True)
        model = self._model
        size = shortlist_size(self.n_candidates, model.graph, model.feature_maps)
        device = self._search_device(getattr(self._embedding_, "device", "cpu"))
        options = {"device": device, "n_candidates": size}
        return options | {"list_length": vars(self).get("_list_length")}


def _as_input(embedding: BaseEmbedding, data: PreparedGraph) -> InputEmbedding:
    # The data have the features, so other processes need not be sent the raw ones.
    (bare := shallow_copy(embedding, node_features=None, target_features=None))._reset()
    hooks = (embedding if hasattr(embedding, "make_encoder") else bare)._hooks()
    return InputEmbedding(bare, hooks, data)
