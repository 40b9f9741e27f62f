"""An untuned LinkPredictor, under the protocols of the published tables."""

from pathlib import Path
from time import process_time

import numpy as np
from _common import (
    SMALL_GRAPHS,
    Row,
    Run,
    auc,
    held_out_links,
    held_out_nodes,
    in_new_process,
    load_edges,
    load_features,
    main,
    show,
)
from peers._peak import peak_gigabytes
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from sklearn_sips import LinkPredictor, SIPSEmbedding
from sklearn_sips.metrics import shared_hits_at_k
from sklearn_sips.model_selection import EdgeShuffleSplit, with_non_links

_CITATIONS = "cora", "citeseer"


def _predictor(data: Path, name: str, seed: int, **params: object) -> LinkPredictor:
    table = load_features(data, name)
    return LinkPredictor(
        node_features=table, handle_unknown="ignore", random_state=seed, **params
    )


def _measure(data: Path, seed: int, name: str, embedding: str | None) -> Row:
    """The small graphs are split 90/10, and the citation graphs 70/10/20.

    There is nothing to tune, so the validation links are simply left unused.
    """
    edges = load_edges(data, name)
    rest, X, y = held_out_links(edges, 0.2 if name in _CITATIONS else 0.1, seed)
    train = rest
    if name in _CITATIONS:
        splitter = EdgeShuffleSplit(test_size=1 / 8, random_state=seed)
        train = rest.iloc[next(splitter.split(rest))[0]]
    hard, hard_y = with_non_links(
        X[y == 1],
        exclude=rest,
        strategy="hard",
        graph_type="undirected",
        random_state=seed,
    )
    start = process_time()
    model = _predictor(data, name, seed, embedding=embedding).fit(train)
    seconds, probability = process_time() - start, model.predict_proba(X)[:, 1]
    return {
        "graph": name,
        "embedding": embedding or "spectral",
        "AUC": roc_auc_score(y, probability),
        "Hits@100": shared_hits_at_k(y, probability),
        "AUC, hard": auc(model, hard, hard_y),
        "mean probability": probability.mean(),
        "seconds": seconds,
    }


def small_graphs(run: Run) -> None:
    show(
        "10% of the links held out",
        run.rows(_measure, 2, SMALL_GRAPHS, [None]),
        ["embedding", "graph"],
    )


def citations(run: Run) -> None:
    rows = run.rows(_measure, 5, _CITATIONS, [None])
    show("With features, 70/10/20", rows, ["embedding", "graph"])


def _published_auc(data: Path, seed: int, name: str) -> Row:
    train, X, y = held_out_links(load_edges(data, name), 0.15, seed)
    train = train.sample(frac=80 / 85, random_state=seed)
    return {"graph": name, "AUC": auc(_predictor(data, name, seed).fit(train), X, y)}


def citations_auc(run: Run) -> None:
    show("With features, 80/5/15", run.rows(_published_auc, 5, _CITATIONS), "graph")


def _told(data: Path, seed: int, name: str) -> Row:
    X, y = with_non_links(
        load_edges(data, name),
        strategy="hard",
        graph_type="undirected",
        random_state=seed,
    )
    train, test = next(EdgeShuffleSplit(random_state=seed).split(X, y))
    model = _predictor(data, name, seed).fit(X.iloc[train], y[train])
    return {"graph": name, "AUC, hard": auc(model, X.iloc[test], y[test])}


def trained_on_hard(run: Run) -> None:
    show("Hard non-links in y", run.rows(_told, 3, ["usair", "yeast", "cora"]), "graph")


def _unseen(data: Path, seed: int) -> Row:
    train, X, y = held_out_nodes(load_edges(data, "cora"), 0.1, seed)
    return {
        "graph": "cora",
        "AUC": auc(_predictor(data, "cora", seed).fit(train), X, y),
    }


def unseen_nodes(run: Run) -> None:
    show("10% of the nodes hidden", run.rows(_unseen, 5), "graph")


def _shortlist(data: Path, seed: int, name: str) -> Row:
    train, X, y = held_out_links(load_edges(data, name), 0.1, seed)
    model = _predictor(data, name, seed).fit(train)
    links = X[y == 1].to_numpy()
    nodes = np.random.default_rng(seed).permutation(
        np.intersect1d(links, model.nodes_)
    )[:100]
    hidden = {(u, v) for u, v in np.vstack([links, links[:, ::-1]]) if u in nodes}

    def top(estimator: LinkPredictor | SIPSEmbedding) -> set[tuple[int, int]]:
        return set(map(tuple, estimator.recommend(nodes).iloc[:, :2].to_numpy()))

    short, exact = top(model), top(model.set_params(n_candidates=len(model.nodes_)))
    return {
        "graph": name,
        "of the exhaustive top 10": len(short & exact) / len(exact),
        "links found": len(short & hidden) / len(hidden),
        "exhaustively": len(exact & hidden) / len(hidden),
        "by the embedding": len(top(model.embedding_) & hidden) / len(hidden),
    }


def recommend(run: Run) -> None:
    rows = run.rows(_shortlist, 3, ["yeast", "router", "cora"])
    show("Top 10 for 100 nodes", rows, "graph", digits=3)


def _large(data: Path) -> Row:
    train, X, y = held_out_links(load_edges(data, "web_notredame"), 0.01, 0, "directed")
    start = process_time()
    with threadpool_limits(1):
        model = _predictor(data, "web_notredame", 0, graph_type="directed").fit(train)
    seconds = process_time() - start
    return {
        "graph": "web_notredame",
        "AUC": auc(model, X, y),
        "embedding's AUC": auc(model.embedding_, X, y),
        "seconds": seconds,
        "GB": peak_gigabytes(),
    }


def large_graph(run: Run) -> None:
    show(
        "1% of the links held out, one thread",
        [in_new_process(_large, run.data)],
        "graph",
    )


if __name__ == "__main__":
    main(
        __doc__,
        small_graphs,
        citations,
        citations_auc,
        trained_on_hard,
        unseen_nodes,
        recommend,
        large_graph,
    )
