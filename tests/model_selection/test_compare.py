import numpy as np
import pandas as pd
import pytest
from graphs import blocks, quick
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from typed_graphs import medicine

from sklearn_sips import BaselinePredictor
from sklearn_sips.metrics import link_report, link_scorer, ndcg_at_k
from sklearn_sips.model_selection import EdgeShuffleSplit, _compare, compare

EDGES = pd.DataFrame(blocks(), columns=["source", "target"])
SPLIT = next(EdgeShuffleSplit(test_size=0.2).split(EDGES))
TRAIN, TEST = (EDGES.iloc[rows] for rows in SPLIT)


def by_node(model, role):
    """Each node's NDCG@5, from its served list."""
    test = (
        TEST
        if role
        else pd.concat([TEST, TEST[::-1].set_axis(TEST.columns[::-1], axis=1)])
    )
    test = test[test["source"].isin(TRAIN["source"] if role else TRAIN.stack())]
    top = clone(model).fit(TRAIN).recommend(test["source"].unique(), 5)
    gains, found = 1 / np.log2(np.arange(2, 7)), {}
    for node, wanted in test.groupby("source")["target"]:
        is_hit = top["target"][top["source"] == node].isin(wanted)
        found[node] = gains @ is_hit / gains[: len(wanted)].sum()
    return pd.Series(found)


def test_the_intervals_are_students_over_the_nodes():
    models = {n: quick(graph_type="directed", max_iter=n) for n in (1, 12)}
    table = compare(models, EDGES, [SPLIT], "ndcg@5", baselines=[], n_seeds=1)
    worse, better = (by_node(model, "source") for model in models.values())
    assert table.index.tolist() == [12, 1]
    assert_allclose(table["score"], [better.mean(), worse.mean()])
    own = stats.ttest_1samp(worse, 0).confidence_interval()
    paired = stats.ttest_rel(worse, better).confidence_interval()
    assert_allclose(table.loc[1, ["low", "high"]], own)
    assert_allclose(table.loc[1, ["difference_low", "difference_high"]], paired)
    assert table.loc[12, "difference":"difference_high"].tolist() == [0, 0, 0]
    assert table["n_nodes"].tolist() == [len(worse)] * 2


def test_two_nodes_that_rank_the_same_link_widen_the_interval():
    row = compare(
        {"": quick()}, EDGES, [SPLIT], "ndcg@5", baselines=[], n_seeds=1
    ).iloc[0]
    scores = by_node(quick(), None)
    errors, n = (scores - scores.mean()) / len(scores), len(scores)
    shared = 2 * TEST.map(errors.get).prod(axis=1).sum()
    assert shared > 0
    variance = (errors @ errors + shared) * n / (n - 1)
    assert row["high"] - row["score"] == pytest.approx(
        stats.t.ppf(0.975, n - 1) * variance**0.5
    )


def test_repeating_a_split_does_not_narrow_the_interval():
    once, thrice = (
        compare({"": BaselinePredictor()}, EDGES, [SPLIT] * n, baselines=["popularity"])
        for n in (1, 3)
    )
    assert_allclose(once.drop(columns="seconds"), thrice.drop(columns="seconds"))


def test_further_metrics_and_rules_reach_pipelines_and_searches():
    model, rules = BaselinePredictor("knn"), {"exclude": list(range(0, 60, 4))}
    search = GridSearchCV(model, {"strategy": ["knn"]}, cv=EdgeShuffleSplit(1))
    models = {"pipeline": make_pipeline(model), "search": search}
    scorer = link_scorer(["recall@5", "mrr"], **rules)
    table = compare(models, EDGES, [SPLIT], scorer, baselines=["knn"])
    assert not hasattr(model, "nodes_")
    report = link_report(model.fit(TRAIN), TEST, k=5, **rules)
    assert_allclose(table[["score", "mrr"]], [[report["recall@5"], report["mrr"]]] * 3)
    assert table.index[0] == "baseline: knn"  # The simplest wins a tie.


def test_a_log_is_split_by_time_and_gets_the_baselines_of_times(monkeypatch, capsys):
    log = EDGES.sample(300, replace=True, random_state=0).assign(time=range(300))
    monkeypatch.setattr(_compare, "_MOST_FOR_PAGERANK", 250)  # Pairs count, not rows.
    table = compare({"mine": (model := BaselinePredictor())}, log, verbose=1)
    assert {"baseline: transitions", "baseline: pagerank"} <= set(table.index)
    assert table["score"]["mine"] == pytest.approx(
        ndcg_at_k(model.fit(log[:270]), log[270:])
    )
    assert "7/7" in capsys.readouterr().err


def test_the_baselines_rank_the_same_kinds_of_node_as_the_estimators():
    edges = medicine(15)
    ids = pd.Series(edges[["source", "target"]].stack().unique())
    kinds = ids.str.rstrip("0123456789").set_axis(ids)
    held, free = (
        compare(
            {"": BaselinePredictor("popularity", node_kinds=given)},
            edges,
            2,
            "mrr",
            baselines=["popularity"],
        )["score"]
        for given in (kinds, None)
    )
    assert held[""] == held["baseline: popularity"] > free[""]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"estimators": [quick()]}, ValueError, "a dict from names"),
        (
            {"estimators": {"a": LogisticRegression()}},
            TypeError,
            "'a' must be an estimator of links",
        ),
        (
            {"estimators": {1: quick(), 2: quick(graph_type="directed")}},
            ValueError,
            "one graph_type",
        ),
        ({"scoring": "roc_auc"}, ValueError, "no interval"),
        ({"scoring": "accuracy"}, ValueError, "A metric must be"),
        ({"scoring": ndcg_at_k}, ValueError, "link_scorer"),
        ({"baselines": "knn"}, ValueError, "unless a list"),
        ({"baselines": ["nearest"]}, ValueError, "strategy"),
        ({"cv": []}, ValueError, "no splits"),
    ],
)
def test_bad_arguments_are_named_before_any_training(arguments, error, message):
    untrainable = {"": quick(n_components=-1)}
    with pytest.raises(error, match=message):
        compare(**{"estimators": untrainable, "X": EDGES} | arguments)
