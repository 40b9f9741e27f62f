"""What may be served: each node's candidates, exclusions, kinds and groups."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    Labels,
    NodeIndex,
    adjacency_matrix,
    as_frame,
    check_ids,
    check_pairs,
    check_sides,
    own_columns,
    positions_by_value,
    take_rows,
)
from ..utils._typing import Mask, NodeLabels, Rows, Rule


@dataclass(frozen=True)
class PairTable:
    """Pairs of `nodes` and `others`: by relation, and under None for all relations."""

    nodes: NodeIndex
    others: NodeIndex
    matrices: dict[int | None, sparse.csr_array]

    @classmethod
    def of(
        cls, pairs: EdgeList, graph: Graph, role: int, both_ways: bool
    ) -> "PairTable":
        ends = (pairs.source, pairs.target)[:: 1 - 2 * role]
        nodes, others = (NodeIndex(end.uniques) for end in ends)
        if both_ways:
            nodes = others = nodes.extended(others.ids)
        rows = nodes.rows(ends[0]), others.rows(ends[1])
        parts: Iterable[tuple[int | None, Rows | slice]] = [(None, slice(None))]
        if graph.typed and pairs.relation is not None:
            parts = positions_by_value(graph.relation_codes(pairs.relation))
        shape = len(nodes), len(others)
        matrices = {
            key: adjacency_matrix(rows[0][at], rows[1][at], shape, symmetric=both_ways)
            for key, at in parts
        }
        return cls(nodes, others, matrices)

    def positions(
        self, ids: np.ndarray, candidates: NodeIndex, relation: int | None
    ) -> tuple[Rows, Rows]:
        """Its pairs, as positions in `ids` and in `candidates`."""
        matrix = self.matrices.get(relation, self.matrices.get(None))
        if matrix is None or not len(self.nodes):
            return np.empty(0, int), np.empty(0, int)
        node, other = take_rows(matrix, self.nodes.find(ids)).nonzero()
        other = candidates.find(self.others.ids)[other]
        return node[other >= 0], other[other >= 0]


@dataclass(frozen=True)
class Rules:
    """Ids are offered if they are among the `only` ones, not `banned`, and of the right
    `kinds`. Pairs are served if they are among the nodes' `own`, and not `blocked`."""

    only: NodeIndex | None = None
    own: PairTable | None = None
    banned: NodeIndex | None = None
    blocked: PairTable | None = None
    kinds: Labels | None = None
    groups: Labels | None = None
    max_per_group: int = 0

    @classmethod
    def check(
        cls,
        graph: Graph,
        role: int,
        candidates: Rule | None,
        exclude: Rule | None,
        kinds: NodeLabels | None = None,
        *,
        same_side: bool = False,
    ) -> "Rules":
        """For nodes in `role`, who are offered the other side or the `same_side`."""
        others = graph.nodes[role if same_side else 1 - role]
        end = role * (not same_side)

        def rule(given: Rule, name: str) -> NodeIndex | PairTable:
            if (pairs := _pairs(given, name, end)) is None:
                return NodeIndex.of(check_ids(_flat(given), name).uniques)
            if not same_side:
                # Pairs without a relation are of all relations.
                untyped = graph.with_rows(graph.events)
                pairs = (untyped if pairs.relation is None else graph).oriented(pairs)
                _check_first_column(pairs, graph, name)
                check_sides(graph, pairs)
            both_ways = name == "exclude" and graph.symmetric
            table = PairTable.of(pairs, graph, end, both_ways)
            check_id_type(graph.nodes[role], table.nodes, name)
            check_id_type(others, table.others, name)
            return table

        allowed = [] if candidates is None else [rule(candidates, "candidates")]
        only, own = _ids_and_pairs(allowed)
        banned, blocked = _ids_and_pairs([rule(p, "exclude") for p in _parts(exclude)])
        check_id_type(others, banned, "exclude")
        return cls(only, own, banned, blocked, Labels.check(kinds, "node_kinds"))

    def offers(self, ids: np.ndarray, graph: Graph, role: int) -> Mask | None:
        """Which `ids` may stand at the end `role` of a link of `graph`; None is all."""
        masks = []
        if self.only is not None:
            masks.append(self.only.find(ids) >= 0)
        if self.banned is not None:
            masks.append(self.banned.find(ids) < 0)
        if self.kinds is not None and len(graph.links):
            masks.append(
                np.isin(self.kinds.of(ids), _kinds_at(self.kinds, graph, role))
            )
        return np.logical_and.reduce(masks) if masks else None

    def may_have(self, ids: np.ndarray, graph: Graph, role: int) -> Mask:
        """Which `ids` get a list in a relation's `graph`: all but the wrong kinds."""
        if self.kinds is None:
            return np.ones(len(ids), bool)
        return np.isin(self.kinds.of(ids), [-1, *_kinds_at(self.kinds, graph, role)])


NO_RULES = Rules()


def excluded_ids(graph: Graph, exclude: Rule | None) -> NodeIndex:
    """The ids among the rules of `exclude`, which may be of either side."""
    parts = [p for p in _parts(exclude) if _pairs(p, "exclude", 0) is None]
    groups = [check_ids(_flat(part), "exclude").uniques for part in parts]
    found = NodeIndex.of(np.empty(0, np.int64), *groups)
    if not graph.bipartite:
        check_id_type(graph.sources, found, "exclude")
    return found


def check_id_type(own: NodeIndex, given: NodeIndex | None, name: str) -> None:
    """A rule about ids of the wrong type would silently never apply."""
    if given is None:
        return
    if mismatch := own.type_mismatch(given.ids):
        raise ValueError(f"{name} has only unknown ids. {mismatch}")
    own.check_types(given.ids, name)


def _check_first_column(pairs: EdgeList, graph: Graph, name: str) -> None:
    """With integer ids, columns such as (item, stock) would pass for pairs."""
    fitted = graph.header or graph.columns
    is_target = bool(fitted) and pairs.columns[:1] == fitted[1:]
    if is_target and not graph.symmetric and pairs.columns != graph.columns:
        raise ValueError(
            f"{name} has the columns {list(pairs.columns)}, but pairs are "
            f"{list(fitted)}. Put them in that order or, for ids, pass one column."
        )


def _kinds_at(kinds: Labels, graph: Graph, role: int) -> Rows:
    """The kinds that the links of `graph` have at the end `role`."""
    ends = graph.links.source, graph.links.target
    seen = np.unique(np.concatenate(ends) if graph.symmetric else ends[role])
    return np.unique(kinds.of(graph.nodes[role].ids[seen]))


def _parts(exclude: Rule | None) -> list[Rule]:
    """A list with a DataFrame or a dict in it holds several rules; the rest is one."""
    types = set(map(type, exclude)) if isinstance(exclude, list | tuple) else set()
    if types & {pd.DataFrame, dict}:
        return list(cast(Sequence[Rule], exclude))
    return [] if exclude is None else [exclude]


def _ids_and_pairs(rules: list[Any]) -> tuple[NodeIndex | None, PairTable | None]:
    by_type = {type(rule): rule for rule in rules}
    if len(by_type) < len(rules):
        raise ValueError(
            "exclude takes one list of ids and one DataFrame of pairs. Join the others "
            "to them, with pandas.concat."
        )
    return by_type.get(NodeIndex), by_type.get(PairTable)


def _flat(given: Any) -> Any:
    is_column = getattr(given, "shape", ())[1:] == (1,)
    return np.asarray(given, object)[:, 0] if is_column else given


def _pairs(given: Any, name: str, role: int) -> EdgeList | None:
    """A table of pairs, or a dict from nodes in `role` to ids; None for plain ids."""
    if isinstance(given, Mapping):
        lists = {k: check_ids(ids, name).values().tolist() for k, ids in given.items()}
        given = [(k, i)[:: 1 - 2 * role] for k, ids in lists.items() for i in ids]
    elif hasattr(given, "shape"):
        if len(given.shape) < 2 or given.shape[1] == 1:
            return None
    elif not isinstance(given, list | tuple | set) or not any(
        isinstance(item, list | tuple | np.ndarray) for item in given
    ):
        return None
    if not len(given):
        none = IdColumn.of_distinct(np.empty(0, np.int64))
        return EdgeList.of_pairs(none, none)
    given = as_frame(given)
    if isinstance(given, pd.DataFrame):  # It may be a table of earlier suggestions.
        given = given.drop(columns=["score", "rank", "probability"], errors="ignore")
        given = own_columns(given, typed=True)
    try:
        return check_pairs(list(given) if isinstance(given, set) else given)
    except ValueError as error:
        raise ValueError(f"{name} must be ids, or pairs like X. {error}") from None
