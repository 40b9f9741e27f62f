"""A fitted embedding of typed links: a table or a network, and each relation's T."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from .._memory import chunks
from ..encoders import Vectors, over_pairs, transformed
from ..features import count_features
from ..graph import EdgeList, Graph, Mask, Removal, Rows, Steps
from ..persistence import record
from ..serving import NewData, Request, TypedModel
from ._fitted_network import FittedNetwork
from ._fitted_spectral import padded

# The links from which the map for folding in is learnt, and its ridge penalty.
_N_FOLD_IN_LINKS, _RIDGE = 100_000, 0.05


@record("TypedEmbedding")
@dataclass(frozen=True, eq=False)
class FittedTypedEmbedding(TypedModel, FittedNetwork):
    """For each side, `placed` marks the nodes whose vector says something of them."""

    placed: tuple[Mask, Mask]

    def build_module(self) -> Any:
        from ..training import build_typed_module

        n_features = count_features(self.feature_maps)
        return build_typed_module(self.hooks, self.settings, self.graph, n_features)

    def queries(self, vectors: Vectors, step: Any) -> NDArray[Any]:
        """T_r of these vectors; `step` is 2r, or 2r + 1 for the reverse."""
        parameters = self.weights["relations.table"][step]
        return self.similarity.project(transformed(np, vectors, parameters))

    def _sides(self, request: Request) -> tuple[NDArray[Any], Vectors]:
        assert request.relation is not None
        role, new = request.role, request.new
        own = self.vectors_of(role, request.nodes, new)
        others = self.vectors_of(1 - role, request.candidates.ids, new)
        return self.queries(own, 2 * request.relation + role), others

    @cached_property
    def _exact_keys(self) -> dict[int, NDArray[Any]]:
        return {}

    def score_rows(self, request: Request) -> NDArray[np.float64]:
        (own, others), side = self._sides(request), 1 - request.role
        if (form := self.inner_product) is None or others is not self.vectors[side]:
            return self.similarity.pairwise(own, others)
        if (side := side * self.graph.bipartite) not in self._exact_keys:
            self._exact_keys[side] = form.factor(1, others, exact=True)
        return (
            form.factor(0, own, exact=True) @ self._exact_keys[side].T + form.constant
        )

    def score_pairs(self, request: Request, node: Rows, other: Rows) -> NDArray[Any]:
        return over_pairs(self.similarity, self._sides(request), node, other)

    def over_pairs(self, function: Any, pairs: EdgeList, new: NewData) -> NDArray[Any]:
        parts = list(self.by_relation(pairs, new))
        found = [over_pairs(function, self._sides(r), i, j) for _, r, i, j in parts]
        return np.concatenate(found)[np.concatenate([p[0] for p in parts]).argsort()]

    def without(self, removal: Removal) -> Self:
        placed = tuple(
            own[kept] for own, kept in zip(self.placed, removal.kept, strict=True)
        )
        return replace(super().without(removal), placed=placed)  # type: ignore[arg-type]

    def _pulls(self, steps: Steps, vectors: Vectors, at: Rows) -> tuple[Rows, Any, Any]:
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
    def _fold_in(self) -> NDArray[Any] | None:
        """The ridge regression of a vector on that mean. A distance needs none."""
        if self.inner_product is None:
            return None
        steps, vectors = self.graph.steps, self._stacked(self.vectors)
        stride = 1 + len(steps.start) // _N_FOLD_IN_LINKS
        nodes, x, _ = self._pulls(
            steps, vectors, np.flatnonzero(steps.start % stride == 0)
        )
        x = np.column_stack([x, np.ones(len(x))])
        gram = x.T @ x
        gram += (_RIDGE * gram.diagonal()[:-1].mean() + 1e-9) * np.eye(len(gram))
        return linalg.solve(gram, x.T @ vectors[nodes], assume_a="pos")

    def _stacked(self, sides: Any) -> NDArray[Any]:
        return np.concatenate(sides[: 1 + self.graph.bipartite])

    def grown(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        roles, steps, old = range(1 + graph.bipartite), graph.steps, self.graph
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
            (a[: steps.shift], a[steps.shift :]) if graph.bipartite else (a, a)
            for a in (vectors, placed)
        )
        return replace(
            self,
            graph=graph,
            vectors=sides,
            placed=marks,
            weights=self._grown_tables(graph, sides),
        )

    def _move(
        self, graph: Graph, added: EdgeList, vectors: Vectors, placed: Mask
    ) -> None:
        """Move each node toward its `added` links, by their share of all its links."""
        assert graph.typed is not None
        steps, links, is_added = graph.steps, graph.typed.triples, added.is_link
        given = graph.sources.rows(added.source), graph.targets.rows(added.target)
        keys = [
            (source.astype(np.int64) * graph.shape[1] + target) * len(graph.relations)
            + relation
            for source, target, relation in (
                (links.source, links.target, links.relation),
                (*given, self.relations_of(added)),
            )
        ]
        is_new = np.isin(keys[0], keys[1][is_added])[steps.link]
        if len(at := np.flatnonzero(is_new & placed[steps.end])):
            nodes, pulled, weight = self._pulls(steps, vectors, at)
            if (fold_in := self._fold_in) is not None:
                pulled = pulled @ fold_in[:-1] + fold_in[-1]
            before = np.bincount(steps.start, steps.strength * ~is_new)[nodes]
            share = weight / (weight + placed[nodes] * before.clip(min=1))
            vectors[nodes] += share[:, None] * (pulled - vectors[nodes])
            placed[nodes] = True

    def _grown_tables(
        self, graph: Graph, vectors: tuple[Vectors, ...]
    ) -> dict[str, Any]:
        weights = dict(self.weights)
        for role, n_nodes in enumerate(graph.shape):
            tables = ["offsets.table"]
            if self.feature_maps[role] is None:
                tables += ["network.table", "network.weights.0"]
            for name in weights.keys() & {f"encoders.{role}.{t}" for t in tables}:
                weights[name] = padded(weights[name], n_nodes)
            # Training goes on from the table. Inner products use its rows as they are.
            name = f"encoders.{role}.network.table"
            if name in weights and self.inner_product:
                weights[name] = vectors[role].astype(np.float32, copy=False)
        return weights
