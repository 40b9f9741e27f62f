"""A stored model reads later files as it read its first, and is scored on them."""

import numpy as np
import pandas as pd
import pytest
from graphs import blocks, spectral
from numpy.testing import assert_allclose

from sklearn_sips import BaselinePredictor, load, save
from sklearn_sips.metrics import ndcg_at_k

EDGES = pd.DataFrame(blocks(), columns=["source", "target"])
FIT = "fit first.csv --model model --embedding ips --components 2"


def test_an_update_takes_the_label_and_the_weight_of_the_fit(shell):
    shell.write("first.csv", EDGES.assign(minutes=5, answered=(EDGES.index > 9) * 1))
    shell(f"{FIT} --weight minutes --label answered")
    shell.write("new.csv", "source,target,answered,minutes\n0,60,1,7\n1,61,0,7\n")
    shell("update model new.csv")
    links = load("model").adjacency_
    assert (links[0, 60], links[1, 61]) == (7, 0)


def test_an_update_takes_the_order_of_day_and_month_of_the_fit(shell):
    shell.write(
        "first.csv", EDGES.assign(sent=[f"0{1 + i % 9}/01/2025" for i in EDGES.index])
    )
    shell(f"{FIT} --time sent --dayfirst")
    shell.write("new.csv", "source,target,sent\n0,60,10/01/2025\n")
    shell("update model new.csv")
    assert load("model")._model.graph.now == pd.Timestamp("2025-01-10").timestamp()


def test_an_update_takes_the_relation_column_of_the_fit(shell):
    shell.write("first.csv", EDGES.assign(how=np.where(EDGES.index % 2, "a", "b")))
    shell(f"{FIT} --relation how")
    shell.write("new.csv", "source,target,how\n0,59,c\n")
    shell("update model new.csv")
    assert load("model").relations_.tolist() == ["a", "b", "c"]


def test_a_file_is_taken_in_once_unless_forced(shell):
    save(BaselinePredictor().fit(EDGES), "model")
    (u, v), path = EDGES.iloc[0], "new.csv"
    shell.write(path, f"source,target\n{v},{u}\n0,60\n")
    shell(f"update model {path}")
    assert "2 rows, of which 1 repeat known links" in shell.told
    assert "--force" in shell.error(f"update model {path}")
    assert load("model").adjacency_[0, 60] == 1
    shell(f"update model {path} --force")
    assert load("model").adjacency_[0, 60] == 2


@pytest.mark.parametrize("name", ["={}", "@u{}", "-{}x", "é\x1b{}", "'+{}"])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_what_the_command_writes_it_reads_as_the_same_ids(shell, name, suffix):
    save(model := BaselinePredictor().fit(EDGES.map(name.format)), "model")
    shell(f"recommend model -k 1 -o sent.{suffix}")
    shell(f"recommend model -k 1 --exclude sent.{suffix} -o next.parquet")
    expected = model.recommend(k=1, exclude=model.recommend(k=1))
    assert pd.read_parquet("next.parquet")["target"].tolist() == list(
        expected["target"]
    )


def test_rows_without_an_id_are_left_out_and_counted_if_asked(shell):
    shell.write("first.csv", EDGES.to_csv(index=False) + ",3\n,4\n")
    assert "--skip-missing" in shell.error(FIT)
    shell(f"{FIT} --skip-missing")
    assert "2 rows of first.csv lack an id" in shell.told
    assert len(load("model").nodes_) == 60


def test_one_encoding_serves_every_file(shell, tmp_path):
    save(BaselinePredictor().fit(EDGES), "model")
    names = "node,name\n" + "".join(f"{i},Имя {i}\n" for i in range(60))
    (tmp_path / "names.csv").write_bytes(names.encode("cp1251"))
    line = "recommend model --nodes 3 --names names.csv"
    assert "Line 2" in shell.error(line)
    assert "--encoding" in shell.told
    assert set(shell(f"{line} --encoding cp1251")["source_name"]) == {"Имя 3"}


def test_a_model_and_the_lists_that_it_sent_score_alike_on_later_links(shell):
    past, later = EDGES[EDGES.index % 5 > 0], EDGES[EDGES.index % 5 == 0]
    save(model := BaselinePredictor("pagerank").fit(past), "model")
    shell.write("later.csv", later)
    shell("recommend model -o sent.csv")
    expected = ndcg_at_k(model, later, k=10)
    for flag in ("--model model", "--lists sent.csv"):
        found = shell(f"evaluate later.csv {flag} -k 10").set_index("metric")["value"]
        assert found["ndcg@10"] == pytest.approx(expected, abs=1e-3)


def test_the_vectors_for_an_index_give_the_models_scores(shell):
    save(model := spectral().fit(EDGES), "model")
    queries, keys = (
        shell(f"embed model --vectors {kind}").set_index("node")
        for kind in ("query", "key")
    )
    products = (
        queries.loc[EDGES["source"]].values * keys.loc[EDGES["target"]].values
    ).sum(1)
    assert_allclose(products, model.similarity(EDGES), atol=1e-3)


def test_the_positions_of_the_ends_are_remembered(shell):
    shell.write("first.csv", EDGES.to_csv(header=False))
    shell(f"{FIT} --source 2 --target 1 --no-weight --graph-type directed")
    shell.write("new.csv", "5,60,3\n")
    shell("update model new.csv")
    shell.write("named.csv", "source,target\n4,60\n")
    shell("update model named.csv")
    assert load("model").adjacency_[:, [60]].nonzero()[0].tolist() == [3, 4]


def test_labels_under_another_name_do_not_become_links(shell):
    shell.write("first.csv", EDGES.assign(bought=(EDGES.index > 9) * 1))
    shell(f"{FIT} --label bought")
    shell.write("new.csv", "source,target,purchased\n0,59,0\n")
    assert "--label" in shell.error("update model new.csv")


@pytest.mark.parametrize("line", ["top model", "recommend model --role target"])
def test_only_the_sources_lists_are_scored(shell, line):
    save(BaselinePredictor(graph_type="directed").fit(EDGES), "model")
    shell.write("later.csv", EDGES)
    shell(f"{line} -o sent.csv")
    assert "ranked from 1" in shell.error("evaluate later.csv --lists sent.csv")


def test_a_row_of_sums_under_the_features_is_no_node(shell):
    shell.write("first.csv", EDGES)
    rows = "".join(f"{i},{i // 10}\n" for i in range(60))
    shell.write("table.csv", f"node,size\n{rows}Total,150\n")
    shell(f"{FIT} --features table.csv")
    assert load("model").nodes_.tolist() == list(range(60))
