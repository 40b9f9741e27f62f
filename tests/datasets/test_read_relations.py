"""The columns of relations and labels, and JSON lines."""

import networkx as nx
import pandas as pd
import pytest

from sklearn_sips.datasets import read_edge_list, read_table

TRIPLES = pd.DataFrame(
    {"source": ["a", "a", "007"], "target": ["b", "b", "NA"], "type": ["x", "y z", "x"]}
)
GRAPH = nx.from_pandas_edgelist(TRIPLES, edge_attr=True, create_using=nx.MultiDiGraph)
WRITERS = {
    "csv": lambda path: TRIPLES[["source", "type", "target"]].to_csv(path, index=False),
    "xlsx": lambda path: TRIPLES.to_excel(path, index=False),
    "parquet": lambda path: TRIPLES.astype("category").to_parquet(path),
    "graphml": lambda path: nx.write_graphml(GRAPH, path),
    "gml": lambda path: nx.write_gml(GRAPH, path),
    "networkx": lambda path: nx.write_edgelist(GRAPH, path),
    "jsonl": lambda path: TRIPLES.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_the_relation_is_read_from_every_format(tmp_path, kind):
    WRITERS[kind](path := tmp_path / f"edges.{kind}")
    layout = "jsonl" if kind == "jsonl" else None
    edges = read_edge_list(path, relation="type", layout=layout)
    assert edges.columns.tolist() == ["source", "target", "relation"]
    assert edges.to_numpy().tolist() == TRIPLES.to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1\tr\t2\n2\ts\t3\n", {"relation": 1}, [[1, 2, "r"], [2, 3, "s"]]),
        ("1 2 0\n2 3 7\n", {"relation": 2}, [[1, 2, 0], [2, 3, 7]]),
        (
            "a pp b c\n",
            {"relation": 1, "layout": "sif"},
            [["a", "b", "pp"], ["a", "c", "pp"]],
        ),
        ("head,relation,tail\na, r ,b\n", {"relation": "relation"}, [["a", "b", "r"]]),
        ("source,target,relation\na,b,r\n", {}, [["a", "b", "r"]]),
        ("object,predicate,subject\nb,r,a\n", {}, [["a", "b", "r"]]),
        ("source,target,type\na,b,r\n", {}, [["a", "b"]]),
        (
            "source,target,ok\na,b,1\na,c,0\n",
            {"label": "ok"},
            [["a", "b", 1], ["a", "c", 0]],
        ),
    ],
)
def test_relations_and_labels_are_chosen_or_named(read, text, options, expected):
    assert read(text, **options).to_numpy().tolist() == expected


def test_json_lines_keep_long_ids_and_have_weights_and_times(read):
    text = (
        '{"item": 9007199254740993, "user": 1, "rating": 2.5, "at": "2024-01-31"}\r\n'
        '{"user": 2, "item": 7, "at": "2024-02-01", "rating": 1, "note": null}\n\n'
    )
    edges = read(text, layout="jsonl", time="at")
    assert edges.to_numpy().tolist() == [
        [1, 2**53 + 1, 2.5, pd.Timestamp("2024-01-31")],
        [2, 7, 1.0, pd.Timestamp("2024-02-01")],
    ]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "source,target,type\na,b,r\nb,c,\n",
            {"relation": "type"},
            "Line 3 has no relation",
        ),
        ("source,target\na,b\n", {"relation": "type"}, "relation='type' must match"),
        ('{"source": 1, "target": 2}\n', {}, "layout='jsonl'"),
        (
            '{"source": 1, "target": 2}\n{"source": 1}\n',
            {"layout": "jsonl"},
            "Line 2 has no target",
        ),
        (
            '{"source": 1, "target": 2}\n{"source": 1',
            {"layout": "jsonl"},
            "Line 2 is no JSON",
        ),
    ],
)
def test_faults_are_named(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


def test_a_table_of_nodes_loses_its_title_and_empty_columns(path):
    path.write_text(";Stock in May;;\n;;;\n;id;brand;\n;007;Acme;\n;8;;\n;9;Bolt;\n")
    assert read_table(path).to_dict("list") == {
        "id": ["007", "8", "9"],
        "brand": ["Acme", "", "Bolt"],
    }
