"""What follows a fit: new users, probabilities, the best links, and rows as samples."""

from pathlib import Path

import numpy as np
import pandas as pd
from _common import (
    GRAPH_TYPES,
    TEN_GRAPHS,
    Row,
    Run,
    main,
    make_model,
    ranking_split,
    show,
)

from sklearn_sips.model_selection import EdgeShuffleSplit

_MODELS = "SIPS", "IPDS, spectral, K=128", "LinkPredictor"
_ENDS = ["source", "target"]


def _is_in(pairs: pd.DataFrame, links: pd.DataFrame, name: str) -> np.ndarray:
    known = links[_ENDS].to_numpy()
    if name not in GRAPH_TYPES:
        known = np.vstack([known, known[:, ::-1]])
    return pd.MultiIndex.from_frame(pairs[_ENDS]).isin(
        pd.MultiIndex.from_arrays(known.T)
    )


def _ndcg(top: pd.DataFrame, test: pd.DataFrame, name: str) -> float:
    gain = (
        (_is_in(top, test, name) / np.log2(1 + top["rank"]))
        .groupby(top["source"])
        .sum()
    )
    n_hits = test["source"].value_counts()[gain.index].clip(upper=20)
    return float(np.mean(gain / np.cumsum(1 / np.log2(np.arange(2, 22)))[n_hits - 1]))


def _new_users(data: Path, seed: int, name: str, label: str) -> Row:
    train, test = ranking_split(data, name, seed)
    users = np.intersect1d(train["source"], test["source"])
    users = np.random.default_rng(seed).choice(users, len(users) // 10, replace=False)
    is_late = train["source"].isin(users)
    late = train[is_late]
    three = late.sample(frac=1, random_state=seed).groupby("source").head(3)
    frozen, refit, popular = (
        make_model(kind, name, seed).fit(links)
        for kind, links in (
            (label, train[~is_late]),
            (label, train),
            ("popularity", train[~is_late]),
        )
    )
    # With three links shown, all of a user's others are there to be found.
    others = pd.concat([test, late.drop(three.index)])
    row = {
        "refit": _ndcg(refit.recommend(users, 20), test, name),
        "links=": _ndcg(frozen.recommend(users, 20, links=late), test, name),
        "three links": _ndcg(frozen.recommend(users, 20, links=three), others, name),
        "popularity": _ndcg(popular.recommend(users, 20, links=three), others, name),
    }
    return {"graph": name, "model": label, **row, "share": row["links="] / row["refit"]}


def new_users(run: Run) -> None:
    rows = run.rows(_new_users, 3, ["lastfm", "citeulike"], run.labels(*_MODELS))
    show("A tenth of the users left out: NDCG@20", rows, ["graph", "model"], 3)


def _probability(data: Path, seed: int, name: str, label: str) -> Row:
    if name == "gowalla":  # Its published split hides a fifth.
        edges = pd.concat(ranking_split(data, name, seed))
        split = EdgeShuffleSplit(graph_type="bipartite", random_state=seed)
        train, test = (edges.iloc[rows] for rows in next(split.split(edges)))
    else:
        train, test = ranking_split(data, name, seed)
    model = make_model(label, name, seed).fit(train)
    nodes = np.random.default_rng(seed).permutation(model.nodes_)[:5000]
    top = model.recommend(nodes, probability=True)
    top["true"] = _is_in(top, test, name)
    tenths = top.groupby(
        pd.qcut(top["probability"].rank(method="first"), 10), observed=True
    )[["probability", "true"]].mean()
    gap = (tenths["probability"] - tenths["true"]).abs().max()
    return {
        "graph": name,
        "model": label,
        "largest gap": gap,
        **tenths.iloc[-1].add_prefix("top tenth: "),
    }


def probability(run: Run) -> None:
    labels = run.labels(*_MODELS)
    rows = run.rows(_probability, 10, ["yeast", "ca_grqc"], labels) + run.rows(
        _probability, 3, ["gowalla"], labels
    )
    show(
        "Ten suggestions for up to 5,000 nodes, by tenths", rows, ["graph", "model"], 3
    )


def _best(data: Path, seed: int, label: str) -> Row:
    found = {}
    for name in TEN_GRAPHS:
        train, test = ranking_split(data, name, seed)
        found[name] = _is_in(
            make_model(label, name, seed).fit(train).top_links(100), test, name
        ).mean()
    return {"model": label, "mean": np.mean(list(found.values())), **found}


def top_links(run: Run) -> None:
    labels = run.labels("adamic_adar", "resource_allocation", "knn", *_MODELS)
    show(
        "The share of the best hundred that were hidden",
        run.rows(_best, 2, labels),
        "model",
        2,
    )


if __name__ == "__main__":
    main(__doc__, new_users, probability, top_links)
