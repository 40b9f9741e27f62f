"""Record what a release promises, for ``tests/test_promises.py``.

``signatures`` adds the public names and signatures to the snapshot; run it for each
release. ``pair_features`` stores LinkPredictors beside their feature tables; run it
once for each format version, in the environment of ``make lowest``.
"""

import json
import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import sklearn_sips as ss
from sklearn_sips.persistence._format import FORMAT_VERSION, PUBLIC_NAMES

TESTS = Path(__file__).parents[1] / "tests"
# Enough nodes and feature columns for every constant of the pair features to matter.
N_NODES, N_LATE, N_COLUMNS = 330, 6, 140


def signatures() -> None:
    sys.path.insert(0, str(TESTS))
    from public_api import public_signatures

    path = TESTS / "stored/signatures.json"
    released = json.loads(path.read_text()) if path.exists() else {}
    rows = sorted({**released, **public_signatures()}.items())
    lines = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rows]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    paths = {f"{c.__module__}.{c.__name__}": path for c, path in PUBLIC_NAMES.items()}
    text = json.dumps(paths, indent=0, sort_keys=True)
    (TESTS / "stored/class_paths.json").write_text(text + "\n")


def _golden(graph_type: str) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    source = (N_NODES * rng.random(1700) ** 2).astype(int)
    target = (source + rng.geometric(0.08, len(source))) % N_NODES
    X = np.column_stack([source, target, rng.integers(1, 6, len(source))])
    if graph_type == "directed":
        X = pd.DataFrame(X, columns=["source", "target", "weight"])
        X["time"] = rng.integers(1000, size=len(X))
    words = sparse.csr_array(rng.random((N_NODES + N_LATE, N_COLUMNS)) < 0.05)
    late = {"node_features": words}
    if graph_type == "bipartite":
        late["target_features"] = rng.normal(size=(N_NODES + N_LATE, 3))
    model = ss.LinkPredictor(
        ss.IPDSEmbedding(12, encoder="spectral", max_iter=2),
        classifier=LogisticRegression(C=0.01, solver="liblinear"),
        n_repeats=2,
        n_candidates=10,
        graph_type=graph_type,
        handle_unknown="ignore",
        random_state=0,
        **{name: table[:N_NODES] for name, table in late.items()},
    ).fit(X, rng.random(len(X)) > 0.15)
    pairs = rng.integers(N_NODES + N_LATE + 2, size=(150, 2))
    pairs[:100, 1] = pairs[:100, 0] + rng.integers(1, 12, 100)
    table = model.pair_features(pairs, **late)
    return {
        "model": model,
        "pairs": pairs,
        "late": late,
        "table": {name: column.to_numpy("f4") for name, column in table.items()},
        "log_odds": model.decision_function(pairs, **late),
        "top": model.recommend(range(0, N_NODES, 30), k=3).to_numpy(),
    }


def pair_features() -> None:
    folder = TESTS / f"stored/format_{FORMAT_VERSION}/pair_features"
    folder.mkdir()
    for graph_type in ("undirected", "directed", "bipartite"):
        joblib.dump(_golden(graph_type), folder / f"{graph_type}.joblib", compress=9)


if __name__ == "__main__":
    {"signatures": signatures, "pair_features": pair_features}[sys.argv[1]]()
