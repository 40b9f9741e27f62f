import subprocess
import sys

import joblib
import pytest
from graphs import blocks, named

from sklearn_sips.cli import _demo, main


@pytest.fixture
def file(tmp_path):
    named(blocks()).replace("n000", "n\x1b[31m").to_csv(
        tmp_path / "edges.csv", sep=";", index=False
    )
    return tmp_path / "edges.csv"


def test_a_file_is_searched_and_the_winner_stored(file, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_demo, "_GRID", {"n_components": [3, 8], "max_iter": [2]})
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
    assert rows[type(model).__name__][3] == max(row[3] for row in rows.values())
    assert "resource_allocation" in printed
    # No suggestion is a training link, so one that is in the file was hidden.
    links = {tuple(pair) for pair in blocks().tolist()}
    shown = [line.split() for line in printed.splitlines() if " -> " in line]
    for mark, source, _, target in shown:
        pair = tuple(int(n[1:]) if n[1:].isdigit() else 0 for n in (source, target))
        assert mark == ("found" if pair in links else "missed")
    assert (model.graph_type, model.adjacency_.nnz) == ("directed", len(blocks()))
    assert printed.count(" -> ") == 9
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (None, [], "No such file"),
        ("1,2\n", [], "need 20 links"),
        (
            "source,target,weight\n1,2,-3\n",
            [],
            "1, 2 has -3.0. Drop such rows or, if they are no links",
        ),
        ("source,target,weight\n1,2,3\n2,3,many\n", [], "--no-weight"),
        ("1,2\n", ["--save", "."], "already exists"),
        ("1,2\n", ["--save", "no/such/folder"], "no existing folder"),
    ],
)
def test_errors_take_one_line(tmp_path, capsys, text, flags, message):
    if text:
        (tmp_path / "edges.csv").write_text(text)
    assert main([str(tmp_path / "edges.csv"), *flags]) == 1
    *_, line = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert message in line


@pytest.mark.parametrize("command", [[], ["fit"]])
def test_help_answers_without_torch(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sklearn_sips", *command, "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--graph-type" in result.stdout
    assert "argparse" in result.stderr
    assert "torch" not in result.stderr
