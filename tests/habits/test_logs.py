"""Times as logs have them, and the probabilities of what comes next."""

import numpy as np
import pandas as pd
import pytest
from graphs import pair_set, spectral
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_sips import BaselinePredictor, LinkPredictor
from sklearn_sips.graph import Times, build_graph, check_edge_list
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.model_selection import EdgeTimeSplit, LeaveLinksOut

ENDS, START = ["source", "target"], pd.Timestamp("2025-01-01")
USER, STEP = np.divmod(np.arange(1200), 6)
# Each user comes at an hour of their own, and takes six items in a row.
VIEWS = pd.DataFrame({"source": USER, "target": (7 * USER + STEP) % 50}).assign(
    time=START + pd.to_timedelta(60 * USER + STEP, "min")
)


def transitions():
    return BaselinePredictor("transitions", graph_type="bipartite")


def split(splitter, log):
    return (log.iloc[rows] for rows in next(splitter.split(log)))


def sittings(minutes):
    """400 users each come once, and mostly take items that have their last digit."""
    rng = np.random.default_rng(0)
    liking = 4 * (np.arange(400)[:, None] % 10 == np.arange(150) % 10)
    item = np.argsort(-liking - rng.gumbel(size=liking.shape))[:, :8]
    user = np.arange(400).repeat(8)
    time = rng.uniform(0, 5e5, 400)[user] + rng.uniform(0, minutes, len(user))
    return pd.DataFrame({"user": user, "item": item.ravel(), "time": time})


@given(st.lists(st.integers(0, 5) | st.integers(0, 10**17), min_size=2), st.booleans())
def test_nanoseconds_keep_their_order(offsets, as_dates):
    ticks = pd.Series(offsets) + 1_700_000_000 * 10**9
    values = Times.check(pd.to_datetime(ticks) if as_dates else ticks).values
    assert_array_equal(pd.Series(values).rank(), pd.Series(offsets).rank())


def test_an_update_that_is_nanoseconds_later_is_later():
    log = VIEWS.assign(time=1_700_000_000 * 10**9 + STEP)
    model = transitions().fit(log[STEP < 4]).partial_fit(log[STEP == 4])
    assert ndcg_at_k(model, log[STEP == 5][ENDS]) > 0.9


@pytest.mark.parametrize(
    ("time", "has_clock"),
    [
        (STEP, False),
        (STEP - 5, False),
        (np.arange(1200), False),
        (USER + STEP, True),
        (START + pd.to_timedelta(STEP, "D"), True),
    ],
)
def test_only_numbers_that_count_events_are_positions(time, has_clock):
    graph = build_graph(check_edge_list(VIEWS.assign(time=time)), "bipartite")
    assert graph.has_clock == has_clock


@pytest.mark.parametrize("items", [[10, 40, 20], [20, 10, 40]])
def test_events_after_a_pause_keep_their_order(items):
    time = pd.date_range("2025-01-20", periods=3, freq="min")
    late = pd.DataFrame({"source": 999, "target": items, "time": time})
    with pytest.warns(UserWarning, match="3 stray times"):
        model = transitions().fit(pd.concat([VIEWS, late]))
    assert model.recommend([999], k=1)["target"].item() == items[-1] + 1


@pytest.mark.parametrize("n_others", [0, 20])
def test_a_wrong_year_in_an_update_ages_nothing(n_others):
    log = VIEWS.assign(time=START + pd.to_timedelta(7 * np.arange(1200), "h"))
    slip = log[:1].assign(time=log["time"].max() + pd.Timedelta(days=365))
    model = BaselinePredictor("recent", half_life="7 days").fit(log)
    best = model.recommend([100], k=3)["score"].min()
    with pytest.warns(UserWarning, match="1 stray times"):
        model.partial_fit(pd.concat([log[1200 - n_others :], slip]))
    assert model.recommend([100], k=3)["score"].min() > 0.9 * best


def test_times_with_and_without_a_zone_are_refused():
    zoned = VIEWS.assign(time=VIEWS["time"].dt.tz_localize("Asia/Tokyo"))
    with pytest.raises(ValueError, match="Only some times have a zone"):
        transitions().fit(pd.concat([zoned, VIEWS[:1]]))
    with pytest.raises(ValueError, match="have a zone, and these have no zone"):
        transitions().fit(zoned).partial_fit(VIEWS[:1])
    with pytest.raises(ValueError, match="have no zone, and these have a zone"):
        transitions().fit(VIEWS).recommend([0], links=zoned[:1])


def test_times_do_not_spoil_the_lists_of_users_who_came_long_ago():
    once = sittings(15)
    twice = once.assign(time=once["time"] + 4e4 * (np.arange(len(once)) % 16 > 12))
    for log in (once, twice):
        train, test = split(LeaveLinksOut(latest=True), log)
        model = LinkPredictor("drop", n_repeats=4, random_state=0)
        timed, untimed = (
            ndcg_at_k(model.fit(rows), test.iloc[:, :2])
            for rows in (train, train.iloc[:, :2])
        )
        assert timed > 0.93 * untimed


def test_a_log_of_baskets_serves_a_new_basket_to_taste():
    log = sittings(0)
    model = LinkPredictor("drop", n_repeats=4, random_state=0).fit(
        log[log["user"] >= 50]
    )
    baskets = log[log["user"] < 50].groupby("user").head(4).iloc[:, :2]
    top = model.recommend(np.arange(50), k=3, links=baskets)
    assert (top["source"] % 10 == top["target"] % 10).mean() > 0.85


@pytest.mark.parametrize("graph_type", ["undirected", "directed"])
@pytest.mark.parametrize("model", [spectral(), LinkPredictor("drop", n_repeats=3)])
def test_a_logs_probabilities_are_those_of_its_next_period(model, graph_type):
    # Most messages repeat a few pairs, so a link that is missing seldom comes next.
    rng = np.random.default_rng(0)
    pairs = 20 * rng.integers(10, size=(6000, 1)) + rng.zipf(1.3, (6000, 2)) % 20
    log = pd.DataFrame(pairs, columns=ENDS).assign(time=rng.random(6000))
    past, later = split(EdgeTimeSplit(1, test_size=0.1, graph_type=graph_type), log)
    model.set_params(graph_type=graph_type, random_state=0).fit(past)
    top = model.top_links(200, probability=True)
    listed, linked = (
        pair_set(t[ENDS], graph_type == "undirected") for t in (top, later)
    )
    assert top["probability"].mean() == pytest.approx(
        len(listed & linked) / 200, abs=0.1
    )


def test_the_clock_goes_on_once_a_second_update_confirms_a_pause():
    model = BaselinePredictor("recent", half_life="1 day").fit(VIEWS)
    later = VIEWS[1:3].assign(time=pd.to_datetime(["2025-01-20", "2025-01-21"]))
    with pytest.warns(UserWarning, match="1 stray times"):
        model.partial_fit(later[:1])
    end = model.partial_fit(later[1:])._model.graph.now
    assert end == later["time"].max().timestamp()


def test_a_batch_in_milliseconds_is_refused_by_a_model_of_seconds():
    log = VIEWS.assign(time=1_700_000_000 + 1000 * np.arange(len(VIEWS)))
    later = log[-40:].assign(time=log["time"][-40:] * 1000)
    model = BaselinePredictor("recent").fit(log[:-40])
    with pytest.raises(ValueError, match="two units"):
        model.partial_fit(later)
    with pytest.raises(ValueError, match="two units"):
        model.fit(pd.concat([log[:-40], later]))
