"""What the order of a source's own events says about its next target."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...features import PreparedGraph
from ...graph import EdgeList
from ...neighborhood import Columns, RowTable, Transitions, dense_products
from ...serving import NO_NEW_DATA, NewData, Request, unit_rows
from ...utils._typing import Vectors
from ._group import FeatureGroup
from ._lists import offered_positions


@dataclass(frozen=True, eq=False)
class Order(FeatureGroup):
    """Column ``name_i`` weighs a source's latest events by decay number i."""

    #: The weight of an event relative to the next: the last, the last few, nearly all.
    decays: tuple[float, ...] = (0.0, 0.6, 0.95)
    #: The events of a source that are read.
    n_latest: int = 50
    #: A transition over d positions counts decay^(d - 1), up to d = window.
    transition_decay: float = 0.7
    transition_window: int = 8

    @classmethod
    def fit(
        cls, data: PreparedGraph, embeds: bool, rng: np.random.Generator
    ) -> Self | None:
        """Undirected links have no order."""
        return cls() if data.graph.timed and not data.graph.symmetric else None

    @cached_property
    def transitions(self) -> Transitions:
        return Transitions(
            self.inputs.whole, self.transition_decay, self.transition_window
        )

    def candidates(
        self, request: Request, excluded: sparse.csr_array, size: int
    ) -> Iterator[RowTable]:
        if request.role == 0:
            latest = request.new.latest(self.inputs.graph, request.nodes, self.n_latest)
            queries = self.transitions.queries(latest, self.decays[1:2])
            position = offered_positions(self.inputs.whole, request)
            yield from self.transitions.lists(
                queries, position, size + np.diff(excluded.indptr)
            )

    def columns(
        self, pairs: EdgeList, new: NewData, wanted: Collection[str] | None
    ) -> Columns:
        whole, decays = self.inputs.whole, self.decays
        latest = new.latest(whole.graph, pairs.source.uniques, self.n_latest)
        target, n = whole.graph.targets.rows(pairs.target), len(pairs.source.uniques)
        queries = self.transitions.queries(latest, decays)
        i = (pairs.source.codes + n * np.arange(len(decays))[:, None]).ravel()
        j = np.tile(whole.numbers(target, 1), len(decays))
        found = self.transitions.scores(queries, i, j)
        found = {f"transition_{name}": values for name, values in found.items()}
        own = queries.take(np.arange(n * len(decays)), whole.size)
        own, rank = own[:, whole.shift :], self.transitions.hodge_rank
        j = np.tile(target % len(rank), len(decays))
        found["hodge_rank_gain"] = rank[j] - (own @ rank)[i]
        if self.inputs.embedding is not None:
            mean = own @ self._directions
            found["latest_cosine"] = dense_products(mean, i, self._directions, j)
        columns = {
            f"{name}_{d}": row
            for name, values in found.items()
            for d, row in enumerate(values.reshape(len(decays), -1))
        }
        columns["hodge_rank_target"] = rank[target]
        for d, sums in enumerate(self._popularity):
            columns[f"latest_popularity_{d}"] = sums[target]
            columns[f"latest_share_{d}"] = (sums / (self._popularity[-1] + 2))[target]
        return columns

    @cached_property
    def _popularity(self) -> list[np.ndarray]:
        """For each decay, the weights of each target's events; the last is unknown."""
        events, n = self.inputs.graph.sequences, self.inputs.graph.shape[1] + 1
        return [np.bincount(events.partner, events.weights(d), n) for d in self.decays]

    @cached_property
    def _directions(self) -> Vectors:
        """The targets' unit vectors, and zeros for an unknown one."""
        assert self.inputs.embedding is not None
        found = self.inputs.embedding.unshifted(
            1, self.inputs.graph.targets.ids, NO_NEW_DATA
        )
        return np.pad(unit_rows(found), [(0, 1), (0, 0)])
