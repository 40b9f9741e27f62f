"""Whatever a file holds, the reader gives edges or a short error of its own."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_sips.datasets import ReadError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OVERSIZED = {
    "line": ("1,2\n3," + "x" * 1_000_001, "1,000,000 bytes"),
    "columns": ("1," * 10_001, "10,000 columns"),
    "late columns": ("1,2\n" * 2500 + "1," * 10_001, "10,000 columns"),
    "padding": ("1,2\n" * 9000 + "1," * 9000, "far fewer columns"),
    "unpacked": (gzip.compress(b"1,2\n" * 250_000) * 40, "32,000,000 unpacked"),
    "braces": (' {"' * 200_000, "."),
    "deep dict": ("1 2 {'a': " + "[" * 5000 + "]" * 5000 + "}", "too deeply"),
    "long sum": ("1 2 {'weight': " + "1+" * 20_000 + "1}", "too deeply|not a finite"),
    "deep gml": ("graph [ " + "a [ " * 5000, "too deeply"),
}


@pytest.mark.parametrize(("content", "message"), OVERSIZED.values(), ids=OVERSIZED)
def test_an_oversized_file_is_refused_briefly(read, content, message):
    with pytest.raises(ReadError, match=message) as error:
        read(content)
    assert len(str(error.value)) < 300


STARTS = [
    *["", "1 2\n", "from,to,weight\n", "a;b;1,5\n", "1 2 {'weight': 2}\n"],
    *["*Vertices 3\n*Arcs\n", "%%MatrixMarket matrix coordinate real\n", "sep="],
]
PIECES = [
    *'\n\n\n  \t,,;|""\'#%{}:0123-+.eé²٣\x1f\x0c\xa0',
    *["1 2", "1,2", "//", "9" * 400, "1e999", "Total", "True", "'weight'", "1/2/2024"],
    *["\n*Matrix\n", "\n*Edgeslist\n", "\n*Vertices ", "10:30", "2024-01-31"],
]
OPTIONS = [
    *[{}, {"time": 2}, {"weight": None}, {"header": True}, {"header": False}],
    *[{"sep": "::"}, {"comment": None}, {"skiprows": 1}, {"source": 1, "target": 0}],
]


def check(read, text, options):
    try:
        edges = read(text, **options)
    except ReadError as error:
        message = str(error)
    else:
        message = ""
        assert len(edges)
        assert edges.notna().to_numpy().all()
        assert edges["source"].dtype == edges["target"].dtype
    assert len(message) < 800


def test_ratings_that_look_like_ids_are_neither_sif_nor_a_matrix(read):
    assert read("1,pop,2\n2,pop,1\n")["weight"].tolist() == [2, 1]
    assert read("3 1 10\n1 3 10\n10 2 2\n")["weight"].tolist() == [10, 10, 2]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.sampled_from(STARTS),
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
    st.sampled_from(OPTIONS),
)
def test_any_text_gives_edges_or_the_readers_error(read, start, text, options):
    check(read, start + text, options)
