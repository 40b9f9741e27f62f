"""The speed and memory of the embeddings. Run it on an otherwise idle machine."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
import torch
from _common import (
    Row,
    Run,
    auc,
    child_seconds,
    generated,
    held_out_links,
    in_new_process,
    load_edges,
    load_features,
    main,
    make_model,
    show,
)
from peers._peak import peak_gigabytes
from skorch import NeuralNet

from sklearn_sips import LinkPredictor, SIPSEmbedding, save
from sklearn_sips.datasets import load_wordnet, read_edge_list
from sklearn_sips.estimators import model_of
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.training._products import Operator


def _seconds(function: Callable[..., Any], *args: Any) -> float:
    start = perf_counter()
    function(*args)
    return perf_counter() - start


def _held_gigabytes() -> float:
    return psutil.Process().memory_info().rss / 1e9


def _throughput(data: Path, seed: int) -> Row:
    edges, step, computing = load_wordnet().edges, NeuralNet._step_optimizer, []

    def timed_step(*args: Any) -> None:
        """All is torch's: the module, the loss, the gradients and the update."""
        computing.append(_seconds(step, *args))

    model = SIPSEmbedding(
        10,
        encoder="table",
        n_negative_samples=32,
        max_iter=20,
        validation_fraction=0,
        random_state=seed,
    )
    with patch.object(NeuralNet, "_step_optimizer", timed_step):
        loop = sum(model.fit(edges).net_.history[:, "dur"])
    # A step's products, forward and back: about 24 groups of 128 nodes, 32 negatives.
    torch.set_num_threads(1)
    nodes, negatives, scores = (
        torch.rand(24, 128, 11),
        torch.rand(24, 32, 11),
        torch.rand(24, 32, 128),
    )
    start = perf_counter()
    for _ in computing:
        _ = negatives @ nodes.mT, scores @ nodes, scores.mT @ negatives
    bare = perf_counter() - start
    return {
        "graph": "WordNet animals",
        "million pairs a second": 2 * len(edges) * model.n_iter_ / loop / 1e6,
        "million links a second": len(edges) * model.n_iter_ / loop / 1e6,
        "sampling and skorch": 1 - sum(computing) / loop,
        "times the bare products": loop / bare,
    }


def throughput(run: Run) -> None:
    rows = [_throughput(run.data, seed) for seed in range(run.splits or 5)]
    show("K=10, 32 negatives; a link is two pairs, one for each end", rows, "graph", 3)


def _epoch(n_nodes: int) -> Row:
    edges, before = generated(n_nodes, 10 * n_nodes), _held_gigabytes()
    history = (
        SIPSEmbedding(
            encoder="table", n_negative_samples=32, max_iter=3, random_state=0
        )
        .fit(edges)
        .net_.history
    )
    seconds = np.median(history[:, "dur"])
    return {"nodes": n_nodes, "epoch seconds": seconds, "GB": peak_gigabytes() - before}


def growth(run: Run) -> None:
    rows = [in_new_process(_epoch, n) for n in (10**4, 10**5, 10**6)]
    show("Ten links for each node, K=32", rows, "nodes", 3)


def _whole_job(path: Path, encoder: str, n_threads: int) -> Row:
    start = perf_counter()
    edges = read_edge_list(path)
    read = perf_counter() - start
    # The rows are in random order. Of 100,000 test rows, repeats of others are dropped.
    train, test = edges[100_000:], edges[:100_000]
    model = SIPSEmbedding(32, encoder=encoder, n_threads=n_threads, random_state=0)
    products = []

    def timed_product(*args: Any) -> Any:
        begin, result = perf_counter(), multiply(*args)
        products.append(perf_counter() - begin)
        return result

    multiply = Operator.__matmul__
    with patch.object(Operator, "__matmul__", timed_product):
        fit = _seconds(model.fit, train)
    is_new = ~model_of(model).graph.link_set.contains(
        *(pd.Index(model.nodes_).get_indexer(test[end]) for end in test)
    )
    return {
        "run": f"{len(edges):,} links, {encoder}, {n_threads} threads",
        "AUC": model.score(test[is_new]),
        "NDCG@20": ndcg_at_k(model, test[is_new][:3000], k=20),
        "read seconds": read,
        "fit seconds": fit,
        "sparse products' seconds": sum(products),
        "all seconds": perf_counter() - start,
        "GB": peak_gigabytes(),
    }


def _write(path: Path, n_nodes: int) -> Row:
    pd.DataFrame(
        generated(n_nodes, 10 * n_nodes), columns=["source", "target"]
    ).to_parquet(path)
    return {}


def _from_parquet(jobs: list[tuple[int, str, int]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for n_nodes, *options in jobs:
            if not (path := Path(folder, f"{n_nodes}.parquet")).exists():
                in_new_process(_write, path, n_nodes)
            show(
                "From Parquet, K=32",
                [in_new_process(_whole_job, path, *options)],
                "run",
            )


def ten_million(run: Run) -> None:
    encoders = run.labels("spectral", "auto", "table")
    _from_parquet([(10**6, encoder, 2) for encoder in encoders])


def hundred_million(run: Run) -> None:
    _from_parquet([(10**6, "spectral", 2), (10**7, "spectral", 2)])


_FIRST_SUGGESTION = """
import sys
import pandas, sklearn
if sys.argv[1:]:
    import sklearn_sips
    model = sklearn_sips.load(sys.argv[1])
    model.recommend(model.nodes_[:1])
from peers._peak import peak_gigabytes
print(peak_gigabytes())
"""


def first_suggestion(run: Run) -> None:
    def fresh_process(*arguments: str) -> tuple[float, float]:
        start, command = child_seconds(), [sys.executable, "-c", _FIRST_SUGGESTION]
        printed = subprocess.check_output(
            [*command, *arguments], cwd=Path(__file__).parent
        )
        return child_seconds() - start, float(printed)

    labels = "resource_allocation", "SIPS", "SIPS, table, K=32", "IPDS, spectral, K=128"
    edges, rows = load_edges(run.data, "cora"), []
    with tempfile.TemporaryDirectory() as folder:
        for label in run.labels(*labels, "LinkPredictor"):
            save(make_model(label, "cora", 0).fit(edges), path := f"{folder}/model")
            fresh_process(path)  # It fills the caches of the disk and of the compiler.
            for _ in range(run.splits or 5):
                seconds, memory = np.divide(fresh_process(path), fresh_process())
                rows.append({"model": label, "time": seconds, "memory": memory})
    show("Cora, over a process that imports scikit-learn and pandas", rows, "model", 2)


def latency(run: Run) -> None:
    torch.set_num_threads(1)
    rows = []
    for n_nodes, model in (
        (300_000, SIPSEmbedding(encoder="spectral")),
        (10**6, SIPSEmbedding(encoder="spectral")),
        (30_000, LinkPredictor()),
    ):
        model.set_params(random_state=0).fit(generated(n_nodes, 5 * n_nodes))
        vectors = model if isinstance(model, SIPSEmbedding) else model.embedding_
        keys, nodes = torch.tensor(vectors.key_vectors()).float(), model.nodes_[:21]
        links = [("new", node) for node in nodes[:5]]
        for node in nodes:  # The median leaves out the first call, which fills caches.
            rows.append(
                {
                    "model": f"{type(model).__name__}, {n_nodes:,} nodes",
                    "one node": _seconds(model.recommend, [node]),
                    "a new node": _seconds(
                        partial(model.recommend, ["new"], links=links)
                    ),
                    "product and selection": _seconds(
                        lambda k=keys: (k @ k[0]).topk(10)
                    ),
                }
            )
    print(
        (1000 * pd.DataFrame(rows).groupby("model", sort=False).median())
        .round(1)
        .add_suffix(", ms")
        .to_string()
    )


def softmax_epoch(run: Run) -> None:
    train, rows = load_edges(run.data, "gowalla", "train"), []
    for k, n_negatives in ((32, 32), (128, 256)):
        model = SIPSEmbedding(
            k,
            encoder="table",
            graph_type="bipartite",
            n_negative_samples=n_negatives,
            max_iter=2,
            random_state=0,
        )
        seconds = np.mean(model.fit(train).net_.history[:, "dur"])
        rows.append({"K, negatives": f"{k}, {n_negatives}", "epoch seconds": seconds})
    show("gowalla, a table", rows, "K, negatives")


def _sparse(data: Path) -> Row:
    train, X, y = held_out_links(load_edges(data, "coauthor_cs"), 0.1, 0)
    model = SIPSEmbedding(
        encoder="table",
        node_features=load_features(data, "coauthor_cs"),
        random_state=0,
    )
    seconds = _seconds(model.fit, train)
    return {
        "graph": "coauthor_cs",
        "AUC": auc(model, X, y),
        "seconds": seconds,
        "GB": peak_gigabytes(),
    }


def sparse_features(run: Run) -> None:
    show("6,805 sparse features", [in_new_process(_sparse, run.data)], "graph")


def _tiny() -> Row:
    edges = np.random.default_rng(0).integers(40, size=(100, 2))
    first, second = (_seconds(SIPSEmbedding().fit, edges) for _ in range(2))
    return {"edges": 100, "first fit seconds": first, "second fit seconds": second}


def tiny(run: Run) -> None:
    show("In a new process", [in_new_process(_tiny) for _ in range(3)], "edges")


def _top_ten(data: Path) -> Row:
    model = SIPSEmbedding(graph_type="directed", encoder="spectral", random_state=0)
    model.fit(load_edges(data, "web_notredame"))
    nodes = np.random.default_rng(0).choice(model.nodes_, 10_000, replace=False)
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak of the training.
    before = _held_gigabytes()
    seconds = _seconds(model.recommend, nodes)
    extra = peak_gigabytes() - before
    queries, keys = (
        torch.tensor(v).float()
        for v in (model.query_vectors(nodes), model.key_vectors())
    )
    bare = _seconds(
        lambda: [(k @ q.T).shape for q in queries.split(512) for k in keys.split(2048)]
    )
    return {
        "graph": "web_notredame",
        "seconds": seconds,
        "bare products seconds": bare,
        "extra GB": extra,
    }


def recommend(run: Run) -> None:
    show("Top 10 for 10,000 nodes", [in_new_process(_top_ten, run.data)], "graph", 2)


def devices(run: Run) -> None:
    present = {
        "cpu": True,
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
    }
    train, X, y = held_out_links(pd.DataFrame(generated(10**5, 10**6)), 0.01, 0)
    rows = []
    for device, encoder in product(
        filter(present.get, present), ("table", "graph_network", "spectral")
    ):
        model = SIPSEmbedding(device=device, encoder=encoder, random_state=0)
        fit, top = (
            _seconds(model.fit, train),
            _seconds(lambda m=model: m.recommend(m.nodes_[:10_000])),
        )
        rows.append(
            {
                "device": f"{device}, {encoder}",
                "AUC": auc(model, X, y),
                "fit seconds": fit,
                "top 10 seconds": top,
            }
        )
    show("100,000 nodes and 1 million links", rows, "device")


if __name__ == "__main__":
    main(
        __doc__,
        throughput,
        growth,
        ten_million,
        hundred_million,
        first_suggestion,
        latency,
        softmax_epoch,
        sparse_features,
        tiny,
        recommend,
        devices,
    )
