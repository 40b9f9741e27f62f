"""SIPSEmbedding with node features: untuned, in a search, and when they are noise."""

import warnings
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from _common import (
    Row,
    Run,
    load_edges,
    load_features,
    main,
    make_model,
    ranking_split,
    show,
)
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearn_sips.metrics import link_scorer, ndcg_at_k
from sklearn_sips.model_selection import EdgeShuffleSplit

CITATIONS = "cora", "citeseer", "cora_ml"
GRID = {"n_components": [32, 128], "hidden_layer_sizes": [32, 128]}
NDCG = partial(ndcg_at_k, k=20)


def _features(data: Path, name: str) -> dict[str, Any]:
    if (path := data / "graphs" / name / "item_features.npz").exists():
        return {"target_features": sparse.csr_array(sparse.load_npz(path))}
    return {"node_features": load_features(data, name)}


def _untuned(data: Path, seed: int, name: str, with_noise: bool) -> Row:
    train, test = ranking_split(data, name, seed)
    kinds = {"none": {}, "features": _features(data, name)}
    if with_noise:
        shape = load_edges(data, name).to_numpy().max() + 1, 50
        kinds["noise"] = {
            "node_features": np.random.default_rng(seed).normal(size=shape)
        }
    row: Row = {"graph": name}
    for kind, features in kinds.items():
        start = process_time()
        with warnings.catch_warnings(action="ignore"):
            model = make_model("SIPS", name, seed, **features).fit(train)
        row |= {f"{kind} seconds": process_time() - start, kind: NDCG(model, test)}
    return row


def citations(run: Run) -> None:
    show("NDCG@20", run.rows(_untuned, 3, CITATIONS, [True]), "graph", 3)


def other_graphs(run: Run) -> None:
    names = run.labels("texas", "dblp_can", "coauthor_cs", "citeulike")
    show("NDCG@20", run.rows(_untuned, 3, names, [False]), "graph", 3)


def _search(data: Path, seed: int, name: str) -> Row:
    train, test = ranking_split(data, name, seed)
    model, start = (
        make_model("SIPS", name, seed, **_features(data, name)),
        process_time(),
    )
    # One search gives the winner by either score.
    scoring = {
        "ndcg": link_scorer("ndcg@20"),
        "score": lambda fitted, X: fitted.score(X),
    }
    cv = EdgeShuffleSplit(1, random_state=seed)
    found = GridSearchCV(model, GRID, scoring=scoring, refit="ndcg", cv=cv).fit(train)
    seconds, results = process_time() - start, found.cv_results_
    by_score = results["params"][results["mean_test_score"].argmax()]
    other = (
        found
        if by_score == found.best_params_
        else clone(model).set_params(**by_score).fit(train)
    )
    return {
        "graph": name,
        "by NDCG": NDCG(found, test),
        "by score": NDCG(other, test),
        "seconds": seconds,
    }


def search(run: Run) -> None:
    show("The winner's NDCG@20", run.rows(_search, 3, CITATIONS), "graph", 3)


if __name__ == "__main__":
    main(__doc__, citations, other_graphs, search)
