"""What every estimator of links shares: classifying pairs, scoring, and storage."""

import warnings
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import check_is_fitted

from .._memory import check_memory
from .._storage import StoredEstimator
from .._validation import check_choice, check_count
from ..exceptions import UnknownNodeWarning
from ..graph._edge_list import EdgeList, check_edge_list, check_pairs
from ..graph._graph import Graph
from ..graph._ids import IdColumn, NodeIndex, check_ids, show_ids
from ..graph._scoring import (
    count_leaks,
    leak_warning,
    warn_of_other_type,
    with_scoring_non_links,
)
from ._features import FeatureTable
from ._recommend import Request

#: The features of nodes that arrive after fitting, for the source and target sides.
LateFeatures = tuple[FeatureTable | None, FeatureTable | None]

ROLES = ("source", "target")


def check_role(role: str) -> int:
    """0 for "source" and 1 for "target"."""
    check_choice("role", role, ROLES)
    return ROLES.index(role)


class LinkEstimator(ClassifierMixin, StoredEstimator):
    """Base of the estimators that take edge lists.

    A subclass keeps what it learnt in ``_model``, which has a ``graph`` and
    ``feature_maps``, and writes the three methods that follow.
    """

    _shared_parameters = ("node_features", "target_features")
    _rebuilt: ClassVar[tuple[str, ...]] = (
        *("nodes_", "target_nodes_", "adjacency_", "graph_type_"),
        *("classes_", "n_features_in_"),
    )
    _model: Any
    handle_unknown: str

    def _log_odds(self, pairs: EdgeList, late: LateFeatures) -> NDArray[np.float64]:
        raise NotImplementedError

    def _similarity(self, pairs: EdgeList, late: LateFeatures) -> NDArray[np.float64]:
        raise NotImplementedError

    def _pairwise(
        self, sources: IdColumn, targets: IdColumn, late: LateFeatures
    ) -> NDArray[np.float64]:
        raise NotImplementedError

    def similarity(
        self, X: Any, *, node_features: Any = None, target_features: Any = None
    ) -> NDArray[np.float64]:
        """The similarity h of each pair.

        With ``loss="poisson"``, exp(h) estimates the pair's count. In a
        ``LinkPredictor``, h is the log-odds with links as frequent as non-links. The
        arguments are those of :meth:`decision_function`.
        """
        pairs, late = self._check_query(X, node_features, target_features)
        return self._similarity(pairs, late)

    def pairwise_similarity(
        self,
        sources: Any,
        targets: Any = None,
        *,
        node_features: Any = None,
        target_features: Any = None,
    ) -> NDArray[np.float64]:
        """The similarity h of every source with every target.

        Parameters
        ----------
        sources : array-like of shape (n_sources,)
            Node ids.
        targets : array-like of shape (n_targets,), default=None
            Node ids; by default, `target_nodes_`.
        node_features, target_features : array-like, default=None
            As in :meth:`decision_function`.

        Returns
        -------
        ndarray of shape (n_sources, n_targets)
            The similarities.
        """
        late = self._late_features(node_features, target_features)
        return self._pairwise(*self._check_grid(sources, targets, late), late)

    def decision_function(
        self, X: Any, *, node_features: Any = None, target_features: Any = None
    ) -> NDArray[np.float64]:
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

        Returns
        -------
        ndarray of shape (n_pairs,)
            The log-odds.
        """
        return self._log_odds(*self._check_query(X, node_features, target_features))

    def predict_proba(
        self, X: Any, *, node_features: Any = None, target_features: Any = None
    ) -> NDArray[np.float64]:
        """The probabilities of a non-link and of a link, of shape (n_pairs, 2).

        They are the sigmoid of :meth:`decision_function`, which explains the
        arguments.
        """
        z = self._log_odds(*self._check_query(X, node_features, target_features))
        return np.column_stack([expit(-z), expit(z)])

    def predict(
        self, X: Any, *, node_features: Any = None, target_features: Any = None
    ) -> NDArray[np.int64]:
        """1 for each pair that is more likely a link than not, and 0 for the others.

        This is the sign of :meth:`decision_function`, which explains the arguments.
        """
        z = self._log_odds(*self._check_query(X, node_features, target_features))
        return (z > 0).astype(np.int64)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The ROC-AUC of links against non-links.

        Unless `y` has both, each link is paired with a sampled non-link that keeps
        one of its ends. The draw depends on no parameter, so all candidates of a
        search meet the same non-links.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
            Pairs of node ids.
        y : array-like of shape (n_pairs,), default=None
            1 for a link and 0 for a non-link. By default, all pairs are links.
        sample_weight : array-like of shape (n_pairs,), default=None
            The weight of each pair, and of the non-link sampled for it.

        Returns
        -------
        float
            The area under the ROC curve.

        Warns
        -----
        LeakageWarning
            If some of the links were trained on, unless `X` is the training input.
        """
        graph = self._graph()
        edges = check_edge_list(X, y, sample_weight)
        graph.check_columns(edges)
        warn_of_other_type(graph.sources, edges.source)
        if n_leaks := count_leaks(graph, edges):
            warnings.warn(leak_warning(n_leaks, edges.is_link.sum()), stacklevel=2)
        if edges.is_link.all():
            edges = with_scoring_non_links(graph, edges)
        scores = self._log_odds(edges, (None, None))
        return float(
            roc_auc_score(edges.is_link, scores, sample_weight=edges.sample_weight)
        )

    def _graph(self) -> Graph:
        check_is_fitted(self)
        graph: Graph = self._model.graph
        return graph

    def _publish(self, model: Any) -> None:
        """Become fitted, all at once."""
        graph = model.graph
        self.nodes_ = graph.sources.ids
        self.target_nodes_ = graph.targets.ids
        self.adjacency_ = graph.adjacency
        self.graph_type_ = graph.graph_type
        self.classes_ = np.array([0, 1])
        self.n_features_in_ = 2
        self._model = model

    def _late_features(
        self, node_features: Any, target_features: Any = None
    ) -> LateFeatures:
        if not self._graph().bipartite:
            if target_features is not None:
                raise ValueError("target_features is for graph_type='bipartite'.")
            table = self._late_table(0, node_features, "node_features")
            return table, table
        return (
            self._late_table(0, node_features, "node_features"),
            self._late_table(1, target_features, "target_features"),
        )

    def _late_table(self, role: int, features: Any, name: str) -> FeatureTable | None:
        if features is not None and self._model.feature_maps[role] is None:
            raise ValueError(
                f"{name} was given, but the model was fitted without features for its "
                f"{ROLES[role]} nodes. Refit with features."
            )
        return FeatureTable.check(features, name)

    def _check_query(
        self, X: Any, node_features: Any, target_features: Any
    ) -> tuple[EdgeList, LateFeatures]:
        late = self._late_features(node_features, target_features)
        pairs = check_pairs(X)
        self._graph().check_columns(pairs)
        self._handle_unknown({0: pairs.source, 1: pairs.target}, late)
        return pairs, late

    def _check_grid(
        self, sources: Any, targets: Any, late: LateFeatures
    ) -> tuple[IdColumn, IdColumn]:
        targets = self.target_nodes_ if targets is None else targets
        # Rankings ask for all nodes again and again, and these need no check.
        columns = [
            IdColumn.of_distinct(ids) if ids is nodes.ids else check_ids(ids, name)
            for ids, nodes, name in zip(
                (sources, targets),
                self._graph().nodes,
                ("sources", "targets"),
                strict=True,
            )
        ]
        shape = len(columns[0]), len(columns[1])
        check_memory(
            8 * shape[0] * shape[1],
            f"A matrix of shape {shape}",
            "Use recommend, or fewer nodes at a time.",
        )
        self._handle_unknown(dict(enumerate(columns)), late)
        return columns[0], columns[1]

    def _unknown(
        self, role: int, column: IdColumn, late: FeatureTable | None
    ) -> NDArray[Any]:
        ids = column.uniques[self._graph().nodes[role].find(column.uniques) < 0]
        return ids if late is None else ids[late.index.find(ids) < 0]

    def _handle_unknown(self, columns: dict[int, IdColumn], late: LateFeatures) -> None:
        check_choice("handle_unknown", self.handle_unknown, ("warn", "ignore", "error"))
        if self.handle_unknown == "ignore":
            return
        unknown = NodeIndex.of(
            *(self._unknown(r, c, late[r]) for r, c in columns.items())
        )
        if not len(unknown):
            return
        shown = show_ids(unknown.ids)
        message = f"The model has neither links nor features for the nodes {shown}"
        if self.handle_unknown == "error":
            raise ValueError(f"{message}, and handle_unknown='error'.")
        advice = self._graph().sources.type_mismatch(unknown.ids) or (
            "Set handle_unknown='ignore' if that is expected, as in cross-validation."
        )
        warnings.warn(
            f"{message}; they are scored as typical nodes without links. {advice}",
            UnknownNodeWarning,
            stacklevel=4,
        )

    def _check_nodes(
        self, nodes: Any, role: int, late: FeatureTable | None, name: str = "nodes"
    ) -> IdColumn:
        """Check ids that the model must know."""
        column = check_ids(nodes, name)
        unknown = self._unknown(role, column, late)
        if len(unknown):
            graph = self._graph()
            side = f"{ROLES[role]} " if graph.bipartite else ""
            hint = (
                ""
                if late is None
                else f" {late.name} has no row for them. {late.hint()}"
            )
            if name == "nodes" and (graph.nodes[1 - role].find(unknown) >= 0).all():
                hint = f" For the other side's, pass role={ROLES[1 - role]!r}."
            raise ValueError(
                f"The model has neither links nor features for the {side}nodes "
                f"{show_ids(unknown)}. Its own ids look like "
                f"{show_ids(graph.nodes[role].ids[:2])}.{hint}"
            )
        return column

    def _check_request(
        self, nodes: Any, k: int, role: str, candidates: Any, node_features: Any
    ) -> Request:
        graph, side = self._graph(), check_role(role)
        check_count("k", k)
        own = self._late_table(side, node_features, "node_features")
        other = None if graph.bipartite else own
        ids = self._check_nodes(nodes, side, own).values()
        offered = graph.nodes[1 - side]
        if candidates is not None:
            offered = NodeIndex.of(
                self._check_nodes(candidates, 1 - side, other, "candidates").uniques
            )
        return Request(side, ids, offered, (other, own) if side else (own, other))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.target_tags.required = False
        tags.classifier_tags.multi_class = False
        return tags
