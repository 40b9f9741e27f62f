"""What the times of a log say about nodes and pairs, as of its last event."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...graph import (
    EdgeList,
    Graph,
    IdColumn,
    Rows,
    adjacency_matrix,
    decay,
    pair_keys,
    take_rows,
    with_values,
)
from ...neighborhood import Columns, RowTable, WholeGraph, inner_products
from ...serving import NewData
from ._changed import split_changed

#: What stands for the age of something that never happened, in longest half-lives.
NEVER = 100.0
#: The column that counts all of a pair's events.
N_EVENTS = "history_4"
#: Which of the half-lives fade the paths.
PATH_SCALES = 2, 3


def age_unit(half_lives: tuple[float, ...]) -> float:
    """Ages are in the longest of the half-lives, after which comes no decay."""
    return half_lives[-2]


class Log:
    """One graph's events, summed at each of `half_lives` as of the last of them."""

    def __init__(self, graph: Graph, half_lives: tuple[float, ...]) -> None:
        assert graph.events is not None
        self.graph, self.half_lives, self.end = graph, half_lives, graph.events.end
        link, time = graph.link_events
        n_links, ends = len(graph.links), (graph.links.source, graph.links.target)
        #: For each half-life, each link's events; a last column is for no link.
        self.sums = np.stack(
            [
                np.bincount(link, decay(self.end - time, h), n_links + 1)
                for h in half_lives
            ]
        )
        self.last = np.append(graph.last_times, -np.inf)
        self.activity, self.last_active = [], []
        for role, n in enumerate(graph.shape):
            nodes = np.concatenate(ends) if graph.symmetric else ends[role]
            links = np.arange(len(nodes)) % n_links
            self.activity.append(
                np.stack([np.bincount(nodes, sums[links], n + 1) for sums in self.sums])
            )
            self.last_active.append(np.full(n + 1, -np.inf))
            np.maximum.at(self.last_active[role], nodes, self.last[links])

    @cached_property
    def most_active(self) -> dict[tuple[int, int], Rows]:
        """By role and half-life: the nodes, from the most active to the least."""
        return {
            (role, i): _falling(self.activity[role][i, :-1])
            for role in (0, 1)
            for i in PATH_SCALES
        }

    def find(self, source: IdColumn, target: IdColumn) -> Rows:
        """The link that each pair is, or -1."""
        graph = self.graph
        rows = graph.sources.rows(source), graph.targets.rows(target)
        found = graph.link_set.keys.searchsorted(
            pair_keys(*rows, symmetric=graph.symmetric)
        )
        return np.where(graph.link_set.contains(*rows), found, -1)

    @cached_property
    def matrices(self) -> list[list[sparse.csr_array]]:
        """By half-life and role: each node's decayed links, in either direction."""
        graph, found = self.graph, []
        for sums in self.sums:
            ends = graph.links.source, graph.links.target
            matrix = adjacency_matrix(
                *ends, graph.shape, symmetric=not graph.bipartite, weight=sums[:-1]
            )
            found.append([matrix, matrix.T.tocsr() if graph.bipartite else matrix])
        return found


@dataclass(frozen=True)
class History:
    """The training log and any later one, each with its decay until `now`."""

    logs: list[tuple[Log, NDArray[np.float64]]]
    now: float

    @classmethod
    def of(cls, log: Log, new: NewData) -> "History":
        logs = [log]
        if new.links is not None:
            if "log" not in new.links.cache:
                new.links.cache["log"] = Log(new.links.added, log.half_lives)
            logs.append(new.links.cache["log"])
        now = max(part.end for part in logs)
        half_lives = np.array(log.half_lives)[:, None]
        return cls(
            [(part, decay((now - part.end) / half_lives, 1)) for part in logs], now
        )

    def activity(self, role: int, ids: NDArray[Any]) -> NDArray[np.float64]:
        """For each half-life, the decayed events of each of `ids` in `role`."""
        return np.sum(
            [
                fade * log.activity[role][:, log.graph.nodes[role].find(ids)]
                for log, fade in self.logs
            ],
            axis=0,
        )

    def most_active(self, role: int, ids: NDArray[Any], i: int) -> Rows:
        """The positions of `ids`, by their falling activity at half-life `i`."""
        log = self.logs[0][0]
        if len(self.logs) == 1 and ids is log.graph.nodes[role].ids:
            return log.most_active[role, i]
        return _falling(self.activity(role, ids)[i])

    def _age(self, times: list[NDArray[Any]]) -> NDArray[np.float64]:
        longest = age_unit(self.logs[0][0].half_lives)
        return np.round((self.now - np.max(times, axis=0)) / longest, 6).clip(max=NEVER)

    def of_nodes(self, role: int, ids: NDArray[Any], name: str) -> Columns:
        last = [
            log.last_active[role][log.graph.nodes[role].find(ids)]
            for log, _ in self.logs
        ]
        columns = {
            f"{name}_{i}": sums for i, sums in enumerate(self.activity(role, ids))
        }
        return {**columns, f"{name}_age": self._age(last)}

    def of_pairs(self, source: IdColumn, target: IdColumn, name: str) -> Columns:
        found = [(log, fade, log.find(source, target)) for log, fade in self.logs]
        sums = np.sum([fade * log.sums[:, at] for log, fade, at in found], axis=0)
        columns = {f"{name}_{i}": values for i, values in enumerate(sums)}
        return {
            **columns,
            f"{name}_age": self._age([log.last[at] for log, _, at in found]),
        }

    def rows(self, role: int, ids: NDArray[Any], i: int) -> sparse.csr_array:
        """The links of `ids` to the training graph's nodes, decayed at half-life
        `i`."""
        other = self.logs[0][0].graph.nodes[1 - role]
        parts: list[sparse.csr_array] = []
        for log, fade in self.logs:
            rows = take_rows(
                log.matrices[i][role], log.graph.nodes[role].find(ids)
            ).tocoo()
            columns = rows.col
            if parts:
                columns = other.find(log.graph.nodes[1 - role].ids)[columns]
            at, shape = columns >= 0, (len(ids), len(other))
            parts.append(
                sparse.csr_array(
                    (fade[i] * rows.data[at], (rows.row[at], columns[at])), shape
                )
            )
        total = sum(parts[1:], parts[0])
        # Or one busy pair would outweigh all other paths.
        return with_values(total, np.log1p(total.data))


def _falling(values: NDArray[Any]) -> Rows:
    return np.argsort(-values.astype(np.float32), kind="stable")


def _products(
    left: sparse.csr_array, i: Rows, right: sparse.csr_array, j: Rows
) -> NDArray[np.float64]:
    right.sort_indices()
    return inner_products(RowTable.of(left), i, RowTable.of(right), j, right.shape[1])


def recency(
    histories: tuple[History, History], whole: WholeGraph, pairs: EdgeList, new: NewData
) -> Columns:
    """The columns that the manual lists for a log, from each end's history."""
    history = histories[0]
    graph, ends = whole.graph, (pairs.source, pairs.target)
    directed = graph.graph_type == "directed"
    columns, sides = history.of_pairs(*ends, "history"), []
    if directed:
        columns |= history.of_pairs(*ends[::-1], "reverse_history")
    decayed = {
        i: [histories[role].rows(role, end.uniques, i) for role, end in enumerate(ends)]
        for i in PATH_SCALES
    }
    for role, end in enumerate(ends):
        found = histories[role].of_nodes(role, end.uniques, "activity")
        if directed:
            found |= histories[role].of_nodes(1 - role, end.uniques, "reverse_activity")
        sides.append({name: values[end.codes] for name, values in found.items()})
        parts = split_changed(whole, role, end.uniques, new)
        peers = sparse.vstack(
            [nodes.peers(at)[0].take(at, whole.size) for _, nodes, at in parts], "csr"
        )
        peers = peers[:, role * whole.shift :][:, : graph.shape[role]]
        row = np.argsort(np.concatenate([part.positions for part in parts]))[end.codes]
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
