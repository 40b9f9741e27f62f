"""New items, new users, dislikes and suspicious links."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import Row, Run, load_edges, load_features, main, make_model, show
from _peers import ask_peer
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from sklearn_sips.metrics import link_ranks, suggestion_report

_ENDS = ["source", "target"]
_MODELS = "LinkPredictor", "SIPS", "SIPS, auto, K=128", "content"


def _model(label: str, seed: int, graph_type: str = "bipartite", **params: Any) -> Any:
    return make_model(label, "", seed, **params).set_params(graph_type=graph_type)


def _ndcg(lists: pd.DataFrame, test: pd.DataFrame) -> float:
    return suggestion_report(lists, test[_ENDS], 20, graph_type="bipartite")["ndcg@20"]


def _office(data: Path) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    folder = data / "labelled" / "office_products"
    items = pd.read_csv(folder / "items.csv.gz", index_col="item")
    events = pd.read_csv(folder / "events.csv.gz").set_axis(_ENDS, axis=1)
    return events, items["title"] + " " + items["brand"].fillna(""), items["split_0"]


def _by_ridge(train: pd.DataFrame, vectors: Any, users: Any, new: Any) -> pd.DataFrame:
    """The lists of a ridge regression from an item's vector to its users."""
    links = pd.crosstab(train["target"], train["source"])
    model = KernelRidge(alpha=3).fit(vectors[links.index], links[users].to_numpy())
    best = np.argsort(-model.predict(vectors[new]).T, axis=1)[:, :20]
    rank = np.tile(np.arange(1, 21), len(users))
    pairs = {"source": users.repeat(20), "target": new[best.ravel()], "rank": rank}
    return pd.DataFrame(pairs)


def _products(data: Path, seed: int, vectors: list[Any], label: str) -> Row:
    events, text, part = _office(data)
    old, new = (np.flatnonzero(part == name) for name in ("train", "test"))
    train, test = (events[events["target"].isin(ids)] for ids in (old, new))
    users = np.intersect1d(train["source"], test["source"])
    features = pd.DataFrame(vectors) if vectors else text
    if label == "ridge":
        rows = np.array(vectors) if vectors else TfidfVectorizer().fit_transform(text)
        lists = _by_ridge(train, rows, users, new)
    else:
        model = _model(label, seed, target_features=features.iloc[old]).fit(train)
        lists = model.recommend(users, 20, candidates=new, target_features=features)
    score = _ndcg(lists, test[test["source"].isin(users)])
    return {"features": "MiniLM" if vectors else "words", "model": label, "NDCG": score}


def products(run: Run) -> None:
    sentences = np.array(_office(run.data)[1], str)
    kinds = [[], ask_peer("sentence_vectors", sentences=sentences)]
    rows = run.rows(_products, 3, kinds, run.labels(*_MODELS, "ridge"))
    show("office_products: new items only", rows, ["features", "model"], 3)


def _hidden(data: Path, seed: int, name: str, label: str) -> Row:
    edges, rng = load_edges(data, name)[_ENDS], np.random.default_rng(seed)
    if name == "citeulike":
        features = sparse.load_npz(data / "graphs" / name / "item_features.npz")
        given, graph_type, both = "target_features", "bipartite", edges
    else:
        features, given = load_features(data, name), "node_features"
        graph_type = "undirected"
        both = pd.concat([edges, edges.set_axis(_ENDS[::-1], axis=1)])
    is_new = rng.random(features.shape[0]) < 0.1
    touched = is_new[edges["target"]]
    if graph_type == "undirected":
        touched |= is_new[edges["source"]]
        both = both[~is_new[both["source"]]]
    model = _model(label, seed, graph_type, **{given: features}).fit(edges[~touched])
    test = both[is_new[both["target"]]]
    users = rng.permutation(test["source"].unique())[:2000]
    lists = model.recommend(users, 20, candidates=np.flatnonzero(is_new))
    score = _ndcg(lists, test[test["source"].isin(users)])
    return {"graph": name, "model": label, "NDCG": score}


def hidden_nodes(run: Run) -> None:
    labels = run.labels("LinkPredictor", "SIPS", "content")
    rows = run.rows(_hidden, 3, ["citeulike", "cora", "dblp_can"], labels)
    show("A tenth of the nodes, from their features alone", rows, ["graph", "model"], 3)


def _one_list(data: Path, seed: int, label: str) -> Row:
    (events, text, _), rng = _office(data), np.random.default_rng(seed)
    is_new, is_test = rng.random(len(text)) < 0.1, rng.random(len(events)) < 0.2
    is_early = is_new[events["target"]] & ~is_test
    train, test = events[~is_test & ~is_early], events[is_test]
    test = test[test["source"].isin(train["source"])]
    users, early = test["source"].unique(), events[is_early]
    model = _model(label, seed, target_features=text[~is_new]).fit(train)
    refit = _model(label, seed, target_features=text).fit(events[~is_test])
    lists = {
        "known": model.recommend(users, 20),
        "all": model.recommend(users, 20, target_features=text, exclude=early),
        "refit": refit.recommend(users, 20),
    }
    hits = {k: is_new[v.merge(test)["target"]].sum() for k, v in lists.items()}
    found = {f"NDCG, {name}": _ndcg(table, test) for name, table in lists.items()}
    return {"model": label, **found, "of a refit's hits": hits["all"] / hits["refit"]}


def one_list(run: Run) -> None:
    rows = run.rows(_one_list, 3, run.labels("LinkPredictor", "SIPS"))
    show("office_products, with a tenth of the items new", rows, "model", 3)


def _new_users(data: Path, seed: int, name: str, signal: float, label: str) -> Row:
    """A user's made-up occupation is their cluster, with the probability `signal`."""
    rng, edges = np.random.default_rng(seed), _ratings(data)[0][_ENDS]
    edges = edges if name == "douban" else load_edges(data, name, "train")[_ENDS]
    links = sparse.csr_array((np.ones(len(edges)), edges.to_numpy(np.int32).T))
    cluster = KMeans(8, n_init=1, random_state=0).fit_predict(normalize(links))
    n = len(cluster)
    job = np.where(rng.random(n) < signal, cluster, rng.integers(8, size=n))
    people = pd.DataFrame({"age": rng.integers(18, 70, n), "job": pd.Categorical(job)})
    is_new = rng.random(n) < 0.2
    test = edges[is_new[edges["source"]]]
    given, later = {"node_features": people[~is_new]}, {"node_features": people}
    if label == "popularity":
        given = later = {}
    model = _model(label, seed, **given).fit(edges.drop(test.index))
    score = _ndcg(model.recommend(test["source"].unique(), 20, **later), test)
    return {"graph": name, "signal": signal, "model": label, "NDCG": score}


def new_users(run: Run) -> None:
    labels = run.labels("popularity", "LinkPredictor", "SIPS")
    rows = run.rows(_new_users, 3, ["lastfm", "douban"], [0.0, 0.2, 0.7], labels)
    show("New users with an age and an occupation", rows, ["graph", "signal", "model"])


def _ratings(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = pd.read_csv(data / "labelled" / "douban" / "edges.csv.gz")
    is_test = table.pop("split_0") == "test"
    return table[~is_test], table[is_test]


def _dislikes(data: Path, seed: int, label: str, threshold: str | None) -> Row:
    train, test = _ratings(data)
    model = _model(label, seed, dislike_below=threshold).fit(train)
    lists = model.recommend(test["source"].unique(), 20)
    return {
        "model": label,
        "dislike_below": str(threshold),
        "NDCG of liked": _ndcg(lists, test[test["rating"] >= 3]),
        "disliked hits": (lists.merge(test)["rating"] < 3).mean(),
    }


def dislikes(run: Run) -> None:
    rows = run.rows(_dislikes, 3, run.labels("LinkPredictor", "SIPS"), [None, "auto"])
    show("douban", rows, ["model", "dislike_below"])


def _planted(data: Path, seed: int, name: str, label: str) -> Row:
    rng = np.random.default_rng(seed)
    if name == "codex_s":
        edges = pd.read_csv(data / "typed" / name / "train.csv.gz")
    else:
        edges = load_edges(data, name)[_ENDS]
    nodes, n = np.unique(edges[_ENDS]), len(edges) // 49
    planted = edges.sample(n, random_state=seed)
    planted[_ENDS] = np.sort(rng.choice(nodes, (n, 2)), axis=1)
    model = _model(label, seed, "undirected").fit(pd.concat([edges, planted]))
    table = model.suspicious_links(None)
    found = table.merge(planted.drop_duplicates(), how="left", indicator=True)
    auc = roc_auc_score(found["_merge"] == "both", -found["score"])
    return {"graph": name, "model": label, "AUC": auc}


def suspicious(run: Run) -> None:
    """--only sees "graph: model"."""
    cases = (
        f"{g}: {m}" for g in ("yeast", "codex_s") for m in ("SIPS", "LinkPredictor")
    )
    for case in run.labels(*cases):
        rows = run.rows(_planted, 3, *zip(case.split(": "), strict=True))
        show("Random links, 2% of all", rows, ["graph", "model"], 3)


def _companies(sizes: Any, first: int, rng: np.random.Generator) -> pd.DataFrame:
    """Each has its members by one of two sets of relations, and there is some noise."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    rows = [
        (company, relation, len(sizes) + member)
        for member, company in enumerate(owner)
        for relation in ([0, 1, 2], [3, 4])[rng.integers(2)]
    ]
    noise = rng.integers(len(sizes), len(owner) * 6 // 5, (len(owner), 2))
    rows += [(a, 5 + rng.integers(2), b) for a, b in noise if a != b]
    table = pd.DataFrame(rows, columns=["source", "relation", "target"])
    table[_ENDS] += first
    return table.drop_duplicates()


def _hub(data: Path, seed: int, n_members: int) -> Row:
    rng = np.random.default_rng(seed)
    model = _model("LinkPredictor", seed, "directed")
    model.fit(_companies(rng.integers(2, 12, 150), 0, rng))
    new = _companies([n_members], 10**6, rng)
    is_test = (rng.random(len(new)) < 0.1) & (new["source"] == 10**6)
    ranks = link_ranks(model, new[is_test], links=new[~is_test], role="source")
    return {"members": n_members, "hits@10": (ranks["rank"] <= 10).mean()}


def hub(run: Run) -> None:
    rows = run.rows(_hub, 3, [200, 1000, 4000])
    show("Questions from the hub of a new typed graph", rows, "members", 2)


if __name__ == "__main__":
    tasks = products, hidden_nodes, one_list, new_users, dislikes, suspicious, hub
    main(__doc__, *tasks)
