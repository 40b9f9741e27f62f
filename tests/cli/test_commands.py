import io
import os
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from graphs import blocks, named, pair_set

from sklearn_sips import BaselinePredictor, LinkPredictor, load, save
from sklearn_sips.cli import _output, _parser, main
from sklearn_sips.ranking import _fit

ODD = {
    "n000": "=1+1",
    "n001": "Łódź",
    "n002": "-x",
    "n003": "@a\x1b[31m",
    "n004": "007",
}
EDGES = named(blocks(90)).replace(ODD)


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def printed(capsys, *arguments):
    capsys.readouterr()
    run(*arguments)
    return pd.read_csv(
        io.StringIO(capsys.readouterr().out), sep="\t", keep_default_na=False
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    EDGES.to_csv(folder / "edges.csv", index=False)
    run(
        "fit",
        folder / "edges.csv",
        "--model",
        folder / "model",
        "--embedding",
        "SIPS",
        "--encoder",
        "spectral",
        "--components",
        12,
    )
    return folder / "model"


def test_the_biologists_job_from_xlsx_to_xlsx(tmp_path, capsys):
    pairs = EDGES.replace("@a\x1b[31m", "@a").to_numpy()
    export = pd.DataFrame(
        np.vstack([pairs, pairs[:, ::-1]]), columns=["#node1", "node2"]
    )
    _output._write_sheet(
        export.assign(coexpression=0.1, combined_score=0.9), tmp_path / "string.xlsx"
    )
    run("fit", tmp_path / "string.xlsx", "--model", tmp_path / "model")
    assert (
        f"{len(pairs)} pairs among 90 nodes, read as undirected. Each is listed twice."
        in capsys.readouterr().err
    )
    assert isinstance(load(tmp_path / "model"), LinkPredictor)
    run("top", tmp_path / "model", "-k", 200, "-o", tmp_path / "best.xlsx")
    with (tmp_path / "best.xlsx").open("rb") as file:
        header, *rows = openpyxl.load_workbook(file).active.rows
    assert [c.value for c in header] == [
        "source",
        "target",
        "score",
        "rank",
        "probability",
        "via",
    ]
    found = [[cell.value for cell in row[:2]] for row in rows]
    assert len(pair_set(found) - pair_set(pairs)) == 200
    assert {"=1+1", "007", "Łódź"} <= set(np.ravel(found))
    # A pair that shares no neighbour has an empty "via".
    ids = [row[i] for row in rows for i in (0, 1, 5) if i < 5 or row[i].value]
    assert len(ids) > 590
    assert {cell.data_type for cell in ids} == {"s"}
    assert 0 < rows[0][4].value < 1


@pytest.mark.usefixtures("short_teacher")
def test_evaluate_ranks_models_and_baselines_by_time(tmp_path, capsys):
    edges = pd.DataFrame(blocks(), columns=["source", "target"]).sample(
        frac=1, random_state=0
    )
    edges.assign(day=pd.date_range("2024-01-01", periods=len(edges))).to_csv(
        tmp_path / "log.csv", index=False
    )
    table = printed(
        capsys, "evaluate", tmp_path / "log.csv", "--time", "day", "-k", 10
    ).set_index("model")
    assert "baseline: recent" in table.index
    assert (
        table.loc["IPDS, K=128", "NDCG@10"]
        > table.loc["baseline: popularity", "NDCG@10"]
    )


def test_evaluate_scores_the_top_twenty_by_default():
    assert _parser.parse(["evaluate", "links.csv"])[1].k == 20


@pytest.mark.parametrize(("k", "encoder"), [(8, "spectral"), (2, "table")])
def test_setting_k_keeps_the_spectral_encoder_if_it_fits(
    k, encoder, model, tmp_path, monkeypatch
):
    edges = model.with_name("edges.csv")
    monkeypatch.setattr(_fit, "auto_repeats", lambda *_: 1)
    run("fit", edges, "--model", tmp_path / "model", "--components", k)
    embedding = load(tmp_path / "model").embedding_
    assert (embedding.encoder_, embedding.n_components) == (encoder, k)


def test_fit_names_the_weight_and_tells_users_from_items(tmp_path, capsys):
    shop = pd.DataFrame(blocks(), columns=["user_id", "item_id"]).assign(rating=3)
    shop.to_csv(tmp_path / "shop.csv", index=False)
    run("fit", tmp_path / "shop.csv", "--model", tmp_path / "m", "--embedding=ips")
    told = capsys.readouterr().err
    assert "The ratings are the column 'rating'." in told
    assert "read as bipartite" in told
    assert load(tmp_path / "m").graph_type_ == "bipartite"


def test_a_tuned_embedding_takes_features_from_a_table(tmp_path):
    group = np.arange(60) // 15
    pd.DataFrame(blocks(), columns=["source", "target"]).to_csv(
        tmp_path / "edges.csv", index=False
    )
    table = pd.DataFrame(
        {
            "id": range(60),
            "size": group * 1.5,
            "kind": [f"k{g}" for g in group],
            "note": [f"it is in group {g}" for g in group],
        }
    )
    table.assign(size=table["size"].mask(table["id"] == 3))[::-1].to_csv(
        tmp_path / "nodes.csv", index=False
    )
    flags = "--embedding", "ips", "--components", 4, "--tune", "--jobs", 1
    run(
        "fit",
        tmp_path / "edges.csv",
        "--model",
        tmp_path / "model",
        "--features",
        tmp_path / "nodes.csv",
        *flags,
    )
    late = table.set_index("id").loc[[50]].set_axis([99])
    assert (
        load(tmp_path / "model").recommend([99], k=3, node_features=late).target.min()
        >= 45
    )


def test_nodes_and_late_links_choose_what_is_served(model, tmp_path, capsys):
    (tmp_path / "late.csv").write_text("source,target\nnew,n016\nnew,n017\nnew,n018\n")
    (tmp_path / "nodes.txt").write_text("new\ntypo\n")
    late = "--links", tmp_path / "late.csv"
    table = printed(
        capsys, "recommend", model, "-k", 2, "--nodes", tmp_path / "nodes.txt", *late
    )
    assert table[["source", "note"]].to_numpy().tolist() == [
        ["new", ""],
        ["new", ""],
        ["typo", "unknown id"],
    ]
    assert table.target[:2].between("n015", "n029").all()
    assert table.via[:2].str.contains("n01").any()
    assert table.probability[2] == table.score[2] == ""
    assert (
        printed(capsys, "similar", model, "-k", 1, "--nodes", "new", *late)
        .similar.between("n015", "n029")
        .all()
    )
    assert printed(capsys, "embed", model, *late).shape == (91, 13)


def test_an_unknown_id_gets_no_score(model, tmp_path, capsys):
    source, target = EDGES.iloc[-1]
    (tmp_path / "pairs.csv").write_text(
        f"source,target\nn020,n02O\n{source},{target}\nn020,n080\n"
    )
    table = printed(capsys, "score", model, tmp_path / "pairs.csv")
    assert table.note.tolist() == ["unknown id", "known link", ""]
    assert table.score[0] == table.against_random[0] == ""
    assert float(table.against_random[1]) > 0.5 > float(table.against_random[2])


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx"])
def test_names_stay_text_in_every_format(model, tmp_path, suffix):
    path = tmp_path / f"vectors{suffix}"
    run("embed", model, "-o", path)
    if suffix == ".parquet":
        names, expected = pd.read_parquet(path).node, set(ODD.values())
    elif suffix == ".xlsx":
        names, expected = (
            pd.read_excel(path, dtype=str).node,
            {"=1+1", "-x", "@a\\x1b[31m", "007"},
        )
    else:
        names = pd.read_csv(path, sep="," if suffix == ".csv" else "\t").node
        expected = {"'=1+1", "'-x", "'@a\\x1b[31m", "Łódź"}
    assert expected <= set(names)


def test_nothing_is_overwritten_or_left_half_written(
    model, tmp_path, capsys, monkeypatch
):
    (path := tmp_path / "out.csv").write_text("earlier")
    assert main(["top", str(model), "-o", str(path)]) == 1
    assert main(["fit", "missing.csv", "--model", str(path)]) == 1
    assert capsys.readouterr().err.count("pass --force") == 2
    with monkeypatch.context() as patch:
        patch.setattr(
            pd.DataFrame,
            "to_csv",
            lambda _, draft, **o: draft.write_text("half") and draft.rmdir(),
        )
        assert main(["top", str(model), "-o", str(path), "--force"]) == 1
    assert [p.read_text() for p in tmp_path.iterdir()] == ["earlier"]
    run("top", model, "-o", path, "--force")
    assert len(pd.read_csv(path)) == 100


def test_output_survives_a_cp1252_console_and_a_closed_pipe(model):
    command = [sys.executable, "-m", "sklearn_sips", "recommend", model, "-k", "80"]
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=env
    ) as process:
        start = process.stdout.read(20_000)
        process.stdout.close()
        complaints = process.stderr.read()
    assert "Ł".encode() in start
    assert process.returncode == 0
    assert b"rror" not in complaints


def test_slips_are_errors(model, capsys):
    assert main(["recommend", str(model), "--nodes", "n010,n011"]) == 1
    with pytest.raises(SystemExit):
        main(["evalute", "edges.csv"])
    complaints = capsys.readouterr().err
    assert "with spaces between them" in complaints
    assert "Did you mean evaluate?" in complaints


def test_a_replaced_file_keeps_its_mode_behind_a_symlink(model, tmp_path):
    (real := tmp_path / "real").write_text("earlier")
    real.chmod(0o640)
    (link := tmp_path / "latest.csv").symlink_to(real)
    run("top", model, "-o", link, "--force")
    assert link.is_symlink()
    assert (real.stat().st_mode & 0o777, len(pd.read_csv(real))) == (0o640, 100)


def test_pairs_and_links_are_matched_to_the_fitted_columns(tmp_path, capsys):
    edges, model, pairs = (tmp_path / name for name in ("edges", "model", "pairs"))
    pd.DataFrame(blocks(), columns=["fan", "idol"]).to_csv(edges, index=False)
    flags = "--graph-type=directed", "--embedding=ips", "--encoder=spectral"
    run("fit", edges, "--model", model, "--components=6", *flags)
    pairs.write_text("Idol,note,Fan\n2,a,1\n4,b,99\n")
    table = printed(capsys, "score", model, pairs, "--links", pairs)
    assert table[["source", "target"]].to_numpy().tolist() == [[1, 2], [99, 4]]
    assert "unknown id" not in table["note"].tolist()
    pairs.write_text("idol,viewer\n2,1\n")
    assert main(["score", str(model), str(pairs)]) == 1
    assert "'idol'" in capsys.readouterr().err
    table = printed(capsys, "score", model, pairs, "--source=viewer", "--target=idol")
    assert table["source"].tolist() == [1]


def test_the_times_of_links_are_used(tmp_path, capsys):
    log = pd.DataFrame(blocks(), columns=["source", "target"]) + 10**7
    timed = BaselinePredictor("recent", half_life=50).fit(log.assign(time=log.index))
    save(timed, model := tmp_path / "model")
    later = log[:2].assign(time=[900, 2000])
    later.to_csv(links := tmp_path / "links", index=False)
    log[:2].to_csv(pairs := tmp_path / "pairs", index=False)
    table = printed(capsys, "score", model, pairs, "--links", links)
    np.testing.assert_allclose(
        table.score, timed.similarity(log[:2], links=later), 1e-5
    )
    run("recommend", model, "--links", links, "--nodes", 10**7, 5)
    out, err = capsys.readouterr()
    assert "does not know 5" in err
    assert re.search(r"\n10000000\t100000\d\d\t\S+\t1\t", out)


@pytest.mark.parametrize("command", ["fit", "evaluate"])
def test_jobs_reach_the_link_predictor(model, tmp_path, monkeypatch, capsys, command):
    def fit(self, X, y=None):
        raise ValueError(f"n_jobs is {self.n_jobs}")

    monkeypatch.setattr(LinkPredictor, "fit", fit)
    stored = ["--model", str(tmp_path / "model")] if command == "fit" else []
    main([command, str(model.with_name("edges.csv")), "--jobs=3", *stored])
    assert "n_jobs is 3" in capsys.readouterr().err


def test_flags_that_do_nothing_give_a_warning(model, tmp_path, capsys):
    edges, flags = (
        model.with_name("edges.csv"),
        ["--embedding=ips", "--encoder=spectral"],
    )
    run("fit", edges, "--model", tmp_path / "m", "--jobs=2", "--components=6", *flags)
    assert "--jobs does nothing" in capsys.readouterr().err
    run("embed", model, "--sep=;")
    assert "without --links" in capsys.readouterr().err
