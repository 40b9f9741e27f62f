from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from graphs import blocks, named, pair_set
from hypothesis import given
from hypothesis import strategies as st

from sklearn_sips.model_selection import with_non_links


@given(
    st.integers(0, 999),
    st.sampled_from(["uniform", "degree", "hard"]),
    st.sampled_from([None, "undirected", "directed", "bipartite"]),
)
def test_non_links_are_distinct_and_never_links(seed, strategy, graph_type):
    edges = blocks(40, 10, inside=0.4, between=0.03, seed=seed)
    X, y = with_non_links(
        edges[::2],
        exclude=edges[1::2],
        strategy=strategy,
        graph_type=graph_type,
        random_state=seed,
    )
    np.testing.assert_array_equal(X[y == 1], edges[::2])
    drawn, symmetric = X[y == 0], graph_type in (None, "undirected")
    assert len(pair_set(drawn, symmetric)) == len(edges[::2])
    assert not pair_set(drawn, symmetric) & pair_set(edges, symmetric)
    if graph_type != "bipartite":
        assert (drawn[:, 0] != drawn[:, 1]).all()
    if graph_type != "undirected":
        assert all(np.isin(drawn[:, end], edges[:, end]).all() for end in (0, 1))
    if strategy == "hard":
        A = np.zeros((40, 40))
        A[*edges.T] = 1
        walks = A @ A.T @ A if graph_type == "bipartite" else (A + A.T) @ (A + A.T)
        assert walks[*drawn.T].all()


def test_degree_matched_ends_are_as_popular_as_the_links_ends():
    rng = np.random.default_rng(0)
    edges = np.unique(
        np.column_stack(
            [rng.integers(2000, size=3000), 2000 + rng.geometric(0.01, 3000)]
        ),
        axis=0,
    )
    degree = np.bincount(edges.ravel())
    means = {
        s: degree[
            with_non_links(edges, strategy=s, random_state=0)[0][len(edges) :, 1]
        ].mean()
        for s in ("uniform", "degree")
    }
    assert means["degree"] == pytest.approx(degree[edges[:, 1]].mean(), rel=0.1)
    assert means["uniform"] < 0.6 * means["degree"]


@pytest.mark.parametrize("strategy", ["uniform", "degree", "hard"])
def test_the_last_non_links_of_a_dense_graph_are_found_and_no_more(strategy):
    missing = {(0, 1), (5, 70), (98, 99)}
    edges = [pair for pair in combinations(range(100), 2) if pair not in missing]
    options = {"strategy": strategy, "graph_type": "undirected", "random_state": 0}
    X, y = with_non_links(edges, ratio=3 / len(edges), **options)
    assert pair_set(X[y == 0]) == pair_set(list(missing))
    with pytest.raises(ValueError, match="4 non-links were asked for, but only 3"):
        with_non_links(edges, ratio=4 / len(edges), **options)


def test_zero_non_links_keep_the_shape_and_type_and_weights_are_dropped():
    edges = named(blocks())
    X, y = with_non_links(edges.assign(weight=2.0), ratio=0)
    pd.testing.assert_frame_equal(X, edges)
    assert (y.dtype, y.tolist()) == (np.int64, [1] * len(edges))


def test_ids_of_mixed_types_are_kept():
    X, _ = with_non_links(
        [(2**60 + 1, "a"), (2, "b")], graph_type="bipartite", random_state=0
    )
    assert pair_set(X, False) == {(i, j) for i in (2**60 + 1, 2) for j in "ab"}
