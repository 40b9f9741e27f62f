"""The paths of typed links that join a pair, as evidence for it."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from ..graph import EdgeList, Graph, NodeIndex, Steps
from ..utils._typing import Rows

Path = tuple[int, ...]
# Paths of three steps lead through at most this many neighbours, the least linked ones,
# and at most this many of the paths between two nodes are compared.
_MAX_NEIGHBORS, _MAX_PATHS = 300, 2000


def typed_paths(
    graph: Graph,
    pairs: EdgeList,
    k: int,
    banned: NodeIndex,
    confidence: Callable[[int], dict[Path, float] | None],
) -> pd.DataFrame:
    """Each pair's `k` best paths of up to three steps, through no `banned` id.

    `confidence` gives a relation's rules. Without it, a path weighs one over the
    product of the degrees of the nodes between its ends.
    """
    steps, names = graph.steps, graph.relations.ids.tolist()
    table = graph.numbered(pairs)
    ends, relations = table.ends, table.relations
    ids = graph.sources.ids.tolist() * graph.bipartite + graph.targets.ids.tolist()
    rules = {r: confidence(r) for r in set(relations.tolist())}
    hidden = set(banned.ids.tolist())
    rows: list[tuple[object, ...]] = []
    for i, relation, j in zip(ends[0], relations.tolist(), ends[1], strict=True):
        found = []
        for path, nodes in _paths(steps, i, j + steps.shift) if min(i, j) >= 0 else ():
            allocation = 1 / steps.degree[list(nodes)].prod(dtype=float)
            own = rules[relation]
            weight = allocation if own is None else own.get(path, 0.0)
            if path != (2 * relation,) and hidden.isdisjoint(ids[n] for n in nodes):
                found.append((weight, allocation, path, nodes))
        for weight, _, path, nodes in sorted(found, reverse=True)[:k]:
            between = tuple(ids[node] for node in nodes)
            text = " > ".join(f"{'~' * (s % 2)}{names[s // 2]}" for s in path)
            link = ids[i], ids[j + steps.shift], names[relation]
            rows.append((*link, between[0] if between else None, weight, text, between))
    columns = "source", "target", "relation", "via", "weight", "path", "nodes"
    return pd.DataFrame(rows, columns=columns).assign(
        via=pd.Series([row[3] for row in rows], dtype=object)
    )


def _paths(steps: Steps, i: int, j: int) -> Iterator[tuple[Path, Path]]:
    """The steps of paths from `i` to `j`, and the nodes between."""

    def entries(node: int) -> Rows:
        return np.arange(steps.indptr[node], steps.indptr[node + 1])

    arrivals: dict[int, list[int]] = {}
    for node, step in zip(
        steps.end[entries(j)].tolist(), steps.step[entries(j)].tolist(), strict=True
    ):
        arrivals.setdefault(node, []).append(step ^ 1)
    yield from (((last,), ()) for last in arrivals.pop(i, ()))
    arrivals.pop(j, None)
    first = entries(i)[~np.isin(steps.end[entries(i)], [i, j])]
    first = first[np.argsort(steps.degree[steps.end[first]], kind="stable")]
    around = list(
        zip(steps.step[first].tolist(), steps.end[first].tolist(), strict=True)
    )
    for step, a in around:
        yield from (((step, last), (a,)) for last in arrivals.get(a, ()))
    near, n_found = np.fromiter(arrivals, int), 0
    for step, a in around[:_MAX_NEIGHBORS]:
        second = entries(a)[np.isin(steps.end[entries(a)], near)]
        for middle, b in zip(
            steps.step[second].tolist(), steps.end[second].tolist(), strict=True
        ):
            if b != a:
                yield from (((step, middle, last), (a, b)) for last in arrivals[b])
        if (n_found := n_found + len(second)) > _MAX_PATHS:
            return
