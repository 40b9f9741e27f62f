"""One batch of suggestions: search, apply the rules, and cut each list to k."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..graph import Labels, Lookup, NodeIndex, positions_by_value
from ..utils._memory import chunks
from ..utils._typing import Floats, Mask, Rows
from ._model import LinkModel
from ._request import Request, Scored, best_rows
from ._rules import NO_RULES
from ._top_k import top_products

# The suggestions of one task. It does not depend on n_jobs, so neither does a result.
_ROWS_PER_TASK = 40_000
# Under a limit for each group, lists this many times as long seldom need a second pass.
_GROUP_DEPTH = 4
_BEYOND_DISLIKES = 200


class Found(NamedTuple):
    """Scored pairs. `place` is a candidate's position among the job's, and `lift`
    is added to the score to rank it."""

    node: Rows
    place: Rows
    relation: Rows
    h: np.ndarray
    adjusted: np.ndarray
    lift: np.ndarray

    @classmethod
    def join(cls, parts: list["Found"]) -> "Found":
        columns = zip(*parts, strict=True)
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, columns))

    def take(self, rows: Rows) -> "Found":
        return Found(*(column[rows] for column in self))


@dataclass(frozen=True)
class Job:
    """The `k` best for each node of the `request`, among its candidates and
    `new_candidates`, over all the `relations`.

    Candidates that are the graph's own nodes are searched fastest, so the new ones are
    kept apart. If it `adjusts`, each row also gets an ``adjusted_score``, which is
    comparable between nodes and between relations.
    """

    request: Request
    new_candidates: np.ndarray
    k: int
    adjusts: bool = False
    relations: tuple[int | None, ...] = (None,)

    def parts(self) -> Iterator["Job"]:
        nodes = self.request.nodes
        for chunk in chunks(len(nodes), max(1, _ROWS_PER_TASK // max(self.k, 20))):
            yield replace(self, request=replace(self.request, nodes=nodes[chunk]))

    def run(self, model: LinkModel) -> pd.DataFrame:
        request, groups = self.request, self.request.rules.groups
        if groups is None:
            found = self._found(model, np.arange(len(request.nodes)), self.k)
        else:
            found = self._within_groups(model, groups)
        found, rank = self._best(found, self.k)
        ends = request.oriented((request.nodes[found.node], self._ids(found.place)))
        table = {"source": ends[0], "target": ends[1]}
        if model.graph.typed:
            table["relation"] = model.graph.relations.ids[found.relation]
        table |= {"score": self._score(found), "rank": rank}
        if self.adjusts:
            table["adjusted_score"] = found.adjusted
        return pd.DataFrame(table, copy=False)

    def _score(self, found: Found) -> np.ndarray:
        return found.h if len(self.relations) == 1 else found.adjusted

    def _best(self, found: Found, k: int) -> tuple[Found, Rows]:
        rows, rank = best_rows(
            (found.node, found.place, self._score(found) + found.lift), k
        )
        return found.take(rows), rank

    def _ids(self, place: Rows | slice) -> np.ndarray:
        ids, new = self.request.candidates.ids, self.new_candidates
        return (np.concatenate([ids, new]) if len(new) else ids)[place]

    def _within_groups(self, model: LinkModel, groups: Labels) -> Found:
        """Search again for each short list, without the groups that it has filled."""
        limit, depth = self.request.rules.max_per_group, _GROUP_DEPTH * self.k
        group = groups.of(self._ids(slice(None)))
        n_nodes = len(self.request.nodes)
        kept: list[Found] = []
        todo: dict[tuple[int, ...], list[int]] = {(): list(range(n_nodes))}
        while todo:
            parts = [
                self._found(model, np.array(nodes), depth, ~np.isin(group, full))
                for full, nodes in todo.items()
            ]
            # Past `depth`, the lists of several relations or sides have gaps.
            fresh = self._best(Found.join(parts), depth)[0]
            has_more = np.bincount(fresh.node, minlength=n_nodes) == depth
            found = self._best(Found.join([*kept, fresh]), 2 * depth)[0]
            table = pd.DataFrame(found._asdict()).assign(group=group[found.place])
            table = table.drop_duplicates(["node", "place", "relation"])
            in_group = table.groupby(["node", "group"]).cumcount() + 1
            in_group[table["group"] < 0] = 0
            kept = [self._best(found.take(table.index[in_group <= limit]), self.k)[0]]
            is_short = has_more & (np.bincount(kept[0].node, None, n_nodes) < self.k)
            filled = table[(in_group == limit) & is_short[table["node"]]]
            todo = {}
            for node, full in filled.groupby("node")["group"]:
                todo.setdefault(tuple(sorted(full)), []).append(node)
        return kept[0]

    def _found(
        self, model: LinkModel, nodes: Rows, k: int, allowed: Mask | None = None
    ) -> Found:
        """Pairs among which are the `k` best of these `nodes` and `allowed` places."""
        whole, parts = self.request, []
        sides = [(0, whole.candidates)]
        if len(self.new_candidates):
            sides.append((len(whole.candidates), NodeIndex(self.new_candidates)))
        for relation in self.relations:
            graph = model.graph.of_relation(relation)
            at = nodes
            if relation is not None:
                at = nodes[whole.rules.may_have(whole.nodes[nodes], graph, whole.role)]
            asked = replace(whole, nodes=whole.nodes[at], relation=relation)
            for first, side in sides:
                offered = whole.rules.offers(side.ids, graph, 1 - whole.role)
                if allowed is not None:
                    own = allowed[first : first + len(side)]
                    offered = own if offered is None else offered & own
                if offered is None or offered.all():
                    (node, place, h), lift = _search(
                        model, replace(asked, candidates=side), k
                    )
                else:
                    fewer = replace(asked, candidates=NodeIndex(side.ids[offered]))
                    (node, place, h), lift = _search(model, fewer, k)
                    place = np.flatnonzero(offered)[place]
                adjusted = h
                if len(h) and self.adjusts:
                    adjusted = model.adjusted_score(
                        replace(asked, rules=NO_RULES), node, h
                    )
                kind = np.full(len(h), relation or 0)
                parts.append(
                    Found(
                        at[node],
                        place + first,
                        kind,
                        h,
                        adjusted,
                        np.zeros(len(h)) + lift,
                    )
                )
            if len(parts) > 16:
                parts = [self._best(Found.join(parts), k)[0]]
        return Found.join(parts)


def _search(
    model: LinkModel, request: Request, k: int
) -> tuple[Scored, Floats | float]:
    """Pairs among which are the `k` best, and what to add to h to rank them."""
    graph, role, ids = model.graph, request.role, request.nodes
    if not len(ids) or not len(request.candidates):
        return (np.empty(0, int), np.empty(0, int), np.empty(0)), 0.0
    if (listed := request.rules.own) is not None:
        node, other = listed.positions(ids, request.candidates, request.relation)
        is_free = Lookup(request.excluded(graph))(node, other) == 0
        node, other = node[is_free], other[is_free]
        return (node, other, model.scores(request, node, other)), 0.0
    new, rows = request.new, graph.nodes[role].find(ids)
    is_known = ((rows >= 0) & graph.linked[role][rows]) | (new.changed(role, ids) >= 0)
    if model.reads_features(role):
        is_known |= (rows >= 0) | new.has_features(role, ids)
    # A dislike lowers some of the best, so others must be at hand.
    depth = k if new.dislikes is None else k + _BEYOND_DISLIKES
    request = replace(request, list_length=request.list_length or k)
    if is_known.all():
        return model.top(request, depth), 0.0
    node, candidate, h = model.top(replace(request, nodes=ids[is_known]), depth)
    # Nothing is known of the others, so they get the most linked candidates.
    unknown = replace(request, nodes=ids[~is_known])
    links = graph.of_relation(request.relation)
    rows = graph.nodes[1 - role].find(request.candidates.ids)
    degree = np.append(np.diff(links.neighbors[1 - role].indptr), 0)[rows]
    keys = -np.argsort(-degree, kind="stable").argsort()[:, None].astype(float)
    queries = np.ones((len(unknown.nodes), 1))
    i, j = top_products(queries, keys, unknown.excluded(graph), k)
    own, order = model.scores(unknown, i, j), np.lexsort((-keys[j, 0], i))
    i, j, own = i[order], j[order], own[order]
    # They are ranked as if the list's scores fell in the order of popularity.
    levels = own[np.lexsort((-own, i))]
    levels -= 1e-9 * (np.arange(len(i)) - i.searchsorted(i)) * (1 + abs(levels))
    return (
        np.r_[np.flatnonzero(is_known)[node], np.flatnonzero(~is_known)[i]],
        np.r_[candidate, j],
        np.r_[h, own],
    ), np.r_[np.zeros(len(h)), levels - own]


def most_similar(model: LinkModel, request: Request, k: int) -> Scored:
    """Pairs among which are each node's `k` most similar ones that the rules allow."""
    rules, ids, side = request.rules, request.nodes, request.candidates
    if (offered := rules.offers(side.ids, model.graph, request.role)) is None:
        offered = np.ones(len(side), bool)
    blocked: dict[int, Rows] = {}
    if rules.blocked is not None:
        node, other = rules.blocked.positions(ids, side, None)
        blocked = {i: other[at] for i, at in positions_by_value(node)}
    if rules.own is None:  # A node's list is longer by what it must not get.
        sizes = np.array([len(blocked.get(i, ())) for i in range(len(ids))], int)
        bands = positions_by_value(np.ceil(np.log2(k + sizes)).astype(int))
        asks: list[tuple[Rows, Rows, int]] = [
            (at, np.flatnonzero(offered), k + sizes[at].max()) for _, at in bands
        ]
    else:
        node, other = rules.own.positions(ids, side, None)
        lists = positions_by_value(node)
        asks = [
            (node[at[:1]], other[at][offered[other[at]]], len(at)) for _, at in lists
        ]
    found = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for nodes, places, depth in asks:
        if len(places):
            some = (
                side
                if len(places) == len(side) and rules.own is None
                else NodeIndex(side.ids[places])
            )
            i, j, score = model.similar(
                replace(request, nodes=ids[nodes], candidates=some), depth
            )
            found.append((nodes[i], places[j], score))
    node, other, score = map(np.concatenate, zip(*found, strict=True))
    is_free = np.ones(len(node), bool)
    for row, at in positions_by_value(node) if blocked else ():
        is_free[at] = ~np.isin(other[at], blocked.get(row, ()))
    return node[is_free], other[is_free], score[is_free]
