"""A race to the best NDCG@20 that any peer reaches, on one thread.

Every library tries three settings on validation links, under one time limit. Its best
is then timed on the test links. Ours is the fastest that matches the peers' best on
validation, or else the most accurate.
"""

import json
import sys

import numpy as np
from _common import GRAPH_TYPES, Row, Run, load_features, main, ranking_split, show
from _peers import ask_peer

from sklearn_sips.model_selection import EdgeShuffleSplit, with_non_links

_OURS = "sklearn_sips"
# In the order of the arguments in peers/race.py. Each has its own K.
_SETTINGS = {
    "implicit_als": [(64, 5, 60), (256, 40, 10), (256, 40, 100)],
    "cleora": [(128, 2, True), (256, 4, True), (256, 12, True)],
    "sknetwork_svd": [(32, 0), (64, 0.25), (128, 0.5)],
    "pykeen": [
        ("LCWA", 32, 0.1, 256, 0.03),
        ("LCWA", 64, 0.3, 512, 0.01),
        ("SLCWA", 64, 0.2, 4096, 0.05),
    ],
    "gae": [(32, 0.01, 64, 2), (128, 0.01, 128, 1), (64, 0.03, 128, 2)],
    _OURS: [(64, 2), (128, 3), (256, 4)],
}
_TUNING_SEED = 100


def _attempt(
    run: Run, name: str, library: str, settings: list, seed: int, limit: float
) -> dict:
    graph_type = GRAPH_TYPES.get(name, "undirected")
    train, test = ranking_split(run.data, name, seed)
    if seed == _TUNING_SEED:
        split = EdgeShuffleSplit(graph_type=graph_type, random_state=seed)
        train, test = (train.iloc[rows] for rows in next(split.split(train)))
    X, y = with_non_links(test, exclude=train, graph_type=graph_type, random_state=seed)
    shift = (
        int(max(train["source"].max(), X["source"].max())) + 1
        if graph_type == "bipartite"
        else 0
    )
    arrays = {
        "train": train.to_numpy() + np.array([0, shift]),
        "pairs": X.to_numpy() + np.array([0, shift]),
    }
    n_nodes = 1 + max(int(a.max()) for a in arrays.values())
    if (table := load_features(run.data, name)) is not None:
        arrays["features"] = table.toarray().astype(np.float32)
    job = {"library": library, "settings": settings, "seed": seed, "limit": limit}
    job |= {"n_nodes": n_nodes, "first_target": shift}
    python = sys.executable if library == _OURS else None
    return ask_peer("race", python, job=json.dumps(job), labels=y, **arrays)


def _race(run: Run, name: str, limit: float, n_seeds: int) -> None:
    chosen, bar = {}, 0.0
    for library, settings in _SETTINGS.items():
        curves = _attempt(run, name, library, settings, _TUNING_SEED, limit)["curves"]
        best = np.array([np.max(curve, axis=0)[1] for curve in curves])
        print(name, library, "on validation links:", best.round(3), flush=True)
        is_enough = best >= (bar if library == _OURS else np.inf)
        chosen[library] = settings[
            is_enough.argmax() if is_enough.any() else best.argmax()
        ]
        bar = max(bar, best.max())

    rows: list[Row] = []
    for seed in range(run.splits or n_seeds):
        found = {
            library: _attempt(run, name, library, [setting], seed, limit)
            for library, setting in chosen.items()
        }
        curves = {
            library: np.array(result["curves"][0]) for library, result in found.items()
        }
        target = max(
            curve[:, 1].max() for library, curve in curves.items() if library != _OURS
        )
        for library, curve in curves.items():
            seconds, ndcg, auc = curve.T
            rows.append(
                {
                    "library": library,
                    "setting": str(chosen[library]),
                    "NDCG@20": ndcg.max(),
                    "AUC": auc.max(),
                    "to its best: seconds": seconds[
                        np.argmax(ndcg >= 0.99 * ndcg.max())
                    ],
                    "reached the peers' best": float(ndcg.max() >= target),
                    "GB": found[library]["GB"],
                }
            )
    show(f"{name}, at most {limit} s", rows, ["library", "setting"], 3)


def blogcatalog(run: Run) -> None:
    _race(run, "blogcatalog", 8, 2)


def cora(run: Run) -> None:
    _race(run, "cora", 5, 2)


def gowalla(run: Run) -> None:
    _race(run, "gowalla", 15, 1)


if __name__ == "__main__":
    main(__doc__, blogcatalog, cora, gowalla)
