"""Checking what a fitted estimator is asked about."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..exceptions import UnknownNodeWarning
from ..features import FeatureTable
from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    NodeIndex,
    check_edge_list,
    check_ids,
    check_pairs,
    show_ids,
)
from ..serving import ROLES, LinkModel, NewData, Rules
from ..utils._memory import check_memory
from ..utils._records import shallow_copy
from ..utils._typing import Ids, Mask, NodeFeatures, Rule, Table, Threshold
from ..utils._validation import check_choice


def check_role(role: str) -> int:
    """0 for "source" and 1 for "target"."""
    check_choice("role", role, ROLES)
    return ROLES.index(role)


class QueryChecks:
    """The part of a link estimator that turns arguments into checked values."""

    _model: LinkModel
    handle_unknown: str
    dislike_below: Threshold

    def _new_data(
        self,
        node_features: NodeFeatures | None,
        target_features: NodeFeatures | None = None,
        links: Table | None = None,
        role: int = 0,
        *,
        reads_graph: bool = True,
    ) -> NewData:
        """Without `target_features`, `node_features` are for the side `role`.

        A typed model takes in the `links` instead, so call this on a snapshot. It may
        not need to, unless the caller `reads_graph` for more than scores and lists.
        """
        role = role if target_features is None else 0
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
        sides = (tables[0], tables[1]) if bipartite else (tables[role], tables[role])
        new = NewData(sides, self._model.pending_links)
        # A service may well have no new links to pass.
        if links is None or (
            hasattr(links, "__len__") and not isinstance(links, str) and not len(links)
        ):
            return new
        try:
            edges = check_edge_list(
                links, None, None, self._threshold(), needs_link=False
            )
            ends = [e.values().astype(object) for e in (edges.source, edges.target)]
            if not (bipartite or self._graph().typed) and (ends[0] == ends[1]).all():
                return new  # Self-loops are ignored, as in fit.
            reads_graph |= getattr(self, "node_kinds", None) is not None
            if not reads_graph and (found := self._model.reads_beside(edges, new)):
                return found
            self._model, new = self._model.with_links(edges, new)
        except ValueError as error:
            raise ValueError(
                f"links must be an edge list like X; times and ratings need a "
                f"DataFrame. {error}"
            ) from None
        return new

    def _threshold(self) -> Threshold:
        """That of the fitted ratings, if there were any."""
        fitted = self._graph().dislike_below
        return self.dislike_below if fitted is None else fitted

    def _check_query(
        self,
        X: Table,
        node_features: NodeFeatures | None,
        target_features: NodeFeatures | None,
        links: Table | None,
        *,
        reads_graph: bool = False,
    ) -> tuple[EdgeList, NewData]:
        new = self._new_data(
            node_features, target_features, links, reads_graph=reads_graph
        )
        pairs = self._graph().oriented(check_pairs(X))
        self._handle_unknown({0: pairs.source, 1: pairs.target}, new)
        return pairs, new

    def _check_grid(
        self, sources: Ids, targets: Ids | None, new: NewData
    ) -> tuple[IdColumn, IdColumn]:
        targets = self._model.nodes[1].ids if targets is None else targets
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

    def _knows(self, new: NewData, role: int, ids: np.ndarray) -> Mask:
        """Which of `ids` have a link or features, in the model or among the `new`."""
        return self._model.knows(role, ids) | new.knows(role, ids)

    def _unknown(
        self, role: int, column: IdColumn, new: NewData, name: str = "this request"
    ) -> np.ndarray:
        nodes = self._graph().nodes[role]
        nodes.check_types(ids := column.uniques[nodes.find(column.uniques) < 0], name)
        if new.links is not None:
            new.links.added.nodes[role].check_types(ids, name)
        return ids[~new.knows(role, ids)]

    def _handle_unknown(self, columns: dict[int, IdColumn], new: NewData) -> None:
        check_choice("handle_unknown", self.handle_unknown, ("warn", "ignore", "error"))
        unknown = NodeIndex.of(*(self._unknown(r, c, new) for r, c in columns.items()))
        if self.handle_unknown == "ignore" or not len(unknown):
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
        self, nodes: Ids, role: int, new: NewData, name: str = "nodes"
    ) -> IdColumn:
        """Check ids that the model must know."""
        column = check_ids(nodes, name)
        unknown = self._unknown(role, column, new, name)
        if len(unknown):
            graph = self._graph()
            side = f"{ROLES[role]} " if graph.bipartite else ""
            hint, table = "", new.features[role]
            if table is not None:
                hint = f" {table.name} has no row for them. {table.hint()}"
            if new.links is not self._model.pending_links:
                hint += " A new node needs a link to one of these."
            mismatch = graph.nodes[role].type_mismatch(unknown)
            hint = hint or f" {mismatch or 'Give a new node its links, with links=.'}"
            if (
                name == "nodes"
                and (self._model.nodes[1 - role].find(unknown) >= 0).all()
            ):
                hint = f" For the other side's, pass role={ROLES[1 - role]!r}."
            raise ValueError(
                f"The model has neither links nor features for the {side}nodes "
                f"{show_ids(unknown)}. Its own ids look like "
                f"{show_ids(graph.nodes[role].ids[:2])}.{hint}"
            )
        return column

    def _check_relations(self, relation: Ids | None) -> tuple[int | None, ...]:
        """The places of one relation, of a list, or of all; (None,) if untyped."""
        if not (graph := self._graph()).typed:
            if relation is not None:
                raise ValueError(
                    "relation was given, but the model was fitted without a column "
                    "named 'relation'."
                )
            return (None,)
        if relation is None:
            return graph.linked_relations
        if not len(names := check_ids(relation, "relation")):
            raise ValueError("relation is empty. Name one, or pass None for all.")
        return tuple(sorted(set(graph.relation_codes(names).tolist())))

    def _check_relation(self, relation: Ids | None) -> int | None:
        if len(places := self._check_relations(relation)) > 1:
            raise ValueError(
                "The model's links are typed, so relation must be one of "
                f"{show_ids(self._graph().relations.ids)}."
            )
        return places[0]

    def _check_rules(
        self,
        role: int,
        new: NewData,
        candidates: Rule | None,
        exclude: Rule | None,
        same_side: bool = False,
    ) -> tuple[Rules, NodeIndex | None]:
        """The rules, and the known ones of any `candidates`."""
        kinds = None if same_side else getattr(self, "node_kinds", None)
        rules = Rules.check(
            self._graph(), role, candidates, exclude, kinds, same_side=same_side
        )
        listed = rules.only if rules.own is None else rules.own.others
        if listed is None:
            return rules, None
        known = self._check_candidates(listed.ids, role if same_side else 1 - role, new)
        return replace(rules, only=None), known

    def _check_candidates(
        self, candidates: np.ndarray, role: int, new: NewData
    ) -> NodeIndex:
        if self.handle_unknown == "error":
            return NodeIndex.of(
                self._check_nodes(candidates, role, new, "candidates").uniques
            )
        listed = check_ids(candidates, "candidates")
        unknown = NodeIndex(self._unknown(role, listed, new, "candidates"))
        hint = self._graph().nodes[role].type_mismatch(unknown.ids)
        is_all = len(unknown) == len(listed.uniques)
        if len(unknown) and (self.handle_unknown == "warn" or (hint and is_all)):
            warnings.warn(
                "The model has neither links nor features for the candidates "
                f"{show_ids(unknown.ids)}, so they are left out. {hint}".strip(),
                UnknownNodeWarning,
                stacklevel=4,
            )
        return NodeIndex.of(listed.uniques[unknown.find(listed.uniques) < 0])

    def _snapshot(self) -> Self:
        """A copy that keeps its model, if another thread updates this estimator."""
        return shallow_copy(self)

    def _graph(self) -> Graph:
        """That of a request, which lacks any pending links."""
        if "_model" not in vars(self):  # The check itself would slow a small request.
            check_is_fitted(self)
        return self._model.graph

    def _merged_snapshot(self) -> Self:
        """A snapshot whose graph has all links, also those of the latest updates."""
        check_is_fitted(twin := self._snapshot())
        if (model := twin._model.merged()) is not twin._model:
            twin._publish(model)
        return twin

    def _fitted(self) -> LinkModel:
        return self._model

    def _publish(self, model: Any) -> None:
        """Become fitted, all at once."""
        raise NotImplementedError
