"""A request for recommendations: the query nodes, and their candidates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy import sparse

from ..graph import EdgeList, Graph, IdColumn, NodeIndex, PairSet, take_rows
from ..utils._memory import chunks
from ..utils._typing import Rows
from ._new_data import NO_NEW_DATA, NewData
from ._rules import NO_RULES, Rules

#: Positions of nodes, and of their candidates, with a score for each such pair.
Scored = tuple[Rows, Rows, np.ndarray]

ROLES = "source", "target"
_CELLS = 2**21
T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """`nodes`, in `role`, ask for links to `candidates`.

    Pairs are (node, candidate), as positions in these two.
    """

    role: int
    nodes: np.ndarray
    candidates: NodeIndex
    new: NewData = NO_NEW_DATA
    include_known: bool = False
    device: str = "cpu"
    #: For a model that scores a shortlist, which is longer for a long list.
    n_candidates: int = 100
    #: Whether such a shortlist may search all candidates by their vectors.
    searches_all: bool = True
    #: The metrics look further down the shortlist that lists of this length have.
    list_length: int | None = None
    #: With typed links, the place of the relation that is asked for.
    relation: int | None = None
    rules: Rules = NO_RULES

    def excluded(self, graph: Graph) -> sparse.csr_array:
        """The candidates that each node must not get: itself, its known non-links
        and forgotten links, what the rules block and, unless they are included, its
        links."""
        role, n, graph = self.role, len(self.nodes), graph.of_relation(self.relation)
        new = self.new
        if self.relation is not None and new.links is not None:
            new = replace(new, links=new.links.of_relation(self.relation))
        links = new.neighbors(graph, role, self.nodes, with_unknown=True)
        node, other = np.arange(n).repeat(np.diff(links.indptr)), links.indices
        if self.include_known:
            node, other = node[:0], other[:0]
        if len(graph.non_links) or graph.forgotten:
            rows = graph.nodes[role].find(self.nodes)
            known = take_rows(graph.barred[role], rows)
            node, other = np.hstack([(node, other), known.nonzero()])
        if self.candidates is not graph.nodes[1 - role]:
            other = self.candidates.find(new.column_ids(graph, 1 - role, other))
        if (blocked := self.rules.blocked) is not None:
            pairs = blocked.positions(self.nodes, self.candidates, self.relation)
            node, other = np.hstack([(node, other), pairs])
        if dislikes := new.dislikes:
            disliked = dislikes.of(role, self.nodes, self.candidates)
            node, other = np.hstack([(node, other), disliked.nonzero()])
        if not (graph.bipartite or graph.self_loops):
            node = np.concatenate([node, np.arange(n)])
            other = np.concatenate([other, self.candidates.find(self.nodes)])
        offered = (other >= 0) & (other < len(self.candidates))
        distinct = PairSet.of(node[offered], other[offered], symmetric=False)
        return distinct.matrix((n, len(self.candidates)))

    def chunks(self) -> Iterator[slice]:
        """Slices of the nodes, few enough to hold all their scores."""
        return chunks(len(self.nodes), max(1, _CELLS // max(len(self.candidates), 1)))

    def pairs(self, node: Rows, candidate: Rows) -> EdgeList:
        """These positions as an edge list."""
        ends = (
            IdColumn(node, self.nodes)[:],
            IdColumn(candidate, self.candidates.ids)[:],
        )
        return EdgeList.of_pairs(*self.oriented(ends))

    def oriented(self, both: tuple[T, T]) -> tuple[T, T]:
        """From (the node's, the candidate's) to (the source's, the target's)."""
        return (both[1], both[0]) if self.role else both


def best_rows(found: Scored, k: int) -> tuple[Rows, Rows]:
    """The rows of each node's `k` best, in order, and their ranks from 1. Ties go by
    the candidate."""
    node, candidate, score = found
    order = np.lexsort((candidate, -score, node))
    rank = np.arange(1, len(node) + 1) - np.searchsorted(node[order], node[order])
    return order[rank <= k], rank[rank <= k]
