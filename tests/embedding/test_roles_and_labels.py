"""Direction, named columns and known non-links."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from graphs import block_features, blocks, held_out, named, pair_set, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV

from sklearn_sips import (
    BaselinePredictor,
    IPDSEmbedding,
    IPSEmbedding,
    LinkPredictor,
    SIPSEmbedding,
)
from sklearn_sips.datasets import read_edge_list
from sklearn_sips.metrics import link_report, link_scorer
from sklearn_sips.model_selection import EdgeKFold, with_non_links

EDGES = blocks()


@pytest.mark.usefixtures("short_teacher")
@pytest.mark.parametrize(
    ("encoder", "loss"),
    [("auto", "auto"), *(("table", n) for n in ("logistic", "softmax", "poisson"))],
)
@pytest.mark.parametrize("cls", [IPSEmbedding, SIPSEmbedding, IPDSEmbedding])
def test_links_from_sinks_to_pure_sources_are_not_predicted(cls, encoder, loss):
    rng = np.random.default_rng(0)
    user = rng.integers(200, size=1500)
    X = np.c_[user, 1000 + user % 5 * 20 + rng.integers(20, size=1500)]
    model = cls(8, encoder=encoder, graph_type="directed", loss=loss, random_state=0)
    model.set_params(max_iter=20 if encoder == "table" else "auto").fit(X)
    assert model.predict(X).mean() > 0.9
    assert model.predict(X[:, ::-1]).mean() < 0.05


@pytest.mark.parametrize("cls", [SIPSEmbedding, LinkPredictor])
def test_columns_of_users_and_items_make_a_bipartite_graph(cls):
    table = pd.DataFrame(EDGES, columns=["user_id", "item_id"])
    assert quick(cls).fit(table).graph_type_ == "bipartite"
    assert quick(cls, graph_type="directed").fit(table).graph_type_ == "directed"


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_users_and_items_are_told_by_the_header_of_their_file(kind, tmp_path):
    table = pd.DataFrame(EDGES, columns=["customer", "product"])
    getattr(table, f"to_{kind}")(tmp_path / "shop", index=False)
    model = BaselinePredictor().fit(read_edge_list(tmp_path / "shop").iloc[1:])
    assert model.graph_type_ == "bipartite"


def test_a_model_that_took_to_and_from_by_position_keeps_its_scores():
    model = quick(graph_type="directed").fit(EDGES)
    expected = model.similarity(EDGES)
    state = model.__getstate__()
    state["model"]["graph"]["columns"] = ("To", "From")
    model.__setstate__(state)
    assert_array_equal(
        model.similarity(pd.DataFrame(EDGES, columns=["To", "From"])), expected
    )


@pytest.mark.parametrize("names", [["source", "target"], ["From", "To"]])
def test_the_ends_are_found_by_name(names):
    table, model = named(EDGES).set_axis(names, axis=1), quick(graph_type="directed")
    swapped = table[names[::-1]]
    assert_array_equal(
        model.fit(swapped).similarity(table), model.fit(table).similarity(swapped)
    )
    assert with_non_links(swapped, ratio=0)[0].equals(with_non_links(table, ratio=0)[0])


def test_other_columns_in_another_order_are_refused():
    table = pd.DataFrame(EDGES, columns=["cook", "dish"])
    model = quick(graph_type="bipartite").fit(table)
    report = partial(link_report, model)
    for method in (model.predict, model.score, model.partial_fit, report):
        with pytest.raises(ValueError, match=r"fitted on \['cook', 'dish'\]"):
            method(table[["dish", "cook"]])


def test_ids_of_another_type_are_not_scored_in_silence():
    model = quick().fit(EDGES)
    for score in (type(model).score, link_scorer("mrr")):
        with pytest.raises(ValueError, match="one type"):
            score(model, EDGES.astype(str))


def test_a_feature_table_with_its_ids_in_a_column_is_refused():
    table = pd.DataFrame({"id": np.arange(60)[::-1], "x": block_features()[:, 0]})
    for given in (table, pl.from_pandas(table), pa.Table.from_pandas(table)):
        with pytest.raises(ValueError, match=r"set_index\('id'\)"):
            quick(node_features=given).fit(EDGES)


def test_missing_text_is_empty_unless_a_users_vectorizer_would_fail_on_it():
    text, edges = pd.Series(["a", None, "b"]), [(0, 1), (1, 2)]
    missing, empty = (
        quick(node_features=t).fit(edges) for t in (text, text.fillna(""))
    )
    assert_allclose(missing.embedding_, empty.embedding_)
    with pytest.raises(ValueError, match="no text for the nodes 1"):
        quick(node_features=text, feature_transformer=CountVectorizer()).fit(edges)


def test_the_unit_of_the_weights_does_not_weigh_them_against_non_links():
    X, y = with_non_links(EDGES, random_state=0)
    plain, small = (quick().fit(np.c_[X, np.full(len(X), w)], y) for w in (1, 2**-10))
    assert_allclose(small.similarity(X), plain.similarity(X))


def test_sample_weight_leaves_the_share_of_links_alone():
    X, y = with_non_links(blocks(300), ratio=3, random_state=0)
    train, test = next(EdgeKFold().split(X, y))
    model = quick().fit(X[train], y[train], sample_weight=1 + 9 * y[train])
    assert model.predict_proba(X[test])[:, 1].mean() == pytest.approx(0.25, abs=0.05)


@pytest.mark.filterwarnings("ignore:.*sample_weight")
def test_a_dict_of_scorers_survives_sample_weight():
    scoring = {"mrr": link_scorer("mrr")}
    search = GridSearchCV(quick(), {}, scoring=scoring, refit="mrr", cv=EdgeKFold(2))
    assert search.fit(EDGES, sample_weight=np.ones(len(EDGES))).best_score_ > 0.2


def test_nodes_known_by_features_alone_are_never_sampled_as_non_links():
    train, X, y = held_out(EDGES)
    more = np.vstack([block_features(), np.full((500, 4), 0.25)])
    few, many = (
        link_scorer("roc_auc")(quick(node_features=table).fit(train), X[y == 1])
        for table in (more[:60], more)
    )
    assert many == pytest.approx(few, abs=0.03)


@pytest.mark.parametrize("graph_type", ["undirected", "directed"])
def test_link_predictor_learns_who_is_refused_and_never_recommends_them(graph_type):
    rng = np.random.default_rng(0)
    X = blocks(200, 50, 0.4, 0.01)
    y = rng.random(len(X)) > np.where(X[:, 1] % 10 == 0, 0.8, 0.01)
    test = rng.random(len(X)) < 0.2
    model = LinkPredictor("drop", graph_type=graph_type, random_state=0)
    assert model.fit(X[~test], y[~test]).score(X[test], y[test]) > 0.8
    top = model.set_params(n_candidates=20).recommend(range(50)).iloc[:, :2]
    assert not pair_set(top, False) & pair_set(X[~test], False)
