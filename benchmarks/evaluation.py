"""Whether the splitters, samplers, metrics and probabilities are honest."""

import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from _common import (
    SMALL_GRAPHS,
    Row,
    Run,
    held_out_links,
    load_edges,
    load_features,
    main,
    show,
)
from _peers import ask_peer
from sklearn.calibration import calibration_curve
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.model_selection import KFold

from sklearn_sips import IPDSEmbedding, IPSEmbedding, LeakageWarning, SIPSEmbedding
from sklearn_sips.metrics import link_report
from sklearn_sips.model_selection import (
    EdgeKFold,
    EdgeShuffleSplit,
    NodeKFold,
    NodeShuffleSplit,
)

_SPLITTERS = EdgeKFold, EdgeShuffleSplit, NodeKFold, NodeShuffleSplit, KFold


def _chance(data: Path, seed: int, splitter: type) -> Row:
    links = np.array(nx.gnm_random_graph(1000, 8000, seed=seed).edges)
    edges = np.vstack([links, links[:, ::-1]])
    options = {"shuffle": True} if splitter is KFold else {}
    train, test = next(splitter(5, random_state=seed, **options).split(edges))
    # Without features, all the hidden nodes of a node split would get one vector.
    noise = np.random.default_rng(seed).normal(size=(1000, 8))
    table = noise if splitter in (NodeKFold, NodeShuffleSplit) else None
    model = SIPSEmbedding(node_features=table, random_state=seed).fit(edges[train])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LeakageWarning)
        score, report = model.score(edges[test]), link_report(model, edges[test])
    return {
        "splitter": splitter.__name__,
        "score": score,
        **report,
        "warns": bool(caught),
    }


def random_graph(run: Run) -> None:
    rows = run.rows(_chance, 5, _SPLITTERS)
    show("1,000 nodes, 8,000 random links, both ways", rows, "splitter", digits=3)


def _adamic_adar(data: Path, seed: int, name: str) -> Row:
    edges = load_edges(data, name)
    train, X, y = held_out_links(edges, 0.1, seed)
    graph = nx.Graph(train.to_numpy().tolist())
    graph.add_nodes_from(edges.to_numpy().ravel())
    scores = [s for *_, s in nx.adamic_adar_index(graph, X.to_numpy().tolist())]
    return {"graph": name, "AUC": roc_auc_score(y, scores)}


def adamic_adar(run: Run) -> None:
    show("Adamic-Adar, 10% held out", run.rows(_adamic_adar, 10, SMALL_GRAPHS), "graph")


def _quality(y: np.ndarray, probability: np.ndarray) -> Row:
    return {
        "AUC": roc_auc_score(y, probability),
        "links recalled": recall_score(y, probability > 0.5),
        "non-links rejected": recall_score(y, probability > 0.5, pos_label=0),
        "log-loss": log_loss(y, probability),
    }


def _calibration(data: Path, seed: int, cls: type, with_features: bool) -> Row:
    train, X, y = held_out_links(load_edges(data, "cora"), 0.15, seed)
    table = load_features(data, "cora") if with_features else None
    model = cls(node_features=table, handle_unknown="ignore", random_state=seed)
    probability = model.fit(train).predict_proba(X)[:, 1]
    return {
        "model": cls.__name__,
        "features": with_features,
        **_quality(y, probability),
        "curve": (y, probability),
    }


def calibration(run: Run) -> None:
    models = IPSEmbedding, SIPSEmbedding, IPDSEmbedding
    rows = run.rows(_calibration, 5, models, [True, False])
    curves = [row.pop("curve") for row in rows]
    show("Cora, 15% of the links held out", rows, ["model", "features"], digits=3)
    chosen = [
        curve
        for curve, row in zip(curves, rows, strict=True)
        if row["model"] == "SIPSEmbedding" and row["features"]
    ]
    y, probability = np.hstack(chosen)
    observed, predicted = calibration_curve(y, probability, n_bins=10)
    _, ax = plt.subplots(figsize=(4.5, 4), layout="constrained")
    ax.plot([0, 1], [0, 1], "k:")
    ax.plot(predicted, observed, "o-")
    ax.set(xlabel="predicted probability", ylabel="share of links")
    ax.set_title("SIPS on Cora, with features")
    plt.savefig(Path(__file__).parents[1] / "doc/images/calibration.png")


def pykeen_ranks(run: Run) -> None:
    train, X, y = held_out_links(load_edges(run.data, "pb"), 0.1, 0, "directed")
    model = SIPSEmbedding(graph_type="directed", random_state=0).fit(train)
    test = X[(y == 1) & X.isin(model.nodes_).all(axis=1)]
    ours = link_report(model, test, role="both")
    # We never rank a node against itself, so PyKEEN is told to filter those pairs too.
    known = np.vstack([train, np.column_stack([model.nodes_] * 2)])
    theirs = ask_peer(
        "pykeen_ranks",
        scores=[[model.pairwise_similarity(model.nodes_)]] * 2,
        known=np.insert(model.nodes_.searchsorted(known), 1, 0, axis=1),
        test=np.insert(model.nodes_.searchsorted(test), 1, 0, axis=1),
    )
    rows = [{"by": "sklearn_sips", **{name: ours[name] for name in theirs}}]
    show("Filtered ranks on pb", [*rows, {"by": "PyKEEN", **theirs}], "by", digits=6)


if __name__ == "__main__":
    main(__doc__, random_graph, adamic_adar, calibration, pykeen_ranks)
