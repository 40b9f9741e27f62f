"""What counts as an edge list, and what the graph makes of it."""

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from graphs import blocks, quick
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_sips import SIPSEmbedding
from sklearn_sips.graph import build_graph
from sklearn_sips.graph._edge_list import check_edge_list
from sklearn_sips.graph._ids import check_ids

IDS = (
    st.integers(-(2**70), 2**70)
    | st.integers(0, 5)
    | st.text("abé#,", min_size=1, max_size=2)
)


@given(
    st.lists(st.tuples(IDS, IDS, st.integers(1, 9)), min_size=1),
    st.sampled_from(["undirected", "directed", "bipartite"]),
    st.booleans(),
)
def test_the_graph_holds_each_pair_once_with_its_summed_weight(rows, graph_type, plain):
    rows = [(u, v, 1 if plain else w) for u, v, w in [*rows, *rows[:2], ("p", "q", 1)]]
    graph = build_graph(check_edge_list(rows), graph_type)
    expected = {}
    for u, v, w in rows:
        if u != v or graph_type == "bipartite":
            for pair in [(u, v), (v, u)][: 1 + (graph_type == "undirected")]:
                expected[pair] = expected.get(pair, 0) + w
    left, right = graph.sources.ids.tolist(), graph.targets.ids.tolist()
    assert {
        (left[i], right[j]): w for (i, j), w in graph.adjacency.todok().items()
    } == expected
    assert {*left, *right} == {i for row in rows for i in row[:2]}


@pytest.mark.parametrize(
    ("X", "nodes"),
    [
        ([(0, 1), (7, 8)], [0, 1, 7, 8]),
        ([(0, 10**12)], [0, 10**12]),
        ([(2**53, 2**53 + 1, 0.5)], [2**53, 2**53 + 1]),
        (np.array([[1, 2**64 - 1]], dtype=np.uint64), [1, 2**64 - 1]),
        (pd.DataFrame({"a": [2**53 + 1], "b": [3], "Weight": [0.5]}), [3, 2**53 + 1]),
        (pd.DataFrame({"a": [1], "weight": [0.5], "b": [3]}), [1, 3]),
        (np.array([[0, 1, 0.5]]), [0, 1]),
        (np.array([("b", "a", 2.0)]), ["a", "b"]),
        (
            pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"]}, dtype="category"),
            ["x", "y", "z"],
        ),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}, dtype="string[pyarrow]"), ["x", "y"]),
        (
            pd.DataFrame({"a": [2**53 + 1], "b": [2]}, dtype="int64[pyarrow]"),
            [2, 2**53 + 1],
        ),
        (pa.table({"a": [2**53 + 1], "b": [2], "weight": [0.5]}), [2, 2**53 + 1]),
        ([(0, 1), (5, 5)], [0, 1, 5]),
    ],
)
def test_ids_come_through_unchanged(X, nodes):
    model = quick(max_iter=2).fit(X)
    assert model.nodes_.tolist() == nodes
    assert model.embedding_.shape == (len(nodes), 6)
    assert np.isfinite(model.embedding_).all()


@given(
    st.lists(st.integers(0, 9), min_size=20),
    st.sampled_from([(-5, "i1"), (118, "i1"), (-(2**63), "i8"), (2**63 - 10, "i8")]),
)
def test_integers_in_a_narrow_range_come_through_unchanged(offsets, start):
    ids = [start[0] + offset for offset in offsets]
    column = check_ids(np.array(ids, start[1]), "ids")
    assert column.values().tolist() == ids
    assert sorted(column.uniques.tolist()) == sorted(set(ids))


def test_an_integer_and_its_string_are_refused():
    with pytest.raises(ValueError, match="1 occur both as integers and as strings"):
        quick().fit([(1, "1"), ("a", 1)])
    assert quick().fit([(1, "01"), ("a", 1)]).nodes_.tolist() == [1, "01", "a"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (
            pd.DataFrame({"a": [1, None], "b": [2, 3]}, dtype="Int64"),
            "missing id in row 1",
        ),
        ([("a", "b"), (" ", "b")], "missing id .* row 1"),
        (np.array([[2.0**53, 1]]), "too large to be an exact id"),
        ([(True, False)], "neither an integer nor a string"),
        *[
            ([(0, 1, 1), (1, 2, w)], "weight must be positive .* row 1")
            for w in (0, -1, np.nan, np.inf)
        ],
        ([(0, 1, "heavy")], "weight column must hold numbers"),
        ([], "no rows"),
        ([(0, 1), (1, 2, 3)], "same length"),
        ([(3, 3)], "joins a node to itself"),
        (blocks().T, r"edge index.*to_edge_list\(X\)"),
        (np.eye(5), r"adjacency matrix.*to_edge_list\(X\)"),
        (pd.DataFrame(np.eye(5)), r"adjacency matrix.*to_edge_list\(X\)"),
        (sparse.eye_array(3), r"sparse matrix.*to_edge_list\(X\)"),
        (nx.path_graph(3), r"networkx graph.*to_edge_list\(X\)"),
        (
            pd.DataFrame({"u": [0], "v": [1], "timestamp": [9]}),
            r"'timestamp'.*X\[\['u', 'v'\]\].*'weight'",
        ),
    ],
)
def test_bad_edge_lists_are_refused_with_the_cause(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SIPSEmbedding().fit(X)


@pytest.mark.parametrize("order", [1, -1])
def test_both_directions_of_a_pair_add_their_weights(order):
    model = quick().fit([(0, 1, 2.0), (1, 0, 11.0)][::order])
    assert_array_equal(model.adjacency_.toarray(), [[0, 13], [13, 0]])


def test_memory_maps_and_frames_are_left_unchanged(tmp_path):
    edges = np.column_stack([blocks(), np.full(len(blocks()), 2.0)])
    np.save(tmp_path / "edges.npy", edges)
    frame = pd.DataFrame(edges.copy(), columns=["source", "target", "weight"])
    mapped = quick().fit(np.load(tmp_path / "edges.npy", mmap_mode="r"))
    assert_array_equal(quick().fit(frame).embedding_, mapped.embedding_)
    assert_array_equal(frame, edges)
