"""After an update, the vectors can still be compared with the old ones."""

import pickle

import numpy as np
import pytest
from graphs import blocks, quick, spectral
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sips import IPDSEmbedding, IPSEmbedding, SIPSEmbedding

EDGES = np.random.default_rng(0).permutation(blocks(200, 20, 0.4, 0.002))
NODES = np.arange(200)


def cosine(a, b):
    return np.median(
        (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    )


def test_a_link_between_two_new_nodes_moves_no_other_vector():
    model = spectral().fit(EDGES)
    before = model.embed(NODES)
    assert_array_equal(model.partial_fit([(900, 901)]).embed(NODES), before)


@pytest.mark.parametrize("how", ["warm_start", "partial_fit"])
@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (SIPSEmbedding, {}),
        (IPDSEmbedding, {"graph_type": "directed"}),
        (IPSEmbedding, {"encoder": "graph_network"}),
        (IPDSEmbedding, {"encoder": "graph_network", "n_components": 14}),
    ],
)
@pytest.mark.usefixtures("short_teacher")
def test_a_refit_is_turned_onto_the_old_vectors(cls, params, how):
    model = spectral(cls, warm_start=True, **params).fit(EDGES[120:])
    before = model.embed(NODES)
    if how == "warm_start":
        model.fit(EDGES)
    else:
        model.partial_fit(EDGES[:120])
    assert model._model.n_decomposed > len(EDGES) - 120
    assert cosine(before, model.embed(NODES)) > 0.85
    # A node that is placed later lands in the same basis, also after storing.
    links = EDGES[EDGES[:, 0] == 5] + np.array([900, 0])
    placed = pickle.loads(pickle.dumps(model)).embed([905], links=links)
    assert_allclose(placed, model.embed([905], links=links), atol=1e-6)
    assert cosine(placed, model.embed([5])) > 0.7


def test_a_warm_start_refuses_the_same_ids_as_text():
    model = quick(warm_start=True, max_iter=1).fit(blocks())
    with pytest.raises(ValueError, match="another type"):
        model.fit(blocks().astype(str))
