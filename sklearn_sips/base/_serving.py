"""Suggestions as tables: for many nodes, and the best of a whole graph."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.parallel import delayed
from tqdm import tqdm

from .._dask import Parcel
from .._memory import chunks
from .._parallel import run_tasks
from ..features import NOTHING_NEW
from ..graph import NodeIndex, Rows, pair_keys
from ._fitted import model_of
from ._model import LinkModel
from ._queries import ROLES
from ._request import Request, Scored, places

# The suggestions of one task. It does not depend on n_jobs, so neither does a result.
_ROWS_PER_TASK = 40_000
_FIRST_DEPTH = 10


@dataclass(frozen=True)
class Job:
    """The `k` best for each node of the `request`, among its candidates and `extras`.

    Candidates that are the graph's own nodes are searched fastest, so the new ones are
    kept apart. With `merit`, each row also gets a figure that is comparable between
    nodes.
    """

    request: Request
    extras: NDArray[Any]
    k: int
    merit: bool = False

    def parts(self) -> Iterator["Job"]:
        nodes = self.request.nodes
        for chunk in chunks(len(nodes), max(1, _ROWS_PER_TASK // max(self.k, 20))):
            yield replace(self, request=replace(self.request, nodes=nodes[chunk]))

    def run(self, model: LinkModel) -> pd.DataFrame:
        request, n_usual = self.request, len(self.request.candidates)
        node, place, h = self._search(model, request)
        ids = request.candidates.ids[place]
        if len(self.extras):
            more = self._search(
                model, replace(request, candidates=NodeIndex(self.extras))
            )
            node, place, h = (
                np.r_[node, more[0]],
                np.r_[place, more[1] + n_usual],
                np.r_[h, more[2]],
            )
            ids = np.concatenate([ids, self.extras[more[1]]])
        rows, rank = best_rows((node, place, h), self.k)
        source, target = request.oriented((request.nodes[node[rows]], ids[rows]))
        table = pd.DataFrame(
            {"source": source, "target": target, "score": h[rows], "rank": rank}
        )
        if self.merit:
            table["merit"] = model.merit(request, node[rows], h[rows])
        return table

    def _search(self, model: LinkModel, request: Request) -> Scored:
        graph, role, ids = model.graph, request.role, request.nodes
        is_known = (graph.nodes[role].find(ids) >= 0) | request.new.knows(role, ids)
        if is_known.all():
            return model.top(request, self.k)
        node, candidate, h = model.top(replace(request, nodes=ids[is_known]), self.k)
        # Nothing is known of the others, so they get the most linked candidates.
        rows = graph.nodes[1 - role].find(request.candidates.ids)
        degree = np.append(np.diff(graph.neighbors[1 - role].indptr), 0)[rows]
        popular = np.argsort(-degree, kind="stable")[: self.k]
        others = np.flatnonzero(~is_known)
        pairs = others.repeat(len(popular)), np.tile(popular, len(others))
        return (
            np.r_[np.flatnonzero(is_known)[node], pairs[0]],
            np.r_[candidate, pairs[1]],
            np.r_[h, model.h(request.pairs(*pairs), request.new)],
        )


def best_rows(found: Scored, k: int) -> tuple[Rows, Rows]:
    """The rows of each node's `k` best, in order, and their ranks from 1."""
    rank = places(*found) + 1
    rows = np.flatnonzero(rank <= k)
    rows = rows[np.lexsort((rank[rows], found[0][rows]))]
    return rows, rank[rows]


def _serve(estimator: Parcel, new: Parcel, job: Job, whole_side: bool) -> pd.DataFrame:
    model = model_of(estimator.value)
    job = replace(job, request=replace(job.request, new=new.value))
    if whole_side:
        side = model.graph.nodes[1 - job.request.role]
        job = replace(job, request=replace(job.request, candidates=side))
    return job.run(model)


def serve(estimator: Any, job: Job, n_jobs: int | None) -> pd.DataFrame:
    """Run `job` in parts, on threads unless joblib is told otherwise."""
    model, parts = model_of(estimator), list(job.parts())
    with tqdm(total=len(parts), unit="batch", disable=not estimator.verbose) as bar:
        # The first part fills the model's caches, which threads then share.
        tables = [parts[0].run(model)]
        bar.update()
        if len(parts) > 1:
            whole_side = (
                job.request.candidates is model.graph.nodes[1 - job.request.role]
            )
            # No task need carry what the model has, or what all of them share.
            light: dict[str, Any] = {"new": NOTHING_NEW}
            if whole_side:
                light["candidates"] = NodeIndex(job.extras[:0])
            parcels = Parcel.of(estimator), Parcel.of(job.request.new)
            tasks = (
                delayed(_serve)(
                    *parcels,
                    replace(p, request=replace(p.request, **light)),
                    whole_side,
                )
                for p in parts[1:]
            )
            tables += run_tasks(tasks, n_jobs, bar, prefer="threads")
    return pd.concat(tables, ignore_index=True)


def best_links(model: LinkModel, job: Job, verbose: bool) -> pd.DataFrame:
    """The `job.k` best pairs of all, by merit if it is asked for, and else by h."""
    by, graph = "merit" if job.merit else "score", model.graph
    best: list[pd.DataFrame] = []

    def merged(tables: list[pd.DataFrame]) -> pd.DataFrame:
        table = pd.concat(tables, ignore_index=True)
        ends = [
            nodes.find(table[end].to_numpy())
            for nodes, end in zip(graph.nodes, ROLES, strict=True)
        ]
        keys = pair_keys(ends[0], ends[1], symmetric=graph.symmetric)
        order = np.lexsort((keys, -table[by].to_numpy()))
        return table.iloc[order[~pd.Index(keys[order]).duplicated()][: job.k]]

    depth = min(job.k, _FIRST_DEPTH)
    for part in tqdm(
        list(replace(job, k=depth).parts()), unit="batch", disable=not verbose
    ):
        found = part.run(model)
        best = [merged([*best, found])]
        # A node may have more to offer if its last suggestion is among the best.
        bar = best[0][by].iloc[-1] if len(best[0]) == job.k else -np.inf
        again = found["source"][
            (found["rank"] == depth) & (found[by] >= bar)
        ].to_numpy()
        if depth < job.k and len(again):
            for deeper in replace(
                job, request=replace(job.request, nodes=again)
            ).parts():
                best = [merged([*best, deeper.run(model)])]
    return best[0].assign(rank=np.arange(len(best[0])) + 1).reset_index(drop=True)
