"""What the times of a log say about nodes and pairs, as of its last event."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...features import PreparedGraph
from ...graph import EdgeList
from ...neighborhood import Columns, RowTable, inner_products
from ...serving import NO_NEW_DATA, NewData, Request
from ...utils._typing import Floats, Rows
from ._changed import split_changed
from ._group import FeatureGroup
from ._history import History, Log
from ._lists import as_lists, in_order, search_depth

#: The column that counts all of a pair's events.
N_EVENTS = "history_4"


@dataclass(frozen=True, eq=False)
class Activity(FeatureGroup):
    """The `half_lives` are in the log's unit of time. The last is no decay."""

    half_lives: tuple[float, ...]
    #: Whether a shortlist has the nodes whose links to its own are still unanswered.
    lists_reverse: bool
    #: Which of the half-lives fade the paths.
    path_scales: tuple[int, ...] = (2, 3)
    #: What stands for the age of something that never happened, in longest half-lives.
    never: float = 100.0

    @classmethod
    def fit(
        cls, data: PreparedGraph, embeds: bool, rng: np.random.Generator
    ) -> Self | None:
        if not (graph := data.graph).has_clock:
            return None
        half_lives = *(graph.time_span / n for n in (5000, 500, 60, 8)), np.inf
        return cls(half_lives, lists_reverse=graph.graph_type == "directed")

    @cached_property
    def _log(self) -> Log:
        return Log(self.inputs.graph, self.half_lives)

    def _history(self, new: NewData, role: int) -> History:
        """What the clock says of the nodes in `role`."""
        if role and new.links is not None and new.links.sources_only:
            new = NO_NEW_DATA
        return History.of(self._log, new, self.never)

    def candidates(
        self, request: Request, excluded: sparse.csr_array, size: int
    ) -> Iterator[RowTable]:
        """The candidates that were most active of late, and the node's partners."""
        graph, role, n_nodes = self.inputs.graph, request.role, len(request.nodes)
        history, skipped = self._history(request.new, 1 - role), RowTable.of(excluded)
        for scale in self.path_scales:
            order = history.most_active(1 - role, request.candidates.ids, scale)
            yield in_order(
                order, skipped, np.arange(n_nodes), search_depth(self.inputs.spec, size)
            )
        if self.lists_reverse:
            # Among so many lists, a link that waits for its answer would be crowded
            # out.
            i, j = request.new.neighbors(graph, 1 - role, request.nodes).nonzero()
            j = request.candidates.find(graph.sources.ids[j])
            i, j = i[j >= 0], j[j >= 0]
            pairs = request.pairs(i, j)
            age = history.of_pairs(pairs.target, pairs.source, "")["_age"]
            yield from [as_lists(n_nodes, i, j, -age)] * 3
        if request.include_known:
            i, j = replace(request, include_known=False).excluded(graph).nonzero()
            pairs = request.pairs(i, j)
            recent = history.of_pairs(pairs.source, pairs.target, "")["_3"]
            # They weigh as much as three other lists.
            yield from [as_lists(n_nodes, i, j, recent)] * 3

    def columns(
        self, pairs: EdgeList, new: NewData, wanted: Collection[str] | None
    ) -> Columns:
        whole = self.inputs.whole
        histories = [self._history(new, role) for role in (0, 1)]
        history = histories[0]
        graph, ends = whole.graph, (pairs.source, pairs.target)
        directed = graph.graph_type == "directed"
        columns, sides = history.of_pairs(*ends, "history"), []
        if directed:
            columns |= history.of_pairs(*ends[::-1], "reverse_history")
        decayed = {
            i: [
                histories[role].rows(role, end.uniques, i)
                for role, end in enumerate(ends)
            ]
            for i in self.path_scales
        }
        for role, end in enumerate(ends):
            found = histories[role].of_nodes(role, end.uniques, "activity")
            if directed:
                found |= histories[role].of_nodes(
                    1 - role, end.uniques, "reverse_activity"
                )
            sides.append({name: values[end.codes] for name, values in found.items()})
            parts = split_changed(whole, role, end.uniques, new)
            peers = sparse.vstack(
                [nodes.peers(at)[0].take(at, whole.size) for _, nodes, at in parts],
                "csr",
            )
            peers = peers[:, role * whole.shift :][:, : graph.shape[role]]
            row = np.argsort(np.concatenate([part.positions for part in parts]))[
                end.codes
            ]
            for i, rows in decayed.items():
                sides[role][f"recent_votes_{i}"] = _products(
                    peers, row, rows[1 - role], ends[1 - role].codes
                )
        for i, (left, right) in decayed.items() if not graph.bipartite else ():
            columns[f"recent_paths_{i}"] = _products(
                left, ends[0].codes, right, ends[1].codes
            )
        for name in sides[0]:
            both = sides[0][name], sides[1][name]
            if graph.symmetric:
                columns |= {
                    f"{name}_min": np.minimum(*both),
                    f"{name}_max": np.maximum(*both),
                }
            else:
                columns |= {f"{name}_source": both[0], f"{name}_target": both[1]}
        return columns


def _products(
    left: sparse.csr_array, i: Rows, right: sparse.csr_array, j: Rows
) -> Floats:
    right.sort_indices()
    return inner_products(RowTable.of(left), i, RowTable.of(right), j, right.shape[1])
