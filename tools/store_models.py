"""Store one model of each kind in the current format, with what it should answer.

Run it once for each new format version; ``tests/test_storage.py`` opens them all.
"""

from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import sklearn_sips as ss
from sklearn_sips import kernels
from sklearn_sips._storage import FORMAT_VERSION
from sklearn_sips.datasets import make_kernel_graph


def models() -> dict[str, tuple[Any, str, Any]]:
    """By name: a fitted model, a method, and that method's input."""
    graph = make_kernel_graph(40, kernel="nsd", distribution="poisson", random_state=0)
    edges, x = graph.edges, graph.features
    pairs, y = np.random.default_rng(0).integers(42, size=(30, 2)), x[:, 0] * x[:, 1]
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
            # Unlike trees, it is a few arrays that any scikit-learn can open.
            classifier=LogisticRegression(C=0.01, solver="liblinear"),
            n_repeats=3,
            graph_type=graph_type,
            node_features=x,
            **common,
        )
    found = {k: (v.fit(edges), "decision_function", pairs) for k, v in links.items()}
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
