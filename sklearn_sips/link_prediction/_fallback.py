"""Falling back on a heuristic, as far as it ranks validation links better."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._dcg import ndcg_by_query
from ..graph import Mask, Rows
from ..serving import positions_in_list
from ._linear import LinearScore

#: The columns that rank as a baseline does.
_HEURISTICS = (
    *("resource_allocation", "three_path_allocation", "weighted_allocation"),
    *("adamic_adar", "votes", "pagerank_symmetric", "degree_product"),
)
# A heuristic's share of the score. It is never all, so that its ties are still ordered.
_SHARES = 0.25, 0.5, 0.95
_K = 20
# A mix must be ahead by this many standard errors, as many are tried.
_MARGIN = 2.0
# Fewer lists than this tell too little.
_MIN_LISTS = 50


@dataclass(frozen=True)
class ValidationLists:
    """The shortlists of some nodes that have a validation link, which is a hit.

    Each row of `table` is in the list of a `node`. `n_wanted` counts each list's
    validation links, shortlisted or not.
    """

    table: pd.DataFrame
    node: Rows
    is_hit: Mask
    n_wanted: Rows

    @classmethod
    def join(cls, parts: list["ValidationLists"]) -> "ValidationLists":
        first = np.cumsum([0, *(len(part.n_wanted) for part in parts)])
        return cls(
            pd.concat([part.table for part in parts], ignore_index=True),
            np.concatenate([p.node + n for p, n in zip(parts, first, strict=False)]),
            np.concatenate([part.is_hit for part in parts]),
            np.concatenate([part.n_wanted for part in parts]),
        )

    def ndcg(self, scores: NDArray[Any]) -> NDArray[np.float64]:
        """That of each list."""
        rank = positions_in_list(self.node, np.arange(len(scores)), scores) + 1
        hits = self.node[self.is_hit], rank[self.is_hit]
        return ndcg_by_query(*hits, self.n_wanted, _K)


def choose_fallback(
    lists: ValidationLists, scores: NDArray[Any]
) -> tuple[LinearScore | None, float]:
    """The heuristic, on the scale of the ranker's `scores`, and the share at which it
    raises their NDCG most; or None and 0."""
    own, best = lists.ndcg(scores), 0.0
    chosen: tuple[LinearScore | None, float] = None, 0.0
    for name in _HEURISTICS if len(own) >= _MIN_LISTS else ():
        if name not in lists.table or not (values := lists.table[name]).any():
            continue
        unit = np.array([values[values > 0].quantile(0.02)], np.float64)
        found = LinearScore(unit, np.ones(1), columns=[name])(lists.table)
        slope = scores.std() / max(found.std(), 1e-3)
        for share in _SHARES:
            gain = lists.ndcg((1 - share) * scores + share * slope * found) - own
            if gain.mean() > max(best, _MARGIN * gain.std() / len(gain) ** 0.5):
                heuristic = LinearScore(unit, np.array([slope]), columns=[name])
                best, chosen = gain.mean(), (heuristic, share)
    return chosen
