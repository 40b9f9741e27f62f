"""Every metric against brute force: all orders in which ties could be broken."""

from itertools import permutations

import numpy as np
import pytest
from graphs import blocks, held_out, quick
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ndcg_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_sips import BaselinePredictor, metrics
from sklearn_sips.model_selection import EdgeKFold, NodeKFold


class Table(BaseEstimator):
    """A model whose scores are given."""

    def fit(self, scores, trained, graph_type):
        self.scores_, self.graph_type_ = scores, graph_type
        self.adjacency_ = sparse.csr_array(trained)
        self.nodes_ = self.target_nodes_ = np.arange(len(scores))
        return self

    def pairwise_similarity(self, sources, targets):
        return self.scores_[np.ix_(sources, targets)]

    def similarity(self, X):
        return self.scores_[*np.asarray(X).T]


def brute_force(queries, k):
    by_link = {"mrr": [], "mean_rank": [], f"hits@{k}": []}
    by_node = {"node_auc": [], "map": [], f"precision@{k}": [], f"recall@{k}": []}
    for links, others in queries:
        scores = np.r_[links, others]
        orders = np.array(
            [
                o
                for o in permutations(range(len(scores)))
                if (np.diff(scores[list(o)]) <= 0).all()
            ]
        )
        is_link = orders < len(links)
        for link in range(len(links)):
            rank = 1 + np.cumsum(~is_link, axis=1)[orders == link]
            for values, value in zip(
                by_link.values(), (1 / rank, rank, rank <= k), strict=True
            ):
                values.append(value.mean())
        precision = np.cumsum(is_link, axis=1) / np.arange(1, len(scores) + 1)
        top = is_link[:, :k].sum(axis=1).mean()
        auc = roc_auc_score(np.arange(len(scores)) < len(links), scores)
        for values, value in zip(
            by_node.values(),
            (auc, precision[is_link].mean(), top / k, top / len(links)),
            strict=True,
        ):
            values.append(value)
    return {name: np.mean(values) for name, values in (by_link | by_node).items()}


@given(
    st.integers(0, 9999),
    st.sampled_from(["undirected", "directed", "bipartite"]),
    st.sampled_from(["source", "target", "both"]),
    st.integers(1, 3),
)
def test_ranking_metrics_equal_brute_force(seed, graph_type, role, k):
    rng = np.random.default_rng(seed)
    # 0: no link, 1: trained on, 2: tested, 3: known from elsewhere.
    kind, scores = (
        rng.choice(4, (6, 6), p=[0.45, 0.15, 0.3, 0.1]),
        rng.integers(3, size=(6, 6)) * 1.0,
    )
    kind[0, 1], kind[0, 2], kind[1, 3], kind[3, 1], kind[4, 5] = 2, 0, 0, 0, 3
    if graph_type != "bipartite":
        np.fill_diagonal(kind, -1)
    listed = kind
    if graph_type == "undirected":
        listed = np.triu(kind)
        kind, scores = listed + np.triu(kind, 1).T, np.maximum(scores, scores.T)
    views = {
        "source": [(listed, kind, scores)],
        "target": [(listed.T, kind.T, scores.T)],
    }
    views["both"] = (
        [(kind, kind, scores)]
        if graph_type == "undirected"
        else views["source"] + views["target"]
    )
    rows = [
        (t, a, s)
        for view in views[role]
        for t, a, s in zip(*view, strict=True)
        if (t == 2).any() and (a == 0).any()
    ]
    # Nodes without a training link are left out, unless all are such nodes.
    rows = [row for row in rows if (row[1] == 1).any()] or rows
    expected = brute_force([(s[t == 2], s[a == 0]) for t, a, s in rows], k)

    data = Table().fit(scores, kind == 1, graph_type), np.argwhere(listed == 2)
    options = {"role": role, "known_links": np.argwhere(listed == 3)}
    report = metrics.link_report(*data, k=k, **options)
    assert {name: report[name] for name in expected} == pytest.approx(expected)
    assert report["n_nodes"] == len(rows)
    singly = [
        f(*data, **options) for f in (metrics.mean_reciprocal_rank, metrics.mean_rank)
    ]
    singly += [metrics.hits_at_k(*data, k=k, **options)]
    singly += [
        f(*data, **options)
        for f in (metrics.mean_node_auc, metrics.mean_average_precision)
    ]
    singly += [
        f(*data, k=k, **options) for f in (metrics.precision_at_k, metrics.recall_at_k)
    ]
    assert singly == pytest.approx(list(expected.values()))


@given(
    st.lists(st.integers(0, 2), min_size=1, max_size=3),
    st.lists(st.integers(0, 2), min_size=1, max_size=4),
    st.integers(1, 5),
)
def test_shared_hits_equal_brute_force(links, others, k):
    labels = [1] * len(links) + [0] * len(others)
    expected = brute_force([(np.array(links), np.array(others))], k)[f"hits@{k}"]
    assert metrics.shared_hits_at_k(labels, links + others, k=k) == pytest.approx(
        expected
    )


def test_constant_scores_give_chance():
    report = metrics.link_report(
        Table().fit(np.zeros((101, 101)), np.zeros((101, 101)), "directed"), [(0, 1)]
    )
    assert (
        report["mean_rank"],
        report["hits@10"],
        report["node_auc"],
        report["roc_auc"],
    ) == (50.5, 0.1, 0.5, 0.5)


def test_given_non_links_are_the_shared_ones():
    train, X, y = held_out(blocks())
    model = quick().fit(train)
    report = metrics.link_report(model, X, y, k=3)
    assert report["roc_auc"] == model.score(X, y)
    assert report["shared_hits@3"] == metrics.shared_hits_at_k(
        y, model.similarity(X), k=3
    )
    assert report["mrr"] == metrics.mean_reciprocal_rank(model, X[y == 1])


def test_scorers_work_on_links_alone_at_the_end_of_a_pipeline():
    edges = np.column_stack([blocks(), np.zeros(len(blocks()), int)])
    pipeline = make_pipeline(
        FunctionTransformer(lambda X: X[:, :2]), quick(handle_unknown="error")
    )
    scoring = {"mrr": metrics.link_scorer("mrr"), "map": metrics.mean_average_precision}
    grid = {"sipsembedding__n_components": [1, 6]}
    search = GridSearchCV(
        pipeline,
        grid,
        cv=EdgeKFold(2),
        scoring=scoring,
        refit="mrr",
        n_jobs=2,
        error_score="raise",
    ).fit(edges)
    assert search.best_params_ == {"sipsembedding__n_components": 6}
    assert metrics.mean_node_auc(search, edges) > 0.9
    assert metrics.mean_rank(search, np.array([(0, 777, 0)])) > 1


@pytest.mark.parametrize("name", ["hits", "hits@0", "mrr@3", "accuracy", []])
def test_an_unknown_metric_lists_the_known_ones(name):
    with pytest.raises(ValueError, match="'hits@<k>'"):
        metrics.link_scorer(name)


def test_other_classifiers_are_refused_with_advice():
    with pytest.raises(TypeError, match="scoring='roc_auc'"):
        metrics.link_report(LogisticRegression(), blocks())


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("splitter", [EdgeKFold(4), NodeKFold(4)])
def test_a_random_graph_gives_chance(splitter, graph_type):
    aucs = []
    for rng in map(np.random.default_rng, range(4)):
        edges = rng.integers(400, size=(5000, 2))
        train, test = next(splitter.split(edges))
        noise = rng.normal(size=(400, 4))
        model = quick(graph_type=graph_type, node_features=noise, max_iter=5)
        report = metrics.link_report(model.fit(edges[train]), edges[test])
        aucs.append([model.score(edges[test]), report["roc_auc"], report["node_auc"]])
    assert np.mean(aucs, axis=0) == pytest.approx([0.5] * 3, abs=0.02)


@given(st.integers(0, 9999), st.integers(1, 9))
def test_ndcg_is_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    kind, scores = rng.choice(3, (6, 8)), rng.integers(4, size=(6, 8)) * 1.0
    kind[:, :3], kind[5, 1] = [0, 1, 2], 0
    kind[5][kind[5] == 1] = 0  # This node has no training link, so does not count.
    model = Table().fit(scores, kind == 1, "bipartite")
    model.target_nodes_ = np.arange(8)
    expected = [
        ndcg_score([a[a != 1] / 2], [s[a != 1]], k=k)
        for a, s in zip(kind[:5], scores, strict=False)
    ]
    found = metrics.ndcg_at_k(model, np.argwhere(kind == 2), k=k, role="source")
    assert found == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("model", [quick(), BaselinePredictor("common_neighbors")])
def test_top_k_metrics_from_suggestions_equal_those_of_a_full_ranking(
    model, graph_type
):
    edges = np.random.default_rng(0).permutation(blocks(150, 10, 0.4))
    test = np.vstack([edges[:80], [(3, 900), (901, 4), (5, 902)]])
    model.set_params(graph_type=graph_type).fit(edges[100:])
    options = {"role": "both", "known_links": edges[80:100]}
    for k in (3, 60):
        names = [f"{name}@{k}" for name in ("ndcg", "recall", "precision", "hits")]
        report = metrics.link_report(model, test, k=k, **options)
        for name in names:
            metric = getattr(metrics, f"{name.partition('@')[0]}_at_k")
            assert metric(model, test, k=k, **options) == pytest.approx(report[name])


def test_top_k_metrics_need_no_full_ranking(monkeypatch):
    train, X, y = held_out(blocks())
    model = quick().fit(train)
    monkeypatch.setattr(type(model), "pairwise_similarity", None)
    assert metrics.ndcg_at_k(model, X[y == 1], k=5) > 0.3
