"""The compiled loops over a graph's sparse rows.

They allocate nothing, and check no bounds: their callers do. They share one file
because numba renews a function's cache only when its own file changes. Node b's three
running sums are ``sums[3 b : 3 b + 3]``, or just ``sums[b]`` where one will do. A
touched node's first sum is positive.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import float32, int64, uint64

from ._compiling import helper, kernel
from ._rows import N_NEAR, RowTable, Scratch

# Added to a sum to keep it positive, without changing it.
_TINY = 1e-300
# A sorted row is searched, not scanned, once it is this many times the longer one.
_SEARCH_RATIO = 16
_ONE, _TWO, _THREE, _FOUR = map(uint64, (1, 2, 3, 4))
# The columns of `Scratch.near`: a node's values in four rows, and terms made of them.
_WEIGHT, _VOTE, _ALLOCATION, _VISITS = range(4)
_SHARP, _IS_LINKED, _ADAMIC_ADAR, _SHARE, _WEIGHTED, _OVERLAP = range(4, N_NEAR)


@helper
def _find(columns: np.ndarray, low: Any, stop: Any, column: Any) -> Any:
    """The position of `column` in a sorted row, or `stop`."""
    high = stop
    while low < high:
        middle = (low + high) >> _ONE
        if columns[middle] < column:
            low = middle + _ONE
        else:
            high = middle
    return low if low < stop and columns[low] == column else stop


@helper
def _cutoff(values: np.ndarray, n: int, k: int, spare: np.ndarray) -> float:
    """The (k + 1)-th largest of `n` values, or 0, by quickselect without branches."""
    source = values
    while n > k:
        a, b, c = source[0], source[n // 2], source[n - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        above = equal = 0
        for i in range(uint64(n)):
            above += source[i] > pivot
            equal += source[i] == pivot
        if above <= k < above + equal:
            return pivot
        sign, m = 1.0 if k < above else -1.0, uint64(0)
        for i in range(uint64(n)):
            spare[m] = value = source[i]
            m += uint64(sign * (value - pivot) > 0)
        if k >= above:
            k -= above + equal
        source, n = spare, int64(m)
    return 0.0


@helper
def _keep_largest(work: Scratch, n: int, k: int, out: RowTable, row: int) -> None:
    """Write the `n` keys whose found values exceed the (k + 1)-th largest."""
    keys, found, at = work.keys, work.found, out.start[row]
    cutoff = _cutoff(found, n, k, work.spare)
    for i in range(uint64(n)):
        if found[i] > cutoff:
            out.columns[at], out.values[at] = keys[i], found[i]
            at += _ONE
    out.stop[row] = at


@helper
def _multiply(
    left: RowTable, row: int, factor: np.ndarray, right: RowTable, work: Scratch
) -> int:
    """sums = left[row] · diag(factor) · right. Gives the number of keys."""
    sums, keys, columns, values = work.sums, work.keys, right.columns, right.values
    n = uint64(0)
    for e in range(left.start[row], left.stop[row]):
        a = left.columns[e]
        scale = factor[a] * left.values[e]
        if scale > 0:
            for f in range(right.start[a], right.stop[a]):
                keys[n] = b = columns[f]
                n += uint64(sums[b] == 0)
                sums[b] += scale * values[f] + _TINY
    return int64(n)


@helper
def _two_steps(
    left: RowTable,
    row: int,
    graph: RowTable,
    factors: np.ndarray,
    weighted: bool,
    work: Scratch,
) -> int:
    """Over the paths row - a - b past no hub a, each b's sums of 1, of 1 / degree(a)
    and, if `weighted`, of the product of the weights over strength(a)."""
    sums, keys, columns, n = work.sums, work.keys, graph.columns, uint64(0)
    for e in range(left.start[row], left.stop[row]):
        a = left.columns[e]
        share, scale = factors[0, a], factors[1, a] * left.values[e]
        if share > 0:
            for f in range(graph.start[a], graph.stop[a]):
                keys[n] = columns[f]
                cell = _THREE * columns[f]
                n += uint64(sums[cell] == 0)
                sums[cell] += 1
                sums[cell + _ONE] += share
                if weighted:
                    sums[cell + _TWO] += scale * graph.values[f]
    return int64(n)


@kernel
def largest_products(
    left: RowTable,
    rows: np.ndarray,
    factor: np.ndarray,
    right: RowTable,
    position: np.ndarray,
    k: np.ndarray,
    work: Scratch,
    out: RowTable,
) -> None:
    """The `k` largest of each row of left · diag(factor) · right, whose columns are
    renumbered by `position`; -1 leaves one out."""
    sums, keys, found = work.sums, work.keys, work.found
    for r in range(len(rows)):
        m = uint64(0)
        for i in range(uint64(_multiply(left, rows[r], factor, right, work))):
            b = keys[i]
            keys[m], found[m], sums[b] = position[b], float32(sums[b]), 0
            m += uint64(position[b] >= 0)
        _keep_largest(work, int64(m), k[r], out, r)


@kernel
def add_products(
    left: RowTable,
    rows: np.ndarray,
    factor: np.ndarray,
    right: RowTable,
    twice: bool,
    work: Scratch,
    out: np.ndarray,
) -> None:
    """out += left[rows] · S, or left[rows] · S · S, with S = diag(factor) · right."""
    for r in range(len(rows)):
        for i in range(_multiply(left, rows[r], factor, right, work)):
            b = work.keys[i]
            value, work.sums[b] = work.sums[b], 0
            if twice:
                value *= factor[b]
                for f in range(right.start[b], right.stop[b]):
                    out[r, right.columns[f]] += value * right.values[f]
            else:
                out[r, b] += value


@kernel
def inner_products(
    left: RowTable,
    i: np.ndarray,
    right: RowTable,
    j: np.ndarray,
    order: np.ndarray,
    factor: np.ndarray,
    is_sorted: bool,
    work: Scratch,
    out: np.ndarray,
) -> None:
    """⟨left[i] · diag(factor), right[j]⟩, in an `order` that keeps equal i together.

    An empty `factor` is all ones. `is_sorted` says if the rows of `right` are.
    """
    sums, columns, first = work.sums, right.columns, 0
    while first < len(order):
        row = i[order[first]]
        start, stop = left.start[row], left.stop[row]
        for e in range(start, stop):
            a = left.columns[e]
            sums[a] = left.values[e] * (factor[a] if len(factor) else 1.0)
        while first < len(order) and i[order[first]] == row:
            pair, total = order[first], 0.0
            low, high = right.start[j[pair]], right.stop[j[pair]]
            if is_sorted and high - low > _SEARCH_RATIO * (stop - start):
                for e in range(start, stop):
                    f = _find(columns, low, high, left.columns[e])
                    if f < high:
                        total += sums[columns[f]] * right.values[f]
            else:
                for f in range(low, high):
                    total += sums[columns[f]] * right.values[f]
            out[pair] = total
            first += 1
        for e in range(start, stop):
            sums[left.columns[e]] = 0


@kernel
def three_step_products(
    left: RowTable,
    i: np.ndarray,
    graph: RowTable,
    right: RowTable,
    j: np.ndarray,
    order: np.ndarray,
    factors: np.ndarray,
    work: Scratch,
    out: np.ndarray,
) -> None:
    """⟨left[i] · diag(factors[0]) · graph · diag(factors[1]), right[j]⟩."""
    sums, keys, columns, first = work.sums, work.keys, right.columns, 0
    while first < len(order):
        row = i[order[first]]
        n = _multiply(left, row, factors[0], graph, work)
        while first < len(order) and i[order[first]] == row:
            pair, total = order[first], 0.0
            low, high = right.start[j[pair]], right.stop[j[pair]]
            search = high - low > _SEARCH_RATIO * n
            for t in range(uint64(n) if search else high - low):
                f = _find(columns, low, high, keys[t]) if search else low + t
                if f < high:
                    b = columns[f]
                    total += sums[b] * factors[1, b] * right.values[f]
            out[pair] = total
            first += 1
        for t in range(uint64(n)):
            sums[keys[t]] = 0


@kernel
def triangles(
    links: RowTable,
    rows: np.ndarray,
    graph: RowTable,
    work: Scratch,
    out: np.ndarray,
) -> None:
    """The walks row - a - b - row: two for each triangle."""
    slot, columns = work.slot, graph.columns
    for r in range(len(rows)):
        start, stop, total = links.start[rows[r]], links.stop[rows[r]], 0
        for e in range(start, stop):
            slot[links.columns[e]] = 1
        for e in range(start, stop):
            a = links.columns[e]
            low, high = graph.start[a], graph.stop[a]
            if high - low > _SEARCH_RATIO * (stop - start):
                for f in range(start, stop):
                    total += _find(columns, low, high, links.columns[f]) < high
            else:
                for f in range(low, high):
                    total += slot[columns[f]]
        for e in range(start, stop):
            slot[links.columns[e]] = 0
        out[r] = total


@kernel
def peers(
    links: RowTable,
    rows: np.ndarray,
    own: np.ndarray,
    graph: RowTable,
    factors: np.ndarray,
    inverse_roots: np.ndarray,
    k: int,
    work: Scratch,
    out: RowTable,
    allocation: np.ndarray,
    closed: np.ndarray,
) -> None:
    """Each row's `k` nearest nodes by the cosine of their links, with its square, and
    their resource allocation with the row over their degree. `closed` gets the walks of
    `triangles`, past no hub."""
    sums, keys, found = work.sums, work.keys, work.found
    for r in range(len(rows)):
        row = rows[r]
        # Unweighted. For a literal False, numba would compile the helper once more.
        n = _two_steps(links, row, graph, factors, len(rows) < 0, work)
        degree = float32(links.stop[row] - links.start[row])
        scale, itself = float32(1) / np.sqrt(max(degree, float32(1))), own[row]
        for i in range(uint64(n)):
            b = keys[i]
            cosine = float32(sums[_THREE * b]) * inverse_roots[b] * scale
            found[i] = 0 if b == itself else cosine
        _keep_largest(work, n, k, out, r)
        for e in range(out.start[r], out.stop[r]):
            b = out.columns[e]
            out.values[e] *= out.values[e]
            allocation[e] = sums[_THREE * b + _ONE] / (graph.stop[b] - graph.start[b])
        for e in range(links.start[row], links.stop[row]):
            closed[r] += sums[_THREE * links.columns[e]]
        for i in range(uint64(n)):
            sums[_THREE * keys[i]] = sums[_THREE * keys[i] + _ONE] = 0


@helper
def _push(
    graph: RowTable,
    inverse_strength: np.ndarray,
    start: int,
    damping: float,
    tol: float,
    work: Scratch,
) -> int:
    """A damped walk, which goes on from a node while its probability there is at least
    `tol` for each link. A node's sums are its visits, those that went on, and what is
    arriving in this step."""
    sums, keys, columns, mass = work.sums, work.keys, graph.columns, work.found
    frontier, arrivals = work.frontier, work.frontier[len(keys) :]
    n, n_arrivals = uint64(0), uint64(1)
    arrivals[0], sums[3 * start + 2] = start, 1.0
    while n_arrivals:
        n_moving = uint64(0)
        for i in range(n_arrivals):
            keys[n] = frontier[n_moving] = a = arrivals[i]
            cell = _THREE * a
            mass[n_moving] = here = sums[cell + _TWO]
            n += uint64(sums[cell] == 0)
            sums[cell] += here
            sums[cell + _TWO] = 0
            n_moving += uint64(here >= tol * (graph.stop[a] - graph.start[a]))
        n_arrivals = uint64(0)
        for i in range(n_moving):
            a = frontier[i]
            sums[_THREE * a + _ONE] += mass[i]
            scale = mass[i] * (damping * inverse_strength[a])
            for f in range(graph.start[a], graph.stop[a]):
                arrivals[n_arrivals] = columns[f]
                cell = _THREE * columns[f] + _TWO
                n_arrivals += uint64(sums[cell] == 0)
                sums[cell] += scale * graph.values[f] + _TINY
    return int64(n)


@kernel
def largest_visits(
    graph: RowTable,
    inverse_strength: np.ndarray,
    starts: np.ndarray,
    damping: float,
    tol: float,
    k: int,
    work: Scratch,
    out: RowTable,
) -> None:
    """Of each start's walk, the `k` largest visits over the visited node's strength."""
    sums, keys = work.sums, work.keys
    for r in range(len(starts)):
        n = _push(graph, inverse_strength, starts[r], damping, tol, work)
        for i in range(uint64(n)):
            cell = _THREE * keys[i]
            work.found[i] = sums[cell] * inverse_strength[keys[i]]
            sums[cell] = sums[cell + _ONE] = 0
        _keep_largest(work, n, k, out, r)


@kernel
def all_visits(
    graph: RowTable,
    inverse_strength: np.ndarray,
    starts: np.ndarray,
    first: int,
    damping: float,
    tol: float,
    work: Scratch,
    out: RowTable,
    residual: np.ndarray,
) -> int:
    """Each walk's visits, and those of them that did not go on. Gives the first start
    that `out` had no room for."""
    sums, keys = work.sums, work.keys
    for r in range(first, len(starts)):
        n, at = (
            _push(graph, inverse_strength, starts[r], damping, tol, work),
            out.start[r],
        )
        has_room = int64(at) + n <= len(residual)
        for i in range(uint64(n)):
            cell = _THREE * keys[i]
            if has_room:
                out.columns[at + i], out.values[at + i] = keys[i], sums[cell]
                residual[at + i] = sums[cell] - sums[cell + _ONE]
            sums[cell] = sums[cell + _ONE] = 0
        if not has_room:
            return r
        out.stop[r] = at + uint64(n)
    return len(starts)


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    """Ask the processor for the memory at `address`, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # Read, keep, data.
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *(f.type for f in flags)])
        function = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer.type], kind
        )
        builder.call(function, [pointer, *flags])

    return types.void(address), generate


@helper
def _prefetch_row(rows: RowTable, row: int) -> None:
    start = rows.start[row]
    for e in range(start, min(rows.stop[row], start + uint64(128)), uint64(16)):
        _prefetch(rows.columns.ctypes.data + _FOUR * e)
        _prefetch(rows.values.ctypes.data + _FOUR * e)


@helper
def _spread(
    left: tuple[RowTable, RowTable, RowTable, RowTable],
    u: int,
    factors: np.ndarray,
    work: Scratch,
) -> int:
    """Give the nodes in the four rows of `u` slots from 1, and count them.

    A slot's row of `near` has those four values, and then the node's terms in a pair's
    sums. Slot 0 has zeros, for all other nodes.
    """
    near, slot, n_slots = work.near, work.slot, 0
    for channel in range(4):
        rows = left[channel]
        for e in range(rows.start[u], rows.stop[u]):
            b = rows.columns[e]
            if slot[b] == 0:
                n_slots += 1
                slot[b], work.frontier[n_slots] = n_slots, b
                for c in range(4):
                    near[n_slots, c] = 0
            near[slot[b], channel] += rows.values[e]
    for s in range(uint64(1), uint64(n_slots + 1)):
        b, is_linked = work.frontier[s], near[s, _WEIGHT] > 0
        near[s, _SHARP] = float32(near[s, _VOTE] ** 2)
        near[s, _IS_LINKED] = is_linked
        near[s, _ADAMIC_ADAR] = is_linked * factors[2, b]
        near[s, _SHARE] = is_linked * factors[3, b]
        near[s, _WEIGHTED] = near[s, _WEIGHT] * factors[1, b]
        near[s, _OVERLAP] = near[s, _VISITS] * factors[4, b]
    return n_slots


@partial(helper, inline="always")
def _over_links(
    links: RowTable, v: int, n_keys: int, weighted: bool, work: Scratch
) -> tuple[float, float, float, Any]:
    """The three sums of the nodes that `v` links to, and the number of those that have
    a slot. Their entries are listed, which avoids a branch that cannot be predicted."""
    sums, slot, columns = work.sums, work.slot, links.columns
    low, high, hits = links.start[v], links.stop[v], work.frontier[len(work.keys) :]
    first = second = third = 0.0
    search, n_hits = high - low > _SEARCH_RATIO * n_keys, uint64(0)
    if not (search or weighted):  # The usual case, in the fewest steps.
        for f in range(low, high):
            first += sums[_THREE * columns[f]]
            second += sums[_THREE * columns[f] + _ONE]
            hits[n_hits] = f - low
            n_hits += uint64(slot[columns[f]] > 0)
        return first, second, third, n_hits
    for t in range(uint64(n_keys) if search else high - low):
        f = _find(columns, low, high, work.keys[t]) if search else low + t
        if f < high:
            first += sums[_THREE * columns[f]]
            second += sums[_THREE * columns[f] + _ONE]
            third += sums[_THREE * columns[f] + _TWO] * links.values[f]
            hits[n_hits] = f - low
            n_hits += uint64(slot[columns[f]] > 0)
    return first, second, third, n_hits


@partial(kernel, fastmath={"reassoc"})
def pair_sums(
    left: tuple[RowTable, RowTable, RowTable, RowTable],
    i: np.ndarray,
    right: tuple[RowTable, RowTable, RowTable, RowTable],
    j: np.ndarray,
    order: np.ndarray,
    graph: RowTable,
    factors: np.ndarray,
    weighted: bool,
    work: Scratch,
    out: np.ndarray,
) -> None:
    """The sums that `_structure.Sums` names, for pairs in an `order` that keeps equal
    i together. Each end has its weights, peers, their allocation, and its visits.

    The left end's rows and two-step paths are spread out once. Each right end then
    scans its own rows.
    """
    sums, slot, keys, near = work.sums, work.slot, work.keys, work.near
    links, similar, allocation, visits = right
    hits, first = work.frontier[len(keys) :], 0
    while first < len(order):
        u = i[order[first]]
        n = _two_steps(left[0], u, graph, factors, weighted, work)
        n_slots = _spread(left, u, factors, work)
        for s in range(1, n_slots + 1):
            keys[n] = b = work.frontier[s]
            n += sums[_THREE * b] == 0
        for t in range(uint64(n)):  # The last node between counts too.
            cell, share = _THREE * keys[t], factors[0, keys[t]]
            sums[cell] *= share > 0
            sums[cell + _ONE] *= share
            if weighted:
                sums[cell + _TWO] *= factors[1, keys[t]]

        while first < len(order) and i[order[first]] == u:
            pair = order[first]
            v, coming = j[pair], j[order[min(first + 2, len(order) - 1)]]
            _prefetch_row(links, coming)
            _prefetch_row(similar, coming)
            _prefetch_row(allocation, coming)
            _prefetch_row(visits, coming)
            found = _over_links(links, v, n, weighted, work)
            out[0, pair], out[1, pair], out[2, pair], n_hits = found
            common = adamic_adar = two_share = two_weighted = 0.0
            votes = sharp = peer_share = visited = 0.0
            for t in range(n_hits):
                f = links.start[v] + hits[t]
                s, weight = slot[links.columns[f]], links.values[f]
                votes += near[s, _VOTE]
                peer_share += near[s, _ALLOCATION]
                visited += near[s, _VISITS] * weight
                sharp += near[s, _SHARP]
                common += near[s, _IS_LINKED]
                adamic_adar += near[s, _ADAMIC_ADAR]
                two_share += near[s, _SHARE]
                two_weighted += near[s, _WEIGHTED] * weight
            out[3, pair], out[4, pair] = common, adamic_adar
            out[5, pair], out[6, pair] = two_share, two_weighted
            out[8, pair], out[9, pair] = votes, sharp
            out[10, pair], out[11, pair] = peer_share, visited

            votes = sharp = peer_share = visited = overlap = 0.0
            for f in range(similar.start[v], similar.stop[v]):
                is_linked = near[slot[similar.columns[f]], _IS_LINKED]
                votes += is_linked * similar.values[f]
                sharp += is_linked * (similar.values[f] * similar.values[f])
                peer_share += is_linked * allocation.values[f]
            for f in range(visits.start[v], visits.stop[v]):
                s = slot[visits.columns[f]]
                visited += near[s, _WEIGHT] * visits.values[f]
                overlap += near[s, _OVERLAP] * visits.values[f]
            out[7, pair], out[12, pair], out[13, pair] = overlap, votes, sharp
            out[14, pair], out[15, pair] = peer_share, visited
            first += 1

        for t in range(uint64(n)):
            cell = _THREE * keys[t]
            sums[cell] = sums[cell + _ONE] = sums[cell + _TWO] = 0
        for s in range(1, n_slots + 1):
            slot[work.frontier[s]] = 0


@helper
def _sort(keys: np.ndarray, values: np.ndarray, n: int) -> None:
    """By falling value, and then by key (Shellsort)."""
    gap = n
    while gap > 1:
        gap = max(1, gap * 5 // 16)
        for i in range(gap, n):
            key, value, at = keys[uint64(i)], values[uint64(i)], i
            while at >= gap:
                before = uint64(at - gap)
                if values[before] > value or (
                    values[before] == value and keys[before] < key
                ):
                    break
                keys[uint64(at)], values[uint64(at)] = keys[before], values[before]
                at -= gap
            keys[uint64(at)], values[uint64(at)] = key, value


@kernel
def fuse(
    lists: RowTable,
    excluded: RowTable,
    offset: int,
    k: int,
    work: Scratch,
    out: RowTable,
) -> None:
    """Each node's `k` best, in order, by the sum of 1 / (offset + rank) over its lists.

    With n nodes, the lists of node r are the rows r, r + n, and so on.
    """
    sums, slot, keys, found = work.sums, work.slot, work.keys, work.found
    n_nodes, listed = len(excluded.start), work.frontier
    for r in range(n_nodes):
        for e in range(excluded.start[r], excluded.stop[r]):
            slot[excluded.columns[e]] = 1
        n = int64(0)
        for row in range(r, len(lists.start), n_nodes):
            m = int64(0)
            for e in range(lists.start[row], lists.stop[row]):
                listed[m], found[m] = lists.columns[e], lists.values[e]
                m += slot[lists.columns[e]] == 0
            _sort(listed, found, m)
            for rank in range(m):
                keys[n] = b = listed[rank]
                n += sums[b] == 0
                sums[b] += 1 / (offset + rank)
        for i in range(n):
            # Rounded, so that the order of a sum breaks no tie.
            found[i], sums[keys[i]] = np.rint(sums[keys[i]] * 1e9), 0
        cutoff, m = _cutoff(found, n, k, work.spare), int64(0)
        for i in range(n):
            keys[m], found[m] = keys[i], found[i]
            m += found[i] >= cutoff
        _sort(keys, found, m)
        out.stop[r] = out.start[r] + uint64(min(m, k))
        for e in range(out.start[r], out.stop[r]):
            out.columns[e] = keys[e - out.start[r]]
        for e in range(excluded.start[r], excluded.stop[r]):
            slot[excluded.columns[e]] = 0
