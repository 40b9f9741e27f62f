"""Whatever ``save`` writes, ``load`` opens, for any values of the parameters."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from graphs import block_features, blocks, quick
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse, stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_sips import (
    IPDSEmbedding,
    LinkPredictor,
    PoincareEmbedding,
    SIPSEmbedding,
    load,
    save,
)
from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import EdgeKFold, with_non_links

EDGES, NUMBERS = blocks(), block_features()
DAYS = pd.date_range("2025-03-01", periods=60)
LOG = pd.DataFrame(EDGES, columns=["source", "target"]).assign(time=DAYS[EDGES[:, 0]])
FEATURES = [
    NUMBERS.astype(np.float32),
    NUMBERS.tolist(),
    sparse.csr_array(NUMBERS.round()),
    sparse.coo_matrix(NUMBERS.round()),
    sparse.lil_array(NUMBERS.round()),
    torch.tensor(NUMBERS),
    pl.DataFrame(NUMBERS),
    pl.Series(NUMBERS[:, 0]),
    pa.table({"a": NUMBERS[:, 0], "b": NUMBERS[:, 1]}),
    pd.DataFrame(NUMBERS, columns=pd.MultiIndex.from_product([["a", "b"], [1, 2]])),
    pd.DataFrame({"bin": pd.cut(NUMBERS[:, 0], 3), "x": NUMBERS[:, 1]}),
    pd.Series(DAYS.to_period("M")).astype("category"),
    pd.Series(DAYS.tz_localize("Europe/Oslo")).astype("category"),
    pd.Series(DAYS.date).astype("category"),
    pd.Series(["a", None, "b"] * 20, dtype="category"),
    pd.Series([Decimal(i) / 4 for i in range(60)]).astype("category"),
    pd.DataFrame(
        {"n": pd.array(range(60), "Int32"), "b": pd.array([True, False] * 30)}
    ),
]


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "model"

    def save_and_load(model):
        save(model, path)
        return load(path)

    return save_and_load


@pytest.mark.parametrize("features", FEATURES, ids=lambda f: type(f).__name__)
def test_features_of_any_container_come_back_as_they_were(features, again):
    twin = again(model := quick(node_features=features, max_iter=1).fit(EDGES))
    assert_array_equal(twin.similarity(EDGES), model.similarity(EDGES))
    assert type(twin.node_features) is type(features)
    if hasattr(features, "equals"):
        assert twin.node_features.equals(features)
    else:
        dense = [
            f.toarray() if sparse.issparse(f) else np.asarray(f)
            for f in (twin.node_features, features)
        ]
        assert_array_equal(*dense)
    twin.partial_fit([(0, 59)])


@settings(max_examples=25)
@given(
    cls=st.sampled_from([SIPSEmbedding, IPDSEmbedding, PoincareEmbedding]),
    params=st.fixed_dictionaries(
        {
            "n_components": st.sampled_from([5, np.int64(6)]),
            "half_life": st.sampled_from(
                [
                    None,
                    "9 days",
                    pd.Timedelta(days=7),
                    datetime.timedelta(3),
                    np.timedelta64(5, "D"),
                ]
            ),
        },
        optional={
            "hidden_layer_sizes": st.sampled_from([3, (3, 2), [2], np.array([2])]),
            "alpha": st.sampled_from([0, np.float32(0.01)]),
            "loss": st.sampled_from(["softmax", "logistic", "poisson"]),
            "device": st.just(torch.device("cpu")),
            "random_state": st.builds(np.random.RandomState, st.just(0))
            | st.builds(np.random.default_rng, st.just(0)),
        },
    ),
    shared=st.fixed_dictionaries(
        {},
        optional={
            "node_features": st.sampled_from(FEATURES),
            "graph_type": st.sampled_from(["directed", "bipartite"]),
        },
    ),
    nested=st.booleans(),
)
def test_any_parameters_come_back_with_the_same_scores(
    cls, params, shared, nested, again
):
    model = quick(cls, max_iter=1, **params, **shared)
    if nested:
        model = quick(LinkPredictor, embedding=model, n_repeats=1, **shared)
    twin = again(model.fit(LOG))
    assert_array_equal(twin.decision_function(EDGES), model.decision_function(EDGES))
    before, after = (m.embedding if nested else m for m in (model, twin))
    for name, value in params.items():
        assert type(getattr(after, name)) is type(value)
        if name == "random_state":
            assert after.random_state.random() == before.random_state.random()
        else:
            assert_equal(getattr(after, name), value)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary()
    | st.dates()
    | st.datetimes().map(lambda time: time.replace(fold=0))
    | st.timedeltas()
    | st.decimals(allow_nan=False),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["@", "#", "a", 1, (2,), None]), inner)
    ),
    max_leaves=6,
)


@given(VALUES)
def test_an_attribute_of_the_users_comes_back_unchanged(again, value):
    model = SIPSEmbedding()
    model.note_ = value
    assert repr(again(model).note_) == repr(value)


SHORT = quick(max_iter=2, node_features=NUMBERS)
GRID = {"n_components": [2, 3], "feature_transformer": [None, StandardScaler()]}
RANKING = link_scorer("mrr", known_links=LOG[:3])


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(SHORT, {"n_components": range(2, 4)}),
        GridSearchCV(
            SHORT, GRID, cv=KFold(2, shuffle=True, random_state=0), scoring="roc_auc"
        ),
        GridSearchCV(SHORT, {}, cv=2, scoring=["roc_auc", "f1"], refit="f1"),
        RandomizedSearchCV(
            make_pipeline(SHORT, LogisticRegression()),
            {
                "sipsembedding__alpha": stats.loguniform(0.01, 0.1),
                "sipsembedding__n_components": stats.randint(2, 5),
            },
            n_iter=2,
            cv=2,
        ),
        HalvingGridSearchCV(
            SHORT,
            GRID,
            resource="max_iter",
            min_resources=1,
            max_resources=3,
            cv=EdgeKFold(2),
            scoring=RANKING,
        ),
    ],
)
def test_searches_come_back_whole(model, again):
    X, y = with_non_links(EDGES, random_state=0)
    twin = again(model.fit(X, y))
    assert twin.score(X, y) == model.score(X, y)
    assert repr(twin.best_params_) == repr(model.best_params_)
    assert (
        pd.DataFrame(twin.cv_results_)
        .map(str)
        .equals(pd.DataFrame(model.cv_results_).map(str))
    )
    assert twin.fit(X, y).best_score_ > 0


def test_our_estimator_is_trusted_inside_another_librarys(tmp_path):
    X, y = with_non_links(EDGES, random_state=0)
    save(model := CalibratedClassifierCV(SHORT, cv=2).fit(X, y), tmp_path / "model")
    parts = [
        f"sklearn.calibration._{name}"
        for name in ("CalibratedClassifier", "SigmoidCalibration")
    ]
    assert_array_equal(
        load(tmp_path / "model", trusted=parts).predict_proba(X), model.predict_proba(X)
    )
