"""Whole training batches, drawn on the training device.

A step scores each distinct node of a batch against the negatives shared by its group
of nodes, in one batched matrix product. Nothing in it depends on the graph's size.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ...graph import Graph, PairSet
from ...nn import PairTargets
from ...utils._typing import Rows
from ..base._settings import Settings
from ._local_update import LocalUpdate
from ._targets import exposures, pair_targets

# The nodes of a batch that share a set of negatives. Larger groups are a little faster,
# but give each negative a rare, large gradient: 1,024 cost 0.015 of held-out AUC.
_GROUP_SIZE = 128
# A look-up costs about as much as walking eight neighbours.
_HUB_DEGREE = 8 * _GROUP_SIZE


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

    `rows` are the distinct nodes. The first are scored, in groups of `group_size`, and
    the others are only drawn. `negatives`, of shape (n_groups, n_negatives), are
    positions among the other role's `rows`. `masked` are the flat positions in
    (n_groups, n_negatives, group_size) that are no non-links.
    `one_sided` marks which of the other role's negatives have no link in this role.
    `shares` weigh the negatives, if they were not drawn uniformly.
    """

    rows: Tensor
    group_size: int
    negatives: Tensor
    masked: Tensor
    one_sided: Tensor | None = None
    shares: Tensor | None = None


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
        # Walking a hub's neighbours would make a step's cost grow with the graph. So
        # the nodes of its group are looked up among its sorted links instead.
        is_hub = np.diff(linked_to.indptr) > _HUB_DEGREE
        self.is_hub = torch.as_tensor(is_hub, device=device) if is_hub.any() else None
        if is_hub.any():
            hub, neighbor = linked_to[is_hub].nonzero()
            keys = PairSet.of(
                np.flatnonzero(is_hub)[hub], neighbor, symmetric=False
            ).keys
            self.hub_keys = torch.as_tensor(np.append(keys, 2**63 - 1), device=device)
            linked_to = sparse.csr_array(linked_to * ~is_hub[:, None])
            linked_to.eliminate_zeros()
        self.indptr = torch.as_tensor(linked_to.indptr, device=device).long()
        self.indices = torch.as_tensor(linked_to.indices, device=device)
        # Each node's position in the current batch, and -1 between batches.
        self.slot = torch.full((linked_to.shape[1],), -1, device=device)

    def place(self, ends: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor, int]:
        """The distinct nodes, with those of `ends` first; each node's position among
        them; and how many are ends. It needs no sort."""
        nodes = torch.cat([ends, drawn.flatten()])
        order = torch.arange(len(nodes), device=nodes.device)
        self.slot.scatter_(0, nodes[len(ends) :], order[len(ends) :])
        self.slot.scatter_(0, ends, order[: len(ends)])
        is_first = self.slot.index_select(0, nodes) == order
        rows = nodes.index_select(0, _where(is_first))
        self.slot.scatter_(0, rows, order[: len(rows)])
        return rows, self.slot.index_select(0, nodes), int(is_first[: len(ends)].sum())

    def finish(
        self, rows: Tensor, drawn: Tensor, positions: Tensor, n_scored: int
    ) -> RoleBatch:
        """Mask the links between the first of `rows` and the `drawn` negatives."""
        n_groups, n_negatives = drawn.shape
        size = ceil(n_scored / n_groups)
        indptr, entries = row_entries(self.indptr, drawn.flatten())
        # The position of each neighbour of a negative, within that negative's group.
        within = self.slot.index_select(0, self.indices.index_select(0, entries))
        within.sub_(torch.repeat_interleave(indptr[::n_negatives].diff()), alpha=size)
        hits = _where(within == within.clamp(0, size - 1))
        negative = torch.searchsorted(indptr[1:], hits, right=True)
        masked = within.index_select(0, hits).add_(negative, alpha=size)
        if self.is_hub is not None:
            hubs = _where(self.is_hub[drawn.flatten()])[:, None]
            members = torch.arange(size, device=rows.device)
            at = (hubs // n_negatives * size + members).clamp_(max=len(rows) - 1)
            keys = drawn.flatten()[hubs] << 32 | rows[at]
            linked = self.hub_keys[torch.searchsorted(self.hub_keys, keys)] == keys
            masked = torch.cat([masked, (hubs * size + members)[linked]])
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
        self,
        graph: Graph,
        settings: Settings,
        generator: torch.Generator,
        local: LocalUpdate | None = None,
    ) -> None:
        self.local = local
        self.settings = settings
        self.generator = generator
        self.step = 0
        self.load(graph)

    def load(self, graph: Graph) -> None:
        """Draw from `graph` from the next pass on."""
        self.graph = graph
        links, device = graph.links, self.generator.device
        pairs = links + graph.non_links
        poisson = self.settings.loss == "poisson"

        def tensor(array: np.ndarray, dtype: torch.dtype) -> Tensor:
            return torch.tensor(array, dtype=dtype, device=device)

        ends = np.column_stack([pairs.source, pairs.target])
        targets = pair_targets(graph, pairs, self.settings.loss)
        chosen: Rows | slice = slice(None)
        self.pools = [tensor(np.flatnonzero(m), torch.int64) for m in graph.linked]
        if self.local is not None:
            chosen, inverse_rate = self.local.sample(pairs)
            targets[chosen, 1] *= inverse_rate
            self.movable = [tensor(m, torch.bool) for m in self.local.movable]
            self.movable_pools = [
                pool[m[pool]] for pool, m in zip(self.pools, self.movable, strict=True)
            ]
        targets = targets[chosen]
        targets[:, 1] /= targets[:, 1].mean() or 1
        self.ends = tensor(ends[chosen], torch.int32)
        self.targets = tensor(targets, torch.float32)

        # The Poisson likelihood must count a known non-link once, so is not sampled.
        excluded = graph.known_pairs(non_links=poisson)
        by_role = [excluded] if graph.symmetric else [excluded.T.tocsr(), excluded]
        self.roles = [_Role(matrix, device) for matrix in by_role]
        self.is_one_sided = None
        if graph.graph_type == "directed":
            self.is_one_sided = [
                tensor(np.bincount(end, minlength=graph.shape[0]) == 0, torch.bool)
                for end in (links.source, links.target)
            ]
        self.has_one_sided = [
            self.is_one_sided is not None and bool(self.is_one_sided[i].any())
            for i in (0, 1)
        ]
        self.exposures = None
        if poisson:
            sides = exposures(graph, pairs.source, pairs.target)
            self.exposures = [tensor(side, torch.float32) for side in sides]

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

    def _draw(self, side: int, n_anchors: int) -> tuple[Tensor, Tensor | None]:
        """Negatives from one side for each group, and any weights that they need."""
        shape = ceil(n_anchors / _GROUP_SIZE), self.settings.n_negative_samples

        def uniform(pool: Tensor) -> Tensor:
            at = torch.randint(
                len(pool), shape, generator=self.generator, device=pool.device
            )
            return pool.take(at)

        pool = self.pools[side]
        drawn = uniform(pool)
        if self.local is None:
            return drawn, None
        few = self.movable_pools[side]
        odds = torch.ones_like(drawn, dtype=torch.float32)
        if len(few):
            # Half of the draws go to the nodes that move, or they would never be drawn.
            heads = uniform(torch.arange(2, device=pool.device)).bool()
            drawn = torch.where(heads, uniform(few), drawn)
            odds = (1 + self.movable[side][drawn] * (len(pool) / len(few))) / 2
        return drawn, 1 / odds[..., None]

    def _batch(self, source: Tensor, target: Tensor) -> Batch:
        n = len(source)
        if self.graph.symmetric:
            (role,) = self.roles
            drawn, shares = self._draw(0, min(2 * n, len(self.pools[0])))
            rows, at, n_ends = role.place(torch.cat([source, target]), drawn)
            found = replace(
                role.finish(rows, drawn, at[2 * n :], n_ends), shares=shares
            )
            return Batch((found,), at[: 2 * n].view(2, n), self.step)

        # Each role's negatives come from the other side.
        draws = [self._draw(1 - i, min(n, len(self.pools[i]))) for i in (0, 1)]
        placed = [
            self.roles[i].place(ends, draws[1 - i][0])
            for i, ends in enumerate((source, target))
        ]
        roles = []
        for i, ((rows, at, n_ends), (drawn, shares)) in enumerate(
            zip(placed, draws, strict=True)
        ):
            # Scoring the drawn nodes too would cost the square of their number. Only
            # one_sided ones need it.
            n_scored = len(rows) if self.has_one_sided[i] else n_ends
            found = self.roles[i].finish(rows, drawn, placed[1 - i][1][n:], n_scored)
            one_sided = (
                None
                if self.is_one_sided is None
                else self.is_one_sided[i][rows[at[n:]]]
            )
            roles.append(replace(found, one_sided=one_sided, shares=shares))
        return Batch(
            tuple(roles), torch.stack([at[:n] for _, at, _ in placed]), self.step
        )
