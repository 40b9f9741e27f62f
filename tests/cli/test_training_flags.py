"""``evaluate``, ``fit --best``, and the subcommands that keep a stored model."""

import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from graphs import block_features, blocks, named, quick
from typed_graphs import medicine

from sklearn_sips import BaselinePredictor, LinkPredictor, load, save
from sklearn_sips.cli import _evaluate
from sklearn_sips.metrics import link_report, ndcg_at_k
from sklearn_sips.model_selection import EdgeShuffleSplit, compare, with_non_links

pytestmark = pytest.mark.usefixtures("short_fits")
EDGES = named(blocks())
LOG = EDGES.sample(frac=1, random_state=0, ignore_index=True)
LOG["time"] = pd.date_range("2024-01-01", periods=len(LOG))


def score(table, name, metric="NDCG@20"):
    return pytest.approx(table.set_index("model")[metric][name], abs=1e-4)


def facts(shell):
    return shell("info model").groupby("item")["value"].agg("\n".join)


@pytest.mark.parametrize(
    ("flag", "is_test"),
    [
        ("--cutoff 2024-07-01", LOG["time"] >= "2024-07-01"),
        ("--latest", ~LOG.duplicated("source", keep="last") & LOG.duplicated("source")),
    ],
)
def test_evaluate_tests_on_the_chosen_events_by_the_rules(shell, flag, is_test):
    shell.write("log.csv", LOG)
    shell.write("sold.csv", "\n".join(sold := LOG["target"][:9]))
    table = shell(
        f"evaluate log.csv --graph-type directed --time time {flag} --exclude sold.csv"
    )
    model = BaselinePredictor("transitions", graph_type="directed").fit(LOG[~is_test])
    expected = ndcg_at_k(model, LOG[is_test], k=20, exclude=sold)
    assert expected == score(table, "baseline: transitions")
    assert list(table)[:4] == ["model", "NDCG@20", "AUC", "seconds"]
    assert f"testing on {is_test.sum()} " in shell.told


def test_evaluate_tests_one_relation_among_its_kinds(shell):
    edges = medicine(20)
    ids = pd.Series(edges[["source", "target"]].stack().unique())
    kinds = ids.str.rstrip("0123456789").set_axis(ids)
    shell.write("edges.csv", edges.rename(columns={"relation": "how"}))
    shell.write(
        "nodes.csv", pd.DataFrame({"id": ids, "name": ids, "type": kinds.array})
    )
    table = shell(
        "evaluate edges.csv --relation how --predict treats --kinds nodes.csv "
        "--kind-column type"
    )
    split = EdgeShuffleSplit(graph_type="undirected", random_state=0).split(edges)
    train, test = (edges.iloc[rows] for rows in next(split))
    model = BaselinePredictor("popularity", node_kinds=kinds).fit(train)
    report = link_report(model, test.query("relation == 'treats'"))
    assert report["mrr"] == score(table, "baseline: popularity", "MRR")


def test_best_stores_a_baseline_if_that_wins_and_info_says_how_it_scored(
    shell, monkeypatch
):
    monkeypatch.setattr(
        _evaluate, "LinkPredictor", lambda n_jobs, **p: quick(max_iter=1, **p)
    )
    shell.write("edges.csv", EDGES)
    best = shell("evaluate edges.csv").iloc[0]
    shell("fit edges.csv --model model --best")
    assert (
        f"The best is {best['model']}, with NDCG@20 {best['NDCG@20']:.3f}" in shell.told
    )
    model = load("model")
    assert f"baseline: {model.strategy}" == best["model"]
    assert model.adjacency_.nnz == 2 * len(EDGES)
    told = facts(shell)
    assert told["graph"] == f"undirected, {len(EDGES)} links among 60 nodes"
    assert told["score"].startswith(f"{best['model']}: NDCG@20 {best['NDCG@20']:.4f} (")
    assert "changed since" not in told["test"]
    shell("forget model --nodes n000")
    assert "changed since" in facts(shell)["test"]


def test_best_gives_the_content_baseline_its_features(shell, monkeypatch):
    def content_first(*args, **kwargs):
        table = compare(*args, baselines=["content"], n_seeds=1, **kwargs)
        return table.sort_index(key=lambda names: names != "baseline: content")

    monkeypatch.setattr(_evaluate, "compare", content_first)
    shell.write("edges.csv", pd.DataFrame(blocks(), columns=["source", "target"]))
    features = pd.DataFrame(block_features(), columns=list("abcd"))
    shell.write("nodes.csv", features.rename_axis("id").reset_index())
    shell("fit edges.csv --model model --best --features nodes.csv")
    top = load("model").recommend([0], k=3)["target"]
    assert load("model").strategy == "content"
    assert top.between(1, 14).all()
    assert "reads no features" not in shell.told


def test_best_stores_a_model_that_learns_if_that_wins(shell, monkeypatch):
    monkeypatch.setattr(
        _evaluate, "compare", partial(compare, baselines=["popularity"])
    )
    shell.write("edges.csv", EDGES)
    shell("fit edges.csv --model model --best")
    assert isinstance(load("model"), LinkPredictor)
    assert "It is clearly ahead of all others" in shell.told


@pytest.mark.parametrize(
    "flags", ["labelled.csv --label ok", "edges.csv --non-links no.csv"]
)
def test_known_non_links_are_never_suggested(shell, flags):
    X, y = with_non_links(EDGES, strategy="hard", random_state=0)
    shell.write("labelled.csv", X.assign(ok=y == 1))
    shell.write("edges.csv", EDGES)
    shell.write("no.csv", X[y == 0])
    shell(f"fit {flags} --model model --embedding ips --components 2")
    assert f"{(y == 0).sum()} more rows are known non-links" in shell.told
    top = load("model").recommend(k=60)
    assert len(top) == 60 * 59 - 2 * len(X)


@pytest.mark.parametrize("column", ["time", "relation"])
def test_non_links_that_lack_a_column_of_the_links_are_refused(shell, column):
    shell.write("edges.csv", EDGES.assign(**{column: 1}))
    shell.write("no.csv", "source,target\n0,59\n")
    error = shell.error("fit edges.csv --non-links no.csv --model model")
    assert f"no.csv needs the same columns as edges.csv, and lacks '{column}'" in error


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(shell, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    shell.write("edges.csv", EDGES)
    shell("evaluate edges.csv")
    assert ("\r" in shell.told) == is_terminal
    shell("fit edges.csv --model model --embedding ips --components 2")
    assert ("\r" in shell.told) == is_terminal


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate log.csv --no-time --latest", "need --time"),
        (
            "evaluate log.csv --time time --cutoff 01/02/2024",
            "a date such as 2024-03-31",
        ),
        (
            "evaluate log.csv --time time --cutoff 2030-01-01",
            "the times run from 2024-01-01",
        ),
        ("evaluate log.csv --label time", "1 for a link and 0 for a non-link"),
        ("evaluate log.csv --kinds kinds.csv", "no kind for 'n001'"),
        ("fit log.csv --model m --best --embedding ips", "takes no --embedding"),
        ("fit log.csv --model m --time time --latest", "needs --best or --tune"),
    ],
)
def test_bad_flags_are_named_before_any_training(shell, monkeypatch, line, message):
    monkeypatch.delattr(LinkPredictor, "fit")
    shell.write("log.csv", LOG)
    shell.write("kinds.csv", "id,kind\nn000,a\n")
    assert message in shell.error(line)


def test_update_adds_links_and_new_nodes_features_for_good(shell):
    features = pd.DataFrame(block_features(), columns=list("abcd"))
    model = quick(LinkPredictor, embedding="drop", node_features=features)
    save(model.fit(blocks()), "model")
    shell.write("new.csv", "source,target,rating\n99,50,4\n99,51,5\n")
    assert "99" in shell.error("update model new.csv")
    shell.write("nodes.csv", "id,a,b,c,d\n99,0,0,0,1\n")
    shell("update model new.csv --features nodes.csv")
    assert "The ratings are the column 'rating'" in shell.told
    assert f"now has {len(blocks()) + 2} links among 61 nodes" in shell.told
    assert shell("recommend model -k 3 --nodes 99")["target"].between(45, 59).all()
    assert load("model").get_params()["handle_unknown"] == "ignore"
    assert facts(shell)["node features"] == "a, b, c, d"


def test_update_and_forget_take_typed_links(shell):
    edges = medicine(10)
    ids = pd.Series(edges[["source", "target"]].stack().unique())
    kinds = ids.str.rstrip("0123456789").set_axis(ids)
    save(BaselinePredictor(node_kinds=kinds).fit(edges), "model")
    shell.write("new.csv", "source,relation,target\nnew,binds,gene1\n")
    assert "no kind for 'new'" in shell.error("update model new.csv")
    shell.write("kinds.csv", "new,drug\n")
    shell("update model new.csv --kinds kinds.csv")
    assert "binds: 21 links" in facts(shell)["relation"]
    assert "drug: 11 nodes" in facts(shell)["kind"]
    shell("forget model --links new.csv")
    assert "binds: 20 links" in facts(shell)["relation"]


def test_forget_erases_one_sides_node_and_says_what_it_does_not_know(shell):
    save(BaselinePredictor(graph_type="bipartite").fit(blocks()), "model")
    assert "--role source or --role target" in shell.error("forget model --nodes 7")
    shell("forget model --nodes 7 999 --role source")
    assert "does not know 999" in shell.told
    model = load("model")
    assert (7 in model.nodes_, 7 in model.target_nodes_) == (False, True)


@pytest.mark.parametrize("line", ["update model new.csv", "forget model --nodes n001"])
def test_an_interrupted_change_leaves_the_stored_model_as_it_was(
    shell, monkeypatch, line
):
    save(BaselinePredictor().fit(EDGES), "model")
    before = Path("model").read_bytes()
    shell.write("new.csv", "source,target\nnew,n001\n")

    def disk_full(*_, **__):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("zipfile.ZipFile.writestr", disk_full)
        assert "No space left" in shell.error(line)
    assert Path("model").read_bytes() == before
    left = {path.name for path in Path().iterdir()} - {".model.lock"}
    assert left == {"model", "new.csv"}
    shell(line)
    assert len(load("model").nodes_) != 60


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("update timed log.csv --no-time", "--time must name"),
        ("update plain log.csv --time time", "fitted with --time"),
        ("update plain log.csv --relation time", "fitted with --relation"),
        ("forget plain", "Name what to forget"),
        ("forget plain --nodes nobody", "knows none of 'nobody'"),
        ("info log.csv", "log.csv"),
    ],
)
def test_a_change_that_does_not_fit_the_model_is_refused(shell, line, message):
    save(BaselinePredictor(half_life=None).fit(LOG), "timed")
    save(BaselinePredictor().fit(EDGES), "plain")
    shell.write("log.csv", LOG)
    assert message in shell.error(line)
