"""scikit-learn's settings and tools that reach into an estimator."""

import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, quick
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import HalvingGridSearchCV, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_sips import LinkPredictor, SIPSEmbedding
from sklearn_sips.model_selection import EdgeKFold, EdgeShuffleSplit, with_non_links

EDGES = blocks()
KIND = pd.Series(np.arange(60) // 15, dtype="category")
both = pytest.mark.parametrize("cls", [SIPSEmbedding, LinkPredictor])


@both
@pytest.mark.parametrize("table", [KIND, KIND.to_frame("kind").assign(x=1.5)])
def test_categories_work_whatever_transformers_are_set_to_give(cls, table):
    model = quick(cls, node_features=table[:59]).fit(EDGES[(EDGES < 59).all(axis=1)])
    expected = model.similarity(EDGES, node_features=table)
    with config_context(transform_output="pandas"):
        assert_array_equal(model.similarity(EDGES, node_features=table), expected)
        model.fit(EDGES[(EDGES < 59).all(axis=1)])
        assert_array_equal(model.similarity(EDGES, node_features=table), expected)


@both
def test_a_frozen_transformer_is_used_as_it_is(cls):
    table = block_features()
    scaler = StandardScaler().fit(table[:9])
    frozen = quick(
        cls, node_features=table, feature_transformer=FrozenEstimator(scaler)
    )
    by_hand = quick(cls, node_features=scaler.transform(table))
    assert_array_equal(*(m.fit(EDGES).similarity(EDGES) for m in (frozen, by_hand)))


@both
@pytest.mark.parametrize("size", [1e40, 1e200])
def test_late_features_far_out_of_range_are_refused(cls, size):
    model = quick(cls, node_features=block_features()).fit(EDGES)
    late = pd.DataFrame([[size, -size, 0, 0]], index=[60])
    with pytest.raises(ValueError, match="for the nodes 60. Check their unit"):
        model.predict_proba([(0, 60)], node_features=late)


@pytest.mark.parametrize("cv", [EdgeShuffleSplit(1), EdgeKFold(2)])
def test_a_learning_curve_has_both_classes_at_every_size(cv):
    X, y = with_non_links(EDGES, random_state=0)
    _, _, scores = learning_curve(
        quick(), X, y, cv=cv, scoring="roc_auc", train_sizes=[0.3, 1.0]
    )
    assert 0.5 < scores[0].mean() < scores[1].mean()


def test_successive_halving_runs_over_epochs():
    search = HalvingGridSearchCV(
        quick(encoder="table"),
        {"n_components": [1, 2, 8]},
        resource="max_iter",
        min_resources=8,
        max_resources=24,
        cv=EdgeKFold(2),
    )
    assert search.fit(EDGES).best_params_ == {"n_components": 8, "max_iter": 24}


def test_sample_weight_is_routed_through_a_pipeline_as_classifier():
    weight = 1.0 + 9 * (EDGES[:, 0] < 15)
    with config_context(enable_metadata_routing=True):
        scores = []
        for wanted in (True, False):
            steps = make_pipeline(
                StandardScaler().set_fit_request(sample_weight=True),
                LogisticRegression().set_fit_request(sample_weight=wanted),
            )
            model = quick(LinkPredictor, embedding="drop", classifier=steps)
            scores.append(model.fit(EDGES, sample_weight=weight).similarity(EDGES))
    assert not np.allclose(*scores)
