"""The top twenty of every model, beside the baselines."""

from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from _common import (
    SMALL_GRAPHS,
    TEN_GRAPHS,
    Row,
    Run,
    auc,
    load_edges,
    load_features,
    main,
    make_model,
    ranking_split,
    show,
)
from peers._peak import peak_gigabytes
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from sklearn_sips.metrics import ndcg_at_k, recall_at_k
from sklearn_sips.model_selection import with_non_links

# PageRank walks the whole graph for each node, which only small graphs allow.
_QUICK_BASELINES = "popularity", "resource_allocation", "knn"
_BASELINES = *_QUICK_BASELINES, "pagerank"
_SPECTRAL = [f"{name}, spectral, K=128" for name in ("IPS", "SIPS", "IPDS")]
_AUTO = [f"{name}, auto, K={k}" for k in (32, 128) for name in ("IPS", "SIPS", "IPDS")]
_SMALL_K = [
    f"{name}, graph_network, K={k}" for k in (4, 8) for name in ("IPS", "SIPS", "IPDS")
]
_PREDICTORS = "LinkPredictor", "LinkPredictor, drop"


def _rank(data: Path, seed: int, label: str, name: str) -> Row:
    train, test = ranking_split(data, name, seed)
    start = process_time()
    model = make_model(label, name, seed).fit(train)
    row = {
        "model": label,
        "graph": name,
        "seed": seed,
        "seconds": process_time() - start,
    }
    if name in SMALL_GRAPHS:
        row["AUC"] = auc(
            model,
            *with_non_links(
                test, exclude=train, graph_type="undirected", random_state=seed
            ),
        )
    # Unlike a scorer, these count a link with an unknown end as a miss.
    metrics = {"ndcg@20": ndcg_at_k, "recall@20": recall_at_k}
    return row | {name: f(model, test, k=20) for name, f in metrics.items()}


def ten_graphs(run: Run) -> None:
    labels = run.labels(
        *_BASELINES,
        *_SMALL_K,
        *_AUTO,
        "SIPS, table, K=32",
        "SIPS, spectral, K=32",
        *_SPECTRAL,
        *_PREDICTORS,
    )
    table = pd.DataFrame(run.rows(_rank, 5, labels, TEN_GRAPHS))
    show(
        "A tenth of the links hidden",
        table.drop(columns="seed").to_dict("records"),
        ["model", "graph"],
        3,
    )
    means = table.drop(columns="graph").groupby(["model", "seed"], sort=False).mean()
    show(
        "Means over the graphs; the AUC over eight",
        means.droplevel("seed").reset_index().to_dict("records"),
        "model",
    )


def larger_graphs(run: Run) -> None:
    names = "blogcatalog", "wiki_vote", "lastfm", "citeulike"
    rows = run.rows(_rank, 5, run.labels(_SPECTRAL[-1]), names)
    rows += run.rows(
        _rank, 1, run.labels(*_QUICK_BASELINES, "SIPS", _PREDICTORS[0]), names
    )
    show(
        "Top twenty",
        pd.DataFrame(rows).drop(columns="seed").to_dict("records"),
        ["graph", "model"],
        3,
    )


def gowalla(run: Run) -> None:
    labels = run.labels(
        *_QUICK_BASELINES, "SIPS", "IPDS, spectral, K=256", *_PREDICTORS
    )
    show(
        "The published split, all users",
        run.rows(_rank, 1, labels, ["gowalla"]),
        ["graph", "model"],
    )
    print(
        f"This process held at most {peak_gigabytes():.1f} GB; see that with --jobs 1."
    )


def _hard(data: Path, seed: int, label: str, name: str) -> Row:
    train, test = (
        load_edges(data, f"{name}/hard/{seed}", p) for p in ("train", "test")
    )
    rivals = np.load(data / f"graphs/{name}/hard/{seed}/non_links.npz")["test"]
    options = {} if label.islower() else {"node_features": load_features(data, name)}
    model = make_model(label, name, seed, **options).fit(train)
    own = model.similarity(test)[:, None]
    others = model.similarity(rivals.reshape(-1, 2)).reshape(len(own), -1)
    rank = 1 + ((others > own).sum(axis=1) + (others >= own).sum(axis=1)) / 2
    return {"model": label, "graph": name, "MRR": np.mean(1 / rank)}


def hard_non_links(run: Run) -> None:
    labels = run.labels(
        "adamic_adar",
        "SIPS",
        "SIPS, spectral, K=256",
        "IPDS, spectral, K=256",
        *_PREDICTORS,
    )
    show(
        "With features",
        run.rows(_hard, 5, labels, ["cora", "citeseer"]),
        ["graph", "model"],
        3,
    )


def _classify(data: Path, seed: int, label: str) -> Row:
    model = make_model(label, "blogcatalog", seed).fit(load_edges(data, "blogcatalog"))
    table = load_edges(data, "blogcatalog", "labels")
    y = pd.crosstab(table["node"], table["label"]).to_numpy() > 0
    # Without the shift, which is the last column.
    x = model.embedding_[:, :-1]
    x = normalize(x - x.mean(axis=0))
    train = np.random.default_rng(seed).permutation(len(y)) < len(y) / 2
    classifier = OneVsRestClassifier(LogisticRegression(solver="liblinear")).fit(
        x[train], y[train]
    )
    place = (-classifier.decision_function(x[~train])).argsort(axis=1).argsort(axis=1)
    # Each node is given as many labels as it has, so precision is recall, and F1.
    given = place < y[~train].sum(axis=1, keepdims=True)
    return {"model": label, "micro-F1": y[~train][given].mean()}


def node_labels(run: Run) -> None:
    show(
        "blogcatalog, half of the nodes labelled",
        run.rows(_classify, 5, run.labels("SIPS", _SPECTRAL[1])),
        "model",
    )


if __name__ == "__main__":
    main(__doc__, ten_graphs, larger_graphs, gowalla, hard_non_links, node_labels)
