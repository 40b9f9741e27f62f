"""The names and types of a table's columns, and of its features' ids."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import blocks, quick
from hypothesis import given
from hypothesis import strategies as st

from sklearn_sips import (
    BaselinePredictor,
    EdgeTransformer,
    LinkPredictor,
    NeighborhoodFeatures,
)
from sklearn_sips.datasets import read_edge_list, to_edge_list
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.model_selection import with_non_links

EDGES = blocks()
ARCS = nx.DiGraph([("a", "b"), ("b", "c")])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("user_id item_id", "bipartite"),
        ("CustomerID StockCode", "bipartite"),
        ("author paper", "bipartite"),
        ("drug disease", "bipartite"),
        ("user_id friend_id", "undirected"),
        ("author reviewer", "undirected"),
        ("item1 item2", "undirected"),
    ],
)
def test_two_kinds_of_thing_make_a_bipartite_graph(names, expected):
    table = pd.DataFrame(EDGES, columns=names.split())
    assert BaselinePredictor().fit(table).graph_type_ == expected
    assert (
        EdgeTransformer(BaselinePredictor()).fit(table).estimator_.graph_type_
        == expected
    )
    columns = NeighborhoodFeatures().fit(table).get_feature_names_out()
    assert ("jaccard" in columns) == (expected == "undirected")


@given(
    st.sampled_from([("subject", "object"), ("user_id", "item_id"), ("From", "To")]),
    st.permutations(range(3)),
)
def test_frames_and_files_find_the_same_columns(tmp_path_factory, ends, order):
    table = pd.DataFrame(
        [(1, 7, "owns"), (2, 8, "wants")], columns=[*ends, "predicate"]
    )
    table, path = table.iloc[:, order], tmp_path_factory.getbasetemp() / "facts.csv"
    table.to_csv(path, index=False)
    for X in (table, read_edge_list(path)):
        model = BaselinePredictor(graph_type="bipartite").fit(X)
        assert model.nodes_.tolist() == [1, 2]
        assert model.relations_.tolist() == ["owns", "wants"]


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gml, nx.write_pajek])
@pytest.mark.parametrize("graph", [ARCS, ARCS.to_undirected()])
def test_a_graph_is_directed_if_its_file_says_so(write, graph, tmp_path):
    write(graph, tmp_path / "graph")
    for X in (read_edge_list(tmp_path / "graph"), to_edge_list(graph)):
        for rows in (X.iloc[::-1], with_non_links(X, ratio=0)[0]):
            is_directed = BaselinePredictor().fit(rows).graph_type_ == "directed"
            assert is_directed == graph.is_directed()


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("# Directed graph (each unordered pair of nodes is saved once)", "directed"),
        ("# Undirected graph", "undirected"),
        ("% asym unweighted", "directed"),
        ("% bip unweighted", "bipartite"),
    ],
)
def test_the_comments_of_snap_and_konect_give_the_type(head, expected, tmp_path):
    (tmp_path / "graph").write_text(f"{head}\n1 2\n2 3\n")
    model = BaselinePredictor().fit(read_edge_list(tmp_path / "graph"))
    assert model.graph_type_ == expected


def test_an_update_keeps_the_type_that_auto_chose():
    table = pd.DataFrame(EDGES, columns=["user", "item"])
    for model in (quick(), quick(LinkPredictor), BaselinePredictor()):
        assert model.fit(table).partial_fit([(0, 99)]).graph_type_ == "bipartite"


def test_to_edge_list_keeps_relations_and_times():
    graph = nx.MultiDiGraph(
        [(0, 1, {"relation": r, "time": t}) for t, r in enumerate("ab")]
    )
    assert to_edge_list(graph).to_numpy().tolist() == [[0, 1, "a", 0], [0, 1, "b", 1]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ((EDGES[:, 0], EDGES[:, 0] % 3, EDGES[:, 1]), "triples"),
        ((*EDGES.T, 1_700_000_000 + EDGES[:, 0]), "times"),
        ((*EDGES.T, 1990 + EDGES[:, 0]), "times"),
    ],
)
def test_an_arrays_last_column_is_refused_if_it_is_no_weight(columns, message):
    with pytest.raises(ValueError, match=f"looks like {message}"):
        BaselinePredictor().fit(np.column_stack(columns))


def test_swapped_columns_make_no_users_of_items():
    model = BaselinePredictor(graph_type="bipartite").fit(EDGES + np.array([100, 0]))
    with pytest.raises(ValueError, match="other side"):
        model.partial_fit([(101, 2), (5, 103)])


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.partial_fit([("7", "nobody")]),
        lambda model: model.predict([(0, "7")]),
        lambda model: model.pairwise_similarity([0], ["7"]),
        lambda model: model.recommend([0, "7"]),
        lambda model: model.recommend([0], exclude=[1, "7"]),
        lambda model: model.recommend([0], candidates=[1, "7"]),
        lambda model: model.recommend([0], links=[(0, "7")]),
        lambda model: ndcg_at_k(model, [(0, "7")]),
    ],
)
def test_an_id_as_text_is_never_another_node(call):
    with pytest.raises(ValueError, match="'7' in another type"):
        call(BaselinePredictor(handle_unknown="ignore").fit(EDGES))


@pytest.mark.parametrize("name", ["member_id", "who"])
@pytest.mark.parametrize("index", [range(60), list(range(59, -1, -1))])
def test_features_that_carry_their_ids_are_not_matched_by_row(name, index):
    ids = np.random.default_rng(0).permutation(60)
    table = pd.DataFrame({name: ids, "club": ids // 15}, index)
    with pytest.raises(ValueError, match=f"set_index\\('{name}'\\)"):
        quick(node_features=table).fit(EDGES)
    with pytest.raises(ValueError, match=r"set_index\(0\)"):
        quick(node_features=table.to_numpy()).fit(EDGES)
    quick(node_features=table.rename_axis("node"), max_iter=1).fit(EDGES)


@pytest.mark.parametrize("kind", [int, float, str])
def test_features_with_ids_of_any_type_in_a_column_are_refused(kind):
    edges = blocks()
    ids = np.random.default_rng(0).permutation(edges.max() + 1)
    table = pd.DataFrame({"paper": ids.astype(kind), "size": ids % 3})
    with pytest.raises(ValueError, match="set_index"):
        quick(node_features=table).fit(edges)
