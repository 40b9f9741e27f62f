import gzip
import sys
import tracemalloc

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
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
    ("networkx", lambda frame, path: nx.write_graphml(graph(frame), path)),
]


@pytest.mark.parametrize(("library", "write"), WRITERS)
def test_each_format_is_read_or_gives_the_install_line(
    path, monkeypatch, library, write
):
    write(EDGES, path)
    assert_frame_equal(read_edge_list(path), EDGES.drop(columns="time"))
    assert read_edge_list(path, time="time")["time"].tolist() == EDGES["time"].tolist()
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


def test_a_sheet_may_have_a_title_and_other_sheets_are_named(path):
    book = openpyxl.Workbook()
    for row in [["Calls"], [], ["From", "To"], [1, 2], ["3", 4.0]]:
        book.active.append(row)
    book.create_sheet("June").append([5, 6])
    book.save(path)
    with pytest.warns(UserWarning, match="not 'June'"):
        assert read_edge_list(path).to_numpy().tolist() == [[1, 2], [3, 4]]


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
    assert_frame_equal(read_table(path), table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1 2\n\n3 4\n", [["1", "2"], ["3", "4"]]), ("Al Bo\nCy", [["Al Bo"], ["Cy"]])],
)
def test_a_table_without_a_header_keeps_its_first_row(path, text, expected):
    path.write_text(text)
    assert read_table(path, header=False).to_numpy().tolist() == expected
