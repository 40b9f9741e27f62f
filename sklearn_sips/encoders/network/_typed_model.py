"""A fitted embedding of typed links: a table or a network, and each relation's T."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, sparse

from ...features import FeatureTables
from ...graph import EdgeList, Graph, Removal, Steps, touched_nodes
from ...serving import (
    Blocks,
    LinkModel,
    NewData,
    PairFunction,
    Request,
    Scored,
    over_pairs,
    padded,
)
from ...utils._lazy import changed
from ...utils._memory import chunks
from ...utils._typing import Floats, Mask, Rows, Vectors
from ._model import NetworkEmbedding
from ._relations import transformed


@dataclass(frozen=True, eq=False, kw_only=True)
class TypedEmbedding(NetworkEmbedding):
    """For each side, `placed` marks the nodes whose vector says something of them."""

    placed: tuple[Mask, Mask]
    #: The links from which the map for folding in is learnt, and its ridge penalty.
    n_fold_in_links: int = 100_000
    ridge: float = 0.05

    can_update = True

    def is_placed(self, role: int) -> Mask:
        return self.placed[role]

    def queries(self, vectors: Vectors, step: Rows | int) -> np.ndarray:
        parameters = self.weights["relations.table"][step]
        return self.similarity.project(transformed(np, vectors, parameters))

    def _sides(self, request: Request) -> tuple[np.ndarray, Vectors]:
        assert request.relation is not None
        role, new = request.role, request.new
        own = self.vectors_of(role, request.nodes, new)
        others = self.vectors_of(1 - role, request.candidates.ids, new)
        return self.queries(own, 2 * request.relation + role), others

    @cached_property
    def _exact_keys(self) -> dict[int, np.ndarray]:
        return {}

    def score_blocks(self, request: Request) -> Blocks:
        (own, others), side = self._sides(request), 1 - request.role
        if (form := self.inner_product) is None:
            for chunk in request.chunks():
                yield chunk, self.similarity.pairwise(own[chunk], others)
            return
        is_whole, side = others is self.vectors[side], side * self.graph.bipartite
        if not is_whole or (keys := self._exact_keys.get(side)) is None:
            keys = form.factor(1, others, exact=True)
        if is_whole:
            self._exact_keys[side] = keys
        for chunk in request.chunks():
            yield chunk, form.factor(0, own[chunk], exact=True) @ keys.T + form.constant

    def top(self, request: Request, k: int) -> Scored:
        return LinkModel.top(self, request, k)

    def apply(
        self, function: PairFunction, request: Request, node: Rows, candidate: Rows
    ) -> Floats:
        return over_pairs(function, self._sides(request), node, candidate)

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        placed = self.placed[0][removal.kept[0]], self.placed[1][removal.kept[1]]
        return replace(super().without(removal, left), placed=placed)

    def folds_in(self, graph: Graph, added: EdgeList) -> bool:
        is_small = 4 * len(added) < len(graph.links) and bool(added.is_link.any())
        return is_small and len(graph.relations) == len(self.graph.relations)

    def _pulls(
        self, steps: Steps, vectors: Vectors, at: Rows
    ) -> tuple[Rows, Floats, np.ndarray]:
        """The starts of these entries, each one's mean of T(y) over their ends, and the
        entries' total strength. A vector that is near that mean scores highly."""
        nodes, row = np.unique(steps.start[at], return_inverse=True)
        sums, weight = np.zeros((len(nodes), vectors.shape[1])), steps.strength[at]
        for chunk in chunks(len(at)):
            found = self.queries(
                vectors[steps.end[at[chunk]]], steps.step[at[chunk]] ^ 1
            )
            entries = weight[chunk], (row[chunk], np.arange(len(found)))
            sums += sparse.csr_array(entries, (len(nodes), len(found))) @ found
        total = np.bincount(row, weight, len(nodes))
        return nodes, sums / total[:, None], total

    @cached_property
    def _fold_in(self) -> np.ndarray | None:
        """The ridge regression of a vector on that mean. A distance needs none."""
        if self.inner_product is None:
            return None
        steps, vectors = self.graph.steps, self._stacked(self.vectors)
        stride = 1 + len(steps.start) // self.n_fold_in_links
        nodes, x, _ = self._pulls(
            steps, vectors, np.flatnonzero(steps.start % stride == 0)
        )
        x = np.column_stack([x, np.ones(len(x))])
        gram = x.T @ x
        gram += (self.ridge * gram.diagonal()[:-1].mean() + 1e-9) * np.eye(len(gram))
        return linalg.solve(gram, x.T @ vectors[nodes], assume_a="pos")

    def _stacked(self, sides: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(sides[: 1 + self.graph.bipartite])

    def updated(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        roles, n_sources, old = range(1 + graph.bipartite), graph.shape[0], self.graph
        later = [graph.nodes[r].ids[old.shape[r] :] for r in roles]
        vectors = self._stacked(
            [
                np.vstack([self.vectors[r], self.vectors_of(r, later[r], new)])
                for r in roles
            ]
        )
        placed = self._stacked(
            [np.r_[self.placed[r], new.has_features(r, later[r])] for r in roles]
        )
        if added is not None:
            self._move(graph, added, vectors, placed)
        sides, marks = (
            (a[:n_sources], a[n_sources:]) if graph.bipartite else (a, a)
            for a in (vectors, placed)
        )
        weights = self._with_tables(
            lambda role, table: padded(table, graph.shape[role])
        )
        for role in roles if self.inner_product else ():
            # Training goes on from the table. Inner products use its rows as they are.
            if (name := f"encoders.{role}.network.table") in weights:
                weights[name] = sides[role].astype(np.float32, copy=False)
        return changed(self, graph=graph, vectors=sides, placed=marks, weights=weights)

    def _move(
        self, graph: Graph, added: EdgeList, vectors: Vectors, placed: Mask
    ) -> None:
        """Move each node toward its `added` links, by their share of all its links."""
        given = graph.numbered(added)
        near = graph.triples.touching(*touched_nodes(given, *graph.nodes))
        steps, links = graph.steps_of(near), graph.triples[near]
        is_new = links.isin(given[given.is_link], symmetric=False)[steps.link]
        if len(at := np.flatnonzero(is_new & placed[steps.end])):
            nodes, pulled, weight = self._pulls(steps, vectors, at)
            if (fold_in := self._fold_in) is not None:
                pulled = pulled @ fold_in[:-1] + fold_in[-1]
            before = np.bincount(steps.start, steps.strength * ~is_new)[nodes]
            share = weight / (weight + placed[nodes] * before.clip(min=1))
            vectors[nodes] += share[:, None] * (pulled - vectors[nodes])
            placed[nodes] = True
