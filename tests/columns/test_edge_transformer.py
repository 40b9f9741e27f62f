import pickle

import numpy as np
import pandas as pd
import pytest
from graphs import blocks, quick
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_sips import BaselinePredictor, EdgeTransformer
from sklearn_sips.model_selection import EdgeKFold

EDGES = blocks(90, between=0.03)
PAYMENTS = pd.DataFrame(
    {"amount": 1.5, "day": 3, "payer": EDGES[:, 0], "payee": EDGES[:, 1]}
)
IS_FRAUD = EDGES[:, 0] // 15 != EDGES[:, 1] // 15


def test_it_finds_odd_rows_beside_other_columns():
    graph = EdgeTransformer(quick(), cv=3), ["payer", "payee"]
    steps = (
        make_column_transformer(graph, remainder="passthrough"),
        StandardScaler(),
        LogisticRegression(),
    )
    cv = EdgeKFold(2, columns=["payer", "payee"])
    assert (
        cross_val_score(
            make_pipeline(*steps), PAYMENTS, IS_FRAUD, cv=cv, scoring="roc_auc"
        ).min()
        > 0.85
    )


def test_without_labels_the_target_is_ignored_and_no_row_sees_itself():
    model = EdgeTransformer(
        BaselinePredictor(), graph_type="directed", labels=False
    ).set_output(transform="pandas")
    table = model.fit_transform(EDGES, IS_FRAUD)
    assert table.equals(model.fit_transform(EDGES, np.linspace(0, 9, len(EDGES))))
    seen = pickle.loads(pickle.dumps(model)).transform(EDGES)
    assert (
        table.pagerank_per_link[IS_FRAUD].mean()
        < seen.pagerank_per_link[IS_FRAUD].mean() / 3
    )
    assert_array_equal(seen.score, model.estimator_.decision_function(EDGES))


def test_splitters_take_wide_frames_and_any_target():
    expected = next(EdgeKFold().split(EDGES))[1]
    amounts = np.linspace(0, 9, len(EDGES))
    for cv, X in (
        (EdgeKFold(columns=[2, 3]), PAYMENTS.to_numpy()),
        (EdgeKFold(), PAYMENTS.rename(columns={"payer": "From", "payee": "To"})),
    ):
        assert_array_equal(next(cv.split(X, amounts))[1], expected)
    with pytest.raises(ValueError, match=r"columns=\[...\]"):
        next(EdgeKFold().split(PAYMENTS))
    with pytest.raises(ValueError, match="columns must be"):
        next(EdgeKFold(columns=["payer", "paid"]).split(PAYMENTS))


def test_ids_of_another_type_are_refused():
    with pytest.raises(ValueError, match="one type"):
        EdgeTransformer(BaselinePredictor()).fit(EDGES).transform(EDGES.astype(str))


def test_with_times_a_row_is_described_by_its_past():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.integers(30, size=(300, 2)), columns=["source", "target"])
    log["time"] = np.arange(300)
    other = log.assign(target=np.r_[log["target"][:200], rng.integers(30, size=100)])
    step = EdgeTransformer(BaselinePredictor(half_life=None), cv=3)
    assert (step.fit_transform(log)[:200] == step.fit_transform(other)[:200]).all()
