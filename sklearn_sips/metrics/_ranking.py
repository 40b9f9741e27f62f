"""Ranking test links among their nodes' non-links: fully, or only near the top."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .._memory import chunks
from ..graph import NodeIndex, Rows
from ._ranks import Ranks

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
    that do not compete with them, such as its `n_trained` and `n_untrained` links.
    """

    model: Any
    role: int
    own: NDArray[Any]
    other: NodeIndex
    tested: sparse.csr_array
    excluded: sparse.csr_array
    n_trained: Rows
    n_untrained: Rows
    include_known: bool

    def __getitem__(self, kept: NDArray[np.bool_]) -> "Ranking":
        names = "own", "tested", "excluded", "n_trained", "n_untrained"
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def _counts(
        self, i: int, links: NDArray[Any], negatives: NDArray[Any]
    ) -> NDArray[Any]:
        n_non_links = len(self.other) - len(_row(self.excluded, i))
        return np.vstack(
            [
                np.full(len(links), n_non_links),
                Ranks.count(links, negatives),
            ]
        )

    def full(self, which: Rows) -> dict[int, NDArray[Any]]:
        """The fields of `Ranks` for these nodes, from all their scores."""
        found = {}
        for chunk in (
            chunks(len(which), max(1, _CHUNK // len(self.other))) if len(which) else ()
        ):
            nodes = self.own[which[chunk]]
            if self.role:
                matrix = self.model.pairwise_similarity(self.other.ids, nodes).T
            else:
                matrix = self.model.pairwise_similarity(nodes, self.other.ids)
            for i, scores in zip(which[chunk], matrix, strict=True):
                found[i] = self._from_row(i, scores)
        return found

    def of_unknown(self, which: Rows) -> dict[int, NDArray[Any]]:
        """The same for nodes that the model lacks, which all have the same scores."""
        found: dict[int, NDArray[Any]] = {}
        if len(which):
            ends = (self.own[which[:1]], self.other.ids)[:: 1 - 2 * self.role]
            scores = self.model.pairwise_similarity(*ends).ravel()
            found = {i: self._from_row(i, scores.copy()) for i in which}
        return found

    def _from_row(self, i: int, scores: NDArray[Any]) -> NDArray[Any]:
        links = scores[_row(self.tested, i)]
        scores[_row(self.excluded, i)] = -np.inf
        return self._counts(i, links, scores)

    def near_top(
        self, which: Rows, k: int, unknown: NDArray[Any]
    ) -> dict[int, NDArray[Any]]:
        """The same from the model's suggestions, and exact only in the top `k`.

        `unknown` are the candidates that the model lacks, and so scores alike. A
        node is left out if a link of its is in a tie that reaches past its suggestions.
        """
        depths = k + _MARGIN + self.n_untrained[which]
        bands, found = np.log2(depths).astype(int), {}
        for band in np.unique(bands):
            nodes, depth = which[bands == band], int(depths[bands == band].max())
            table = self.model.recommend(
                self.own[nodes],
                depth,
                role=("source", "target")[self.role],
                include_known=self.include_known,
            )
            query, offered = (
                table[end].to_numpy()
                for end in ("source", "target")[:: 1 - 2 * self.role]
            )
            bounds = (
                NodeIndex(self.own[nodes])
                .find(query)
                .searchsorted(np.arange(len(nodes) + 1))
            )
            offered, score = self.other.find(offered), table["score"].to_numpy()
            unknown_score = self._unknown_scores(nodes, unknown)
            asked = self.tested[nodes]
            own_scores = np.split(self._link_scores(nodes, asked), asked.indptr[1:-1])
            for at, i in enumerate(nodes):
                part = slice(bounds[at], bounds[at + 1])
                floor = score[part][-1] if part.stop - part.start == depth else -np.inf
                rows, scores = offered[part], score[part]
                if len(unknown) and unknown_score[at] >= floor:
                    rows = np.r_[rows, self.other.find(unknown)]
                    scores = np.r_[scores, np.full(len(unknown), unknown_score[at])]
                negatives = scores[~np.isin(rows, _row(self.excluded, i))]
                links = scores[np.isin(rows, _row(self.tested, i))]
                missed = np.full(len(_row(self.tested, i)) - len(links), -np.inf)
                is_tied = np.isclose(own_scores[at], floor, rtol=1e-9).any()
                if (negatives > floor).sum() >= k or (
                    len(negatives) >= k and not is_tied
                ):
                    found[i] = self._counts(i, np.r_[links, missed], negatives)
        return found

    def _link_scores(self, nodes: Rows, links: sparse.csr_array) -> NDArray[Any]:
        ends = (
            self.own[nodes].repeat(np.diff(links.indptr)),
            self.other.ids[links.indices],
        )
        return self.model.similarity(
            pd.DataFrame(dict(enumerate(ends[:: 1 - 2 * self.role])))
        )

    def _unknown_scores(self, nodes: Rows, unknown: NDArray[Any]) -> NDArray[Any]:
        if not len(unknown):
            return unknown
        ends = (self.own[nodes], unknown[:1])[:: 1 - 2 * self.role]
        return self.model.pairwise_similarity(*ends).ravel()
