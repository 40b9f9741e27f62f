"""The accuracy of an untuned SIPSEmbedding on each kind of graph."""

from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from _common import (
    SMALL_GRAPHS,
    Row,
    Run,
    auc,
    held_out_links,
    held_out_nodes,
    load_edges,
    load_features,
    main,
    show,
)
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score

from sklearn_sips import SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.metrics import mean_node_auc


def _reconstruct(data: Path, seed: int, alpha: str | float) -> Row:
    edges = load_wordnet().edges
    start = process_time()
    model = SIPSEmbedding(10, alpha=alpha, random_state=seed).fit(edges)
    seconds = process_time() - start
    return {"alpha": alpha, "AUC": mean_node_auc(model, edges), "seconds": seconds}


def reconstruction(run: Run) -> None:
    rows = run.rows(_reconstruct, 5, ["auto", 0])
    show("WordNet animals, K=10: mean per-node AUC", rows, "alpha", digits=5)


def _small(data: Path, seed: int, name: str) -> Row:
    train, X, y = held_out_links(load_edges(data, name), 0.1, seed)
    start = process_time()
    found = auc(SIPSEmbedding(random_state=seed).fit(train), X, y)
    return {"graph": name, "AUC": found, "seconds": process_time() - start}


def small_graphs(run: Run) -> None:
    rows = run.rows(_small, 10, SMALL_GRAPHS)
    show("10% of the links held out", rows, "graph")
    print(f"mean AUC {np.mean([row['AUC'] for row in rows]):.4f}")


def _with_features(data: Path, seed: int, name: str, hidden: str) -> Row:
    edges, table = load_edges(data, name), load_features(data, name)
    if hidden == "links":
        train, X, y = held_out_links(edges, 0.15, seed)
    else:
        train, X, y = held_out_nodes(edges, 0.1, seed)
    start = process_time()
    found = auc(SIPSEmbedding(node_features=table, random_state=seed).fit(train), X, y)
    seconds = process_time() - start
    rows, (source, target) = TfidfTransformer().fit_transform(table), X.to_numpy().T
    cosine = np.ravel(rows[source].multiply(rows[target]).sum(axis=1))
    return {
        "graph": name,
        "AUC": found,
        "TF-IDF cosine": roc_auc_score(y, cosine),
        "seconds": seconds,
    }


def features(run: Run) -> None:
    rows = run.rows(_with_features, 5, ["cora", "citeseer"], ["links"])
    show("With features, 15% of the links held out", rows, "graph")


def unseen_nodes(run: Run) -> None:
    rows = run.rows(_with_features, 5, ["cora", "citeseer", "dblp_can"], ["nodes"])
    show("With features, 10% of the nodes hidden", rows, "graph")


def _direction(data: Path, seed: int) -> Row:
    edges = load_edges(data, "wiki_vote")
    train, X, y = held_out_links(edges, 0.1, seed, "directed")
    model = SIPSEmbedding(
        graph_type="directed", handle_unknown="ignore", random_state=seed
    ).fit(train)
    links = X[y == 1].to_numpy()
    both_ways = pd.MultiIndex.from_arrays(links.T[::-1]).isin(
        pd.MultiIndex.from_frame(edges)
    )
    links = links[~both_ways]
    margin = model.similarity(links) - model.similarity(links[:, ::-1])
    return {
        "graph": "wiki_vote",
        "AUC": auc(model, X, y),
        "above its reverse": np.mean((np.sign(margin) + 1) / 2),
    }


def directed(run: Run) -> None:
    show("Held-out one-way links", run.rows(_direction, 5), "graph")


def _bipartite(data: Path, seed: int) -> Row:
    edges = load_edges(data, "marvel_bipartite")
    train, X, y = held_out_links(edges, 0.1, seed, "bipartite")
    model = SIPSEmbedding(graph_type="bipartite", random_state=seed).fit(train)
    left, right = (X[c].map(train[c].value_counts()).fillna(0) for c in X.columns)
    return {
        "graph": "marvel_bipartite",
        "AUC": auc(model, X, y),
        "degree product": roc_auc_score(y, left * right),
    }


def bipartite(run: Run) -> None:
    show("10% of the links held out", run.rows(_bipartite, 5), "graph")


def _rates(data: Path, seed: int, alpha: str | float) -> Row:
    rng = np.random.default_rng(seed)
    y, u = rng.normal(0, 0.7, (400, 2)), rng.normal(-0.5, 0.4, 400)
    i, j = np.triu_indices(400, 1)
    rate = np.exp((y[i] * y[j]).sum(axis=1) + u[i] + u[j])
    count = rng.poisson(rate)
    model = SIPSEmbedding(3, loss="poisson", alpha=alpha, random_state=seed)
    h = model.fit(np.c_[i, j, count][count > 0]).similarity(np.c_[i, j])
    return {
        "alpha": alpha,
        "correlation of log rates": np.corrcoef(h, np.log(rate))[0, 1],
        "median relative error": np.median(np.abs(np.exp(h) / rate - 1)),
        "total / true total": np.exp(h).sum() / rate.sum(),
    }


def poisson(run: Run) -> None:
    show("Simulated counts, 400 nodes", run.rows(_rates, 5, ["auto", 0]), "alpha")


if __name__ == "__main__":
    main(
        __doc__,
        reconstruction,
        small_graphs,
        features,
        unseen_nodes,
        directed,
        bipartite,
        poisson,
    )
