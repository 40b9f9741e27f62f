"""A race to the best NDCG@20 that any peer reaches, on one thread.

Every entrant tries up to three settings on validation links, under one time limit. Two
are then timed on fresh splits: its most accurate, and its quickest to get within 1% of
that or to the peers' best. These are often the same.
"""

import json
import sys

import numpy as np
import pandas as pd
from _common import GRAPH_TYPES, Row, Run, load_features, main, ranking_split, show
from _peers import ask_peer

from sklearn_sips.model_selection import EdgeShuffleSplit, with_non_links

# In the order of the arguments in peers/race.py. K is at most 256.
_OURS = {
    "sips": [()],
    "link_predictor": [()],
    "spectral_ipds": [(64,), (128,), (256,)],
    "baseline": [("resource_allocation",), ("knn",), ("pagerank",)],
}
_SETTINGS = {
    "implicit_als": [(64, 5, 60), (128, 2, 40), (256, 40, 40)],
    "cleora": [(128, 2, True), (256, 4, True), (256, 12, True)],
    "sknetwork_svd": [(64, 0.25), (128, 0.5), (256, 0.5)],
    "pykeen": [
        ("crossentropy", 64, 0.05, 4, 0.02),
        ("crossentropy", 32, 0.02, 16, 0.005),
        ("crossentropy", 64, 0.02, 4, 0.001),
    ],
    "gae": [(32, 0.01, 64, 2), (128, 0.01, 128, 1), (256, 0.005, 256, 1)],
} | _OURS
# No default was chosen with the splits from the first seed on in view.
_TUNING_SEED, _FIRST_SEED = 100, 2000


def _attempt(
    run: Run, name: str, library: str, settings: list, seed: int, limit: float
) -> dict:
    graph_type = GRAPH_TYPES.get(name, "undirected")
    train, test = ranking_split(run.data, name, seed)
    # A published split is drawn anew, with the same share of test links.
    edges, share = pd.concat([train, test]), len(test) / (len(train) + len(test))
    if seed == _TUNING_SEED:
        edges, share = train, 0.1
    split = EdgeShuffleSplit(test_size=share, graph_type=graph_type, random_state=seed)
    train, test = (edges.iloc[rows] for rows in next(split.split(edges)))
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
    python = sys.executable if library in _OURS else None
    return ask_peer("race", python, job=json.dumps(job), labels=y, **arrays)


def _best_of_peers(curves: dict[str, list[np.ndarray]]) -> float:
    peers = (own for library, own in curves.items() if library not in _OURS)
    return max(curve[:, 1].max() for own in peers for curve in own)


def _seconds_to(ndcg: float, curve: np.ndarray) -> float:
    return curve[curve[:, 1] >= ndcg, 0].min(initial=np.inf)


def _heat(
    run: Run, name: str, settings: dict[str, list], seed: int, limit: float
) -> tuple[dict[str, list[np.ndarray]], dict[str, float]]:
    """Each library's curves, with rows of seconds, NDCG and AUC; and its memory."""
    found = {
        library: _attempt(run, name, library, own, seed, limit)
        for library, own in settings.items()
    }
    curves = {key: list(map(np.array, own["curves"])) for key, own in found.items()}
    return curves, {key: own["GB"] for key, own in found.items()}


def _result(curve: np.ndarray, bar: float, seconds: float) -> Row:
    """The quickest peer came within 1% of the `bar` in these `seconds`."""
    _, ndcg, auc = curve.max(axis=0)
    return {
        "NDCG@20": ndcg,
        "AUC": auc,
        "to 99% of its best: seconds": _seconds_to(0.99 * ndcg, curve),
        "reached the peers' best": float(ndcg >= bar),
        "if so: times sooner": seconds / _seconds_to(bar, curve) or np.nan,
    }


def _race(run: Run, name: str, limit: float) -> None:
    curves, _ = _heat(run, name, _SETTINGS, _TUNING_SEED, limit)
    chosen, bar = {}, _best_of_peers(curves)
    for library, own in curves.items():
        best = np.array([curve[:, 1].max() for curve in own])
        print(name, library, "on validation links:", best.round(3), flush=True)
        goal = min(bar, 0.99 * best.max())
        quickest = np.argmin([_seconds_to(goal, curve) for curve in own])
        chosen[library] = [
            _SETTINGS[library][i] for i in sorted({quickest, best.argmax()})
        ]

    rows: list[Row] = []
    for seed in range(_FIRST_SEED, _FIRST_SEED + (run.splits or 3)):
        curves, gigabytes = _heat(run, name, chosen, seed, limit)
        bar = _best_of_peers(curves)
        peers = (c for name, own in curves.items() if name not in _OURS for c in own)
        seconds = min(_seconds_to(0.99 * bar, curve) for curve in peers)
        for library, own in curves.items():
            for setting, curve in zip(chosen[library], own, strict=True):
                row = {"library": library, "setting": str(setting)}
                row |= _result(curve, bar, seconds) | {"GB": gigabytes[library]}
                rows.append(row)
    show(f"{name}, at most {limit} s", rows, ["library", "setting"], 3)


def blogcatalog(run: Run) -> None:
    _race(run, "blogcatalog", 20)


def cora(run: Run) -> None:
    _race(run, "cora", 8)


def gowalla(run: Run) -> None:
    _race(run, "gowalla", 45)


if __name__ == "__main__":
    main(__doc__, blogcatalog, cora, gowalla)
