"""Choosing pairs to hide from a model's inputs, so that it can learn from them."""

from math import ceil

import numpy as np

from ._graph import Graph, Mask

# With features, whole nodes are hidden too, at this multiple of the links' share, so
# that a model meets nodes without links.
_NODE_SHARE = 0.1


def choose_hidden(
    graph: Graph,
    fraction: float,
    n_repeats: int,
    with_nodes: tuple[bool, bool],
    rng: np.random.Generator,
) -> list[tuple[Mask, Mask]]:
    """For each repeat, the links and known non-links to hide; each in turn."""
    groups = graph.links, graph.non_links
    orders = [rng.permutation(len(pairs)) for pairs in groups]
    hidden = []
    for repeat in range(n_repeats):
        masks = [
            (order - repeat * ceil(fraction * len(order))) % max(len(order), 1)
            < fraction * len(order)
            for order in orders
        ]
        left, right = (
            has & (rng.random(n) < _NODE_SHARE * fraction)
            for has, n in zip(with_nodes, graph.shape, strict=True)
        )
        right = right if graph.bipartite else left
        wider = [
            m | left[p.source] | right[p.target]
            for m, p in zip(masks, groups, strict=True)
        ]
        # A hub's links would drown the others.
        masks = wider if wider[0].sum() <= 2 * masks[0].sum() else masks
        if masks[0].all():
            masks[0][rng.integers(len(masks[0]))] = False
        hidden.append((masks[0], masks[1]))
    return hidden
