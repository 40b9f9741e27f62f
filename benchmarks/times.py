"""Links with a time: the new links that come next, and DyGLib's protocol."""

from pathlib import Path

import numpy as np
import pandas as pd
from _common import Row, Run, load_edges, main, make_model, show
from sklearn.metrics import average_precision_score

from sklearn_sips import LinkPredictor
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.model_selection import EdgeTimeSplit

_PARTS = "train", "valid", "test"
_BATCH = 200


def _log(data: Path, name: str) -> pd.DataFrame:
    if name == "uci":
        return pd.concat(load_edges(data, name, part) for part in _PARTS)
    log = load_edges(data, name, "edge_times" if name == "dblp_can" else "edges")
    return log.rename(columns={"year": "time"})[["source", "target", "time"]]


def _next(data: Path, seed: int, label: str, name: str) -> Row:
    log = _log(data, name)
    train, test = (
        log.iloc[r]
        for r in next(
            EdgeTimeSplit(1, test_size=0.15, graph_type="undirected").split(log)
        )
    )
    kind, _, change = label.partition("; ")
    if change == "no times":
        train, test = train.drop(columns="time"), test.drop(columns="time")
    elif change == "shuffled":
        train = train.assign(
            time=np.random.default_rng(seed).permutation(train["time"])
        )
    return {
        "model": label,
        name: ndcg_at_k(make_model(kind, name, seed).fit(train), test, k=20),
    }


def new_links(run: Run) -> None:
    spectral = "IPDS, spectral, K=128"
    baselines = run.labels("recent", "resource_allocation", "pagerank", "knn")
    models = run.labels(
        spectral,
        f"{spectral}; no times",
        "LinkPredictor",
        "LinkPredictor; no times",
        "LinkPredictor; shuffled",
    )
    names = "uci", "bitcoin_otc", "email_eu", "dblp_can"
    rows = run.rows(_next, 3, models, names) + Run(run.data, 1, run.jobs).rows(
        _next, 1, baselines, names
    )
    show("The new links of the last 15%, undirected: NDCG@20", rows, "model", 3)


def _stream(data: Path, seed: int, name: str) -> Row:
    train, valid, test = (load_edges(data, name, part) for part in _PARTS)
    # It should learn to look as far ahead as it will be asked to: one batch.
    options = {
        "hidden_fraction": _BATCH / len(train),
        "n_repeats": 40,
        "n_candidates": 20,
    }
    model = LinkPredictor(
        "drop", graph_type="directed", handle_unknown="ignore", **options
    )
    later, rng = pd.concat([valid, test]), np.random.default_rng(seed)
    # And it is shown the kind of non-link that it will meet.
    others = train.assign(target=rng.choice(train["target"].unique(), len(train)))
    is_link = np.arange(2 * len(train)) < len(train)
    model.set_params(random_state=seed).fit(pd.concat([train, others]), is_link)
    targets, scores = pd.concat([train, later])["target"].unique(), []
    for start in range(len(valid), len(later), _BATCH):
        batch = later.iloc[start : start + _BATCH]
        pairs = pd.concat([batch, batch.assign(target=rng.choice(targets, len(batch)))])
        h = model.similarity(pairs, links=later.iloc[:start])
        scores.append(average_precision_score(np.arange(len(h)) < len(batch), h))
    return {"graph": name, "average precision": np.mean(scores)}


def dyglib(run: Run) -> None:
    show(
        "Batches of 200 events, each beside a random target",
        run.rows(_stream, 3, ["uci", "enron"]),
        "graph",
    )


if __name__ == "__main__":
    main(__doc__, new_links, dyglib)
