"""Solving for the vectors of nodes with new links, while all others are held still.

The loss is the part of the training loss that depends on such a node: its links, its
own sampled non-links, and its being sampled for other nodes. A fixed set of reference
nodes stands for the samples, so the cost does not grow with the graph.
"""

from collections.abc import Callable
from copy import deepcopy
from math import log

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import softplus

from ..._memory import chunks
from ...base import Vectors, as_double
from ...graph import Graph, Rows
from ...nn import LazyAdam, Similarity, expected_count
from .._settings import Settings
from ._batch_scorer import MASKED, OFFSET_PENALTY
from ._targets import are_counts

_N_REFERENCES = 4096
_N_STEPS, _RATE = 60, 0.25


class Placement:
    def __init__(
        self,
        graph: Graph,
        vectors: tuple[Vectors, Vectors],
        similarity: Similarity,
        settings: Settings,
        role: int,
    ) -> None:
        self.graph, self.vectors, self.role = graph, vectors, role
        self.similarity, self.settings = similarity, settings
        if settings.loss == "logistic":  # A distance has its offset in training alone.
            self.similarity = deepcopy(similarity).train()
        rng = np.random.default_rng(0)
        self.pools = [np.flatnonzero(linked) for linked in graph.linked]
        self.references = [
            rng.choice(pool, min(len(pool), _N_REFERENCES), replace=False)
            for pool in self.pools
        ]

    def _against_references(
        self, role: int, links: sparse.csr_array
    ) -> Callable[[Tensor], Tensor]:
        """From some nodes' vectors to their h with the references, `links` masked."""
        rows = self.references[1 - role]
        others, masked = (
            as_double(self.vectors[1 - role][rows]),
            torch.from_numpy(links[:, rows].toarray() > 0),
        )

        def scores(own: Tensor) -> Tensor:
            h = (
                self.similarity.pairwise(others, own).T
                if role
                else self.similarity.pairwise(own, others)
            )
            return h.masked_fill(masked, MASKED)

        return scores

    def _log_sum(self, h: Tensor) -> Tensor:
        """log Σ e^h over as many sampled non-links as training draws."""
        return h.logsumexp(1).clamp(min=-30) + log(
            self.settings.n_negative_samples / h.shape[1]
        )

    def _log_sums_of(self, rows: Rows) -> Tensor:
        """The same for nodes of the other side."""
        role, parts = 1 - self.role, []
        distinct, which = np.unique(rows, return_inverse=True)
        for chunk in chunks(len(distinct), 1024):
            scores = self._against_references(
                role, self.graph.neighbors[role][distinct[chunk]]
            )
            parts.append(
                self._log_sum(scores(as_double(self.vectors[role][distinct[chunk]])))
            )
        return torch.cat(parts)[which]

    def _loss(self, links: sparse.csr_array) -> Callable[[Tensor], Tensor]:
        role, entries, kind = self.role, links.tocoo(), self.settings.loss
        node, weight = torch.from_numpy(entries.row).long(), as_double(entries.data)
        partners, rows = (
            as_double(self.vectors[1 - role][entries.col]),
            self.references[1 - role],
        )
        scores = self._against_references(role, links)
        # How often each reference's links draw one given node, for each negative.
        draws = as_double(self.graph.neighbors[1 - role][rows].sum(axis=1))
        draws *= len(self.pools[1 - role]) / len(self.pools[role]) / len(rows)
        degree = as_double(links.sum(axis=1))[:, None]
        given = self.graph.links.weight
        unit = given.mean() if kind == "poisson" and are_counts(given) else 1.0
        if kind == "softmax":
            of_partners, of_references = map(self._log_sums_of, (entries.col, rows))

        def loss(own: Tensor) -> Tensor:
            h, others = (
                self.similarity(*(own[node], partners)[:: 1 - 2 * role]),
                scores(own),
            )
            if kind == "poisson":
                unseen = (
                    expected_count(others).sum() * len(self.pools[1 - role]) / len(rows)
                )
                return unseen + (expected_count(h) - unit * weight * h).sum()
            if kind == "logistic":
                return (
                    weight @ softplus(-h)
                    + (softplus(others) * (degree / len(rows) + draws)).sum() / 2
                )
            ends = softplus(self._log_sum(others)[node] - h) + softplus(of_partners - h)
            # A link wins about half of its comparisons, and then repels nobody.
            drawn = (
                softplus(others - of_references)
                @ draws
                * self.settings.n_negative_samples
                / 2
            )
            return (weight @ ends + drawn.sum()) / 2

        return loss

    @torch.enable_grad()
    def solve(self, links: sparse.csr_array, prior: Vectors | None) -> Vectors:
        """A vector for each row of `links`, kept near any `prior` from its features."""
        loss, similarity = self._loss(links), self.similarity
        # Without some penalty, a node with few links would run away.
        shrink = max(self.settings.alpha, 0.02) / 2 * as_double(links.sum(axis=1))
        shape = links.shape[0], self.settings.n_components
        output = torch.zeros(shape, dtype=torch.float64, requires_grad=True)
        optimizer = LazyAdam([output], lr=_RATE)
        for step in range(_N_STEPS):
            optimizer.zero_grad()
            own, penalty = similarity.project(output), similarity.penalty(output)
            if prior is not None:
                penalty = penalty + OFFSET_PENALTY * (
                    own - as_double(prior)
                ).square().sum(1)
            (loss(own) + shrink @ penalty).backward()
            optimizer.param_groups[0]["scale"] = 1 - step / _N_STEPS
            optimizer.step()
        return similarity.project(output).detach().numpy().astype(np.float32)
