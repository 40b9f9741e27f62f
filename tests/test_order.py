"""The order of each source's events: sequences, transitions, sessions and visitors."""

import copy

import numpy as np
import pandas as pd
import pytest
from graphs import quick, spectral
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sklearn_sips import BaselinePredictor, LinkPredictor, load, save
from sklearn_sips.estimators import graph_of
from sklearn_sips.graph import Sequences
from sklearn_sips.metrics import ndcg_at_k, suggestion_report
from sklearn_sips.validation import hold_out

ENDS = ["source", "target"]
GRAPH_TYPES = "undirected", "directed", "bipartite"
N_ITEMS = 40


def episodes():
    """200 users who each watch six episodes in a row; the times are positions."""
    user, position = np.divmod(np.arange(1200), 6)
    episode = (
        np.random.default_rng(0).integers(N_ITEMS, size=200)[user] + position
    ) % N_ITEMS
    return pd.DataFrame({"source": user, "target": episode, "time": position})


LOG = episodes()
TRAIN, LAST = LOG[LOG["time"] < 5], LOG[LOG["time"] == 5]
MAKERS = {
    "predictor": lambda **p: quick(LinkPredictor, embedding=spectral(), **p),
    "spectral": lambda **p: spectral(n_components=24, **p),
    "auto": lambda **p: quick(n_components=24, max_iter=2, **p),
    "transitions": lambda **p: BaselinePredictor("transitions", **p),
}
SMALL_LOGS = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 5), st.integers(0, 4)),
    min_size=1,
    max_size=20,
).map(lambda rows: pd.DataFrame(rows, columns=[*ENDS, "time"]))


@pytest.fixture(scope="module")
def models():
    return {
        name: make(graph_type="bipartite").fit(TRAIN) for name, make in MAKERS.items()
    }


@pytest.fixture(params=MAKERS)
def model(request, models):
    return models[request.param]


def session(items, source=-1, **columns):
    return pd.DataFrame({"source": source, "target": items, **columns})


def scores(model, links, source=-1):
    return model.pairwise_similarity([source], np.arange(N_ITEMS), links=links)[0]


def successors(log):
    """The transitions by the manual's formula, for a log without ties."""
    counts = np.zeros((12, 12))
    for _, own in log.sort_values("time").groupby("source"):
        items = own["target"].tolist()
        for i, a in enumerate(items):
            for d, b in enumerate(items[i + 1 : i + 9]):
                counts[a, b] += 0.7**d
    return counts


@pytest.mark.parametrize("graph_type", GRAPH_TYPES)
def test_the_transitions_baseline_follows_its_formula(graph_type):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.integers(12, size=(200, 2)), columns=ENDS)
    log = log.assign(time=rng.permutation(200)).query("source != target")
    model = BaselinePredictor("transitions", graph_type=graph_type).fit(log)
    if graph_type == "undirected":
        log = pd.concat([log, log.set_axis(["target", "source", "time"], axis=1)])
    expected, counts = np.zeros((12, 12)), successors(log)
    after = counts / (1 + counts.sum(axis=1, keepdims=True))
    for source, own in log.sort_values("time", ascending=False).groupby("source"):
        weights = 0.7 ** np.arange(len(own))
        expected[source] = weights @ after[own["target"]] / weights.sum()
    if graph_type == "undirected":
        expected += expected.T
    nodes, pairs = np.arange(12), np.argwhere(~np.eye(12, dtype=bool))
    at = tuple(pairs.T)
    assert_allclose(model.pairwise_similarity(nodes, nodes)[at], expected[at], 1e-5)
    assert_allclose(model.similarity(pairs), expected[at], 1e-5)
    top = model.recommend(k=3, role="target", include_known=True)
    assert_allclose(top["score"], expected[top["source"], top["target"]], 1e-5)


def test_the_transitions_baseline_counts_within_a_relation():
    steps = {"view": 1, "buy": -1}
    rows = [
        (100 + u, name, (u + step * t) % 9, t)
        for name, step in steps.items()
        for u in range(9)
        for t in range(3)
    ]
    log = pd.DataFrame(rows, columns=["source", "relation", "target", "time"])
    model = BaselinePredictor("transitions", graph_type="bipartite").fit(log)
    for name, step in steps.items():
        for clicks in ([1, 5], [5, 1]):
            links = pd.DataFrame({"source": 7, "relation": name, "target": clicks})
            top = model.recommend([7], k=1, relation=name, links=links)
            assert top["target"].tolist() == [clicks[-1] + step]


def test_the_next_episode_comes_before_the_one_before_the_first(model):
    # Without order, the two are equally near to a user's five episodes.
    earlier = LAST.assign(target=(LAST["target"] - 6) % N_ITEMS)
    assert (
        model.similarity(LAST[ENDS]) > model.similarity(earlier[ENDS])
    ).mean() > 0.95
    assert ndcg_at_k(model, LAST[ENDS]) > 0.85


@pytest.mark.parametrize("source", [-1, 0], ids=["visitor", "user"])
def test_a_session_is_followed_from_its_last_row(model, source):
    first = (TRAIN["target"].iloc[0] + 12) % N_ITEMS
    runs = [(first + start + np.arange(3)) % N_ITEMS for start in (0, 15)]
    for before, after in (runs, runs[::-1]):
        links = session([*before, *after], source)
        top = model.recommend([source], k=1, links=links)
        assert top["target"].tolist() == [(after[-1] + 1) % N_ITEMS]


def test_a_sessions_times_outrank_its_rows(model):
    # As float32, these Unix times would be equal.
    timed = session([7, 30, 20], time=1.7e9 + np.array([2, 0, 1]))
    assert_allclose(scores(model, timed), scores(model, session([30, 20, 7])), 1e-5)


def test_a_users_events_as_a_session_give_that_users_vector(models):
    links = TRAIN[TRAIN["source"] == 3].assign(source=-1)
    for model in models["spectral"], models["auto"]:
        assert_allclose(model.embed([-1], links=links), model.embed([3]), atol=1e-4)
    assert models["auto"].encoder_ == "graph_network"


def test_the_metrics_see_the_history_that_is_served(model):
    links, test = (LOG[LOG["time"] == t].iloc[:30] for t in (0, 2))
    links, test = (rows.assign(source=-1 - rows["source"]) for rows in (links, test))
    served = model.recommend(test["source"], links=links)
    expected = suggestion_report(served, test[ENDS])["ndcg@10"]
    assert ndcg_at_k(model, test[ENDS], links=links) == pytest.approx(expected)
    assert 0.3 < expected < 1


def test_a_long_history_loses_its_oldest_events(models):
    model, latest = models["transitions"], [3, 9] * 25
    cut = scores(model, session(latest))
    assert np.array_equal(scores(model, session([20, *latest])), cut)
    assert scores(model, session([20, *latest[1:]]))[21] > cut[21]


def test_a_stored_model_serves_the_same_session(model, tmp_path):
    save(model, tmp_path / "model")
    links = session([30, 5, 6])
    assert_allclose(scores(load(tmp_path / "model"), links), scores(model, links), 1e-6)


def test_an_update_moves_a_user_on(models):
    for name, model in models.items():
        model = copy.deepcopy(model)
        model.partial_fit(session([30, 10, 11, 12], 500, time=range(4)))
        assert model.recommend([500], k=1)["target"].tolist() == [13], name


def test_an_embedding_ignores_an_order_that_says_nothing():
    rng = np.random.default_rng(0)
    own = (
        rng.random((120, 10)).argsort(axis=1)[:, :6]
        + 10 * (np.arange(120) % 8)[:, None]
    )
    log = LOG.iloc[:720].assign(target=own.ravel())
    model = spectral(graph_type="bipartite")
    with_times = model.fit(log).embedding_
    assert_allclose(with_times, model.fit(log[ENDS]).embedding_)


def test_an_embedding_ignores_an_order_that_hides_older_interests():
    # Each user picks at random from three of twelve groups of five items.
    rng = np.random.default_rng(0)
    groups = rng.random((300, 12)).argsort(axis=1)[:, :3]
    liked = (5 * groups[:, :, None] + np.arange(5)).reshape(300, 15)
    user, position = np.divmod(np.arange(3600), 12)
    log = session(rng.permuted(liked, axis=1)[:, :12].ravel(), user, time=position)
    model = spectral(n_components=16, graph_type="bipartite")
    with_times = model.fit(log).embedding_
    assert_allclose(with_times, model.fit(log[ENDS]).embedding_)


def test_a_predictor_follows_a_new_visitor_on_a_common_clock():
    rng = np.random.default_rng(0)
    time = (
        rng.uniform(0, 365, 200)[LOG["source"]] + np.sort(rng.random((200, 6))).ravel()
    )
    model = quick(LinkPredictor, embedding="drop", graph_type="bipartite", n_repeats=3)
    model.fit(LOG.assign(time=time))
    assert "activity_0_target" in model.feature_importances_
    clicks = TRAIN.assign(source=-1 - TRAIN["source"])[ENDS]
    wanted = LAST.assign(source=-1 - LAST["source"])[ENDS]
    assert ndcg_at_k(model, wanted, links=clicks) > 0.85


def test_the_order_features_follow_their_formulas():
    rng = np.random.default_rng(0)
    log = LOG.iloc[:120].assign(target=rng.integers(12, size=120))
    counts = successors(log)
    model = quick(LinkPredictor, embedding="drop", graph_type="bipartite").fit(log)
    pairs = session(np.arange(12))
    table = model.pair_features(pairs, links=session([2, 5]))
    assert_allclose(table["transition_count_0"], counts[5], 1e-5)
    assert_allclose(
        table["transition_count_1"], (counts[5] + 0.6 * counts[2]) / 1.6, 1e-5
    )
    a, b = counts.nonzero()
    roots, eye = np.sqrt(counts[a, b]), np.eye(12)
    design = np.vstack([roots[:, None] * (eye[b] - eye[a]), eye])
    rank = np.linalg.lstsq(design, np.r_[roots, np.zeros(12)], rcond=None)[0]
    assert_allclose(table["hodge_rank_target"], rank, atol=1e-4)
    assert_allclose(table["hodge_rank_gain_0"], rank - rank[5], atol=1e-4)
    assert not any(name.startswith(("activity", "history")) for name in table)


@given(SMALL_LOGS)
def test_tied_events_share_their_positions_whatever_their_ids(log):
    columns = (log[name].to_numpy() for name in log)
    events = Sequences.of(*columns, 4, symmetric=False)
    weight = 0.5 ** (log.groupby("source")["time"].rank("first", ascending=False) - 1)
    weight = weight.groupby([log["source"], log["time"]]).transform("mean")
    expected = np.zeros((4, 6))
    np.add.at(expected, (log["source"], log["target"]), weight)
    assert_allclose(events.matrix(events.weights(0.5), 6).toarray(), expected, 1e-6)
    mirrored = Sequences.of(
        log["source"].to_numpy()[::-1],
        5 - log["target"].to_numpy()[::-1],
        log["time"].to_numpy()[::-1],
        4,
        symmetric=False,
    )
    counts = [e.transitions(6, 0.7, 2).toarray() for e in (events, mirrored)]
    assert_allclose(counts[0], counts[1][::-1, ::-1])


@pytest.mark.filterwarnings("ignore:The time column has")
@given(SMALL_LOGS, st.integers(1, 4))
def test_a_held_out_event_is_the_next_after_all_that_its_source_keeps(log, size):
    graph = graph_of(BaselinePredictor(graph_type="bipartite", half_life=None).fit(log))
    source, time = graph.events.source, graph.events.time.values
    hold_outs = hold_out(graph, "next event", size, 3, np.random.default_rng(0))
    assert bool(hold_outs) == (pd.Series(time).groupby(source).nunique() > 1).any()
    for held in hold_outs:
        rest = held.rest.events
        assert set(rest.source) == set(source)
        for u in set(held.links.source):
            kept = rest.time.values[rest.source == u]
            is_later = (source == u) & (time > kept.max())
            assert len(kept) + is_later.sum() == (source == u).sum()
            expected = graph.events.target[is_later & (time == time[is_later].min())]
            assert set(held.links.target[held.links.source == u]) == set(expected)
