"""Suggestions as tables: for many nodes, and the best of a whole graph."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.parallel import delayed
from tqdm import tqdm

from .._memory import chunks
from .._parallel import run_tasks
from .._sharing import SharedArgument
from ..graph import NodeIndex, pair_keys
from ._model import LinkModel, model_of
from ._new_data import NO_NEW_DATA
from ._request import ROLES, Request, Scored, best_rows

# The suggestions of one task. It does not depend on n_jobs, so neither does a result.
_ROWS_PER_TASK = 40_000
_FIRST_DEPTH = 10


@dataclass(frozen=True)
class Job:
    """The `k` best for each node of the `request`, among its candidates and
    `new_candidates`.

    Candidates that are the graph's own nodes are searched fastest, so the new ones are
    kept apart. If it `adjusts`, each row also gets an ``adjusted_score``, which is
    comparable between nodes.
    """

    request: Request
    new_candidates: NDArray[Any]
    k: int
    adjusts: bool = False

    def parts(self) -> Iterator["Job"]:
        nodes = self.request.nodes
        for chunk in chunks(len(nodes), max(1, _ROWS_PER_TASK // max(self.k, 20))):
            yield replace(self, request=replace(self.request, nodes=nodes[chunk]))

    def run(self, model: LinkModel) -> pd.DataFrame:
        request, n_own = self.request, len(self.request.candidates)
        node, place, h = self._search(model, request)
        ids = request.candidates.ids[place]
        if len(self.new_candidates):
            more = self._search(
                model, replace(request, candidates=NodeIndex(self.new_candidates))
            )
            node, place, h = (
                np.r_[node, more[0]],
                np.r_[place, more[1] + n_own],
                np.r_[h, more[2]],
            )
            ids = np.concatenate([ids, self.new_candidates[more[1]]])
        rows, rank = best_rows((node, place, h), self.k)
        source, target = request.oriented((request.nodes[node[rows]], ids[rows]))
        table = pd.DataFrame(
            {"source": source, "target": target, "score": h[rows], "rank": rank}
        )
        if self.adjusts:
            table["adjusted_score"] = model.adjusted_score(request, node[rows], h[rows])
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


def _serve(
    estimator: SharedArgument, new: SharedArgument, job: Job, whole_side: bool
) -> pd.DataFrame:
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
            light: dict[str, Any] = {"new": NO_NEW_DATA}
            if whole_side:
                light["candidates"] = NodeIndex(job.new_candidates[:0])
            shared = SharedArgument.of(estimator), SharedArgument.of(job.request.new)
            tasks = (
                delayed(_serve)(
                    *shared,
                    replace(p, request=replace(p.request, **light)),
                    whole_side,
                )
                for p in parts[1:]
            )
            tables += run_tasks(tasks, n_jobs, bar, prefer="threads")
    return pd.concat(tables, ignore_index=True)


def best_links(model: LinkModel, job: Job, verbose: bool) -> pd.DataFrame:
    """The `job.k` best pairs of all, by the adjusted score, or else by h."""
    by, graph = "adjusted_score" if job.adjusts else "score", model.graph
    best: list[pd.DataFrame] = []
    sides = [
        nodes.extended(ids)
        for nodes, ids in zip(
            graph.nodes, (job.request.nodes, job.new_candidates), strict=True
        )
    ]

    def merged(tables: list[pd.DataFrame]) -> pd.DataFrame:
        table = pd.concat(tables, ignore_index=True)
        ends = [
            nodes.find(table[end].to_numpy())
            for nodes, end in zip(sides, ROLES, strict=True)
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
        floor = best[0][by].iloc[-1] if len(best[0]) == job.k else -np.inf
        again = found["source"][
            (found["rank"] == depth) & (found[by] >= floor)
        ].to_numpy()
        if depth < job.k and len(again):
            for deeper in replace(
                job, request=replace(job.request, nodes=again)
            ).parts():
                best = [merged([*best, deeper.run(model)])]
    return best[0].assign(rank=np.arange(len(best[0])) + 1).reset_index(drop=True)
