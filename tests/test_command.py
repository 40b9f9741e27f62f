import subprocess
import sys

import joblib
import pytest
from graphs import blocks, named

from sklearn_sips import _command
from sklearn_sips._command import main


@pytest.fixture
def file(tmp_path):
    named(blocks()).replace("n000", "n\x1b[31m").to_csv(
        tmp_path / "edges.csv", sep=";", index=False
    )
    return tmp_path / "edges.csv"


def test_a_file_is_searched_and_the_winner_stored(file, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_command, "_GRID", {"n_components": [2, 8]})
    assert (
        main(
            [
                str(file),
                "--graph-type",
                "directed",
                "--jobs",
                "1",
                "--save",
                str(tmp_path / "model"),
            ]
        )
        == 0
    )
    printed, model = capsys.readouterr().out, joblib.load(tmp_path / "model")
    rows = {
        line.split()[0]: line.split()
        for line in printed.splitlines()
        if "Embedding  " in line
    }
    assert list(rows) == ["IPSEmbedding", "SIPSEmbedding", "IPDSEmbedding"]
    assert type(model).__name__ == max(rows, key=lambda name: rows[name][3])
    assert (model.graph_type, model.adjacency_.nnz) == ("directed", len(blocks()))
    assert printed.count(" -> ") == 9
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (None, [], "No such file"),
        ("1,2\n", [], "need 20 links"),
        ("source,target,weight\n1,2,-3\n", [], "--no-weight"),
        ("source,target,weight\n1,2,3\n2,3,many\n", [], "--no-weight"),
        ("1,2\n", ["--save", "."], "already exists"),
        ("1,2\n", ["--save", "no/such/folder"], "no existing folder"),
    ],
)
def test_errors_take_one_line(tmp_path, capsys, text, flags, message):
    if text:
        (tmp_path / "edges.csv").write_text(text)
    assert main([str(tmp_path / "edges.csv"), *flags]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert message in line


def test_the_module_runs_and_has_help():
    result = subprocess.run(
        [sys.executable, "-m", "sklearn_sips", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--graph-type" in result.stdout
