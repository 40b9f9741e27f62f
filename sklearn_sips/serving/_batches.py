"""Suggestions as tables: for many nodes, and the best of a whole graph."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.utils.parallel import delayed
from tqdm import tqdm

from ..graph import NodeIndex, pair_keys
from ..utils._parallel import run_tasks
from ..utils._sharing import SharedArgument
from ._job import Job
from ._model import LinkModel
from ._new_data import NO_NEW_DATA
from ._request import ROLES
from ._rules import NO_RULES

_FIRST_DEPTH = 10


def _serve(
    source: SharedArgument,
    new: SharedArgument,
    rules: SharedArgument,
    job: Job,
    whole_side: bool,
) -> pd.DataFrame:
    model = source.value()
    request = replace(job.request, new=new.value, rules=rules.value)
    if whole_side:
        request = replace(request, candidates=model.graph.nodes[1 - request.role])
    return replace(job, request=request).run(model)


def serve(
    source: Callable[[], LinkModel], job: Job, n_jobs: int | None, verbose: bool
) -> pd.DataFrame:
    """Run `job` in parts, on threads unless joblib is told otherwise.

    `source` gives the model, and is what other processes are sent.
    """
    model, parts, request = source(), list(job.parts()), job.request
    if len(parts) == 1 and not verbose:
        return job.run(model)
    with tqdm(total=len(parts), unit="batch", disable=not verbose) as bar:
        # The first part fills the model's caches, which threads then share.
        tables = [parts[0].run(model)]
        bar.update()
        # No task need carry what the model has, or what all of them share.
        light = replace(request, new=NO_NEW_DATA, rules=NO_RULES)
        if whole_side := request.candidates is model.graph.nodes[1 - request.role]:
            light = replace(light, candidates=NodeIndex(job.new_candidates[:0]))
        shared = list(map(SharedArgument.of, (source, request.new, request.rules)))
        jobs = (
            replace(p, request=replace(light, nodes=p.request.nodes)) for p in parts[1:]
        )
        tasks = (delayed(_serve)(*shared, part, whole_side) for part in jobs)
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
        links = pd.DataFrame({"pair": keys, "relation": table.get("relation", 0)})
        return table.iloc[order[~links.iloc[order].duplicated()][: job.k]]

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
