"""The compiled engine: its speed, beside the release in the folder that EARLIER names,
and its quality beside the baselines and a refit. ``speed`` needs implicit."""

import json
import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from shutil import copytree, ignore_patterns
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from _common import (
    GRAPH_TYPES,
    TEN_GRAPHS,
    Row,
    Run,
    child_seconds,
    generated,
    load_edges,
    main,
    make_model,
    ranking_split,
    show,
)
from peers._peak import peak_gigabytes
from scipy import sparse

import sklearn_sips
from sklearn_sips import BaselinePredictor, LinkPredictor, SIPSEmbedding
from sklearn_sips.metrics import link_report
from sklearn_sips.model_selection import EdgeShuffleSplit

HERE = Path(__file__).resolve().parent
_TYPES = GRAPH_TYPES | {"marvel_bipartite": "bipartite", "ratings": "bipartite"}
_STRATEGIES = "popularity common_neighbors adamic_adar resource_allocation knn pagerank"
_LARGER = """web_notredame wordnet_noun gowalla blogcatalog citeulike dblp_can
coauthor_cs marvel_bipartite pubmed wiki_vote lastfm"""


def _releases(run: Run) -> dict[str, str]:
    folders = {"this": str(HERE.parent), "earlier": os.environ.get("EARLIER")}
    return {name: path for name in run.labels(*folders) if (path := folders[name])}


def _python(folder: str, code: str) -> str:
    """What `code` prints in a new process, with that release and one thread."""
    path = os.pathsep.join([folder, str(HERE), os.environ.get("PYTHONPATH", "")])
    env = {**os.environ, "PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
    return subprocess.check_output([sys.executable, "-Pc", code], env=env, text=True)


def _in_release(folder: str, measure: Callable[..., Row], *args: Any) -> Row:
    call = f"engine.{measure.__name__}(*{args!r})"
    return json.loads(
        _python(folder, f"import engine, json; print(json.dumps({call}))")
    )


def _timed(call: Callable[..., Any], *args: Any, clock: Any = process_time) -> float:
    start = clock()
    call(*args)
    return clock() - start


def communities(n_nodes: int) -> pd.DataFrame:
    """Five links for each node: four in its hundred, and one to a popular node."""
    rng, source = np.random.default_rng(0), np.arange(n_nodes).repeat(5)
    near = source // 100 * 100 + rng.integers(100, size=len(source))
    far = (n_nodes * rng.random(len(source)) ** 2).astype(int)
    target = np.where(rng.random(len(source)) < 0.8, near, far)
    return pd.DataFrame({"source": source, "target": target})


def ratings(n_users: int = 950, n_items: int = 1700) -> pd.DataFrame:
    """A dense, skewed log like one of film ratings, with about 100 for each user."""
    rng = np.random.default_rng(0)
    taste = rng.normal(size=(n_users, 8)) @ rng.normal(size=(8, n_items)) / 3
    appeal = taste + 1.5 * rng.normal(size=n_items) + rng.gumbel(size=taste.shape)
    n_rated = 20 + rng.lognormal(3.9, 1, n_users).clip(max=700)
    source, target = np.nonzero((-appeal).argsort().argsort() < n_rated[:, None])
    return pd.DataFrame({"source": source, "target": target})


def _warm_up(graph_type: str = "undirected") -> None:
    """Import and compile."""
    model = LinkPredictor(n_repeats=1, graph_type=graph_type).fit(communities(300))
    model.recommend([0], links=[(0, 250)])


def _latencies(model: Any, n: int = 100) -> Row:
    """Median milliseconds, for nodes that have not been asked for before."""
    rng, new = np.random.default_rng(0), 10**9
    own, others = rng.permutation(model.nodes_), rng.permutation(model.target_nodes_)
    baskets = [[(new, i) for i in others[3 * k : 3 * k + 3]] for k in range(n)]
    known = [_timed(model.recommend, own[k : k + 1]) for k in range(n)]
    basket = [_timed(lambda b: model.recommend([new], links=b), b) for b in baskets]
    return {"known ms": 1e3 * np.median(known), "basket ms": 1e3 * np.median(basket)}


def _both_ways(data: str, name: str, seed: int) -> tuple[pd.DataFrame, ...]:
    """The training links, and those and the test links from each end that asks."""
    train, test = ranking_split(Path(data), name, seed)
    if name in GRAPH_TYPES:
        return train, train, test
    both = (pd.concat([t, t.set_axis(t.columns[::-1], axis=1)]) for t in (train, test))
    return train, *both


def _speed(data: str, name: str, seed: int) -> Row:
    _warm_up(graph_type := GRAPH_TYPES.get(name, "undirected"))
    train, _, test = _both_ways(data, name, seed)
    model = LinkPredictor(graph_type=graph_type, random_state=seed)
    row = {"fit seconds": _timed(model.fit, train)}
    cold = [sklearn_sips.load(path) for path in _saved(model, 2)]
    row |= _latencies(cold.pop())
    start, users = (process_time(), perf_counter()), model.nodes_
    top = model.recommend(users, 20)
    row["users a second"] = len(users) / (process_time() - start[0])
    one, serve = perf_counter() - start[1], cold[0].recommend
    if not seed:
        two = _timed(lambda: serve(users, 20, n_jobs=2), clock=perf_counter)
        row["two threads over one"] = one / two
    return row | _top_twenty(top, test)


def _saved(model: Any, n_times: int) -> Any:
    with TemporaryDirectory() as folder:
        sklearn_sips.save(model, path := Path(folder, "model"))
        yield from [path] * n_times


def _top_twenty(top: pd.DataFrame, test: pd.DataFrame) -> Row:
    gains, n_wanted = 1 / np.log2(np.arange(20) + 2), test.groupby("source").size()
    hits = top.merge(test)
    wanted = n_wanted[hits["source"]].to_numpy()
    ndcg = gains[hits["rank"] - 1] / gains.cumsum()[wanted.clip(max=20) - 1]
    n = len(n_wanted)
    return {"recall@20": (1 / wanted).sum() / n, "ndcg@20": ndcg.sum() / n}


def _als(data: str, name: str, seed: int) -> Row:
    from implicit.als import AlternatingLeastSquares

    _, train, test = _both_ways(data, name, seed)
    matrix = sparse.csr_matrix((np.ones(len(train), "f4"), tuple(train.to_numpy().T)))
    model = AlternatingLeastSquares(128, alpha=20, num_threads=1, random_state=seed)
    row = {"fit seconds": _timed(model.fit, matrix, False)}
    start, users = process_time(), np.arange(matrix.shape[0])
    items = model.recommend(users, matrix, 20)[0]
    row["users a second"] = len(users) / (process_time() - start)
    times = [_timed(model.recommend, user, matrix[user]) for user in range(100)]
    ranks = np.tile(np.arange(20) + 1, len(users))
    top = {"source": users.repeat(20), "target": items.ravel(), "rank": ranks}
    row["known ms"] = 1e3 * np.median(times)
    return row | _top_twenty(pd.DataFrame(top), test)


def speed(run: Run) -> None:
    rows = []
    for name, seed in product(("gowalla", "blogcatalog"), range(run.splits or 3)):
        case = str(run.data), name, seed
        for label, folder in _releases(run).items():
            found = _in_release(folder, _speed, *case)
            rows.append({"graph": name, "model": label} | found)
        if run.labels("ALS") and not seed:
            found = _in_release(str(HERE.parent), _als, *case)
            rows.append({"graph": name, "model": "ALS"} | found)
    show("The top twenty for all users", rows, ["graph", "model"])


def _default_fits(data: str, seed: int, names: list[str]) -> Row:
    SIPSEmbedding().fit(communities(300))
    row = {}
    for name in names:
        train, test = _random_split(Path(data), name, seed)
        graph_type = _TYPES.get(name, "undirected")
        model = SIPSEmbedding(graph_type=graph_type, random_state=seed)
        row[name] = _timed(model.fit, train), _ndcg(model, test, 1000)
    return row


def default_fits(run: Run) -> None:
    """``SIPSEmbedding()`` in each release, on the graphs that both distil."""
    names = [*TEN_GRAPHS, *_LARGER.split()[1:]]
    rows = [
        {"graph": name, "model": label, "seconds": seconds, "ndcg@20": ndcg}
        for seed in range(run.splits or 1)
        for label, folder in _releases(run).items()
        for name, (seconds, ndcg) in _in_release(
            folder, _default_fits, str(run.data), seed, names
        ).items()
    ]
    show("A tenth of the links hidden at random", rows, ["graph", "model"], 3)


def _sized(n_nodes: int, n_batches: int) -> Row:
    _warm_up()
    model, edges = LinkPredictor(random_state=0), communities(n_nodes)
    row = {"fit seconds": _timed(model.fit, edges), "GB": peak_gigabytes()}
    row |= _latencies(model)
    vectors = model.embedding_.embedding_
    times = [_timed(np.matmul, vectors, vectors[i]) for i in range(20)]
    row["product ms"] = 1e3 * np.median(times)
    # Enough batches for those that wait beside a large graph to be merged into it.
    batches = np.random.default_rng(1).integers(n_nodes, size=(n_batches, 100, 2))
    batches[..., 1] += batches[..., 0] == batches[..., 1]
    times = [
        _timed(model.partial_fit, b) + _timed(model.recommend, [0]) for b in batches
    ]
    row["update and request: median ms"] = 1e3 * np.median(times)
    return row | {"mean ms": 1e3 * np.mean(times), "longest ms": 1e3 * max(times)}


def sizes(run: Run) -> None:
    rows = [
        {"links": 5 * n, "model": label}
        | _in_release(folder, _sized, n, 202 if label == "this" else 5)
        for n in (30_000, 200_000, 2_000_000)
        for label, folder in _releases(run).items()
    ]
    show("Five links for each node", rows, ["links", "model"], 2)


def _typed_sized(n_nodes: int) -> Row:
    rng, edges = np.random.default_rng(0), communities(n_nodes)
    edges["relation"] = rng.integers(20, size=len(edges))
    # The times do not depend on how well it is trained.
    short = {"max_iter": 1, "batch_size": 2**16, "n_negative_samples": 16}
    model = SIPSEmbedding(**short, validation_fraction=0, random_state=0).fit(edges)
    links = edges[:100].assign(target=rng.integers(n_nodes, size=100))
    ask = partial(model.recommend, [0], relation=1)
    calls = {"known ms": ask, "with 100 links ms": partial(ask, links=links)}
    return {
        name: 1e3 * np.median([_timed(call) for _ in range(3)])
        for name, call in calls.items()
    }


def typed_sizes(run: Run) -> None:
    rows = [
        {"links": 5 * n, "model": label} | _in_release(folder, _typed_sized, n)
        for n in (30_000, 2_000_000)
        for label, folder in _releases(run).items()
    ]
    show("An embedding of twenty relations", rows, ["links", "model"], 1)


def _evaluated(n_relations: int) -> Row:
    edges = communities(200_000)[::2]
    edges = edges.assign(relation=np.arange(len(edges)) % n_relations)
    model = BaselinePredictor("popularity").fit(edges[1000:])
    tracemalloc.start()
    link_report(model, edges[:1000])
    return {"peak MB": tracemalloc.get_traced_memory()[1] / 1e6}


def evaluation_memory(run: Run) -> None:
    rows = [
        {"relations": n, "model": label} | _in_release(folder, _evaluated, n)
        for n in (20, 200)
        for label, folder in _releases(run).items()
    ]
    show("1,000 test links among 200,000 nodes", rows, ["relations", "model"], 0)


def start(run: Run) -> None:
    """CPU seconds of whole processes."""
    train = ranking_split(run.data, "gowalla", 0)[0]
    model = LinkPredictor(graph_type="bipartite", random_state=0).fit(train)
    for path in _saved(model, 1):
        programs = {
            "import": "import pandas, sklearn",
            "serve": f"import sklearn_sips; sklearn_sips.load('{path}').recommend([0])",
        }
        # A copy of the package has nothing compiled.
        rows, copy = [], path.with_name("sklearn_sips")
        copytree(HERE.parent / copy.name, copy, ignore=ignore_patterns("__pycache__"))
        for name in ["serve, compiling", *[*programs] * 5]:
            began = child_seconds()
            _python(str(copy.parent), programs[name.split(",")[0]])
            rows.append({"program": name, "seconds": child_seconds() - began})
    show("A new process, with a model of gowalla", rows, "program")


def _random_split(data: Path, name: str, seed: int) -> tuple[pd.DataFrame, ...]:
    if name == "ratings":
        edges = ratings()
    else:
        parts = sorted((data / "graphs" / name).glob("*.tsv.gz"))
        names = {p.name.split(".")[0] for p in parts} & {
            "edges",
            "train",
            "valid",
            "test",
        }
        edges = pd.concat([load_edges(data, name, part) for part in sorted(names)])
        edges = edges[["source", "target"]].drop_duplicates()
    split = EdgeShuffleSplit(
        graph_type=_TYPES.get(name, "undirected"), random_state=seed
    )
    return tuple(edges.iloc[rows] for rows in next(split.split(edges)))


def _ndcg(model: Any, test: pd.DataFrame, n_nodes: int) -> float:
    """The NDCG@20 of up to `n_nodes` nodes that have a test link."""
    test = test[
        test["source"].isin(model.nodes_) & test["target"].isin(model.target_nodes_)
    ]
    if model.graph_type_ == "undirected":
        test = pd.concat([test, test.set_axis(["target", "source"], axis=1)])
    test = (
        test[test["source"] != test["target"]]
        if model.graph_type_ != "bipartite"
        else test
    )
    nodes = np.random.default_rng(0).permutation(test["source"].unique())[:n_nodes]
    test = test[test["source"].isin(nodes)].drop_duplicates()
    return _top_twenty(model.recommend(nodes, 20), test)["ndcg@20"]


def _against_baselines(data: Path, seed: int, name: str, strategies: list[str]) -> Row:
    train, test = _random_split(data, name, seed)
    common = {"graph_type": _TYPES.get(name, "undirected")}
    # Exact PageRank walks the whole graph for each node.
    if len(train) > 300_000:
        strategies = [s for s in strategies if s != "pagerank"]
    n_nodes = 300 if len(train) > 500_000 and len(strategies) > 1 else 1000
    found = {
        s: _ndcg(BaselinePredictor(s, **common).fit(train), test, n_nodes)
        for s in strategies
    }
    best = max(found, key=found.__getitem__)
    row = {"best baseline": found[best]}
    for cls in (LinkPredictor, SIPSEmbedding):
        model = cls(random_state=seed, **common)
        row[f"{cls.__name__}, seconds"] = _timed(model.fit, train)
        row[cls.__name__] = _ndcg(model, test, n_nodes)
    print(name, seed, best, row, flush=True)
    return {"graph": name} | row


def baselines(run: Run) -> None:
    names = [p.name for p in sorted((run.data / "graphs").iterdir()) if p.is_dir()]
    names = run.labels("ratings", *names)
    rows = run.rows(_against_baselines, 1, names, [_STRATEGIES.split()])
    show("NDCG@20 with a tenth of the links hidden at random", rows, "graph", 3)


def larger_graphs(run: Run) -> None:
    names = run.labels(*_LARGER.split())
    rows = run.rows(_against_baselines, 3, names, [["resource_allocation"]])
    show("The same, beside resource allocation", rows, "graph", 3)


def _wide_als(data: Path, seed: int) -> list[Row]:
    from implicit.als import AlternatingLeastSquares

    train, test = _random_split(data, "gowalla", seed)
    matrix = sparse.csr_matrix((np.ones(len(train), "f4"), tuple(train.to_numpy().T)))
    model = AlternatingLeastSquares(256, alpha=20, num_threads=1, random_state=seed)
    seconds = _timed(model.fit, matrix, False)

    def recommend(users: np.ndarray, k: int) -> pd.DataFrame:
        items = model.recommend(users, matrix[users], k)[0].ravel()
        ranks = np.tile(np.arange(k) + 1, len(users))
        return pd.DataFrame({"source": users.repeat(k), "target": items, "rank": ranks})

    nodes = {"nodes_": train["source"], "target_nodes_": train["target"]}
    as_ours = SimpleNamespace(graph_type_="bipartite", recommend=recommend, **nodes)
    ours = SIPSEmbedding(graph_type="bipartite", random_state=seed)
    return [
        {"model": label, "seconds": took, "ndcg@20": _ndcg(fitted, test, 10_000)}
        for label, took, fitted in (
            ("ALS", seconds, as_ours),
            ("SIPS", _timed(ours.fit, train), ours),
        )
    ]


def wide_als(run: Run) -> None:
    show("A random split of gowalla, 10,000 users", run.rows(_wide_als, 3), "model")


def too_large(run: Run) -> None:
    """What the spectral default costs in accuracy, where no teacher is fitted."""
    edges = pd.DataFrame(generated(10**6, 10**7), columns=["source", "target"])
    split = EdgeShuffleSplit(test_size=0.1, random_state=0).split(edges)
    train, test = (edges.iloc[rows] for rows in next(split))
    rows = []
    for label in ("SIPS", "SIPS, auto, K=128", "resource_allocation", "LinkPredictor"):
        model = make_model(label, "", 0)
        row = {"model": label, "seconds": _timed(model.fit, train)}
        rows.append(row | {"ndcg@20": _ndcg(model, test, 2000)})
    show("Ten million generated links", rows, "model")


def _updates(data: Path, seed: int, name: str) -> Row:
    train, test = _random_split(data, name, seed)
    train, n_early = train.sample(frac=1, random_state=seed), 9 * len(train) // 10
    options = {"graph_type": _TYPES.get(name, "undirected"), "random_state": seed}
    model, refit = (LinkPredictor(handle_unknown="ignore", **options) for _ in range(2))
    row = {"graph": name, "refit seconds": _timed(refit.fit, train)}
    model.fit(train[:n_early])
    batches = np.array_split(np.arange(n_early, len(train)), 100)
    times = [_timed(model.partial_fit, train.iloc[rows]) for rows in batches]
    found, wanted = (_ndcg(m, test, 3000) for m in (model, refit))
    return row | {
        "batch ms": 1e3 * np.median(times),
        "share of a refit": found / wanted,
    }


def updates(run: Run) -> None:
    names = run.labels("yeast", "cora", "ca_grqc", "lastfm", "gowalla")
    show("The last tenth in 100 batches", run.rows(_updates, 3, names), "graph", 3)


def _hub(n: int) -> Row:
    """A node that is linked to every second one, in a sparse graph."""
    spokes = pd.DataFrame({"source": 0, "target": np.arange(1, n, 2)})
    edges, row = pd.concat([communities(n)[::2], spokes]), {"nodes": n}
    pairs = np.random.default_rng(0).integers(n, size=(n, 2))
    pairs[::2, 0], pairs[1::4, 1] = 0, 0
    for graph_type in ("undirected", "bipartite"):
        for strategy in _STRATEGIES.split()[3:]:
            model = BaselinePredictor(
                strategy, graph_type=graph_type, handle_unknown="ignore"
            )
            row[f"{strategy}, {graph_type}"] = _timed(
                model.fit(edges).similarity, pairs
            )
        row[f"explain, {graph_type}"] = _timed(model.explain, pairs // 2 * 2)
    return row | {"fit": _timed(LinkPredictor(n_repeats=1, random_state=0).fit, edges)}


def hubs(run: Run) -> None:
    _hub(1000)
    print(pd.DataFrame([_hub(20_000), _hub(200_000)]).T.round(3).to_string())


if __name__ == "__main__":
    main(
        __doc__,
        speed,
        default_fits,
        sizes,
        typed_sizes,
        evaluation_memory,
        start,
        baselines,
        larger_graphs,
        wide_als,
        too_large,
        updates,
        hubs,
    )
