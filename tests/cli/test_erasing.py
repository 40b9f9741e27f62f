"""``forget`` does exactly what was asked, and says so, or fails and changes nothing."""

import os
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from graphs import blocks

from sklearn_sips import BaselinePredictor, load, save
from sklearn_sips.cli import main

FRIENDS = pd.DataFrame(blocks(), columns=["source", "target"])
ORDERS = pd.DataFrame({"customer": [0, 0, 1, 1, 2, 3], "item": [1, 2, 2, 3, 3, 9]})


@pytest.fixture
def friends(shell):
    save(BaselinePredictor().fit(FRIENDS), "model")
    return shell


def erased():
    return set(range(60)) - set(load("model").nodes_.tolist())


@pytest.mark.parametrize(
    "text",
    ["41\n52\n", "id\n41\n52\n", ",node\n0,41\n1,52\n", "ticket,node\n3,41\n4,52\n"],
)
def test_the_column_of_ids_is_erased_and_counted(friends, text):
    friends.write("gone.csv", text)
    friends("forget model --nodes gone.csv")
    n_links = FRIENDS.isin([41, 52]).any(axis=1).sum()
    assert erased() == {41, 52}
    assert f"Erased 2 nodes and {n_links} links" in friends.told


@pytest.mark.parametrize("text", ["3,41\n4,52\n", "ticket,who\n3,41\n4,52\n"])
def test_two_columns_that_may_be_the_ids_erase_nobody(friends, text):
    friends.write("gone.csv", text)
    assert "which of the columns" in friends.error("forget model --nodes gone.csv")
    assert not erased()


def test_a_header_names_the_side_to_erase(shell):
    save(BaselinePredictor(graph_type="bipartite").fit(ORDERS), "model")
    shell.write("gone.csv", "item\n2\n")
    shell("forget model --nodes gone.csv")
    model = load("model")
    assert (2 in model.nodes_, 2 in model.target_nodes_) == (True, False)


@pytest.mark.parametrize(("row", "cause"), [("1,0", "Swap"), ("3,0", "none of the")])
def test_links_that_erase_nothing_are_an_error(shell, row, cause):
    links = ORDERS.set_axis(["source", "target"], axis=1)
    save(BaselinePredictor(graph_type="directed").fit(links), "model")
    before = Path("model").read_bytes()
    shell.write("gone.csv", f"source,target\n{row}\n")
    assert cause in shell.error("forget model --links gone.csv")
    assert Path("model").read_bytes() == before


def test_an_excluded_person_has_no_list_and_is_nobodys_reason(shell):
    save(BaselinePredictor().fit(FRIENDS.map("p{:02}".format)), "model")
    shell.write("opted_out.csv", "p07\n")
    shell.write("names.csv", "node,name\np07,Gone\n")
    line = "recommend model --reasons --names names.csv"
    assert "Gone" in "".join(shell(line)["reasons"])
    text = shell(f"{line} --exclude opted_out.csv").to_csv()
    assert "Gone" not in text
    assert "p07" not in text


def test_a_terminated_command_leaves_no_draft(friends, monkeypatch):
    def terminate(*_):
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(zipfile.ZipFile, "writestr", terminate)
    with pytest.raises(SystemExit):
        friends("forget model --nodes 41")
    assert set(os.listdir()) <= {"model", ".model.lock"}
    assert not erased()


def test_an_erasure_deletes_the_draft_of_a_killed_command(friends):
    (folder := Path(".writing-old")).mkdir()
    (folder / "model").write_bytes(Path("model").read_bytes())
    friends("forget model --nodes 41")
    assert not folder.exists()


def test_commands_at_once_all_count(friends):
    lines = [["forget", "model", "--nodes", str(node)] for node in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert not any(pool.map(main, lines))
    assert erased() == set(range(8))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",id,user\n0,1,7\n1,2,9\n", "which of the columns"),
        ("id,node\n1,700\n2,900\n", "knows none of 700, 900"),
        ("0\n7\n9\n", "header that pandas writes"),
        ("source,target\n1,2\n", "--links"),
    ],
)
def test_a_file_that_may_mean_other_people_erases_nobody(friends, text, cause):
    friends.write("gone.csv", text)
    assert cause in friends.error("forget model --nodes gone.csv --role source")
    assert not erased()


def test_a_mistyped_first_id_is_reported(friends):
    friends.write("gone.csv", "Bob\n41\n")
    friends("forget model --nodes gone.csv")
    assert "does not know 'Bob'" in friends.told
    assert "The nodes were 41." in friends.told


def test_an_opt_out_list_is_not_taken_for_pairs(friends):
    friends.write("out.csv", "node,days\n7,3\n9,5\n")
    assert "first column is 'node'" in friends.error(
        "recommend model --exclude out.csv"
    )


def test_a_customer_of_a_log_with_guests_is_one_node(shell):
    guests = pd.DataFrame({"customer": [None], "item": [1]})
    shell.write(
        "log.csv", pd.concat([guests.astype(float), ORDERS]).astype({"item": int})
    )
    shell("fit log.csv --skip-missing --model model --embedding ips --components 2")
    assert load("model").nodes_.tolist() == [0, 1, 2, 3]


def test_the_draft_of_a_running_process_stays(friends):
    (folder := Path(f".writing-{os.getpid()}-x")).mkdir()
    (folder / "model").touch()
    friends("forget model --nodes 41")
    assert folder.exists()
