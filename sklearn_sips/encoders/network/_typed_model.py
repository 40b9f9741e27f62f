"""A fitted embedding of typed links: a table or a network, and each relation's T."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, sparse

from ...features import FeatureTables
from ...graph import EdgeList, Graph, Removal, Steps, check_sides, touched_nodes
from ...ranking import may_wait
from ...serving import (
    Blocks,
    LinkModel,
    NewData,
    NewLinks,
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

    def _queries(self, request: Request) -> np.ndarray:
        assert request.relation is not None
        own = self.vectors_of(request.role, request.nodes, request.new)
        return self.queries(own, 2 * request.relation + request.role)

    @cached_property
    def _exact_keys(self) -> dict[int, np.ndarray]:
        return {}

    def score_blocks(self, request: Request) -> Blocks:
        own, side, new = self._queries(request), 1 - request.role, request.new
        ids = request.candidates.ids
        others = self.vectors_of(side, ids, replace(new, links=None))
        # Those that new links have moved are scored apart, so no long array is copied.
        moved = np.empty(0, int)
        if new.links is not None:
            moved = request.candidates.find(new.links.changed[side].ids)
        later = self.vectors_of(side, ids[moved := moved[moved >= 0]], new)
        keys = self._keys_of(side, others) if (form := self.inner_product) else others
        for chunk in request.chunks():
            if form is None:
                scores = self.similarity.pairwise(own[chunk], others)
            else:
                scores = form.factor(0, own[chunk], exact=True) @ keys.T + form.constant
            if len(moved):
                scores[:, moved] = self.similarity.pairwise(own[chunk], later)
            yield chunk, scores

    def _keys_of(self, side: int, vectors: Vectors) -> np.ndarray:
        """A whole side's are kept."""
        is_whole, side = vectors is self.vectors[side], side * self.graph.bipartite
        if not is_whole or (keys := self._exact_keys.get(side)) is None:
            keys = self.similarity.factor(1, vectors, exact=True)
        if is_whole:
            self._exact_keys[side] = keys
        return keys

    def top(self, request: Request, k: int) -> Scored:
        return LinkModel.top(self, request, k)

    def apply(
        self, function: PairFunction, request: Request, node: Rows, candidate: Rows
    ) -> Floats:
        others = self.vectors_of(1 - request.role, request.candidates.ids, request.new)
        return over_pairs(function, (self._queries(request), others), node, candidate)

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
            given = graph.numbered(added)
            near = graph.triples.touching(*touched_nodes(given, *graph.nodes))
            steps, links = graph.steps_of(near), graph.triples[near]
            is_new = links.isin(given[given.is_link], symmetric=False)[steps.link]
            before = np.bincount(steps.start, steps.strength * ~is_new)
            self._move(steps, is_new, before, vectors, placed)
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
        self,
        steps: Steps,
        is_new: Mask,
        before: np.ndarray,
        vectors: Vectors,
        placed: Mask,
    ) -> None:
        """Move each node toward its new steps, by their share of all its links. Its
        others have the strength `before`."""
        if len(at := np.flatnonzero(is_new & placed[steps.end])):
            nodes, pulled, weight = self._pulls(steps, vectors, at)
            if (fold_in := self._fold_in) is not None:
                pulled = pulled @ fold_in[:-1] + fold_in[-1]
            share = weight / (weight + placed[nodes] * before[nodes].clip(min=1))
            vectors[nodes] += share[:, None] * (pulled - vectors[nodes])
            placed[nodes] = True

    def reads_beside(self, edges: EdgeList, new: NewData) -> NewData | None:
        graph = self.graph
        if any(new.features) or not may_wait(
            graph, None, edges := graph.oriented(edges)
        ):
            return None
        if not np.isin(graph.numbered(edges).relations, graph.linked_relations).all():
            return None
        check_sides(graph, edges)
        links = NewLinks(graph, edges)
        sides = zip(graph.linked, links.rows, strict=True)
        are_linked = all(linked[rows[rows >= 0]].all() for linked, rows in sides)
        return (
            replace(new, links=links) if are_linked and links.reaches_all_ends else None
        )

    @cached_property
    def _strengths(self) -> np.ndarray:
        """Each node's total."""
        steps = self.graph.steps
        return np.bincount(steps.start, steps.strength, len(steps.degree))

    def place(self, role: int, ids: np.ndarray, new: NewData) -> Vectors:
        links = new.links
        assert links is not None
        graph, nodes, sides = self.graph, links.added.nodes, []
        for r, rows in enumerate(links.rows[: 1 + graph.bipartite]):
            vectors = self.vectors_of(r, nodes[r].ids, replace(new, links=None))
            before = self._strengths[rows + r * graph.steps.shift] * (rows >= 0)
            sides.append((vectors, self.placed[r][rows] & (rows >= 0), before))
        vectors, placed, before = map(np.concatenate, zip(*sides, strict=True))
        sizes = len(graph.relations), len(nodes[0]) * graph.bipartite, len(vectors)
        # A link that comes again is new, with the weight of both.
        old, strengths = links.repeated, graph.triple_scale.tempered_like
        steps = Steps.of(old, strengths(old.weight), *sizes)
        before -= np.bincount(steps.start, steps.strength, len(vectors))
        triples = (links.triples + old).merged_by_relation()
        steps = Steps.of(triples, strengths(triples.weight), *sizes)
        self._move(steps, np.ones(len(steps.end), bool), before, vectors, placed)
        return vectors[role * steps.shift + nodes[role].find(ids)]
