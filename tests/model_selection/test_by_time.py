"""Holding out each source's last links, and all rows from a cutoff on."""

import warnings
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

from sklearn_sips import BaselinePredictor, LeakageWarning
from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import EdgeTimeSplit, LeaveLinksOut

COLUMNS = ["source", "target", "time"]
ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7), st.integers(0, 6)))
# One source has enough links for any split.
LONG = [(9, i, i) for i in range(7)]


def last_links(rows, n_links):
    """For each source that can spare them: the time of its n-th last new link."""
    since = {}
    for source, target, time in sorted(rows, key=lambda row: row[2]):
        since.setdefault(source, {}).setdefault(target, time)
    starts = {}
    for source, links in since.items():
        times = sorted(links.values())
        if len(times) > n_links and times[-n_links] > times[0]:
            starts[source] = times[-n_links]
    return since, starts


@given(ROWS, st.integers(1, 3), st.integers(1, 2))
def test_latest_tests_the_last_links_and_trains_on_what_came_before(
    rows, n_links, n_splits
):
    log = pd.DataFrame(rows := rows + LONG, columns=COLUMNS)
    cv = LeaveLinksOut(n_links, n_splits=n_splits, latest=True, graph_type="bipartite")
    splits, left = list(cv.split(log)), set(range(len(rows)))
    assert len(splits) == cv.get_n_splits() == n_splits
    for train, test in reversed(splits):
        since, starts = last_links([rows[i] for i in left], n_links)
        assert test.tolist() == [
            i
            for i, (u, v, _) in enumerate(rows)
            if since[u].get(v, -1) >= starts.get(u, np.inf)
        ]
        left = {i for i in left if rows[i][2] < starts.get(rows[i][0], np.inf)}
        assert set(train) == left


def test_latest_keeps_a_reply_with_its_message_unless_directed():
    log = pd.DataFrame([(0, 1, 0), (0, 2, 1), (2, 0, 2)], columns=COLUMNS)
    for graph_type, tested in (("undirected", [1, 2]), ("directed", [1])):
        _, test = next(LeaveLinksOut(latest=True, graph_type=graph_type).split(log))
        assert test.tolist() == tested


def test_latest_does_not_take_user_1_for_item_1():
    log = pd.DataFrame({"user": [0, 0, 1, 1], "item": [1, 0, 0, 1], "time": range(4)})
    assert next(LeaveLinksOut(latest=True).split(log))[1].tolist() == [1, 3]


def test_latest_leaves_out_later_non_links():
    log = pd.DataFrame([(0, i, i) for i in range(1, 5)], columns=COLUMNS)
    train, test = next(LeaveLinksOut(latest=True).split(log, [1, 0, 1, 0]))
    assert (sorted(train), test.tolist()) == ([0, 1], [2])


def test_a_purchase_after_a_view_is_the_latest_link_and_its_relation_stays():
    rows = [(u, 7, r, t) for u in range(3) for t, r in enumerate(["view", "buy"])]
    log = pd.DataFrame(rows, columns=["source", "target", "relation", "time"])
    with warnings.catch_warnings(action="ignore", category=LeakageWarning):
        train, test = next(LeaveLinksOut(latest=True).split(log))
        _, later = next(EdgeTimeSplit(cutoff=1).split(log))
    assert (sorted(train), test.tolist()) == ([0, 1, 2, 4], [3, 5])
    assert later.tolist() == [1, 3, 5]


@given(ROWS, st.floats(0.5, 6), st.booleans())
def test_a_cutoff_trains_on_all_before_it(rows, cutoff, repeats):
    log = pd.DataFrame(rows := rows + LONG, columns=COLUMNS)
    cv = EdgeTimeSplit(cutoff=cutoff, repeats=repeats, graph_type="bipartite")
    ((train, test),) = cv.split(log)
    assert sorted(train) == [i for i, row in enumerate(rows) if row[2] < cutoff]
    seen = set() if repeats else {rows[i][:2] for i in train}
    assert test.tolist() == [
        i for i, row in enumerate(rows) if row[2] >= cutoff and row[:2] not in seen
    ]


def hourly(zone=None):
    time = pd.date_range("2025-03-01", periods=48, freq="h", tz=zone)
    return pd.DataFrame(
        {"source": 100 + np.arange(48) % 5, "target": range(48)}
    ).assign(time=time)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize(
    "cutoff", ["2025-03-02", date(2025, 3, 2), np.datetime64("2025-03-02")]
)
def test_a_date_is_in_the_zone_of_the_column(cutoff, zone):
    assert next(EdgeTimeSplit(cutoff=cutoff).split(hourly(zone)))[1][0] == 24


def test_a_cutoff_keeps_its_own_zone():
    cv = EdgeTimeSplit(cutoff="2025-03-02T00:00Z")
    assert next(cv.split(hourly("Asia/Tokyo")))[1][0] == 33


@pytest.mark.parametrize(
    "cv", [EdgeTimeSplit(cutoff=4), LeaveLinksOut(latest=True, n_splits=2)]
)
def test_they_cross_validate(cv):
    rows = [(u, 20 + (u + t) % 9, t) for u in range(9) for t in range(5)]
    model = BaselinePredictor("transitions", graph_type="bipartite")
    log, scoring = pd.DataFrame(rows, columns=COLUMNS), link_scorer("ndcg@1")
    found = cross_val_score(model, log, cv=cv, scoring=scoring)
    assert found.tolist() == [1] * cv.get_n_splits()


@pytest.mark.parametrize(
    ("make", "log", "message"),
    [
        (lambda: LeaveLinksOut(latest="yes"), hourly(), "latest must be"),
        (lambda: LeaveLinksOut(latest=True), [(0, 1), (0, 2)], "column named 'time'"),
        (lambda: LeaveLinksOut(latest=True), hourly().assign(time=1), "equal time"),
        (lambda: EdgeTimeSplit(3, cutoff=1), hourly(), "Leave out n_splits"),
        (lambda: EdgeTimeSplit(cutoff=1, test_size=5), hourly(), "and test_size"),
        (lambda: EdgeTimeSplit(cutoff=2025), hourly(), "cutoff must be a date"),
        (lambda: EdgeTimeSplit(cutoff="soon"), hourly(), "cutoff must be a date"),
        (lambda: EdgeTimeSplit(cutoff="2"), hourly().assign(time=1), "be a number"),
        (lambda: EdgeTimeSplit(cutoff="2026"), hourly(), "from 2025-03-01.* to 2025"),
        (lambda: EdgeTimeSplit(cutoff="2025-03-01"), hourly(), "no rows on one side"),
    ],
)
def test_bad_input_is_named(make, log, message):
    with pytest.raises(ValueError, match=message):
        next(make().split(log))
