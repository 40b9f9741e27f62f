"""What no ranking needs is computed when it is first asked for."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from graphs import block_features, blocks, quick
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from sklearn_sips.encoders.base import _encoder
from sklearn_sips.encoders.graph_network._student import Student
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.utils._lazy import Lazy
from sklearn_sips.validation import _calibrate

EDGES = blocks(120)
pytestmark = pytest.mark.usefixtures("short_teacher")
each_encoder = pytest.mark.parametrize(
    "encoder", ["table", "spectral", "graph_network"]
)


def fitted(encoder, **params):
    return quick(encoder=encoder, n_components=12, max_iter=3, **params).fit(EDGES)


def count_calls(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a: calls.append(1) or function(*a))
    return calls


@each_encoder
def test_a_ranking_calibrates_nothing_and_threads_calibrate_once(encoder, monkeypatch):
    calls = count_calls(monkeypatch, _calibrate, "_suggest")
    students = count_calls(monkeypatch, Student, "train")
    model = fitted(encoder)
    model.recommend(k=3), model.similarity(EDGES), ndcg_at_k(model, [(0, 119)])
    assert (len(calls), len(students)) == (0, encoder == "graph_network")
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(lambda _: model.recommend(probability=True), range(4)))
    n_folds = 4 if encoder == "spectral" else 1
    assert (len(calls), len(students)) == (n_folds, 2 * (encoder == "graph_network"))
    assert_frame_equal(lists[0], lists[-1])


@each_encoder
def test_it_does_not_matter_when_a_model_is_calibrated(encoder, monkeypatch):
    late, stored = fitted(encoder), pickle.dumps(fitted(encoder))
    late.set_params(max_iter=1, random_state=7, n_components=2)
    monkeypatch.setattr(_encoder, "_MAX_PUT_OFF", 0)
    eager = fitted(encoder)
    assert b"_lazy" not in stored
    with torch.inference_mode(), torch.autocast("cpu"):
        late.recommend(probability=True)
    for model in (late, pickle.loads(stored)):
        assert_frame_equal(*(m.recommend(probability=True) for m in (model, eager)))
        assert_array_equal(model.predict_proba(EDGES), eager.predict_proba(EDGES))


@pytest.mark.parametrize("encoder", ["network", "spectral", "graph_network"])
def test_nothing_that_was_put_off_keeps_a_forgotten_node(encoder):
    model = fitted(encoder, node_features=block_features(120))
    graph = weakref.ref(model._model.graph)
    model.forget(nodes=[0])
    gc.collect()
    assert graph() is None


def test_an_interrupted_value_is_computed_again():
    answers = [1, KeyboardInterrupt]

    def compute():
        if (answer := answers.pop()) is KeyboardInterrupt:
            raise answer
        return answer

    lazy = Lazy(compute)
    with pytest.raises(KeyboardInterrupt):
        lazy.get()
    assert lazy.get() == lazy.get() == 1
