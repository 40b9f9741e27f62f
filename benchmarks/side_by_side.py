"""Time to reach the same AUC, and peak memory, beside other libraries, on one thread.

Each library tries its settings on a split of its own. The fastest to the target, or
else the most accurate, is then timed on other splits and seeds.
"""

import json
import sys

import numpy as np
from _common import Row, Run, held_out_links, load_edges, load_features, main, show
from _peers import ask_peer

from sklearn_sips.datasets import load_wordnet

_LIMIT_SECONDS = 40
_TUNING_SEED = 100


def _settings(library: str, name: str) -> list[dict]:
    if library == "sklearn_sips":
        fixed, rate = (
            {"alpha": 0} if name == "wordnet" else {},
            0.03 if name == "cora" else 0.3,
        )
        faster = [
            {"batch_size": size, "learning_rate_init": rate} for size in (1024, 2048)
        ]
        return [{**fixed, **setting} for setting in [{}, *faster]]
    return {
        "pykeen": [
            {"loop": "LCWA", "lr": 0.1, "batch_size": 256},
            {"loop": "LCWA", "lr": 0.03, "batch_size": 128},
            {"loop": "SLCWA", "lr": 0.05, "batch_size": 4096},
        ],
        "gae": [
            {"lr": 0.01, "width": 32},
            {"lr": 0.03, "width": 32},
            {"lr": 0.01, "width": 64},
        ],
        "poincare": [{"lr": 0.1, "batch_size": 50}, {"lr": 0.5, "batch_size": 50}],
        "node2vec": [
            {"walk_length": 40, "window_size": 5},
            {"walk_length": 20, "window_size": 1},
        ],
    }[library]


def _arrays(run: Run, name: str, seed: int) -> dict[str, np.ndarray]:
    if name == "wordnet":
        return {
            "train": np.unique(load_wordnet().edges, return_inverse=True)[1].reshape(
                -1, 2
            )
        }
    train, X, y = held_out_links(load_edges(run.data, name), 0.1, seed)
    arrays = {"train": train.to_numpy(), "pairs": X.to_numpy(), "labels": y}
    if (table := load_features(run.data, name)) is not None:
        arrays["features"] = table.toarray().astype(np.float32)
    return arrays


def _race(run: Run, name: str, k: int, target: float) -> None:
    def attempt(library: str, setting: dict, seed: int, limit: float) -> Row:
        arrays = _arrays(run, name, seed)
        n_nodes = 1 + max(
            int(arrays[a].max()) for a in ("train", "pairs") if a in arrays
        )
        job = {"library": library, "setting": setting, "seed": seed, "limit": limit}
        job |= {"n_nodes": n_nodes, "k": k, "target": target}
        python = sys.executable if library == "sklearn_sips" else None
        result = ask_peer("race", python, job=json.dumps(job), **arrays)
        return {"library": library, "setting": setting, **result}

    rows = []
    for library in ("sklearn_sips", "pykeen", "gae", "poincare", "node2vec"):
        tried, limit = [], _LIMIT_SECONDS
        for setting in _settings(library, name):
            tried.append(attempt(library, setting, _TUNING_SEED, limit))
            limit = min(limit, 1.5 * (tried[-1]["seconds"] or limit))
        best = min(tried, key=lambda row: (row["seconds"] or np.inf, -row["AUC"]))
        seeds = range(run.splits or 3) if best["seconds"] else ()
        timed = [attempt(library, best["setting"], s, _LIMIT_SECONDS) for s in seeds]
        rows += [
            {
                **row,
                "setting": str(list(row["setting"].values())),
                "seconds": np.nan if row["seconds"] is None else row["seconds"],
                "reached": row["seconds"] is not None,
            }
            for row in timed or [best]
        ]
    show(f"{name}, K={k}: to AUC {target}", rows, ["library", "setting"])


def wordnet(run: Run) -> None:
    _race(run, "wordnet", 10, 0.999)


def blogcatalog(run: Run) -> None:
    _race(run, "blogcatalog", 32, 0.95)


def cora(run: Run) -> None:
    _race(run, "cora", 32, 0.91)


if __name__ == "__main__":
    main(__doc__, wordnet, blogcatalog, cora)
