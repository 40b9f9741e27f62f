"""Graph features for tables: labels on links and on nodes."""

import resource
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from _common import (
    Row,
    Run,
    generated,
    in_new_process,
    load_edges,
    load_features,
    main,
    show,
)
from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder

from sklearn_sips import EdgeTransformer, NodeTransformer

_LINKS = {
    "bitcoin_alpha_signs": ("directed", "roc_auc"),
    "house_votes": ("bipartite", "balanced_accuracy"),
    "douban": ("bipartite", "neg_root_mean_squared_error"),
}


def _scored(
    steps: tuple[BaseEstimator, ...],
    X: pd.DataFrame,
    y: pd.Series,
    part: pd.Series,
    metric: str,
) -> Row:
    start, train, test = process_time(), part == "train", part == "test"
    with warnings.catch_warnings(action="ignore"):
        model = make_pipeline(*steps).fit(X[train], y[train])
    score = abs(get_scorer(metric)(model, X[test], y[test]))
    return {"score": score, "seconds": process_time() - start}


def _links(data: Path, seed: int, name: str, columns: str) -> Row:
    table = pd.read_csv(data / "labelled" / name / "edges.csv.gz")
    (graph_type, metric), is_rating = _LINKS[name], name == "douban"
    first = EdgeTransformer(graph_type=graph_type, random_state=seed)
    if columns == "TargetEncoder":
        first = TargetEncoder(target_type="continuous")
    last = (
        HistGradientBoostingRegressor if is_rating else HistGradientBoostingClassifier
    )
    steps, X = (first, last(random_state=seed)), table[["source", "target"]]
    row = _scored(steps, X, table.iloc[:, 2], table["split_0"], metric)
    return {"data": name, "columns": columns, **row}


def links(run: Run) -> None:
    rows = run.rows(_links, 3, _LINKS, ["EdgeTransformer", "TargetEncoder"])
    show("Labelled links", rows, ["data", "columns"])


def _nodes(data: Path, seed: int, name: str, columns: str) -> Row:
    if name == "tolokers":
        folder = data / "labelled" / name
        edges = pd.read_csv(folder / "edges.csv.gz")
        table = pd.read_csv(folder / "nodes.csv.gz")
        features, part = table.iloc[:, 1:8], table[f"split_{seed}"]
        own = pd.get_dummies(features).to_numpy(float)
        last, metric = HistGradientBoostingClassifier(random_state=seed), "roc_auc"
    else:
        edges, features = load_edges(data, name), load_features(data, name)
        table, own = load_edges(data, name, "labels"), features.toarray()
        last, metric = LogisticRegressionCV(), "accuracy"
        if name == "texas":
            train = train_test_split(table.index, train_size=0.6, random_state=seed)[0]
            part = pd.Series(np.where(table.index.isin(train), "train", "test"))
        else:
            split = pd.read_csv(data / "labelled/planetoid" / f"{name}_split.csv.gz")
            part = table["node"].map(split.set_index("node")["split_0"])
    first = NodeTransformer(edges=edges, node_features=features, random_state=seed)
    if columns == "own features":
        first = FunctionTransformer(lambda X: own[X["node"]])
    row = _scored((first, last), table[["node"]], table["label"], part, metric)
    return {"data": name, "columns": columns, **row}


def nodes(run: Run) -> None:
    columns = "NodeTransformer", "own features"
    rows = run.rows(_nodes, 3, ["cora", "citeseer"], columns)
    rows += run.rows(_nodes, 10, ["tolokers", "texas"], columns)
    show("Labelled nodes", rows, ["data", "columns"])


def _timed(n_links: int) -> Row:
    X = generated(n_links // 10, n_links)
    y, start = np.random.default_rng(0).integers(2, size=n_links), process_time()
    EdgeTransformer().fit_transform(X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return {"links": n_links, "seconds": process_time() - start, "GB": peak}


def growth(run: Run) -> None:
    rows = [in_new_process(_timed, n) for n in (100_000, 1_000_000)]
    show("EdgeTransformer.fit_transform, with a binary label", rows, "links", 2)


if __name__ == "__main__":
    main(__doc__, links, nodes, growth)
