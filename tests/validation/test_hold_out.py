from math import ceil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_sips.graph import build_graph, check_edge_list
from sklearn_sips.validation import Search, _recency, choose, cross_fit, hold_out

SEEDS = st.integers(0, 99)


def graph_of(seed, *columns, graph_type="directed"):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(12, size=(80, 2)), columns=["source", "target"])
    more = {"time": rng.uniform(0, 9, 80), "relation": rng.choice(list("aaaabbc"), 80)}
    rows = rows.assign(**{name: more[name] for name in columns})
    return build_graph(check_edge_list(rows, rng.random(80) < 0.8), graph_type)


@given(st.integers(3, 60), st.floats(0.01, 0.6), st.integers(1, 12), SEEDS)
def test_no_link_is_hidden_twice_before_all_have_been(n, fraction, n_repeats, seed):
    graph = build_graph(check_edge_list([(i, i + 1) for i in range(n)]), "undirected")
    held = hold_out(graph, "link", fraction * n, n_repeats, np.random.default_rng(seed))
    chosen = [h.links.source for h in held]
    assert [len(set(links)) for links in chosen] == [ceil(fraction * n)] * n_repeats
    assert np.ptp(np.bincount(np.concatenate(chosen), minlength=n)) <= 1


@given(SEEDS, st.sampled_from([(), ("time",), ("relation",), ("time", "relation")]))
def test_links_are_held_out_whole_and_only_if_allowed(seed, columns):
    graph, rng = graph_of(seed, *columns), np.random.default_rng(seed)
    allowed = rng.random(len(graph.triples)) < 0.5, np.ones(len(graph.non_links), bool)
    for held in hold_out(graph, "link", 5, 3, rng, allowed=allowed):
        assert 0 < len(held.links) <= 5
        assert not held.rest.has(held.links, links_only=True).any()
        assert len(held.rest.triples) + len(held.links) == len(graph.triples)
        assert held.links.isin(graph.triples[allowed[0]], False).all()
        assert len(held.rest.non_links) + len(held.non_links) == len(graph.non_links)
        assert held.rest.linked_relations == graph.linked_relations
        assert graph.typed or held.rest.now == graph.now
        others = held.with_negatives(graph, rng).non_links
        assert len(others)
        assert held.has_non_links or not graph.has(others, links_only=True).any()


@given(SEEDS)
def test_typed_repeats_share_no_link_and_a_log_gives_its_latest(seed):
    graph, rng = graph_of(seed, "time", "relation"), np.random.default_rng(seed)
    first, second = hold_out(graph_of(seed, "relation"), "link", 9, 2, rng)
    assert not first.links.isin(second.links, False).any()
    (latest,) = hold_out(graph, "link", 9, 3, rng)
    assert len(latest.links) == 9
    assert latest.links.times.min() > np.sort(latest.rest.triples.times)[-4]


@given(SEEDS, st.sampled_from(["undirected", "directed"]))
def test_a_period_is_later_than_its_rest(seed, graph_type):
    graph = graph_of(seed, "time", graph_type=graph_type)
    found = hold_out(graph, "period", 0.1 * len(graph.links), 3, None)
    assert [held.rest.now for held in found] == sorted(
        {held.rest.now for held in found}
    )
    assert found[-1].events.times[-1] == graph.now
    for held in found:
        assert held.rest.now < held.events.times.min()
        assert held.events.is_link.sum() == pytest.approx(
            0.1 * graph.rows.is_link.sum(), abs=1.5
        )


@given(SEEDS)
def test_a_last_link_leaves_its_source_nothing_later(seed):
    graph = graph_of(seed, "time")
    for held in hold_out(graph, "last link", 5, 2, np.random.default_rng(seed)):
        rest = held.rest.events
        assert not held.rest.has(held.links).any()
        for source, time in zip(held.links.source, held.links.times, strict=True):
            assert rest.times[rest.source == source].max() <= time


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([[2, 2], [3, 3], [2.5, 2.5]], 1),
        ([[1.05, 1.05]], "default"),  # Too little gain.
        ([[0.9, 3.1]], "default"),  # Within the noise.
        ([[0.4, 0.4], [3, 3]], "default"),  # The search has ended.
        ([[0.6, 0.6], [3, 3]], 1),
    ],
)
def test_an_option_must_be_clearly_better_to_be_chosen(scores, expected):
    def rate(option):
        return np.array([1, 1] if option == "default" else scores[option])

    assert (
        choose("default", rate, Search(range(len(scores)), 1.1, 0.5, 2.0)) == expected
    )


@pytest.mark.parametrize(
    ("in_order", "expected"), [(False, [3, 6, 5, 6]), (True, [3, 2, 1, 2])]
)
def test_a_fold_is_described_by_the_others_or_by_the_earlier_ones(in_order, expected):
    fold = np.array([2, 0, 1, 0])
    found = cross_fit(
        fold,
        lambda known: (2 ** np.unique(fold[known])).sum(),
        lambda seen, at: np.full(len(at), seen),
        in_order=in_order,
    )
    assert_array_equal(found, expected)


def test_each_relation_keeps_a_link_however_many_are_asked_for():
    graph = graph_of(0, "relation")
    (held,) = hold_out(graph, "link", 1000, 1, np.random.default_rng(0))
    assert held.rest.linked_relations == (0, 1, 2)
    assert len(held.rest.triples) <= 4


def test_enough_known_non_links_take_the_place_of_sampled_ones():
    graph, rng = graph_of(0), np.random.default_rng(0)
    (held,) = hold_out(graph, "link", 0.6 * len(graph.links), 1, rng)
    others = held.with_negatives(graph, rng).non_links
    assert len(others) >= 5
    assert_array_equal(others.ends, held.non_links.ends)


def test_a_side_with_features_loses_whole_nodes():
    ring = [(i, (i + step) % 2000) for i in range(2000) for step in (1, 2, 3)]
    graph, rng = (
        build_graph(check_edge_list(ring), "undirected"),
        np.random.default_rng(0),
    )
    for with_nodes, least, most in ((True, 70, 130), (False, 0, 0)):
        (held,) = hold_out(graph, "link", 600, 1, rng, with_nodes=(with_nodes,) * 2)
        assert least <= (~held.rest.linked[0]).sum() <= most


def test_a_half_life_is_judged_by_new_links_alone():
    graph = graph_of(0, "time")
    held = hold_out(graph, "period", 0.4 * len(graph.links), 1, None)
    assert held[0].rest.has(held[0].links, links_only=True).any()
    task = _recency._Task.of(held)
    assert not (task.wanted * task.past.adjacency[task.queries]).sum()
