"""Whole training batches, drawn on the training device.

A step scores each distinct node of a batch against the negatives shared by its group
of nodes, in one batched matrix product. Nothing in it depends on the graph's size.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, prod
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ...graph import Graph, adjacency_matrix
from ...nn import PairTargets
from .._settings import Settings

# The nodes of a batch that share a set of negatives. Larger groups are a little faster,
# but give each negative a rare, large gradient: 1,024 cost 0.015 of held-out AUC.
_GROUP_SIZE = 128


def row_entries(indptr: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """For these rows of a CSR matrix: their `indptr`, and each entry's position."""
    start, stop = indptr.index_select(0, rows), indptr[1:].index_select(0, rows)
    new_indptr = indptr.new_zeros(len(rows) + 1)
    torch.cumsum(stop - start, 0, out=new_indptr[1:])
    # The positions count up by one, and jump where a row begins.
    start[1:] -= stop[:-1]
    steps = indptr.new_ones(int(new_indptr[-1]) + 1)
    steps[0] = 0
    return new_indptr, steps.scatter_add_(0, new_indptr[:-1], start)[:-1].cumsum_(0)


@dataclass(frozen=True)
class RoleBatch:
    """The nodes that a batch has in one role, and their negatives.

    `rows` are the distinct nodes, in groups of `group_size`. `negatives`, of shape
    (n_groups, n_negatives), are positions among the other role's `rows`. `masked` are
    the flat positions in (n_groups, n_negatives, group_size) that are no non-links.
    `idle` are the positions of the drawn nodes that have no link in this role.
    """

    rows: Tensor
    group_size: int
    negatives: Tensor
    masked: Tensor
    idle: Tensor | None = None


@dataclass(frozen=True)
class Batch:
    """Pairs, as positions (2, n_pairs) among the rows of the first and last role."""

    roles: tuple[RoleBatch, ...]
    ends: Tensor
    step: int

    def __len__(self) -> int:
        return self.ends.shape[1]


class _Role:
    """Finds a batch's distinct nodes, and which of them a negative is linked to."""

    def __init__(self, linked_to: sparse.csr_array, device: torch.device) -> None:
        self.indptr = torch.as_tensor(linked_to.indptr, device=device).long()
        self.indices = torch.as_tensor(linked_to.indices, device=device)
        # Each node's position in the current batch, and -1 between batches.
        self.slot = torch.full((linked_to.shape[1],), -1, device=device)

    def place(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """The distinct `nodes`, and each one's position among them, without a sort."""
        order = torch.arange(len(nodes), device=nodes.device)
        self.slot.scatter_(0, nodes, order)
        rows = nodes.index_select(0, _where(self.slot.index_select(0, nodes) == order))
        self.slot.scatter_(0, rows, order[: len(rows)])
        return rows, self.slot.index_select(0, nodes)

    def finish(self, rows: Tensor, drawn: Tensor, positions: Tensor) -> RoleBatch:
        """Mask the links between the placed `rows` and the `drawn` negatives."""
        n_groups, n_negatives = drawn.shape
        size = ceil(len(rows) / n_groups)
        indptr, entries = row_entries(self.indptr, drawn.flatten())
        # The position of each neighbour of a negative, within that negative's group.
        within = self.slot.index_select(0, self.indices.index_select(0, entries))
        within.sub_(torch.repeat_interleave(indptr[::n_negatives].diff()), alpha=size)
        hits = _where(within == within.clamp(0, size - 1))
        negative = torch.searchsorted(indptr[1:], hits, right=True)
        masked = within.index_select(0, hits).add_(negative, alpha=size)
        self.slot.index_fill_(0, rows, -1)
        return RoleBatch(rows, size, positions.view(drawn.shape), masked)


def _take_pairs(pairs: Tensor, rows: Tensor) -> Tensor:
    """Rows of two 32-bit numbers. Taken as one of 64 bits, they come far faster."""
    taken = pairs.view(torch.int64).view(-1).index_select(0, rows)
    return taken.view(pairs.dtype).view(-1, 2)


def _where(mask: Tensor) -> Tensor:
    return mask.nonzero().view(-1)


class LinkBatches(torch.utils.data.IterableDataset[tuple[Batch, PairTargets]]):
    """One shuffled pass over a graph's links and known non-links per iteration."""

    def __init__(
        self, graph: Graph, settings: Settings, generator: torch.Generator
    ) -> None:
        self.settings = settings
        self.generator = generator
        self.step = 0
        self.load(graph)

    def load(self, graph: Graph) -> None:
        """Draw from `graph` from the next pass on."""
        self.graph = graph
        links, device = graph.links, self.generator.device
        pairs = links + graph.non_links if len(graph.non_links) else links
        poisson = self.settings.loss == "poisson"

        def tensor(array: Any, dtype: torch.dtype) -> Tensor:
            return torch.tensor(array, dtype=dtype, device=device)

        self.ends = tensor(np.column_stack([pairs.source, pairs.target]), torch.int32)
        count = pairs.weight / (1 if poisson else links.weight.max())
        count[len(links) :] = 0
        weight = pairs.sample_weight.astype(np.float64)
        if not poisson:
            # Relative to their mean, or their unit would weigh them against non-links.
            weight[: len(links)] *= links.weight / links.weight.mean()
            weight[len(links) :] *= graph.non_links.weight
        weight /= weight.mean() or 1
        self.targets = tensor(np.stack([count, weight], 1, dtype="f4"), torch.float32)
        self.pools = [tensor(np.flatnonzero(m), torch.int64) for m in graph.linked]

        # The Poisson likelihood must count a known non-link once, so is not sampled.
        given = pairs if poisson else links
        barred = adjacency_matrix(
            given.source, given.target, graph.shape, symmetric=graph.symmetric
        )
        if not graph.bipartite:
            barred = barred + sparse.eye_array(graph.shape[0], dtype=bool, format="csr")
        by_role = [barred] if graph.symmetric else [barred.T.tocsr(), barred]
        self.roles = [_Role(matrix, device) for matrix in by_role]
        self.is_idle = None
        if graph.graph_type == "directed":
            self.is_idle = [
                tensor(np.bincount(end, minlength=graph.shape[0]) == 0, torch.bool)
                for end in (links.source, links.target)
            ]
        self.exposures = None
        if poisson:
            exposures = _exposures(graph, pairs.source, pairs.target)
            self.exposures = [tensor(side, torch.float32) for side in exposures]

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def n_batches(self) -> int:
        return ceil(len(self) / self.settings.batch_size)

    def __iter__(self) -> Iterator[tuple[Batch, PairTargets]]:
        order = torch.randperm(
            len(self), generator=self.generator, device=self.generator.device
        )
        for chosen in order.tensor_split(self.n_batches):
            source, target = _take_pairs(self.ends, chosen).long().unbind(1)
            exposure = None
            if self.exposures is not None:
                exposure = torch.stack(
                    [self.exposures[0][source], self.exposures[1][target]]
                )
            count, weight = _take_pairs(self.targets, chosen).unbind(1)
            yield self._batch(source, target), PairTargets(count, weight, exposure)
            self.step += 1

    def _draw(self, pool: Tensor, n_anchors: int) -> Tensor:
        shape = ceil(n_anchors / _GROUP_SIZE), self.settings.n_negative_samples
        at = torch.randint(
            len(pool), (prod(shape),), generator=self.generator, device=pool.device
        )
        return pool.index_select(0, at).view(shape)

    def _batch(self, source: Tensor, target: Tensor) -> Batch:
        n = len(source)
        if self.graph.symmetric:
            (role,), pool = self.roles, self.pools[0]
            drawn = self._draw(pool, min(2 * n, len(pool)))
            rows, at = role.place(torch.cat([source, target, drawn.flatten()]))
            return Batch(
                (role.finish(rows, drawn, at[2 * n :]),),
                at[: 2 * n].view(2, n),
                self.step,
            )

        (sources, targets), (left, right) = self.roles, self.pools
        drawn_targets = self._draw(right, min(n, len(left)))
        drawn_sources = self._draw(left, min(n, len(right)))
        source_rows, source_at = sources.place(
            torch.cat([source, drawn_sources.flatten()])
        )
        target_rows, target_at = targets.place(
            torch.cat([target, drawn_targets.flatten()])
        )
        roles = [
            sources.finish(source_rows, drawn_targets, target_at[n:]),
            targets.finish(target_rows, drawn_sources, source_at[n:]),
        ]
        if self.is_idle is not None:
            for i, at in enumerate((source_at[n:], target_at[n:])):
                roles[i] = replace(
                    roles[i], idle=at[self.is_idle[i][roles[i].rows[at]]]
                )
        return Batch(
            tuple(roles), torch.stack([source_at[:n], target_at[:n]]), self.step
        )


def _exposures(graph: Graph, source: Any, target: Any) -> list[Any]:
    """For each role, how many candidate pairs a node stands for each time it occurs.

    Over one pass a node must stand for all its candidates, halved because every pair
    is also counted from its other end.
    """
    counts = [
        np.bincount(e, minlength=n)
        for e, n in zip((source, target), graph.shape, strict=True)
    ]
    if graph.symmetric:
        counts = [counts[0] + counts[1]] * 2
    candidates = [linked.sum() for linked in reversed(graph.linked)]
    return [n / (2 * c.clip(min=1)) for n, c in zip(candidates, counts, strict=True)]
