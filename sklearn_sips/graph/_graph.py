"""The training graph: a table of links over indexed nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from ..utils._records import not_stored
from ..utils._typing import Floats, Mask, Rows
from ._edge_list import EdgeList
from ._forgotten import ForgottenLinks
from ._ids import IdColumn, NodeIndex, show_ids
from ._log import has_clock
from ._pairs import PairSet, adjacency_matrix, pair_keys
from ._schema import Schema
from ._sequences import Sequences
from ._steps import Steps
from ._table import LinkTable
from ._weights import StrengthScale, Tempering

_NONE = np.empty(0, np.int64)
NO_RELATIONS = NodeIndex(_NONE)


@dataclass(frozen=True, eq=False)
class Graph:
    """One table of `rows` between the nodes of two indexes. All else is derived.

    `sources` and `targets` are one object unless the graph is bipartite. They may
    hold nodes known by their features alone; `listed` marks, for each side, those
    that an edge list named. `inputs` are fingerprints of the last edge list and
    of all of them together. `columns` are the names of its id columns, if it had any,
    and `header` their names in the file that it was read from. `weight_unit` is the
    median of its weight column, and `rows_per_pair` says how often it had each pair.

    With times, links may decay with a `half_life`. With `relations`, the `links` are
    the pairs that any relation joins, and only the graph of one relation may have
    `self_loops`. If it `caps_unknown_pairs`, two nodes of which nothing is known are no
    likelier to be linked than any pair. Once it has had ratings, later ones are read by
    the same `dislike_below`.
    """

    graph_type: str
    sources: NodeIndex
    targets: NodeIndex
    rows: LinkTable
    listed: tuple[Mask, Mask]
    link_share: float = 0.5
    inputs: tuple[int, int] = (0, 0)
    columns: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    relations: NodeIndex = NO_RELATIONS
    half_life: float | None = None
    weight_unit: float = 1.0
    tempering: Tempering = field(default_factory=Tempering)
    rows_per_pair: float = 1.0
    caps_unknown_pairs: bool = True
    forgotten: ForgottenLinks | None = None
    self_loops: bool = False
    dislike_below: float | None = None
    #: The time of the last event, if that has been hidden.
    last_hidden: float | None = not_stored()

    on_cluster: ClassVar[bool] = False

    def oriented(self, edges: EdgeList) -> EdgeList:
        """`edges` in the terms of the training table, which they must match."""
        edges = self._in_order_of_columns(edges)
        self.check_types(edges)
        if self.dislike_below is not None:
            edges = edges.with_threshold(self.dislike_below)
        if self.rows.time is None or edges.time is None:
            return edges
        return replace(edges, time=self.rows.time.aligned(edges.time))

    def at_now(self, edges: EdgeList) -> EdgeList:
        """`edges` as if they came with its last event, if it has times."""
        time, now = self.rows.time, np.full(len(edges), self.now)
        return replace(edges, time=time and replace(time, values=now))

    def check_types(self, edges: EdgeList) -> None:
        for nodes, end in zip(self.nodes, (edges.source, edges.target), strict=True):
            nodes.check_types(end.uniques, "these pairs")

    def _in_order_of_columns(self, edges: EdgeList) -> EdgeList:
        if not self.typed and edges.relation is not None:
            raise ValueError(
                "These pairs have a relation column, but the model was fitted without "
                "one. Drop it, or refit with it."
            )
        if self.typed and edges.relation is None:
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
    def nodes(self) -> tuple[NodeIndex, NodeIndex]:
        return self.sources, self.targets

    @property
    def typed(self) -> bool:
        return self.rows.relation is not None

    @property
    def timed(self) -> bool:
        return self.rows.time is not None

    @property
    def rated(self) -> bool:
        """Its known non-links are dislikes then. Unlike others, they are no sample of
        the pairs that it will be asked about."""
        return self.dislike_below is not None

    def _derived(self, name: str, compute: Callable[[], LinkTable]) -> LinkTable:
        if (key := (name, self.graph_type)) not in self.rows.derived:
            self.rows.derived[key] = compute()
        return self.rows.derived[key]

    @property
    def events(self) -> LinkTable:
        """A log's rows in order of time, whatever their relation."""
        if not self.typed:
            return self.rows
        return self._derived(
            "events", lambda: self._of_rows(self.rows, self_loops=False).rows
        )

    @cached_property
    def now(self) -> float:
        """The time from which ages are measured."""
        if self.last_hidden is not None:
            return self.last_hidden
        return float(self.events.times[-1]) if self.timed and len(self.events) else 0.0

    @cached_property
    def has_clock(self) -> bool:
        return self.timed and has_clock(self.events)

    @cached_property
    def time_span(self) -> float:
        return self.events.time.span if self.events.time else 0.0

    @cached_property
    def _distinct(self) -> tuple[LinkTable, LinkTable]:
        if not self.timed:
            return self.events.split()
        return self._derived(
            "pairs", lambda: self.events.merged(self.symmetric)
        ).split()

    @property
    def links(self) -> LinkTable:
        """The distinct pairs that are links, sorted by key."""
        return self._distinct[0]

    @property
    def non_links(self) -> LinkTable:
        return self._distinct[1]

    @property
    def triples(self) -> LinkTable:
        """The distinct links, in which a pair counts once for each of its relations."""
        return (
            self._derived("triples", self.rows.merged_by_relation)
            if self.typed
            else self.links
        )

    @cached_property
    def linked_relations(self) -> tuple[int, ...]:
        return tuple(np.unique(self.triples.relations).tolist())

    def has(self, pairs: LinkTable, *, links_only: bool = False) -> Mask:
        """Which `pairs` it has, as a link or else as a known non-link."""
        return pairs.isin(self.triples if links_only else self.rows, self.symmetric)

    def matrix_of(
        self, pairs: LinkTable, values: np.ndarray | None = None
    ) -> sparse.csr_array:
        """A row for each source, with these `values` or as booleans."""
        return adjacency_matrix(
            *pairs.ends, self.shape, symmetric=self.symmetric, weight=values
        )

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The links' weights; symmetric if the graph is undirected."""
        return self.matrix_of(self.links, self.links.weight)

    @cached_property
    def scale(self) -> StrengthScale:
        """How this graph turns weights and ages into strengths."""
        ages = self.now - self.last_times if self.timed and self.half_life else None
        return StrengthScale(self.links.weight, ages, self.half_life, self.tempering)

    @property
    def strengths(self) -> Floats:
        """How much each link counts: its tempered weight, decayed by its age."""
        return self.scale.strengths()

    @cached_property
    def link_events(self) -> tuple[Rows, Floats]:
        """For each event of a link: which link it is, and its time."""
        events = self.events[self.events.is_link]
        keys = pair_keys(*events.ends, symmetric=self.symmetric)
        return self.link_set.keys.searchsorted(keys), events.times

    @cached_property
    def last_times(self) -> Floats:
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
    def neighbors(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """For each role, a row for each node with the strengths of its links."""
        matrix = self.matrix_of(self.links, self.strengths.astype(np.float32))
        return matrix, matrix if self.symmetric else matrix.T.tocsr()

    @cached_property
    def target_norms(self) -> Floats:
        """The length of each target's row of `neighbors`."""
        return np.sqrt((self.neighbors[1] * self.neighbors[1]).sum(axis=1))

    @cached_property
    def non_neighbors(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The same for the known non-links, as booleans."""
        matrix = self.matrix_of(self.non_links)
        return matrix, matrix.T.tocsr()

    @cached_property
    def barred(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """What is never suggested: those, and the forgotten links."""
        if self.forgotten is None:
            return self.non_neighbors
        matrix = self.non_neighbors[0] + self.matrix_of(self.forgotten.links)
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
        matrix = self.matrix_of(
            self.links + self.non_links if non_links else self.links
        )
        if self.bipartite:
            return matrix
        return matrix + sparse.eye_array(self.shape[0], dtype=bool, format="csr")

    def named(self, pairs: LinkTable) -> EdgeList:
        """The `pairs` by their ids, with their labels and relations."""
        ends = (
            IdColumn(pairs.source, self.sources.ids),
            IdColumn(pairs.target, self.targets.ids),
        )
        relation = (
            None
            if pairs.relation is None
            else IdColumn(pairs.relation, self.relations.ids)[:]
        )
        return EdgeList(*ends, pairs.is_link, relation=relation)

    def numbered(self, edges: EdgeList) -> LinkTable:
        """The reverse. An unknown node is -1, and an unknown relation raises."""
        ends = self.sources.rows(edges.source), self.targets.rows(edges.target)
        relation = (
            None if edges.relation is None else self.relation_codes(edges.relation)
        )
        return replace(LinkTable.of(*ends, relation), is_link=edges.is_link)

    def relation_codes(self, column: IdColumn) -> Rows:
        """The place of each relation in `column`, all of which must be known."""
        found = self.relations.find(column.uniques)
        if (found < 0).any():
            raise ValueError(
                f"The model has never seen the relations "
                f"{show_ids(column.uniques[found < 0])}. It has "
                f"{show_ids(self.relations.ids)}."
            )
        return found[column.codes]

    def edge_list(self) -> EdgeList:
        """Its rows, from which :func:`build_graph` would make it again."""
        rows = self.rows
        weight, sample_weight = (
            values.astype(np.float64) if np.ptp(values) else None
            for values in (rows.weight, rows.sample_weight)
        )
        edges = self.named(rows)
        return replace(
            edges,
            weight=weight,
            sample_weight=sample_weight,
            time=rows.time,
            dislike_below=self.dislike_below,
        )[:]

    def with_rows(self, rows: LinkTable) -> "Graph":
        """The same nodes, with other rows, which are :meth:`LinkTable.in_order`."""
        return replace(self, rows=rows, last_hidden=None)

    def only_listed(self) -> "Graph":
        """The links alone, without the nodes that no edge list named."""
        nodes = [
            NodeIndex(n.ids[m]) for n, m in zip(self.nodes, self.listed, strict=True)
        ]
        rows = self.rows[self.rows.is_link].renumbered(
            *(m.cumsum() - 1 for m in self.listed)
        )
        return replace(self, sources=nodes[0], targets=nodes[self.bipartite], rows=rows)

    def without(self, links: Rows, non_links: Rows = _NONE) -> "Graph":
        """The same nodes and time, less these of its `triples` and `non_links`."""
        if not (self.timed or self.typed):
            return self.with_rows(
                self.rows.without(np.r_[links, len(self.links) + non_links])
            )
        is_link, is_other = (
            self.rows.isin(gone, self.symmetric)
            for gone in (self.triples[links], self.non_links[non_links])
        )
        rows = self.rows.without(np.where(self.rows.is_link, is_link, is_other))
        return replace(self, rows=rows, last_hidden=None if self.typed else self.now)

    def without_pairs(self, gone: PairSet) -> "Graph":
        """The same nodes, less every row of these pairs, whatever its relation."""
        return self.with_rows(self.rows.without(gone.contains(*self.rows.ends)))

    def counted(self) -> "Graph":
        """Without the links whose sample weight is 0, unless those are all."""
        void = np.flatnonzero(self.links.sample_weight == 0)
        return self.without(void) if 0 < len(void) < len(self.links) else self

    def gathered(self) -> "Graph":
        """This graph, with its links in this process."""
        return self

    @cached_property
    def _last_relations(self) -> dict[int, "Graph"]:
        return {}

    def of_relation(self, relation: int | None) -> "Graph":
        """The graph of one relation's links. None is this graph itself."""
        if relation is None or not self.typed:
            return self
        if (found := self._last_relations.get(relation)) is None:
            rows = self.rows[
                slice(*self.rows.relations.searchsorted([relation, relation + 1]))
            ]
            found = self._of_rows(rows, self_loops=True)
            if (gone := self.forgotten) is not None:
                found = replace(
                    found,
                    forgotten=ForgottenLinks.of(gone.links[gone.relation == relation]),
                )
            # Each has arrays as long as the nodes, so only a few are kept.
            if len(self._last_relations) >= 16:
                self._last_relations.clear()
            self._last_relations[relation] = found
        return found

    def _of_rows(self, rows: LinkTable, *, self_loops: bool) -> "Graph":
        is_loop = (rows.source == rows.target) & (not self.bipartite)
        if not (self_loops := self_loops and bool((is_loop & rows.is_link).any())):
            rows = rows[~is_loop]
        time = rows.time if rows.is_link.any() else None
        rows = replace(rows, relation=None, time=time).in_order(symmetric=False)
        return replace(self.with_rows(rows), self_loops=self_loops)

    @cached_property
    def triple_scale(self) -> StrengthScale:
        links = self.triples
        ages = links.times.max() - links.times if self.timed else None
        return StrengthScale(links.weight, ages, self.half_life, self.tempering)

    @cached_property
    def triple_strengths(self) -> Floats:
        return self.triple_scale.strengths()

    @cached_property
    def steps(self) -> Steps:
        return self.steps_of(slice(None))

    def steps_of(self, at: Rows | slice) -> Steps:
        """The steps of the `triples` at these rising positions."""
        shift = self.shape[0] * self.bipartite
        sizes = len(self.relations), shift, shift + self.shape[1]
        return Steps.of(self.triples[at], self.triple_strengths[at], *sizes)


def touched_nodes(
    pairs: LinkTable, sources: NodeIndex, targets: NodeIndex
) -> tuple[Mask, Mask]:
    left = np.zeros(len(sources), dtype=bool)
    right = left if targets is sources else np.zeros(len(targets), dtype=bool)
    left[pairs.source] = True
    right[pairs.target] = True
    return left, right
