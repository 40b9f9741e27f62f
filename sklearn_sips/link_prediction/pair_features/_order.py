"""What the order of a source's own events says about its next target."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...embedding import FittedEmbedding
from ...encoders import Vectors, unit_rows
from ...graph import EdgeList, Rows, Sequences
from ...neighborhood import Columns, RowTable, Transitions, WholeGraph, dense_products
from ...serving import NO_NEW_DATA, NewData


class Order:
    """Column ``name_i`` weighs a source's latest events by decay number i."""

    def __init__(self, whole: WholeGraph, embedding: FittedEmbedding | None) -> None:
        self.whole, self.graph, self.spec = whole, whole.graph, whole.spec
        self.embedding, self.transitions = embedding, Transitions(whole)

    def _latest(self, ids: NDArray[Any], new: NewData) -> Sequences:
        return new.latest(self.graph, ids, self.spec.n_latest)

    def lists(
        self, ids: NDArray[Any], new: NewData, position: NDArray[Any], k: Rows
    ) -> list[RowTable]:
        """Lists of up to `k` candidates for each of the sources `ids`."""
        queries = self.transitions.queries(
            self._latest(ids, new), self.spec.decays[1:2]
        )
        return self.transitions.lists(queries, position, k)

    def __call__(self, pairs: EdgeList, new: NewData) -> Columns:
        decays, latest = self.spec.decays, self._latest(pairs.source.uniques, new)
        target, n = self.graph.targets.rows(pairs.target), len(pairs.source.uniques)
        queries = self.transitions.queries(latest, decays)
        i = (pairs.source.codes + n * np.arange(len(decays))[:, None]).ravel()
        j = np.tile(self.whole.numbers(target, 1), len(decays))
        found = self.transitions.scores(queries, i, j)
        found = {f"transition_{name}": values for name, values in found.items()}
        if self.embedding is not None:
            own = queries.take(np.arange(n * len(decays)), self.whole.size)
            mean = own[:, self.whole.shift :] @ self._directions
            j = np.tile(target % len(self._directions), len(decays))
            found["latest_cosine"] = dense_products(mean, i, self._directions, j)
        columns = {
            f"{name}_{d}": row
            for name, values in found.items()
            for d, row in enumerate(values.reshape(len(decays), -1))
        }
        for d, sums in enumerate(self._popularity):
            columns[f"latest_popularity_{d}"] = sums[target]
            columns[f"latest_share_{d}"] = (sums / (self._popularity[-1] + 2))[target]
        return columns

    @cached_property
    def _popularity(self) -> list[NDArray[Any]]:
        """For each decay, the weights of each target's events; the last is unknown."""
        events, n = self.graph.sequences, self.graph.shape[1] + 1
        return [
            np.bincount(events.partner, events.weights(d), n) for d in self.spec.decays
        ]

    @cached_property
    def _directions(self) -> Vectors:
        """The targets' unit vectors, and zeros for an unknown one."""
        assert self.embedding is not None
        found = self.embedding.unshifted(1, self.graph.targets.ids, NO_NEW_DATA)
        return np.pad(unit_rows(found), [(0, 1), (0, 0)])
