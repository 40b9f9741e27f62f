"""The data of the models in ``stored/``, and the questions that they are asked.

The stored answers depend on every number here. Add questions, and change none.
"""

import copy

import numpy as np
import pandas as pd
from scipy import sparse

N_NODES = 90
_ALL = np.arange(N_NODES + 3)
_GROUP = _ALL % 6
# Unlike a Generator's, this stream is the same in every release of NumPy.
_RNG = np.random.RandomState(0)

#: Features of the training nodes, and of three later ones.
FEATURES = {
    "numbers": np.eye(6)[_GROUP] + _RNG.normal(0, 0.2, (len(_ALL), 6)),
    "sparse": sparse.csr_array(np.eye(40)[_GROUP] + np.eye(40)[6 + _ALL % 31]),
    "categories": pd.Series([f"kind {g}" for g in _GROUP], dtype="category"),
    "text": pd.Series([f"Word{i % 6} and and {i % 5}" for i in _ALL]),
    "table": pd.DataFrame(
        {"size": _ALL % 7 * 0.5, "kind": pd.Categorical(_GROUP), "flag": _GROUP > 2}
    ),
}
#: A table with every kind of column that needs no transformer.
ATTRIBUTES = pd.DataFrame(
    {
        "age": np.where(_ALL % 11, _GROUP * 10.0 + _ALL % 4, np.nan),
        "city": [f"city {g}" for g in _GROUP],
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(_ALL * 9, "D"),
        "member": _GROUP > 2,
        "about": [f"writes on topic{i % 6} and now and then on {i}" for i in _ALL],
        "tags": [f"tag{i % 6}|other{i % 4}" for i in _ALL],
    }
)
POINTS = _RNG.normal(size=(40, 2))
PAIRS = np.array([(i, (i + 6 * (i % 3) + i % 2 + 6) % 90) for i in range(0, 90, 7)])
PAIRS = np.vstack([PAIRS, [(3, 500), (500, 501)]])
LATER = pd.DataFrame(
    {"source": [200, 200, 200, 1, 2], "target": [0, 6, 12, 8, 200], "weight": 2.0}
).assign(time=pd.Timestamp("2025-04-20"))


def training_log():
    rng = np.random.RandomState(1)
    source = np.r_[np.arange(N_NODES), rng.randint(N_NODES, size=560)]
    step = np.where(rng.rand(650) < 0.95, 6, 1) * rng.randint(1, 15, size=650)
    day = pd.to_timedelta(rng.randint(100, size=650), "D")
    return pd.DataFrame(
        {
            "source": source,
            "target": (source + step) % N_NODES,
            "weight": rng.randint(1, 5, size=650).astype(float),
            "time": pd.Timestamp("2025-01-01") + day,
        }
    )


def with_relations(table):
    is_near = (table["target"] - table["source"]) % N_NODES < N_NODES / 2
    return table.assign(relation=np.where(is_near, "near", "far"))


def _typed_answers(model):
    pairs = with_relations(pd.DataFrame(PAIRS, columns=["source", "target"]))
    links = with_relations(LATER if model.half_life_ else LATER.drop(columns="time"))
    found = {
        "decision_function": model.decision_function(pairs),
        "recommend": model.recommend([0, 1, 50], 3)["score"],
        "targets": model.recommend([0], 3, relation="far", role="target")["score"],
        "links": model.recommend([200, 1], 3, relation="near", links=links)["score"],
    }
    old = links[(links["source"] < N_NODES) & (links["target"] < N_NODES)]
    found["partial_fit"] = copy.deepcopy(model).partial_fit(old).similarity(pairs)
    if not hasattr(model, "strategy"):
        top = model.recommend([0, 1], 3, relation="near", probability=True)
        found["probability"] = top["probability"]
    else:
        found["predict_proba"] = model.predict_proba(pairs)[:, 1]
    return found


def _late_features(model):
    """All the features of the kinds that `model` has, with those of the later nodes."""

    def kind(table):
        is_category = str(getattr(table, "dtype", "")) == "category"
        return type(table), is_category, tuple(getattr(table, "columns", ()))

    return {
        side: next(
            t for t in (*FEATURES.values(), ATTRIBUTES) if kind(t) == kind(given)
        )
        for side in ("node_features", "target_features")
        if (given := getattr(model, side, None)) is not None
    }


def _link_answers(model):
    links = LATER if model.half_life_ else LATER.drop(columns="time")
    late = _late_features(model)
    found = {
        "recommend": model.recommend([0, 1, 50], 3)["score"],
        "recommend_targets": model.recommend([0, 50], 3, role="target")["score"],
        "links": model.similarity([(200, 18), (1, 14), (8, 200)], links=links),
        "recommend_links": model.recommend([200, 1], 3, links=links)["score"],
        "most_similar": model.most_similar([0, 50], 2)["score"],
    }
    if not hasattr(model, "strategy"):
        found["probability"] = model.recommend([0, 1], 3, probability=True)[
            "probability"
        ]
        found["top_links"] = model.top_links(3)["score"]
    else:
        found["predict_proba"] = model.predict_proba(PAIRS)[:, 1]
    if late:
        found["late_nodes"] = model.similarity([(90, 0), (1, 91), (92, 90)], **late)
    if hasattr(model, "pair_features"):
        table = model.pair_features(PAIRS)
        found["classifier_"] = model.classifier_.predict_proba(table)[:, 1]
    elif hasattr(model, "embed"):
        more = links.assign(source=[3, 4, 5, 1, 2], target=[0, 6, 12, 8, 9])
        found["partial_fit"] = copy.deepcopy(model).partial_fit(more).similarity(PAIRS)
    return found


def answers(model):
    """By question, a flat list of numbers."""
    is_typed = getattr(model, "relations_", None) is not None
    return {
        question: [float(f"{x:.6g}") for x in np.ravel(values)]
        for question, values in (_typed_answers if is_typed else _answers)(
            model
        ).items()
    }


def _answers(model):
    name = type(model).__name__
    X = POINTS + 0.1 if "Kernel" in name else PAIRS
    X = X[:, 0] if name == "NodeTransformer" else X
    methods = "decision_function", "transform", "predict"
    found = {m: getattr(model, m)(X) for m in methods if hasattr(model, m)}
    if "transform" in found:
        found["transform"] = found["transform"][::5]
    inner = getattr(model, "best_estimator_", model)
    inner = inner[-1] if name == "Pipeline" else inner
    if hasattr(inner, "recommend"):
        found |= _link_answers(inner)
    return found
