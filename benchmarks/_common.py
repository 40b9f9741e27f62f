"""What the benchmark scripts share: the data folder, the protocols and the tables."""

import argparse
import platform
import resource
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_sips.model_selection import (
    EdgeShuffleSplit,
    NodeShuffleSplit,
    with_non_links,
)

SMALL_GRAPHS = ("usair", "ns", "pb", "yeast", "celegans", "power", "router", "ecoli")


def parser(doc: str, n_splits: int) -> argparse.ArgumentParser:
    """The arguments of every script."""
    arguments = argparse.ArgumentParser(description=doc)
    arguments.add_argument(
        "data", type=Path, help="the folder with graphs/ and tables/"
    )
    arguments.add_argument(
        "--splits", type=int, default=n_splits, help="seeds 0, 1, ..."
    )
    arguments.add_argument("--jobs", type=int, default=2, help="fits run side by side")
    return arguments


def load_edges(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / "graphs" / name / "edges.tsv.gz", sep="\t")


def load_features(data: Path, name: str) -> sparse.csr_array | None:
    path = data / "graphs" / name / "features.npz"
    return sparse.csr_array(sparse.load_npz(path)) if path.exists() else None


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


def show(
    title: str, rows: list[dict[str, Any]], by: str | list[str], digits: int = 4
) -> None:
    """Print the mean and standard deviation of each column, for each group."""

    def summary(values: pd.Series) -> str:
        places = 1 if str(values.name).endswith("seconds") else digits
        spread = f" ± {values.std():.{places}f}" if values.count() > 1 else ""
        return f"{values.mean():.{places}f}{spread}" if values.count() else ""

    table = pd.DataFrame(rows).groupby(by, sort=False).agg(summary)
    print(f"\n{title}\n{table.to_string()}", flush=True)


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    unit = 1 if platform.system() == "Darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
