"""A log's events, summed for each node and each pair as they have faded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...graph import (
    Graph,
    IdColumn,
    adjacency_matrix,
    decay,
    pair_keys,
    take_rows,
    with_values,
)
from ...neighborhood import Columns
from ...serving import NewData
from ...utils._typing import Floats, Rows


def age_unit(half_lives: tuple[float, ...]) -> float:
    """Ages are in the longest of the half-lives, after which comes no decay."""
    return half_lives[-2]


class Log:
    """One graph's events, summed at each of `half_lives` as of the last of them."""

    def __init__(self, graph: Graph, half_lives: tuple[float, ...]) -> None:
        self.graph, self.half_lives, self.end = graph, half_lives, graph.now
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
        self._most_active: dict[tuple[int, int], Rows] = {}
        for role, n in enumerate(graph.shape):
            nodes = np.concatenate(ends) if graph.symmetric else ends[role]
            links = np.arange(len(nodes)) % n_links
            self.activity.append(
                np.stack([np.bincount(nodes, sums[links], n + 1) for sums in self.sums])
            )
            self.last_active.append(np.full(n + 1, -np.inf))
            np.maximum.at(self.last_active[role], nodes, self.last[links])

    def most_active(self, role: int, i: int) -> Rows:
        """At half-life `i`: the nodes in `role`, from the most active to the least."""
        if (role, i) not in self._most_active:
            self._most_active[role, i] = _falling(self.activity[role][i, :-1])
        return self._most_active[role, i]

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

    logs: list[tuple[Log, Floats]]
    now: float
    #: What stands for the age of something that never happened.
    never: float

    @classmethod
    def of(cls, log: Log, new: NewData, never: float = np.inf) -> "History":
        logs = [log]
        if new.links is not None:
            if "log" not in new.links.cache:
                new.links.cache["log"] = Log(new.links.added, log.half_lives)
            logs.append(new.links.cache["log"])
        now = max(part.end for part in logs)
        half_lives = np.array(log.half_lives)[:, None]
        return cls(
            [(part, decay((now - part.end) / half_lives, 1)) for part in logs],
            now,
            never,
        )

    def activity(self, role: int, ids: np.ndarray) -> Floats:
        """For each half-life, the decayed events of each of `ids` in `role`."""
        return np.sum(
            [
                fade * log.activity[role][:, log.graph.nodes[role].find(ids)]
                for log, fade in self.logs
            ],
            axis=0,
        )

    def most_active(self, role: int, ids: np.ndarray, i: int) -> Rows:
        """The positions of `ids`, by their falling activity at half-life `i`."""
        log = self.logs[0][0]
        if len(self.logs) == 1 and ids is log.graph.nodes[role].ids:
            return log.most_active(role, i)
        return _falling(self.activity(role, ids)[i])

    def _age(self, times: list[np.ndarray]) -> Floats:
        longest = age_unit(self.logs[0][0].half_lives)
        return np.round((self.now - np.max(times, axis=0)) / longest, 6).clip(
            max=self.never
        )

    def of_nodes(self, role: int, ids: np.ndarray, name: str) -> Columns:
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

    def rows(self, role: int, ids: np.ndarray, i: int) -> sparse.csr_array:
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


def _falling(values: np.ndarray) -> Rows:
    return np.argsort(-values.astype(np.float32), kind="stable")
