"""Doing what an error says gives the graph that the file holds."""

import ast
import re

import pandas as pd
import pytest

from sklearn_sips.datasets import to_edge_list

# The file, any arguments, and the edges under the first value that the error offers.
ADVISED = {
    "adjacency list": (
        "1 3 1 3\n2 2\n3 9 1\n",
        {},
        [(1, 3), (1, 1), (1, 3), (2, 2), (3, 9), (3, 1)],
    ),
    "baskets": (
        "#run.py -v\n# GMT Mon\n# \nu1,i2\nu2,i1,i3,i4\nu3,i2,i1\n",
        {},
        [(f"u{u}", f"i{i}") for u, i in ["12", "21", "23", "24", "32", "31"]],
    ),
    "sif": ("1 pp 2 3\n2 pd 3 1\n", {}, [(1, 2), (1, 3), (2, 3), (2, 1)]),
    "sif with its own types": (
        "a 1\tbinds\tb\tc\nb\tblocks\ta 1\n",
        {},
        [("a 1", "b"), ("a 1", "c"), ("b", "a 1")],
    ),
    "header": ("cat,dog\nant,bee\n", {}, [("ant", "bee")]),
    "separator": ("a|x,b\na|y,d\n", {}, [("a", "x,b"), ("a", "y,d")]),
    "weight": ("from,to,calls\n1,2,3\n", {}, [(1, 2, 3)]),
    "missing weight": ("from,to,weight\n1,2,3\n2,3,\n", {}, [(1, 2), (2, 3)]),
    "decimal mark": ("1;2;1,234\n", {}, [(1, 2, 1234)]),
    "comment": ("1,2\n#9,9\n2,3\n", {}, [(1, 2), (2, 3)]),
    "cut matrix": ("%%MatrixMarket matrix coordinate\n3 3 3\n1 2 5\n", {}, [(1, 2, 5)]),
    "day": ("1,2,01/02/2024\n", {"time": 2}, [(1, 2, pd.Timestamp("2024-02-01"))]),
    "month or number": ("1,2,2023.05\n", {"time": 2}, [(1, 2, 2023.05)]),
}


def rows(edges):
    return list(edges.itertuples(index=False, name=None))


@pytest.mark.parametrize(("text", "given", "expected"), ADVISED.values(), ids=ADVISED)
def test_the_advised_argument_gives_the_edges(read, text, given, expected):
    advice = re.compile(r"[Pp]ass (\w+)=('[^']*'|\w+)")
    with pytest.raises(ValueError, match=advice) as error:
        read(text, **given)
    name, value = advice.search(str(error.value)).groups()
    assert rows(read(text, **given, **{name: ast.literal_eval(value)})) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (";x;y;z\na;1;0;2\nb;0;3;0\n", [("a", "x", 1), ("a", "z", 2), ("b", "y", 3)]),
        (",a,b\na,0,2\nb,3,0\n", [("a", "b", 2), ("b", "a", 3)]),
        ("0 1 0 0\n1 0 0 0\n0 0 0 1\n0 0 1 0\n", [(0, 1), (2, 3)]),
    ],
)
def test_the_advised_code_reads_a_matrix(read, path, text, expected):
    with pytest.raises(ValueError, match="a matrix") as error:
        read(text)
    code = re.search(r"Use (.*\))\.", str(error.value))[1]
    names = {"to_edge_list": to_edge_list, "pandas": pd, "path": path}
    assert rows(eval(code, names)) == expected


def test_an_adjacency_list_tells_of_nodes_without_edges(read):
    with pytest.warns(UserWarning, match="without edges.*1"):
        assert rows(read("1 2\n2\n3\n", layout="adjlist")) == [(1, 2)]
