"""From the state of an estimator in format 1 to format 2, and from that to format 3."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..ranking import tree_arrays
from ..utils._typing import Floats
from ._codec import Tree, tagged


def from_1(state: Tree) -> Tree:
    """Format 2 added times, probabilities and the definitions of the pair features."""
    if (model := state["model"]) is None:
        return state
    if model.get("graph"):
        model = model | {"graph": {"events": None, "half_life": None} | model["graph"]}
    if "settings" in model:
        settings = {"encoder": "auto"} | model["settings"]
        model = {"chances": [None, None]} | model | {"settings": settings}
    if "ranker" in model:
        ranker = {"linear": None, "offset": None} | model["ranker"]
        added = {"half_life": None, "chances": None, "feature_set": _FEATURE_SET_1}
        model = added | model | {"ranker": ranker}
    return state | {"model": model}


_FEATURE_SET_1 = {
    "names": None,
    "version": 1,
    "damping": 0.85,
    "pagerank_tol": 1e-4,
    "rounds": (0, 1, 2, 4),
    "n_averaged": 128,
    "n_references": 256,
    "n_nearest": 12,
    "ridge": 1.0,
    "n_peers": 100,
    "n_embedded": None,
    "half_lives": (),
}


def from_2(state: Tree) -> Tree:
    """Format 3 has tagged records, and arrays for scikit-learn's objects."""
    tables = {name: tagged("pandas", table=t) for name, t in state["tables"].items()}
    attributes, model = state["attributes"] | tables, state["model"]
    if model is None:
        pass
    elif "ranker" in model:
        model = _predictor(model, attributes)
    elif "settings" in model:
        model = _embedding(model, attributes)
    elif "strategy" in model:
        added = {"graph": _graph(model["graph"]), "pagerank_tol": 0.0}
        model = tagged("Baseline", **model | added)
    elif "tol" in model:
        model = tagged("Neighborhood", **model | {"graph": _graph(model["graph"])})
    return {"attributes": attributes, "model": model}


def _record(name: str, fields: Tree | None) -> Tree | None:
    """It has a number, so that it is built once if both sides of a graph share it."""
    return None if fields is None else tagged(name, **fields, **{"#": object()})


def _sides(items: Sequence[object]) -> Tree:
    """A pair for the sources and the targets, from one item for both or one each."""
    return tagged("collection", kind="tuple", items=[items[0], items[-1]])


def _graph(old: Tree) -> Tree:
    nodes = [_record("NodeIndex", {"ids": ids}) for ids in old["nodes"]]
    if events := old["events"]:
        events = tagged(
            "Events",
            pairs=tagged("Pairs", **events["pairs"]),
            is_link=events["is_link"],
            time=tagged("Times", **events["time"]),
        )
    return tagged(
        "Graph",
        graph_type=old["graph_type"],
        sources=nodes[0],
        targets=nodes[-1],
        links=tagged("Pairs", **old["links"]),
        non_links=tagged("Pairs", **old["non_links"]),
        listed=_sides(old["listed"]),
        link_share=old["link_share"],
        inputs=tuple(old["inputs"]),
        columns=tuple(old["columns"]),
        events=events,
        half_life=old["half_life"],
        weight_unit=_weight_unit(old["links"]["weight"]),
    )


def _weight_unit(weight: Floats) -> float:
    """It was not stored whether there had been weights, or just repeated rows."""
    median = float(np.median(weight))
    return 1.0 if median <= 10 and weight.min() >= 1 else median


def _feature_maps(old: list[Tree | None], attributes: Tree) -> Tree:
    maps = []
    names = "feature_transformer", "target_feature_transformer"
    for fields, name in zip(old, names, strict=False):
        if fields is not None and attributes.get(name) is None:
            fields = fields | {"transformer": _table_encoder(fields["transformer"])}
        maps.append(_record("FeatureMap", fields))
    return _sides(maps)


def _table_encoder(transformer: Any) -> Any:
    """One of the three automatic transformers as a record; any other as it is."""
    kind, parts = type(transformer).__name__, getattr(transformer, "__dict__", {})
    columns: list[tuple[str, Any, Any]]
    if kind == "TfidfVectorizer" and parts["token_pattern"] == r"\w+":
        words = sorted(parts["vocabulary_"], key=parts["vocabulary_"].get)
        columns = [("text", 0, words)]
    elif (
        kind == "Pipeline" and vars(parts["steps"][0][1]).get("func") is np.expand_dims
    ):
        columns = [("category", 0, parts["steps"][1][1].categories_[0])]
    elif kind == "ColumnTransformer" and parts["transformers"][0][0] == "onehotencoder":
        _, one_hot, is_category = parts["transformers_"][0]
        found = zip(np.flatnonzero(is_category), one_hot.categories_, strict=True)
        columns = [("category", at, values) for at, values in found]
        columns += [
            ("number", at, []) for at, is_so in enumerate(is_category) if not is_so
        ]
    else:
        return transformer
    encoders = [
        tagged(
            "ColumnEncoder",
            kind=kind,
            position=int(at),
            values=pd.Index(values, object),
        )
        for kind, at, values in columns
    ]
    return tagged("TableEncoder", columns=encoders)


def _embedding(old: Tree, attributes: Tree) -> Tree:
    settings = dict(old["settings"])
    if settings["encoder"] == "auto":
        settings["encoder"] = "network" if any(old["feature_maps"]) else "table"
    fields = {
        "graph": _graph(old["graph"]),
        "settings": tagged("Settings", **settings),
        "hook_parameters": old["hook_parameters"],
        "feature_maps": _feature_maps(old["feature_maps"], attributes),
        "weights": old["weights"],
        "vectors": _sides(old["vectors"]),
        "calibration": tagged("Calibration", **old["calibration"]),
        "history": old["history"],
        "calibrators": _sides(
            [_record("ProbabilityCalibrator", c) for c in old["chances"]]
        ),
        "inner_product": None,  # The estimator works it out from its similarity.
    }
    if (own := old.get("spectral")) is None:
        return tagged("NetworkEmbedding", **fields)
    basis = {
        "values": own["values"],
        "vectors": _sides(own["vectors"]),
        "tau": own["tau"],
    }
    # The columns that hold neither eigenvectors nor features are the shift's.
    n_used = len(own["values"]) + sum(len(c["center"]) for c in own["contents"])
    n_shift_columns = old["settings"]["n_components"] - n_used
    return tagged(
        "SpectralEmbedding",
        **fields,
        form=tagged(
            "Form", signed=n_shift_columns == 2, n_shift_columns=n_shift_columns
        ),
        basis=tagged("Basis", **basis),
        features=[tagged("ReducedFeatures", **content) for content in own["contents"]],
        n_decomposed=own["n_decomposed"],
    )


def _predictor(old: Tree, attributes: Tree) -> Tree:
    if (embedding := old["embedding"]) is None:
        graph = _graph(old["graph"])
    else:  # It has the graph, and perhaps a half-life of its own.
        graph = tagged("graph of", estimator=embedding, half_life=old["half_life"])
    spec = dict(old["feature_set"])
    spec["exact"] = spec["given_strength"] = spec.pop("version") == 1
    features = tagged(
        "PairFeatures",
        spec=tagged("FeatureSet", **spec),
        graph=graph,
        weighted=old["weighted"],
        labelled=old["labelled"],
        feature_maps=_feature_maps(old["feature_maps"], attributes),
        node_features=_sides(list(map(_unit_features, old["contents"]))),
    )
    return tagged(
        "Predictor",
        features=features,
        embedding=embedding,
        ranker=_ranker(old["ranker"]),
        link_share=old["link_share"],
        calibrator=_record("ProbabilityCalibrator", old["chances"]),
    )


def _unit_features(old: Tree | None) -> Tree | None:
    if old is not None and isinstance(parts := old["rows"], list):
        shape = len(parts[2]) - 1, len(old["directions"])
        old = old | {
            "rows": tagged("sparse", kind="csr_array", parts=parts, shape=shape)
        }
    return _record("UnitFeatures", old)


def _ranker(old: Tree) -> Tree:
    offset = old["offset"]
    if old["nearness"]:  # Format 1's offset was log(1 + nearness · allocation).
        names = "resource_allocation", "three_path_allocation"
        offset = {
            "unit": np.array([1 / old["nearness"]]),
            "weights": np.ones(1),
            "columns": [next(name for name in names if name in old["held_out"])],
            "scale": "log1p",
        }
    return tagged(
        "Ranker",
        classifier=_record("Trees", tree_arrays(old["classifier"]))
        or old["classifier"],
        mixed=tagged("Calibration", **old["mixed"]),
        final=tagged("Calibration", **old["final"]),
        held_out=pd.DataFrame(old["held_out"]),
        is_link=old["is_link"],
        linear=_record("LinearScore", old["linear"]),
        offset=_record("LinearScore", offset),
    )
