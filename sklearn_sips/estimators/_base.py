"""What every estimator of links shares: classifying pairs, scoring, and storage."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED

from ..graph import (
    NO_DISLIKES,
    AlignedLinks,
    EdgeList,
    NodeIndex,
    check_edge_list,
    relative,
    with_scoring_non_links,
)
from ..serving import LinkModel, NewData, Request
from ..utils._records import shallow_copy
from ..utils._typing import Floats, Ids, NodeFeatures, Table
from ._fair import FairTest
from ._forgetting import Forgetting
from ._queries import check_role
from ._shared_data import SharedData
from ._suggestions import Suggestions
from ._suspicious import SuspiciousLinks

_NEW_DATA = "node_features", "target_features", "links"


class LinkEstimator(
    Suggestions, SuspiciousLinks, Forgetting, ClassifierMixin, SharedData
):
    """Base of the estimators that take edge lists.

    A subclass keeps what it has learnt in ``_model``, which is a `LinkModel`.
    """

    # These describe nodes and not rows, so a meta-estimator must not split them.
    __metadata_request__score = dict.fromkeys(_NEW_DATA, UNUSED)

    _shared_parameters: ClassVar[tuple[str, ...]] = ("node_features", "target_features")
    _rebuilt: ClassVar[tuple[str, ...]] = (
        *("nodes_", "target_nodes_", "graph_type_"),
        *("half_life_", "classes_", "n_features_in_"),
    )

    def similarity(
        self,
        X: Table,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> Floats:
        """The similarity h of each pair.

        With ``loss="poisson"``, exp(h) estimates the pair's count. In a
        ``LinkPredictor``, h is the log-odds with links as frequent as non-links. The
        arguments are those of :meth:`decision_function`.
        """
        self = self._snapshot()
        pairs, new = self._check_query(X, node_features, target_features, links)
        return self._model.h(pairs, new)

    def pairwise_similarity(
        self,
        sources: Ids,
        targets: Ids | None = None,
        *,
        relation: Ids | None = None,
        role: str = "source",
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> Floats:
        """The similarity h of every source with every target.

        Parameters
        ----------
        sources : array-like of shape (n_sources,)
            Node ids.
        targets : array-like of shape (n_targets,), default=None
            Node ids; by default, `target_nodes_`.
        relation : str or int, default=None
            With typed links, the relation.
        role : {"source", "target"}, default="source"
            With typed links, the end that ranks the other, as in :meth:`recommend`.
        node_features, target_features, links : array-like, default=None
            As in :meth:`decision_function`.

        Returns
        -------
        ndarray of shape (n_sources, n_targets)
            The similarities.
        """
        self = self._snapshot()
        new = self._new_data(node_features, target_features, links)
        side, grid = check_role(role), self._check_grid(sources, targets, new)
        place = self._check_relation(relation)
        side = side if self._graph().typed else 0
        own, others = grid[:: 1 - 2 * side]
        matrix = self._model.pairwise(
            Request(side, own.values(), NodeIndex(others.uniques), new, relation=place)
        )
        if len(others) > len(others.uniques) or (np.diff(others.codes) < 0).any():
            matrix = matrix[:, others.codes]
        return matrix.T if side else matrix

    def decision_function(
        self,
        X: Table,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> Floats:
        """The log-odds that each pair is a link.

        They hold for pairs that the model has not seen, with links as frequent as
        in the training ``y``, or half of all pairs without one.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
            Pairs of node ids. A weight column is ignored.
        node_features, target_features : array-like, default=None
            The features of nodes that arrived after fitting, in the form of the
            parameters of these names. Nodes in the model keep their vectors.
        links : array-like of shape (n_links, 2) or (n_links, 3), default=None
            Links that arrived after fitting, of new or old nodes. They are used for
            this call, and the model does not change. See :ref:`serving`.

        Returns
        -------
        ndarray of shape (n_pairs,)
            The log-odds.
        """
        self = self._snapshot()
        pairs, new = self._check_query(X, node_features, target_features, links)
        return self._log_odds(pairs, new)

    def predict_proba(
        self,
        X: Table,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> Floats:
        """The probabilities of a non-link and of a link, of shape (n_pairs, 2).

        They are the sigmoid of :meth:`decision_function`, which explains the
        arguments.
        """
        self = self._snapshot()
        pairs, new = self._check_query(X, node_features, target_features, links)
        z = self._log_odds(pairs, new)
        return np.column_stack([expit(-z), expit(z)])

    def predict(
        self,
        X: Table,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> NDArray[np.int64]:
        """1 for each pair that is more likely a link than not, and 0 for the others.

        This is the sign of :meth:`decision_function`, which explains the arguments.
        """
        self = self._snapshot()
        pairs, new = self._check_query(X, node_features, target_features, links)
        z = self._log_odds(pairs, new)
        return (z > 0).astype(np.int64)

    def _log_odds(self, pairs: EdgeList, new: NewData) -> Floats:
        z, graph = self._model.log_odds(pairs, new), self._graph()
        if not graph.caps_unknown_pairs:
            return z
        source, target = (
            self._knows(new, role, end.uniques)[end.codes]
            for role, end in enumerate((pairs.source, pairs.target))
        )
        return np.where(source | target, z, z.clip(max=logit(self._model.prior)))

    def score(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> float:
        """The ROC-AUC of links against non-links.

        Unless `y` has both, each link is paired with a sampled non-link that keeps
        one of its ends. The draw depends on no parameter, so all candidates of a
        search meet the same non-links.

        Pairs that were trained on are left out, unless `X` is the training input, and
        so are those with an end of which nothing is known. For a model of a log, rows
        without a time are later events. See :ref:`fair_pairs`.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
            Pairs of node ids.
        y : array-like of shape (n_pairs,), default=None
            1 for a link and 0 for a non-link. By default, all pairs are links.
        sample_weight : array-like of shape (n_pairs,), default=None
            The weight of each pair, and of the non-link sampled for it.
        node_features, target_features, links : array-like, default=None
            As in :meth:`decision_function`.

        Returns
        -------
        float
            The area under the ROC curve.
        """
        given, graph = self._snapshot(), self._graph()
        new = given._new_data(node_features, target_features, links)
        edges = graph.oriented(check_edge_list(X, y, sample_weight, self._threshold()))
        edges = edges.without_dislikes()
        test = AlignedLinks.of(given._model.merged().graph, edges)
        fair = FairTest.of(
            given, test, edges, partial(given._knows, new), may_add_links=links is None
        )
        if fair.estimator is not given or fair.links is not None:
            links = links if fair.links is None else fair.links
            new = fair.estimator._new_data(node_features, target_features, links)
        self, graph = fair.estimator, fair.estimator._model.merged().graph
        if edges.is_link[fair.kept].all():
            is_link = edges.is_link
            edges = with_scoring_non_links(graph, edges[is_link], fair.kept[is_link])
        else:
            edges = edges[fair.kept]
        if edges.relation is None:
            scores = self._model.log_odds(edges, new)
        else:  # A fold may have a relation that training lacks. Its pairs all tie.
            seen = graph.relations.rows(edges.relation) >= 0
            scores = np.zeros(len(edges))
            scores[seen] = self._model.log_odds(edges[seen], new)
        weight = None if edges.sample_weight is None else relative(edges.sample_weight)
        from sklearn.metrics import roc_auc_score

        return float(roc_auc_score(edges.is_link, scores, sample_weight=weight))

    @property
    def adjacency_(self) -> sparse.csr_array:
        # Built on demand: a large graph's would take much of the fit's memory.
        return self._merged_snapshot()._graph().adjacency

    @property
    def dislike_below_(self) -> float | None:
        found = self._graph().dislike_below
        return None if found == NO_DISLIKES else found

    @property
    def relations_(self) -> np.ndarray | None:
        graph = self._graph()
        return graph.relations.ids if graph.typed else None

    def _load(self, state: Any) -> None:
        self._publish(state)

    def _publish(self, model: Any) -> None:
        graph = model.graph
        self.nodes_, self.target_nodes_ = (side.ids for side in model.nodes)
        self.graph_type_ = graph.graph_type
        self.half_life_ = graph.rows.time and graph.rows.time.as_given(graph.half_life)
        self.classes_ = np.array([0, 1])
        self.n_features_in_ = 2
        self._model = model

    def _replace_model(self, model: LinkModel, **attributes: object) -> Self:
        """In one step, so that no request in another thread sees a part of it."""
        (twin := shallow_copy(self, **attributes))._publish(model)
        self.__dict__ = twin.__dict__
        return self

    def _search_device(self, device: object) -> str:
        """A model that was trained on a GPU must still answer where there is none."""
        if str(device) == "cpu":
            return "cpu"
        from ..training import resolve_device

        return str(resolve_device(str(device), or_cpu=True))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.target_tags.required = False
        tags.classifier_tags.multi_class = False
        return tags
