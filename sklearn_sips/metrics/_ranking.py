"""Ranking test links among their nodes' non-links: fully, or only near the top."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from ..estimators import for_lists_of
from ..graph import NodeIndex
from ..serving import ROLES
from ..utils._memory import chunks
from ..utils._typing import Mask, Rows
from ._ranks import NEVER, Ranks

# The scores asked for at once: 32 MB.
_CHUNK = 2**22
# Suggestions beyond the k-th, which show whether that one is tied with others.
_MARGIN = 8


def _row(matrix: sparse.csr_array, i: int) -> Rows:
    return matrix.indices[matrix.indptr[i] : matrix.indptr[i + 1]]


@dataclass(frozen=True)
class Ranking:
    """The nodes `own`, in `role`, rank the candidates `other`.

    Row i of `tested` has the links of ``own[i]`` to rank. That of `excluded` has all
    that do not compete with them, such as its training links and `n_untrained` others.
    The model's methods are `given` further arguments; None is for a relation that the
    model lacks, in which all candidates tie. The rules serve only what is `offered`,
    `allowed` and not `blocked`, and any other link is missed.
    """

    model: BaseEstimator
    role: int
    own: np.ndarray
    other: NodeIndex
    #: The candidates from this one on are those that the model lacks.
    n_known: int
    tested: sparse.csr_array
    excluded: sparse.csr_array
    is_trained: Mask
    n_untrained: Rows
    include_known: bool
    given: Mapping[str, object] | None
    offered: Mask | None
    blocked: sparse.csr_array | None
    allowed: sparse.csr_array | None

    def __getitem__(self, kept: Mask) -> "Ranking":
        """These nodes alone."""
        of_nodes = "own", "is_trained", "n_untrained"
        rows = {
            name: value[kept]
            for name, value in vars(self).items()
            if name in of_nodes or sparse.issparse(value)
        }
        return replace(self, **rows)

    def _served(self, i: int) -> Mask | None:
        """Which candidates the rules leave to node `i`; None is all."""
        if self.blocked is None and self.allowed is None:
            return self.offered
        served = np.full(len(self.other), self.allowed is None)
        for table, value in ((self.allowed, True), (self.blocked, False)):
            if table is not None:
                served[_row(table, i)] = value
        return served if self.offered is None else served & self.offered

    def _counts(
        self, i: int, links: np.ndarray, negatives: np.ndarray, served: Mask | None
    ) -> np.ndarray:
        """`links` are the scores of those that are `served`."""
        excluded = _row(self.excluded, i)
        n_missed = len(_row(self.tested, i)) - len(links)
        n_non_links = len(self.other) - len(excluded)
        if served is not None:
            n_non_links = int(served.sum() - served[excluded].sum())
        counts = np.zeros((5, len(links) + n_missed), np.int64)
        counts[0], counts[1, len(links) :] = n_non_links, NEVER
        if len(links):
            counts[1:, : len(links)] = Ranks.count(links, negatives)
        return counts

    def _given(self, *names: str) -> dict[str, object]:
        return {k: v for k, v in (self.given or {}).items() if k in names}

    def _scores(self, own: np.ndarray, others: np.ndarray) -> np.ndarray:
        """A row for each of `own`."""
        if self.given is None:
            return np.zeros((len(own), len(others)))
        given = self._given("links", "relation")
        if "relation" in given:
            given["role"] = ROLES[self.role]
        matrix = self.model.pairwise_similarity(
            *(own, others)[:: 1 - 2 * self.role], **given
        )
        return matrix.T if self.role else matrix

    def _all_scores(self, own: np.ndarray) -> np.ndarray:
        """Unknown candidates tie, although a product may round them apart."""
        matrix = self._scores(own, self.other.ids)
        matrix[:, self.n_known :] = matrix[:, self.n_known : self.n_known + 1]
        return matrix

    def full(self, which: Rows) -> dict[int, np.ndarray]:
        """The fields of `Ranks` for these nodes, from all their scores."""
        found = {}
        for chunk in (
            chunks(len(which), max(1, _CHUNK // len(self.other))) if len(which) else ()
        ):
            matrix = self._all_scores(self.own[which[chunk]])
            for i, scores in zip(which[chunk], matrix, strict=True):
                found[i] = self._from_row(i, scores)
        return found

    def table(self, counts: dict[int, np.ndarray]) -> pd.DataFrame:
        """A row for each link, from the `counts` of :meth:`full`."""
        links = []
        for i in range(len(self.own)):
            tested, served = _row(self.tested, i), self._served(i)
            is_missed = (
                np.zeros(len(tested), bool) if served is None else ~served[tested]
            )
            links.append(tested[np.argsort(is_missed, kind="stable")])
        n, above, tied, *_ = np.hstack([counts[i] for i in range(len(self.own))])
        ends = self.own.repeat(list(map(len, links))), self.other.ids[np.hstack(links)]
        source, target = ends[:: 1 - 2 * self.role]
        rank = np.where(above == NEVER, np.inf, 1 + above + tied / 2)
        columns = {"role": ROLES[self.role], "rank": rank, "n_candidates": n + 1}
        return pd.DataFrame({"source": source, "target": target} | columns)

    def of_unknown(self, which: Rows) -> dict[int, np.ndarray]:
        """The same for nodes that the model lacks, which all have the same scores."""
        found: dict[int, np.ndarray] = {}
        if len(which):
            scores = self._all_scores(self.own[which[:1]])[0]
            found = {i: self._from_row(i, scores.copy()) for i in which}
        return found

    def _from_row(self, i: int, scores: np.ndarray) -> np.ndarray:
        tested, served = _row(self.tested, i), self._served(i)
        links = scores[tested if served is None else tested[served[tested]]]
        scores[_row(self.excluded, i)] = -np.inf
        return self._counts(
            i, links, scores if served is None else scores[served], served
        )

    def near_top(self, which: Rows, k: int) -> dict[int, np.ndarray]:
        """The same from the model's suggestions, and exact only in the top `k`.

        A node is left out if one of its links is in a tie that reaches past its list.
        """
        unknown = self.other.ids[self.n_known :]
        depths = k + _MARGIN + self.n_untrained[which]
        bands, found = np.log2(depths).astype(int), {}
        for band in np.unique(bands):
            nodes, depth = which[bands == band], int(depths[bands == band].max())
            table = for_lists_of(self.model, k).recommend(
                self.own[nodes],
                depth,
                role=ROLES[self.role],
                include_known=self.include_known,
                **self._given("links", "candidates", "exclude"),
            )
            query, offered = (
                table[end].to_numpy() for end in ROLES[:: 1 - 2 * self.role]
            )
            bounds = (
                NodeIndex(self.own[nodes])
                .find(query)
                .searchsorted(np.arange(len(nodes) + 1))
            )
            offered, score = self.other.find(offered), table["score"].to_numpy()
            if len(unknown):
                unknown_score = self._scores(self.own[nodes], unknown[:1]).ravel()
            asked = self.tested[nodes]
            own_scores = np.split(self._link_scores(nodes, asked), asked.indptr[1:-1])
            for at, i in enumerate(nodes):
                part = slice(bounds[at], bounds[at + 1])
                floor = score[part][-1] if part.stop - part.start == depth else -np.inf
                rows, scores = offered[part], score[part]
                if len(unknown) and unknown_score[at] >= floor:
                    rows = np.r_[rows, self.other.find(unknown)]
                    scores = np.r_[scores, np.full(len(unknown), unknown_score[at])]
                tested = _row(self.tested, i)
                if (served := self._served(i)) is not None:
                    rows, scores = rows[served[rows]], scores[served[rows]]
                    tested = tested[served[tested]]
                negatives = scores[~np.isin(rows, _row(self.excluded, i))]
                links = scores[np.isin(rows, tested)]
                missed = np.full(len(tested) - len(links), -np.inf)
                is_tied = np.isclose(own_scores[at], floor, rtol=1e-9).any()
                is_sure = (negatives > floor).sum() >= k or floor == -np.inf
                if is_sure or (len(negatives) >= k and not is_tied):
                    found[i] = self._counts(i, np.r_[links, missed], negatives, served)
        return found

    def _link_scores(self, nodes: Rows, links: sparse.csr_array) -> np.ndarray:
        ends = (
            self.own[nodes].repeat(np.diff(links.indptr)),
            self.other.ids[links.indices],
        )
        return self.model.similarity(
            pd.DataFrame(dict(enumerate(ends[:: 1 - 2 * self.role]))),
            **self._given("links"),
        )
