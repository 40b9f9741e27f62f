"""Every link estimator, baselines and plain calls too, on all kinds of links."""

import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from graphs import EMBEDDINGS, blocks, quick, spectral
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone

from sklearn_sips import BaselinePredictor, LinkPredictor, SIPSEmbedding, load, save
from sklearn_sips.neighborhood import HEURISTICS

ENDS = ["source", "target"]
PLAIN = pd.DataFrame(blocks(), columns=ENDS).sample(frac=1, random_state=0)
BOTH_WAYS = pd.concat([PLAIN, PLAIN.set_axis(ENDS[::-1], axis=1)]).sample(
    frac=1, random_state=0
)
KINDS = {
    "plain": PLAIN,
    "bipartite": BOTH_WAYS.assign(target=BOTH_WAYS["target"] + 100),
    "timed": PLAIN.assign(
        time=np.sort(np.random.default_rng(0).uniform(0, 99, len(PLAIN)))
    ),
    "typed": BOTH_WAYS.assign(
        relation=np.where(BOTH_WAYS["source"] % 2, "odd", "even")
    ),
}
N_TEST = 30
MODELS = {
    "default": SIPSEmbedding(handle_unknown="ignore", random_state=0),
    "default predictor": LinkPredictor(
        n_repeats=2, handle_unknown="ignore", random_state=0
    ),
    "predictor": quick(LinkPredictor),
    "predictor alone": quick(LinkPredictor, embedding="drop"),
    "spectral": spectral(),
    **{cls.__name__: quick(cls, half_life=None, max_iter=30) for cls in EMBEDDINGS},
    **{
        s: BaselinePredictor(s, handle_unknown="ignore")
        for s in (*HEURISTICS, "recent", "transitions")
    },
}
CASES = [
    (name, kind)
    for name in MODELS
    for kind in KINDS
    if (name not in ("recent", "transitions") or kind == "timed")
    and (name, kind) != ("spectral", "typed")
]


@cache
def fit(name, kind):
    graph_type = "bipartite" if kind == "bipartite" else "auto"
    return (
        clone(MODELS[name]).set_params(graph_type=graph_type).fit(KINDS[kind][:-N_TEST])
    )


def asked(kind):
    return {"relation": "even"} if kind == "typed" else {}


def pairs_of(table):
    return table[table.columns.intersection([*ENDS, "relation"])]


# One test for each case, so that a model is fitted once however tests are spread.
@pytest.mark.parametrize(("name", "kind"), CASES)
def test_it_learns_serves_stores_updates_and_forgets(name, kind, tmp_path):
    model, later = fit(name, kind), KINDS[kind][-N_TEST:]
    if name == "default":
        assert model.encoder_ == ("table" if kind == "typed" else "graph_network")
    if name not in ("popularity", "recent", "transitions"):
        assert model.score(later) > (0.55 if kind == "typed" else 0.75)
    check_one_score(model, kind)
    check_stored(model, later, tmp_path)
    check_updates(copy.deepcopy(model), later, kind)


def check_one_score(model, kind):
    nodes, known = [0, 20, 40], model.adjacency_.toarray()
    top = model.recommend(nodes, k=4, **asked(kind))
    assert_array_equal(top["rank"], [1, 2, 3, 4] * 3)
    assert_allclose(model.similarity(pairs_of(top)), top["score"], rtol=1e-5, atol=1e-6)
    matrix = model.pairwise_similarity(nodes, **asked(kind))
    columns = model.target_nodes_.searchsorted(top["target"])
    assert_allclose(
        matrix[np.repeat([0, 1, 2], 4), columns], top["score"], rtol=1e-5, atol=1e-6
    )
    assert not known[top["source"], columns].any()
    matrix[(known[nodes] > 0) | (model.target_nodes_ == np.c_[nodes])] = -np.inf
    assert_allclose(
        -np.sort(-matrix)[:, :4].ravel(), top["score"], rtol=1e-5, atol=1e-6
    )
    z = model.decision_function(pairs_of(top)).reshape(3, 4)
    assert (np.diff(z) < 1e-6).all()


def check_stored(model, later, folder):
    save(model, folder / "model")
    for twin in (load(folder / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.predict_proba(later), model.predict_proba(later))
        assert_frame_equal(twin.top_links(5), model.top_links(5))


def check_updates(model, later, kind):
    def suggested(**new):
        table = pairs_of(model.recommend(np.unique(later["source"]), k=200, **new))
        return len(table.merge(pairs_of(later)))

    assert (suggested(), suggested(links=later)) == (N_TEST, 0)
    model.partial_fit(later)
    assert suggested() == 0
    assert model.forget(links=later).forgotten_ == {"nodes": 0, "links": N_TEST}
    assert suggested() == 0
    assert 7 not in model.forget([7], role="source").nodes_
    assert np.isfinite(model.decision_function(later)).all()


@pytest.mark.parametrize("strategy", HEURISTICS)
def test_one_relation_leaves_a_directed_baselines_lists_as_they_are(strategy):
    model = BaselinePredictor(strategy, graph_type="directed")
    typed = model.fit(PLAIN.assign(relation="only")).recommend(k=5)
    assert_frame_equal(typed.drop(columns="relation"), model.fit(PLAIN).recommend(k=5))


@pytest.mark.parametrize("kind", KINDS)
def test_many_small_updates_of_a_baseline_equal_one_fit(kind):
    whole = fit("resource_allocation", kind)
    model, rows = (
        clone(whole).set_params(half_life=whole.half_life_),
        KINDS[kind][:-N_TEST],
    )
    model.fit(rows[:200])
    for start in range(200, len(rows), 20):
        model.partial_fit(rows[start : start + 20])
    assert_allclose(
        model.similarity(KINDS[kind]), whole.similarity(KINDS[kind]), rtol=1e-6
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["default", "spectral", "SIPSEmbedding"])
def test_passing_back_what_auto_chose_gives_the_same_vectors(name, kind):
    model = fit("IPSEmbedding" if (name, kind) == ("spectral", "typed") else name, kind)
    chosen = model._model.settings
    names = "encoder", "loss", "batch_size", "max_iter", "n_negative_samples"
    params = {name: getattr(chosen, name) for name in names}
    params |= {"learning_rate_init": chosen.learning_rate}
    if chosen.encoder != "graph_network":  # Its teacher reads the times itself.
        params |= {"half_life": model.half_life_}
    params |= {
        "hidden_layer_sizes": chosen.hidden_layer_sizes[0],
        "graph_type": model.graph_type_,
    }
    if chosen.encoder != "spectral":
        params |= {"alpha": chosen.alpha, "dropout": chosen.dropout}
    again = clone(model).set_params(**params).fit(KINDS[kind][:-N_TEST])
    assert_array_equal(again.embedding_, model.embedding_)


@pytest.mark.parametrize(("kind", "n_runs"), [("plain", 3), ("typed", 1)])
def test_a_plain_fit_trains_no_more_often_than_it_must(kind, n_runs, monkeypatch):
    from sklearn_sips.training._skorch_net import EmbeddingNet

    runs, train = [], EmbeddingNet.train_on
    monkeypatch.setattr(EmbeddingNet, "train_on", lambda *a: runs.append(train(*a)))
    SIPSEmbedding(max_iter=2, random_state=0).fit(KINDS[kind]).recommend(
        k=2, **asked(kind)
    )
    assert len(runs) == n_runs
