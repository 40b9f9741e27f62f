"""Models that releases stored open, and answer as they did."""

import gzip
import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from stored_answers import PAIRS, answers

from sklearn_sips import load, save
from sklearn_sips.graph import Graph
from sklearn_sips.persistence import _format_2
from sklearn_sips.persistence._format import FORMAT_VERSION

STORED = Path(__file__).parents[1] / "stored"
# ``make lowest`` names a folder that it has just filled, under the oldest libraries.
SAVED = sorted(Path(os.environ.get("STORED_MODELS", STORED)).rglob("*.skops"))
# The release of format 2 let these embeddings suggest pairs that were given as y=0.
SUGGESTED_NON_LINKS = {("format_2", "logistic"), ("format_2", "spectral_times")}
any_version = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def check_answers(model, path):
    found, name = answers(model), path.name.partition(".")[0]
    expected = json.loads(path.with_name("answers.json").read_text())[name]
    for question, values in expected.items():
        # Training magnifies the rounding of another processor.
        atol = 0.02 if question == "partial_fit" else 1e-4
        assert_allclose(found[question], values, rtol=1e-4, atol=atol, err_msg=question)


def test_every_format_has_stored_models():
    for version in range(1, FORMAT_VERSION + 1):
        assert len(list(STORED.glob(f"format_{version}/**/*.*"))) > 20


@pytest.mark.parametrize(
    "path",
    # These two hold scikit-learn's own objects, which may warn of their version.
    [
        pytest.param(p, marks=[any_version] * p.stem.startswith(("search", "pipeline")))
        for p in SAVED
    ],
    ids=lambda path: "-".join(path.with_suffix("").parts[-3:]),
)
def test_saved_models_answer_as_they_did_also_when_saved_again(
    path, tmp_path, monkeypatch
):
    if (path.parts[-3], path.stem) in SUGGESTED_NON_LINKS:
        none = property(lambda g: tuple(m * False for m in g.non_neighbors))
        monkeypatch.setattr(Graph, "barred", none)
    save(load(path), tmp_path / "again")
    check_answers(pickle.loads(pickle.dumps(load(tmp_path / "again"))), path)


@pytest.mark.parametrize(
    "path",
    sorted(STORED.glob("*/pickles/*.pickle.gz")),
    ids=lambda path: f"{path.parts[-3]}-{path.name.partition('.')[0]}",
)
def test_pickles_of_plain_state_answer_as_they_did(path):
    with gzip.open(path) as file:
        check_answers(pickle.load(file), path)


@any_version
@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.joblib")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_pickled_models_answer_as_they_did(path):
    model, method, X, expected = joblib.load(path)
    assert_allclose(getattr(model, method)(X), expected, rtol=1e-4, atol=1e-5)
    if hasattr(model, "embed"):
        before = model.n_iter_, model.adjacency_.sum()
        model.partial_fit(X[:5])
        assert model.adjacency_.sum() > before[1]
        # The spectral encoder keeps its filter.
        assert model.n_iter_ > before[0] or model.encoder == "spectral"


@any_version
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


def test_a_predictor_of_format_2_keeps_the_same_of_a_walks_equal_entries():
    # Its graph is twenty cliques of twenty, and 300 random links.
    folder = STORED / "format_2/tied_walks"
    with np.load(folder / "scores.npz") as stored:
        found = load(folder / "model.zip").decision_function(stored["pairs"])
        assert_allclose(found, stored["scores"], atol=1e-5)


def test_a_baseline_of_format_2_keeps_its_exact_pagerank_on_a_large_graph():
    path = STORED / "format_2/scikit-learn-1.6/baseline_pagerank.skops"
    exact = load(path).similarity(PAIRS)
    model = load(path)
    model._model = replace(model._model, max_exact=10)
    assert_allclose(model.similarity(PAIRS), exact, rtol=1e-9)


@pytest.mark.parametrize(
    ("weights", "unit"),
    [([1, 2, 3], 1), ([100, 200, 900], 200), ([0.1, 0.2, 0.9], 0.2)],
)
def test_old_weights_are_in_their_own_unit_unless_they_may_be_counts(weights, unit):
    assert _format_2._weight_unit(np.array(weights)) == unit
