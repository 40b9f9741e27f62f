"""What is known of single nodes: a number or a sparse row for each, computed on demand.

Both sides share one numbering: the sources, then a bipartite graph's targets, then one
node that stands for unknown ids. Each value is a function of a node's own links and of
the graph around it. So nodes whose links arrive later get the same formulas, and
nothing else is computed again.
"""

from collections.abc import Callable
from functools import cached_property, partial
from math import isqrt
from typing import cast

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..graph import Graph, LinkTable, adjacency_matrix, with_values
from ..utils._typing import Floats, Mask, Rows
from ._feature_set import FeatureSet
from ._loading import kernels
from ._products import largest_products
from ._rows import RowCache, RowTable, positions, scratch


class NodeRows:
    """Some nodes, with the `matrix` of their links among the `whole` graph's nodes.

    `own` are their numbers in that graph. `arcs` are a directed graph's links out of
    them and into them. `sum_given` gives the sums of their weights as they were given.
    """

    def __init__(
        self,
        whole: "WholeGraph | None",
        own: Rows,
        matrix: sparse.csr_array,
        arcs: list[sparse.csr_array],
        sum_given: Callable[[], np.ndarray],
    ) -> None:
        for part in (matrix, *arcs):
            part.sort_indices()
        self._whole, self.own, self.matrix, self.arcs = whole, own, matrix, arcs
        self.weights, self._sum_given = RowTable.of(matrix), sum_given
        self.has_weights = bool((matrix.data != 1).any())
        self.degree = np.diff(matrix.indptr)
        self._peers, self._visits = RowCache(len(own), 2), RowCache(len(own), 1)
        self._peer_mass, self._triangles = np.full((2, len(own)), np.nan)

    @property
    def whole(self) -> "WholeGraph":
        # A reference to itself would keep its arrays until the garbage collector runs.
        return self._whole or cast(WholeGraph, self)

    @cached_property
    def links(self) -> RowTable:
        """The links, each with the value 1."""
        if not self.has_weights:
            return self.weights
        return self.weights._replace(values=np.ones_like(self.weights.values))

    @cached_property
    def link_matrix(self) -> sparse.csr_array:
        return with_values(self.matrix, self.links.values)

    @cached_property
    def arc_rows(self) -> list[RowTable]:
        return [RowTable.of(with_values(m, np.ones(m.nnz, "f4"))) for m in self.arcs]

    @cached_property
    def itself(self) -> RowTable:
        """A 1 at its own number, unless it is unknown."""
        known = self.own < self.whole.size - 1
        ones = np.ones(known.sum(), np.float32)
        return RowTable.of_arrays(np.r_[0, known.cumsum()], self.own[known], ones)

    def _sums(self, values: np.ndarray) -> Floats:
        """Over each row, the sum of these `values` of the entries."""
        sums, linked = np.zeros(len(self.own)), self.degree > 0
        sums[linked] = np.add.reduceat(
            values, self.matrix.indptr[:-1][linked], dtype=np.float64
        )
        return sums

    def around(self, values: np.ndarray) -> Floats:
        """The sum of its neighbours' `values`."""
        return self._sums(values.take(self.matrix.indices))

    @cached_property
    def strength(self) -> Floats:
        return self._sums(self.matrix.data) if self.has_weights else 1.0 * self.degree

    @cached_property
    def given_strength(self) -> np.ndarray:
        return self._sum_given()

    @cached_property
    def arc_strengths(self) -> list[np.ndarray]:
        """For each role, the strength of the links in which it has that role."""
        found = [matrix.sum(axis=1, dtype=np.float64) for matrix in self.arcs]
        return found or [self.strength] * 2

    @cached_property
    def out_degree(self) -> Rows:
        return np.diff(self.arcs[0].indptr)

    @cached_property
    def in_degree(self) -> Rows:
        return np.diff(self.arcs[1].indptr)

    @cached_property
    def neighbor_degree(self) -> np.ndarray:
        return self.around(self.whole.degree) / self.degree.clip(min=1)

    @cached_property
    def n_two_steps(self) -> np.ndarray:
        """The walks of two links from it, past no hub."""
        return self.around(self.whole.degree * self.whole.passable[0])

    @cached_property
    def leaf_neighbors(self) -> np.ndarray:
        return self.around(self.whole.degree == 1)

    @cached_property
    def passable_around(self) -> list[np.ndarray]:
        return [self.around(values) for values in self.whole.passable]

    @cached_property
    def component(self) -> Rows:
        """That of its first neighbour."""
        node, linked = self.own.copy(), self.degree > 0
        node[linked] = self.matrix.indices[self.matrix.indptr[:-1][linked]]
        return self.whole.components[node]

    @cached_property
    def component_size(self) -> Rows:
        return self.whole.component_sizes[self.component]

    def clustering(self, rows: Rows) -> np.ndarray:
        whole = self.whole
        if not whole.spec.exact:
            self.peers(rows)  # That counts them too.
        elif len(missing := rows[np.isnan(self._triangles[rows])]):
            missing = positions(np.unique(missing))
            found, work = np.empty(len(missing)), scratch(whole.size)
            kernels().triangles(self.weights, missing, whole.weights, work, found)
            self._triangles[missing] = found
        degree = self.degree[rows]
        return self._triangles[rows] / np.maximum(degree * (degree - 1.0), 1)

    def peers(self, rows: Rows) -> list[RowTable]:
        """The nodes whose neighbours are most like its own: their squared cosines with
        it, and their resource allocation with it over their degree."""
        return self._peers.get(rows, self._find_peers)

    def _find_peers(self, rows: Rows) -> list[RowTable]:
        whole, k = self.whole, self.whole.spec.n_peers
        out = RowTable.empty(len(rows), len(rows) * k)
        allocation, closed = np.empty_like(out.values), np.zeros(len(rows))
        kernels().peers(
            *(self.weights, rows, self.own, whole.weights, whole.factors),
            *(whole.inverse_roots, k, scratch(whole.size), out, allocation, closed),
        )
        if not whole.spec.exact:
            self._triangles[rows] = closed
        owner = np.repeat(np.arange(len(rows)), out.sizes())
        self._peer_mass[rows] = np.bincount(owner, out.values[: len(owner)], len(rows))
        return [out, out._replace(values=allocation)]

    def peer_mass(self, rows: Rows) -> np.ndarray:
        self.peers(rows)
        return self._peer_mass[rows]

    def visits(self, rows: Rows) -> RowTable:
        """A damped walk's visits to the nodes that it favours, over their strength."""
        return self._visits.get(rows, self._walk)[0]

    def _walk(self, rows: Rows) -> list[RowTable]:
        """One step, and then the walks of its neighbours."""
        whole, spec = self.whole, self.whole.spec
        theirs = whole.visits(self.weights.columns[self.weights.entries(rows)[1]])
        k = np.full(len(rows), spec.n_peers)
        found = largest_products(
            self.weights, rows, whole.ones, theirs, whole.own_positions, k
        )
        used, own = int(found.stop[-1]), self.own[rows]
        first = found.start.astype(np.int64)
        columns = np.insert(found.columns[:used], first, own)
        values = np.insert(
            spec.damping * found.values[:used], first, own < whole.size - 1
        )
        sizes = found.sizes() + 1
        values /= np.repeat(self.strength[rows].clip(min=1e-30), sizes)
        return [RowTable.of_arrays(np.r_[0, sizes.cumsum()], columns, values)]


class WholeGraph(NodeRows):
    """All nodes of a graph.

    Links count by their strengths. Under an exact feature set they count by their given
    weights, in multiples of `unit`, and only if the graph is `weighted`.
    """

    def __init__(self, graph: Graph, spec: FeatureSet, weighted: bool = True) -> None:
        self.graph, self.spec, self.unit = graph, spec, 1.0
        self.shift = len(graph.sources) if graph.bipartite else 0
        self.size = self.shift + len(graph.targets) + 1
        if spec.exact:
            links = graph.links
            weight = links.weight if weighted else np.ones(len(links))
            # A power of two changes no digit, and keeps single precision in range.
            self.unit = 2.0 ** np.floor(np.log2(weight.max(initial=1e-300)))
            out = adjacency_matrix(
                *(links.source, links.target, graph.shape),
                symmetric=graph.symmetric,
                weight=(weight / self.unit).clip(min=1e-30).astype(np.float32),
            )
            sides = [out, out if graph.symmetric else out.T.tocsr()]
        else:
            sides = list(graph.neighbors)
        arcs = []
        if graph.graph_type == "directed":
            arcs = [self._square([side]) for side in sides]
        matrix = (
            arcs[0] + arcs[1] if arcs else self._square(sides[: 1 + graph.bipartite])
        )
        given = partial(_given_strength, graph.links, self.shift, self.size)
        super().__init__(None, np.arange(self.size), matrix, arcs, given)
        self._offered: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def _square(self, sides: list[sparse.csr_array]) -> sparse.csr_array:
        """The rows of one side or both, in the shared numbering."""
        first, last = sides[0], sides[-1]
        data, indices, indptr = first.data, first.indices, first.indptr
        if len(sides) == 2:
            data = np.concatenate([data, last.data])
            indices = np.concatenate([indices + self.shift, last.indices])
            indptr = np.concatenate([indptr, last.indptr[1:] + first.nnz])
        indptr = np.concatenate([indptr, indptr[-1:]])
        return sparse.csr_array((data, indices, indptr), (self.size, self.size))

    def numbers(self, rows: Rows, role: int) -> Rows:
        """The numbers of one side's rows; -1 is an unknown node."""
        return np.where(rows < 0, self.size - 1, rows + role * self.shift)

    def offered(self, role: int) -> tuple[np.ndarray, np.ndarray]:
        """For each number, its row on the side of `role`, or -1; and 1 if a shortlist
        of that side steps through it, or else 0."""
        if role not in self._offered:
            rows = np.arange(self.graph.shape[role])
            position = np.full(self.size, -1, np.int32)
            position[self.numbers(rows, role)] = rows
            through = position < 0 if self.graph.bipartite else position >= 0
            if self.spec.local_shortlist:
                through &= ~self.is_hub
            self._offered[role] = position, through.astype(np.float64)
        return self._offered[role]

    @cached_property
    def by_degree(self) -> list[Rows]:
        """For each role, its rows from the most linked to the least."""
        sides = (self.numbers(np.arange(n), r) for r, n in enumerate(self.graph.shape))
        return [np.argsort(-self.degree[side], kind="stable") for side in sides]

    @cached_property
    def ones(self) -> np.ndarray:
        return np.ones(self.size)

    @cached_property
    def own_positions(self) -> np.ndarray:
        return self.own.astype(np.int32)

    @cached_property
    def inverse_strength(self) -> np.ndarray:
        return 1 / np.where(self.degree, self.strength, np.inf)

    @cached_property
    def inverse_roots(self) -> np.ndarray:
        return 1 / np.sqrt(self.degree.clip(min=1), dtype=np.float32)

    @cached_property
    def is_hub(self) -> Mask:
        """The nodes that are too costly to step through."""
        n_entries = self.matrix.nnz
        if self.spec.exact:
            return self.degree > 2 * isqrt(n_entries)
        degrees = np.sort(self.degree).astype(np.float64)
        allowed = max(self.spec.steps_per_link * n_entries, self.spec.free_steps)
        too_costly = degrees[np.cumsum(degrees**2) > allowed]
        # A node that is costly by itself is a hub; among equals, none is.
        alone = max(self.spec.min_hub_degree**2, self.spec.hub_steps * n_entries) ** 0.5
        return self.degree > min([*too_costly[:1], alone])

    @cached_property
    def passable(self) -> list[np.ndarray]:
        """What a node on a path of three links counts: 1, and 1 / degree. Unless the
        feature set is exact, a hub counts 0."""
        counted = self.ones if self.spec.exact else 1.0 * ~self.is_hub
        return [counted, counted / self.degree.clip(min=1)]

    @cached_property
    def factors(self) -> np.ndarray:
        """The rows that the kernels read, for a node between two others."""
        between = self.degree.clip(min=2)
        inverse = self.passable[1], self.inverse_strength
        return np.stack([*inverse, 1 / np.log(between), 1 / between, self.strength])

    @cached_property
    def components(self) -> Rows:
        # The matrix is symmetric, and this spares SciPy its transpose.
        return connected_components(self.matrix, connection="strong")[1]

    @cached_property
    def component_sizes(self) -> Rows:
        return np.bincount(self.components)

    @cached_property
    def peer_of(self) -> RowTable:
        """The transpose of all nodes' peers."""
        return RowTable.of(self.peers(self.own)[0].take(self.own, self.size).T.tocsr())

    def _walk(self, rows: Rows) -> list[RowTable]:
        spec = self.spec
        out = RowTable.empty(len(rows), len(rows) * spec.n_peers)
        weights, inverse, damping = self.weights, self.inverse_strength, spec.damping
        if not spec.precise_cosines:
            (weights, inverse), damping = self._rounded_steps, 1.0
        kernels().largest_visits(
            *(weights, inverse, rows, damping),
            *(spec.pagerank_tol, spec.n_peers, scratch(self.size), out),
        )
        return [out]

    @cached_property
    def _rounded_steps(self) -> tuple[RowTable, np.ndarray]:
        """Damped weights and inverse strengths, whose products are in float32."""
        inverse = 1 / np.where(self.degree, self.matrix.sum(axis=1), np.float32(np.inf))
        own = inverse.repeat(self.degree)
        steps = self.matrix.data * (np.float32(self.spec.damping) * own)
        weights = self.weights._replace(values=steps / own.astype(float))
        return weights, inverse.astype(float)


def _given_strength(links: LinkTable, shift: int, size: int) -> np.ndarray:
    ends = links.source, links.target + shift
    return np.sum([np.bincount(end, links.weight, size) for end in ends], axis=0)
