"""A query's candidates: a first score for all of them, and the features of the best.

A query is a node and a step. Its first score is the log of a mixture of the
distributions that the embedding, the rules, the votes, a walk and popularity give.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._memory import chunks
from ...embedding import FittedTypedEmbedding
from ...graph import Graph, Mask, Rows
from ...neighborhood import PATH_COLUMNS, PathRules, Walker
from ...serving import Request

# Beside the embedding's 1, the weights of the columns in the first score. A distribution
# is a column over its sum.
_CONFIDENCE, _DISTRIBUTIONS, _POPULARITY = (
    0.5,
    {6: 0.7, 8: 0.3, 11: 0.05, 12: 0.05, 13: 0.03},
    0.05,
)
# The columns that are also given relative to the query's best candidate.
_RELATIVE = [0, 3, 5, 6, 8, 9, 11, 12]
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
    *(
        "query_count",
        "query_degree",
        "fan_out",
        "fan_in",
        "end_concentration",
        "loop_share",
    ),
)


@dataclass(frozen=True)
class Query:
    """The `first` scores of all nodes of the other side, and a last one for an unknown
    node; which of those are `free` to be suggested; and the `table` of the `chosen`."""

    first: NDArray[Any]
    free: Mask
    chosen: Rows
    table: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class TypedFeatures:
    graph: Graph
    rules: PathRules
    embedding: FittedTypedEmbedding | None = None

    def queries(
        self,
        request: Request,
        size: int,
        wanted: list[Rows] | None = None,
        embed: bool = True,
    ) -> Iterator[Query]:
        """For each node: its `size` best candidates with any known links among them, or
        else the `wanted` ones. Unless `embed`, all nodes are taken to lack a vector."""
        assert request.relation is not None
        graph, steps, role = self.graph, self.graph.steps, request.role
        step, n = 2 * request.relation + role, graph.shape[1 - role]
        side = slice((1 - role) * steps.shift, (1 - role) * steps.shift + n)
        asked, arrived = steps.counts(step), steps.counts(step ^ 1)[side]
        recent = steps.counts(step ^ 1, steps.strength)[side]
        popular = recent / max(recent.sum(), 1e-9)
        about = np.column_stack(
            [arrived, popular, steps.degree[side], steps.propensity(step ^ 1)[side]]
        )
        about, at = np.vstack([about, np.zeros(4)]), steps.entries(step)
        loops = (steps.start[at] == steps.end[at]).sum() / max(len(at), 1)
        relation = (
            *(len(at) / max(np.count_nonzero(c), 1) for c in (asked, arrived)),
            *(popular @ popular, loops),
        )
        prior = np.append(
            popular + (about[:-1, 3] + 1e-3) / (about[:-1, 3] + 1e-3).sum(), 0
        )
        model = self.embedding if embed else None
        placed = (
            np.append(model.placed[1 - role], False) if model else np.zeros(n + 1, bool)
        )
        # A node without a vector belongs with the others that lack one, if there are any.
        apart = prior * np.where(placed, 1e-3 if not placed[:-1].all() else 1, 1)
        priors = [
            (_POPULARITY / p.sum() * p + 1e-12).astype(np.float32)
            for p in (apart, prior)
        ]
        walker, out = (
            Walker(steps),
            np.empty((len(steps.degree) + 1, len(PATH_COLUMNS)), np.float32),
        )
        paths = (
            out[side.start : side.stop + 1] if side.stop == len(steps.degree) else None
        )
        rows = graph.nodes[role].find(request.nodes)
        for i, (row, own, h) in enumerate(
            zip(rows, *self._embedded(model, request), strict=True)
        ):
            start = row + role * steps.shift if row >= 0 else -1
            self.rules.describe(walker, start, step, out)
            values = np.vstack([out[side], out[-1:]]) if paths is None else paths
            free, entries = (
                np.ones(n + 1, bool),
                slice(*steps.indptr[[start, start + 1]] * (row >= 0)),
            )
            free[steps.end[entries][steps.step[entries] == step] - side.start] = False
            itself = row if row >= 0 and not graph.bipartite else n + 1
            free[itself : itself + 1] &= loops > 0
            totals = (free[:-1].astype(np.float32) @ values[:-1]).clip(min=1e-20)
            weights = np.zeros(len(totals), np.float32)
            weights[0] = _CONFIDENCE
            for column, weight in _DISTRIBUTIONS.items():
                weights[column] = (
                    weight / totals[column] if totals[column] > 1e-15 else 0
                )
            mixture, log_share = values @ weights + priors[h is not None], None
            mixture[itself : itself + 1] += loops
            if h is not None:
                h = np.append(h, np.float32(h.min()))
                log_share = h - h.max(where=free, initial=h.min())
                shares = np.exp(log_share.clip(-60, 20))
                log_share -= np.log(total := max(shares @ free, 1.0))
                mixture += shares / np.float32(total)
            first = np.log(mixture)
            ranked = np.where(free[:-1], first[:-1], -np.inf)
            best = np.argpartition(-ranked, min(size, n) - 1)[:size]
            best = best[free[best]]
            order = np.sort(first[best])
            if wanted is not None:
                chosen = wanted[i]
            else:
                chosen = (
                    np.union1d(best, np.flatnonzero(~free & (first > order[0])))
                    if len(best)
                    else best
                )
            own_values = values[chosen]
            largest = values[best][:, _RELATIVE].max(axis=0, initial=1e-20)
            embedding = np.zeros((len(chosen), len(_EMBEDDING)))
            if model is not None and log_share is not None:
                both = np.r_[chosen, best].clip(max=n - 1)
                back = model.similarity(
                    model.queries(model.vectors[1 - role][both], step ^ 1), own
                )
                top = log_share[best].max(initial=-60)
                embedding[:, 0], embedding[:, 3] = placed[chosen], top
                embedding[:, 1:3] = log_share[chosen, None] - (0, top)
                embedding[:, 4] = h[chosen]
                embedding[:, 5:] = back[: len(chosen), None] - (
                    0,
                    back[len(chosen) :].max(initial=-60),
                )
            of_query = (asked[start], steps.degree[start]) if row >= 0 else (0, 0)
            table = np.column_stack(
                [
                    *(
                        own_values,
                        (own_values[:, _RELATIVE] / largest).clip(max=1e6),
                        embedding,
                    ),
                    *(first[chosen], first[chosen] - order.max(initial=-30)),
                    *(
                        len(order) - order.searchsorted(first[chosen], "right"),
                        chosen == itself,
                    ),
                    *(about[chosen], np.tile((*of_query, *relation), (len(chosen), 1))),
                ]
            )
            yield Query(first, free, chosen, table.astype(np.float32))

    def _embedded(self, model: Any, request: Request) -> tuple[Any, Iterator[Any]]:
        """Each node's vector, and its h with all candidates; None if it has no vector."""
        role, ids, new = request.role, request.nodes, request.new
        if model is None:
            return [None] * len(ids), iter([None] * len(ids))
        rows = self.graph.nodes[role].find(ids)
        has_vector = np.where(
            rows < 0, new.has_features(role, ids), model.placed[role][rows]
        )
        others = self.graph.nodes[1 - role]

        def scores() -> Iterator[Any]:
            for chunk in chunks(len(ids), 1 + 2**20 // len(others)):
                some = Request(role, ids[chunk], others, new, relation=request.relation)
                # Rounded, so that a row does not depend on its batch.
                matrix = model.score_rows(some).astype(np.float32)
                yield from (
                    h if has else None
                    for h, has in zip(matrix, has_vector[chunk], strict=True)
                )

        return model.vectors_of(role, ids, new), scores()


def as_table(parts: list[NDArray[np.float32]]) -> pd.DataFrame:
    values = np.concatenate([np.empty((0, len(COLUMNS)), np.float32), *parts])
    return pd.DataFrame(
        np.asfortranarray(values), columns=pd.Index(COLUMNS, dtype=object), copy=False
    )


def sampling_rate(rank: NDArray[Any]) -> NDArray[Any]:
    """The share of the non-links at this rank of the first score that are examples."""
    return np.minimum(1, 8 / (1 + rank))
