"""Rules, names, reasons, typed links and new nodes reach a stored model."""

import json
import sys
from pathlib import Path
from unicodedata import normalize

import openpyxl
import pandas as pd
import pytest
from graphs import block_features, blocks, quick
from numpy.testing import assert_allclose
from typed_graphs import hide, medicine, shop

from sklearn_sips import BaselinePredictor, save

ORDERS = (
    shop()
    .query("relation == 'view'")
    .pipe(
        lambda rows: pd.DataFrame({"customer": rows["source"], "item": rows["target"]})
    )
)
ITEMS = pd.DataFrame({"item": range(40)}).assign(
    title=lambda table: "Article " + table["item"].astype(str),
    brand=lambda table: table["item"] // 5,
)


@pytest.fixture(scope="module")
def fitted():
    return quick(graph_type="bipartite").fit(ORDERS)


@pytest.fixture
def model(fitted, shell):
    save(fitted, "shop")
    shell.write("items.csv", ITEMS)
    return fitted


def pairs(table):
    return table.iloc[:, :2].to_numpy().tolist()


def test_all_the_rules_together_give_the_lists_of_the_library(model, shell):
    usual = model.recommend(k=2)
    sold_out, blocked = usual["target"][:6].unique(), usual[["source", "target"]][6:]
    shell.write("stock.csv", ITEMS[["item"]][3:])
    shell.write("sold.txt", "\n".join(map(str, sold_out)))
    # The columns of pairs are found by their names, in any order.
    shell.write("a.csv", blocked[:9].set_axis(ORDERS.columns, axis=1).iloc[:, ::-1])
    shell.write("b.jsonl", blocked[9:])
    table = shell(
        "recommend shop -k 4 --candidates stock.csv --exclude sold.txt --exclude a.csv "
        "--exclude b.jsonl --groups items.csv --group-column Brand --max-per-group 1"
    )
    expected = model.recommend(
        k=4,
        candidates=sorted(set(range(3, 40)) - set(sold_out)),
        exclude=blocked,
        groups=ITEMS["brand"],
        max_per_group=1,
    )
    assert pairs(table) == pairs(expected)
    assert shell.told == ""


def test_top_and_similar_take_the_rules_and_each_node_may_have_its_own(model, shell):
    shell("top shop -k 2 -o sent.csv")
    assert pairs(shell("top shop -k 3 --exclude sent.csv")) == pairs(
        model.top_links(5)[2:]
    )
    shell.write("own.csv", "0,38\n0,39\n1,39\n99,39\n")
    table = shell("recommend shop --candidates own.csv")
    assert sorted(pairs(table)) == [[0, 38], [0, 39], [1, 39]]
    assert "own.csv has ids that the graph lacks: 99" in shell.told
    similar = model.most_similar([0], 3, role="target")
    shell.write("one.csv", similar[["similar"]][:1])
    table = shell("similar shop -k 2 --role target --nodes 0 --exclude one.csv")
    assert pairs(table) == pairs(similar[1:])


@pytest.mark.parametrize("text", ["", "item\n"])
def test_nothing_need_be_sold_out(model, shell, text):
    shell.write("sold.csv", text)
    assert pairs(shell("top shop -k 3 --exclude sold.csv")) == pairs(model.top_links(3))


@pytest.mark.parametrize(
    "text",
    [
        "item,title\n{0},tea\n{1},jam\n",
        ",item\n0,{0}\n1,{1}\n",
        "item\n{0}.0\n{1}.0\n",
    ],
)
def test_a_list_of_ids_may_have_titles_row_numbers_or_points(model, shell, text):
    sold_out = model.top_links(9)["target"].unique()[:2]
    shell.write("sold.csv", text.format(*sold_out))
    expected = model.top_links(9, exclude=sold_out)
    assert pairs(shell("top shop -k 9 --exclude sold.csv")) == pairs(expected)


def test_ids_are_found_in_the_column_that_has_their_fitted_name(model, shell):
    ITEMS[:0:-1].reset_index(drop=True).iloc[:, ::-1].to_csv("catalogue.csv")
    shell.write("readers.csv", "town,customer\nBern,3\nGraz,5\n")
    table = shell(
        "recommend shop -k 4 --nodes readers.csv --groups catalogue.csv "
        "--group-column brand --max-per-group 1"
    )
    expected = model.recommend([3, 5], 4, groups=ITEMS["brand"][1:], max_per_group=1)
    assert pairs(table) == pairs(expected)
    assert "no group, and so no limit, for 0." in shell.told


def test_names_and_reasons_stand_beside_the_ids_and_stay_text(model, shell):
    shell.write("people.csv", "0,=Ann()\n1,Bob\n")
    shell(
        "recommend shop -k 1 --nodes 0 2 999 --names items.csv --name-column title "
        "--reasons -o named.xlsx"
    )
    named = pd.read_excel("named.xlsx", keep_default_na=False)
    assert named["target_name"].tolist() == [
        *(f"Article {i}" for i in named["target"][:2]),
        "",
    ]
    via = model.explain(model.recommend([0], 1))["via"]
    assert named["reasons"][0] == "goes with " + "; ".join(f"Article {i}" for i in via)
    shell("recommend shop -k 1 --nodes 0 2 --source-names people.csv -o people.xlsx")
    with open("people.xlsx", "rb") as file:
        header, ann, nameless = openpyxl.load_workbook(file).active["B"]
    assert (header.value, ann.value, nameless.value) == ("source_name", "=Ann()", None)
    assert ann.data_type == "s"


def test_an_id_is_found_however_its_accents_are_spelled(shell):
    save(BaselinePredictor().fit([("a", "b"), ("b", "é"), ("b", "c")]), "model")
    shell.write("sold.csv", normalize("NFD", "é "))
    assert pairs(shell("recommend model --nodes a --exclude sold.csv")) == [["a", "c"]]


def test_json_lines_go_in_and_come_out(model, shell):
    basket = pd.DataFrame({"item": [10, 11], "customer": 777})
    shell.write("basket.jsonl", basket)
    shell("recommend shop -k 2 --nodes 777 zoe --links basket.jsonl -o out.jsonl")
    *rows, unknown = map(json.loads, Path("out.jsonl").read_text().splitlines())
    expected = model.recommend([777], 2, links=[(777, 10), (777, 11)])
    assert [[row["source"], row["target"]] for row in rows] == pairs(expected)
    assert (unknown["source"], unknown["score"], unknown["note"]) == (
        "zoe",
        None,
        "unknown id",
    )


def test_a_session_is_read_in_the_order_of_its_rows_or_times(shell):
    log = [(u, (u + t) % 9, t) for u in range(9) for t in range(3)]
    log = pd.DataFrame(log, columns=["user", "item", "time"])
    save(BaselinePredictor("transitions", graph_type="bipartite").fit(log), "next")
    shell.write("visit.csv", "session,item,at\n77,1,4\n77,5,3\n")
    line = "recommend next -k 1 --nodes 77 --links visit.csv"
    assert pairs(shell(f"{line} --no-weight")) == [[77, 6]]
    assert pairs(shell(f"{line} --time at")) == [[77, 2]]


def test_a_new_node_is_served_from_its_features(shell):
    features = pd.DataFrame(block_features(), columns=list("abcd"))
    save(model := quick(node_features=features).fit(blocks()), "model")
    new = features.loc[[50]].set_axis([99])
    shell.write("new.csv", new[list("dcba")].reset_index(names="id"))
    table = shell("recommend model -k 3 --nodes 99 --features new.csv")
    assert pairs(table) == pairs(model.recommend([99], 3, node_features=new))
    shell.write("pairs.csv", "source,target\n99,51\n")
    score = shell("score model pairs.csv --features new.csv")["score"]
    assert_allclose(score, model.similarity([(99, 51)], node_features=new), 1e-5)
    shell.write("new.csv", "id,a,b\n99,1,0\n")
    assert "lacks the columns 'c', 'd'" in shell.error("embed model --features new.csv")


def test_typed_suggestions_come_with_named_paths(shell):
    train, test = hide(medicine(), n=1)
    save(BaselinePredictor().fit(train), "drugs")
    drug, _, disease = test.iloc[0]
    ids = pd.Series(train[["source", "target"]].stack().unique())
    shell.write("names.csv", pd.DataFrame({"id": ids, "name": ids.str.upper()}))
    table = shell(
        f"recommend drugs -k 200 --predict treats --role target --nodes {disease} "
        "--names names.csv"
    ).set_index("source")
    gene = train.query("source in (@drug, @disease)")["target"].mode()[0]
    assert set(table["relation"]) == {"treats"}
    assert f"binds > ~associates ({gene.upper()})" in table["reasons"][drug]
    shell.write("pairs.csv", train[["source", "target"]][:1])
    table = shell("score drugs pairs.csv --predict binds treats")
    assert table["note"].tolist() == ["known link", ""]
    assert "has 'associates', 'binds', 'treats'" in shell.error(
        "top drugs --predict cures"
    )
    assert "pass --predict" in shell.error("score drugs pairs.csv")
    shell.write("typed.csv", train[:1])
    assert "Drop --predict" in shell.error("score drugs typed.csv --predict treats")


def test_an_excluded_pair_is_left_out_of_its_own_relation_only(shell):
    save(BaselinePredictor().fit(medicine()), "drugs")
    line = "recommend drugs -k 1 --predict treats --nodes drug0"
    (best,) = shell(line)["target"]
    for relation in ("binds", "treats"):
        shell.write("no.csv", f"source,type,target\ndrug0,{relation},{best}\n")
        (found,) = shell(f"{line} --exclude no.csv")["target"]
        assert (found == best) == (relation == "binds")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(model, shell, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    shell("recommend shop")
    assert ("batch" in shell.told) == bool(shell.told) == is_terminal


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("--groups items.csv", "", "go together"),
        ("--groups items.csv --max-per-group 1", "", "--group-column must name"),
        (
            "--names file --name-column title",
            "id,name\n1,a\n",
            "--name-column must name",
        ),
        ("--names file", "id,name\n1,a\n1,b\n", "file has several names for 1"),
        ("--names file", "id,name\nA1,a\n", "no name for any id such as 0, 1"),
        ("--candidates file", "item\nA1\n", "none of the candidates"),
        ("--exclude file", "sku,title\n1,tea\n", "read as pairs"),
        ("--exclude file", "item,stock\n1,2\n", "first column is 'item'"),
        ("--exclude file", "customer\n1\n", "use --nodes"),
        ("--exclude file", ",sku\n0,2\n", "first column has no name"),
        ("--exclude missing.csv", "", "missing.csv"),
        ("--predict buy", "", "needs typed links"),
        ("--relation buy", "", "--predict"),
        ("--features file", "id,size\n99,1\n", "fitted without a table"),
    ],
)
def test_bad_flags_and_files_are_named(model, shell, flags, text, message):
    shell.write("file", text)
    assert message in shell.error(f"recommend shop {flags}")
