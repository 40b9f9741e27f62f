"""What is forgotten leaves every answer, and the stored file."""

import pickle
import zipfile
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from graphs import ENCODERS, block_features, blocks, named, pair_set, quick
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_sips import (
    BaselinePredictor,
    LinkPredictor,
    UnknownNodeWarning,
    load,
    save,
)

EDGES = named(blocks()).replace("n007", "erase-me")
LOG = EDGES.assign(time=np.arange(len(EDGES)) % 50)
IDS = named(np.arange(60).repeat(2).reshape(-1, 2)).source.replace("n007", "erase-me")
TABLE = pd.DataFrame(
    {
        "bio": [
            f"a fan of topic{i // 15} {'secretword' * (i == 7)}" for i in range(60)
        ],
        "town": pd.Categorical(["secrettown" if i == 7 else "Oslo" for i in range(60)]),
    },
    IDS,
)


def contents(model, path):
    save(model, path)
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist())) + pickle.dumps(model)


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("graph_type", ["undirected", "directed", "bipartite"])
@pytest.mark.usefixtures("short_teacher")
def test_a_node_leaves_no_trace_and_the_others_keep_their_scores(
    encoder, graph_type, tmp_path
):
    features = {} if encoder == "table" else {"node_features": TABLE}
    model = quick(
        encoder=encoder, graph_type=graph_type, half_life=20, max_iter=2, **features
    ).fit(LOG)
    others = EDGES[(EDGES != "erase-me").all(axis=1)]
    traces = [b"erase-me", model.embed(["erase-me"]).tobytes()]
    traces += [b"secretword", b"secrettown"] * bool(features)
    before, stored = model.similarity(others), contents(model, tmp_path / "model")
    assert all(trace in stored for trace in traces)
    for role in ["source", "target"] if graph_type == "bipartite" else [None]:
        assert model.forget(["erase-me"], role=role) is model
    stored = contents(model, tmp_path / "model")
    assert not [trace for trace in traces if trace in stored]
    assert "erase-me" in TABLE.index
    twin = load(tmp_path / "model")
    assert_array_equal(twin.similarity(others), before)
    assert twin.adjacency_.nnz == len(others) * (1 + (graph_type == "undirected"))
    twin.partial_fit(LOG[-2:].assign(target="n001"))
    assert "erase-me" not in twin.recommend(k=60, include_known=True).to_numpy()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_row_of_a_feature_matrix_goes_and_the_others_keep_their_ids(container):
    table = block_features()
    table[7, 0] = 0.123456789
    model = quick(node_features=container(table)).fit(blocks()).forget([7])
    assert table[7, :1].tobytes() not in pickle.dumps(model)
    assert model.partial_fit([(8, 59)]).nodes_.tolist() == [
        i for i in range(60) if i != 7
    ]


def test_a_forgotten_link_is_neither_known_nor_suggested():
    model, (u, v) = quick().fit(EDGES), EDGES.iloc[0]
    assert v not in model.recommend([u], 60).target.tolist()
    model.forget(links=[(v, u)])
    assert v not in model.recommend([u], 60).target.tolist()
    assert pair_set(model.nodes_[np.transpose(model.adjacency_.nonzero())]) == pair_set(
        EDGES[1:]
    )


def test_what_cannot_be_forgotten_is_named_and_changes_nothing():
    model = quick(graph_type="bipartite", handle_unknown="warn").fit(blocks())
    with pytest.warns(UnknownNodeWarning, match="links in rows 0"):
        model.forget(links=[(0, 500)])
    for arguments, message in [
        ({"nodes": ["3"]}, "'3' in another type"),
        ({"nodes": [20]}, "Both sides have the ids 20"),
        ({"links": blocks()}, "without any link"),
        ({}, "Name what to forget"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.forget(**arguments)
    assert model.adjacency_.nnz == len(blocks())


def test_a_request_keeps_the_model_that_it_started_with(monkeypatch):
    model = quick().fit(EDGES)
    expected, check = model.recommend(k=2), type(model)._new_data

    def update_meanwhile(self, *arguments, **options):
        model.forget(["n000"])
        return check(self, *arguments, **options)

    monkeypatch.setattr(type(model), "_new_data", update_meanwhile)
    pd.testing.assert_frame_equal(model.recommend(k=2), expected)
    assert "n000" not in model.nodes_


def test_known_non_links_follow_their_nodes_and_can_be_forgotten():
    dislikes = [(20, 50), (21, 51), (3, 52)]
    y = np.r_[np.ones(len(blocks())), 0, 0, 0]
    model = BaselinePredictor().fit(np.vstack([blocks(), dislikes]), y)
    offered = pair_set(model.forget([3], [(21, 51)]).recommend(k=60).iloc[:, :2])
    known = {pair for pair in pair_set(blocks()) if 3 not in pair}
    everyone = pair_set(list(combinations(model.nodes_, 2)))
    assert everyone - known - offered == {frozenset((20, 50))}


def test_a_predictors_other_nodes_keep_their_features():
    model = quick(LinkPredictor, embedding="drop", node_features=block_features())
    pairs = [(14, 15), (29, 30), (0, 59)]
    before = model.fit(blocks()).pair_features(pairs).feature_cosine
    assert_array_equal(model.forget([7]).pair_features(pairs).feature_cosine, before)
