"""The training graph: distinct pairs over indexed nodes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..persistence import record
from ._edge_list import EdgeList
from ._events import Events, Mask, Pairs
from ._forgotten import ForgottenLinks
from ._ids import IdColumn, NodeIndex
from ._pairs import PairSet, Rows, adjacency_matrix, pair_keys
from ._schema import Schema
from ._sequences import Sequences
from ._steps import Steps
from ._typed import TypedRows
from ._weights import StrengthScale


@record("Graph")
@dataclass(frozen=True, eq=False)
class Graph:
    """Links and known non-links between the rows of two node indexes.

    `sources` and `targets` are one object unless the graph is bipartite. They may
    hold nodes known by their features alone; `listed` marks, for each side, those
    that an edge list named. `inputs` are fingerprints of the last edge list and
    of all of them together. `columns` are the names of its id columns, if it had any.
    A graph with times keeps its `events`, and its links may decay with a `half_life`.
    `weight_unit` is the median of its weight column, if it had one, and `header` the
    names of its id columns in the file that it was read from.

    With a relation column it keeps the `typed` rows, and its links are the pairs that
    any relation joins. Only the graph of one relation may have `self_loops`.

    `rows_per_pair` says how often its edge list had each pair. If it
    `caps_unknown_pairs`, two nodes of which nothing is known are no likelier to be
    linked than any pair.
    """

    graph_type: str
    sources: NodeIndex
    targets: NodeIndex
    links: Pairs
    non_links: Pairs
    listed: tuple[Mask, Mask]
    link_share: float
    inputs: tuple[int, int]
    columns: tuple[str, ...] = ()
    events: Events | None = None
    half_life: float | None = None
    weight_unit: float = 1.0
    header: tuple[str, ...] = ()
    typed: TypedRows | None = None
    self_loops: bool = False
    rows_per_pair: float = 1.0
    caps_unknown_pairs: bool = False
    forgotten: ForgottenLinks | None = None

    on_cluster: ClassVar[bool] = False

    def oriented(self, edges: EdgeList) -> EdgeList:
        """`edges` in the terms of the training table, which they must match."""
        edges = self._in_order_of_columns(edges)
        self.check_types(edges)
        if self.events is None or edges.time is None:
            return edges
        return replace(edges, time=self.events.time.aligned(edges.time))

    def check_types(self, edges: EdgeList) -> None:
        for nodes, end in zip(self.nodes, (edges.source, edges.target), strict=True):
            nodes.check_types(end.uniques, "these pairs")

    def _in_order_of_columns(self, edges: EdgeList) -> EdgeList:
        if self.typed is None and edges.relation is not None:
            raise ValueError(
                "These pairs have a relation column, but the model was fitted without "
                "one. Drop it, or refit with it."
            )
        if self.typed is not None and edges.relation is None:
            raise ValueError(
                "The model's links are typed, so pairs must come in a DataFrame with a "
                "column named 'relation'."
            )
        is_swapped = (
            edges.columns != self.columns and edges.columns == self.columns[::-1]
        )
        if self.symmetric or not is_swapped:
            return edges
        if Schema.of(self.columns).by_name:
            # The ends were found by name, and the training table has the last word.
            return replace(
                edges, source=edges.target, target=edges.source, columns=self.columns
            )
        raise ValueError(
            f"X has the columns {list(edges.columns)}, but the model was fitted on "
            f"{list(self.columns)}. Put them in that order or, to ask about the "
            "reversed pairs, pass X.to_numpy()."
        )

    @property
    def symmetric(self) -> bool:
        return self.graph_type == "undirected"

    @property
    def bipartite(self) -> bool:
        return self.graph_type == "bipartite"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sources), len(self.targets)

    @property
    def n_links(self) -> int:
        """The distinct links; a pair counts once for each of its relations."""
        return len(self.typed.triples if self.typed else self.links)

    @property
    def nodes(self) -> tuple[NodeIndex, NodeIndex]:
        return self.sources, self.targets

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The links' weights; symmetric if the graph is undirected."""
        links = self.links
        return adjacency_matrix(
            links.source,
            links.target,
            self.shape,
            symmetric=self.symmetric,
            weight=links.weight,
        )

    @cached_property
    def scale(self) -> StrengthScale:
        """How this graph turns weights and ages into strengths."""
        ages = None
        if self.events is not None and self.half_life is not None:
            ages = self.events.end - self.last_times
        return StrengthScale(self.links.weight, ages, self.half_life)

    @property
    def strengths(self) -> NDArray[np.float64]:
        """How much each link counts: its tempered weight, decayed by its age."""
        return self.scale.strengths()

    @cached_property
    def link_events(self) -> tuple[Rows, NDArray[np.float64]]:
        """For each event of a link: which link it is, and its time."""
        assert self.events is not None
        pairs = self.events.pairs
        kept = self.events.is_link & self.link_set.contains(pairs.source, pairs.target)
        keys = pair_keys(
            pairs.source[kept], pairs.target[kept], symmetric=self.symmetric
        )
        return self.link_set.keys.searchsorted(keys), self.events.time.values[kept]

    @cached_property
    def last_times(self) -> NDArray[np.float64]:
        last = np.full(len(self.links), -np.inf)
        np.maximum.at(last, *self.link_events)
        return last

    @cached_property
    def sequences(self) -> Sequences:
        """Each source's events in order; if undirected, those at either end."""
        link, time = self.link_events
        ends = self.links.source[link], self.links.target[link]
        return Sequences.of(*ends, time, self.shape[0], symmetric=self.symmetric)

    @cached_property
    def time_span(self) -> float:
        return self.events.time.span if self.events else 0.0

    def until(self, n_events: int) -> "Graph":
        """The same nodes, with only the first events."""
        assert self.events is not None
        events = self.events[np.arange(n_events)]
        links, non_links = events.merged(self.symmetric)
        return replace(self, links=links, non_links=non_links, events=events)

    @cached_property
    def neighbors(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """For each role, a row for each node with the strengths of its links."""
        ends, strengths = (
            (self.links.source, self.links.target),
            self.strengths.astype(np.float32),
        )
        matrix = adjacency_matrix(
            *ends, self.shape, symmetric=self.symmetric, weight=strengths
        )
        return matrix, matrix if self.symmetric else matrix.T.tocsr()

    @cached_property
    def non_neighbors(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The same for the known non-links, as booleans."""
        ends = self.non_links.source, self.non_links.target
        matrix = adjacency_matrix(*ends, self.shape, symmetric=self.symmetric)
        return matrix, matrix.T.tocsr()

    @cached_property
    def barred(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """What is never suggested: those, and the forgotten links."""
        if self.forgotten is None:
            return self.non_neighbors
        source, target, _ = self.forgotten.links
        more = adjacency_matrix(source, target, self.shape, symmetric=self.symmetric)
        matrix = self.non_neighbors[0] + more
        return matrix, matrix.T.tocsr()

    @cached_property
    def linked(self) -> tuple[Mask, Mask]:
        """For each side, the nodes that have a link, in either direction."""
        return touched_nodes(self.links, self.sources, self.targets)

    def degrees(self, source: Rows, target: Rows) -> tuple[Rows, Rows]:
        """For each side, how many of these pairs each node is in, at either end."""
        left = np.bincount(source, minlength=self.shape[0])
        right = np.bincount(target, minlength=self.shape[1])
        return (left, right) if self.bipartite else (left + right,) * 2

    @cached_property
    def link_set(self) -> PairSet:
        keys = pair_keys(self.links.source, self.links.target, symmetric=False)
        return PairSet(keys, self.symmetric)

    def known_pairs(self, *, non_links: bool = False) -> sparse.csr_array:
        """The pairs that are links or self-loops, and if asked for `non_links`."""
        pairs = self.links + self.non_links if non_links else self.links
        matrix = adjacency_matrix(
            pairs.source, pairs.target, self.shape, symmetric=self.symmetric
        )
        if self.bipartite:
            return matrix
        return matrix + sparse.eye_array(self.shape[0], dtype=bool, format="csr")

    def pairs(self, source: Rows, target: Rows) -> EdgeList:
        """Pairs of rows as an edge list that names every node."""
        ends = IdColumn(source, self.sources.ids), IdColumn(target, self.targets.ids)
        return EdgeList.of_pairs(*ends)

    def edge_list(self) -> EdgeList:
        """Its rows, from which :func:`build_graph` would make it again."""
        rows, relation, time = self.typed or self.events, None, None
        if rows is None:
            pairs = self.links + self.non_links
            is_link = np.arange(len(pairs)) < len(self.links)
        else:
            pairs, is_link, time = rows.pairs, rows.is_link, rows.time
        if self.typed is not None:
            relation = IdColumn(self.typed.relation, self.relations.ids)
        weight, sample_weight = (
            values.astype(np.float64) if np.ptp(values) else None
            for values in (pairs.weight, pairs.sample_weight)
        )
        edges = replace(
            self.pairs(pairs.source, pairs.target),
            is_link=is_link,
            weight=weight,
            sample_weight=sample_weight,
            time=time,
            relation=relation,
        )
        return edges[:]

    def only_listed(self) -> "Graph":
        """The links alone, without the nodes that no edge list named."""
        nodes = [
            NodeIndex(n.ids[m]) for n, m in zip(self.nodes, self.listed, strict=True)
        ]
        rows = [np.cumsum(listed) - 1 for listed in self.listed]
        source, target = rows[0][self.links.source], rows[1][self.links.target]
        return replace(
            self,
            sources=nodes[0],
            targets=nodes[self.bipartite],
            links=replace(self.links, source=source, target=target),
            non_links=self.non_links[np.arange(0)],
        )

    def without(
        self, links: Mask | Rows, non_links: Mask | Rows | None = None
    ) -> "Graph":
        """The same nodes, less the pairs that are marked or at these positions."""
        rest = self.non_links
        rest = rest if non_links is None else rest.without(non_links)
        return replace(self, links=self.links.without(links), non_links=rest)

    def without_pairs(self, gone: PairSet) -> "Graph":
        """The same nodes, less every row of these pairs, whatever its relation."""

        def stays(pairs: Pairs) -> Mask:
            return ~gone.contains(pairs.source, pairs.target)

        events, typed = self.events, self.typed
        return replace(
            self.without(~stays(self.links), ~stays(self.non_links)),
            events=events and events[stays(events.pairs)],
            typed=typed and typed[stays(typed.pairs)],
        )

    def counted(self) -> "Graph":
        """Without the links whose sample weight is 0, unless those are all."""
        counts = self.links.sample_weight > 0
        return self if counts.all() or not counts.any() else self.without(~counts)

    def gathered(self) -> "Graph":
        """This graph, with its links in this process."""
        return self

    def with_rows(self, rows: TypedRows, *, self_loops: bool = False) -> "Graph":
        """The same nodes, with the pairs of these rows and no relations."""
        is_loop = (rows.pairs.source == rows.pairs.target) & (not self.bipartite)
        if not (self_loops := self_loops and bool((is_loop & rows.is_link).any())):
            rows = rows[~is_loop]
        links, non_links = (
            rows.pairs[kind].merged(False) for kind in (rows.is_link, ~rows.is_link)
        )
        events = None
        if rows.time is not None and len(links):
            events = Events.of(rows.pairs, rows.is_link, rows.time, None)
        return replace(
            self,
            links=links,
            non_links=non_links,
            events=events,
            typed=None,
            self_loops=self_loops,
        )

    def without_triples(self, hidden: Mask) -> "Graph":
        """A typed graph, less all rows of the marked triples."""
        assert self.typed is not None
        rows = self.typed[~np.append(hidden, False)[self.typed.triples.of_row]]
        return replace(self.with_rows(rows), typed=rows)

    @cached_property
    def _last_relation(self) -> dict[int, "Graph"]:
        return {}

    def of_relation(self, relation: int | None) -> "Graph":
        """The graph of one relation's links. None is this graph itself."""
        if relation is None or self.typed is None:
            return self
        if (found := self._last_relation.get(relation)) is None:
            found = self.with_rows(self.typed.of_relation(relation), self_loops=True)
            if (gone := self.forgotten) is not None:
                found = replace(found, forgotten=gone.where(gone.relation == relation))
            # Each has arrays as long as the nodes, so only a few are kept.
            if len(self._last_relation) >= 16:
                self._last_relation.clear()
            self._last_relation[relation] = found
        return found

    @property
    def relations(self) -> NodeIndex:
        assert self.typed is not None
        return self.typed.relations

    @cached_property
    def steps(self) -> Steps:
        assert self.typed is not None
        shift = self.shape[0] * self.bipartite
        return Steps.of(self.typed, shift, shift + self.shape[1], self.half_life)


def touched_nodes(
    pairs: Pairs, sources: NodeIndex, targets: NodeIndex
) -> tuple[Mask, Mask]:
    left = np.zeros(len(sources), dtype=bool)
    right = left if targets is sources else np.zeros(len(targets), dtype=bool)
    left[pairs.source] = True
    right[pairs.target] = True
    return left, right
