"""A fitted estimator and test links, scored through its public methods."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._validation import check_choice
from ..graph import (
    AlignedLinks,
    NonLinkSampler,
    PairSet,
    Rows,
    adjacency_matrix,
    check_edge_list,
    check_pairs,
    graph_of,
    pair_keys,
    split_keys,
)
from ..persistence import shallow_copy
from ._ranking import Ranking
from ._ranks import Ranks

RANKED_ROLES = ("auto", "source", "target", "both")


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
        self,
        estimator: Any,
        X: Any,
        y: Any,
        known_links: Any,
        role: str,
        include_known: bool,
    ) -> None:
        check_choice("role", role, RANKED_ROLES)
        check_choice("include_known", include_known, (True, False))
        self.include_known = include_known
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
        self.nodes, self.unseen = test.nodes, test.unseen
        self.links = self._distinct(*test.links)
        if graph.events is not None and not include_known:
            is_new = ~graph.link_set.contains(*self.links)
            if not is_new.any():
                raise ValueError(
                    "X has only repeats. To rank those, pass include_known=True."
                )
            self.links = self.links[0][is_new], self.links[1][is_new]
        self.non_links = self._distinct(*(end[~edges.is_link] for end in test.rows))
        # A node split holds out only pairs with an unseen end. Others would be unfair
        # negatives: the model has been taught that they are no links.
        self.node_split = bool(
            (self.unseen[0][self.links[0]] | self.unseen[1][self.links[1]]).all()
        )
        self.only_unseen = self.node_split and role == "auto"
        if role == "auto":
            role = "both" if self.symmetric or self.node_split else "source"
        self.role = role
        self.graph, self.untrained = (
            graph,
            PairSet.of(*self.links, symmetric=self.symmetric),
        )
        for pairs in (graph.oriented(check_pairs(X)) for X in given[1:]):
            left, right = self.nodes
            source, target = left.rows(pairs.source), right.rows(pairs.target)
            inside = (source >= 0) & (target >= 0)
            self.untrained = self.untrained.union(source[inside], target[inside])
        self._tops: dict[int, Ranks] = {}

    def _distinct(self, source: Rows, target: Rows) -> tuple[Rows, Rows]:
        is_first = ~pd.Index(
            pair_keys(source, target, symmetric=self.symmetric)
        ).duplicated()
        return source[is_first], target[is_first]

    @cached_property
    def ranks(self) -> Ranks:
        """Rank each link among the non-links of its source, its target, or both."""
        return Ranks.join([r.full(np.arange(len(r.own))) for r in self._rankings])

    def top(self, k: int) -> Ranks:
        """Ranks that are exact in the top `k`, from suggestions if that will do."""
        if "ranks" in vars(self) or not hasattr(self.model, "recommend"):
            return self.ranks
        if k not in self._tops:
            found = []
            for ranking in self._rankings:
                own, other = self.graph.nodes[:: 1 - 2 * ranking.role]
                is_known = own.find(ranking.own) >= 0
                known, near = (
                    np.flatnonzero(is_known),
                    ranking.of_unknown(np.flatnonzero(~is_known)),
                )
                # The model does not suggest a link that it was trained on.
                if (
                    self.include_known
                    or not self.graph.link_set.contains(*self.links).any()
                ):
                    near |= ranking.near_top(known, k, ranking.other.ids[len(other) :])
                rest = np.setdiff1d(np.arange(len(ranking.own)), list(near))
                found.append(near | ranking.full(rest))
            self._tops[k] = Ranks.join(found)
        return self._tops[k]

    def counts(self) -> dict[str, int]:
        """How many nodes have a link to rank, and how many of those are left out."""
        n_ranked = sum(len(ranking.own) for ranking in self._rankings)
        return {"n_nodes": n_ranked, "n_nodes_left_out": self._n_queries - n_ranked}

    @cached_property
    def _rankings(self) -> list[Ranking]:
        merged = self.symmetric and self.role == "both"
        roles = {"source": [0], "target": [1], "both": [0] if merged else [0, 1]}
        rankings = [self._ranking(role, merged) for role in roles[self.role]]
        self._n_queries = sum(len(ranking.own) for ranking in rankings)
        rankings = [r[np.diff(r.excluded.indptr) < len(r.other)] for r in rankings]
        if any(ranking.n_trained.any() for ranking in rankings):
            rankings = [ranking[ranking.n_trained > 0] for ranking in rankings]
        return rankings

    def _ranking(self, role: int, merged: bool) -> Ranking:
        own, other = self.nodes[:: 1 - 2 * role]
        ends = self.links[:: 1 - 2 * role]
        queries = np.unique(np.concatenate(ends) if merged else ends[0])
        queries = queries[self.unseen[role][queries]] if self.only_unseen else queries

        def rows_of(pairs: tuple[Rows, ...], symmetric: bool) -> sparse.csr_array:
            shape = len(own), len(other)
            return adjacency_matrix(pairs[0], pairs[1], shape, symmetric=symmetric)[
                queries
            ]

        untrained = rows_of(
            split_keys(self.untrained.keys)[:: 1 - 2 * role], self.symmetric
        )
        trained, non_links = (
            table[role][queries[queries < self.graph.shape[role]]].astype(bool)
            for table in (self.graph.neighbors, self.graph.non_neighbors)
        )
        trained.resize(untrained.shape)
        non_links.resize(untrained.shape)
        excluded = untrained + (
            non_links if self.include_known else trained + non_links
        )
        if not self.bipartite:
            excluded = excluded + adjacency_matrix(
                np.arange(len(queries)), queries, excluded.shape, symmetric=False
            )
        return Ranking(
            self.model,
            role,
            own.ids[queries],
            other,
            rows_of(ends, merged),
            excluded,
            np.diff(trained.indptr),
            np.diff(untrained.indptr),
            self.include_known,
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
        known = self.untrained
        if not self.include_known:
            known = self.graph.link_set.merged(known)
        sampler = NonLinkSampler(known, self.bipartite, np.random.default_rng(0))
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
