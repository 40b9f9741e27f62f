"""One fit on the workers of a Dask cluster."""

import os
import pickle
import signal
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, quick, spectral
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_sips import BaselinePredictor, LinkPredictor, load
from sklearn_sips.cli import main
from sklearn_sips.encoders import _choice
from sklearn_sips.encoders.spectral import _eigenpairs, _fit, _folds
from sklearn_sips.estimators import model_of
from sklearn_sips.graph import Graph, _frames
from sklearn_sips.training import _products
from sklearn_sips.utils import _memory

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
_links = pytest.importorskip("sklearn_sips.cluster._links")

EDGES = pd.DataFrame(blocks(), columns=["source", "target"])


@pytest.fixture(autouse=True)
def few_tasks(monkeypatch):
    """One fold, as in a large graph, and two numbers of products to choose from."""
    monkeypatch.setattr(_folds, "_ENOUGH_HIDDEN", 1)
    monkeypatch.setattr(_fit, "_N_PRODUCTS", (1, 3))


def in_parts(edges):
    return dd.from_pandas(edges.reset_index(drop=True), npartitions=3)


def untidy(edges):
    """String ids, wide weights, repeated and reversed rows, and a self-loop."""
    again = edges[:40].set_axis(["target", "source"], axis=1)
    loop = pd.DataFrame({"source": [999], "target": [999]})
    rows = "n" + pd.concat([edges, again, edges[:9], loop]).astype(str)
    return rows.assign(weight=np.random.default_rng(0).lognormal(0, 2, len(rows)))


def assert_same_model(found, local, edges):
    own, other = model_of(found).graph, model_of(local).graph
    assert type(own) is Graph
    for name in ("inputs", "columns", "header", "weight_unit", "link_share"):
        assert getattr(own, name) == getattr(other, name)
    for side in (0, 1):
        assert_array_equal(own.nodes[side].ids, other.nodes[side].ids)
        assert_array_equal(own.listed[side], other.listed[side])
    assert_allclose(found.adjacency_.toarray(), local.adjacency_.toarray())
    assert_allclose(
        found.decision_function(edges), local.decision_function(edges), atol=2e-3
    )


@pytest.mark.parametrize(
    ("graph_type", "edges", "features"),
    [
        ("undirected", untidy(EDGES), None),
        ("directed", untidy(EDGES), None),
        ("bipartite", EDGES, np.vstack([block_features()] * 2)),
    ],
    ids=["undirected", "directed", "bipartite with features"],
)
def test_it_is_the_local_model(client, monkeypatch, graph_type, edges, features):
    monkeypatch.setattr(_choice, "_MAX_LINKS", 0)
    model = spectral(encoder="auto", graph_type=graph_type, node_features=features)
    found, local = clone(model).fit(in_parts(edges)), model.fit(edges)
    assert found.encoder_ == "spectral"
    assert_same_model(found, local, edges)
    stored = pickle.dumps(found)
    assert b"dask" not in stored
    lists = (m.recommend(k=3, probability=True) for m in (pickle.loads(stored), local))
    assert_allclose(*(top["probability"] for top in lists), atol=2e-3)


def test_it_stays_on_the_cluster_if_dask_is_set_to_use_threads(client):
    with dask.config.set(scheduler="threads"):
        found = spectral().fit(in_parts(EDGES))
    assert_same_model(found, spectral().fit(EDGES), EDGES)


def test_a_killed_worker_changes_nothing(client, monkeypatch):
    edges, calls = in_parts(untidy(EDGES)), []
    whole, pids = spectral().fit(edges), set(client.run(os.getpid).values())
    orthonormal = _eigenpairs.SubspaceIteration._orthonormal

    def killing(self, columns):
        if len(calls) == 1:
            os.kill(min(pids), signal.SIGKILL)
        calls.append(1)
        return orthonormal(self, columns)

    monkeypatch.setattr(_eigenpairs.SubspaceIteration, "_orthonormal", killing)
    assert_array_equal(spectral().fit(edges).embedding_, whole.embedding_)
    assert min(pids) not in client.run(os.getpid).values()
    client.wait_for_workers(2)


def test_a_random_start_does_not_depend_on_its_blocks(monkeypatch):
    monkeypatch.setattr(_products, "_ROWS_PER_STREAM", 7)
    whole = _products.normal_rows(slice(0, 30), 30, 3, 0)
    parts = [_products.normal_rows(slice(*at), 30, 3, 0) for at in ((0, 9), (9, 30))]
    assert_array_equal(np.vstack(parts), whole)
    assert len(np.unique(whole)) == 90


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (
            EDGES.assign(weight=(EDGES.index < len(EDGES) - 1) * 1),
            "partition 2.*weight",
        ),
        (EDGES.assign(target=EDGES["source"]), "joins a node to itself"),
        (EDGES.assign(note=1), "beyond its two ids"),
        (EDGES[:0], "no rows"),
    ],
)
def test_bad_rows_are_named(client, edges, message):
    with pytest.raises(ValueError, match=message):
        spectral().fit(in_parts(edges))


@pytest.mark.parametrize(
    ("model", "edges", "y", "cause"),
    [
        (quick(encoder="table"), EDGES, None, "encoder='table' does not"),
        (quick(), EDGES, None, "'auto' is encoder='table' here"),
        (spectral(), EDGES, np.ones(len(EDGES)), "takes no y"),
        (spectral(half_life=None), EDGES.assign(time=EDGES.index), None, "no times"),
        (quick(LinkPredictor), EDGES, None, "only the fit of an embedding"),
        (BaselinePredictor(), EDGES, None, "only the fit of an embedding"),
    ],
)
def test_other_fits_gather_or_refuse(client, monkeypatch, model, edges, y, cause):
    with pytest.warns(UserWarning, match=f"are gathered.*{cause}"):
        found = clone(model).fit(in_parts(edges), y)
    assert_array_equal(
        found.decision_function(EDGES), model.fit(edges, y).decision_function(EDGES)
    )
    monkeypatch.setattr(
        _frames, "check_memory", lambda n, *a: _memory.check_memory(n * 1e12, *a)
    )
    with pytest.raises(MemoryError, match=f"would have to be gathered.*{cause}"):
        clone(model).fit(in_parts(edges), y)


def test_the_command_fits_a_folder(client, tmp_path, capsys):
    edges = untidy(EDGES).set_axis(["From", "To", "rating"], axis=1)
    (folder := tmp_path / "links").mkdir()
    for number, part in enumerate([edges[:0], edges[:50], edges[50:]]):
        part.assign(note="x").to_parquet(folder / f"{number}.parquet", index=False)
    edges = edges.rename(columns={"rating": "weight"})
    line = f"fit {folder} --model {tmp_path}/m --embedding sips --encoder spectral"
    assert main(line.split()) == 1
    assert "needs --scheduler" in capsys.readouterr().err
    line += f" --components 12 --scheduler {client.scheduler.address}"
    for flag in ("--tune", "--time 0"):
        assert main(f"{line} {flag}".split()) == 1
        assert f"takes no {flag[:6]}" in capsys.readouterr().err
    (tmp_path / "empty").mkdir()
    assert main(line.replace("links", "empty").split()) == 1
    assert "Parquet" in capsys.readouterr().err
    assert main(line.split()) == 1
    assert "reads no ratings" in capsys.readouterr().err
    assert main(f"{line} --weight rating".split()) == 0
    found, local = load(tmp_path / "m"), spectral(max_iter="auto").fit(edges)
    assert model_of(found).graph.header == ("From", "To")
    assert_allclose(found.similarity(edges), local.similarity(edges), atol=2e-3)


def test_a_sample_of_weights_does_not_depend_on_the_blocks(client, monkeypatch):
    monkeypatch.setattr(_links, "_SAMPLE_SIZE", 4)
    frame = pd.DataFrame({"weight": np.arange(20.0)})
    for starts in ([0, 20], [0, 7, 7, 11, 20]):
        parts = client.scatter([frame[a:b] for a, b in pairwise(starts)], hash=False)
        assert _links.sample_weights(parts, np.array(starts)).tolist() == [0, 6, 12, 18]


def test_features_in_a_dask_frame_keep_their_ids(client):
    table = pd.DataFrame(block_features()).sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="gathered.*node_features have a row"):
        found = spectral(node_features=dd.from_pandas(table, 2, sort=False)).fit(EDGES)
    local = spectral(node_features=table).fit(EDGES)
    assert_array_equal(found.embedding_, local.embedding_)
