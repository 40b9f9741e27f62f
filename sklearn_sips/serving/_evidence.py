"""What the graph itself says: who connects a pair, and whose neighbours are alike."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .._memory import chunks
from ..graph import BUDGET, EdgeList, Graph, inner_products, scaled
from ._new_data import NewData
from ._request import Request, Scored, best_rows


def _links(
    graph: Graph, new: NewData, role: int, ids: NDArray[Any]
) -> sparse.csr_array:
    """In a directed graph, links of both directions."""
    rows = new.neighbors(graph, role, ids, with_unknown=True)
    if graph.graph_type == "directed":
        rows = rows + new.neighbors(graph, 1 - role, ids, with_unknown=True)
    return rows.astype(np.float64)


def _unit(rows: sparse.csr_array) -> sparse.csr_array:
    return scaled(rows, (rows * rows).sum(axis=1).clip(min=1e-30) ** -0.5, None)


def connectors(graph: Graph, new: NewData, pairs: EdgeList, k: int) -> pd.DataFrame:
    """For each pair, the `k` nodes that connect it most."""
    tables = []
    for chunk in chunks(len(pairs), 2048):
        part = pairs.only_pairs(chunk)
        left, right = (
            _links(graph, new, role, end.uniques)
            for role, end in enumerate((part.source, part.target))
        )
        own = left[part.source.codes]
        found = (own if graph.bipartite else own * right[part.target.codes]).tocoo()
        column, columns = pd.factorize(found.col)
        ids = new.column_ids(graph, 1, columns)
        around = _links(graph, new, 1, ids)
        if graph.bipartite:
            (share,) = inner_products(
                [_unit(right)], part.target.codes[found.row], _unit(around), column
            )
            share[ids[column] == part.target.values()[found.row]] = 0
        else:
            share = 1 / around.sum(axis=1)[column]
        weight = found.data * share
        rows, _ = best_rows((found.row, found.col, weight), k)
        rows = rows[weight[rows] > 0]
        source, target = (
            end.values()[found.row[rows]] for end in (part.source, part.target)
        )
        tables.append(
            pd.DataFrame(
                {
                    "source": source,
                    "target": target,
                    "via": ids[column[rows]],
                    "weight": weight[rows],
                }
            )
        )
    return pd.concat(tables, ignore_index=True)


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
