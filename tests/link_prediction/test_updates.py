"""``partial_fit`` and ``forget`` on the predictor and the baselines."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, named, quick, spectral
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from sklearn_sips import BaselinePredictor, LinkPredictor

GRAPH_TYPES = "undirected", "directed", "bipartite"
EDGES = named(np.random.default_rng(0).permutation(blocks()))
LOG = EDGES.assign(time=np.arange(len(EDGES)), weight=1 + np.arange(len(EDGES)) % 3)
NEW = pd.DataFrame({"source": ["n001", "n002", "n003", "n004"], "target": "newcomer"})
PAIRS = EDGES[::7].assign(target=EDGES.target[:40].to_numpy()[: len(EDGES[::7])])
STRUCTURE = "^(?!.*(embedding|latest_cosine|feature))"


@pytest.mark.parametrize("graph_type", GRAPH_TYPES)
@pytest.mark.parametrize(
    "strategy", ["resource_allocation", "knn", "recent", "transitions"]
)
def test_a_baseline_in_batches_is_the_baseline_of_all_rows(strategy, graph_type):
    model = BaselinePredictor(strategy, graph_type=graph_type, half_life=90)
    whole = clone(model).fit(LOG)
    for rows in np.array_split(np.arange(len(LOG)), 3):
        model.partial_fit(LOG.iloc[rows]).recommend()
    ends = whole.nodes_, whole.target_nodes_
    assert_allclose(
        model.pairwise_similarity(*ends), whole.pairwise_similarity(*ends), rtol=1e-5
    )


@pytest.mark.parametrize("graph_type", GRAPH_TYPES)
@pytest.mark.parametrize("embedding", ["drop", spectral(), quick()])
def test_new_links_count_at_once_and_for_good(embedding, graph_type):
    model = quick(LinkPredictor, embedding=embedding, graph_type=graph_type)
    refit = clone(model).fit(pd.concat([EDGES, NEW]))
    model.fit(EDGES[:-20]).recommend()
    trees = model.classifier_
    model.partial_fit(EDGES[-20:]).partial_fit(NEW)
    assert model.classifier_ is trees
    top = model.recommend(["newcomer"], k=3, role="target")
    assert top.source.lt("n015").all()
    assert not set(top.source) & set(NEW.source)
    found, expected = (m.pair_features(PAIRS) for m in (model, refit))
    for name in found.filter(regex="paths|allocation|^votes$|product"):
        if not name.endswith(("low", "high")):
            assert_allclose(found[name], expected[name], rtol=1e-5, err_msg=name)
    stored = pickle.loads(pickle.dumps(model))
    assert stored.recommend().equals(model.recommend())


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_new_node_brings_its_features(container):
    table, edges = block_features().round(), blocks()
    early = edges[(edges < 58).all(axis=1)]
    model = quick(
        LinkPredictor, embedding=spectral(), node_features=container(table[:58])
    )
    model.fit(early)
    with pytest.raises(ValueError, match="58"):
        model.partial_fit([(58, 50)])
    model.set_params(node_features=container(table)).partial_fit([(58, 50)])
    cosines = model.pair_features([(59, 46), (59, 3)]).feature_cosine
    assert cosines[0] > 0.99 > 0.1 > cosines[1]
    assert model.embedding_.embed([59]).any()
    assert 59 not in model.forget([59]).embedding_.nodes_


@pytest.mark.parametrize("cls", [LinkPredictor, BaselinePredictor])
def test_a_batch_of_dislikes_is_never_recommended(cls):
    model = (quick(cls) if cls is LinkPredictor else cls()).fit(EDGES)
    top = model.recommend(["n001"], k=3)[["source", "target"]]
    model.partial_fit(top, [0, 0, 0])
    assert not set(top.target) & set(model.recommend(["n001"], k=60).target)


@pytest.mark.parametrize("cls", [LinkPredictor, BaselinePredictor])
def test_a_failed_update_changes_nothing(cls):
    model = (quick(cls) if cls is LinkPredictor else cls()).fit(EDGES)
    before = model.recommend()
    with pytest.raises(ValueError, match="time column"):
        model.partial_fit(NEW.assign(time=1))
    with pytest.raises(ValueError, match="graph_type is now"):
        model.set_params(graph_type="directed").partial_fit(NEW)
    assert model.recommend().equals(before)
    assert "newcomer" not in model.nodes_


def test_a_request_during_updates_sees_one_model():
    model = quick(LinkPredictor, embedding=spectral()).fit(EDGES)
    batches = [NEW.assign(target=f"new{i}") for i in range(6)]
    twin = pickle.loads(pickle.dumps(model))
    states = [twin.recommend(k=2)]
    states += [twin.partial_fit(batch).recommend(k=2) for batch in batches]
    with ThreadPoolExecutor(1) as pool:
        updates, seen = pool.submit(lambda: [*map(model.partial_fit, batches)]), []
        while not (seen and updates.done()):
            seen.append(model.recommend(k=2))
        updates.result()
    assert all(any(top.equals(state) for state in states) for top in seen)


@pytest.mark.parametrize("graph_type", GRAPH_TYPES)
@pytest.mark.parametrize("edges", [EDGES, LOG], ids=["plain", "log"])
def test_forgetting_undoes_an_update(edges, graph_type):
    model = quick(LinkPredictor, embedding=spectral(), graph_type=graph_type).fit(edges)
    before = model.pair_features(PAIRS).filter(regex=STRUCTURE)
    added = NEW.assign(time=len(LOG), weight=2)[list(edges)]
    assert (
        not model.partial_fit(added).pair_features(PAIRS)[list(before)].equals(before)
    )
    model.forget(["newcomer"])
    assert_array_equal(model.pair_features(PAIRS)[list(before)], before)
    assert b"newcomer" not in pickle.dumps(model)
    assert_array_equal(model.embedding_.target_nodes_, model.target_nodes_)
