"""Where each link stands among its node's candidates, and the metrics of that.

Every metric is its expected value when ties are broken at random.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

Counts = NDArray[np.int64]


def _sum_of_reciprocals(after: Counts, n: Counts) -> NDArray[np.float64]:
    """1/(after + 1) + ... + 1/(after + n)."""
    return digamma(after + n + 1) - digamma(after + 1)


def probability_within(
    k: int, ahead: NDArray[Any], tied: NDArray[Any]
) -> NDArray[np.float64]:
    """The probability of being in the top k, behind `ahead` others and level with
    `tied`."""
    return np.clip((k - ahead) / (tied + 1), 0, 1)


@dataclass(frozen=True)
class Ranks:
    """One entry for each link being ranked; `query` numbers the node that it is for.

    The counts are of the query's non-links,
    and of its other links being ranked, that score above the link or level with it.
    """

    query: Counts

    n_non_links: Counts
    non_links_above: Counts
    non_links_tied: Counts
    links_above: Counts
    links_tied: Counts

    @classmethod
    def join(cls, found: list[dict[int, NDArray[Any]]]) -> "Ranks":
        """From the other fields of each query, by role and node."""
        queries = [role[i] for role in found for i in sorted(role)]
        if not queries:
            raise ValueError(
                "There is nothing to rank against: the nodes have no non-links."
            )
        query = np.repeat(np.arange(len(queries)), [q.shape[1] for q in queries])
        return cls(query, *np.concatenate(queries, axis=1))

    @staticmethod
    def count(links: NDArray[Any], others: NDArray[Any]) -> NDArray[np.int64]:
        """The last four fields for one query, from its links' and non-links' scores."""
        # Few non-links reach the lowest link, so there is little to sort.
        negatives, own = np.sort(others[others >= links.min()]), np.sort(links)
        counts = []
        for scores in (negatives, own):
            not_above = scores.searchsorted(links, "right")
            counts += [len(scores) - not_above, not_above - scores.searchsorted(links)]
        counts[-1] -= 1
        return np.array(counts)

    def _per_query(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(self.query, values) / np.bincount(self.query)

    def mean_rank(self) -> float:
        return float(np.mean(1 + self.non_links_above + self.non_links_tied / 2))

    def mrr(self) -> float:
        places = self.non_links_tied + 1
        return float(
            np.mean(_sum_of_reciprocals(self.non_links_above, places) / places)
        )

    def hits(self, k: int) -> float:
        return float(
            probability_within(k, self.non_links_above, self.non_links_tied).mean()
        )

    def node_auc(self) -> float:
        beaten_by = self.non_links_above + self.non_links_tied / 2
        return float(1 - self._per_query(beaten_by / self.n_non_links).mean())

    def map(self) -> float:
        # A link is equally likely at each of the places that it ties for. At the j-th
        # of them, (j - 1) · density of the links that it ties with are ahead of it.
        ahead = self.non_links_above + self.links_above
        places = self.non_links_tied + self.links_tied + 1
        density = self.links_tied / np.maximum(places - 1, 1)
        found = self.links_above + 1 - density * (ahead + 1)
        precision = density + found * _sum_of_reciprocals(ahead, places) / places
        return float(self._per_query(precision).mean())

    def _in_top(self, k: int) -> NDArray[np.float64]:
        ahead = self.non_links_above + self.links_above
        return probability_within(k, ahead, self.non_links_tied + self.links_tied)

    def precision(self, k: int) -> float:
        return float(np.bincount(self.query, self._in_top(k)).mean() / k)

    def recall(self, k: int) -> float:
        return float(self._per_query(self._in_top(k)).mean())

    def ndcg(self, k: int) -> float:
        # gains[i] is the DCG of hits in the first i places.
        ahead = self.non_links_above + self.links_above
        places = self.non_links_tied + self.links_tied + 1
        deepest = min(k, int((ahead + places).max()))
        gains = np.r_[0, np.cumsum(1 / np.log2(np.arange(deepest) + 2))]
        gain = (
            gains[np.minimum(ahead + places, deepest)]
            - gains[np.minimum(ahead, deepest)]
        )
        ideal = gains[np.minimum(np.bincount(self.query), deepest)]
        return float((np.bincount(self.query, gain / places) / ideal).mean())
