"""What the benchmark scripts share: the data folder, the protocols and the tables."""

import argparse
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.metrics import roc_auc_score

import sklearn_sips
from sklearn_sips.model_selection import (
    EdgeShuffleSplit,
    NodeShuffleSplit,
    with_non_links,
)

SMALL_GRAPHS = ("usair", "ns", "pb", "yeast", "celegans", "power", "router", "ecoli")
TEN_GRAPHS = (*SMALL_GRAPHS, "cora", "ca_grqc")
LOGS = "uci", "enron", "email_eu", "bitcoin_otc", "bitcoin_alpha", "dblp_can"
GRAPH_TYPES = {"wiki_vote": "directed"} | dict.fromkeys(
    ("lastfm", "citeulike", "gowalla"), "bipartite"
)

Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """What the command line asked for."""

    data: Path
    splits: int | None
    jobs: int
    only: str = ""

    def labels(self, *labels: str) -> list[str]:
        return [label for label in labels if re.search(self.only, label)]

    def rows(
        self, measure: Callable[..., Any], n_splits: int, *cases: Iterable[Any]
    ) -> list[Row]:
        """Call ``measure(data, seed, *case)``, which gives a row or a list of rows."""
        results = Parallel(self.jobs)(
            delayed(measure)(self.data, seed, *case)
            for case in product(*cases)
            for seed in range(self.splits or n_splits)
        )
        return [row for r in results for row in (r if isinstance(r, list) else [r])]


def main(doc: str | None, *tasks: Callable[[Run], None]) -> None:
    """Run the tasks named on the command line, or all of them."""
    by_name = {task.__name__: task for task in tasks}
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("data", type=Path, help="the folder with graphs/ and tables/")
    parser.add_argument("tasks", nargs="*", help=f"any of: {', '.join(by_name)}")
    parser.add_argument("--splits", type=int, help="use the seeds 0 to SPLITS - 1")
    parser.add_argument("--jobs", type=int, default=2, help="fits run side by side")
    parser.add_argument("--only", default="", help="a pattern for the models' labels")
    options = parser.parse_args()
    if unknown := set(options.tasks) - set(by_name):
        parser.error(f"there is no task {unknown.pop()!r}")
    for name in options.tasks or by_name:
        by_name[name](Run(options.data, options.splits, options.jobs, options.only))


def load_edges(data: Path, name: str, part: str = "edges") -> pd.DataFrame:
    return pd.read_csv(
        data / "graphs" / name / f"{part}.tsv.gz", sep="\t", keep_default_na=False
    )


def load_log(data: Path, name: str) -> pd.DataFrame:
    if name in ("uci", "enron"):
        parts = "train", "valid", "test"
        return pd.concat(load_edges(data, name, part) for part in parts)
    has_own_file = name in ("dblp_can", "bitcoin_alpha")
    log = load_edges(data, name, "edge_times" if has_own_file else "edges")
    return log.rename(columns={"year": "time"})[["source", "target", "time"]]


def load_features(data: Path, name: str) -> sparse.csr_array | None:
    path = data / "graphs" / name / "features.npz"
    return sparse.csr_array(sparse.load_npz(path)) if path.exists() else None


def ranking_split(
    data: Path, name: str, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The published split if there is one, and else a tenth of the links at random."""
    if (data / "graphs" / name / "train.tsv.gz").exists():
        train, test = (load_edges(data, name, part) for part in ("train", "test"))
        return train[["source", "target"]], test[["source", "target"]]
    edges = load_edges(data, name)
    split = EdgeShuffleSplit(graph_type=GRAPH_TYPES.get(name), random_state=seed)
    train, test = next(split.split(edges))
    return edges.iloc[train], edges.iloc[test]


def make_model(label: str, name: str, seed: int, **params: Any) -> Any:
    """The model that a table's label stands for, such as "IPDS, spectral, K=128"."""
    common = {
        "graph_type": GRAPH_TYPES.get(name, "undirected"),
        "handle_unknown": "ignore",
    }
    kind, *options = label.split(", ")
    if kind.islower():
        return sklearn_sips.BaselinePredictor(kind, **common, **params)
    if kind == "LinkPredictor":
        return sklearn_sips.LinkPredictor(
            *options, random_state=seed, **common, **params
        )
    if options:
        params |= {"encoder": options[0], "n_components": int(options[1][2:])}
    return getattr(sklearn_sips, f"{kind}Embedding")(
        random_state=seed, **common, **params
    )


def held_out_links(
    edges: pd.DataFrame,
    test_size: float,
    seed: int,
    graph_type: str = "undirected",
    strategy: str = "uniform",
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Training links, and the test links with as many non-links."""
    train, test = next(
        EdgeShuffleSplit(test_size=test_size, random_state=seed).split(edges)
    )
    X, y = with_non_links(
        edges.iloc[test],
        exclude=edges.iloc[train],
        strategy=strategy,
        graph_type=graph_type,
        random_state=seed,
    )
    return edges.iloc[train], X, y


def held_out_nodes(
    edges: pd.DataFrame, test_size: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Training links, and the links and uniform non-links that touch hidden nodes."""
    X, y = with_non_links(edges, graph_type="undirected", random_state=seed)
    train, test = next(
        NodeShuffleSplit(test_size=test_size, random_state=seed).split(X, y)
    )
    return X.iloc[train[y[train] == 1]], X.iloc[test], y[test]


def auc(model: Any, X: pd.DataFrame, y: np.ndarray) -> float:
    """Over all pairs, as published. ``score`` leaves out those with an unknown end."""
    return float(roc_auc_score(y, model.decision_function(X)))


def show(title: str, rows: list[Row], by: str | list[str], digits: int = 4) -> None:
    """Print the mean and standard deviation of each column, for each group."""

    def summary(values: pd.Series) -> str:
        places = 2 if str(values.name).endswith("seconds") else digits
        spread = f" ± {values.std():.{places}f}" if values.count() > 1 else ""
        return f"{values.mean():.{places}f}{spread}" if values.count() else ""

    table = pd.DataFrame(rows).groupby(by, sort=False).agg(summary)
    print(f"\n{title}\n{table.to_string()}", flush=True)


def in_new_process(function: Callable[..., Row], *args: Any) -> Row:
    """Call `function` where no earlier work has raised the peak memory."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def child_seconds() -> float:
    """The CPU time of all the child processes that have ended."""
    times = os.times()
    return times.children_user + times.children_system


def generated(n_nodes: int, n_edges: int) -> np.ndarray:
    """Communities of 200 that hold 80% of the links, and heavy-tailed degrees."""
    rng = np.random.default_rng(0)
    mass = np.r_[0, np.cumsum(1 + rng.pareto(2.5, n_nodes))]
    # In the order of the sources, the searches below stay in the processor's cache.
    counts = rng.multinomial(n_edges, np.diff(mass) / mass[-1])
    source = np.repeat(np.arange(n_nodes), counts)
    inside, first = rng.random(n_edges) < 0.8, source // 200 * 200
    low, high = mass[first * inside], mass[np.where(inside, first + 200, n_nodes)]
    target = mass.searchsorted(rng.uniform(low, high)) - 1
    ids = rng.permutation(n_nodes)
    return np.column_stack([ids[source], ids[target]])[rng.permutation(n_edges)]
