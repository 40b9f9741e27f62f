import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from sklearn_sips.datasets import to_edge_list

SYMMETRIC = np.array([[7, 2, 0], [2, 0, 5], [0, 5, 0]])
UPPER = [(0, 0, 7.0), (0, 1, 2.0), (1, 2, 5.0)]


def rows(edges):
    return list(edges.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.float16,
        np.ndarray.tolist,
        sparse.csr_array,
        sparse.lil_matrix,
        pd.DataFrame,
        nx.from_numpy_array,
    ],
)
def test_a_symmetric_graph_gives_each_pair_once_unless_directed(form):
    assert rows(to_edge_list(form(SYMMETRIC))) == UPPER
    both_ways = rows(to_edge_list(form(SYMMETRIC), graph_type="directed"))
    assert sorted(both_ways) == sorted([*UPPER, (1, 0, 2.0), (2, 1, 5.0)])


def test_tensors_are_converted():
    torch = pytest.importorskip("torch")
    matrix = torch.tensor(SYMMETRIC, dtype=torch.float32, requires_grad=True)
    assert rows(to_edge_list(matrix)) == rows(to_edge_list(matrix.to_sparse())) == UPPER
    index = torch.tensor([[0, 1, 2], [1, 2, 0]])
    assert rows(to_edge_list(index)) == [(0, 1), (1, 2), (2, 0)]


@pytest.mark.filterwarnings("ignore:Nodes without edges")
@given(arrays(np.int8, (4, 4), elements=st.integers(-2, 3)), st.booleans())
def test_adding_up_the_rows_restores_the_matrix(matrix, undirected):
    matrix = matrix + matrix.T if undirected else matrix
    edges = to_edge_list(matrix, graph_type="undirected" if undirected else "directed")
    restored = np.zeros((4, 4))
    for u, v, *weight in rows(edges):
        for pair in {(u, v), (v, u)} if undirected else {(u, v)}:
            restored[pair] += weight[0] if weight else 1
    np.testing.assert_array_equal(restored, matrix)


def test_a_lower_triangle_is_not_lost_when_undirected():
    edges = to_edge_list(np.tril(SYMMETRIC), graph_type="undirected")
    assert rows(edges) == [(v, u, weight) for u, v, weight in UPPER]


def test_repeated_entries_add_up_and_the_input_is_unchanged():
    data = np.array([100, 100, 0], dtype=np.int8)
    matrix = sparse.coo_array((data, ([0, 0, 1], [1, 1, 0])), shape=(2, 2))
    assert rows(to_edge_list(matrix)) == [(0, 1, 200.0)]
    assert matrix.data.tolist() == [100, 100, 0]


def test_an_edge_index_is_folded_only_if_undirected():
    assert rows(to_edge_list([[0, 1, 1, 2], [1, 0, 2, 1]])) == [(0, 1), (1, 2)]
    partly = [[0, 1, 2], [1, 0, 1]]
    assert rows(to_edge_list(partly)) == [(0, 1), (1, 0), (2, 1)]
    assert rows(to_edge_list(partly, graph_type="undirected")) == [(0, 1), (2, 1)]


def test_a_bipartite_matrix_keeps_its_labels_and_is_never_folded():
    frame = pd.DataFrame([[1, 0, 1]], index=["ann"], columns=[10, 20, 30])
    with pytest.warns(UserWarning, match="without edges.*1"):
        edges = to_edge_list(frame, graph_type="bipartite")
    assert rows(edges) == [("ann", 10), ("ann", 30)]
    assert len(to_edge_list(SYMMETRIC, graph_type="bipartite")) == 5


def test_a_bipartite_networkx_graph_has_one_side_in_each_column():
    graph = nx.path_graph(["ann", "tea", "bob"])
    nx.set_node_attributes(graph, {"ann": 0, "tea": 1, "bob": 0}, "bipartite")
    edges = to_edge_list(graph, graph_type="bipartite")
    assert rows(edges) == [("ann", "tea"), ("bob", "tea")]


def test_a_multigraph_keeps_parallel_edges_and_exact_ids():
    graph = nx.MultiDiGraph([(1, "1", {"calls": 3}), (1, "1", {}), (2**70, 1, {})])
    edges = to_edge_list(graph, weight="calls")
    assert rows(edges) == [(1, "1", 3.0), (1, "1", 1.0), (2**70, 1, 1.0)]
    assert list(to_edge_list(graph)) == ["source", "target"]


@pytest.mark.parametrize("graph", [nx.Graph(), np.empty((2, 0), dtype=int)])
def test_an_empty_graph_gives_no_rows(graph):
    assert to_edge_list(graph).shape == (0, 2)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (SYMMETRIC, {"graph_type": "tree"}, "graph_type must be"),
        ([[0.0, 2], [3, 0]], {"graph_type": "undirected"}, "2 one way and 3"),
        ([[0, 1], [1, 0]], {}, "ambiguous"),
        (np.ones((3, 4)), {}, "graph_type='bipartite'"),
        (np.full((3, 3), np.nan), {}, "NaN"),
        ("edges.csv", {}, "got str"),
        (pd.DataFrame({"source": [0], "target": [1]}), {}, "needs no conversion"),
        (nx.grid_2d_graph(2, 2), {}, "relabel_nodes"),
        (nx.path_graph(2), {"weight": "calls"}, "names no attribute"),
        (nx.path_graph(2), {"graph_type": "bipartite"}, "'bipartite' attribute"),
        (nx.Graph([(0, 1, {"weight": "high"})]), {}, "weight=None"),
    ],
)
def test_what_cannot_be_converted_faithfully_is_refused(graph, options, message):
    with pytest.raises(ValueError, match=message):
        to_edge_list(graph, **options)
