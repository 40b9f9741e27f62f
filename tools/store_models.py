"""Store one model of each kind with ``save`` or pickle, beside what it answers.

``store_models.py FOLDER [PATTERN]`` adds those whose names match, unless they are
there: as pickles, if the folder is named "pickles".
``tests/persistence`` opens what it wrote.
"""

import gzip
import json
import pickle
import re
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_sips as ss
from sklearn_sips import kernels
from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import EdgeKFold

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from stored_answers import (
    ATTRIBUTES,
    FEATURES,
    N_NODES,
    POINTS,
    answers,
    training_log,
    with_relations,
)

LOG = training_log()
PLAIN, WEIGHTED = LOG[["source", "target"]], LOG[["source", "target", "weight"]]
LABELS = np.arange(len(LOG)) % 9 > 0
COMMON = {"handle_unknown": "ignore", "random_state": 0}
SMALL = {"n_components": 6, "max_iter": 10, **COMMON}


def _features(**sides: str) -> dict[str, Any]:
    return {side: FEATURES[kind][:N_NODES] for side, kind in sides.items()}


def embeddings() -> dict[str, tuple[Any, ...]]:
    """By name: an estimator and the arguments of its ``fit``."""
    found: dict[str, tuple[Any, ...]] = {
        name: (getattr(ss, name)(**SMALL), PLAIN)
        for name in ss.__all__
        if name.endswith("Embedding") and name != "BaseEmbedding"
    }
    narrow = {"hidden_layer_sizes": 4, **SMALL}
    for kind in FEATURES:
        model = ss.SIPSEmbedding(**_features(node_features=kind), **narrow)
        found[f"features_{kind}"] = model, PLAIN
    both = _features(node_features="table", target_features="text")
    both["graph_type"] = "bipartite"
    spectral = {**SMALL, "encoder": "spectral", "n_components": 12, "max_iter": 2}
    for name in ("IPS", "SIPS", "IPDS", "CSIPS", "WIPS"):
        found[f"spectral_{name}"] = getattr(ss, f"{name}Embedding")(**spectral), PLAIN
    distilled = {**spectral, "encoder": "graph_network"}
    for name in ("IPS", "SIPS", "IPDS"):
        model = getattr(ss, f"{name}Embedding")(**distilled)
        found[f"graph_network_{name}"] = model, PLAIN
    attributes = {"node_features": ATTRIBUTES[:N_NODES]}
    timed = {"graph_type": "directed", "half_life": "20 days"}
    return found | {
        "one_hot_network": (ss.IPSEmbedding(**narrow), PLAIN),
        "poisson": (ss.SIPSEmbedding(loss="poisson", **SMALL), WEIGHTED),
        "logistic": (ss.WIPSEmbedding(loss="logistic", **SMALL), PLAIN, LABELS),
        "table_times": (ss.IPDSEmbedding(**timed, **SMALL), LOG),
        "network_both_sides": (ss.SIPSEmbedding(**both, **narrow), WEIGHTED),
        "spectral_times": (ss.SIPSEmbedding(**timed, **spectral), LOG, LABELS),
        "spectral_both_sides": (ss.IPDSEmbedding(**both, **spectral), WEIGHTED),
        "graph_network_times": (ss.SIPSEmbedding(**timed, **distilled), LOG, LABELS),
        "graph_network_both_sides": (ss.IPDSEmbedding(**both, **distilled), WEIGHTED),
        "graph_network_attributes": (
            ss.SIPSEmbedding(**attributes, **distilled),
            PLAIN,
        ),
        "features_attributes": (ss.SIPSEmbedding(**attributes, **narrow), PLAIN),
    }


def predictors() -> dict[str, tuple[Any, ...]]:
    spectral = ss.IPDSEmbedding(12, encoder="spectral", max_iter=2)
    table = ss.SIPSEmbedding(4, max_iter=5)
    both = _features(node_features="categories", target_features="text")

    def predictor(embedding: Any, **params: Any) -> ss.LinkPredictor:
        model = ss.LinkPredictor(clone(embedding, safe=False), n_repeats=3, **COMMON)
        return model.set_params(n_candidates=10, **params)

    few = {"classifier__max_iter": 8}
    found: dict[str, tuple[Any, ...]] = {
        "trees_default": (predictor(None), PLAIN),
        "trees_pending": (predictor(spectral, **few), PLAIN),
        "trees_table": (predictor(table, **few), WEIGHTED, LABELS),
        "trees_times": (predictor("drop", graph_type="directed", **few), LOG),
        "trees_undirected_times": (predictor("drop", **few), LOG),
        "trees_bipartite_times": (
            predictor("drop", graph_type="bipartite", **few),
            LOG,
        ),
        "trees_features": (
            predictor(spectral, **_features(node_features="table"), **few),
            PLAIN,
        ),
        "trees_attributes": (
            predictor("drop", node_features=ATTRIBUTES[:N_NODES], **few),
            PLAIN,
        ),
        "trees_both_sides": (
            predictor(spectral, graph_type="bipartite", **both, **few),
            WEIGHTED,
        ),
    }
    for strategy in (
        *("popularity", "common_neighbors", "adamic_adar", "resource_allocation"),
        *("pagerank", "knn", "recent", "transitions"),
    ):
        baseline = ss.BaselinePredictor(strategy, handle_unknown="ignore")
        found[f"baseline_{strategy}"] = baseline, LOG
        # Each kind of graph holds out other links for the probabilities.
        for graph_type, rows in (("directed", (LOG, LABELS)), ("bipartite", (LOG,))):
            other = clone(baseline).set_params(graph_type=graph_type)
            found[f"baseline_{strategy}_{graph_type}"] = other, *rows
    baseline = ss.BaselinePredictor(handle_unknown="ignore")
    content = _features(target_features="text")
    found["baseline_content"] = (
        clone(baseline).set_params(strategy="content", **content),
        PLAIN,
    )
    found["baseline_plain"] = baseline, PLAIN
    found["baseline_forgotten"] = clone(baseline), PLAIN
    found["baseline_labelled"] = clone(baseline), WEIGHTED, LABELS
    return found


def typed() -> dict[str, tuple[Any, ...]]:
    few = {"classifier__max_iter": 8, "n_candidates": 10}
    predictor = ss.LinkPredictor(ss.SIPSEmbedding(4, max_iter=5), n_repeats=1, **COMMON)
    numbers = _features(node_features="numbers")
    edges, log = with_relations(PLAIN), with_relations(LOG)
    return {
        "typed_table": (ss.SIPSEmbedding(**SMALL), edges),
        "typed_features": (ss.IPDSEmbedding(**numbers, **SMALL), edges),
        "typed_trees": (clone(predictor).set_params(**few), edges),
        "typed_trees_events": (
            predictor.set_params(graph_type="bipartite", **few),
            log,
        ),
        "typed_baseline": (ss.BaselinePredictor(handle_unknown="ignore"), edges),
        "typed_baseline_events": (
            ss.BaselinePredictor(half_life="20 days", handle_unknown="ignore"),
            log,
        ),
    }


def composites() -> dict[str, tuple[Any, ...]]:
    model = ss.SIPSEmbedding(**SMALL)
    search = GridSearchCV(
        model, {"n_components": [2, 6]}, cv=EdgeKFold(2), scoring=link_scorer("ndcg@5")
    )
    y = POINTS[:, 0] * POINTS[:, 1]
    cells = {"max_cell_size": 25, "random_state": 0}
    return {
        "search": (search, PLAIN),
        "pipeline": (make_pipeline(clone(model)), PLAIN),
        "pipeline_classifier": (
            make_pipeline(ss.NeighborhoodFeatures(cv=2), LogisticRegression(C=0.01)),
            PLAIN,
            LABELS,
        ),
        "NodeTransformer": (ss.NodeTransformer(model, PLAIN), [0]),
        "NodeTransformer_labels": (
            ss.NodeTransformer(model, PLAIN, node_features=ATTRIBUTES[:N_NODES]),
            np.arange(20),
            np.arange(20) % 2,
        ),
        "EdgeTransformer_labels": (ss.EdgeTransformer(), PLAIN, LABELS),
        "NeighborhoodFeatures": (ss.NeighborhoodFeatures(), WEIGHTED),
        "EdgeTransformer": (ss.EdgeTransformer(), LOG),
        "kernel_hierarchical_regressor": (
            kernels.HierarchicalKernelRegressor(max_iter=3, **cells),
            POINTS,
            y,
        ),
        "kernel_hierarchical_classifier": (
            kernels.HierarchicalKernelClassifier(max_iter=3, **cells),
            POINTS,
            y > 0,
        ),
        "kernel_localized_regressor": (
            kernels.LocalizedKernelRegressor(**cells),
            POINTS,
            y,
        ),
        "kernel_localized_classifier": (
            kernels.LocalizedKernelClassifier(**cells),
            POINTS,
            y > 0,
        ),
    }


def main(folder: str, pattern: str = "") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    listed = Path(folder, "answers.json")
    found = json.loads(listed.read_text()) if listed.exists() else {}
    for name, (model, *arguments) in (
        embeddings() | predictors() | typed() | composites()
    ).items():
        if re.search(pattern, name) and name not in found:
            model.fit(*arguments)
            if name.endswith("_forgotten"):
                model.forget(links=PLAIN[PLAIN["source"] < 3])
            if name.endswith("_pending"):  # As if its graph were large.
                large = {"_MIN_LINKS": 0, "_MAX_SHARE": 1}
                with patch.multiple("sklearn_sips.ranking._pending", **large):
                    model.partial_fit([(0, 17), (3, 25), (8, 30)])
            if Path(folder).name == "pickles":
                with gzip.open(Path(folder, f"{name}.pickle.gz"), "wb") as file:
                    pickle.dump(model, file)
            else:
                ss.save(model, Path(folder, f"{name}.skops"))
            found[name] = answers(model)
    lines = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in found.items()]
    listed.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
