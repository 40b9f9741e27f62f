"""The test links of one relation: who ranks them, and against which candidates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from ..graph import (
    AlignedLinks,
    NonLinkSampler,
    PairSet,
    adjacency_matrix,
    check_ids,
    pair_keys,
    split_keys,
)
from ..serving import ROLES, Rules
from ..utils._typing import Floats, Mask, Rows
from ._ranking import Ranking

# Candidates are of one kind if they hold both ends of under this share of the links.
_TWO_WAY = 0.1


class RelationLinks:
    """One relation's `test` rows, and the `known` links, which are filtered out."""

    def __init__(
        self,
        model: BaseEstimator,
        whole: AlignedLinks,
        name: int | str | None,
        test: AlignedLinks,
        is_link: Mask,
        known: tuple[Rows, Rows] | None,
        options: Any,
        rules: Callable[[int], Rules],
        masks: dict[bytes, Mask],
    ) -> None:
        self.model, self.graph, self.rules = model, (graph := test.graph), rules
        self.symmetric, self.bipartite = graph.symmetric, graph.bipartite
        self.include_known, role = options.include_known, options.role
        self.nodes, self.unseen = test.nodes, whole.unseen
        self.is_typed, self.relation = name is not None, None
        #: What the model's methods are told.
        self.given = {
            key: value
            for key, value in vars(options).items()
            if key in ("links", "candidates", "exclude") and value is not None
        }
        if self.is_typed:
            self.given["relation"] = name
            self.relation = int(
                whole.graph.relations.rows(check_ids(name, "relation"))[0]
            )
        self.links = self._distinct(*test.links)
        if whole.graph.timed and not self.include_known:
            is_new = ~graph.link_set.contains(*self.links)
            self.links = self.links[0][is_new], self.links[1][is_new]
        self.non_links = self._distinct(*(end[~is_link] for end in test.rows))
        is_unseen = self.unseen[0][self.links[0]] | self.unseen[1][self.links[1]]
        self.n_unseen = int((is_unseen | (self.relation == -1)).sum())
        # A node split holds out only pairs with an unseen end. Others would be unfair
        # negatives: the model has been taught that they are no links.
        self.node_split = bool(is_unseen.all()) and not self.is_typed
        self.only_unseen = self.node_split and role == "auto"
        #: As the field does for knowledge graphs, both ends of every link are ranked.
        self.ranks_all = self.is_typed and not self.bipartite
        if role == "auto":
            is_both = self.symmetric or self.node_split or self.ranks_all
            role = "both" if is_both else "source"
        self.role, self.is_auto = role, options.role == "auto"
        self.untrained = PairSet.of(*self.links, symmetric=self.symmetric)
        if known is not None:
            self.untrained = self.untrained.union(*known)
        self._masks = masks
        self._tops: dict[int, list[Any]] = {}

    def _distinct(self, source: Rows, target: Rows) -> tuple[Rows, Rows]:
        is_first = ~pd.Index(
            pair_keys(source, target, symmetric=self.symmetric)
        ).duplicated()
        return source[is_first], target[is_first]

    @cached_property
    def ranks(self) -> list[Any]:
        return [r.full(np.arange(len(r.own))) for r in self.rankings]

    def top(self, k: int) -> list[Any]:
        # A model that scores a shortlist may not serve its best pairs.
        is_exact = "ranks" in vars(self) and not hasattr(self.model, "n_candidates")
        if is_exact or self.is_typed or not hasattr(self.model, "recommend"):
            return self.ranks
        if k not in self._tops:
            found = []
            for ranking in self.rankings:
                is_known = self.graph.nodes[ranking.role].find(ranking.own) >= 0
                known = np.flatnonzero(is_known)
                near = ranking.of_unknown(np.flatnonzero(~is_known))
                # The model does not suggest a link that it was trained on.
                if (
                    self.include_known
                    or not self.graph.link_set.contains(*self.links).any()
                ):
                    near |= ranking.near_top(known, k)
                rest = np.setdiff1d(np.arange(len(ranking.own)), list(near))
                found.append(near | ranking.full(rest))
            self._tops[k] = found
        return self._tops[k]

    @cached_property
    def can_serve(self) -> Mask:
        """For each role and link, whether its other end is among the candidates."""
        found = np.ones((2, len(self.links[0])), bool)
        for role in range(2) if "candidates" in self.given else ():
            if self.role not in (ROLES[role], "both"):
                found[role] = False
                continue
            rules, (own, other) = self.rules(role), self.nodes[:: 1 - 2 * role]
            node, answer = self.links[:: 1 - 2 * role]
            if rules.own is not None:
                listed = rules.own.positions(own.ids, other, self.relation)
                found[role] = PairSet.of(*listed, symmetric=False).contains(
                    node, answer
                )
            elif rules.only is not None:
                found[role] = rules.only.find(other.ids[answer]) >= 0
        return found

    @cached_property
    def _is_asked(self) -> Mask:
        """For each role and link, whether that end ranks it. Candidates that are of one
        kind, such as diseases, cannot answer the question from the other end."""
        served = self.can_serve
        is_one_way = served.all(axis=0).sum() < _TWO_WAY * served.any(axis=0).sum()
        if not (self.is_auto and self.role == "both" and is_one_way):
            return np.ones_like(served)
        asked = served.copy()
        asked[served.sum(axis=1).argmax()] |= ~served.any(axis=0)
        return asked

    @cached_property
    def rankings(self) -> list[Ranking]:
        merged = self.symmetric and self.role == "both"
        roles = {"source": [0], "target": [1], "both": [0] if merged else [0, 1]}
        rankings = [self._ranking(role, merged) for role in roles[self.role]]
        self.n_queries = sum(len(ranking.own) for ranking in rankings)
        rankings = [r[np.diff(r.excluded.indptr) < len(r.other)] for r in rankings]
        if not self.ranks_all and any(ranking.is_trained.any() for ranking in rankings):
            rankings = [ranking[ranking.is_trained] for ranking in rankings]
        return rankings

    def _ranking(self, role: int, merged: bool) -> Ranking:
        own, other = self.nodes[:: 1 - 2 * role]
        ends = np.hstack(
            [
                np.array(self.links[:: 1 - 2 * end])[:, self._is_asked[end]]
                for end in ((0, 1) if merged else (role,))
            ]
        )
        queries = np.unique(ends[0])
        queries = queries[self.unseen[role][queries]] if self.only_unseen else queries

        def rows_of(pairs: tuple[Rows, ...], symmetric: bool) -> sparse.csr_array:
            shape = len(own), len(other)
            return adjacency_matrix(pairs[0], pairs[1], shape, symmetric=symmetric)[
                queries
            ]

        untrained = rows_of(
            split_keys(self.untrained.keys)[:: 1 - 2 * role], self.symmetric
        )
        # On a copy, or each relation would keep matrices with a row for every node.
        graph = replace(self.graph) if self.is_typed else self.graph
        trained, non_links = (
            table[role][queries[queries < graph.shape[role]]].astype(bool)
            for table in (graph.neighbors, graph.barred)
        )
        trained.resize(untrained.shape)
        non_links.resize(untrained.shape)
        excluded = untrained + (
            non_links if self.include_known else trained + non_links
        )
        if not (self.bipartite or self.is_typed):
            excluded = excluded + adjacency_matrix(
                np.arange(len(queries)), queries, excluded.shape, symmetric=False
            )
        rules, ids = self.rules(role), own.ids[queries]
        blocked, allowed = (
            table
            and adjacency_matrix(
                *table.positions(ids, other, self.relation),
                excluded.shape,
                symmetric=False,
            )
            for table in (rules.blocked, rules.own)
        )
        offered = rules.offers(other.ids, self.graph, 1 - role)
        if (
            offered is not None
        ):  # Relations that are offered the same nodes share a mask.
            offered = self._masks.setdefault(offered.tobytes(), offered)
        return Ranking(
            self.model,
            role,
            ids,
            other,
            self.graph.shape[1 - role],
            rows_of(tuple(ends), False),
            excluded,
            ~self.unseen[role][queries]
            if self.is_typed
            else np.diff(trained.indptr) > 0,
            np.diff(untrained.indptr),
            self.include_known,
            self.given if self.relation != -1 else None,
            offered,
            blocked,
            allowed,
        )

    def labelled_scores(self, sample: bool) -> tuple[Mask, Floats]:
        non_links = self._sample_non_links() if sample else self.non_links
        pairs = pd.DataFrame(
            {i: self.nodes[i].ids[np.r_[self.links[i], non_links[i]]] for i in (0, 1)}
        )
        if self.is_typed:
            pairs["relation"] = self.given["relation"]
        links = {key: self.given[key] for key in self.given.keys() & {"links"}}
        scores = (
            np.zeros(len(pairs))
            if self.relation == -1
            else self.model.similarity(pairs, **links)
        )
        return np.arange(len(pairs)) < len(self.links[0]), scores

    def _sample_non_links(self) -> tuple[Rows, Rows]:
        known = self.untrained
        if not self.include_known:
            known = self.graph.link_set.merged(known)
        sampler = NonLinkSampler(known, self.bipartite, np.random.default_rng(0))
        if self.is_typed:  # Each end is one that the relation has.
            own = self.graph.links.source, self.graph.links.target
            pools = [np.unique(np.r_[own[i], self.links[i]]) for i in (0, 1)]
            found = sampler.independent(len(self.links[0]), *pools)
            if not len(found[0]):  # The relation is new, or joins all of its nodes.
                pools = [np.arange(len(nodes)) for nodes in self.nodes]
                found = sampler.independent(len(self.links[0]), *pools)
            return found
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
