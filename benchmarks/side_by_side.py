"""Time to reach the same AUC, and peak memory, beside other libraries, on one thread.

Each library tries its settings on a split of its own. The fastest to the highest target
that any reaches is then timed on other splits and seeds. If none reaches one, the most
accurate is reported as it is.
"""

import json
import sys

import numpy as np
from _common import Row, Run, held_out_links, load_edges, load_features, main, show
from _peers import ask_peer

from sklearn_sips.datasets import load_wordnet

_LIBRARIES = "sklearn_sips", "pykeen", "gae", "poincare", "node2vec"
_LIMIT_SECONDS = 40
_TUNING_SEED = 100


def _settings(library: str, name: str) -> list[dict]:
    if library == "sklearn_sips" and name == "cora":
        faster = {"batch_size": 2048, "learning_rate_init": 0.03}
        return [{}, faster, {**faster, "hidden_layer_sizes": []}]
    if library == "sklearn_sips":
        fixed = {"alpha": 0} if name == "wordnet" else {}
        faster = [{"batch_size": n, "learning_rate_init": 0.3} for n in (1024, 2048)]
        return [{**fixed, **setting} for setting in [{}, *faster]]
    return {
        "pykeen": [
            {"loop": "LCWA", "lr": 0.1, "batch_size": 256},
            {"loop": "LCWA", "lr": 0.03, "batch_size": 128},
            {"loop": "SLCWA", "lr": 0.05, "batch_size": 4096},
        ],
        "gae": [
            {"lr": 0.01, "width": 64, "depth": 2},
            {"lr": 0.01, "width": 64, "depth": 1},
            {"lr": 0.03, "width": 128, "depth": 2},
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


def _race(run: Run, name: str, k: int, targets: list[float]) -> None:
    def attempt(library: str, setting: dict, seed: int, limit: float) -> Row:
        arrays = _arrays(run, name, seed)
        n_nodes = 1 + max(
            int(arrays[a].max()) for a in ("train", "pairs") if a in arrays
        )
        job = {"library": library, "setting": setting, "seed": seed, "limit": limit}
        job |= {"n_nodes": n_nodes, "k": k, "targets": targets}
        python = sys.executable if library == "sklearn_sips" else None
        result = ask_peer("race", python, job=json.dumps(job), **arrays)
        return {"library": library, "setting": setting, **result}

    rows = []
    for library in _LIBRARIES:
        tried, limit = [], _LIMIT_SECONDS
        for setting in _settings(library, name):
            tried.append(attempt(library, setting, _TUNING_SEED, limit))
            if len(seconds := tried[-1]["seconds"]) == len(targets):
                limit = min(limit, 1.5 * seconds[-1])
        best = min(
            tried, key=lambda r: (-len(r["seconds"]), r["seconds"][-1:], -r["AUC"])
        )
        seeds = range(run.splits or 3) if best["seconds"] else ()
        timed = [attempt(library, best["setting"], s, _LIMIT_SECONDS) for s in seeds]
        for row in timed or [best]:
            seconds = row.pop("seconds")
            row |= {f"{t}: seconds": s for t, s in zip(targets, seconds, strict=False)}
            row |= {
                "setting": str(list(row["setting"].values())),
                "targets": len(seconds),
            }
            rows.append(row)
    show(f"{name}, K={k}", rows, ["library", "setting"])


def wordnet(run: Run) -> None:
    _race(run, "wordnet", 10, [0.99, 0.995, 0.999])


def blogcatalog(run: Run) -> None:
    _race(run, "blogcatalog", 32, [0.9, 0.93, 0.95])


def cora(run: Run) -> None:
    _race(run, "cora", 32, [0.85, 0.89, 0.91])


if __name__ == "__main__":
    main(__doc__, wordnet, blogcatalog, cora)
