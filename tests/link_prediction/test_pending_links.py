"""Small updates of a large graph, whose links wait beside it."""

import pickle
from copy import copy

import numpy as np
import pandas as pd
import pytest
from graphs import blocks, named, quick
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from sklearn_sips import IPDSEmbedding, LinkPredictor, load, save
from sklearn_sips.estimators import merge_pending
from sklearn_sips.graph import LinkTable
from sklearn_sips.metrics import link_ranks
from sklearn_sips.model_selection import with_non_links
from sklearn_sips.ranking import _pending

EDGES = named(blocks())
TRAIN, LATER = EDGES.drop(EDGES.index[::20]), EDGES[::20]
BATCHES = [
    pd.concat([LATER[:4], pd.DataFrame({"source": ["zoe"], "target": ["n003"]})]),
    pd.DataFrame({"source": ["n020", "ann", "zoe"], "target": ["new", "n050", "n004"]}),
]
BOTH = pd.concat(BATCHES, ignore_index=True)


@pytest.fixture(scope="module", autouse=True)
def every_graph_is_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_pending, "_MIN_LINKS", 0)
        patch.setattr(_pending, "_MAX_SHARE", 20 / len(TRAIN))
        yield


@pytest.fixture(scope="module", params=["undirected", "directed", "bipartite"])
def fitted(request):
    embedding = IPDSEmbedding(8, encoder="spectral", max_iter=1)
    return quick(
        LinkPredictor, embedding=embedding, graph_type=request.param, n_repeats=2
    ).fit(TRAIN)


def updated(model, batches=BATCHES):
    model = copy(model)
    for batch in batches:
        model.partial_fit(batch)
    return model


def links_of(model):
    i, j = model.adjacency_.nonzero()
    weights = model.adjacency_[i, j]
    return set(zip(model.nodes_[i], model.target_nodes_[j], weights, strict=True))


def test_an_update_and_a_request_sort_only_the_new_rows(fitted, monkeypatch):
    (model := copy(fitted)).recommend(["n001"])
    sizes, merged = [], LinkTable.merged
    monkeypatch.setattr(
        LinkTable, "merged", lambda rows, s: sizes.append(len(rows)) or merged(rows, s)
    )
    for batch in BATCHES:
        model.partial_fit(batch).recommend(["zoe"])
    assert sizes == [len(BATCHES[0]), len(BOTH)]


def test_waiting_links_count_as_those_of_a_request_do(fitted):
    model, basket = updated(fitted), pd.DataFrame({"source": ["bo"], "target": "n007"})
    assert_frame_equal(model.recommend(), fitted.recommend(links=BOTH))
    assert_frame_equal(
        model.recommend(["bo", "zoe"], links=basket),
        fitted.recommend(["bo", "zoe"], links=pd.concat([BOTH, basket])),
    )
    matrix = model.pairwise_similarity(["zoe"])
    assert_allclose(
        matrix, fitted.pairwise_similarity(["zoe"], model.target_nodes_, links=BOTH)
    )


def test_the_attributes_have_the_waiting_links(fitted):
    model = updated(fitted)
    whole = quick(LinkPredictor, embedding="drop", graph_type=fitted.graph_type_)
    whole.set_params(n_repeats=1).fit(pd.concat([TRAIN, BOTH]))
    assert links_of(model) == links_of(whole)
    assert_array_equal(model.embedding_.nodes_, model.nodes_)
    assert len(model.embedding_.embedding_) == len(model.nodes_)
    # Reading them changes no answer.
    assert_frame_equal(model.recommend(), updated(fitted).recommend())


def test_a_stored_model_keeps_them_and_their_scores(fitted, tmp_path):
    save(model := updated(fitted), tmp_path / "model")
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_frame_equal(twin.recommend(), model.recommend())
        assert_array_equal(twin.nodes_, model.nodes_)


def test_they_can_be_forgotten_and_are_no_test_links(fitted):
    model = updated(fitted)
    assert len(link_ranks(model, LATER, role="source")) == len(
        link_ranks(model, LATER[4:], role="source")
    )
    assert model.forget(["zoe"]).forgotten_ == {"nodes": 1, "links": 2}
    assert "ann" in model.nodes_
    assert b"zoe" not in pickle.dumps(model)


def test_the_callers_weights_are_copied(fitted):
    batch = pd.DataFrame({"source": ["zoe"], "target": ["n003"], "weight": [2.0]})
    model = copy(fitted).partial_fit(batch)
    batch.loc[0, "weight"] = 7.0
    assert ("zoe", "n003", 2.0) in links_of(model)


def test_a_visitor_may_link_to_a_node_that_is_waiting(fitted):
    model, basket = updated(fitted), [("guest", "new")]
    top = model.recommend(["guest"], links=basket)
    merged = copy(model)
    merge_pending(merged)
    assert len(top) == 10
    assert_frame_equal(top, merged.recommend(["guest"], links=basket))


def test_ids_are_checked_against_the_waiting_nodes(fitted):
    model = copy(fitted).partial_fit([("77", "n003")])
    with pytest.raises(ValueError, match="another type"):
        model.predict([(77, "n004")])
    with pytest.raises(ValueError, match="Give a new node its links"):
        model.set_params(handle_unknown="warn").recommend(["nobody"])


def test_score_rates_the_scores_that_are_served(fitted):
    model = updated(fitted)
    X, y = with_non_links(LATER[4:], exclude=EDGES, random_state=0)
    known = X["source"].isin(fitted.nodes_) & X["target"].isin(fitted.target_nodes_)
    X, y = X[known], y[known]
    assert model.score(X, y) == roc_auc_score(y, model.decision_function(X))
    model.score(BATCHES[-1])  # The last input may be reconstructed.
    with pytest.raises(ValueError, match="trained on"):
        model.score(BATCHES[0])


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([("x", "y")], {}),
        ([("n001", "n040")], {"y": [0]}),
        ([("n001", "n040")], {"sample_weight": [2.0]}),
        ([(f"u{i}", "n001") for i in range(20)], {}),
    ],
    ids=["two new nodes", "a non-link", "sample weights", "too many"],
)
def test_other_rows_merge_all_of_them(fitted, rows, options):
    before = updated(fitted)
    model = copy(before).partial_fit(rows, **options)
    assert before._model.pending is not None
    assert model._model.pending is None
    assert links_of(before) <= links_of(model)
    assert_array_equal(model.nodes_[: len(before.nodes_)], before.nodes_)


IDS = st.sampled_from(["n001", "n002", "n030", "a", "b", "c"])
ROWS = st.lists(
    st.tuples(IDS, IDS, st.sampled_from([1.0, 3.0])), min_size=1, max_size=4
)


@settings(max_examples=15)
@given(st.lists(ROWS, min_size=1, max_size=4))
def test_any_batches_give_the_graph_of_all_rows(fitted, batches):
    model = updated(fitted, batches)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_pending, "_MIN_LINKS", np.inf)
        merged = updated(fitted, batches)
    assert links_of(model) == links_of(merged)
    assert sorted(model.nodes_) == sorted(merged.nodes_)
    top = model.recommend(k=100)
    pairs = set(zip(top["source"], top["target"], strict=True))
    assert not pairs & {link[:2] for link in links_of(model)}
