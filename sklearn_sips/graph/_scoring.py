"""The labelled pairs that ``score`` uses, and its check for leaks."""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np

from ..exceptions import LeakageWarning, UnknownNodeWarning
from ._edge_list import EdgeList
from ._graph import Graph, Mask
from ._ids import IdColumn, NodeIndex
from ._pairs import PairSet, fingerprint
from ._sampling import NonLinkSampler


def leak_warning(n_leaks: int, n_links: int) -> LeakageWarning:
    return LeakageWarning(
        f"{n_leaks} of the {n_links} links being scored were trained on, so the score "
        "is too high. Split with EdgeKFold or EdgeShuffleSplit, which keep all copies "
        "of a pair together."
    )


def warn_of_other_type(known: NodeIndex, ids: IdColumn) -> None:
    """Folds make unknown nodes, but not ids of another type, which would score 0.5."""
    if mismatch := known.type_mismatch(ids.uniques):
        warnings.warn(f"X has unknown nodes. {mismatch}", UnknownNodeWarning, 3)


def count_leaks(graph: Graph, edges: EdgeList) -> int:
    """How many links of `edges` were trained on; 0 if it is the training input."""
    source = graph.sources.rows(edges.source)[edges.is_link]
    target = graph.targets.rows(edges.target)[edges.is_link]
    known = (source >= 0) & (target >= 0)
    proper = known & ((source != target) | graph.bipartite)
    source, target = source[proper], target[proper]
    if known.all() and fingerprint(source, target) in graph.inputs:
        return 0
    return int(graph.link_set.contains(source, target).sum())


def with_scoring_non_links(graph: Graph, edges: EdgeList) -> EdgeList:
    """Pair each link with a non-link that keeps one of its ends.

    The draw depends on the two edge lists and the graph's type alone, so that all
    candidates of a search meet the same non-links.
    """
    # Number the nodes anew, without those that only a feature table brought in.
    left, right = (
        NodeIndex(n.ids[m]) for n, m in zip(graph.nodes, graph.listed, strict=True)
    )
    if graph.bipartite:
        left, right = (
            left.extended(edges.source.uniques),
            right.extended(edges.target.uniques),
        )
    else:
        left = right = left.extended(edges.source.uniques, edges.target.uniques)
    source, target = left.rows(edges.source), right.rows(edges.target)
    proper = (source != target) | graph.bipartite
    source, target = source[proper], target[proper]
    trained_source = (np.cumsum(graph.listed[0]) - 1)[graph.links.source]
    trained_target = (np.cumsum(graph.listed[1]) - 1)[graph.links.target]
    taken = PairSet.of(
        np.r_[trained_source, source],
        np.r_[trained_target, target],
        symmetric=graph.symmetric,
    )

    rng = np.random.default_rng(0)
    sampler = NonLinkSampler(taken, graph.bipartite, rng)
    seen = [
        np.r_[linked, False][old.find(new.ids)]
        for linked, old, new in zip(
            graph.linked, graph.nodes, (left, right), strict=True
        )
    ]
    links = np.stack([source, target])
    ends_seen = np.stack([seen[0][source], seen[1][target]])
    by_default = (rng.random(len(source)) < 0.5) | (graph.graph_type == "directed")
    first_replaced = np.where(ends_seen[0] == ends_seen[1], by_default, ends_seen[1])
    other = np.full(links.shape, -1)

    def replace_end(end: int, wanted: Mask, pool: Mask) -> None:
        at = wanted & (other < 0).any(axis=0)
        if at.any():
            other[1 - end, at] = kept = links[1 - end, at]
            other[end, at] = sampler.partners(
                kept, np.flatnonzero(pool), kept_is_source=bool(end)
            )

    # Unseen nodes score unlike seen ones, so beside an unseen end, like replaces like.
    # Otherwise a node split of a random graph would miss chance by up to 0.04.
    for end, was_seen in product((0, 1), (True, False)):
        wanted = (first_replaced == end) & ~ends_seen[1 - end]
        replace_end(end, wanted & (ends_seen[end] == was_seen), seen[end] == was_seen)
    # The second round keeps the other end of links whose first is linked to every node.
    for replaced, end in product((first_replaced, ~first_replaced), (0, 1)):
        replace_end(end, replaced == end, np.ones_like(seen[end]))
    found = (other >= 0).all(axis=0)
    if not found.any():
        raise ValueError(
            "There is no non-link to compare the links with: X has only self-loops, or "
            "its nodes are linked to every other."
        )

    is_link = np.arange(len(source) + found.sum()) < len(source)
    labelled = EdgeList(
        IdColumn(np.r_[source, other[0, found]], left.ids),
        IdColumn(np.r_[target, other[1, found]], right.ids),
        is_link,
    )
    if edges.sample_weight is None:
        return labelled
    weight = edges.sample_weight[proper]
    return replace(labelled, sample_weight=np.r_[weight, weight[found]])
