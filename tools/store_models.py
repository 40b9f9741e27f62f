"""Store one model of each kind in the current format, with what it should answer.

Run it once for each new format version, in the environment of ``make lowest``, since
libraries open older pickles but not newer ones.
``tests/test_storage.py`` opens them all.
"""

from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import sklearn_sips as ss
from sklearn_sips import kernels
from sklearn_sips._storage import FORMAT_VERSION
from sklearn_sips.datasets import make_kernel_graph
from sklearn_sips.model_selection import with_non_links

# Unlike trees, it is a few arrays that any scikit-learn can open.
LINEAR = LogisticRegression(C=0.01, solver="liblinear")


def other_inputs(
    edges: pd.DataFrame, pairs: Any, small: dict[str, Any]
) -> dict[str, tuple[Any, str, Any]]:
    """Models of counts, of known non-links, and of every kind of feature."""
    X, y = with_non_links(edges, random_state=0)
    wide = sparse.csr_array(np.random.default_rng(0).random((40, 150)) < 0.1)
    kind = pd.Series(np.arange(40) % 3, dtype="category")
    narrow = {"hidden_layer_sizes": (4, 3), **small}
    fitted = {
        "poisson": ss.NSDEmbedding(loss="poisson", **small).fit(edges),
        "kl": ss.GaussianEmbedding(graph_type="directed", **narrow).fit(X, y),
        "sparse": ss.IPSEmbedding(node_features=wide, **narrow).fit(edges),
        "categories": ss.IPSEmbedding(node_features=kind, **narrow).fit(edges),
        "LinkPredictor_drop": ss.LinkPredictor(
            "drop",
            classifier=LINEAR,
            node_features=wide,
            handle_unknown="ignore",
            random_state=0,
        ).fit(X, y),
    }
    found = {name: (model, "predict_proba", pairs) for name, model in fitted.items()}
    text = pd.Series({str(i): f"word{i % 3} and {i % 5}" for i in range(40)})
    model = ss.SIPSEmbedding(node_features=text, **narrow).fit(X.astype(str), y)
    return {**found, "text": (model, "predict_proba", pairs.astype(str))}


def newer_kinds(
    edges: pd.DataFrame, pairs: Any, x: Any
) -> dict[str, tuple[Any, str, Any]]:
    """The spectral encoder, logs, a baseline and the transformer of rows."""
    common = {"handle_unknown": "ignore", "random_state": 0}
    spectral = ss.IPDSEmbedding(8, encoder="spectral", max_iter=2, **common)
    log = edges.assign(time=np.random.default_rng(0).integers(50, size=len(edges)))
    fitted = {
        f"spectral_{graph_type}": clone(spectral)
        .set_params(graph_type=graph_type, node_features=x)
        .fit(edges)
        for graph_type in ("undirected", "directed", "bipartite")
    }
    fitted["LinkPredictor_times"] = ss.LinkPredictor(
        spectral, classifier=LINEAR, n_repeats=2, graph_type="directed", **common
    ).fit(log)
    for strategy in ("knn", "recent"):
        baseline = ss.BaselinePredictor(strategy, half_life=9, handle_unknown="ignore")
        fitted[f"baseline_{strategy}"] = baseline.fit(log)
    found = {
        name: (model, "decision_function", pairs) for name, model in fitted.items()
    }
    rows = ss.EdgeTransformer(spectral).fit(edges)
    return {**found, "EdgeTransformer": (rows, "transform", pairs)}


def models() -> dict[str, tuple[Any, str, Any]]:
    """By name: a fitted model, a method, and that method's input."""
    graph = make_kernel_graph(40, kernel="nsd", distribution="poisson", random_state=0)
    edges, x = graph.edges, graph.features
    pairs, y = np.random.default_rng(0).integers(42, size=(30, 2)), x[:, 0] * x[:, 1]
    pairs[:5] %= 40  # These can be trained on.
    common = {"handle_unknown": "ignore", "random_state": 0}
    small = {"n_components": 4, "max_iter": 5, **common}
    table = pd.DataFrame(x, columns=["a", "b"])

    links = {
        name: getattr(ss, name)(**small)
        for name in ss.__all__
        if name.endswith("Embedding") and name != "BaseEmbedding"
    }
    links["bipartite"] = ss.SIPSEmbedding(
        graph_type="bipartite", node_features=table, hidden_layer_sizes=4, **small
    )
    for graph_type in ("undirected", "directed", "bipartite"):
        links[f"LinkPredictor_{graph_type}"] = ss.LinkPredictor(
            ss.SIPSEmbedding(hidden_layer_sizes=4, **small),
            classifier=LINEAR,
            n_repeats=3,
            graph_type=graph_type,
            node_features=x,
            **common,
        )
    found = {k: (v.fit(edges), "decision_function", pairs) for k, v in links.items()}
    found |= other_inputs(edges, pairs, small) | newer_kinds(edges, pairs, x)
    nodes = ss.NodeTransformer(ss.SIPSEmbedding(**small), edges).fit([0])
    found["NodeTransformer"] = nodes, "transform", pairs[:, 0]
    neighborhood = ss.NeighborhoodFeatures().fit(edges)
    found["NeighborhoodFeatures"] = neighborhood, "transform", pairs
    for cls, options in (
        (kernels.HierarchicalKernelRegressor, {"max_iter": 5}),
        (kernels.LocalizedKernelClassifier, {}),
    ):
        model = cls(max_cell_size=25, random_state=0, **options)
        method = "predict" if options else "decision_function"
        found[cls.__name__] = model.fit(x, y if options else y > 0), method, x + 0.1
    return found


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / f"tests/stored/format_{FORMAT_VERSION}"
    folder.mkdir(parents=True)
    for name, (model, method, X) in models().items():
        stored = model, method, X, getattr(model, method)(X)
        joblib.dump(stored, folder / f"{name}.joblib", compress=9)
