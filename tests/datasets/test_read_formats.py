import gzip
import sys
import tracemalloc
import uuid

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from sklearn_sips.datasets import read_edge_list, read_table

EDGES = pd.DataFrame(
    {
        "source": ["007", "NA"],
        "target": ["NA", "Łódź, PL"],
        "weight": [0.1, 2.0],
        "time": pd.to_datetime(["2024-01-02 03:04", "2024-02-01 00:00"]),
    }
)


def graph(frame):
    frame = frame.astype({"time": str})
    return nx.from_pandas_edgelist(frame, edge_attr=True, create_using=nx.DiGraph)


def write_xlsx(frame, path):
    book = openpyxl.Workbook()
    for row in [frame.columns, *frame.itertuples(index=False)]:
        book.active.append(list(row))
    book.save(path)


TABLES = {"pyarrow": pd.DataFrame.to_parquet, "openpyxl": write_xlsx}
WRITERS = [
    *TABLES.items(),
    ("networkx", lambda frame, path: nx.write_gml(graph(frame), path)),
    ("xml", lambda frame, path: nx.write_graphml(graph(frame), path)),
]


@pytest.mark.parametrize(("library", "write"), WRITERS)
def test_each_format_is_read(path, library, write):
    write(EDGES, path)
    assert_frame_equal(read_edge_list(path, time=False), EDGES.drop(columns="time"))
    assert read_edge_list(path)["time"].tolist() == EDGES["time"].tolist()


@pytest.mark.parametrize(("library", "write"), WRITERS[:-1])
def test_a_missing_library_gives_the_install_line(path, monkeypatch, library, write):
    write(EDGES, path)
    for module in (library, f"{library}.parquet"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {library}$"):
        read_edge_list(path)


@pytest.mark.parametrize(("library", "write"), WRITERS)
def test_a_file_that_is_cut_short_is_refused(read, path, library, write):
    write(EDGES, path)
    with pytest.raises(ValueError, match="cannot be read as"):
        read(path.read_bytes()[:-30])


def test_gml_without_labels_has_its_numbers_and_tells_of_lone_nodes(read):
    nodes = "".join(f"node [ id {node} ]\n" for node in range(3))
    text = f'Creator "a"\ngraph\n[\n{nodes}edge [ source 0 target 1 value 4 ] ]'
    with pytest.warns(UserWarning, match="without edges.*1"):
        assert read(gzip.compress(text.encode())).to_numpy().tolist() == [[0, 1, 4]]


def test_gml_keeps_ends_repeats_and_exponents(read):
    text = """graph [ directed 0
      node [ id 1 label "graph [ 1e5" ] node [ id 2 label "b" ]
      edge [ source 2 target 1 weight 2E+3 ]
      edge [ source 2 target 1 weight -1e-7 ] ]"""
    ends = ["b", "graph [ 1e5"]
    assert read(text).to_numpy().tolist() == [[*ends, 2000], [*ends, -1e-7]]
    with pytest.raises(ValueError, match="nested"):
        read(text.replace('label "b"', "graph [ node [ id 3 ] ]"))


@pytest.mark.parametrize("scope", ['for="edge"', 'for="all"', ""])
def test_graphml_keeps_ends_nested_edges_and_defaults(read, scope):
    text = f"""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
      <key id="d" {scope} attr.name="weight"><default>3</default></key>
      <graph edgedefault="undirected">
        <node id="a"><graph><edge source="y" target="x"/></graph></node><node id="b"/>
        <edge source="b" target="a"><data key="d">2</data></edge>
      </graph><graph><edge source="p" target="q"/></graph></graphml>"""
    with pytest.warns(UserWarning, match="first of 2 graphs"):
        assert read(text).to_numpy().tolist() == [["y", "x", 3], ["b", "a", 2]]


def test_floats_in_a_sheet_are_integer_ids_and_a_note_needs_no_header(path):
    book = openpyxl.Workbook()
    for row in [["from", "to"], ["7.0", "1.2E10", "late"]]:
        book.active.append(row)
    book.active["A2"].data_type = book.active["B2"].data_type = "n"
    book.save(path)
    assert read_edge_list(path).to_numpy().tolist() == [[7, 12_000_000_000]]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#DIV/0!", "#NAME?"])
def test_a_spreadsheets_error_among_the_ids_is_named(path, error):
    write_xlsx(pd.DataFrame({"from": ["ann", error], "to": ["bob", "cy"]}), path)
    with pytest.raises(ValueError, match=f"Line 3 has no source id.*{error}"):
        read_edge_list(path)
    assert read_edge_list(path, skip_missing=True).attrs["n_skipped"] == 1


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (np.array([1, 2.0**60]), "floats too long"),
        (np.float32([1, 2**25]), "floats too long"),
        (np.array([1, np.nan]), "Line 2 has no source"),
    ],
)
def test_parquet_floats_that_are_no_exact_ids_are_refused(path, ids, message):
    pq.write_table(pa.table({"source": ids, "target": [1, 2]}), path)
    with pytest.raises(ValueError, match=message):
        read_edge_list(path)


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="pyarrow 17 cannot write UUIDs")
def test_parquet_uuids_have_their_usual_spelling(path):
    ids = pa.array([uuid.NAMESPACE_DNS.bytes], pa.uuid())
    pq.write_table(pa.table({"source": ids, "target": ["b"]}), path)
    assert read_edge_list(path).at[0, "source"] == str(uuid.NAMESPACE_DNS)


def test_a_sheet_may_have_a_title_and_other_sheets_are_named(path):
    book = openpyxl.Workbook()
    for row in [["Calls"], [], ["From", "To"], [1, 2], ["3", 4.0]]:
        book.active.append(row)
    book.create_sheet("June").append([5, 6])
    book.save(path)
    with pytest.raises(ValueError, match="'Sheet', 'June'. Pass sheet="):
        read_edge_list(path)
    assert read_edge_list(path, sheet="Sheet").to_numpy().tolist() == [[1, 2], [3, 4]]


def test_a_null_in_parquet_names_its_row(path):
    pd.DataFrame({"a": [1, 2], "b": pd.array([2, None])}).to_parquet(path)
    with pytest.raises(ValueError, match="Line 2 has no target"):
        read_edge_list(path)


def test_parquet_integers_are_held_once(path):
    ids = np.arange(3_000_000, dtype=np.uint32)
    pd.DataFrame({"a": ids, "b": ids}).to_parquet(path, use_dictionary=False)
    tracemalloc.start()
    edges = read_edge_list(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(edges["target"], ids)
    assert peak < 1.5 * edges.memory_usage().sum()


@pytest.mark.parametrize(
    "write", [*TABLES.values(), lambda frame, path: frame.to_csv(path, index=False)]
)
@pytest.mark.parametrize("columns", [["id"], ["code"], ["id", "code", "note"]])
def test_a_table_keeps_its_text(path, write, columns):
    table = pd.DataFrame(
        {"id": ["NA", "# Al Bo"], "code": ["007", "1"], "note": ["", " 1.50"]}
    )[columns]
    write(table, path)
    assert_frame_equal(read_table(path), table.map(str.strip))


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1 2\n\n3 4\n", [["1", "2"], ["3", "4"]]), ("Al Bo\nCy", [["Al Bo"], ["Cy"]])],
)
def test_a_table_is_split_at_spaces_only_if_every_row_is(path, text, expected):
    path.write_text(text)
    table = read_table(path)
    assert [list(table), *table.to_numpy().tolist()] == expected
