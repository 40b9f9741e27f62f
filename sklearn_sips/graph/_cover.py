"""Choosing links that must stay in training so that every node keeps one."""

from collections import deque

import numpy as np

from ..utils._typing import Mask, Rows


def random_cover(source: Rows, target: Rows, rng: np.random.Generator) -> Mask:
    """Mark one random link of each node. Both columns number nodes alike."""
    priority = rng.permutation(len(source))
    best = np.full(max(source.max(), target.max()) + 1, -1)
    np.maximum.at(best, source, priority)
    np.maximum.at(best, target, priority)
    return (best[source] == priority) | (best[target] == priority)


def small_cover(source: Rows, target: Rows, rng: np.random.Generator) -> Mask:
    """Mark few links that touch every node: the fewest, on a forest.

    The fewest are a maximum matching plus one link for each unmatched node. Karp
    and Sipser's rule, to match a leaf whenever there is one, comes close to it in
    linear time.
    """
    n_nodes = int(max(source.max(), target.max())) + 1
    incident: list[list[tuple[int, int]]] = [[] for _ in range(n_nodes)]
    for link in rng.permutation(len(source)).tolist():
        incident[source[link]].append((int(target[link]), link))
        incident[target[link]].append((int(source[link]), link))
    degree = [len(links) for links in incident]
    matched = [False] * n_nodes
    cover = np.zeros(len(source), dtype=bool)

    queue = deque(sorted(rng.permutation(n_nodes).tolist(), key=degree.__getitem__))
    while queue:
        node = queue.popleft()
        if matched[node] or not degree[node]:
            continue
        options = (item for item in incident[node] if not matched[item[0]])
        other, link = min(options, key=lambda item: degree[item[0]])
        cover[link] = matched[node] = matched[other] = True
        for neighbour, _ in incident[node] + incident[other]:
            degree[neighbour] -= 1
            if degree[neighbour] == 1:
                queue.appendleft(neighbour)
    for node, links in enumerate(incident):
        if links and not matched[node]:
            cover[links[0][1]] = True
    return cover
