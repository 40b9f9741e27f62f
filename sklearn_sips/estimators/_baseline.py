"""The estimator that counts instead of learning."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, cast

from numpy.typing import ArrayLike

from ..features import (
    GraphParameters,
    PreparedGraph,
    check_graph_parameters,
    check_same_type,
    feature_tables,
)
from ..graph import check_edge_list
from ..neighborhood import HEURISTICS, announce_compiling
from ..persistence import public
from ..ranking import WITH_TIMES, Baseline, ContentBaseline
from ..serving import NewData
from ..utils._doc import documented
from ..utils._typing import Duration, Table
from ..utils._validation import check_choice, is_auto
from ..validation import choose_recency
from ._base import LinkEstimator
from ._changes import one_at_a_time
from ._doc import DISLIKE_BELOW, GRAPH_ATTRIBUTES, HALF_LIFE


@public("sklearn_sips")
@documented(
    half_life=HALF_LIFE, dislike_below=DISLIKE_BELOW, attributes=GRAPH_ATTRIBUTES
)
@dataclass(eq=False, repr=False)
class BaselinePredictor(GraphParameters, LinkEstimator):
    """Score links by a classic heuristic, to see what a model has to beat.

    It learns nothing, and has the scoring methods of the other estimators, so every
    metric and scorer takes it. ``similarity`` is the heuristic itself. The
    probabilities are a monotone map of it, fitted on a tenth of the links when first
    asked for. Read more in the :ref:`User Guide <baselines>`.

    Parameters
    ----------
    strategy : str, default="resource_allocation"
        "popularity", "common_neighbors", "adamic_adar", "resource_allocation",
        "pagerank", "knn" or, with times, "recent" and "transitions". The last is what
        most often followed the node's latest links, and has no use for `half_life`.
        These two count events, and the others use the weights. Only they and
        "popularity" heed direction. In a graph of over 8,192 nodes, "pagerank" scores
        given pairs by local walks, which approximate the scores of :meth:`recommend`.
        With features, "content" is the cosine between a target's features and the mean
        of those of the source's neighbours; the other way round if it has none, and
        both ways if the graph is undirected.
    graph_type : {"auto", "undirected", "directed", "bipartite"}, default="auto"
        The kind of graph, as in :class:`LinkPredictor`.
    {half_life}
    node_features, target_features : array-like, default=None
        For "content", the nodes' features, as in :class:`LinkPredictor`.
    feature_transformer, target_feature_transformer : transformer, default=None
        What turns them into numbers, as in :class:`LinkPredictor`.
    {dislike_below}
    node_kinds : Series or dict, default=None
        The kind of each node, as in :class:`LinkPredictor`.
    handle_unknown : {"warn", "ignore", "error"}, default="warn"
        What to do about an id that is not in the graph. Unless it raises, that is a
        node without links.
    verbose : int, default=0
        Whether :meth:`recommend` shows a progress bar.

    Attributes
    ----------
    {attributes}

    See Also
    --------
    LinkPredictor : Learns to combine such scores.

    References
    ----------
    Liben-Nowell and Kleinberg, "The link-prediction problem for social networks", 2007.

    Examples
    --------
    >>> from sklearn_sips import BaselinePredictor
    >>> square = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
    >>> BaselinePredictor("common_neighbors").fit(square).recommend(["a"])
      source target  score  rank
    0      a      c    2.0     1
    """

    strategy: str = "resource_allocation"
    _: KW_ONLY
    half_life: Duration | None = "auto"
    verbose: int = 0

    def fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Take the links of `X`: the rows where `y` is 1, or all without `y`.

        There is no loss for `sample_weight` to scale, so it scales the links' weights.
        """
        check_choice("strategy", self.strategy, [*HEURISTICS, *WITH_TIMES, "content"])
        check_graph_parameters(self)
        has_features = (
            self.node_features is not None or self.target_features is not None
        )
        if has_features != (self.strategy == "content"):
            raise ValueError(
                "strategy='content' needs node_features or target_features, and no "
                f"other strategy reads them; got strategy={self.strategy!r}."
            )
        edges = check_edge_list(X, y, sample_weight, self.dislike_below)
        if self.strategy in WITH_TIMES and edges.time is None:
            raise ValueError(
                f"strategy={self.strategy!r} needs a column named 'time' in X."
            )

        data = PreparedGraph.of(self, edges.with_folded_weights())
        graph, half_life = data.graph, self.half_life
        model = Baseline(graph=graph, strategy=self.strategy)
        if self.strategy == "content":
            model = ContentBaseline.of(data)
        if self.strategy == "transitions" and is_auto(half_life):
            half_life = None
        # Counting events is cheap, and who is active may change within hours.
        half_life, _ = choose_recency(
            half_life,
            graph.with_rows(graph.events),
            lambda past, _: replace(model, graph=past),
            tries_all=self.strategy == "recent",
        )
        graph = replace(graph, half_life=half_life)
        return self._replace_model(replace(model, graph=graph).calibrated())

    @one_at_a_time
    def partial_fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Add the rows of `X`, as if :meth:`fit` had been given them too.

        The half-life stays as it is, and `classes` is ignored. See :ref:`updates`.
        """
        if not hasattr(self, "_model"):
            return self.fit(X, y, sample_weight)
        model = cast(Baseline, self._model)
        check_same_type(old := model.graph, self.graph_type)
        if self.strategy != model.strategy:
            raise ValueError("The strategy has changed. Call fit to start afresh.")
        edges = check_edge_list(
            X, y, sample_weight, self._threshold(), needs_link=False
        )

        edges = edges.with_folded_weights()
        graph = PreparedGraph.of(self, edges, old, model.feature_maps).graph
        new = NewData(feature_tables(self, graph))
        return self._replace_model(model.updated(graph, edges, new))

    def _search_options(self) -> dict[str, Any]:
        if self.verbose:
            announce_compiling()
        return {}
