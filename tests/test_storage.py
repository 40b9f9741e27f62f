import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from graphs import block_features, blocks, named, quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer
from skorch.callbacks import LRScheduler

from sklearn_sips import (
    EdgeTransformer,
    LinkPredictor,
    NeighborhoodFeatures,
    NodeTransformer,
    _storage,
    load,
    save,
)
from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import EdgeKFold

STORED = Path(__file__).parent / "stored"
EDGES = named(blocks())
IDS, GROUP = np.unique(EDGES), np.arange(60) // 15


def through_skops(model):
    stored = skops.io.dumps(model)
    needed = skops.io.get_untrusted_types(data=stored)
    assert not [n for n in needed if n.startswith("sklearn_sips") and "._" in n]
    return skops.io.loads(stored, trusted=needed)


def test_every_format_has_stored_models():
    for version in range(1, _storage.FORMAT_VERSION + 1):
        assert list(STORED.glob(f"format_{version}/*.joblib"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.joblib")), ids=lambda p: p.stem
)
def test_models_of_every_format_open_and_answer_as_they_did(path):
    model, method, X, expected = joblib.load(path)
    assert_allclose(getattr(model, method)(X), expected, rtol=1e-4, atol=1e-5)
    if hasattr(model, "partial_fit"):
        before = model.n_iter_, model.adjacency_.sum()
        model.partial_fit(X[:5])
        assert model.adjacency_.sum() > before[1]
        # The spectral encoder keeps its filter.
        assert model.n_iter_ > before[0] or model.encoder == "spectral"


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_storage, "FORMAT_VERSION", 99)
        stored = pickle.dumps(quick().fit(EDGES))
    with pytest.raises(ValueError, match="format 99 .* Upgrade sklearn_sips"):
        pickle.loads(stored)


@pytest.mark.parametrize(
    "features",
    [
        pd.Series([f"word{g} common" for g in GROUP], IDS, name="text"),
        pd.DataFrame(
            {
                "number": GROUP * 0.5,
                "nullable": pd.array(GROUP, "Int64"),
                "flag": GROUP > 1,
                "kind": pd.Categorical(GROUP.astype(str)),
            },
            IDS,
        ),
        pd.DataFrame(np.eye(4)[GROUP], IDS).astype(pd.SparseDtype(float, 0)),
    ],
)
def test_tables_of_features_come_back_whole_and_training_goes_on(features):
    model = quick(node_features=features).fit(EDGES)
    for twin in (through_skops(model), pickle.loads(pickle.dumps(model))):
        assert twin.node_features.equals(features)
        assert_array_equal(twin.similarity(EDGES), model.similarity(EDGES))
        assert twin.partial_fit([("n000", "n059")]).predict(EDGES).mean() > 0.8


def test_sparse_features_come_back_sparse():
    features = sparse.csr_array(block_features().round())
    twin = through_skops(quick(node_features=features).fit(blocks()))
    assert (twin.node_features != features).nnz == 0


def test_the_transformers_come_back():
    for model, X in (
        (NodeTransformer(quick(), EDGES).fit(IDS), IDS),
        (NeighborhoodFeatures().fit(EDGES), EDGES),
    ):
        assert_array_equal(through_skops(model).transform(X), model.transform(X))


def test_a_search_and_its_unfitted_estimator_go_through_skops():
    table = pd.DataFrame(block_features(), IDS)
    search = GridSearchCV(quick(node_features=table), {"alpha": [0]}, cv=EdgeKFold(2))
    twin = through_skops(search.fit(EDGES))
    assert twin.estimator.node_features.equals(table)
    assert_array_equal(twin.predict_proba(EDGES), search.predict_proba(EDGES))


def test_users_attributes_are_stored_but_not_a_callbacks_run():
    scheduler = LRScheduler("StepLR", step_size=3)
    model = quick(skorch_callbacks=[scheduler]).fit(EDGES)
    model.mine_ = 7
    assert b"torch" not in pickle.dumps(model)
    assert through_skops(model).mine_ == 7


def test_a_fitted_search_names_no_private_module():
    search = GridSearchCV(
        quick(), {"n_components": [2]}, cv=EdgeKFold(2), scoring=link_scorer("mrr")
    ).fit(EDGES)
    stored = pickle.dumps(search)
    assert b"._split" not in stored
    assert b"._scorers" not in stored
    assert pickle.loads(stored).score(EDGES) == search.score(EDGES)


@pytest.mark.parametrize(
    "model",
    [
        LinkPredictor(
            n_repeats=1, node_features=pd.Series(GROUP, IDS, dtype="category")
        ),
        quick(node_features=pd.Series(GROUP.astype(str), IDS)),
        quick(
            node_features=pd.DataFrame({"kind": pd.Categorical(GROUP), "x": 1.0}, IDS)
        ),
        GridSearchCV(
            quick(), {"alpha": [0]}, cv=EdgeKFold(2), scoring=link_scorer("mrr")
        ),
        EdgeTransformer(),
    ],
)
def test_load_needs_no_trust_for_what_the_package_makes(model, tmp_path):
    save(model.fit(EDGES), tmp_path / "model")
    method = "transform" if isinstance(model, EdgeTransformer) else "predict_proba"
    assert_array_equal(
        *(getattr(m, method)(EDGES) for m in (model, load(tmp_path / "model")))
    )


def test_load_runs_neither_a_pickle_nor_a_foreign_function(tmp_path):
    path = tmp_path / "model"
    joblib.dump(quick(), path)
    with pytest.raises(ValueError, match="not written by sklearn_sips.save"):
        load(path)
    save(quick(feature_transformer=FunctionTransformer(print)), path)
    with pytest.raises(ValueError, match=r"trusted=\['builtins.print'\]"):
        load(path)
    assert load(path, trusted=["builtins.print"]).feature_transformer.func is print


def test_an_interrupted_save_keeps_the_earlier_file(tmp_path, monkeypatch):
    def interrupted(model, path, **options):
        path.write_text("half")
        raise KeyboardInterrupt

    (path := tmp_path / "model").write_text("earlier")
    monkeypatch.setattr(skops.io, "dump", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(quick(), path)
    assert [p.read_text() for p in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_format_1_says_what_needs_a_refit():
    table, predictor = (
        joblib.load(STORED / f"format_1/{name}.joblib")[0]
        for name in ("SIPSEmbedding", "LinkPredictor_drop")
    )
    assert (
        len(table.recommend([99], k=2, links=[(99, 0)]))
        == len(predictor.top_links(2))
        == 2
    )
    for ask in ({"probability": True}, {"links": [(0, 99)]}):
        with pytest.raises(ValueError, match="Refit"):
            predictor.recommend([0], **ask)
