"""One chain opens archives and pickles, and no stored score rests on a constant."""

import json
import pickle
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from graphs import blocks
from numpy.testing import assert_allclose
from stored_answers import answers

from sklearn_sips import BaselinePredictor, load, save
from sklearn_sips.persistence import _format, _migrations
from sklearn_sips.persistence._codec import transformed_tree

STORED = Path(__file__).parents[1] / "stored"
#: Numbers that are the sizes of stored arrays, kinds, or scores that stand for "never".
STRUCTURAL = re.compile(
    r"N_(ROUNDS|COUNTS|KNOTS)|FORMAT_VERSION|NO_LOOP|MASKED|_SCRAMBLE"
    "|LINK|KNOWN|UNIFORM|SHORTLISTED|_USERS|_ITEMS"
)
SCORING = (
    "graph",
    "features",
    "neighborhood",
    "serving",
    "validation",
    "ranking",
    "encoders",
)


def test_a_new_step_migrates_both_archives_and_pickles(tmp_path, monkeypatch):
    model = BaselinePredictor("knn").fit(blocks())
    save(model, tmp_path / "model")
    pickled, version = pickle.dumps(model), _format.FORMAT_VERSION

    def step(tree):
        return transformed_tree(
            tree, {"Baseline": lambda old: old | {"strategy": "popularity"}}
        )

    monkeypatch.setitem(_migrations._STEPS, version, step)
    monkeypatch.setattr(_format, "FORMAT_VERSION", version + 1)
    expected = BaselinePredictor("popularity").fit(blocks()).similarity(blocks())
    for twin in (load(tmp_path / "model"), pickle.loads(pickled)):
        assert_allclose(twin.similarity(blocks()), expected)


def test_a_field_that_was_not_stored_takes_no_default():
    state = BaselinePredictor().fit(blocks()).__getstate__()
    del state["model"]["spec"]["damping"]
    with pytest.raises(ValueError, match="has no FeatureSet of"):
        BaselinePredictor().__setstate__(state)


def test_a_baseline_stores_its_calibration(tmp_path):
    model = BaselinePredictor().fit(blocks())
    odd = replace(model._model.calibration, intercept=7.0)
    model._model = replace(model._model, calibration=odd)
    save(model, tmp_path / "model")
    assert load(tmp_path / "model")._model.calibration == odd


@pytest.mark.parametrize(
    "path",
    [
        *(p for p in sorted(STORED.glob("format_4/*/*.skops")) if p.stem != "search"),
        *sorted(STORED.glob("format_3/baselines/*plain.skops")),
    ],
    ids=lambda path: f"{path.parts[-3]}-{path.stem}",
)
def test_no_constant_of_the_source_moves_a_stored_score(path, monkeypatch):
    model, n_changed = load(path), 0
    expected = json.loads(path.with_name("answers.json").read_text())[path.stem]
    answers(model)  # It imports what scores, and compiles.
    packages = tuple(f"sklearn_sips.{name}." for name in SCORING)
    for name, module in list(sys.modules.items()):
        is_ours = name.startswith(packages) and "kernels" not in name
        for key, value in list(vars(module).items()) if is_ours else ():
            is_constant = key.isupper() and type(value) in (int, float)
            if is_constant and not STRUCTURAL.fullmatch(key):
                monkeypatch.setattr(module, key, type(value)(value * 0.6))
                n_changed += 1
    assert n_changed > 40
    found = answers(load(path))
    for question in expected.keys() - {"partial_fit"}:
        assert_allclose(
            found[question], expected[question], rtol=1e-4, atol=1e-4, err_msg=question
        )
