"""What every estimator of links shares: classifying pairs, scoring, and storage."""

import warnings
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import check_is_fitted

from .._memory import check_memory
from .._storage import StoredEstimator, shallow_copy
from .._validation import check_choice, check_count
from ..exceptions import UnknownNodeWarning
from ..features import NOTHING_NEW, FeatureTable, NewNodes
from ..graph import (
    AlignedLinks,
    EdgeList,
    Graph,
    GraphOwner,
    IdColumn,
    NodeIndex,
    check_edge_list,
    check_ids,
    check_pairs,
    relative,
    show_ids,
    with_scoring_non_links,
)
from ._request import Request

ROLES = ("source", "target")


def check_role(role: str) -> int:
    """0 for "source" and 1 for "target"."""
    check_choice("role", role, ROLES)
    return ROLES.index(role)


def model_of(estimator: "LinkEstimator") -> Any:
    """What a fitted estimator has learnt, for an estimator that builds on it."""
    return estimator._model


def holding(estimator: Any, model: Any) -> Any:
    """A copy of `estimator` that is fitted, and has learnt `model`."""
    twin = shallow_copy(estimator)
    twin._publish(model)
    return twin


class LinkEstimator(GraphOwner, ClassifierMixin, StoredEstimator):
    """Base of the estimators that take edge lists.

    A subclass keeps what it learnt in ``_model``. That has a ``graph``, its
    ``feature_maps``, and the methods ``h``, ``log_odds`` and ``pairwise``.
    """

    _shared_parameters: ClassVar[tuple[str, ...]] = ("node_features", "target_features")
    _rebuilt: ClassVar[tuple[str, ...]] = (
        *("nodes_", "target_nodes_", "adjacency_", "graph_type_"),
        *("classes_", "n_features_in_"),
    )
    _model: Any
    handle_unknown: str

    def similarity(
        self, X: Any, *, node_features: Any = None, target_features: Any = None
    ) -> NDArray[np.float64]:
        """The similarity h of each pair.

        With ``loss="poisson"``, exp(h) estimates the pair's count. In a
        ``LinkPredictor``, h is the log-odds with links as frequent as non-links. The
        arguments are those of :meth:`decision_function`.
        """
        pairs, new = self._check_query(X, node_features, target_features)
        return self._model.h(pairs, new)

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
        new = self._new_nodes(node_features, target_features)
        return self._model.pairwise(*self._check_grid(sources, targets, new), new)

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
        pairs, new = self._check_query(X, node_features, target_features)
        return self._model.log_odds(pairs, new)

    def predict_proba(
        self, X: Any, *, node_features: Any = None, target_features: Any = None
    ) -> NDArray[np.float64]:
        """The probabilities of a non-link and of a link, of shape (n_pairs, 2).

        They are the sigmoid of :meth:`decision_function`, which explains the
        arguments.
        """
        pairs, new = self._check_query(X, node_features, target_features)
        z = self._model.log_odds(pairs, new)
        return np.column_stack([expit(-z), expit(z)])

    def predict(
        self, X: Any, *, node_features: Any = None, target_features: Any = None
    ) -> NDArray[np.int64]:
        """1 for each pair that is more likely a link than not, and 0 for the others.

        This is the sign of :meth:`decision_function`, which explains the arguments.
        """
        pairs, new = self._check_query(X, node_features, target_features)
        z = self._model.log_odds(pairs, new)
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
        edges = graph.oriented(check_edge_list(X, y, sample_weight))
        AlignedLinks.of(graph, edges).warn(3)
        if edges.is_link.all():
            edges = with_scoring_non_links(graph, edges)
        scores = self._model.log_odds(edges, NOTHING_NEW)
        weight = None if edges.sample_weight is None else relative(edges.sample_weight)
        return float(roc_auc_score(edges.is_link, scores, sample_weight=weight))

    def recommend(
        self,
        nodes: Any,
        k: int = 10,
        *,
        role: str = "source",
        candidates: Any = None,
        node_features: Any = None,
    ) -> pd.DataFrame:
        """The `k` best nodes that each node is not yet linked to.

        An embedding's search is exact. A ``LinkPredictor`` scores a shortlist (see its
        `n_candidates`), and leaves out known non-links.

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
            Training links and the node itself are left out.
        """
        request = self._check_request(nodes, k, role, candidates, node_features)
        return self._recommend(request, k)

    def _recommend(self, request: Request, k: int) -> pd.DataFrame:
        raise NotImplementedError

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

    def _new_nodes(
        self, node_features: Any, target_features: Any = None, role: int = 0
    ) -> NewNodes:
        """`node_features` are for the side `role`, if the graph has two."""
        bipartite = self._graph().bipartite
        if target_features is not None and not bipartite:
            raise ValueError("target_features is for graph_type='bipartite'.")
        tables: list[FeatureTable | None] = [None, None]
        for side, name, features in (
            (role, "node_features", node_features),
            (1, "target_features", target_features),
        ):
            if features is not None and self._model.feature_maps[side] is None:
                raise ValueError(
                    f"{name} was given, but the model was fitted without features for "
                    f"its {ROLES[side]} nodes. Refit with features."
                )
            tables[side] = FeatureTable.check(features, name) or tables[side]
        return NewNodes((tables[0], tables[1]) if bipartite else (tables[role],) * 2)

    def _check_query(
        self, X: Any, node_features: Any, target_features: Any
    ) -> tuple[EdgeList, NewNodes]:
        new = self._new_nodes(node_features, target_features)
        pairs = self._graph().oriented(check_pairs(X))
        self._handle_unknown({0: pairs.source, 1: pairs.target}, new)
        return pairs, new

    def _check_grid(
        self, sources: Any, targets: Any, new: NewNodes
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
        self._handle_unknown(dict(enumerate(columns)), new)
        return columns[0], columns[1]

    def _unknown(self, role: int, column: IdColumn, new: NewNodes) -> NDArray[Any]:
        ids = column.uniques[self._graph().nodes[role].find(column.uniques) < 0]
        return ids[~new.described(role, ids)]

    def _handle_unknown(self, columns: dict[int, IdColumn], new: NewNodes) -> None:
        check_choice("handle_unknown", self.handle_unknown, ("warn", "ignore", "error"))
        if self.handle_unknown == "ignore":
            return
        unknown = NodeIndex.of(*(self._unknown(r, c, new) for r, c in columns.items()))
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
        self, nodes: Any, role: int, new: NewNodes, name: str = "nodes"
    ) -> IdColumn:
        """Check ids that the model must know."""
        column = check_ids(nodes, name)
        unknown = self._unknown(role, column, new)
        if len(unknown):
            graph = self._graph()
            side = f"{ROLES[role]} " if graph.bipartite else ""
            hint, table = "", new.features[role]
            if table is not None:
                hint = f" {table.name} has no row for them. {table.hint()}"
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
        new = self._new_nodes(node_features, role=side)
        ids = self._check_nodes(nodes, side, new).values()
        offered = graph.nodes[1 - side]
        if candidates is not None:
            offered = NodeIndex.of(
                self._check_nodes(candidates, 1 - side, new, "candidates").uniques
            )
        return Request(side, ids, offered, new)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.target_tags.required = False
        tags.classifier_tags.multi_class = False
        return tags
