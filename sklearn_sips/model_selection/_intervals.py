"""Confidence intervals of a ranking metric, with the nodes as the sample."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from ..graph import adjacency_matrix


@dataclass(frozen=True)
class NodeScores:
    """A metric's `total` and `weight` for each `node`, and the test `links` of those.

    A node is its id and its side, which is 0 unless the graph is bipartite. It has a
    row for each split, role and relation in which it ranked links.
    """

    table: pd.DataFrame
    links: tuple[list[Hashable], list[Hashable]]

    @classmethod
    def of(cls, evaluation: Any, mean: Any, bipartite: bool) -> "NodeScores":
        nodes: list[Hashable] = []
        links: tuple[list[Hashable], list[Hashable]] = [], []
        for ranking in evaluation.rankings:
            side, far = ranking.role * bipartite, (1 - ranking.role) * bipartite
            own = [(side, node) for node in ranking.own.tolist()]
            rows, columns = ranking.tested.nonzero()
            links[0].extend(own[row] for row in rows)
            links[1].extend((far, node) for node in ranking.other.ids[columns].tolist())
            nodes += own
        table = {"node": nodes, "total": mean.totals, "weight": mean.weights}
        return cls(pd.DataFrame(table), links)


def with_intervals(
    scores: dict[Hashable, list[NodeScores]], by_seed: dict[Hashable, list[float]]
) -> pd.DataFrame:
    """Each model's score and its difference from the best, with 95% intervals.

    The score is the ratio m = Σ total / Σ weight. Its error is, to first order, the sum
    over the nodes of r = (total − m · weight) / Σ weight. The variance of that is Σ r²
    and, for two nodes that rank the same test link from its two ends, 2 r r'. To that
    comes the variance of a model's scores `by_seed`, over the number of splits.
    """
    tables = {
        name: pd.concat(s.table for s in splits) for name, splits in scores.items()
    }
    place: dict[Hashable, int] = {}
    at = {
        name: [place.setdefault(node, len(place)) for node in table["node"]]
        for name, table in tables.items()
    }
    means, residuals = {}, {}
    for name, table in tables.items():
        means[name] = table["total"].sum() / table["weight"].sum()
        error = (table["total"] - means[name] * table["weight"]) / table["weight"].sum()
        residuals[name] = np.bincount(at[name], error, len(place))
    best = max(means, key=means.__getitem__)
    linked = _linked(scores[best], place)
    of_seeds = {
        name: (
            np.var(found) * len(found) / max(len(found) - 1, 1) / len(scores[name]),
            max(len(found) - 1, 1),
        )
        for name, found in by_seed.items()
    }
    rows = []
    for name, mean in means.items():
        gap = mean - means[best]
        own = _margin([_of_nodes(residuals[name], linked), of_seeds[name]])
        parts = [_of_nodes(residuals[name] - residuals[best], linked)]
        paired = _margin(parts + [of_seeds[name], of_seeds[best]] * (name != best))
        rows.append((mean, mean - own, mean + own, gap, gap - paired, gap + paired))
    columns = "score", "low", "high", "difference", "difference_low", "difference_high"
    index = pd.Index(list(means), name="model", tupleize_cols=False)
    n_nodes = [len(set(positions)) for positions in at.values()]
    return pd.DataFrame(rows, index, columns).assign(n_nodes=n_nodes)


def _linked(splits: list[NodeScores], place: dict[Hashable, int]) -> sparse.csr_array:
    """Which nodes rank the same link."""
    pairs = {
        (place[u], place[v])
        for split in splits
        for u, v in zip(*split.links, strict=True)
        if v in place and u != v
    }
    mutual = np.array([p for p in pairs if p[::-1] in pairs], int).reshape(-1, 2)
    shape = len(place), len(place)
    return adjacency_matrix(mutual[:, 0], mutual[:, 1], shape, symmetric=False)


def _of_nodes(r: np.ndarray, linked: sparse.csr_array) -> tuple[float, int]:
    if (n := len(r)) < 2:
        return np.nan, 1
    # The covariances are noisy, and are not allowed to narrow the interval.
    return (r @ r + max(r @ (linked @ r), 0)) * n / (n - 1), n - 1


def _margin(parts: list[tuple[float, int]]) -> float:
    """From variances and their degrees of freedom, by Welch and Satterthwaite."""
    variances, freedom = np.transpose(parts)
    if not (total := variances.sum()):
        return 0.0
    combined = 1 / ((variances / total) ** 2 / freedom).sum()
    return float(stats.t.ppf(0.975, combined) * np.sqrt(total))


def is_clearly_worse(table: pd.DataFrame) -> pd.Series:
    """The models whose difference from the best ends well below 0.

    The best is the luckiest of several, so an interval must clear 0 by a tenth of its
    own length.
    """
    low, high = table["difference_low"], table["difference_high"]
    return high < (low - high) / 10
