"""Folding in: the vectors of nodes with new links, while all others stay fixed.

The loss is the part of the training loss that depends on such a node: its links, its
own negatives, and its being other nodes' negative. A fixed sample of reference nodes
takes the place of the negatives, so the cost does not grow with the graph.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...serving import MASKED, Upstream
from ...utils._memory import chunks
from ...utils._typing import Floats, Rows, Vectors
from ..base._model import Embedding

#: An offset's extra penalty, relative to alpha. With useless features the total is then
#: that of a plain table; more would make them hurt, and less would let offsets overfit.
OFFSET_PENALTY = 2.5


@dataclass(frozen=True)
class Placement:
    """The constants of folding in: Adam's, and those of the loss."""

    n_references: int = 4096
    n_steps: int = 60
    rate: float = 0.25
    betas: tuple[float, float] = (0.9, 0.99)
    #: Without some penalty, a node with few links would run away.
    min_alpha: float = 0.02
    offset_penalty: float = OFFSET_PENALTY
    min_log_sum: float = -30.0
    max_log_rate: float = 20.0
    #: The Poisson loss takes weights for counts within these bounds. Beyond them, a few
    #: links would rule it, or e^h could not get there.
    least_count: float = 0.01
    most_count: float = 1000.0

    def are_counts(self, weight: Floats) -> bool:
        return bool(
            weight.max() <= self.most_count and np.median(weight) >= self.least_count
        )


class FoldingIn:
    def __init__(
        self,
        model: Embedding,
        constants: Placement,
        role: int,
    ) -> None:
        self.graph = (graph := model.graph)
        self.vectors = model.vectors
        self.role = role
        self.similarity = model.similarity
        self.settings = model.settings
        self.constants = constants
        if (
            self.settings.loss == "logistic"
        ):  # A distance has its offset in training alone.
            self.similarity = self.similarity.in_training()
        rng = np.random.default_rng(0)
        self.pools = [np.flatnonzero(linked) for linked in graph.linked]
        self.references = [
            rng.choice(pool, min(len(pool), constants.n_references), replace=False)
            for pool in self.pools
        ]

    def solve(self, links: sparse.csr_array, prior: Vectors | None) -> Vectors:
        """A vector for each row of `links`, kept near any `prior` from its features."""
        role, similarity, entries = self.role, self.similarity, links.tocoo()
        partners, references = (
            self.vectors[1 - role][rows].astype(np.float64)
            for rows in (entries.col, self.references[1 - role])
        )
        against_references = self._against_references(role, links)
        derivatives = self._derivatives(links)
        constants = self.constants
        shrink = (
            max(self.settings.alpha, constants.min_alpha)
            / 2
            * links.sum(axis=1).astype(float)
        )
        output, mean, square = np.zeros((3, links.shape[0], self.settings.n_components))
        for step in range(1, constants.n_steps + 1):  # Adam, at a rate that falls to 0.
            own = similarity.project(output)
            h = similarity(*(own[entries.row], partners)[:: 1 - 2 * role])
            by_pairs, by_references = derivatives(h, against_references(own))
            pull = (
                0
                if prior is None
                else 2 * constants.offset_penalty * shrink[:, None] * (own - prior)
            )
            gradient = similarity.backward(
                output,
                Upstream(
                    role,
                    entries.row,
                    partners,
                    by_pairs,
                    references,
                    by_references,
                    pull,
                    shrink,
                ),
            )
            mean += (1 - constants.betas[0]) * (gradient - mean)
            square += (1 - constants.betas[1]) * (gradient**2 - square)
            rate = constants.rate * (1 - (step - 1) / constants.n_steps)
            rate *= (1 - constants.betas[1] ** step) ** 0.5 / (
                1 - constants.betas[0] ** step
            )
            output = output - rate * mean / (np.sqrt(square) + 1e-12)
        return similarity.project(output).astype(np.float32)

    def _derivatives(
        self, links: sparse.csr_array
    ) -> Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """From h of the links, and h with the references, to the loss's slope in
        each."""
        role, entries, loss = self.role, links.tocoo(), self.settings.loss
        node, weight = entries.row, entries.data.astype(np.float64)
        rows = self.references[1 - role]
        per_reference = len(self.pools[1 - role]) / len(rows)
        # How often each reference's links draw one given node, for each negative.
        draws = self.graph.neighbors[1 - role][rows].sum(axis=1).astype(np.float64)
        draws *= per_reference / len(self.pools[role])

        if loss == "poisson":
            given = self.graph.links.weight
            counts = weight * (
                given.mean() if self.constants.are_counts(given) else 1.0
            )
            return lambda h, others: (
                np.exp(h.clip(max=self.constants.max_log_rate)) - counts,
                np.exp(others.clip(max=self.constants.max_log_rate)) * per_reference,
            )
        if loss == "logistic":
            push = (
                links.sum(axis=1).astype(np.float64)[:, None] / len(rows) + draws
            ) / 2
            return lambda h, others: (-weight * expit(-h), expit(others) * push)

        of_partners, of_references = map(self._log_sums_of, (entries.col, rows))
        # A link wins about half of its comparisons, and then repels no negative.
        push = draws * self.settings.n_negative_samples / 4

        def softmax(h: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            log_sum, shares = self._log_sum(others)
            lost = weight * expit(log_sum[node] - h) / 2
            shares *= np.bincount(node, lost, len(others))[:, None]
            by_pairs = -lost - weight * expit(of_partners - h) / 2
            return by_pairs, shares + expit(others - of_references) * push

        return softmax

    def _against_references(
        self, role: int, links: sparse.csr_array
    ) -> Callable[[np.ndarray], np.ndarray]:
        """From some nodes' vectors to their h with the references, `links` masked."""
        rows = self.references[1 - role]
        others, masked = self.vectors[1 - role][rows], links[:, rows].nonzero()

        def scores(own: np.ndarray) -> np.ndarray:
            pairwise = self.similarity.pairwise
            h = pairwise(others, own).T if role else pairwise(own, others)
            h[masked] = MASKED
            return h

        return scores

    def _log_sum(self, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """log Σ e^h over as many negatives as training draws, and its gradient."""
        top = h.max(axis=1, keepdims=True)
        total = (shares := np.exp(h - top)).sum(axis=1, keepdims=True)
        log_sum = top + np.log(total)
        shares *= (log_sum >= self.constants.min_log_sum) / total
        shift = log(self.settings.n_negative_samples / h.shape[1])
        return log_sum[:, 0].clip(min=self.constants.min_log_sum) + shift, shares

    def _log_sums_of(self, rows: Rows) -> np.ndarray:
        """The same sum for nodes of the other side."""
        role, parts = 1 - self.role, []
        distinct, which = np.unique(rows, return_inverse=True)
        for chunk in chunks(len(distinct), 128):
            links = self.graph.neighbors[role][distinct[chunk]]
            h = self._against_references(role, links)(
                self.vectors[role][distinct[chunk]]
            )
            parts.append(self._log_sum(h)[0])
        return np.concatenate(parts)[which]
