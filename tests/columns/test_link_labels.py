import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_sips import BaselinePredictor, EdgeTransformer, load, save

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.integers(80, size=(3000, 2)), columns=["source", "target"])
ROWS = ROWS.query("source != target").drop_duplicates().reset_index(drop=True)
NOISE = RNG.integers(2, size=len(ROWS))


def step(graph_type="directed", **params):
    baseline = BaselinePredictor("popularity", half_life=None)
    model = EdgeTransformer(baseline, graph_type=graph_type, cv=2, **params)
    return model.set_output(transform="pandas")


def test_a_new_pair_has_the_shrunken_means_of_its_ends():
    train, y = ROWS[ROWS["target"] != 5], NOISE[ROWS["target"] != 5]
    train = pd.concat([train, pd.DataFrame({"source": [9], "target": 5})])
    y = np.r_[y, 1]
    u = train["target"][train["source"] == 5].iloc[0]
    row = step().fit(train, y).transform([(u, 5)]).iloc[0]
    for name, rows in {
        "source": train["source"] == u,
        "target": train["target"] == 5,
        "source_incoming": train["target"] == u,
        "target_outgoing": train["source"] == 5,
        "reverse": (train["source"] == 5) & (train["target"] == u),
    }.items():
        assert row[f"{name}_label_count"] == rows.sum() > 0
        expected = (y[rows].sum() + 2 * y.mean()) / (rows.sum() + 2)
        assert_allclose(row[f"{name}_label_mean"], expected)


@pytest.mark.parametrize("column", ["label_at_rank_4", "triangles_label_product"])
def test_two_camps_are_found_where_no_mean_shows_them(column):
    y = ROWS["source"] % 2 == ROWS["target"] % 2
    table = step().fit_transform(ROWS, y)
    assert roc_auc_score(y, table[column]) > 0.98
    assert roc_auc_score(y, table["source_label_mean"]) < 0.55


@pytest.mark.parametrize("graph_type", ["auto", "undirected", "directed", "bipartite"])
def test_no_copy_of_a_pair_shows_it_its_label(graph_type):
    once = ROWS["source"] < ROWS["target"]
    rows, y = ROWS[once], NOISE[once]
    is_symmetric = graph_type in ("auto", "undirected")
    copies = rows.set_axis(["target", "source"], axis=1) if is_symmetric else rows
    X, model = pd.concat([rows, copies]), step(graph_type)
    table = model.fit_transform(X, np.r_[y, y]).filter(like="label")
    assert_array_equal(model.transform(X)[table.columns], table)
    fold = model._model["labels"].folds.fold[: len(y)]
    y[[0, np.argmax((fold == fold[0]) & (y != y[0]))]] ^= 1  # The overall mean stays.
    changed = model.fit_transform(X, np.r_[y, y])[table.columns]
    assert_array_equal(changed.iloc[[0, len(y)]], table.iloc[[0, len(y)]])
    assert not changed.equals(table)


def test_a_table_is_mirrored_by_its_rows_and_nearly_all_labels():
    once = ROWS["source"] < ROWS["target"]
    both = pd.concat([ROWS[once], ROWS[once].set_axis(["target", "source"], axis=1)])
    y = np.r_[NOISE[once], NOISE[once]]
    y[0] ^= 1
    assert "reverse_label_mean" not in step("auto").fit_transform(both, y)
    assert "reverse_label_mean" in step("auto").fit_transform(
        ROWS[::9], ROWS.index[::9] == 0
    )


def test_rows_without_a_time_are_refused_after_a_log():
    model = step().fit(ROWS[:99].assign(time=range(99)), NOISE[:99])
    with pytest.raises(ValueError, match="'time'"):
        model.transform(ROWS)


def test_dates_that_are_not_read_are_refused():
    with pytest.raises(ValueError, match="'paid'"):
        step().fit(ROWS.assign(paid=pd.Timestamp("2025-01-01")), NOISE)


def test_shuffled_labels_score_chance_on_the_training_rows():
    pipeline = make_pipeline(step(), StandardScaler(), LogisticRegression())
    assert pipeline.fit(ROWS, NOISE).score(ROWS, NOISE) < 0.56


@settings(max_examples=5, deadline=None)
@given(st.integers(0, 299), st.sampled_from(["auto", "undirected", "bipartite"]))
def test_a_row_sees_only_earlier_labels(row, graph_type):
    log, y = ROWS[:300].assign(time=np.arange(300) // 3), NOISE[:300].copy()
    model, is_earlier = step(graph_type), log["time"] <= log["time"][row]
    before = model.fit_transform(log, y), model.transform(log)
    latest = model.transform(log.assign(time=101))
    y[row] ^= 1
    assert model.fit_transform(log, y)[is_earlier].equals(before[0][is_earlier])
    assert model.transform(log)[is_earlier].equals(before[1][is_earlier])
    assert not model.transform(log.assign(time=101)).equals(latest)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["ok", "fraud"], ["label"]),
        (["a", "b", "c"], ["label_a", "label_b", "label_c"]),
        ([1, 2, 5], ["label", "label_1", "label_2", "label_5"]),
        ([0.5, 2.0, 7.25, np.nan], ["label"]),
        ([[0, 1], [1, 1], [1, 0]], ["label0", "label1"]),
    ],
)
def test_each_kind_of_target_gets_its_columns(y, expected):
    table = step().fit_transform(ROWS[:120], y * (120 // len(y)))
    means = table.filter(regex="^target_label.*mean$").columns.tolist()
    assert means == [f"target_{name}_mean" for name in expected]
    assert np.isfinite(table).all(axis=None)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1], "each of the 3 rows"),
        ([np.nan] * 3, "no label"),
        ([0, 1, np.inf], "row 2"),
    ],
)
def test_a_bad_target_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        step().fit(ROWS[:3], y)


def test_relations_and_unknown_ids_survive_storage(tmp_path):
    X = ROWS.assign(relation=np.where(NOISE, "refund", "sale"))
    model = step().fit(X, NOISE)
    new = pd.DataFrame({"source": 900, "target": 901, "relation": ["refund", "gift"]})
    table = model.transform(new)
    assert_allclose(table["relation_label_mean"], [1, NOISE.mean()], atol=0.01)
    assert_allclose(table["label_at_rank_4"], NOISE.mean())
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").transform(X).equals(model.transform(X))
    with pytest.raises(ValueError, match="'relation'"):
        model.transform(ROWS)


def test_a_search_tunes_the_default_estimator():
    steps = EdgeTransformer(cv=2), StandardScaler(), LogisticRegression()
    grid = {"edgetransformer__estimator__n_components": [5]}
    search = GridSearchCV(clone(make_pipeline(*steps)), grid, cv=2)
    search.fit(ROWS[:600], ROWS["source"][:600] % 2)
    assert search.best_estimator_[0].estimator_.n_components_ == 5
    assert search.best_score_ > 0.85
