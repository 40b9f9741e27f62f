"""The training graph: distinct pairs over indexed nodes."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._edge_list import EdgeList, check_room_for
from ._events import Events, Mask, Pairs
from ._ids import IdColumn, NodeIndex, show_ids
from ._pairs import PairSet, Rows, adjacency_matrix, fingerprint, pair_keys
from ._schema import named_ends, warn_of_two_kinds
from ._times import freshness
from ._weights import tempered

# However old, a link counts this much of a fresh one, so that its nodes keep a place.
_FAINTEST = 0.01


@dataclass(frozen=True, eq=False)
class Graph:
    """Links and known non-links between the rows of two node indexes.

    `sources` and `targets` are one object unless the graph is bipartite. They may
    hold nodes known by their features alone; `listed` marks, for each side, those
    that an edge list named. `inputs` are fingerprints of the last edge list and
    of all of them together. `columns` are the names of its id columns, if it had any.
    A graph with times keeps its `events`, and its links may fade with a `half_life`.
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

    @classmethod
    def build(
        cls,
        edges: EdgeList,
        graph_type: str,
        other_ids: tuple[list[NDArray[Any]], list[NDArray[Any]]] = ([], []),
        previous: "Graph | None" = None,
    ) -> "Graph":
        """Build the graph of `edges`, on top of `previous` if there is one."""
        check_room_for(len(edges))
        if previous is not None:
            edges = previous.oriented(edges)
        elif graph_type != "bipartite":
            warn_of_two_kinds(edges.header)
        index = NodeIndex.of if previous is None else previous.sources.extended
        if graph_type == "bipartite":
            sources = index(edges.source.uniques, *other_ids[0])
            index = NodeIndex.of if previous is None else previous.targets.extended
            targets = index(edges.target.uniques, *other_ids[1])
        else:
            ids = [edges.source.uniques, edges.target.uniques, *other_ids[0]]
            sources = targets = index(*ids)
        _warn_of_lookalikes(sources, targets)

        rows = Pairs(
            sources.rows(edges.source).astype(np.int32),
            targets.rows(edges.target).astype(np.int32),
            np.where(edges.is_link, 1.0 if edges.weight is None else edges.weight, 1.0),
            np.ones(len(edges), np.float32)
            if edges.sample_weight is None
            else edges.sample_weight,
        )
        listed = _touched(rows, sources, targets)
        proper = (rows.source != rows.target) | (graph_type == "bipartite")
        links, non_links = rows[proper & edges.is_link], rows[proper & ~edges.is_link]
        last = total = fingerprint(links.source, links.target)
        share = _link_share(edges, previous)
        if previous is not None:
            links, non_links = previous.links + links, previous.non_links + non_links
            total = (total + previous.inputs[1]) % 2**64
            for new, old in zip(listed, previous.listed, strict=True):
                new[: len(old)] |= old
        if not len(links):
            raise ValueError(
                "There are no links to train on: each joins a node to itself. If the "
                "columns hold different kinds of node, set graph_type='bipartite'."
            )
        symmetric = graph_type == "undirected"
        links, non_links = links.merged(symmetric), non_links.merged(symmetric)
        events = None
        if previous is not None and (edges.time is None) != (previous.events is None):
            raise ValueError(
                "Either all of a model's rows have a time column, or none. Call fit to "
                "start afresh."
            )
        if edges.time is not None:
            earlier = previous.events if previous else None
            events = Events.of(
                rows[proper], edges.is_link[proper], edges.time[proper], earlier
            )
            links, non_links = events.merged(symmetric)
        columns = edges.columns if previous is None else previous.columns
        return cls(
            graph_type,
            sources,
            targets,
            links,
            non_links,
            listed,
            share,
            (last, total),
            columns,
            events,
        )

    def oriented(self, edges: EdgeList) -> EdgeList:
        """Refuse a table that has the training table's columns the other way round."""
        if self.symmetric or not self.columns != edges.columns == self.columns[::-1]:
            return edges
        if named_ends(list(self.columns), in_file=False):
            # A model of format 1 took such names as "To" and "From" by position.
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

    @property
    def strengths(self) -> NDArray[np.float64]:
        """How much each link counts: its weight, without the unit or the extremes, and
        faded by the time since its last event."""
        return tempered(self.links.weight) * self._faded(self)

    def _faded(self, other: "Graph") -> Any:
        """For the `other` graph's links, relative to the average link here, as of the
        latest event of both."""
        if self.events is None or other.events is None or self.half_life is None:
            return 1.0
        age = max(self.events.end, other.events.end) - other.last_times
        return self._freshness(age) / self._mean_freshness

    def ageing(self, other: "Graph") -> float:
        """How much these links have faded by the `other` graph's latest event."""
        if self.events is None or other.events is None or self.half_life is None:
            return 1.0
        return float(self._freshness(max(other.events.end - self.events.end, 0.0)))

    def _freshness(self, age: Any) -> NDArray[np.float64]:
        assert self.half_life is not None
        return freshness(np.asarray(age), self.half_life).clip(min=_FAINTEST)

    @cached_property
    def _mean_freshness(self) -> float:
        assert self.events is not None
        return float(self._freshness(self.events.end - self.last_times).mean())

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
    def time_span(self) -> float:
        return self.events.time.span if self.events else 0.0

    def until(self, n_events: int) -> "Graph":
        """The same nodes, with only the first events."""
        assert self.events is not None
        events = self.events[np.arange(n_events)]
        links, non_links = events.merged(self.symmetric)
        return replace(self, links=links, non_links=non_links, events=events)

    @cached_property
    def _weight_scale(self) -> tuple[NDArray[Any], NDArray[Any]]:
        levels = np.linspace(0, 1, 101)
        weights, strengths = (
            np.quantile(a, levels, method="nearest")
            for a in (self.links.weight, tempered(self.links.weight))
        )
        return np.log(weights), strengths

    def strengths_of(self, other: "Graph", *, as_counts: bool) -> NDArray[Any]:
        """What the `other` graph's links would count for here. If its weights are
        `as_counts`, each is that many typical links."""
        logs, strengths = self._weight_scale
        found = np.interp(
            np.log(other.links.weight) + as_counts * logs[50], logs, strengths
        )
        return found * self._faded(other)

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
    def refused(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The same for the known non-links, as booleans."""
        ends = self.non_links.source, self.non_links.target
        matrix = adjacency_matrix(*ends, self.shape, symmetric=self.symmetric)
        return matrix, matrix.T.tocsr()

    @cached_property
    def linked(self) -> tuple[Mask, Mask]:
        """For each side, the nodes that have a link, in either direction."""
        return _touched(self.links, self.sources, self.targets)

    def degrees(self, source: Rows, target: Rows) -> tuple[Rows, Rows]:
        """For each side, how many of these pairs each node is in, at either end."""
        left = np.bincount(source, minlength=self.shape[0])
        right = np.bincount(target, minlength=self.shape[1])
        return (left, right) if self.bipartite else (left + right,) * 2

    @cached_property
    def link_set(self) -> PairSet:
        keys = pair_keys(self.links.source, self.links.target, symmetric=False)
        return PairSet(keys, self.symmetric)

    def barred(self, *, non_links: bool = False) -> sparse.csr_array:
        """Which pairs are links or a node with itself, or else known `non_links`."""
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

    def without(self, links: Mask, non_links: Mask | None = None) -> "Graph":
        """The same nodes, less the marked pairs."""
        rest = self.non_links if non_links is None else self.non_links[~non_links]
        return replace(self, links=self.links[~links], non_links=rest)


def _link_share(edges: EdgeList, previous: Graph | None) -> float:
    """The share of links among the rows so far; a half for rows without labels."""
    share, n_earlier, counts = 0.5, 0, not edges.is_link.all()
    if previous is not None:
        share = previous.link_share
        n_earlier = len(previous.links) + len(previous.non_links)
        counts |= edges.labelled and len(previous.non_links) > 0
    if not counts:
        return share
    return float(n_earlier * share + edges.is_link.sum()) / (n_earlier + len(edges))


def _touched(pairs: Pairs, sources: NodeIndex, targets: NodeIndex) -> tuple[Mask, Mask]:
    left = np.zeros(len(sources), dtype=bool)
    right = left if targets is sources else np.zeros(len(targets), dtype=bool)
    left[pairs.source] = True
    right[pairs.target] = True
    return left, right


def _warn_of_lookalikes(sources: NodeIndex, targets: NodeIndex) -> None:
    twins = sources.lookalikes() + ([] if targets is sources else targets.lookalikes())
    if twins:
        warnings.warn(
            f"The ids {show_ids(twins)} occur both as integers and as strings, which "
            "are different nodes. If they are the same, give them one type.",
            stacklevel=2,
        )
