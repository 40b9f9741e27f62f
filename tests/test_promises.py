"""What was released keeps working: its names, its signatures, its pair features."""

import inspect
import json
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
from graphs import blocks, quick
from numpy.testing import assert_allclose
from public_api import breaks, public_signatures

from sklearn_sips import LinkPredictor
from sklearn_sips.persistence import _format, _format_2
from sklearn_sips.utils._records import stored_fields

STORED = Path(__file__).parent / "stored"
GOLDEN = sorted(STORED.glob("*/pair_features/*.joblib"))
RELEASED = json.loads((STORED / "signatures.json").read_text())

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def test_every_released_name_still_takes_its_arguments():
    offered = public_signatures()
    assert not RELEASED.keys() - offered.keys()
    assert not [name for name in RELEASED if breaks(RELEASED[name], offered[name])]


def test_only_additions_with_a_default_pass_for_compatible():
    released = ["X", "k=10", "*", "role='source'"]
    assert not breaks(released, ["X=None", "k=10", "*", "new=1", "role='source'"])
    for offered in (
        ["X", "k=10"],
        ["X", "k=20", "*", "role='source'"],
        ["X", "*", "k=10", "role='source'"],
        ["X", "new=1", "k=10", "*", "role='source'"],
        ["X", "k=10", "*", "new", "role='source'"],
    ):
        assert breaks(released, offered)


def check_table(golden):
    table = golden["model"].pair_features(golden["pairs"], **golden["late"])
    assert list(table) == list(golden["table"])
    for name, expected in golden["table"].items():
        atol = 1e-5 * np.abs(expected).max()
        assert_allclose(table[name], expected, rtol=1e-4, atol=atol, err_msg=name)


@pytest.mark.parametrize("path", GOLDEN, ids=lambda p: f"{p.parts[-3]}-{p.stem}")
def test_stored_predictors_keep_their_pair_features_and_answers(path):
    golden = joblib.load(path)
    check_table(golden)
    model, top = golden["model"], golden["top"]
    log_odds = model.decision_function(golden["pairs"], **golden["late"])
    assert_allclose(log_odds, golden["log_odds"], atol=1e-4)
    assert_allclose(model.similarity(top[:, :2]), top[:, 2], atol=1e-4)
    # A node without links ties on many candidates, which no release ordered by a rule.
    top = top[np.isin(top[:, 0], model.nodes_[np.diff(model.adjacency_.indptr) > 0])]
    assert len(top) >= 27
    assert_allclose(model.recommend(top[::3, 0], k=3), top, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        {"pagerank_tol": 1e-3},
        {"damping": 0.8},
        {"rounds": (0, 1, 2, 3)},
        {"n_averaged": 64},
        {"n_references": 128},
        {"n_nearest": 10},
        {"ridge": 2.0},
    ],
    ids=str,
)
def test_the_golden_tables_notice_a_changed_constant(change, monkeypatch):
    monkeypatch.setattr(_format_2, "_FEATURE_SET_1", _format_2._FEATURE_SET_1 | change)
    with pytest.raises(AssertionError):
        check_table(joblib.load(STORED / "format_1/pair_features/undirected.joblib"))


def test_a_model_keeps_the_feature_set_that_it_was_fitted_with():
    model = quick(LinkPredictor).fit(blocks())
    state = model.__getstate__()
    state["model"]["ranker"]["spec"]["damping"] = 0.5
    (twin := LinkPredictor()).__setstate__(state)
    assert not twin.pair_features(blocks()).equals(model.pair_features(blocks()))


def test_stored_classes_show_their_source():
    public_signatures()  # It imports them all.
    assert len(_format.PUBLIC_NAMES) > 20
    for cls, path in _format.PUBLIC_NAMES.items():
        assert _format.public_class(path) is cls
        assert f"class {cls.__name__}" in inspect.getsource(cls)


def test_the_records_of_the_current_format_keep_their_fields():
    path = STORED / f"format_{_format.FORMAT_VERSION}/records.json"
    for name, names in json.loads(path.read_text()).items():
        assert sorted(stored_fields(_format.RECORDS[name])) == names, name


def test_the_current_formats_models_have_every_record():
    text = ""
    for path in STORED.glob(f"format_{_format.FORMAT_VERSION}/*/*.skops"):
        with zipfile.ZipFile(path) as archive:
            text += archive.read("model.json").decode()
    assert {name for name in _format.RECORDS if f'"@": "{name}"' not in text} <= {
        "FeatureTable"
    }
