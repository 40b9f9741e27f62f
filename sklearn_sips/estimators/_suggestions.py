"""The methods that suggest: links for nodes, the best links, similar nodes, reasons."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..exceptions import UnknownNodeWarning
from ..graph import STATED_TYPE, Labels, NodeIndex, check_ids
from ..serving import (
    ROLES,
    Job,
    NewData,
    ProbabilityCalibrator,
    Request,
    Rules,
    best_links,
    best_rows,
    check_id_type,
    connectors,
    excluded_ids,
    most_similar,
    serve,
    typed_paths,
)
from ..utils._typing import Ids, NodeFeatures, NodeLabels, Rule, Table
from ..utils._validation import check_choice, check_count
from ._queries import QueryChecks, check_role


class Suggestions(QueryChecks):
    verbose: int

    def _search_options(self) -> dict[str, Any]:
        """The fields of a `Request` that the estimator's parameters set."""
        return {}

    def recommend(
        self,
        nodes: Ids | None = None,
        k: int = 10,
        *,
        role: str = "source",
        relation: Ids | None = None,
        candidates: Rule | None = None,
        exclude: Rule | None = None,
        groups: NodeLabels | None = None,
        max_per_group: int | None = None,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
        include_known: bool = False,
        probability: bool = False,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """The `k` best nodes that each node is not yet linked to.

        An embedding's search is exact. A ``LinkPredictor`` scores a shortlist (see its
        `n_candidates`). Pairs that were fitted with ``y=0`` are never suggested.

        Parameters
        ----------
        nodes : array-like of shape (n_nodes,), default=None
            Node ids; by default, all that are not excluded. An unknown one raises,
            unless `handle_unknown` is "ignore": it then gets the most linked nodes.
        k : int, default=10
            The most recommendations for each node.
        role : {"source", "target"}, default="source"
            The end of the new links at which `nodes` stand.
        relation : str, int or list, default=None
            With typed links: the relations to suggest; by default, all. Several share
            a node's `k` places, by a ``score`` that is adjusted to compare them.
        candidates : array-like, table of pairs or dict, default=None
            The ids to choose from. By default, all of the other side, with those that
            `links` and `target_features` bring. An unknown one is left out, or raises,
            as `handle_unknown` says. Pairs like `X`, or a dict from node to ids, give
            each node its own, and a node that has none gets no row.
        exclude : array-like, table of pairs or dict, default=None
            Ids, or pairs, that are never suggested. ``[ids, pairs]``, with the pairs in
            a DataFrame or a dict, is both. See :ref:`rules`.
        groups : Series or dict, default=None
            The group of each candidate, such as its brand. One that has none is not
            limited.
        max_per_group : int, default=None
            The most candidates of one group in a list.
        node_features : array-like, default=None
            The features of those of `nodes` that arrived after fitting, and of such
            `candidates` unless the graph is bipartite. Beside `target_features`, they
            are always the sources'.
        target_features : array-like, default=None
            The features of a bipartite graph's targets that arrived after fitting.
        links : array-like of shape (n_links, 2) or (n_links, 3), default=None
            Links that arrived after fitting, of new or old nodes. They are used and
            count as known, and the model does not change. A DataFrame may have a
            ``time`` column; without one, they happened with the model's last event, in
            the order of their rows. They are their sources' :ref:`latest <next_item>`.
        include_known : bool, default=False
            Whether nodes that are linked already may be suggested too.
        probability : bool, default=False
            Whether to add the probability that each suggestion is a missing link, if a
            tenth of the links are missing; with times, that it is made in the next
            period. It means nothing for a known link. See :ref:`probabilities`.
        n_jobs : int, default=None
            The batches of nodes served at once: on threads, or by joblib's backend.

        Returns
        -------
        DataFrame
            The columns ``source``, ``target``, ``score`` (h), ``rank`` (from 1) and, if
            asked for, ``probability``. Typed links add ``relation``. A node is never
            suggested to itself, except in a relation that has self-loops.
        """
        self = self._snapshot()
        side, relations = check_role(role), self._check_relations(relation)
        check_count("k", k)
        check_choice("include_known", include_known, (True, False))
        calibrator = self._calibrator(side, probability)
        adjusts = bool(calibrator) or (
            len(relations) > 1 and self._model.calibrators[side] is not None
        )
        new = self._new_data(
            node_features, target_features, links, side, reads_graph=adjusts
        )
        graph = self._graph()
        rules, listed = self._check_rules(side, new, candidates, exclude)
        if groups is not None or max_per_group is not None:
            rules = _with_groups(rules, groups, max_per_group, graph.nodes[1 - side])
        if nodes is None and rules.own is not None:
            nodes = NodeIndex.of(rules.own.nodes.ids).ids
        lenient = self.handle_unknown == "ignore"
        if nodes is None:
            ids = (
                graph.nodes[side]
                .extended(self._new_ids(side, new, with_features=True))
                .ids
            )
            if rules.banned is not None and not graph.bipartite:
                ids = ids[rules.banned.find(ids) < 0]
        else:
            ids = (
                check_ids(nodes, "nodes")
                if lenient
                else self._check_nodes(nodes, side, new)
            ).values()
            graph.nodes[side].check_types(ids, "nodes")
            if mismatch := graph.nodes[side].type_mismatch(ids[~new.knows(side, ids)]):
                warnings.warn(
                    f"The nodes are unknown. {mismatch}", UnknownNodeWarning, 2
                )
        offered = graph.nodes[1 - side]
        new_candidates = self._new_ids(1 - side, new, with_features=graph.bipartite)
        if listed is not None:
            offered, new_candidates = listed, new_candidates[:0]
        request = Request(
            side,
            ids,
            offered,
            new,
            include_known,
            rules=rules,
            **self._search_options(),
        )
        job = Job(request, new_candidates, k, adjusts, relations)
        table = serve(self._fitted, job, n_jobs, bool(self.verbose))
        adjusted_score = table.pop("adjusted_score").to_numpy() if adjusts else None
        if calibrator and adjusted_score is not None:
            table["probability"] = calibrator(adjusted_score)
        table.attrs[STATED_TYPE] = graph.graph_type
        return table

    def top_links(
        self,
        k: int = 100,
        *,
        relation: Ids | None = None,
        candidates: Rule | None = None,
        exclude: Rule | None = None,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
        probability: bool = False,
    ) -> pd.DataFrame:
        """The `k` best missing links of the whole graph.

        Parameters
        ----------
        k : int, default=100
            The number of links.
        relation, candidates, exclude : default=None
            As in :meth:`recommend`. An excluded id is at neither end, unless the graph
            is bipartite: there, ids are targets.
        node_features, target_features, links : array-like, default=None
            As in :meth:`recommend`. The new nodes are among the ends.
        probability : bool, default=False
            As in :meth:`recommend`.

        Returns
        -------
        DataFrame
            The columns ``source``, ``target``, ``score``, ``rank`` and, if asked for,
            ``probability``. An undirected pair comes once. An embedding's h is not
            comparable between nodes, so its ``score`` is h adjusted for the source's
            degree and its other suggestions; see :ref:`top_links`.
        """
        self = self._snapshot()
        check_count("k", k)
        relations = self._check_relations(relation)
        calibrator = self._calibrator(0, probability)
        new = self._new_data(node_features, target_features, links)
        graph, model = self._graph(), self._model
        rules, listed = self._check_rules(0, new, candidates, exclude)
        added = [self._new_ids(role, new, with_features=True) for role in (0, 1)]
        sources, targets = graph.sources.extended(added[0]).ids, graph.targets
        if listed is not None:
            targets, added[1] = listed, added[1][:0]
        if rules.banned is not None and not graph.bipartite:
            sources = sources[rules.banned.find(sources) < 0]
        request = Request(
            0, sources, targets, new, rules=rules, **self._search_options()
        )
        job = Job(request, added[1], k, model.calibrators[0] is not None, relations)
        table = best_links(model, job, bool(self.verbose))
        if job.adjusts:
            adjusted_score = table.pop("adjusted_score").to_numpy()
            table["score"] = table["score"] if model.is_comparable else adjusted_score
            if calibrator:
                table["probability"] = calibrator(adjusted_score)
        return table

    def most_similar(
        self,
        nodes: Ids,
        k: int = 10,
        *,
        role: str = "source",
        candidates: Rule | None = None,
        exclude: Rule | None = None,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> pd.DataFrame:
        """The `k` nodes of the same role that are most like each node, linked or not.

        The score is the cosine of the nodes' vectors, without their popularity. For a
        distance or a similarity of your own it is h. Without an embedding it is the
        cosine of their links, and nodes that share no neighbour are left out.

        Parameters
        ----------
        nodes : array-like of shape (n_nodes,)
            Node ids. An unknown one raises.
        k : int, default=10
            The most nodes for each.
        role : {"source", "target"}, default="source"
            The role, or the side of a bipartite graph, in which they are compared.
        candidates, exclude : default=None
            As in :meth:`recommend`. A pair is a node and then a similar one.
        node_features, target_features, links : array-like, default=None
            As in :meth:`recommend`.

        Returns
        -------
        DataFrame
            The columns ``node``, ``similar``, ``score`` and ``rank`` (from 1).
        """
        self = self._snapshot()
        side = check_role(role)
        check_count("k", k)
        new = self._new_data(node_features, target_features, links, side)
        ids = self._check_nodes(nodes, side, new).values()
        rules, offered = self._check_rules(side, new, candidates, exclude, True)
        if offered is None:
            added = self._new_ids(side, new, with_features=False)
            offered = self._graph().nodes[side].extended(added)
        request = Request(
            side, ids, offered, new, rules=rules, **self._search_options()
        )
        found = most_similar(self._model, request, k)
        rows, rank = best_rows(found, k)
        node, other, score = (column[rows] for column in found)
        return pd.DataFrame(
            {
                "node": ids[node],
                "similar": offered.ids[other],
                "score": score,
                "rank": rank,
            }
        )

    def explain(
        self,
        X: Table,
        k: int = 3,
        *,
        exclude: Rule | None = None,
        node_features: NodeFeatures | None = None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
    ) -> pd.DataFrame:
        """The nodes that connect each pair most.

        This is evidence from the graph, not an account of how the model scored it.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2)
            Pairs of node ids, or a table from :meth:`recommend` or :meth:`top_links`.
        k : int, default=3
            The most nodes for each pair.
        exclude : default=None
            As in :meth:`recommend`. An excluded id is never given as a reason.
        node_features, target_features, links : array-like, default=None
            As in :meth:`recommend`.

        Returns
        -------
        DataFrame
            The columns ``source``, ``target``, ``via`` and ``weight``. ``via`` is a
            shared neighbour, whose weight is one over its degree, with each link
            counted by its weight and age if it has them. In a bipartite graph
            it is one of the source's own targets, whose weight is the cosine of its
            links with the target's. A pair that nothing connects has no row.

            With typed links, a row is a ``path`` of up to three steps, such as
            ``binds > ~associates``, where ``~`` marks a reverse step. ``nodes`` are
            those between the ends, and ``via`` is the first. A ``LinkPredictor`` weighs
            a path by its confidence, and the others by one over those nodes' degrees.
        """
        self = self._snapshot()
        check_count("k", k)
        if isinstance(X, pd.DataFrame) and {*ROLES, "rank"} <= set(X.columns):
            X = X[[*ROLES, *X.columns.intersection(["relation"])]]
            if not len(X):
                typed = {"path": "", "nodes": None} if "relation" in X else {}
                return X.assign(via=X["target"], weight=0.0, **typed)
        pairs, new = self._check_query(
            X, node_features, target_features, links, reads_graph=True
        )
        banned = excluded_ids(self._graph(), exclude)
        if self._graph().typed:
            return typed_paths(self._graph(), pairs, k, banned, self._model.confidences)
        return connectors(self._graph(), new, pairs, k, banned)

    def _new_ids(self, role: int, new: NewData, *, with_features: bool) -> np.ndarray:
        """The ids beyond the graph's that have links, or, if asked for, features."""
        own, table = self._graph().nodes[role], new.features[role]
        linked = own.ids[:0] if new.links is None else new.links.unknown_ids(role)
        groups = [linked[new.knows(role, linked)]]
        if with_features and table is not None:
            groups.append(table.index.ids[own.find(table.index.ids) < 0])
        ids = NodeIndex.of(*groups).ids
        return ids if len(ids) else own.ids[:0]

    def _calibrator(self, role: int, wanted: bool) -> ProbabilityCalibrator | None:
        check_choice("probability", wanted, (True, False))
        calibrator = self._model.calibrators[role] if wanted else None
        if wanted and calibrator is None:
            raise ValueError(
                "This model cannot give a probability, and a baseline never can. Refit "
                "it if an early release stored it, or if its loss has changed. On a "
                "small graph, raise validation_fraction or hidden_fraction: the fit "
                "must find five of the links that it hides."
            )
        return calibrator


def _with_groups(
    rules: Rules, groups: NodeLabels | None, limit: int | None, candidates: NodeIndex
) -> Rules:
    if (labels := Labels.check(groups, "groups")) is None or limit is None:
        raise ValueError("groups and max_per_group go together: give both, or neither.")
    check_count("max_per_group", limit)
    check_id_type(candidates, labels.nodes, "groups")
    return replace(rules, groups=labels, max_per_group=limit)
