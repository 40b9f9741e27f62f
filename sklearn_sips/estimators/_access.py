"""How the metrics and the command reach what an estimator has learnt."""

from typing import TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from ..graph import Graph, LinkTable, NodeIndex
from ..serving import LinkModel
from ..utils._records import shallow_copy
from ..utils._typing import Table, Threshold
from ._base import LinkEstimator

E = TypeVar("E", bound=LinkEstimator)


def model_of(estimator: LinkEstimator) -> LinkModel:
    return estimator._merged_snapshot()._model


def merge_pending(estimator: LinkEstimator) -> None:
    """Merge any pending links into its graph, for good."""
    estimator._replace_model(model_of(estimator))


def graph_of(estimator: BaseEstimator) -> Graph:
    """The training graph of one of our estimators, or of one with their attributes."""
    if isinstance(estimator, LinkEstimator):
        return model_of(estimator).graph
    nodes = NodeIndex(estimator.nodes_), NodeIndex(estimator.target_nodes_)
    graph_type = estimator.graph_type_
    links = LinkTable.of(*estimator.adjacency_.nonzero()).merged(
        graph_type == "undirected"
    )
    listed = np.ones(len(nodes[0]), bool), np.ones(len(nodes[1]), bool)
    return Graph(graph_type, nodes[0], nodes[graph_type == "bipartite"], links, listed)


def with_links(estimator: E, links: Table) -> E:
    """A copy of a model of typed links, which has taken these in."""
    (twin := estimator._snapshot())._new_data(None, links=links)
    return twin


def for_lists_of(estimator: E, k: int) -> E:
    """A copy whose shortlists are those of ``recommend(k=k)``, whatever it is asked."""
    return shallow_copy(estimator, _list_length=k)


def threshold_of(estimator: BaseEstimator) -> Threshold:
    """The rating under which it reads a row as a dislike."""
    return estimator._threshold() if isinstance(estimator, LinkEstimator) else "auto"
