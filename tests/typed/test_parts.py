"""The table of typed links, and what is fitted or served from it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typed_graphs import hide, medicine

from sklearn_sips import BaselinePredictor, LinkPredictor, SIPSEmbedding
from sklearn_sips.graph import build_graph, check_edge_list
from sklearn_sips.neighborhood import PathRules
from sklearn_sips.serving import as_later

TRAIN, TEST = hide(medicine())
LOG = pd.DataFrame(
    [(0, 1, "a", 3.0), (0, 1, "a", 1.0), (0, 1, "b", 2.0), (1, 2, "b", 0.0)],
    columns=["source", "target", "relation", "time"],
)


@pytest.fixture(scope="module")
def embedding():
    return SIPSEmbedding(8, max_iter=30, random_state=0).fit(TRAIN)


def test_a_pair_is_a_link_of_each_of_its_relations_with_its_last_time():
    links = build_graph(check_edge_list(LOG), "auto").triples
    assert_array_equal(
        [links.relation, links.weight, links.times], [[0, 1, 1], [2, 1, 1], [3, 2, 0]]
    )


def test_links_without_times_come_last_in_the_order_of_their_rows():
    graph = build_graph(check_edge_list(LOG), "auto")
    times = as_later(graph, check_edge_list(LOG.drop(columns="time"))).time.values
    assert (np.diff(times, prepend=3.0) > 0).all()
    assert_allclose(times, 3.0)


def test_a_matrix_bars_self_loops_as_pairs_do(embedding):
    nodes = embedding.nodes_[:5]
    pairs = pd.DataFrame({"source": nodes, "target": nodes, "relation": "binds"})
    matrix = embedding.pairwise_similarity(nodes, nodes, relation="binds")
    assert_array_equal(matrix.diagonal(), embedding.similarity(pairs))
    assert (matrix.diagonal() < -1000).all()


def test_a_node_that_was_folded_in_places_the_next():
    model = SIPSEmbedding(8, max_iter=30, random_state=0).fit(TRAIN)
    rows = [("new", "binds", "gene0"), ("newer", "treats", "new")]
    first, second = (pd.DataFrame([row], columns=TRAIN.columns) for row in rows)
    typical = model.embedding_.mean(axis=0)
    vector = model.partial_fit(first).embed(["newer"], links=second)
    assert not np.allclose(vector, typical, atol=0.02)


def test_rules_never_see_the_links_that_the_classifier_learns_from(monkeypatch):
    sizes, fit = [], PathRules.fit
    monkeypatch.setattr(
        PathRules, "fit", lambda s, *a: sizes.append(len(s.link) // 2) or fit(s, *a)
    )
    LinkPredictor("drop", n_repeats=2, random_state=0).fit(TRAIN)
    assert sizes == [len(TRAIN) - 2 * np.ceil(0.1 * len(TRAIN))]


@pytest.mark.parametrize("seed", range(3))
def test_a_relations_only_self_loop_does_not_flatten_the_probabilities(seed):
    loops = pd.DataFrame(
        {"source": "drug0", "relation": ["binds", "treats", "associates"]}
    )
    rows = pd.concat([TRAIN, loops.assign(target="drug0")])
    options = {"validation_fraction": 0.4, "max_iter": 20, "random_state": seed}
    assert (
        np.ptp(SIPSEmbedding(8, **options).fit(rows).predict_proba(TRAIN)[:, 1]) > 0.01
    )


def test_a_warm_start_calibrates_the_suggestions_again():
    model = SIPSEmbedding(
        8, max_iter=30, warm_start=True, validation_fraction=0.3, random_state=0
    )
    rows = medicine(80).sample(frac=1, random_state=0)
    before = model.fit(rows[:400])._model.calibrators
    assert model.fit(rows)._model.calibrators[0] is not before[0]


def test_a_predictors_embedding_may_stop_early():
    model = LinkPredictor(
        SIPSEmbedding(4, early_stopping=True, max_iter=3), n_repeats=1
    )
    assert model.fit(TRAIN).embedding_.adjacency_.nnz == model.adjacency_.nnz


def test_old_links_of_a_relation_keep_a_hundredth_of_their_strength():
    model = BaselinePredictor(half_life=0.01).fit(LOG)
    strengths = model._model.graph.of_relation(1).strengths
    assert strengths[1] / strengths[0] == pytest.approx(0.01)
