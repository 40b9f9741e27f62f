"""The compiled loops over typed links. They check no bounds: their callers do.

`links` is (indptr, step, end, strength), as in `Steps`. A path is four steps, of which
the unused ones are -1. Kernels leave `slot` as they found it: all 0.
"""

from typing import TypeAlias

import numpy as np

from ._compiling import helper, kernel

# A step with more ends than this says little about any of them, and is not taken.
_MAX_FAN_OUT = 400
# A path goes on from at most this many nodes, and a walk reads this many links a step.
_MAX_FRONTIER, _MAX_READ = 100, 6000
#: The `indptr`, `step`, `end` and `strength` of a graph's `Steps`.
Links: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
#: For each depth of a walk: its nodes, their values, and how many there are. Then the
#: most nodes that a path reaches, and the most that its first step may.
Frontier: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray, int, int]


@helper
def _first(links: Links, node: int, step: int) -> int:
    """The node's first entry of this step or a later one."""
    low, high = links[0][node], links[0][node + 1]
    while low < high:
        middle = (low + high) >> 1
        if links[1][middle] < step:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _span(links: Links, node: int, step: int) -> tuple[int, int]:
    low = _first(links, node, step)
    if low == links[0][node + 1] or links[1][low] != step:
        return low, low
    return low, _first(links, node, step + 1)


@kernel
def sample_paths(
    links: Links,
    entries: np.ndarray,
    starts: np.ndarray,
    draws: np.ndarray,
    depth: int,
    slot: np.ndarray,
    chain: np.ndarray,
    out: np.ndarray,
) -> int:
    """Paths of up to `depth` steps between the ends of some links, by random walks.

    Each row of `out` gets a position in `entries`, and a path's steps at 15 bits each.
    """
    indptr, step, end, _ = links
    n = 0
    for q in range(len(entries)):
        i, j = np.int64(starts[q]), np.int64(end[entries[q]])
        # The entries of j are chained by their end.
        for at in range(indptr[j], indptr[j + 1]):
            chain[at - indptr[j]], slot[end[at]] = slot[end[at]], at - indptr[j] + 1
        limit = (q + 1) * (len(out) // len(entries))
        for walk in range(len(draws)):
            node, before, code = i, i, 0
            for length in range(depth):
                last = slot[node] if length or not walk else 0
                while last and n < limit:
                    arrival = step[indptr[j] + last - 1] ^ 1
                    if length or arrival != step[entries[q]]:
                        out[n, 0], out[n, 1] = (
                            q,
                            code | (arrival + 1) << 15 * (3 - length),
                        )
                        n += 1
                    last = chain[last - 1]
                turn = (draws[walk, length] + 0.618034 * q * (length + 1)) % 1
                at = indptr[node] + int(turn * (indptr[node + 1] - indptr[node]))
                if end[at] == i or end[at] == j or end[at] == before or end[at] == node:
                    break
                before, node = node, np.int64(end[at])
                code |= (step[at] + 1) << 15 * (3 - length)
        for at in range(indptr[j], indptr[j + 1]):
            slot[end[at]] = 0
    return n


@helper
def _follow(
    links: Links,
    paths: np.ndarray,
    rule: int,
    hidden: int,
    frontier: Frontier,
    slot: np.ndarray,
) -> int:
    """Walk one of the sorted `paths`, without the entry `hidden`, and give its length.

    Row d of the frontier has the nodes after d steps, and the probability that a random
    walk is there. The rows that the path shares with the one before it are kept.
    """
    _, _, end, strength = links
    nodes, mass, size, max_reached, max_first = frontier
    d, start = 0, nodes[0, 0]
    while rule and d < 4 and paths[rule, d] == paths[rule - 1, d] >= 0:
        d += 1
    while d < 4 and paths[rule, d] >= 0:
        n = 0
        # A hub's own links say much of its other ones, but lead on to everywhere.
        is_stuck = d == 1 and size[1] > _MAX_FAN_OUT
        for f in range(0 if is_stuck else min(size[d], _MAX_FRONTIER)):
            low, high = _span(links, nodes[d, f], paths[rule, d])
            most = min(_MAX_FAN_OUT, max_reached - n) if d else max_first
            if not 0 < high - low <= most:
                continue
            share = mass[d, f] / (high - low)
            for at in range(low, high):
                node = end[at]
                if node == start or at == hidden:
                    continue
                if not slot[node]:
                    nodes[d + 1, n], mass[d + 1, n] = node, 0
                    slot[node] = n = n + 1
                mass[d + 1, slot[node] - 1] += share * strength[at]
        d += 1
        size[d] = n
        for f in range(n):
            slot[nodes[d, f]] = 0
    return d


@helper
def _mark(
    links: Links, node: int, step: int, is_known: np.ndarray, value: bool
) -> None:
    low, high = _span(links, node, step)
    for at in range(low, high):
        is_known[links[2][at]] = value


@kernel
def count_predictions(
    links: Links,
    entries: np.ndarray,
    starts: np.ndarray,
    paths: np.ndarray,
    frontier: Frontier,
    slot: np.ndarray,
    is_known: np.ndarray,
    out: np.ndarray,
) -> None:
    """Leave each link out in turn. For each path, `out` counts how often it finds that
    link, its new predictions, and the links for which it makes any."""
    nodes, mass, size, _, _ = frontier
    for q in range(len(entries)):
        step, wanted = links[1][entries[q]], links[2][entries[q]]
        nodes[0, 0], mass[0, 0], size[0] = starts[q], 1, 1
        _mark(links, starts[q], step, is_known, True)
        is_known[wanted] = False
        for rule in range(len(paths)):
            d, n_new = _follow(links, paths, rule, entries[q], frontier, slot), 0
            for f in range(size[d]):
                n_new += not is_known[nodes[d, f]]
                out[rule, 0] += nodes[d, f] == wanted
            out[rule, 1] += n_new
            out[rule, 2] += n_new > 0
        _mark(links, starts[q], step, is_known, False)


@kernel
def apply_rules(
    links: Links,
    start: int,
    step: int,
    paths: np.ndarray,
    weights: np.ndarray,
    frontier: Frontier,
    slot: np.ndarray,
    is_known: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the first eight columns of `out`, which has a row for each node."""
    nodes, mass, size, _, _ = frontier
    nodes[0, 0], mass[0, 0], size[0] = start, 1, 1
    _mark(links, start, step, is_known, True)
    for rule in range(len(paths)):
        d, total = _follow(links, paths, rule, -1, frontier, slot), 1e-30
        for f in range(size[d]):
            total += mass[d, f] * (not is_known[nodes[d, f]])
        confidence, hit_rate = weights[rule, 0], weights[rule, 1]
        for f in range(size[d]):
            row, share = out[nodes[d, f]], hit_rate * min(mass[d, f] / total, 1)
            row[2] = max(row[2], min(row[1], confidence))
            row[1] = max(row[1], min(row[0], confidence))
            row[0] = max(row[0], confidence)
            row[3] += confidence
            row[4] += 1
            row[5] = max(row[5], share)
            row[6] += share * hit_rate
            if d <= 2:
                row[7] = max(row[7], confidence)
    _mark(links, start, step, is_known, False)


@kernel
def add_votes(
    links: Links,
    start: int,
    step: int,
    peers: np.ndarray,
    overlap: np.ndarray,
    slot: np.ndarray,
    out: np.ndarray,
) -> None:
    """Nodes that share typed links with `start` vote for the ends of their own `step`:
    with the cube of their cosine in column 8, and the largest cosine in column 9."""
    indptr, steps, end, strength = links
    n = n_read = 0
    for at in range(indptr[start], indptr[start + 1]):
        low, high = _span(links, end[at], steps[at] ^ 1)
        if (
            high - low > _MAX_FAN_OUT * (1 + 2 * (n_read < _MAX_READ))
            or n_read > 3 * _MAX_READ
        ):
            continue
        n_read, rarity = n_read + high - low, strength[at] / np.log(1.0 + high - low)
        for back in range(low, high):
            if not slot[end[back]]:
                peers[n], overlap[n] = end[back], 0
                slot[end[back]] = n = n + 1
            overlap[slot[end[back]] - 1] += rarity
    for p in range(n):
        slot[peers[p]], (low, high) = 0, _span(links, peers[p], step)
        if peers[p] == start or high - low > _MAX_FAN_OUT:
            continue
        degrees = (indptr[start + 1] - indptr[start]) * (
            indptr[peers[p] + 1] - indptr[peers[p]]
        )
        cosine = overlap[p] / np.sqrt(degrees)
        for at in range(low, high):
            out[end[at], 8] += cosine**3 * strength[at]
            out[end[at], 9] = max(out[end[at], 9], cosine)


@kernel
def add_walk(
    links: Links, start: int, nodes: np.ndarray, slot: np.ndarray, out: np.ndarray
) -> None:
    """Columns 10 to 13: where a walk that ignores the relations is after 1 to 4 steps.

    It goes on from a node only if each of its links gets a share worth the reading.
    """
    indptr, _, end, strength = links
    nodes[0], slot[start], n = start, 1, 1
    for d in range(4):
        for f in range(n):
            low, high = indptr[nodes[f]], indptr[nodes[f] + 1]
            share = (out[nodes[f], 9 + d] if d else 1.0) / max(high - low, 1)
            if d and share * _MAX_READ < 1:
                continue
            for at in range(low, high):
                out[end[at], 10 + d] += share * strength[at]
                if not slot[end[at]]:
                    nodes[n], slot[end[at]] = end[at], 1
                    n += 1
    for f in range(n):
        slot[nodes[f]] = 0
