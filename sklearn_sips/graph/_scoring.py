"""The non-links that ``score`` compares links with."""

from dataclasses import replace
from itertools import product

import numpy as np

from ..utils._typing import Mask
from ._alignment import AlignedLinks
from ._edge_list import EdgeList
from ._graph import Graph, touched_nodes
from ._ids import IdColumn
from ._sampling import NonLinkSampler
from ._table import LinkTable


def with_scoring_non_links(
    graph: Graph, edges: EdgeList, kept: Mask | None = None
) -> EdgeList:
    """Pair each `kept` link with a non-link that keeps one of its ends.

    The draw depends on the two edge lists and the graph's type alone, so that all
    candidates of a search meet the same non-links.
    """
    kept = np.ones(len(edges), bool) if kept is None else kept
    if graph.typed:
        return with_corrupted_targets(graph, edges[kept], np.random.default_rng(0))
    # Number the nodes anew, without those that only a feature table brought in.
    test = AlignedLinks.of(graph.only_listed(), edges)
    taken = test.graph.link_set.union(*test.links)
    test = replace(test, is_ranked=test.is_ranked & kept)
    graph, (left, right), (source, target) = test.graph, test.nodes, test.links

    rng = np.random.default_rng(0)
    sampler = NonLinkSampler(taken, graph.bipartite, rng)
    seen = [~unseen for unseen in test.unseen]
    links = np.stack([source, target])
    # An unseen node is drawn only if it is rated: the model may know nothing of others.
    rated = touched_nodes(LinkTable.of(source, target), left, right)
    usable = [own | more for own, more in zip(seen, rated, strict=True)]
    ends_seen = np.stack([seen[0][source], seen[1][target]])
    by_default = (rng.random(len(source)) < 0.5) | (graph.graph_type == "directed")
    first_replaced = np.where(ends_seen[0] == ends_seen[1], by_default, ends_seen[1])
    other = np.full(links.shape, -1)

    def replace_end(end: int, wanted: Mask, pool: Mask) -> None:
        at = wanted & (other < 0).any(axis=0)
        if at.any() and pool.any():
            other[1 - end, at] = kept = links[1 - end, at]
            other[end, at] = sampler.partners(
                kept, np.flatnonzero(pool), kept_is_source=bool(end)
            )

    # Unseen nodes score unlike seen ones, so beside an unseen end, like replaces like.
    # Otherwise a node split of a random graph would miss chance by up to 0.04.
    for end, was_seen in product((0, 1), (True, False)):
        wanted = (first_replaced == end) & ~ends_seen[1 - end]
        alike = usable[end] & (seen[end] == was_seen)
        replace_end(end, wanted & (ends_seen[end] == was_seen), alike)
    # The second round keeps the other end of links whose first is linked to every node.
    for replaced, end in product((first_replaced, ~first_replaced), (0, 1)):
        replace_end(end, replaced == end, usable[end])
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
    weight = edges.sample_weight[test.is_ranked]
    return replace(labelled, sample_weight=np.r_[weight, weight[found]])


def with_corrupted_targets(
    graph: Graph, edges: EdgeList, rng: np.random.Generator
) -> EdgeList:
    """Pair each typed link with a non-link of its source and relation.

    The other target is one that the relation has, if the source lacks any of those.
    """
    test, other = AlignedLinks.of(graph, edges), np.full(len(edges), -1)
    for _, at, part in test.by_relation():
        (source, target), own = part.rows, part.graph
        sampler = NonLinkSampler(own.link_set.union(source, target), own.bipartite, rng)
        for pool in (own.links.target, graph.links.target):
            if (todo := other[at] < 0).any():
                pool = np.unique(np.r_[pool, target])
                other[at[todo]] = sampler.partners(
                    source[todo], pool, kept_is_source=True
                )
    if (other < 0).all():
        raise ValueError("There is no non-link to compare the links with.")
    both = edges[np.r_[np.arange(len(edges)), np.flatnonzero(other >= 0)]]
    column = IdColumn(np.r_[test.rows[1], other[other >= 0]], test.nodes[1].ids)
    return replace(both, target=column, is_link=np.arange(len(both)) < len(edges))
