"""Links with a time, in every estimator, in the metrics and in the splitter."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from graphs import blocks, pair_set, quick, spectral
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from sklearn_sips import BaselinePredictor, LinkPredictor, load, save
from sklearn_sips.metrics import link_report, link_scorer, ndcg_at_k
from sklearn_sips.model_selection import EdgeTimeSplit
from sklearn_sips.ranking import _fit

ENDS = ["source", "target"]


def moving(seed=0):
    """A log of 120 nodes, who form new groups of 15 after time 700."""
    rng = np.random.default_rng(seed)
    old = blocks(120, inside=0.7, between=0, seed=seed)
    new = rng.permutation(120)[blocks(120, inside=0.7, between=0, seed=seed + 1)]
    time = np.r_[rng.integers(300, size=len(old)), rng.integers(700, 1000, len(new))]
    return pd.DataFrame(np.vstack([old, new]), columns=ENDS).assign(time=time)


def habits():
    """A log in which a third of the pairs keep writing, and the others wrote once."""
    rng, pairs = np.random.default_rng(0), blocks(90, inside=0.5)
    rows = np.vstack([pairs, pairs[::3][rng.integers(len(pairs) // 3, size=1500)]])
    time = np.r_[rng.integers(500, size=len(pairs)), rng.integers(1000, size=1500)]
    return pd.DataFrame(rows, columns=ENDS).assign(time=time)


def split(log, **options):
    return (
        log.iloc[r]
        for r in next(
            EdgeTimeSplit(1, test_size=0.1, graph_type="undirected", **options).split(
                log
            )
        )
    )


GRAPH_TYPES = "undirected", "directed", "bipartite"
LOG = moving()
PAST, NEXT = split(LOG)
MAKERS = {
    "table": lambda **p: quick(encoder="table", n_components=12, **p),
    "spectral": spectral,
    "predictor": lambda **p: quick(
        LinkPredictor, embedding=spectral(half_life=None), **p
    ),
    "knn": lambda **p: BaselinePredictor("knn", **p),
    "recent": lambda **p: BaselinePredictor("recent", **p),
    "transitions": lambda **p: BaselinePredictor("transitions", **p),
}


@pytest.mark.parametrize(
    ("name", "graph_type"),
    [
        ("table", "undirected"),
        ("spectral", "directed"),
        *product(["predictor", "knn", "recent", "transitions"], GRAPH_TYPES),
    ],
)
def test_neither_unit_nor_origin_nor_order_matters(name, graph_type):
    model = MAKERS[name](graph_type=graph_type, handle_unknown="ignore")
    expected = model.fit(PAST).similarity(NEXT, links=NEXT[:9])
    for convert in (
        lambda t: 7 * t - 1e6,
        lambda t: (
            pd.Timestamp("2020-03-01", tz="Europe/Oslo") + pd.to_timedelta(t, "h")
        ),
    ):
        past, later = (rows.assign(time=convert(rows["time"])) for rows in (PAST, NEXT))
        twin = pickle.loads(pickle.dumps(model.fit(past[::-1])))
        assert_allclose(twin.similarity(later, links=later[:9]), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["table", "spectral", "knn"])
def test_auto_lets_outdated_links_decay(name):
    decaying, lasting = (MAKERS[name](half_life=h).fit(PAST) for h in ("auto", None))
    assert lasting.half_life_ is None
    assert decaying.half_life_ < 300
    assert ndcg_at_k(decaying, NEXT) > ndcg_at_k(lasting, NEXT) + 0.05


def test_auto_may_choose_no_decay():
    edges = np.random.default_rng(0).permutation(blocks(300, inside=0.3))
    log = pd.DataFrame(edges, columns=ENDS).assign(time=range(len(edges)))
    assert BaselinePredictor("knn").fit(log).half_life_ is None


def test_a_link_counts_half_after_a_half_life():
    log = pd.DataFrame([(0, 1), (1, 2), (0, 3), (3, 4), (1, 2)], columns=ENDS)
    log["time"] = pd.to_datetime("2024-01-10") - pd.to_timedelta([0, 9, 0, 2, 0], "D")
    model = BaselinePredictor("recent", graph_type="directed", half_life="2 days").fit(
        log
    )
    assert model.half_life_ == pd.Timedelta(days=2)
    assert_allclose(model.similarity([(0, 2), (0, 4)]), [2 + 2 * 2**-4.5, 1], rtol=1e-4)
    later = pd.DataFrame(
        {"source": [9], "target": 4, "time": pd.Timestamp("2024-01-12")}
    )
    assert_allclose(model.similarity([(0, 4)], links=later), 1.25, rtol=1e-4)
    paths = (
        model.set_params(strategy="common_neighbors")
        .fit(log[:4])
        .similarity([(0, 4), (1, 3)])
    )
    assert paths[0] == pytest.approx(paths[1] / 2)


@pytest.mark.parametrize("embedding", ["drop", spectral(), quick(max_iter=3)])
def test_nothing_later_than_an_example_reaches_its_features(embedding, monkeypatch):
    def first_period(log):
        tables, make = [], _fit.make_examples

        def spy(whole, embed, hold_outs, *options):
            examples = make(whole, embed, hold_outs, *options)
            tables.append((hold_outs[0].rest.now, examples))
            return tables[-1][1]

        with monkeypatch.context() as patch:
            patch.setattr(_fit, "make_examples", spy)
            quick(LinkPredictor, embedding=embedding, hidden_fraction=0.05).fit(log)
        return tables[0]

    end, examples = first_period(LOG)
    is_later = LOG["time"] > LOG["time"].quantile(0.96)
    changed = LOG.assign(
        target=LOG["target"].mask(is_later, (LOG["source"] + 50) % 120)
    )
    assert LOG["time"].quantile(0.88) < end < LOG["time"].quantile(0.92)
    assert first_period(changed)[1].table.equals(examples.table)


def test_repeats_are_ranked_counted_and_no_leak():
    past, later = split(habits(), repeats=True)
    model = quick(LinkPredictor, embedding="drop").fit(past)
    top = model.recommend(later["source"].unique(), k=1, include_known=True)
    assert len(pair_set(top[ENDS]) - pair_set(past[ENDS][past["time"] > 500])) <= 1
    assert model.score(later) > 0.95
    found = link_scorer("ndcg@5", include_known=True)(model, later)
    assert found == pytest.approx(
        link_report(model, later, k=5, include_known=True)["ndcg@5"]
    )
    assert found > 0.85 > ndcg_at_k(quick().fit(past), later, k=5, include_known=True)
    with pytest.raises(ValueError, match="only repeats"):
        ndcg_at_k(model, later)
    with pytest.raises(ValueError, match="trained on"):
        model.score(past[:50])


@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
def test_later_events_give_the_recency_that_a_refit_would(graph_type):
    past, later = split(habits(), repeats=True)
    model = quick(LinkPredictor, embedding="drop", graph_type=graph_type).fit(past)
    table = model.pair_features(later[:20], links=later)
    rows, span = pd.concat([past, later]), model._model.groups[1].half_lives[3]
    for (u, v), row in zip(
        later[ENDS][:20].to_numpy(), table.itertuples(), strict=True
    ):
        age = (
            rows["time"].max()
            - rows["time"][(rows["source"] == u) & (rows["target"] == v)]
        )
        assert (row.history_3, row.history_4) == pytest.approx(
            ((2 ** (-age / span)).sum(), len(age)), rel=1e-4
        )
        assert row.history_age == pytest.approx(age.min() / span, abs=1e-5)


def test_training_goes_on_with_later_events():
    model = quick(half_life=100).fit(PAST).partial_fit(NEXT)
    assert (model.half_life_, model.adjacency_.nnz) == (
        100,
        2 * len(pair_set(LOG[ENDS])),
    )
    with pytest.raises(ValueError, match="all of a model's rows have a time"):
        model.partial_fit(NEXT[ENDS])


@pytest.mark.parametrize(
    ("model", "log", "message"),
    [
        (
            quick(),
            LOG.assign(time=LOG["time"].mask(LOG.index == 7)),
            "missing time in row 7",
        ),
        (quick(), LOG.assign(time="noon"), "pandas.to_datetime"),
        (quick(half_life=3), LOG[ENDS], "needs a column named 'time'"),
        (quick(half_life="3 days"), LOG, "half_life must be a number"),
        (
            quick(half_life=3),
            LOG.assign(time=pd.Timestamp(0)),
            "such as '30 days'.*are dates",
        ),
        (quick(half_life="6m"), LOG.assign(time=pd.Timestamp(0)), "minutes or months"),
        (quick(half_life="7"), LOG.assign(time=pd.Timestamp(0)), "such as '30 days'"),
        (BaselinePredictor("recent"), LOG[ENDS], "needs a column named 'time'"),
        (BaselinePredictor("transitions"), LOG[ENDS], "needs a column named 'time'"),
        (LinkPredictor(), LOG.assign(time=1), "the same time"),
    ],
)
def test_bad_times_are_named(model, log, message):
    with pytest.raises(ValueError, match=message):
        model.fit(log)


def test_later_events_must_have_the_same_kind_of_time():
    with pytest.raises(ValueError, match="times are numbers, and these are datetimes"):
        BaselinePredictor().fit(PAST).recommend(
            [0], links=NEXT.assign(time=pd.Timestamp(0))
        )


@given(st.integers(0, 999), st.integers(1, 3), st.booleans())
def test_a_time_split_trains_on_all_of_the_past(seed, n_splits, repeats):
    rng = np.random.default_rng(seed)
    log = pd.DataFrame(rng.integers(12, size=(90, 3)), columns=[*ENDS, "time"])
    splits = list(
        EdgeTimeSplit(n_splits, repeats=repeats, graph_type="undirected").split(log)
    )
    assert len(splits) == n_splits
    starts = [log["time"][train].max() for train, _ in splits]
    for (train, test), start, stop in zip(
        splits, starts, [*starts[1:], 99], strict=True
    ):
        assert_array_equal(np.sort(train), np.flatnonzero(log["time"] <= start))
        seen = set() if repeats else pair_set(log[ENDS].iloc[train])
        period = log[log["time"].between(start + 1, stop)]
        assert list(test) == [
            i for i, u, v, _ in period.itertuples() if frozenset((u, v)) not in seen
        ]


def test_a_search_tunes_the_half_life():
    cv, scoring = (
        EdgeTimeSplit(2, test_size=0.1, graph_type="undirected"),
        link_scorer("ndcg@10"),
    )
    search = GridSearchCV(
        BaselinePredictor(), {"half_life": [None, 100]}, cv=cv, scoring=scoring
    )
    assert search.fit(LOG).best_params_ == {"half_life": 100}


def test_events_in_the_far_future_warn():
    with pytest.warns(UserWarning, match="all else counts as old"):
        BaselinePredictor().fit(PAST).recommend([0], links=NEXT.assign(time=10**5))


def test_later_links_decay_from_the_latest_of_them():
    ring = pd.DataFrame([(i, (i + 1) % 20, i) for i in range(20)])
    ring.columns = ["source", "target", "time"]
    model = BaselinePredictor("resource_allocation", half_life=10).fit(ring)
    links = pd.DataFrame({"source": 99, "target": [3, 12], "time": [25, 45]})
    early, late = model.explain([(99, 4), (99, 13)], links=links)["weight"]
    both = links.assign(time=45)
    as_late = model.explain([(99, 4), (99, 13)], links=both)["weight"]
    assert late == pytest.approx(as_late[1])
    assert early < 0.9 * as_late[0]


def test_a_half_life_of_pandas_is_stored(tmp_path):
    log = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3]})
    log["time"] = pd.date_range("2025-01-01", periods=3)
    week = pd.Timedelta("7D")
    save(BaselinePredictor(half_life=week).fit(log), tmp_path / "model")
    opened = load(tmp_path / "model")
    assert opened.half_life == opened.half_life_ == week


def test_minutes_after_hours_are_not_taken_for_months():
    log = LOG.assign(time=pd.to_datetime(LOG["time"], unit="m"))
    model = BaselinePredictor("recent", half_life="1h30m").fit(log)
    assert model.half_life_ == pd.Timedelta(minutes=90)


def test_a_link_is_no_repeat_of_an_earlier_non_link():
    log = pd.DataFrame([(0, 1), (2, 3), (0, 1), (2, 3), (4, 5)], columns=ENDS)
    log["time"], y = [1, 1, 2, 2, 2], [1, 0, 1, 1, 1]
    _, test = next(EdgeTimeSplit(1, graph_type="undirected").split(log, y))
    assert test.tolist() == [3, 4]
