"""An encoder and a feature group, added as the architecture page says."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from graphs import block_features, blocks, held_out, quick
from numpy.testing import assert_array_equal
from sklearn.preprocessing import normalize

from sklearn_sips import IPSEmbedding, LinkPredictor, load, save
from sklearn_sips.cli._parser import parse
from sklearn_sips.encoders import ENCODERS
from sklearn_sips.encoders.base._encoder import Encoder
from sklearn_sips.encoders.base._model import Embedding
from sklearn_sips.encoders.base._settings import Settings
from sklearn_sips.persistence._format import RECORDS
from sklearn_sips.ranking import GROUPS, _fit
from sklearn_sips.ranking.pair_features._group import FeatureGroup
from sklearn_sips.serving import NO_NEW_DATA, InnerProduct

TRAIN, X, Y = held_out(blocks(120))


@dataclass(frozen=True, eq=False, kw_only=True)
class Projected(Embedding):
    projection: np.ndarray

    def place(self, role, ids, new):
        return normalize(new.neighbors(self.graph, role, ids) @ self.projection)

    def without(self, removal, left):
        kept = self.projection[removal.kept[0]]
        return replace(super().without(removal, left), projection=kept)


class Projection(Encoder):
    def defaults(self, given, data, before):
        return Settings("projection", given.n_components)

    def fit(self, task):
        links, k = task.data.graph.neighbors[0], task.settings.n_components
        projection = task.rng.normal(size=(links.shape[0], k)).astype(np.float32)
        vectors = (normalize(links @ projection),) * 2
        similarity = InnerProduct(np.ones(k))
        return task.model(
            Projected,
            [],
            vectors=vectors,
            inner_product=similarity,
            projection=projection,
        )


@dataclass(frozen=True, eq=False)
class DegreeGap(FeatureGroup):
    power: float = 0.5

    def columns(self, pairs, new, wanted):
        left, right = (
            new.neighbors(self.inputs.graph, role, end.uniques).sum(axis=1)[end.codes]
            for role, end in enumerate((pairs.source, pairs.target))
        )
        return {"degree_gap": abs(left - right) ** self.power}


@pytest.fixture
def added(monkeypatch):
    monkeypatch.setitem(ENCODERS, "projection", Projection())
    monkeypatch.setattr(_fit, "GROUPS", (*GROUPS, DegreeGap))
    for record in (Projected, DegreeGap):
        monkeypatch.setitem(RECORDS, record.__name__, record)


@pytest.mark.usefixtures("added")
@pytest.mark.parametrize("is_input", [False, True])
def test_they_get_everything_else_for_nothing(is_input, tmp_path):
    model = IPSEmbedding(64, encoder="projection", random_state=0)
    assert not hasattr(model.fit(TRAIN), "net_")
    if is_input:
        model = quick(LinkPredictor, embedding=model).fit(TRAIN)
        assert model.pair_features(X)["degree_gap"].any()
    assert (model.predict(X) == Y).mean() > 0.8
    assert model.recommend(k=1, probability=True)["probability"].mean() > 0.02
    links = [(999, i) for i in range(8)]
    assert (model.recommend([999], 3, links=links)["target"] < 15).all()
    model.partial_fit(links).forget([50])
    assert (model.recommend([999], 3)["target"] < 15).all()
    save(model, tmp_path / "model")
    assert_array_equal(
        load(tmp_path / "model").predict_proba(links), model.predict_proba(links)
    )


def test_the_command_and_the_docstring_name_every_encoder():
    line = re.search("^encoder : .*", IPSEmbedding.__doc__, re.MULTILINE)[0]
    for name in ENCODERS:
        assert f'"{name}"' in line
        assert parse(["fit", "x", "--model", "y", "--encoder", name])[1].encoder == name


def test_every_record_is_a_dataclass_with_a_name_of_its_own():
    listed = {*GROUPS, *(r for encoder in ENCODERS.values() for r in encoder.records)}
    assert listed <= set(RECORDS.values())
    assert all("__dataclass_fields__" in vars(record) for record in RECORDS.values())


@pytest.mark.parametrize("graph_type", ["undirected", "directed"])
def test_no_two_groups_have_a_column_of_one_name(graph_type):
    log = pd.DataFrame(X, columns=["source", "target"])
    log["time"] = np.random.default_rng(0).random(len(log))
    model = quick(
        LinkPredictor, graph_type=graph_type, node_features=block_features(120)
    )
    features = model.fit(log, Y)._model.features
    pairs = features.inputs.graph.edge_list()
    names = [
        name
        for group in features.bound
        for name in group.columns(pairs, NO_NEW_DATA, ())
    ]
    assert len(features.groups) == len(GROUPS) - (graph_type == "undirected")
    assert len(names) == len(set(names))
