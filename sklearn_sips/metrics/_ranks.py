"""Where each link stands among its node's candidates, and the metrics of that.

Every metric is its expected value when ties are broken at random. Only the MRR and the
hits of typed links take the mean of the tied ranks, as is usual for knowledge graphs.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from ..utils._dcg import ideal_dcg
from ..utils._typing import Floats

Counts = NDArray[np.int64]
#: The non-links ahead of a link that the rules never serve.
NEVER = 2**40


class NothingToRank(ValueError):
    """The test links have no non-link to be compared with."""

    def __str__(self) -> str:
        return f"There is nothing to rank against: {self.args[0]}."


def _sum_of_reciprocals(after: Counts, n: Counts) -> Floats:
    """1/(after + 1) + ... + 1/(after + n)."""
    return digamma(after + n + 1) - digamma(after + 1)


def probability_within(k: int, ahead: np.ndarray, tied: np.ndarray) -> Floats:
    """The probability of being in the top k, behind `ahead` others and level with
    `tied`."""
    return np.clip((k - ahead) / (tied + 1), 0, 1)


@dataclass(frozen=True)
class Mean:
    """A metric as the sum of the queries' `totals` over that of their `weights`."""

    totals: np.ndarray
    weights: np.ndarray

    def __float__(self) -> float:
        return float(self.totals.sum() / self.weights.sum())

    def __neg__(self) -> "Mean":
        return Mean(-self.totals, self.weights)


@dataclass(frozen=True)
class Ranks:
    """One entry for each link being ranked; `query` numbers the node that it is for.

    The counts are of the query's non-links, and of its other links being ranked, that
    score above the link or level with it.
    """

    query: Counts

    n_non_links: Counts
    non_links_above: Counts
    non_links_tied: Counts
    links_above: Counts
    links_tied: Counts
    mean_ties: bool = False

    @classmethod
    def join(
        cls, found: list[dict[int, np.ndarray]], mean_ties: bool = False
    ) -> "Ranks":
        """From the other fields of each query, by role and node."""
        queries = [role[i] for role in found for i in sorted(role)]
        if not queries:
            raise NothingToRank("the nodes have no non-links")
        query = np.repeat(np.arange(len(queries)), [q.shape[1] for q in queries])
        return cls(query, *np.concatenate(queries, axis=1), mean_ties=mean_ties)  # type: ignore[misc]

    @staticmethod
    def count(links: np.ndarray, others: np.ndarray) -> NDArray[np.int64]:
        """The last four fields for one query, from its links' and non-links' scores."""
        # Few non-links reach the lowest link, so there is little to sort.
        negatives, own = np.sort(others[others >= links.min()]), np.sort(links)
        counts = []
        for scores in (negatives, own):
            not_above = scores.searchsorted(links, "right")
            counts += [len(scores) - not_above, not_above - scores.searchsorted(links)]
        counts[-1] -= 1
        return np.array(counts)

    @property
    def _n_links(self) -> Counts:
        """For each link, those of its query."""
        return np.bincount(self.query)[self.query]

    def _mean(self, values: np.ndarray, per_link: bool = False) -> Mean:
        """The mean over all links, or over the queries of their links' sums."""
        sizes = np.bincount(self.query)
        return Mean(
            np.bincount(self.query, values), sizes if per_link else np.ones(len(sizes))
        )

    @property
    def _beaten_by(self) -> Floats:
        return (
            np.minimum(self.non_links_above, self.n_non_links) + self.non_links_tied / 2
        )

    def mean_rank(self) -> Mean:
        return self._mean(1 + self._beaten_by, per_link=True)

    def mrr(self) -> Mean:
        above, places = self.non_links_above, self.non_links_tied + 1
        if self.mean_ties:
            return self._mean(2 / (2 * above + places + 1), per_link=True)
        return self._mean(_sum_of_reciprocals(above, places) / places, per_link=True)

    def hits(self, k: int) -> Mean:
        above, tied = self.non_links_above, self.non_links_tied
        hit = (
            above + tied / 2 + 1 <= k
            if self.mean_ties
            else probability_within(k, above, tied)
        )
        return self._mean(hit, per_link=True)

    def node_auc(self) -> Mean:
        lost = np.where(
            self.non_links_above == NEVER,
            1,
            self._beaten_by / self.n_non_links.clip(min=1),
        )
        return self._mean((1 - lost) / self._n_links)

    def map(self) -> Mean:
        # A link is equally likely at each of the places that it ties for. At the j-th
        # of them, (j - 1) · density of the links that it ties with are ahead of it.
        ahead = self.non_links_above + self.links_above
        places = self.non_links_tied + self.links_tied + 1
        density = self.links_tied / np.maximum(places - 1, 1)
        found = self.links_above + 1 - density * (ahead + 1)
        precision = density + found * _sum_of_reciprocals(ahead, places) / places
        return self._mean(precision / self._n_links)

    def _in_top(self, k: int) -> Floats:
        ahead = self.non_links_above + self.links_above
        return probability_within(k, ahead, self.non_links_tied + self.links_tied)

    def precision(self, k: int) -> Mean:
        return self._mean(self._in_top(k) / k)

    def recall(self, k: int) -> Mean:
        return self._mean(self._in_top(k) / self._n_links)

    def ndcg(self, k: int) -> Mean:
        ahead = self.non_links_above + self.links_above
        places = self.non_links_tied + self.links_tied + 1
        deepest = min(k, int((ahead + places).max()))
        gains = ideal_dcg(deepest)
        gain = (
            gains[np.minimum(ahead + places, deepest)]
            - gains[np.minimum(ahead, deepest)]
        )
        return self._mean(gain / places / gains[np.minimum(self._n_links, deepest)])
