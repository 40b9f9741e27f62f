import pickle
import re
import subprocess
import sys
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from graphs import block_features, blocks, named, quick, spectral
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from skorch.callbacks import LRScheduler

from sklearn_sips import (
    BaselinePredictor,
    EdgeTransformer,
    IPDSEmbedding,
    LinkPredictor,
    NeighborhoodFeatures,
    NodeTransformer,
    load,
    save,
)
from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import EdgeKFold
from sklearn_sips.persistence import _format

EDGES = named(blocks())

IDS, GROUP = np.unique(EDGES), np.arange(60) // 15


def through_skops(model):
    stored = skops.io.dumps(model)
    needed = skops.io.get_untrusted_types(data=stored)
    assert sum(name.startswith("sklearn_sips") for name in needed) <= 2
    return skops.io.loads(stored, trusted=needed)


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
    assert not re.findall(rb"sklearn_sips[.\w]*\._(?!LinkScorer)", stored)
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
    def interrupted(*args, **options):
        raise KeyboardInterrupt

    (path := tmp_path / "model").write_text("earlier")
    monkeypatch.setattr(np.lib.format, "write_array", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(quick().fit(EDGES), path)
    assert [p.read_text() for p in tmp_path.iterdir()] == ["earlier"]


def test_a_newer_format_is_refused(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(_format, "FORMAT_VERSION", 99)
        stored = pickle.dumps(model := quick().fit(EDGES))
        save(model, tmp_path / "model")
    for opening in (lambda: pickle.loads(stored), lambda: load(tmp_path / "model")):
        with pytest.raises(ValueError, match="format 99 .* Upgrade sklearn_sips"):
            opening()


def test_what_could_not_be_opened_is_refused_before_anything_is_written(tmp_path):
    model = quick(feature_transformer=FunctionTransformer(lambda x: x))
    with pytest.raises(TypeError, match="cannot store <function .*lambda"):
        save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, change(name, data))


@pytest.mark.parametrize(
    "path", ["os.system", "sklearn.base.clone", "sklearn.preprocessing.Gone"]
)
def test_a_file_builds_no_class_but_an_estimator_and_the_error_names_it(path, tmp_path):
    save(quick(feature_transformer=StandardScaler()), file := tmp_path / "model")
    old = b"sklearn.preprocessing.StandardScaler"
    rewrite(file, lambda _, data: data.replace(old, path.encode()))
    with pytest.raises(ValueError, match=f"stored {path} cannot be opened"):
        load(file)


def test_any_damaged_byte_gives_a_clear_error_or_the_same_model(tmp_path):
    save(model := BaselinePredictor().fit(EDGES), path := tmp_path / "model")
    data, n_refused = path.read_bytes(), 0
    versions = [data[: len(data) // 2], b""]
    versions += [
        data[:i] + bytes([data[i] ^ 255]) + data[i + 1 :]
        for i in range(0, len(data), 11)
    ]
    for damaged in versions:
        path.write_bytes(damaged)
        try:
            twin = load(path)
        except ValueError as error:
            n_refused += 1
            message = str(error)
            assert "damaged" in message
        else:
            assert (twin.adjacency_ != model.adjacency_).nnz == 0
            assert_array_equal(twin.nodes_, model.nodes_)
    assert n_refused > len(versions) / 2


@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 64, "min_samples_leaf": 1}])
def test_the_stored_trees_score_as_scikit_learns_do(options, tmp_path, monkeypatch):
    fitted, fit = [], HistGradientBoostingClassifier.fit
    monkeypatch.setattr(
        HistGradientBoostingClassifier,
        "fit",
        lambda s, *a: fitted.append(s) or fit(s, *a),
    )
    trees = HistGradientBoostingClassifier(max_iter=10, **options)
    model = LinkPredictor("drop", classifier=trees, n_repeats=5, random_state=0).fit(
        EDGES
    )
    save(model, tmp_path / "model")
    twin, table = (
        load(tmp_path / "model"),
        model.pair_features(EDGES.assign(target="n007")),
    )
    expected = fitted[0].decision_function(table)
    assert np.ptp(expected) > 0.5
    assert_allclose(
        twin._model.ranker.classifier.decision_function(table), expected, atol=1e-12
    )
    assert_array_equal(twin.classifier_.decision_function(table), expected)
    assert twin.classifier_.get_params() == fitted[0].get_params()
    assert clone(twin.classifier_).max_iter == twin.classifier_.n_iter_ == 10


def test_what_we_make_is_arrays_and_is_served_without_torch(tmp_path):
    text = pd.Series([f"word{g} common" for g in GROUP], IDS)
    models = [
        LinkPredictor(n_repeats=1, node_features=text),
        BaselinePredictor(),
        quick(),
        quick(IPDSEmbedding, loss="logistic", graph_type="directed"),
        spectral(node_features=text.astype("category")),
    ]
    for i, model in enumerate(models):
        save(model.fit(EDGES), tmp_path / str(i))
        with zipfile.ZipFile(tmp_path / str(i)) as archive:
            assert {name.split(".")[1] for name in archive.namelist()} == {
                "json",
                "npy",
            }
    program = """if True:
        import pathlib, sys, sklearn_sips
        for path in pathlib.Path(sys.argv[1]).iterdir():
            model = sklearn_sips.load(path)
            top = model.recommend(["n000", "new"], links=[("new", "n001")])
            model.predict(top[["source", "target"]][:5]), model.explain(top[:5])
            model.most_similar(["n000"]), model.top_links(3)
            print(len(top), "torch" in sys.modules)
    """
    printed = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path], text=True
    )
    assert printed.splitlines() == ["20 False"] * len(models)
