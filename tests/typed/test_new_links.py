"""A large typed embedding reads a few new links beside its graph."""

import numpy as np
import pandas as pd
import pytest
from graphs import quick
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from typed_graphs import medicine, triples

from sklearn_sips import IPDSEmbedding, PoincareEmbedding, SIPSEmbedding
from sklearn_sips.ranking import _pending
from sklearn_sips.serving import _model

EDGES = medicine()
TRAIN, COLUMNS = EDGES.drop(EDGES.index[::25]), ["source", "relation", "target"]
STRANGERS = [("new drug", "binds", "gene3"), ("drug1", "treats", "new disease")]
LINKS = pd.concat([EDGES[::25], pd.DataFrame(STRANGERS, columns=COLUMNS)])
LINKS = LINKS[
    LINKS["source"].isin(TRAIN["source"]) | LINKS["target"].isin(TRAIN["target"])
]


@pytest.fixture(
    scope="module",
    params=[
        (SIPSEmbedding, "directed"),
        (IPDSEmbedding, "bipartite"),
        (PoincareEmbedding, "directed"),
    ],
)
def fitted(request):
    cls, graph_type = request.param
    return quick(cls, graph_type=graph_type, max_iter=3).fit(TRAIN)


def beside(monkeypatch, *, may_merge=False):
    monkeypatch.setattr(_pending, "_MIN_LINKS", 0)
    monkeypatch.setattr(_pending, "_MAX_SHARE", 1)
    if not may_merge:
        monkeypatch.delattr(_model, "build_graph")


@pytest.mark.parametrize("role", ["source", "target"])
@pytest.mark.parametrize("relation", ["binds", "treats"])
def test_lists_are_those_of_the_merged_graph(fitted, monkeypatch, role, relation):
    nodes = LINKS[role].unique()
    options = {"k": 200, "role": role, "relation": relation, "links": LINKS}
    merged = fitted.recommend(nodes, **options)
    beside(monkeypatch)
    found = fitted.recommend(nodes, **options)
    tables = (
        t.drop(columns="rank").set_index(COLUMNS).sort_index() for t in (found, merged)
    )
    assert_frame_equal(*tables, atol=1e-4)
    assert not triples(found) & triples(LINKS)
    # A link of one relation does not bar its pair from another.
    assert triples(found) & triples(LINKS.assign(relation=relation))


def test_scores_are_those_of_the_merged_graph(fitted, monkeypatch):
    merged = fitted.similarity(LINKS, links=LINKS)
    beside(monkeypatch)
    assert_allclose(fitted.similarity(LINKS, links=LINKS), merged, atol=1e-4)
    assert abs(fitted.similarity(LINKS) - merged).max() > 0.01


def test_reasons_and_lists_of_all_relations_see_the_links(fitted, monkeypatch):
    pair = pd.DataFrame([("new drug", "treats", "gene3")], columns=COLUMNS)

    def answers():
        return fitted.explain(pair, links=LINKS), fitted.recommend(
            ["new drug"], links=LINKS
        )

    merged = answers()
    beside(monkeypatch, may_merge=True)
    assert "binds" in merged[0]["path"].tolist()
    for found, wanted in zip(answers(), merged, strict=True):
        assert_frame_equal(found, wanted, atol=1e-4)


def test_an_unknown_relation_is_refused(fitted, monkeypatch):
    beside(monkeypatch)
    with pytest.raises(ValueError, match="never seen the relations 'cures'"):
        fitted.recommend(
            ["drug1"], relation="binds", links=LINKS.assign(relation="cures")
        )


def test_weights_and_repeated_links_count_as_in_the_merged_graph(fitted, monkeypatch):
    links = pd.concat([TRAIN[:2], LINKS[:2], LINKS[:1]]).assign(weight=[1, 3, 2, 1, 2])
    merged = fitted.similarity(links[COLUMNS], links=links)
    unweighted = fitted.similarity(
        links[COLUMNS], links=links[COLUMNS].drop_duplicates()
    )
    beside(monkeypatch)
    # The new weights hardly change the mean, by which all are divided.
    assert_allclose(fitted.similarity(links[COLUMNS], links=links), merged, rtol=2e-3)
    assert abs(unweighted / merged - 1).max() > 0.01


@pytest.mark.parametrize("case", ["features", "kinds", "forgotten"])
def test_links_that_change_more_than_their_ends_are_merged(monkeypatch, case):
    ids = pd.unique(TRAIN[["source", "target"]].to_numpy().ravel())
    features = pd.DataFrame(np.random.default_rng(0).random((len(ids), 3)), ids)
    params = {
        "features": {"node_features": features},
        "kinds": {"node_kinds": {i: i[:2] for i in ids}},
    }
    model = quick(max_iter=3, **params.get(case, {})).fit(TRAIN)
    node, target = ("disease1", "gene3") if case == "kinds" else ("drug5", "new gene")
    options = {"links": pd.DataFrame([(node, "binds", target)], columns=COLUMNS)}
    if case == "features":
        options["node_features"] = features[:1].set_axis([target])
    if case == "forgotten":
        model.forget(links=TRAIN[TRAIN["source"] == node])
    merged = model.recommend([node], relation="binds", **options)
    beside(monkeypatch, may_merge=True)
    assert len(merged) == 10
    assert_frame_equal(model.recommend([node], relation="binds", **options), merged)
