"""One spectral fit on a Dask cluster of four worker processes, beside the local fit.

Run it on an otherwise idle machine.
"""

import logging
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer
from time import perf_counter
from typing import Any
from unittest.mock import patch

import dask.dataframe as dd
import numpy as np
import pandas as pd
from _common import (
    Row,
    Run,
    generated,
    in_new_process,
    load_features,
    main,
    make_model,
    ranking_split,
    show,
)
from distributed import Client, LocalCluster, wait
from peers._peak import peak_gigabytes

from sklearn_sips import SIPSEmbedding
from sklearn_sips.cluster._matrix import BlockMatrix
from sklearn_sips.estimators import model_of
from sklearn_sips.metrics import ndcg_at_k

_N_WORKERS, _ROWS_PER_FILE, _N_TEST = 4, 2_500_000, 100_000


@contextmanager
def _cluster() -> Iterator[Client]:
    options: Any = {"host": "127.0.0.1", "dashboard_address": None}
    options |= {"threads_per_worker": 1, "silence_logs": logging.ERROR}
    with LocalCluster(n_workers=_N_WORKERS, **options) as cluster, Client(cluster) as c:
        yield c


def _parity(data: Path, seed: int, name: str, ids: str) -> Row:
    train, test = ranking_split(data, name, seed)
    if ids != "integers":
        train, test = ("node " + part.astype(str) for part in (train, test))
        train["weight"] = np.random.default_rng(seed).lognormal(0, 1, len(train))
    features = load_features(data, name) if name == "cora" else None
    row: Row = {"graph": f"{name}, {ids}"}
    found = []
    for X in (train, dd.from_pandas(train.reset_index(drop=True), npartitions=5)):
        model = make_model("IPDS, spectral, K=64", name, seed, node_features=features)
        model.fit(X)
        found.append((ndcg_at_k(model, test, k=20), model.score(test)))
    gaps = np.abs(np.subtract(*found))
    row |= dict(zip(("NDCG@20", "AUC"), found[0], strict=True))
    return row | dict(zip(("NDCG's gap", "AUC's gap"), gaps, strict=True))


def parity(run: Run) -> None:
    cases = [("cora", "integers"), ("wiki_vote", "integers")] + [
        (name, "strings and weights") for name in ("blogcatalog", "citeulike")
    ]
    with _cluster():
        seeds = range(run.splits or 2)
        rows = [_parity(run.data, seed, *case) for case in cases for seed in seeds]
    show("The local fit, and how far the cluster's is from it", rows, "graph", 6)


def _write(folder: Path, n_links: int) -> Row:
    edges = pd.DataFrame(
        generated(n_links // 10, n_links), columns=["source", "target"]
    )
    edges[:_N_TEST].to_parquet(folder / "test.parquet")
    (folder / "train").mkdir()
    for start in range(_N_TEST, n_links, _ROWS_PER_FILE):
        part = edges[start : start + _ROWS_PER_FILE]
        part.to_parquet(folder / "train" / f"{start:012}.parquet", index=False)
    return {}


@contextmanager
def _parquet_folder(n_links: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(_write, Path(folder), n_links)
        yield Path(folder)


def _model() -> SIPSEmbedding:
    return SIPSEmbedding(encoder="spectral", n_threads=os.cpu_count(), random_state=0)


def _scores(model: SIPSEmbedding, folder: Path) -> Row:
    test = pd.read_parquet(folder / "test.parquet")
    ends = (pd.Index(model.nodes_).get_indexer(test[end]) for end in test)
    test = test[~model_of(model).graph.link_set.contains(*ends)]
    model.set_params(handle_unknown="ignore")
    return {"AUC": model.score(test), "NDCG@20": ndcg_at_k(model, test[:1000], k=20)}


def _local(folder: Path) -> Row:
    start = perf_counter()
    model = _model().fit(pd.read_parquet(folder / "train"))
    row = {"fit": "local", "seconds": perf_counter() - start, "GB": peak_gigabytes()}
    return row | _scores(model, folder)


def _sent(dask_worker: Any) -> int:
    return dask_worker.transfer_outgoing_bytes_total


def _distributed(folder: Path) -> Row:
    with _cluster() as client:
        start = perf_counter()
        model = _model().fit(dd.read_parquet(folder / "train"))
        row = {"fit": "cluster", "seconds": perf_counter() - start}
        row["GB"] = peak_gigabytes()
        row["largest worker's GB"] = max(client.run(peak_gigabytes).values())
    return row | _scores(model, folder)


def fifty_million(run: Run) -> None:
    """The client's memory includes the scheduler's, which runs in the same process."""
    with _parquet_folder(50_000_000) as folder:
        fits = {"local": _local, "cluster": _distributed}
        rows = [in_new_process(fits[name], folder) for name in run.labels(*fits)]
    show("Fifty million links among five million nodes, K=32", rows, "fit")


def killed(run: Run) -> None:
    """A worker is killed once this share of the undisturbed fit's time has passed."""
    rows = []
    with _parquet_folder(2_000_000) as folder, _cluster() as client:
        edges = dd.read_parquet(folder / "train")
        _model().fit(edges)  # The workers import the package.
        start = perf_counter()
        whole, seconds = _model().fit(edges), perf_counter() - start
        for share in (0.1, 0.25, 0.5, 0.75):
            client.wait_for_workers(_N_WORKERS)
            pid = min(client.run(os.getpid).values())
            Timer(share * seconds, os.kill, (pid, signal.SIGKILL)).start()
            start, model = perf_counter(), _model().fit(edges)
            gap = np.abs(model.embedding_ - whole.embedding_).max()
            row = {"killed at": share, "largest difference": gap}
            rows.append(row | {"times as long": (perf_counter() - start) / seconds})
    show("Two million links", rows, "killed at", 8)


def traffic(run: Run) -> None:
    multiply, rows = BlockMatrix.__matmul__, []

    def measured(matrix: BlockMatrix, dense: Any) -> Any:
        if dense.shape != (matrix.shape[0], 48):  # Not one of subspace iteration.
            return multiply(matrix, dense)
        wait([*matrix.blocks, dense])
        before = sum(client.run(_sent).values())
        wait(product := multiply(matrix, dense))
        moved = sum(client.run(_sent).values()) - before
        row = {"links": f"{n_links:,}", "MB": moved / 1e6}
        rows.append(row | {"bytes for each node and column": moved / dense.size})
        return product

    with _cluster() as client, patch.object(BlockMatrix, "__matmul__", measured):
        for n_links in (1_000_000, 4_000_000):
            with _parquet_folder(n_links) as folder:
                _model().fit(dd.read_parquet(folder / "train"))
    show("What the workers send for one product with 48 columns", rows, "links", 1)


if __name__ == "__main__":
    main(__doc__, parity, fifty_million, killed, traffic)
