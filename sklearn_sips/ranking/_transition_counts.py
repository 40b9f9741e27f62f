"""The baseline that counts which target follows which."""

import numpy as np
from scipy import sparse

from ..graph import EdgeList, Graph, IdColumn, scaled, take_rows
from ..neighborhood import CELLS, RowTable, inner_products
from ..serving import Blocks, NewData
from ..utils._memory import chunks
from ..utils._typing import Floats
from .pair_features._order import Order


class TransitionCounts:
    """h(u, v) = Σ share(a) P(v | a) over the latest targets a of u.

    An undirected pair has the sum of its two directions.
    """

    def __init__(self, graph: Graph, order: Order) -> None:
        self.graph, self.order = graph, order
        counts = graph.sequences.transitions(
            graph.shape[1], self.order.transition_decay, self.order.transition_window
        )
        # The 1 keeps a single transition from counting as certain.
        self.forward = scaled(counts, 1 / (1 + counts.sum(axis=1)), None)
        self.backward = self.forward.T.tocsr()
        self.backward.sort_indices()

    def _queries(self, ids: np.ndarray, new: NewData) -> sparse.csr_array:
        latest = new.latest(self.graph, ids, self.order.n_latest)
        shares = latest.shares(self.order.transition_decay)
        return latest.matrix(shares, self.graph.shape[1])

    def _keys(self, ids: np.ndarray) -> sparse.csr_array:
        return take_rows(self.backward, self.graph.targets.find(ids))

    def blocks(
        self, role: int, ids: np.ndarray, others: np.ndarray, new: NewData
    ) -> Blocks:
        """The scores of `ids` with `others`, a few rows at a time."""
        symmetric, columns = self.graph.symmetric, self.graph.targets.find(others)
        theirs = self._queries(others, new).T.tocsr() if role or symmetric else None
        width = max(len(others), self.graph.shape[1])
        for chunk in chunks(len(ids), max(1, CELLS // width)):
            scores = np.zeros((len(ids[chunk]), len(others)))
            if not role or symmetric:
                found = (self._queries(ids[chunk], new) @ self.forward).toarray()
                scores += found[:, columns] * (columns >= 0)
            if theirs is not None:
                scores += (self._keys(ids[chunk]) @ theirs).toarray()
            # Rounded, so that the order of a sum breaks no tie.
            yield chunk, scores.astype(np.float32).astype(np.float64)

    def h(self, pairs: EdgeList, new: NewData) -> Floats:
        h = self._one_way(pairs.source, pairs.target, new)
        if self.graph.symmetric:
            h += self._one_way(pairs.target, pairs.source, new)
        return h.astype(np.float32).astype(np.float64)

    def _one_way(self, source: IdColumn, target: IdColumn, new: NewData) -> Floats:
        queries = self._queries(source.uniques, new)
        queries.sum_duplicates()
        left, right = RowTable.of(queries), RowTable.of(self._keys(target.uniques))
        return inner_products(
            left, source.codes, right, target.codes, self.graph.shape[1]
        )
