"""The experiments of Okuno, Kim and Shimodaira (2019), for all eight models.

Each model is tuned over the same four settings, with a seed of its own: at K=10,
and for WordNet's K=2 at that K, where another loss is best.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from _common import Row, Run, load_edges, load_features, main, show
from joblib import Parallel, delayed
from sklearn.model_selection import ParameterGrid

import sklearn_sips
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.metrics import link_report, mean_node_auc

_MODELS = "IPS", "SIPS", "CSIPS", "IPDS", "WIPS", "NSD", "Poincare", "Gaussian"
_LOSSES = ["logistic", "softmax"]
_TUNING_SEED = 100


def _model(name: str, **params: object) -> sklearn_sips.BaseEmbedding:
    cls = getattr(sklearn_sips, f"{name}Embedding")
    encoder = "network" if "node_features" in params else "table"
    return cls(encoder=encoder, validation_fraction=0, n_negative_samples=32, **params)


def _reconstruction(data: Path, seed: int, name: str, **params: object) -> float:
    edges = load_wordnet().edges
    model = _model(name, alpha=0, random_state=seed, **params).fit(edges)
    return mean_node_auc(model, edges)


def _unseen(data: Path, seed: int, name: str, **params: object) -> float:
    """Train on 81% of the nodes; tune on the next 9%, and test on the last 10%."""
    edges = load_edges(data, "dblp_can").to_numpy()
    table = pd.DataFrame(load_features(data, "dblp_can").toarray())
    place = np.random.default_rng(seed).permutation(len(table)) / len(table)
    if seed == _TUNING_SEED:
        table, edges = table[place < 0.9], edges[(place[edges] < 0.9).all(axis=1)]
    last = place[edges].max(axis=1)
    model = _model(name, node_features=table, node_offsets=False, max_iter=6, **params)
    model.set_params(random_state=seed).fit(edges[last < 0.81])
    scored = np.vstack([edges, edges[:, ::-1]])
    scored = scored[place[scored[:, 0]] >= (0.81 if seed == _TUNING_SEED else 0.9)]
    return mean_node_auc(model, scored, role="source")


def _row(
    measure: Callable[..., float], best: dict, data: Path, seed: int, name: str, k: int
) -> Row:
    auc = measure(data, seed, name, n_components=k, **best[name])
    return {"model": name, "setting": str(list(best[name].values())), f"K={k}": auc}


def _compare(
    run: Run,
    title: str,
    measure: Callable[..., float],
    grid: dict,
    tuned_at: int,
    sizes: list[int],
) -> None:
    settings, names = list(ParameterGrid(grid)), run.labels(*_MODELS)
    scores = Parallel(run.jobs)(
        delayed(measure)(run.data, _TUNING_SEED, name, n_components=tuned_at, **setting)
        for name in names
        for setting in settings
    )
    winners = np.reshape(scores, (len(names), -1)).argmax(axis=1)
    best = {name: settings[i] for name, i in zip(names, winners, strict=True)}
    rows = run.rows(partial(_row, measure, best), 5, names, sizes)
    show(f"{title}: mean per-node AUC", rows, ["model", "setting"])


_RATES = {"loss": _LOSSES, "learning_rate_init": [0.05, 0.2]}


def wordnet_plane(run: Run) -> None:
    _compare(run, "WordNet animals, reconstruction", _reconstruction, _RATES, 2, [2])


def wordnet_animals(run: Run) -> None:
    title = "WordNet animals, reconstruction"
    _compare(run, title, _reconstruction, _RATES, 10, [5, 10, 20])


def dblp(run: Run) -> None:
    grid = {"loss": _LOSSES, "alpha": [0, "auto"]}
    _compare(run, "dblp_can, unseen nodes", _unseen, grid, 10, [2, 5, 10, 20])


def _nouns(data: Path, seed: int) -> Row:
    edges = load_edges(data, "wordnet_noun")
    model = _model("SIPS", n_components=10, loss="softmax", alpha=0, max_iter=15)
    model.set_params(n_negative_samples=64, batch_size=16384, random_state=seed)
    start = process_time()
    model.fit(edges)
    seconds = process_time() - start
    report = link_report(model, edges, role="source")
    return {
        "model": "SIPS",
        "MAP": report["map"],
        "mean rank": report["mean_rank"],
        "seconds": seconds,
    }


def wordnet_nouns(run: Run) -> None:
    show("All WordNet nouns, K=10, reconstruction", run.rows(_nouns, 3), "model")


if __name__ == "__main__":
    main(__doc__, wordnet_plane, wordnet_animals, dblp, wordnet_nouns)
