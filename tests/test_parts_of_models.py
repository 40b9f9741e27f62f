"""What a model keeps, and what it renews, when it is updated or erases."""

import copy

import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, quick, spectral
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sips import BaselinePredictor, LinkPredictor
from sklearn_sips.encoders import _input
from sklearn_sips.serving import Request

EDGES = pd.DataFrame(blocks(), columns=["source", "target"])
LOG = EDGES.assign(time=np.random.default_rng(0).uniform(0, 99, len(EDGES)))
# Each user walks a ring of items, from a start of their own.
WALKS = pd.DataFrame(
    [(user, (7 * user + step) % 90, step) for user in range(150) for step in range(8)],
    columns=["source", "target", "time"],
)


def test_a_predictors_embedding_keeps_its_half_life_and_loses_the_forgotten():
    model = quick(LinkPredictor, embedding=spectral(half_life=20)).fit(LOG[:-5])
    assert model.partial_fit(LOG[-5:]).embedding_.half_life_ == 20
    embedding = model.forget([7]).embedding_
    assert (embedding.half_life_, model.half_life_) == (20, None)
    assert_array_equal(embedding.nodes_, model.nodes_)


def test_each_hold_out_is_embedded_with_the_first_fits_half_life(monkeypatch):
    found, fit = [], _input.fit_embedding
    monkeypatch.setattr(
        _input, "fit_embedding", lambda *a, **k: found.append(m := fit(*a, **k)) or m
    )
    quick(LinkPredictor, embedding=quick(half_life=20, max_iter=2)).fit(LOG)
    assert len(found) > 3
    assert {model.graph.half_life for model in found} == {20}


def test_a_baseline_that_forgets_is_calibrated_as_if_it_had_never_known():
    model = BaselinePredictor().fit(EDGES).forget(links=EDGES[:150])
    never = BaselinePredictor().fit(EDGES[150:])
    assert_allclose(
        model.predict_proba(EDGES[200:]), never.predict_proba(EDGES[200:]), atol=0.02
    )
    assert model._model.calibration != BaselinePredictor().fit(EDGES)._model.calibration


def test_an_unknown_node_is_the_mean_of_the_linked_ones():
    model = quick().fit(EDGES)
    y, mean = model.embedding_[3], model.embedding_.mean(axis=0)
    assert_allclose(
        model.similarity([(3, 999)]), y[:-1] @ mean[:-1] + y[-1] + mean[-1], atol=1e-5
    )


@pytest.fixture(scope="module")
def in_order():
    model = spectral(graph_type="bipartite", n_components=32).fit(WALKS)
    assert model._model.reads_order
    return model


def test_a_warm_start_goes_on_reading_the_order(in_order):
    model = copy.deepcopy(in_order).set_params(warm_start=True)
    assert model.fit(WALKS)._model.settings.decay == in_order._model.settings.decay


def test_a_new_item_lies_near_those_that_follow_its_users_last_ones(in_order):
    links = [(user, 999) for user in (0, 90, 13, 103)]  # They have got to item 7 or 8.
    similar = in_order.most_similar([999], 3, role="target", links=links)
    assert similar["similar"].between(5, 14).all()
    assert (similar["score"] > 0.3).all()


def test_the_order_offers_what_follows_a_sources_last_events():
    model = (
        quick(LinkPredictor, embedding="drop", graph_type="bipartite").fit(WALKS)._model
    )
    order, request = (
        model.features.bound[1],
        Request(0, np.array([0]), model.graph.targets),
    )
    counts, *_ = order.candidates(request, request.excluded(model.graph), 3)
    assert 8 in counts.columns[counts.start[0] : counts.stop[0]]


def test_a_forgotten_node_leaves_the_features_of_a_predictors_embedding():
    table = pd.DataFrame(block_features())
    model = quick(LinkPredictor, node_features=table).fit(EDGES).forget([7])
    assert_array_equal(model.embedding_.node_features.index, model.nodes_)
