"""A fitted estimator and test links, scored through its public methods."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._storage import shallow_copy
from .._validation import check_choice
from ..graph import (
    AlignedLinks,
    NonLinkSampler,
    Rows,
    adjacency_matrix,
    check_edge_list,
    check_pairs,
    graph_of,
    split_keys,
)
from ._ranks import Ranks

RANKED_ROLES = ("auto", "source", "target", "both")
# The scores asked for at once: 32 MB.
_CHUNK = 2**22


def _unwrap(estimator: Any, lists: list[Any]) -> tuple[Any, list[Any]]:
    """The link estimator inside searches and Pipelines, and the input it would get."""
    while not hasattr(estimator, "pairwise_similarity"):
        if isinstance(estimator, Pipeline):
            if len(estimator) > 1:
                lists = [estimator[:-1].transform(X) for X in lists]
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            raise TypeError(
                "Ranking needs a fitted embedding or LinkPredictor, alone, at the end "
                f"of a Pipeline or in a search; got {type(estimator).__name__}. Score "
                "other classifiers on labelled pairs, with scoring='roc_auc'."
            )
    check_is_fitted(estimator)
    # Folds make unknown nodes, so they are no cause for a warning here.
    if getattr(estimator, "handle_unknown", "ignore") != "ignore":
        estimator = shallow_copy(estimator, handle_unknown="ignore")
    return estimator, lists


class Evaluation:
    """Test links among the estimator's nodes and their own, with all known links."""

    def __init__(
        self, estimator: Any, X: Any, y: Any, known_links: Any, role: str
    ) -> None:
        check_choice("role", role, RANKED_ROLES)
        model, given = _unwrap(
            estimator, [X] if known_links is None else [X, known_links]
        )
        self.model, graph = model, graph_of(model)
        self.symmetric, self.bipartite = graph.symmetric, graph.bipartite
        edges = check_edge_list(given[0], y)
        test = AlignedLinks.of(graph, edges)
        test.warn(4, ranking=True)
        if not test.is_ranked.any():
            raise ValueError("There are no links to rank: X has only self-loops.")
        self.nodes, self.links, self.unseen = test.nodes, test.links, test.unseen
        self.non_links = test.rows[0][~edges.is_link], test.rows[1][~edges.is_link]
        # A node split holds out only pairs with an unseen end. Others would be unfair
        # rivals: the model has been taught that they are no links.
        self.node_split = bool(
            (self.unseen[0][self.links[0]] | self.unseen[1][self.links[1]]).all()
        )
        self.only_unseen = self.node_split and role == "auto"
        if role == "auto":
            role = "both" if self.symmetric or self.node_split else "source"
        self.role = role
        self.known = graph.link_set.union(*self.links)
        for pairs in (graph.oriented(check_pairs(X)) for X in given[1:]):
            left, right = self.nodes
            source, target = left.rows(pairs.source), right.rows(pairs.target)
            inside = (source >= 0) & (target >= 0)
            self.known = self.known.union(source[inside], target[inside])

    @cached_property
    def ranks(self) -> Ranks:
        """Rank each link among the non-links of its source, its target, or both."""
        shape = len(self.nodes[0]), len(self.nodes[1])
        merged = self.symmetric and self.role == "both"
        tested = adjacency_matrix(*self.links, shape, symmetric=merged)
        barred = adjacency_matrix(
            *split_keys(self.known.keys), shape, symmetric=self.symmetric
        )
        if not self.bipartite:
            barred = barred + sparse.eye_array(shape[0], dtype=bool, format="csr")
        queries: list[NDArray[Any]] = []
        if self.role != "target":
            queries += self._rank(0, tested, barred)
        if self.role != "source" and not merged:
            queries += self._rank(1, tested.T.tocsr(), barred.T.tocsr())
        if not queries:
            raise ValueError(
                "There is nothing to rank against: the nodes have no non-links."
            )
        query = np.repeat(np.arange(len(queries)), [q.shape[1] for q in queries])
        return Ranks(query, *np.concatenate(queries, axis=1))

    def _rank(
        self, role: int, tested: sparse.csr_array, barred: sparse.csr_array
    ) -> Iterator[NDArray[Any]]:
        own, other = self.nodes[role].ids, self.nodes[1 - role].ids
        n_non_links = len(other) - np.diff(barred.indptr)
        asks = (np.diff(tested.indptr) > 0) & (n_non_links > 0)
        nodes = np.flatnonzero(asks & self.unseen[role] if self.only_unseen else asks)
        step = max(1, _CHUNK // len(other))
        for start in range(0, len(nodes), step):
            chunk = nodes[start : start + step]
            if role:
                matrix = self.model.pairwise_similarity(other, own[chunk]).T
            else:
                matrix = self.model.pairwise_similarity(own[chunk], other)
            for node, scores in zip(chunk, matrix, strict=True):
                links = scores[
                    tested.indices[tested.indptr[node] : tested.indptr[node + 1]]
                ]
                scores[
                    barred.indices[barred.indptr[node] : barred.indptr[node + 1]]
                ] = -np.inf
                yield np.vstack(
                    [np.full(len(links), n_non_links[node]), Ranks.count(links, scores)]
                )

    @cached_property
    def labelled_scores(self) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Labels and scores of the links, and of given or uniform non-links."""
        non_links: tuple[Rows, Rows] = self.non_links
        if not len(non_links[0]):
            non_links = self._sample_non_links()
        if not len(non_links[0]):
            raise ValueError(
                "There is nothing to rank against: the graph has no non-links."
            )
        pairs = pd.DataFrame(
            {i: self.nodes[i].ids[np.r_[self.links[i], non_links[i]]] for i in (0, 1)}
        )
        return np.arange(len(pairs)) < len(self.links[0]), self.model.similarity(pairs)

    def _sample_non_links(self) -> tuple[Rows, Rows]:
        sampler = NonLinkSampler(self.known, self.bipartite, np.random.default_rng(0))
        # Nodes that only a feature table has would make the task depend on the model.
        left, right = self.unseen
        named = [~left, ~right] if self.bipartite else [~left] * 2
        named[0][self.links[0]] = named[1][self.links[1]] = True
        if self.node_split:
            kinds = np.column_stack([left[self.links[0]], right[self.links[1]]])
            if self.symmetric:
                kinds.sort(axis=1)
            drawn = [
                sampler.independent(
                    n,
                    np.flatnonzero(named[0] & (left == a)),
                    np.flatnonzero(named[1] & (right == b)),
                )
                for (a, b), n in zip(
                    *np.unique(kinds, axis=0, return_counts=True), strict=True
                )
            ]
            source, target = np.hstack(drawn)
            if len(source):
                return source, target
        return sampler.independent(len(self.links[0]), *map(np.flatnonzero, named))
