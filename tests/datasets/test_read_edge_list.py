import bz2
import csv
import gzip
import lzma
import pickle
import re
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from sklearn_sips.datasets import ReadError, _table, read_edge_list

PAIRS = [(1, 2), (2, 3), (3, 1)]
WEIGHTED = [(1, 2, 0.5), (2, 3, 4.0), (3, 1, 1.5)]
CSV = "source,target,weight\n1,2,0.5\n2,3,4\n3,1,1.5\n"
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def rows(edges):
    return list(edges.itertuples(index=False, name=None))


def cases(names, table):
    return pytest.mark.parametrize(names, table.values(), ids=list(table))


@cases(
    "text",
    {
        "comma": CSV,
        "tab": CSV.replace(",", "\t"),
        "pipe": CSV.replace(",", "|"),
        "padded": CSV.replace(",", " , "),
        "crlf": CSV.replace("\n", "\r\n"),
        "cr": CSV.replace("\n", "\r"),
        "double spaced": CSV.replace("\n", "\r\r\n"),
        "no final line end": CSV.strip(),
        "decimal comma": CSV.replace(",", ";").replace(".", ","),
        "decimal comma, no header": "1;2;0,5\n2;3;4,0\n3;1;1,5\n",
        "decimal comma, spaces": "1 2 0,5\n2 3 4,0\n3 1 1,5\n",
        "decimal comma, quoted": '1,2,"0,5"\n2,3,4\n3,1,"1,5"\n',
        "spaces and tabs": "% asym\n% 3 3 3\n 1 2\t.5\n 2 3\t4\n 3 1\t1.5 \n",
        "title": "Calls in May,,\n,,\n" + CSV,
        "title, no header": "Calls, by day\n\n1,2,0.5\n2,3,4\n3,1,1.5\n",
        "title, spaces": "Calls in early May\n1 2 0.5\n2 3 4\n3 1 1.5\n",
        "export details": "Exported by,Ann,today\n" + CSV,
        "two header rows": "Ends,,Values\n" + CSV,
        "units": CSV.replace("weight\n", "weight\n,,kg\n"),
        "total": CSV + "Total,,6\n,,\n",
        "total of ids": "x,y,to,from,w\na,b,2,1,.5\nb,c,3,2,4\nc,a,1,3,1.5\nSum,,6,6,6",
        "trailing separators": CSV.replace("\n", ",,\n"),
        "sep line": "sep=;\n" + CSV.replace(",", ";"),
        "code fence": f"```csv\n{CSV}```\n",
        "comments": '# a "b, c\n1,2,0.5\n// d\n2,3,4 # e\n#end\n3,1,1.5\n',
        "commented header": "# weight, to, from\n0.5,2,1\n4,3,2\n1.5,1,3\n",
        "header with a hash": (
            "#node1\tnode2\thomology\tcombined_score\n"
            "1\t2\t0\t0.5\n2\t3\t0.1\t4\n3\t1\t0\t1.5\n"
        ),
        "unknown id names": CSV.replace("source,target", "caller,callee"),
        "pandas index": ",a,b,weight\n0,1,2,0.5\n1,2,3,4\n2,3,1,1.5\n",
        "named columns win": (
            "name1;name2;weight;Source;Target\n#a;#b;0.5;1;2\n#b;#c;4;2;3\n#c;#a;1.5;3;1"
        ),
        "rating and time": (
            "1::2::0.5::978300760\n2::3::4::978302109\n3::1::1.5::978301968\n"
        ),
        "matrix market": BANNER + "% note\n3 3 3\n1 2 .5\n2 3 4\n3 1 1.5\n",
        "size commented out": BANNER + "% 3 3 3\n1 2 .5\n2 3 4\n3 1 1.5\n",
        "pajek": '*Vertices 3\n1 "a b"\n*Arcs\n1 2 0.5 c Red\n2 3 4\n3 1 1.5\n',
        "dated comment": BANNER + "%2020 11 3\n3 3 3\n1 2 .5\n2 3 4\n3 1 1.5\n",
        "comment in quotes": (
            'from,to,w,note\n1,2,.5,"a\n# b ""c"""\n2,3,4,"d"\n3,1,1.5,e\n'
        ),
        "item first": "rating,movieId,userId\n.5,2,1\n4,3,2\n1.5,1,3\n",
        "empty column": "item,user,w,note\n2,1,.5,\n3,2,4,\n1,3,1.5,\n",
        "typed names": "user_id:token item_id:token w:float\n1 2 .5\n2 3 4\n3 1 1.5\n",
        "networkx comment": (
            "1 2 {'weight': .5} # a {b}\n2 3 {'weight': 4}\n3 1 {'weight': 1.5}#\n"
        ),
        "pajek relations": "*Vertices 3\n*Arcs\n1: 1 2 .5\n2: 2 3 4\n1: 3 1 1.5\n",
        "unnamed last column": "from,to,w,\n1,2,.5,\n2,3,4,late\n3,1,1.5,\n",
        "compound rating": "Reader,ISBN,Book-Rating\n1,2,.5\n2,3,4\n3,1,1.5\n",
        "prices": "Wer;Was;Gewicht;Preis\n"
        + "1;2;0,5;1,5 €\n2;3;4;2,5 €\n3;1;1,5;1,5 €",
        "pajek matrix": "*Vertices 3\n*Matrix\n0 0.5 0\n0 0 4\n1.5 0.0 0\n",
        "networkx": (
            "1 2 {'weight': 0.5}\n2 3 {'a': {'weight': 9}, 'weight': 4}\n"
            "3 1 {'weight': np.float64(1.5)}\n"
        ),
    },
)
def test_every_layout_gives_the_same_weighted_edges(read, text):
    expected = pd.DataFrame(WEIGHTED, columns=["source", "target", "weight"])
    if "rating" in text.lower():
        expected = expected.rename(columns={"weight": "rating"})
    pd.testing.assert_frame_equal(read(text), expected)
    assert rows(read(text, weight=False)) == PAIRS


@cases(
    "text",
    {
        "snap": "# Nodes: 3 Edges: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t1\n",
        "unix time": "1 2 1082040961\n2 3 1082155839\n3 1 1082414391\n",
        "milliseconds": "1,2,1082040961000\n2,3,1082155839000\n3,1,1082414391000\n",
        "time as Excel shows it": "1;2;1,08E+09\n2;3;1,09E+09\n3;1;1,1E+09\n",
        "dates": "1,2,2020-01-31\n2,3,2020-02-01\n3,1,2020-02-01\n",
        "compact dates": "1,2,20200131\n2,3,20200201\n3,1,20200201\n",
        "named time": "from,to,timestamp\n1,2,5\n2,3,6\n3,1,7\n",
        "order id": "user,item,order_id\n1,2,5\n2,3,6\n3,1,7\n",
        "period": "a,b,from,to\n"
        + "".join(f"{u},{v},2020-01-31,2020-02-01\n" for u, v in PAIRS),
        "edge type": "1 2 friend\n2 3 foe\n3 1 friend\n",
        "pattern": "%MatrixMarket matrix coordinate pattern\n% 3 3 3\n1 2\n2 3\n3 1\n",
        "pajek": "%\n*vertices 3\n*edges\n1 2\n2 3\n3 1\n*Partition\n*Vertices 3\n1",
        "pajek prose": "Calls\n*Vertices 3\n*Arcslist\n1 -2\n2 3\n3 -1\n",
        "sif": "1 pp 2\n2 pp 3\n3 pp 1\n",
        "pajek lists": "*Vertices 3\n*Arcslist\n1 2\n2 3\n3 1\n",
        "networkx": "1 2 {}\n2 3 {'colour': 'red, dark'}\n3 1 {}\n",
    },
)
def test_times_and_labels_are_not_taken_for_weights(read, text):
    assert rows(read(text)) == PAIRS


@cases(
    ("text", "options", "expected"),
    {
        "header": ("cat,dog\nant,bee\n", {"header": True}, [("ant", "bee")]),
        "sep": ("a|x,b|y\nb|y,a|x\n", {"sep": ","}, [("a|x", "b|y"), ("b|y", "a|x")]),
        "odd sep": ("1~2\n2~3\n3~1\n", {"sep": "~"}, PAIRS),
        "comma": ("1;2;1,234\n", {"decimal": "."}, [(1, 2, 1234.0)]),
        "point": ("1;2;1.234\n", {"decimal": "."}, [(1, 2, 1.234)]),
        "two numbers": ("1 2 3 4\n", {"weight": 3}, [(1, 2, 4.0)]),
        "unknown name": ("from,to,book\n1,2,3\n", {"weight": "book"}, [(1, 2, 3.0)]),
        "years": ("1,2,1999\n2,3,2004\n3,1,2001\n", {"weight": None}, PAIRS),
        "ragged": ("1 2\n2 3 0.5\n3 1\n", {"weight": None}, PAIRS),
        "triples": (
            "a likes b\nb hates c\n",
            {"source": 0, "target": 2},
            [("a", "b"), ("b", "c")],
        ),
        "partly numbers": (
            "owner,share,owned\n" + "a,100,b\n" * 10 + "b,member,c\n",
            {"source": 0, "target": 2, "weight": None},
            [("a", "b")] * 10 + [("b", "c")],
        ),
        "commented edge": ("1,2\n#9,9\n2,3\n3,1\n", {"comment": "#"}, PAIRS),
        "size line": ("4 4 4\n" + "1 2 1\n" * 4, {"skiprows": 1}, [(1, 2, 1.0)] * 4),
        "cut matrix": (BANNER + "3 3 3\n1 2 5\n", {"skiprows": 2}, [(1, 2, 5.0)]),
        "contacts": (
            "20 71 72 A B\n40 72 73 B A\n60 73 74 A A\n60 74 71 A B\n",
            {"source": 1, "target": 2, "weight": None},
            [(71, 72), (72, 73), (73, 74), (74, 71)],
        ),
        "address lines": (
            "who,what,Line 1,Line 2\nann,tea,Mill Rd,Leeds\nbob,jam,Leeds,Yorks\n",
            {"source": "who", "target": "what"},
            [("ann", "tea"), ("bob", "jam")],
        ),
        "anonymous users": (
            "visit_id,user,item\n1,null,2\n2,7,3\n3,null,1\n",
            {"source": "visit_id", "target": "item"},
            PAIRS,
        ),
        "row number": (
            "Assay no,gene,drug\n5,1,2\n6,2,3\n7,3,1\n",
            {"source": "gene", "target": "drug", "weight": None},
            PAIRS,
        ),
    },
)
def test_an_ambiguity_names_the_argument_that_settles_it(read, text, options, expected):
    with pytest.raises(ValueError, match=f"{next(iter(options))}=") as error:
        read(text)
    assert "\n" not in str(error.value)
    assert rows(read(text, **options)) == expected


@cases(
    ("text", "message"),
    {
        "empty": ("", "no edges"),
        "header only": ("source,target\n", "no edges"),
        "one column": ("1\n2\n", "one column"),
        "lost column": ("source,weight\na,1\nb,2\n", "source= and target="),
        "type is no id": ("Source,Type,weight\na,x,1\n", "source= and target="),
        "ids saved as floats": ("1,2.0\n2,3.0\n", "2 and the other 2.0"),
        "missing id": (CSV + "\n# note\n4,,1\n", "Line 7 has no target"),
        "missing first id": ("1,\n2,3\n3,1\n", "no target id.*skiprows="),
        "missing weight": (CSV + "4,5,\n", "line 5 is missing.*weight=None"),
        "infinite weight": (CSV + "4,5,inf\n", "line 5 is 'inf'"),
        "word for a first weight": ("a,b,n/a\nc,d,1\ne,f,2\n", "'n/a'"),
        "unquoted separator": (CSV + "4,5,1,5\n", "Line 5 has more"),
        "spaces in ids": ("Rome Oslo\nOslo New York\nOslo Rome\n", "Line 2 has more"),
        "unclosed quote": (CSV + '"4,5,1\n', "never closed.*line 5"),
        "stray quotes": (CSV + '"4,5,1\n"6,7,1\n', "line 5 runs on"),
        "joined files": (CSV + CSV, "Line 5 repeats the header"),
        "first source": ("\t2\n1\t3\n2\t3\n", "Line 1 has no source"),
        "moved cells": ("from,to,\n1,Smith, J,\n2,c,\n", "Line 2 has more"),
        "labelled matrix": (",x1,x2,x3\na,1,0,2\nb,0,1,1\n", "a matrix"),
        "square matrix": ("0 1 1 0\n1 0 0 1\n1 0 0 0\n0 1 0 0\n", "a matrix"),
        "past the vertices": ("*Vertices 2\n*Arcs\n1 2\n2 3\n", "Line 4.*Vertices"),
        "binary": (b"\x89PNG\0\0\0\0", "not plain text"),
        "cut gzip": (gzip.compress(CSV.encode())[:-12], "cut short"),
        "json": ('{"nodes": [1, 2]}', "to_edge_list"),
        "dense matrix": ("%%MatrixMarket matrix array real general\n", "mmread"),
    },
)
def test_a_faulty_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    "options",
    [
        {"source": "nobody"},
        {"target": 7},
        {"source": 0, "target": 0},
        {"weight": True},
        {"header": 0},
        {"sep": ""},
        {"skiprows": -1},
        {"comment": ""},
        {"decimal": ";"},
        {"encoding": "runes"},
    ],
)
def test_a_bad_argument_is_named(read, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(CSV, **options)


def test_only_existing_local_files_are_read(tmp_path):
    with pytest.raises(ValueError, match="local file"):
        read_edge_list(tmp_path.as_uri())
    with pytest.raises(FileNotFoundError):
        read_edge_list(tmp_path / "absent.csv")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_known_by_content(read, compress):
    assert rows(read(compress(CSV.encode()))) == WEIGHTED


def test_a_zip_archive_must_hold_one_file(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("edges.csv", CSV)
        archive.writestr("__MACOSX/._edges.csv", "")
    assert rows(read_edge_list(path)) == WEIGHTED
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("nodes.csv", "")
    with pytest.raises(ValueError, match="2 files"):
        read_edge_list(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_names_the_encoding(read, encoding):
    text = "source,target\nZoë,São João\n"
    assert rows(read(text.encode(encoding))) == [("Zoë", "São João")]


@pytest.mark.parametrize(
    ("name", "encoding", "line"),
    [("Zoë", "cp1252", 2), ("кот", "cp1251", 2), ("Zoë", "utf-16-be", 1)],
)
def test_any_other_encoding_must_be_named(read, name, encoding, line):
    data = f"from,to\n{name},x\n".encode(encoding)
    with pytest.raises(ValueError, match=f"Line {line} .*encoding=.*Excel.*cp1252"):
        read(data)
    assert rows(read(data, encoding=encoding)) == [(name, "x")]


@pytest.mark.parametrize("name", ["Ã©", "+AGEAYgBj-", "<meta charset=latin-1>é", "猫"])
def test_valid_utf8_is_taken_for_nothing_else(read, name):
    assert rows(read(f"from,to\n{name},b\n")) == [(name, "b")]


@pytest.mark.filterwarnings("ignore:All ids are text")
@pytest.mark.parametrize(
    "name", ["NA", "null", "007", "1e5", "#tag", "#-", "1.0", "+1", "-0"]
)
@pytest.mark.parametrize("sep", [",", "\t", " "])
def test_odd_ids_stay_as_written_and_make_all_ids_strings(read, name, sep):
    edges = read(f"{name}{sep}1\n2{sep}{name}\n")
    assert rows(edges) == [(name, "1"), ("2", name)]
    assert (edges.dtypes == pd.Series(["text"]).dtype).all()


@pytest.mark.parametrize("odd", ["n/a", "1.2E+03"])
def test_ids_that_keep_the_others_from_being_integers_are_named(read, odd):
    with pytest.warns(UserWarning, match=re.escape(repr(odd))):
        assert rows(read("1\t2\n" * 1500 + f"{odd}\t3\n"))[-1] == (odd, "3")


def test_ids_that_differ_only_in_their_spaces_are_named(read):
    with pytest.warns(UserWarning, match="spaces.*'Al Bo'"):
        assert read("from,to\nAl Bo,c\nAl\xa0Bo,c\n")["source"].nunique() == 2


def test_the_third_column_below_a_count_may_be_a_relation(read):
    with pytest.raises(ValueError, match="a code.*weight=None"):
        read("2\n8 9 0\n9 7 3\n", skiprows=1)


def test_an_error_spells_its_arguments_as_asked(read):
    def flag(name, value):
        return f"--{name}" if value is ... else f"--{name} {value}"

    with pytest.raises(ReadError) as caught:
        read("from,to,{sep}\n1,2,3\n")
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error).endswith("Pass weight='{sep}' or weight=None.")
    assert error.spelled(flag).endswith("Pass --weight {sep} or --weight None.")
    with pytest.raises(ReadError) as caught:
        read("a likes b\nb hates c\n")
    assert caught.value.spelled(flag).endswith("Pass --source and --target.")


def test_two_unicode_spellings_of_a_name_are_one_node(read):
    assert read("from,to\nZoe\u0308,a\nZo\xeb,b\n")["source"].nunique() == 1


@pytest.mark.parametrize("names", ["gene1,gene2", "u,v", "gene,disease"])
def test_a_header_is_told_from_text_ids(read, names):
    body = "".join(f"G{i},D{i}\n" for i in range(12))
    assert len(read(f"{names}\n{body}")) == len(read(body)) == 12


@pytest.mark.parametrize("names", ["customers,products", "buyer,game", "von,an"])
def test_an_everyday_header_needs_no_argument(read, names):
    assert rows(read(f"{names}\nann,tea\nbob,jam\n")) == [
        ("ann", "tea"),
        ("bob", "jam"),
    ]


def test_a_header_with_one_of_two_separators_rules_the_other_out(read):
    assert rows(read("gene1|gene2\n" + "a,x|b,y\n" * 20)) == [("a,x", "b,y")] * 20


def test_columns_are_chosen_by_name_or_position(read):
    edges = read("Report\nx,y,z\n5,a,b\n", source="z", target=1, weight="x")
    assert rows(edges) == [("b", "a", 5.0)]


def test_signed_and_grouped_weights_are_returned_as_read(read):
    edges = read("1;2;0\n1;2;−3\n1;2;1.234\n1;2;1.234,5\n1;2;1\xa0000\n")
    assert edges["weight"].tolist() == [0, -3, 1234, 1234.5, 1000]


def test_block_boundaries_change_neither_rows_nor_line_numbers(read, monkeypatch):
    monkeypatch.setattr(_table, "_BLOCK_SIZE", 50)
    text = "from,to,weight\n" + "1,2,1\n" * 20 + '"a\nb",é,"2,5"\n' * 9
    expected = [("1", "2", 1.0)] * 20 + [("a\nb", "é", 2.5)] * 9
    assert rows(read(text)) == expected
    with pytest.raises(ValueError, match="Line 40 has more"):
        read(text + "1,2,3,4\n")


def test_a_symmetric_matrix_gives_each_pair_once(read, path):
    with path.open("wb") as file:
        io.mmwrite(file, sparse.coo_array([[0, 2.5], [2.5, 0]]), symmetry="symmetric")
    assert rows(read_edge_list(path)) == [(2, 1, 2.5)]


def test_pajek_edges_among_arcs_run_both_ways(read):
    edges = read("*Vertices 3\n*Arcs\n1 2 5\n*Edges\n2 3\n")
    assert rows(edges) == [(1, 2, 5.0), (2, 3, 1.0), (3, 2, 1.0)]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_what_networkx_writes_is_read_back(path, delimiter):
    graph = nx.les_miserables_graph()
    nx.write_edgelist(graph, path, delimiter=delimiter)
    assert rows(read_edge_list(path)) == list(graph.edges(data="weight"))


weights = st.floats(allow_nan=False, allow_infinity=False)
names = st.text("ab7é猫 ,;|\"'#%", min_size=1).map(lambda name: f"x{name}".strip())


@given(
    edges=st.lists(st.tuples(names, names, weights), min_size=1, max_size=8),
    sep=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
)
def test_what_pandas_writes_is_read_back(path, edges, sep, quoting, encoding):
    frame = pd.DataFrame(edges, columns=["source", "target", "weight"])
    frame.to_csv(path, sep=sep, quoting=quoting, encoding=encoding, index=False)
    pd.testing.assert_frame_equal(
        read_edge_list(path, decimal="."), frame, check_exact=True
    )


integers = st.integers(-(2**70), 2**70) | st.integers(2**53, 2**53 + 3)


@given(st.lists(st.tuples(integers, integers), min_size=1), st.sampled_from(", \t"))
def test_integers_of_any_size_are_exact(read, pairs, sep):
    edges = read("".join(f"{u}{sep}{v}\n" for u, v in pairs))
    assert rows(edges) == pairs
    fits = all(-(2**63) <= node < 2**63 for pair in pairs for node in pair)
    assert (edges.dtypes == (np.int64 if fits else object)).all()
