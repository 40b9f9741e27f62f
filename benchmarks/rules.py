"""The cost of exclusions, the metrics of lists, and the intervals of ``compare``."""

from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from _common import Row, Run, main, make_model, ranking_split, show
from _peers import ask_peer

from sklearn_sips import BaselinePredictor, IPDSEmbedding
from sklearn_sips.metrics import suggestion_report
from sklearn_sips.model_selection import compare

_ENDS = ["source", "target"]
_N_EXCLUDED = 1_000_000


def _exclusions(data: Path, seed: int, name: str, label: str) -> Row:
    train = ranking_split(data, name, seed)[0]
    model = make_model(label, name, seed).fit(train)
    rng, users = np.random.default_rng(seed), model.nodes_
    ends = (rng.choice(ids, _N_EXCLUDED) for ids in (users, model.target_nodes_))
    random = pd.DataFrame(dict(zip(_ENDS, ends, strict=True)))
    # As when nothing may be sent twice. This call also fills the model's caches.
    best = model.recommend(k=-(-_N_EXCLUDED // len(users)))[_ENDS]

    def seconds(nodes: Any, exclude: Any) -> float:
        start = process_time()
        model.recommend(nodes, exclude=exclude)
        return process_time() - start

    calls = (None, None), (None, random), (None, best), (users[:1], random)
    times = np.min([[seconds(*call) for call in calls] for _ in range(2)], axis=0)
    return {
        "model": label,
        "seconds": times[0],
        "random": times[1] / times[0],
        "best": times[2] / times[0],
        "one user, seconds": times[3],
    }


def exclusions(run: Run) -> None:
    labels = "resource_allocation", "IPDS, spectral, K=128", "LinkPredictor, drop"
    rows = run.rows(_exclusions, 3, ["citeulike"], run.labels(*labels))
    title = "Ten for each user: the time with a million excluded pairs, as a multiple"
    show(title, rows, "model", 2)


def _report(data: Path, seed: int, name: str) -> list[Row]:
    train, test = ranking_split(data, name, seed)
    test = test[test["source"].isin(train["source"])]
    rng = np.random.default_rng(seed)
    lists = make_model("knn", name, seed).fit(train).recommend(k=20)
    # Some users get a short list, and some none.
    length = pd.Series(rng.integers(30, size=lists["source"].max() + 1))
    lists = lists[lists["rank"] <= lists["source"].map(length)]
    theirs = ask_peer(
        "rectools_metrics",
        lists=lists[[*_ENDS, "rank"]].to_numpy(),
        train=train[_ENDS].to_numpy(),
        test=test[_ENDS].to_numpy(),
        k=10,
    )
    ours = suggestion_report(lists, test, 10, train, graph_type="bipartite")
    return [
        {"graph": name, "metric": m, "here": ours[m], "RecTools": value}
        for m, value in theirs.items()
    ]


def report(run: Run) -> None:
    rows = run.rows(_report, 3, ["lastfm", "citeulike"])
    show("suggestion_report and RecTools, on the same lists", rows, ["graph", "metric"])
    gap = max(abs(row["here"] - row["RecTools"]) for row in rows)
    print(f"The largest difference is {gap:.1e}.")


def _simulate(graph_type: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A degree-corrected block model's links, and each pair's probability."""
    rng, n = np.random.default_rng(seed), 400
    block = np.arange(n) // 20
    out, into = rng.lognormal(sigma=0.5, size=(2, n))
    p = np.outer(out, out if graph_type == "undirected" else into)
    p *= np.where(block[:, None] == block, 0.3, 0.01)
    if graph_type != "bipartite":
        np.fill_diagonal(p, 0)
    p = np.triu(p) if graph_type == "undirected" else p
    return np.argwhere(rng.random((n, n)) < p), p


def _intervals(data: Path, seed: int, case: str) -> list[Row]:
    graph_type, _, variant = case.partition(", ")
    model = BaselinePredictor("knn", graph_type=graph_type)
    if variant == "IPDS":
        model = IPDSEmbedding(16, encoder="spectral", graph_type=graph_type)
        model.set_params(random_state=seed)
    cv: Any = 3 if variant == "three folds" else None
    edges, p = _simulate(graph_type, 0 if variant == "one training graph" else seed)
    if variant == "one training graph":
        p[tuple(edges.T)] = 0
        test = np.argwhere(np.random.default_rng([1, seed]).random(p.shape) < p / 8)
        cv = [np.split(np.arange(len(edges) + len(test)), [len(edges)])]
        edges = np.vstack([edges, test])
    baselines = "popularity", "resource_allocation"
    table = compare({"model": model}, edges, cv, baselines=baselines)
    return table.reset_index().assign(case=case, best=table.index[0]).to_dict("records")


def _coverage(table: pd.DataFrame) -> Row:
    """The truth is a model's mean score over all the graphs."""
    truth = table.groupby("model")["score"].mean()
    score = table["model"].map(truth)
    gap = score - table["best"].map(truth)
    has_gap = gap.between(table["difference_low"], table["difference_high"])
    covers = score.between(table["low"], table["high"]).groupby(table["model"]).mean()
    return {
        "graphs": len(table) // len(truth),
        "score": covers.mean(),
        "lowest model": covers.min(),
        "highest model": covers.max(),
        "difference": has_gap[table["model"] != table["best"]].mean(),
    }


def intervals(run: Run) -> None:
    cases = "undirected", "directed", "bipartite", "bipartite, one training graph"
    rows = run.rows(_intervals, 400, run.labels(*cases))
    slower = run.labels("undirected, three folds", "bipartite, IPDS")
    rows += run.rows(_intervals, 150, slower)
    found = [
        {"case": case, **_coverage(table)}
        for case, table in pd.DataFrame(rows).groupby("case", sort=False)
    ]
    show("The share of 95% intervals that hold the truth", found, "case", 3)


if __name__ == "__main__":
    main(__doc__, exclusions, report, intervals)
