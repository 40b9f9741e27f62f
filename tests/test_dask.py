import os
import pickle
import signal
import traceback

import joblib
import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

from sklearn_sips import LinkPredictor
from sklearn_sips.kernels import LocalizedKernelClassifier
from sklearn_sips.model_selection import EdgeKFold
from sklearn_sips.serving import _batches, _job

distributed = pytest.importorskip("distributed")

EDGES = blocks()


class CountedFrame(pd.DataFrame):
    """Counts how often it is pickled to be sent, and arrives as a plain frame."""

    n_pickles = 0

    def __reduce_ex__(self, protocol):
        hashing = any(
            "hashing" in frame.filename for frame in traceback.extract_stack()
        )
        CountedFrame.n_pickles += not hashing
        return pd.DataFrame, (self.to_numpy(),)


@pytest.fixture
def table():
    CountedFrame.n_pickles = 0
    return CountedFrame(block_features())


def test_a_search_gives_the_local_result_and_sends_the_features_once(client, table):
    grid = {"sipsembedding__n_components": [2, 3, 4, 5]}
    search = GridSearchCV(
        make_pipeline(quick(node_features=table, max_iter=2)), grid, cv=EdgeKFold(3)
    )
    local = clone(search).fit(EDGES)
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        search.fit(EDGES)
        assert 0 < CountedFrame.n_pickles <= 2
        unfitted = pickle.dumps(clone(search.best_estimator_))
    assert b"Ticket" not in unfitted
    assert_array_equal(
        search.cv_results_["mean_test_score"], local.cv_results_["mean_test_score"]
    )


def test_features_changed_in_place_are_sent_again(client):
    model = quick(node_features=block_features(), max_iter=2)
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        cross_val_score(model, EDGES, cv=EdgeKFold(6))
        np.random.default_rng(0).shuffle(model.node_features)
        scores = cross_val_score(model, EDGES, cv=EdgeKFold(6))
    assert_array_equal(scores, cross_val_score(model, EDGES, cv=EdgeKFold(6)))


def test_link_predictors_repeats_run_on_the_cluster(client, table):
    model = quick(LinkPredictor, node_features=table, n_repeats=6, max_iter=2)
    with (
        joblib.parallel_config(backend="dask", n_jobs=-1),
        distributed.get_task_stream() as stream,
    ):
        model.fit(EDGES)
    assert 0 < CountedFrame.n_pickles <= 2
    assert any("make_examples" in str(task["key"]) for task in stream.data)
    local = clone(model).fit(EDGES)
    assert_allclose(model.similarity(EDGES), local.similarity(EDGES), rtol=1e-10)


def test_cells_run_on_the_cluster(client):
    X, y = make_moons(400, noise=0.3, random_state=0)
    model = LocalizedKernelClassifier(max_cell_size=50, random_state=0)
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        remote = clone(model).fit(X, y)
    assert_array_equal(remote.predict(X), model.fit(X, y).predict(X))


def test_estimators_come_back_with_their_features_and_can_be_refitted(client):
    table = block_features()
    inner = quick(node_features=table, max_iter=2)
    for outer, name in (
        (GridSearchCV(inner, {"alpha": [0.1]}, cv=EdgeKFold(2)), "estimator"),
        (quick(LinkPredictor, embedding=inner, node_features=table), "embedding"),
    ):
        with joblib.parallel_config(backend="dask", n_jobs=-1):
            found = cross_validate(outer, EDGES, cv=EdgeKFold(2), return_estimator=True)
        assert_array_equal(getattr(found["estimator"][0], name).node_features, table)
        refitted, local = found["estimator"][0].fit(EDGES), clone(outer).fit(EDGES)
        assert_allclose(
            refitted.decision_function(EDGES), local.decision_function(EDGES)
        )


def test_suggestions_survive_a_killed_worker_and_the_model_is_sent_once(
    client, monkeypatch
):
    model, dumps = quick().fit(blocks(300)), []
    monkeypatch.setattr(_job, "_ROWS_PER_TASK", 100)
    local, dump = model.recommend(k=3), type(model)._dump
    monkeypatch.setattr(type(model), "_dump", lambda m: dumps.append(1) or dump(m))

    class KillsAWorker(_batches.tqdm):
        def update(self):
            self.calls = getattr(self, "calls", 0) + 1
            if self.calls == 3:
                os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)

    monkeypatch.setattr(_batches, "tqdm", KillsAWorker)
    pids = set(client.run(os.getpid).values())
    with (
        joblib.parallel_config(backend="dask"),
        distributed.get_task_stream() as stream,
    ):
        pd.testing.assert_frame_equal(model.recommend(k=3, n_jobs=-1), local)
    assert len(stream.data) > 3
    assert len(dumps) == 2  # To be hashed, and to be sent.
    assert set(client.run(os.getpid).values()) != pids
