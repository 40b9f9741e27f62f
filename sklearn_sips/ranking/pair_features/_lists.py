"""Lists of candidates, for the shortlist to fuse."""

from math import ceil

import numpy as np

from ...neighborhood import FeatureSet, RowTable, WholeGraph, fuse
from ...serving import Request
from ...utils._typing import Rows


def as_lists(n_nodes: int, node: Rows, candidate: Rows, score: np.ndarray) -> RowTable:
    order = np.argsort(node, kind="stable")
    indptr = np.r_[0, np.bincount(node, minlength=n_nodes).cumsum()]
    return RowTable.of_arrays(indptr, candidate[order], score[order].astype(np.float32))


def in_order(order: Rows, excluded: RowTable, nodes: Rows, size: int) -> RowTable:
    """For these `nodes`, the first `size` of `order` that are not `excluded`."""
    n, sizes = len(excluded.start), np.zeros(len(excluded.start), np.uint64)
    sizes[nodes] = (size + excluded.sizes(nodes)).clip(max=len(order))
    first = order[: sizes.max()].astype(np.uint32)
    lists = RowTable(0 * sizes, sizes, first, -np.arange(len(first), dtype=np.float32))
    node, candidate, rank = fuse([lists], excluded, len(order), size)
    return as_lists(n, node, candidate, -rank)


def search_depth(spec: FeatureSet, size: int) -> int:
    """That of a search of all candidates, which is the costly kind."""
    return size if spec.exact else ceil(size / 2)


def offered_positions(whole: WholeGraph, request: Request) -> np.ndarray:
    """For each of the engine's nodes, its place among the candidates, or -1."""
    role = 1 - request.role
    if request.candidates is (side := whole.graph.nodes[role]):
        return whole.offered(role)[0]
    position = np.full(whole.size, -1, np.int32)
    offered = whole.numbers(side.find(request.candidates.ids), role)
    position[offered] = np.arange(len(offered))
    return position


def by_degree(
    whole: WholeGraph, request: Request, excluded: RowTable, nodes: Rows, size: int
) -> RowTable:
    role = 1 - request.role
    if request.candidates is (side := whole.graph.nodes[role]):
        return in_order(whole.by_degree[role], excluded, nodes, size)
    degree = whole.degree[whole.numbers(side.find(request.candidates.ids), role)]
    return in_order(np.argsort(-degree, kind="stable"), excluded, nodes, size)
