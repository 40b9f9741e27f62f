import pickle

import pandas as pd
import pytest
import torch
from graphs import EMBEDDINGS, block_features, blocks, held_out, quick, spectral
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from skorch.callbacks import Callback

from sklearn_sips import PoincareEmbedding
from sklearn_sips.training import resolve_device

TRAIN, X, Y = held_out(blocks())
PRESENT = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
DEVICES = ["auto"] + [
    pytest.param(name, marks=pytest.mark.skipif(not there, reason=f"no {name} device"))
    for name, there in PRESENT.items()
]


class BatchDevices(Callback):
    seen = frozenset()

    def on_batch_end(self, net, batch=None, loss=None, **kwargs):
        inputs, targets = batch
        tensors = inputs.ends, inputs.roles[0].masked, targets.weight, loss
        self.seen |= {tensor.device.type for tensor in tensors}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("cls", EMBEDDINGS)
def test_a_model_trains_on_its_device_and_is_stored_without_it(cls, device):
    features = sparse.csr_array(block_features().round())
    features.resize(60, 30)
    watcher = BatchDevices()
    model = quick(
        cls,
        node_features=features,
        max_iter=30,
        device=device,
        skorch_callbacks=[watcher],
    )
    expected = "cuda" if PRESENT["cuda"] else "cpu"
    expected = expected if device == "auto" else device
    if expected == "mps" and cls is PoincareEmbedding:
        with pytest.raises(ValueError, match="double precision"):
            model.fit(TRAIN)
        return
    model.fit(TRAIN)
    assert watcher.seen == {expected}
    assert model.score(X, Y) > 0.8
    stored = pickle.dumps(model)
    assert b"torch" not in stored
    twin = pickle.loads(stored).set_params(device="cpu")
    assert_array_equal(twin.similarity(X), model.similarity(X))
    assert_allclose(
        twin.recommend([0, 1]).score, model.recommend([0, 1]).score, atol=1e-4
    )


@pytest.mark.skipif(PRESENT["cuda"], reason="needs a machine without CUDA")
def test_a_missing_device_stops_training_but_not_a_stored_model():
    with pytest.raises(ValueError, match="not available"):
        quick(device="cuda").fit(TRAIN)
    model = quick().fit(TRAIN)
    expected = model.recommend([0])
    twin = pickle.loads(pickle.dumps(model.set_params(device="cuda")))
    pd.testing.assert_frame_equal(twin.recommend([0]), expected)


@pytest.mark.parametrize("device", DEVICES[1:])
def test_the_spectral_encoder_gives_the_cpus_scores_on_a_device(device):
    there, here = (spectral(device=d).fit(TRAIN).similarity(X) for d in (device, "cpu"))
    assert_allclose(there, here, atol=0.2)


@pytest.mark.parametrize("device", ["cpu:0", *DEVICES[1:]])
@pytest.mark.parametrize("links", [None, [(0, 40), (99, 3)]])
def test_torchs_search_gives_numpys_suggestions(device, links):
    model = quick().fit(TRAIN)
    expected = model.recommend(k=70, links=links)
    assert str(resolve_device(device)) != "cpu"
    pd.testing.assert_frame_equal(
        model.set_params(device=device).recommend(k=70, links=links), expected
    )
    assert model.recommend(k=3, links=links).equals(
        expected[expected["rank"] <= 3].reset_index(drop=True)
    )
