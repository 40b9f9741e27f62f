"""A query's candidates: a first score for all of them, and the features of the best.

A query is a node and a step. Its first score is the log of a mixture of the
distributions that the embedding, the rules, the votes, a walk and popularity give.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...graph import Graph
from ...neighborhood import PATH_COLUMNS, PathRules, Walker
from ...serving import Request, VectorModel
from ...utils._memory import chunks
from ...utils._typing import Mask, Rows


@dataclass(frozen=True)
class Mixture:
    """The constants of the first score, and of its mixing with the classifier's."""

    #: The weights, beside the embedding's 1, of the best rule's confidence, of
    #: popularity, and of the columns that are divided by their sum.
    confidence: float = 0.5
    popularity: float = 0.05
    distributions: tuple[tuple[str, float], ...] = (
        *(("total_path_share", 0.7), ("votes", 0.3)),
        *(("walk_2", 0.05), ("walk_3", 0.05), ("walk_4", 0.03)),
    )
    #: The lowest log of a share that is told from 0.
    floor: float = -60
    #: All non-links among so many of the best are examples, and fewer below.
    n_sampled: int = 8
    #: The first score's share of h. Trees order the very top coarsely.
    share: float = 0.2

    def sampling_rate(self, rank: np.ndarray) -> np.ndarray:
        """The share of the non-links at this rank that are examples."""
        return np.minimum(1, self.n_sampled / (1 + rank))


# The columns that are also given relative to the query's best candidate.
_RELATIVE = [
    PATH_COLUMNS.index(name)
    for name in (
        *("best_confidence", "total_confidence", "best_path_share", "total_path_share"),
        *("votes", "nearest_voter", "walk_2", "walk_3"),
    )
]
_EMBEDDING = (
    *("has_embedding", "embedding_log_share", "embedding_gap", "embedding_best"),
    *("embedding_similarity", "reverse_similarity", "reverse_gap"),
)
COLUMNS = (
    *PATH_COLUMNS,
    *(f"relative_{PATH_COLUMNS[c]}" for c in _RELATIVE),
    *_EMBEDDING,
    *("first_score", "first_gap", "first_rank", "same_node"),
    *("candidate_count", "candidate_share", "candidate_degree", "candidate_propensity"),
    *("query_count", "query_degree"),
    *("fan_out", "fan_in", "end_concentration", "loop_share"),
)


@dataclass(frozen=True)
class Query:
    """The `first` scores of all nodes of the other side, and a last one for an unknown
    node; which of those are `free` to be suggested; and the `table` of the `chosen`."""

    first: np.ndarray
    free: Mask
    chosen: Rows
    table: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class TypedFeatures:
    graph: Graph
    rules: PathRules
    mixture: Mixture
    embedding: VectorModel | None = None

    def queries(
        self, request: Request, size: int, wanted: list[Rows] | None = None
    ) -> Iterator[Query]:
        """For each node: its `size` best candidates with any known links among them, or
        else the `wanted` ones."""
        assert request.relation is not None
        step = _Step(self, request.relation, request.role)
        rows = self.graph.nodes[request.role].find(request.nodes)
        embedded = self._embedded(request, rows)
        for i, (row, own) in enumerate(zip(rows, embedded, strict=True)):
            yield step.query(row, own, size, wanted[i] if wanted else None)

    def _embedded(
        self, request: Request, rows: Rows
    ) -> Iterator[tuple[np.ndarray, np.ndarray] | None]:
        """Each node's vector and its h with all candidates, if it has one."""
        model, role, ids, new = self.embedding, request.role, request.nodes, request.new
        if model is None:
            yield from [None] * len(ids)
            return
        has = np.where(
            rows < 0, new.has_features(role, ids), model.is_placed(role)[rows]
        )
        vectors, others = model.vectors_of(role, ids, new), self.graph.nodes[1 - role]
        for chunk in chunks(len(ids), 1 + 2**20 // len(others)):
            some = Request(role, ids[chunk], others, new, relation=request.relation)
            # Rounded, so that a row does not depend on its batch.
            matrix = np.vstack([h for _, h in model.score_blocks(some)]).astype(
                np.float32
            )
            for found, vector, h in zip(
                has[chunk], vectors[chunk], matrix, strict=True
            ):
                yield (vector, h) if found else None


class _Step:
    """What the queries along one relation, or against it, have in common.

    An array over the candidates has a last entry for an unknown node.
    """

    def __init__(self, features: TypedFeatures, relation: int, role: int) -> None:
        self.features, self.role, self.step = features, role, 2 * relation + role
        steps, model, step = features.graph.steps, features.embedding, self.step
        self.n = n = features.graph.shape[1 - role]
        self.side = side = slice((1 - role) * steps.shift, (1 - role) * steps.shift + n)
        self.walker = Walker(
            steps, features.rules.max_reached, features.rules.max_first
        )
        self.mixture = features.mixture
        self.paths = np.empty((len(steps.degree) + 1, len(PATH_COLUMNS)), np.float32)

        self.asked, arrived = steps.counts(step), steps.counts(step ^ 1)[side]
        recent = steps.counts(step ^ 1, steps.strength)[side]
        popular = recent / max(recent.sum(), 1e-9)
        propensity = steps.propensity(step ^ 1)[side]
        columns = np.column_stack([arrived, popular, steps.degree[side], propensity])
        self.of_candidates = np.vstack([columns, np.zeros(4)])

        at = steps.entries(step)
        self.loop_share = (steps.start[at] == steps.end[at]).sum() / max(len(at), 1)
        fans = (len(at) / max(int((c > 0).sum()), 1) for c in (self.asked, arrived))
        self.of_relation = (*fans, popular @ popular, self.loop_share)

        placed = model.is_placed(1 - role) if model else np.zeros(n, bool)
        self.placed = np.append(placed, False)
        prior = np.append(popular + (propensity + 1e-3) / (propensity + 1e-3).sum(), 0)
        # A node without a vector belongs with any others that lack one.
        apart = prior * np.where(self.placed, 1 if placed.all() else 1e-3, 1)
        self.priors = [
            (self.mixture.popularity / p.sum() * p + 1e-12).astype(np.float32)
            for p in (apart, prior)
        ]

    def query(
        self,
        row: int,
        embedded: tuple[np.ndarray, np.ndarray] | None,
        size: int,
        chosen: Rows | None,
    ) -> Query:
        """`row` is -1 for an unknown node."""
        graph, n = self.features.graph, self.n
        start = row + self.role * graph.steps.shift if row >= 0 else -1
        itself = row if row >= 0 and not graph.bipartite else n + 1
        paths, free = self._paths(start), self._free(start, itself)
        mixture = self._by_paths(paths, free) + self.priors[embedded is not None]
        mixture[itself : itself + 1] += self.loop_share
        if embedded is not None:
            vector, h = embedded
            h = np.append(h, np.float32(h.min()))
            log_share = h - h.max(where=free, initial=h.min())
            shares = np.exp(log_share.clip(self.mixture.floor, 20))
            log_share -= np.log(total := max(shares @ free, 1.0))
            mixture += shares / np.float32(total)
        first = np.log(mixture)

        ranked = np.where(free[:-1], first[:-1], -np.inf)
        best = np.argpartition(-ranked, min(size, n) - 1)[:size]
        best = best[free[best]]
        order = np.sort(first[best])
        if chosen is None:
            known = np.flatnonzero(~free & (first > order.min(initial=np.inf)))
            chosen = np.union1d(best, known)

        own = paths[chosen]
        largest = paths[best][:, _RELATIVE].max(axis=0, initial=1e-20)
        degrees = (self.asked[start], graph.steps.degree[start]) if row >= 0 else (0, 0)
        columns = [
            own,
            (own[:, _RELATIVE] / largest).clip(max=1e6),
            np.zeros((len(chosen), len(_EMBEDDING)))
            if embedded is None
            else self._by_embedding(vector, h, log_share, chosen, best),
            first[chosen],
            first[chosen] - order.max(initial=-30),
            len(order) - order.searchsorted(first[chosen], "right"),
            chosen == itself,
            self.of_candidates[chosen],
            np.tile((*degrees, *self.of_relation), (len(chosen), 1)),
        ]
        return Query(first, free, chosen, np.column_stack(columns).astype(np.float32))

    def _paths(self, start: int) -> NDArray[np.float32]:
        self.features.rules.describe(self.walker, start, self.step, self.paths)
        if self.side.stop == len(self.paths) - 1:
            return self.paths[self.side.start :]
        return np.vstack([self.paths[self.side], self.paths[-1:]])

    def _free(self, start: int, itself: int) -> Mask:
        steps, free = self.features.graph.steps, np.ones(self.n + 1, bool)
        if start >= 0:
            at = slice(*steps.indptr[start : start + 2])
            free[steps.end[at][steps.step[at] == self.step] - self.side.start] = False
        free[itself : itself + 1] &= self.loop_share > 0
        return free

    def _by_paths(self, paths: NDArray[np.float32], free: Mask) -> NDArray[np.float32]:
        totals = free[:-1].astype(np.float32) @ paths[:-1]
        weights = np.zeros(len(totals), np.float32)
        weights[PATH_COLUMNS.index("best_confidence")] = self.mixture.confidence
        for name, weight in self.mixture.distributions:
            column = PATH_COLUMNS.index(name)
            weights[column] = weight / totals[column] if totals[column] > 1e-15 else 0
        return paths @ weights

    def _by_embedding(
        self,
        vector: np.ndarray,
        h: np.ndarray,
        log_share: np.ndarray,
        chosen: Rows,
        best: Rows,
    ) -> np.ndarray:
        """The columns of `_EMBEDDING`. A gap is to the highest of the `best`."""
        model = self.features.embedding
        assert model is not None
        others = model.vectors[1 - self.role][np.r_[chosen, best].clip(max=self.n - 1)]
        reverse = model.similarity(model.queries(others, self.step ^ 1), vector)
        back, of_best = np.split(reverse, [len(chosen)])
        own, top = log_share[chosen], log_share[best].max(initial=self.mixture.floor)
        return np.column_stack(
            [
                *(self.placed[chosen], own, own - top, np.full(len(own), top)),
                *(h[chosen], back, back - of_best.max(initial=self.mixture.floor)),
            ]
        )


def as_table(parts: list[NDArray[np.float32]]) -> pd.DataFrame:
    values = np.concatenate([np.empty((0, len(COLUMNS)), np.float32), *parts])
    return pd.DataFrame(
        np.asfortranarray(values), columns=pd.Index(COLUMNS, dtype=object), copy=False
    )
