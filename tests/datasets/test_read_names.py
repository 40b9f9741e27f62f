"""What a file's own names and statements decide, without any argument."""

import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sklearn_sips import BaselinePredictor
from sklearn_sips.datasets import read_edge_list


@pytest.mark.parametrize(
    "text",
    [
        ":END_ID(Film),:START_ID(Person)\nb,a\n",
        ":START_ID,since:int,:END_ID\na,1999,b\n",
        "object,predicate,subject\nb,likes,a\n",
    ],
)
def test_neo4js_and_rdfs_names_give_the_direction(read, text):
    edges = read(text, weight=None)
    assert edges[["source", "target"]].to_numpy().tolist() == [["a", "b"]]


def test_time_relation_and_label_are_kept_unless_refused(read):
    text = "label,from,relation,to,time\n1,a,r,b,5\n0,b,s,c,6\n"
    assert read(text).to_dict("list") == {
        "source": ["a", "b"],
        "target": ["b", "c"],
        "time": [5, 6],
        "relation": ["r", "s"],
        "label": [1, 0],
    }
    assert read(text, time=False, relation=False, label=False).shape == (2, 2)


def test_a_mostly_empty_column_does_not_cost_the_header(read):
    rows = [f"{i},view,{100 + i % 7},{'r1' if i == 20 else ''}" for i in range(40)]
    edges = read("\n".join(["visitorid,event,itemid,receipt", *rows]))
    assert edges.to_numpy().tolist() == [[i, 100 + i % 7] for i in range(40)]


@pytest.mark.parametrize(
    "text",
    [
        '<graphml><graph edgedefault="directed"><edge source="a" target="b"/></graph>'
        "</graphml>",
        "graph [ directed 1 node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 ] ]",
        "*Vertices 2\n*Arcs\n1 2\n",
        "Source,Target,Type\na,b,Directed\n",
        ":START_ID(Person),:END_ID(Person)\n1,2\n",
    ],
)
def test_a_directed_file_is_fitted_as_directed(read, text):
    assert BaselinePredictor().fit(read(text)).graph_type_ == "directed"


def test_neo4js_two_spaces_of_ids_are_two_sides(read):
    edges = read(":START_ID(Tea),:END_ID(Cup)\n1,1\n")
    assert BaselinePredictor().fit(edges).graph_type_ == "bipartite"


@pytest.mark.parametrize("name", ["кот", "a\x1bb", "charset=koi8-r é"])
def test_any_utf_8_is_read_as_that(read, name):
    edges = read("from,to\n" + "a,b\n" * 5000 + f"{name},b\n")
    assert edges["source"].iloc[-1] == name


def test_guests_are_left_out_and_counted_if_asked(read):
    text = "customer,item\n1,5\n,6\n2,7\n,5\n"
    options = {"source": "customer", "target": "item"}
    with pytest.raises(ValueError, match="Line 3 has no source id.*skip_missing=True"):
        read(text, **options)
    edges = read(text, skip_missing=True, **options)
    assert (edges.to_numpy().tolist(), edges.attrs["n_skipped"]) == (
        [[1, 5], [2, 7]],
        2,
    )


def test_json_may_have_long_ids_and_anything_under_other_keys(read):
    text = f'{{"source": {2**70}, "target": 1, "more": {{"a": [1, null]}}}}\n'
    assert read(text, layout="jsonl").to_numpy().tolist() == [[2**70, 1]]


def test_parquet_ids_are_whole_numbers_or_text(path):
    pq.write_table(pa.table({"from": [decimal.Decimal("7.00")], "to": [8]}), path)
    assert read_edge_list(path).to_numpy().tolist() == [[7, 8]]
    pq.write_table(pa.table({"from": [7], "to": [[8, 9]]}), path)
    with pytest.raises(ValueError, match="target column.*list"):
        read_edge_list(path)
