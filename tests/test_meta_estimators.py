"""The estimators inside scikit-learn's own machinery."""

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from graphs import block_features, blocks, held_out, named, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    RandomizedSearchCV,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from skorch.callbacks import Callback

from sklearn_sips import IPDSEmbedding, IPSEmbedding, NodeTransformer, SIPSEmbedding
from sklearn_sips.model_selection import EdgeKFold, with_non_links

EDGES = blocks()
X, Y = with_non_links(named(EDGES), graph_type="undirected", random_state=0)
GRID = {"n_components": [2, 6], "hidden_layer_sizes": [8, 16]}
three = pytest.mark.parametrize("cls", [IPSEmbedding, SIPSEmbedding, IPDSEmbedding])


@pytest.mark.parametrize(
    ("cls", "labelled"),
    [(IPSEmbedding, False), (SIPSEmbedding, True), (IPDSEmbedding, False)],
)
def test_searches_give_the_same_results_in_parallel(cls, labelled):
    data, scoring = ((X, Y), "roc_auc") if labelled else ((named(EDGES),), None)
    options = {"cv": EdgeKFold(2), "scoring": scoring, "error_score": "raise"}
    model = quick(cls)
    serial = (
        GridSearchCV(model, GRID, **options).fit(*data).cv_results_["mean_test_score"]
    )
    parallel = GridSearchCV(model, GRID, n_jobs=2, **options).fit(*data)
    random = RandomizedSearchCV(model, GRID, n_iter=2, n_jobs=2, **options).fit(*data)
    assert_array_equal(parallel.cv_results_["mean_test_score"], serial)
    assert set(random.cv_results_["mean_test_score"]) <= set(serial)
    assert len(set(serial)) == 4
    assert parallel.best_score_ > 0.75


@three
def test_cross_validate_equals_a_hand_written_loop(cls):
    result = cross_validate(
        quick(cls), X, Y, cv=EdgeKFold(3), scoring="roc_auc", n_jobs=2
    )
    expected = [
        roc_auc_score(
            Y[test], quick(cls).fit(X.iloc[train], Y[train]).similarity(X.iloc[test])
        )
        for train, test in EdgeKFold(3).split(X, Y)
    ]
    assert_allclose(result["test_score"], expected)


@three
def test_plain_folds_of_a_sorted_edge_list_do_not_crash(cls):
    scores = cross_val_score(
        quick(cls, handle_unknown="warn"), EDGES, cv=5, error_score="raise"
    )
    assert np.isfinite(scores).all()


@three
def test_as_a_middle_step_before_a_classifier(cls):
    pipeline = make_pipeline(quick(cls), StandardScaler(), LogisticRegression())
    assert (
        cross_val_score(pipeline, X, Y, cv=EdgeKFold(3), scoring="roc_auc").mean() > 0.8
    )


@three
def test_as_the_last_step_after_a_selection(cls):
    table = named(EDGES).assign(year=2020)
    pipeline = make_pipeline(
        FunctionTransformer(lambda t: t[["source", "target"]]), quick(cls)
    )
    assert cross_val_score(pipeline, table, cv=EdgeKFold(3)).mean() > 0.8


@three
def test_calibration_and_stacking(cls):
    train, pairs, labels = held_out(EDGES)
    data = with_non_links(train, exclude=pairs, graph_type="undirected", random_state=0)
    for model in (
        CalibratedClassifierCV(quick(cls), cv=EdgeKFold(3)),
        StackingClassifier(
            [("a", quick(cls)), ("b", quick(n_components=3))], cv=EdgeKFold(3)
        ),
    ):
        assert roc_auc_score(labels, model.fit(*data).predict_proba(pairs)[:, 1]) > 0.85


def test_a_parallel_search_does_not_oversubscribe_threads():
    class RecordThreads(Callback):
        def on_epoch_end(self, net, **kwargs):
            net.history.record("threads", torch.get_num_threads())

    scores = cross_validate(
        quick(skorch_callbacks=[RecordThreads()]),
        blocks(),
        cv=EdgeKFold(2),
        scoring=lambda model, X: {
            "training": model.net_.history[-1, "threads"],
            "scoring": torch.get_num_threads(),
        },
        n_jobs=2,
    )
    assert scores["test_training"].tolist() == [1, 1]
    assert scores["test_scoring"].max() <= max(1, joblib.cpu_count() // 2)


def test_clones_share_features_but_nothing_else():
    features = block_features()
    model = quick(node_features=features, feature_transformer=StandardScaler()).fit(
        EDGES
    )
    twin = clone(make_pipeline(model))[0]
    assert twin.node_features is features
    assert twin.feature_transformer is not model.feature_transformer
    assert not hasattr(twin, "embedding_")


def test_features_as_long_as_the_edge_list_are_not_sliced():
    ring = [(i, (i + 1) % 60) for i in range(60)]
    result = cross_validate(
        quick(node_features=block_features()),
        ring,
        cv=EdgeKFold(3),
        return_estimator=True,
    )
    assert [len(model.embedding_) for model in result["estimator"]] == [60] * 3


def test_a_parallel_search_with_early_stopping_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    search = GridSearchCV(
        quick(early_stopping=True), {"n_components": [2, 6]}, cv=EdgeKFold(2), n_jobs=2
    )
    assert search.fit(EDGES).best_estimator_.validation_scores_
    assert not list(tmp_path.iterdir())


def test_nodes_are_classified_and_k_is_tuned_by_that_task():
    table = pd.DataFrame(
        {"id": [f"n{i:03d}" for i in range(60)], "noise": np.arange(60) % 7}
    )
    vectors = NodeTransformer(quick(), named(EDGES), hops=0, labels=False)
    pipeline = make_pipeline(
        make_column_transformer((vectors, ["id"]), remainder="passthrough"),
        LogisticRegression(),
    )
    name = "columntransformer__nodetransformer__estimator__n_components"
    search = GridSearchCV(pipeline, {name: [1, 6]}, cv=3).fit(
        table, np.arange(60) // 15
    )
    assert search.best_params_ == {name: 6}
    assert search.best_score_ > 0.9
    assert len(search.best_estimator_[0].get_feature_names_out()) == 7


def test_nodes_are_clustered():
    pipeline = make_pipeline(
        NodeTransformer(quick(), EDGES), KMeans(4, n_init=3, random_state=0)
    )
    assert (
        adjusted_rand_score(pipeline.fit_predict(range(60)), np.arange(60) // 15) > 0.9
    )


def test_node_transformer_follows_role_and_handle_unknown():
    model = NodeTransformer(
        quick(graph_type="directed", handle_unknown="error"),
        EDGES,
        role="target",
        hops=0,
    ).fit([0])
    assert_array_equal(
        model.transform([[3], [1]]), model.estimator_.target_embedding_[[3, 1]]
    )
    with pytest.raises(ValueError, match="777"):
        model.transform([777])
    with pytest.raises(ValueError, match="one column"):
        model.transform(EDGES)
