"""What a user of scikit-learn writes by habit: Pipelines, searches, times, updates."""

from copy import deepcopy
from functools import cache
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from _common import (
    LOGS,
    TEN_GRAPHS,
    Row,
    Run,
    held_out_links,
    load_edges,
    load_features,
    load_log,
    main,
    make_model,
    ranking_split,
    show,
)
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split

from sklearn_sips.metrics import ndcg_at_k, suggestion_report
from sklearn_sips.model_selection import (
    EdgeKFold,
    EdgeTimeSplit,
    LeaveLinksOut,
    with_non_links,
)

_ENDS = ["source", "target"]
_GRID = {"n_components": [8, 32], "hidden_layer_sizes": [16, 64]}
_LOG_CASES = [
    *(f"{name}, undirected" for name in LOGS),
    *(f"{name}, directed" for name in LOGS[:-1]),
]


def _pipeline(data: Path, seed: int, name: str) -> list[Row]:
    pairs = with_non_links(
        load_edges(data, name)[_ENDS], graph_type="undirected", random_state=seed
    )
    X, X_test, y, y_test = train_test_split(*pairs, random_state=seed)
    model = make_model("SIPS", name, seed)
    clone(model).fit(X, y)  # It imports torch.
    marks = [process_time()]
    # The embedding alone calibrates itself when it is first asked.
    found = {"alone": model.fit(X, y).predict_proba(X_test)[:, 1]}
    marks.append(process_time())
    # As a Pipeline does, but once for both classifiers.
    columns = model.fit_transform(X, y)
    marks.append(process_time())
    model.fit(X, y)
    _, crossed, plain = np.diff([*marks, process_time()])
    for label, classifier in (
        ("logistic", LogisticRegression(max_iter=1000)),
        ("trees", HistGradientBoostingClassifier(random_state=seed)),
    ):
        classifier.fit(columns, y)
        found[label] = classifier.predict_proba(model.transform(X_test))[:, 1]
    return [
        {
            "graph": name,
            "then": label,
            "recall": recall_score(y_test, p > 0.5),
            "log-loss": log_loss(y_test, p),
            "AUC": roc_auc_score(y_test, p),
            "fits": 1 if label == "alone" else crossed / plain,
        }
        for label, p in found.items()
    ]


def pipelines(run: Run) -> None:
    rows = run.rows(_pipeline, 3, run.labels("cora", "usair", "yeast"))
    show("A classifier after the default embedding", rows, ["graph", "then"], 3)


def _search(data: Path, seed: int, case: str) -> Row:
    name, _, with_features = case.partition(", ")
    model = make_model("SIPS", name, seed)
    if with_features:
        model.set_params(node_features=load_features(data, name))
    edges = load_edges(data, name, "train" if name == "lastfm" else "edges")[_ENDS]
    train, X, y = held_out_links(edges, 0.1, seed, model.graph_type)
    listings = {"sorted": train.sort_values(_ENDS)}
    if model.graph_type == "undirected":
        turned = train.set_axis(_ENDS[::-1], axis=1)
        listings["both ways"] = pd.concat([listings["sorted"], turned])

    @cache
    def tested(**params: int) -> float:
        best = clone(model).set_params(**params).fit(train)
        return roc_auc_score(y, best.decision_function(X))

    def auc(links: pd.DataFrame, cv: EdgeKFold | None) -> float:
        search = GridSearchCV(model, _GRID, cv=cv, refit=False, error_score="raise")
        return tested(**search.fit(links).best_params_)

    ours = auc(train, EdgeKFold())
    found = {label: auc(links, None) - ours for label, links in listings.items()}
    return {"graph": case, "EdgeKFold": ours} | found


def searches(run: Run) -> None:
    rows = run.rows(_search, 1, run.labels(*TEN_GRAPHS, "lastfm", "cora, features"))
    show("Test AUC of a search's choice; the default cv's gain on it", rows, "graph", 3)


def _bursts(seed: int) -> pd.DataFrame:
    """2,000 users each rate up to 40 of 500 items, in one to three sittings."""
    rng = np.random.default_rng(seed)
    liking = rng.normal(size=(2000, 6)) @ rng.normal(size=(6, 500))
    liking += 1.5 * rng.normal(size=500) + rng.gumbel(size=liking.shape)
    parts = []
    for user, ranked in enumerate(np.argsort(-liking)):
        items = rng.permutation(ranked[: rng.integers(8, 41)])
        sittings = rng.uniform(0, 365 * 86400, rng.integers(1, 4))
        seconds = rng.choice(sittings, len(items)) + rng.uniform(0, 900, len(items))
        parts.append(pd.DataFrame({"source": user, "target": items, "time": seconds}))
    return pd.concat(parts, ignore_index=True)


def _with_and_without_times(data: Path, seed: int, case: str) -> list[Row]:
    name, graph_type = case.split(", ")
    log, rows = _bursts(seed) if name == "bursts" else load_log(data, name), []
    model = make_model("LinkPredictor", name, seed).set_params(graph_type=graph_type)
    for label, splitter in (
        ("period", EdgeTimeSplit(1, test_size=0.1, graph_type=graph_type)),
        ("last event", LeaveLinksOut(latest=True, graph_type=graph_type)),
    ):
        train, test = (log.iloc[at] for at in next(splitter.split(log)))
        timed, untimed = (
            ndcg_at_k(model.fit(links), test[_ENDS]) for links in (train, train[_ENDS])
        )
        found = {"times": timed, "none": untimed, "gain": timed - untimed}
        rows.append({"log": case, "held out": label} | found)
    return rows


def times(run: Run) -> None:
    cases = run.labels(*_LOG_CASES, "bursts, bipartite")
    rows = run.rows(_with_and_without_times, 3, cases)
    show("LinkPredictor's NDCG@10", rows, ["log", "held out"], 3)


def _likeliest(data: Path, seed: int, case: str, label: str) -> Row:
    name, graph_type = case.split(", ")
    log = load_log(data, name)
    splitter = EdgeTimeSplit(1, test_size=0.1, graph_type=graph_type)
    train, test = (log.iloc[at] for at in next(splitter.split(log)))
    model = make_model(label, name, seed).set_params(graph_type=graph_type).fit(train)
    top = model.top_links(200, probability=True)
    later = set(zip(test["source"], test["target"], strict=True))
    if graph_type == "undirected":
        later |= {pair[::-1] for pair in later}
    hits = [pair in later for pair in zip(top["source"], top["target"], strict=True)]
    found = {"claimed": top["probability"].mean(), "true": np.mean(hits)}
    return {"log": case, "model": label} | found


def probabilities(run: Run) -> None:
    rows = run.rows(_likeliest, 3, run.labels(*_LOG_CASES), ["LinkPredictor", "SIPS"])
    show("The 200 likeliest links of the next tenth", rows, ["log", "model"], 2)


def _updated(data: Path, seed: int, name: str, how: str) -> Row:
    if name == "cora":
        links = load_edges(data, name)[_ENDS]
    else:
        links, test = (part[_ENDS] for part in ranking_split(data, name, seed))
    old, new = train_test_split(links, test_size=0.02, random_state=seed)
    before = make_model("SIPS", name, seed, warm_start=True).fit(old)
    after = deepcopy(before)
    if how == "partial_fit":
        after.partial_fit(new)
    else:
        after.fit(links)
    if name == "cora":
        labels = load_edges(data, name, "labels").set_index("node")["label"]
        known, asked = train_test_split(before.nodes_, random_state=seed)
        stored = LogisticRegression(max_iter=1000)
        stored.fit(before.embed(known), labels[known])
        scores = [stored.score(m.embed(asked), labels[asked]) for m in (before, after)]
    else:
        users, items, index = before.nodes_, before.target_nodes_, before.key_vectors()
        known = links[links["source"].isin(users) & links["target"].isin(items)]
        had = users.searchsorted(known["source"]), items.searchsorted(known["target"])
        scores = []
        for model in (before, after):
            products = model.query_vectors(users) @ index.T
            products[had] = -np.inf
            best = items[np.argsort(-products)[:, :10]].ravel()
            lists = pd.DataFrame({"source": users.repeat(10), "target": best})
            lists["rank"] = np.tile(np.arange(1, 11), len(users))
            report = suggestion_report(lists, test, graph_type="bipartite")
            scores.append(report["ndcg@10"])
    found = {"before": scores[0], "after": scores[1], "kept": scores[1] / scores[0]}
    return {"graph": name, "update": how} | found


def updates(run: Run) -> None:
    names = run.labels("cora", "lastfm")
    rows = run.rows(_updated, 3, names, ["partial_fit", "warm_start"])
    title = "A stored classifier's accuracy, and a stored index's NDCG@10"
    show(title, rows, ["graph", "update"], 3)


if __name__ == "__main__":
    main(__doc__, pipelines, searches, times, probabilities, updates)
