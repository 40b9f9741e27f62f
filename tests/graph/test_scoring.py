"""``score``: its non-links and its warning."""

import numpy as np
import pytest
from graphs import blocks, pair_set, quick
from hypothesis import given
from hypothesis import strategies as st

from sklearn_sips.graph import build_graph
from sklearn_sips.graph._edge_list import check_edge_list
from sklearn_sips.graph._scoring import with_scoring_non_links

EDGES = blocks()


def non_links(train, test, graph_type="undirected", other_ids=([], [])):
    graph = build_graph(check_edge_list(train), graph_type, other_ids)
    edges = with_scoring_non_links(graph, check_edge_list(test))
    return np.column_stack([edges.source.values(), edges.target.values()])[
        ~edges.is_link
    ]


@given(st.integers(0, 999), st.sampled_from(["undirected", "directed", "bipartite"]))
def test_each_non_link_keeps_an_end_and_is_no_link(seed, graph_type):
    edges = np.random.default_rng(seed).permutation(blocks(seed=seed))
    test = np.vstack([edges[:30], [(3, 100), (101, 4)]])
    drawn = non_links(edges[30:], test, graph_type)
    symmetric = graph_type == "undirected"
    assert not pair_set(drawn, symmetric) & pair_set(
        np.vstack([edges, test]), symmetric
    )
    assert (drawn == test).any(axis=1).all()
    assert (drawn[-2, 1], drawn[-1, 0]) == (100, 101)
    if graph_type == "directed":
        assert (drawn[:30, 0] == test[:30, 0]).all()


def test_nodes_known_by_features_alone_do_not_change_the_draw():
    train, test = EDGES[(EDGES != 7).all(axis=1)], EDGES[(EDGES == 7).any(axis=1)]
    np.testing.assert_array_equal(
        non_links(train, test),
        non_links(train, test, other_ids=([np.arange(-5, 99)], [])),
    )


def test_a_hub_linked_to_everything_yields_its_other_end():
    star = [(0, i) for i in range(1, 50)]
    assert len(non_links(star, star)) == 49
    with pytest.raises(ValueError, match="no non-link"):
        quick().fit([(0, 1)]).score([(0, 1)])


def test_trained_links_are_refused_unless_they_are_the_training_input():
    model = quick().fit(EDGES)
    assert model.score(EDGES[::-1]) > 0.9
    with pytest.raises(ValueError, match="trained on.*EdgeKFold"):
        model.score(EDGES[:10])
    # These may be the other half of a table that lists its pairs both ways.
    assert model.score(EDGES[:, ::-1]) < model.score(EDGES)


def test_the_reverse_of_a_directed_link_is_no_leak():
    assert quick(graph_type="directed").fit(EDGES).score(EDGES[:50, ::-1]) < 1


def test_sample_weight_selects_what_is_scored():
    model, pairs = quick().fit(EDGES[2:]), [*EDGES[:2], (0, 59), (1, 58)]
    assert model.score(pairs, [1, 0, 1, 0], [1, 0, 0, 1]) == 1
    assert model.score(pairs, [1, 0, 1, 0], [0, 1, 1, 0]) == 0
