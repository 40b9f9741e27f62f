"""An id that goes in comes out unchanged, whatever the two formats."""

import io
import json
import unicodedata

import networkx as nx
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sklearn_sips.cli._output import write_table
from sklearn_sips.cli._stored import with_unknown
from sklearn_sips.datasets import read_edge_list

# The reader strips names and joins Unicode spellings, and the writer escapes control
# characters and formulas: these are tested apart.
letters = st.characters(categories=["L", "N", "P", "S", "Zs"])
names = st.text(letters | st.sampled_from("\t\n\xa0\u3000\u200c,;\"'#<&"), max_size=6)
names = names.map(lambda name: unicodedata.normalize("NFC", f"x{name}y"))
codes = st.sampled_from(["007", "1e5", "1.0", "NA", "null", "True", "2024-01-31"])
integers = st.integers(-(2**70), 2**70) | st.integers(10**7, 10**15 - 1)
id_lists = st.one_of(
    st.lists(ids, min_size=2, max_size=5, unique=True)
    for ids in (names | codes, integers)
)


def write_sheet(edges, path):
    book = openpyxl.Workbook()
    for row in [edges.columns, *edges.to_numpy()]:
        is_short = [isinstance(i, int) and abs(i) < 10**15 for i in row]
        book.active.append(
            [i if ok else str(i) for i, ok in zip(row, is_short, strict=True)]
        )
    book.save(path)


def write_parquet(edges, path, convert):
    pq.write_table(pa.table({c: convert(edges[c].tolist()) for c in edges}), path)


def as_categories(ids):
    kind = pa.dictionary(pa.uint32(), pa.string())
    return pa.array(map(str, ids)).dictionary_encode().cast(kind)


def as_floats(ids):
    is_exact = all(isinstance(i, int) and abs(i) < 2**53 for i in ids)
    return pa.array(map(float if is_exact else str, ids))


def graph(edges):
    return nx.DiGraph(edges.map(str).to_numpy().tolist())


WRITERS = {
    "csv": lambda edges, path: edges.to_csv(path, index=False),
    "tsv": lambda edges, path: edges.to_csv(path, index=False, sep="\t"),
    "xlsx": write_sheet,
    "categories": lambda edges, path: write_parquet(edges, path, as_categories),
    "floats": lambda edges, path: write_parquet(edges, path, as_floats),
    "graphml": lambda edges, path: nx.write_graphml(graph(edges), path),
    "gml": lambda edges, path: nx.write_gml(graph(edges), path),
}


def first_column(path):
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()))
        return [row[0] for row in book.active.values][1:]
    if path.suffix == ".jsonl":
        return [json.loads(line)["source"] for line in path.read_text().splitlines()]
    if path.suffix == ".parquet":
        return pq.read_table(path)[0].to_pylist()
    sep = "," if path.suffix == ".csv" else "\t"
    return pd.read_csv(path, sep=sep, dtype=str, na_filter=False)["source"].tolist()


@pytest.mark.filterwarnings("ignore:All ids are text|Ids that differ")
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@settings(max_examples=15, deadline=None)
@example(ids=[10_000_001, 2**53 + 1], suffix=".xlsx")
@example(ids=[2**70, -1], suffix=".jsonl")
@example(ids=["007", "x\u3000y\xa0z"], suffix=".csv")
@given(
    ids=id_lists,
    suffix=st.sampled_from([".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"]),
)
def test_an_id_comes_out_unchanged(tmp_path_factory, write, ids, suffix):
    folder = tmp_path_factory.getbasetemp()
    cycle = pd.DataFrame({"source": ids, "target": [*ids[1:], ids[0]]}, dtype=object)
    write(cycle, folder / "edges")
    edges = read_edge_list(folder / "edges")
    assert edges.to_numpy().tolist() == cycle.to_numpy().tolist()
    # The row of an unknown id leaves an empty cell below the sources.
    write_table(with_unknown(edges, "target", pd.Index(["?"])), folder / f"out{suffix}")
    assert list(map(str, first_column(folder / f"out{suffix}")[:-1])) == list(
        map(str, ids)
    )
