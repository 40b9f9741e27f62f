"""What the graph itself says: who connects a pair, and whose neighbours are alike."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph import BUDGET, EdgeList, Graph, NodeIndex, by_cost, row_sizes, scaled
from ..neighborhood import RowTable, inner_products, shared_columns
from ..utils._memory import chunks
from ..utils._typing import Rows
from ._new_data import NewData
from ._request import Request, Scored, best_rows

# A source with more links than this is compared only with what its target reaches.
_MANY_LINKS = 256


def _links(graph: Graph, new: NewData, role: int, ids: np.ndarray) -> sparse.csr_array:
    """In a directed graph, links of both directions."""
    rows = new.neighbors(graph, role, ids, with_unknown=True)
    if graph.graph_type == "directed":
        rows = rows + new.neighbors(graph, 1 - role, ids, with_unknown=True)
    return rows.astype(np.float64).sorted_indices()


def _unit(rows: sparse.csr_array) -> sparse.csr_array:
    return scaled(rows, (rows * rows).sum(axis=1).clip(min=1e-30) ** -0.5, None)


def _links_of_columns(
    graph: Graph, new: NewData, role: int, columns: Rows
) -> tuple[sparse.csr_array, Rows]:
    """The links of the distinct nodes in `columns`, and each one's row among them."""
    row, distinct = pd.factorize(columns.astype(np.int64))
    return _links(graph, new, role, new.column_ids(graph, role, distinct)), row


def connectors(
    graph: Graph, new: NewData, pairs: EdgeList, k: int, banned: NodeIndex
) -> pd.DataFrame:
    """For each pair, the `k` nodes that connect it most and are not `banned`."""
    ends, found = (pairs.source[:], pairs.target[:]), []
    left, right = (_links(graph, new, r, end.uniques) for r, end in enumerate(ends))
    i, j = ends[0].codes, ends[1].codes
    if graph.bipartite:
        targets = ends[1].values()
        parts = _by_own_targets(graph, new, left, i, right, j, targets)
    else:
        parts = _by_shared_neighbors(graph, new, left, i, right, j)
    for part in parts:
        if len(banned):
            at = banned.find(new.column_ids(graph, 1, part[1])) < 0
            part = part[0][at], part[1][at], part[2][at]
        rows = best_rows(part, k)[0]
        found.append([column[rows[part[2][rows] > 0]] for column in part])
    pair, via, weight = map(np.concatenate, zip(*found, strict=True))
    return pd.DataFrame(
        {
            "source": ends[0].values()[pair],
            "target": ends[1].values()[pair],
            "via": new.column_ids(graph, 1, via),
            "weight": weight,
        }
    )


def _by_shared_neighbors(
    graph: Graph,
    new: NewData,
    left: sparse.csr_array,
    i: Rows,
    right: sparse.csr_array,
    j: Rows,
) -> Iterator[Scored]:
    for at in by_cost(np.minimum(row_sizes(left, i), row_sizes(right, j))):
        pair, via, product = shared_columns(left, i[at], right, j[at])
        around, row = _links_of_columns(graph, new, 1, via)
        yield pair + at.start, via, product / around.sum(axis=1)[row]


def _by_own_targets(
    graph: Graph,
    new: NewData,
    left: sparse.csr_array,
    i: Rows,
    right: sparse.csr_array,
    j: Rows,
    targets: np.ndarray,
) -> Iterator[Scored]:
    """The cosine of each of the source's targets with the pair's."""
    sources, row = _links_of_columns(graph, new, 0, right.indices)
    shape = right.shape[0], sources.shape[0]
    to_sources = sparse.csr_array((np.ones(len(row)), row, right.indptr), shape)
    n_own, n_reached = row_sizes(left, i), (to_sources @ np.diff(sources.indptr))[j]
    is_narrowed = (n_own > _MANY_LINKS) & (n_reached < n_own)
    unit = RowTable.of(_unit(right), np.float64)
    for at in by_cost(np.where(is_narrowed, n_reached, n_own)):
        plain, narrowed = (
            at.start + np.flatnonzero(m[at]) for m in (~is_narrowed, is_narrowed)
        )
        own, reached = left[i[plain]].tocoo(), to_sources[j[narrowed]] @ sources
        some = shared_columns(left, i[narrowed], reached, np.arange(len(narrowed)))
        pair, via = np.r_[plain[own.row], narrowed[some[0]]], np.r_[own.col, some[1]]
        around, row = _links_of_columns(graph, new, 1, via)
        others = RowTable.of(_unit(around), np.float64)
        cosine = inner_products(unit, j[pair], others, row, right.shape[1])
        cosine[new.column_ids(graph, 1, via) == targets[pair]] = 0
        yield pair, via, cosine.clip(max=1)


def similar_by_links(graph: Graph, request: Request, k: int) -> Scored:
    """The candidates whose links have the largest cosine with each node's."""
    own, others = (
        _unit(
            request.new.neighbors(graph, request.role, ids, with_unknown=True).astype(
                np.float64
            )
        )
        for ids in (request.nodes, request.candidates.ids)
    )
    itself, found = request.candidates.find(request.nodes), []
    others = others.T.tocsr()
    for chunk in chunks(len(itself), max(1, BUDGET // others.shape[1])):
        cosines = (own[chunk] @ others).tocoo()
        row = cosines.row + chunk.start
        other = cosines.col != itself[row]
        scored = row[other], cosines.col[other], cosines.data[other]
        rows, _ = best_rows(scored, k)
        found.append([column[rows] for column in scored])
    node, candidate, cosine = map(np.concatenate, zip(*found, strict=True))
    return node, candidate, cosine
