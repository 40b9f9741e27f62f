"""From format 3 to format 4, which has one table of links, and stores all constants.

The numbers here are those that format 3 meant. They never change.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import or_
from typing import Any

import numpy as np

from ..graph import Graph, LinkTable, NonLinkSampler
from ..ranking import Baseline
from ..serving import Calibration
from ..utils._lazy import Lazy, changed
from ..utils._typing import Rows
from ..validation import HoldOut, calibrate, with_non_links_for
from ._codec import TAG, Tree, tagged, transformed_tree


def from_3(tree: Tree) -> Tree:
    with_defaults = {name: partial(or_, added) for name, added in _ADDED.items()}
    return transformed_tree(tree, {**with_defaults, **_CHANGES})


def _tuple(*items: object) -> Tree:
    return tagged("collection", kind="tuple", items=list(items))


def _items(value: Any) -> list[Any]:
    return list(value["items"] if isinstance(value, dict) else value)


def _without(node: Tree, *names: str) -> Tree:
    return {name: part for name, part in node.items() if name not in names}


_IDENTITY = tagged("Calibration", slope=1.0, intercept=0.0, unit=None)
_UNCALIBRATED = {
    "feature_maps": (None, None),
    "calibration": _IDENTITY,
    "calibrators": (None, None),
}
_PLACEMENT = tagged(
    "Placement",
    n_references=4096,
    n_steps=60,
    rate=0.25,
    betas=(0.9, 0.99),
    min_alpha=0.02,
    offset_penalty=2.5,
    min_log_sum=-30.0,
    max_log_rate=20.0,
    least_count=0.01,
    most_count=1000.0,
)
_NORMALIZATION = tagged(
    "Normalization", reverse=0.1, decay=0.7, window=8, tau=30.0, n_latest=50
)
_MIXTURE = tagged(
    "Mixture",
    confidence=0.5,
    popularity=0.05,
    distributions=(
        *(("total_path_share", 0.7), ("votes", 0.3)),
        *(("walk_2", 0.05), ("walk_3", 0.05), ("walk_4", 0.03)),
    ),
    floor=-60,
    n_sampled=8,
    share=0.2,
)
_ENGINE = tagged(
    "FeatureSet",
    exact=False,
    damping=0.85,
    pagerank_tol=1e-4,
    n_peers=100,
    steps_per_link=100,
    free_steps=2e7,
    min_hub_degree=2e7**0.5,
    hub_steps=100.0,
    given_strength=False,
    local_shortlist=False,
    merged_votes=False,
    precise_cosines=False,
    n_steps=26,
)
_ORDER = tagged(
    "Order", decays=(), n_latest=50, transition_decay=0.7, transition_window=8
)
# The records that only gain fields, also those that format 3 added to format 2's.
_ADDED: dict[str, Tree] = {
    "Times": {"origin": 0, "has_zone": None},
    "Calibration": {"unit": None},
    "ProbabilityCalibrator": {"depth": 20},
    "InnerProduct": {"shift_penalty": 0.1},
    "Settings": {"decay": None},
    "NetworkEmbedding": {"placement": _PLACEMENT},
    "TypedEmbedding": {
        "placement": _PLACEMENT,
        "n_fold_in_links": 100_000,
        "ridge": 0.05,
    },
    "SpectralEmbedding": {"rotation": None},
    "Form": {"scale": 2.5, "constant": 16.0},
    "Basis": {"normalization": _NORMALIZATION, "decay": None, "n_products": 5},
    "Ranker": {"fallback": None, "fallback_share": 0.0, "latest": None},
    "LinearScore": {"low": -np.inf, "high": np.inf, "columns": None, "scale": "asinh"},
    "PathRules": {"max_reached": 1500, "max_first": 400},
    "FeatureMap": {"output": None},
}


def _graph(old: Tree) -> Tree:
    """Its rows were kept as distinct pairs, and again as events and as typed rows."""
    relations = tagged("NodeIndex", ids=np.empty(0, np.int64))
    if rows := old.get("typed") or old["events"]:
        columns, relations = rows["pairs"], rows.get("relations", relations)
    else:
        links, others = (
            _without(old[name], TAG, "#") for name in ("links", "non_links")
        )
        columns = links
        if len(others["source"]):
            columns = {name: np.r_[links[name], others[name]] for name in links}
        rows = {"is_link": np.arange(len(columns["source"])) < len(links["source"])}
    table = tagged(
        "LinkTable",
        **_without(columns, TAG, "#"),
        is_link=rows["is_link"],
        time=rows.get("time"),
        relation=rows.get("relation"),
    )
    added = {
        "rows": table,
        "header": (),
        "dislike_below": None,
        "relations": relations,
        "tempering": tagged(
            "Tempering", max_spread=0.5, max_ratio=10.0, min_decay=0.01
        ),
        "rows_per_pair": 1.0,
        "caps_unknown_pairs": False,
        "forgotten": None,
        "self_loops": False,
    }
    return added | _without(old, "links", "non_links", "events", "typed")


def _predictor(old: Tree) -> Tree:
    """One feature set had the constants of all groups, and the model its embedding."""
    features, spec = old["features"], {"decays": ()} | old["features"]["spec"]
    sides, groups = _items(features["node_features"]), [tagged("Structure")]
    if _items(half_lives := spec["half_lives"]):
        reverse = spec.get("lists_reverse", False)
        groups.append(
            tagged(
                "Activity",
                half_lives=half_lives,
                lists_reverse=reverse,
                path_scales=(2, 3),
                never=100.0,
            )
        )
    if _items(spec["decays"]):
        groups.append(_updated(_ORDER, spec))
    if features["labelled"]:
        groups.append(tagged("KnownNonLinks"))
    if old["embedding"] is not None:
        groups.append(
            tagged("Embedded", rounds=spec["rounds"], n_columns=spec["n_embedded"])
        )
    if any(sides):
        names = "rounds", "n_averaged", "n_references", "n_nearest", "ridge"
        own = _tuple(*sides[: 1 + (sides[0] is not sides[1])])
        groups.append(
            tagged(
                "Content",
                sides=own,
                profile_ridge=None,
                n_compared=0,
                **{name: spec[name] for name in names},
            )
        )
    model = tagged(
        "Predictor",
        **{name: features[name] for name in ("graph", "feature_maps", "weighted")},
        **{name: old[name] for name in ("ranker", "link_share")},
        calibration=_IDENTITY,
        calibrators=_tuple(old["calibrator"], old["calibrator"]),
        spec=_updated(_ENGINE, spec),
        groups=_tuple(*groups),
        names=spec["names"],
        pending=None,
    )
    return {"ranker": model, "embedding": old["embedding"]}


def _updated(record: Tree, values: Tree) -> Tree:
    return record | {
        name: values[name] for name in record.keys() & values.keys() - {TAG}
    }


def _typed_predictor(old: Tree) -> Tree:
    embedding = old["embedding"]
    maps = tagged("feature maps of", estimator=embedding) if embedding else (None, None)
    model = _without(old, "embedding") | {"feature_maps": maps, "mixture": _MIXTURE}
    return {"ranker": model, "embedding": embedding}


def _neighborhood(old: Tree) -> Tree:
    spec = _ENGINE | {"exact": True, "pagerank_tol": old["tol"], "given_strength": True}
    return _without(old, "tol") | {"spec": spec}


def _baseline(old: Tree) -> Tree:
    model = tagged(
        "Baseline",
        graph=old["graph"],
        strategy=old["strategy"],
        spec=_ENGINE | {"damping": 0.7, "pagerank_tol": old.get("pagerank_tol", 2e-5)},
        max_exact=8192,
        min_activity=1e-6,
        order=_ORDER,
        **_UNCALIBRATED,
    )
    return tagged("calibrated", baseline=model)


def _graph_network(old: Tree) -> Tree:
    """Its regression from features read their main directions."""
    weights, blocks = dict(old["weights"]), _items(old["features"])
    for role in 0, 1:
        if (found := weights.get(name := f"encoders.{role}.unlinked")) is not None:
            block = next((b for b in blocks if b["side"] == role), blocks[0])
            slopes = found[:-1].astype(np.float64)
            intercept = found[-1] - block["center"] @ slopes
            weights[name] = np.vstack([block["directions"] @ slopes, intercept])
    return {"rotation": None, "fold_in": None} | old | {"weights": weights}


_CHANGES: dict[str, Callable[[Tree], Tree]] = {
    "GraphNetworkEmbedding": _graph_network,
    "Graph": _graph,
    "Predictor": _predictor,
    "TypedPredictor": _typed_predictor,
    "Neighborhood": _neighborhood,
    "Baseline": _baseline,
    "TypedBaseline": _baseline,
}


def with_calibration_of_3(baseline: Baseline) -> Baseline:
    """A baseline was calibrated whenever it was opened, on the links of this draw."""
    return changed(baseline, calibration=Lazy(partial(_calibration, baseline)))


def _calibration(model: Baseline) -> Calibration:
    graph, rng = model.graph, np.random.default_rng(0)
    held = (_held_triples if graph.typed else _held_pairs)(graph, rng)
    return calibrate([(replace(model, graph=held.rest), held)], counts=True)


def _held_triples(graph: Graph, rng: np.random.Generator) -> HoldOut:
    links, order = graph.triples, rng.permutation(len(graph.triples))
    if graph.timed:
        order = order[np.argsort(links.times[order], kind="stable")]
    kept = order[np.unique(links.relations[order], return_index=True)[1]]
    kept = np.r_[kept, order[np.argmax(links.source[order] != links.target[order])]]
    at = np.sort(order[~np.isin(order, kept)][::-1][: min(len(links) // 10, 2000)])
    pairs = with_non_links_for(graph, links[at] if len(at) else links, rng)
    return HoldOut(graph.without(at), pairs)


def _held_pairs(graph: Graph, rng: np.random.Generator) -> HoldOut:
    def draw(pairs: LinkTable, share: float) -> Rows:
        return rng.choice(len(pairs), min(int(share * len(pairs)), 2000), replace=False)

    if len(at := np.sort(draw(graph.links, 0.1))) < 5:
        rest = graph
        links = graph.links[draw(graph.links, 1)]
        known = graph.non_links[:0]
    else:
        rest, links = graph.without(at), graph.links[at]
        known = graph.non_links[np.sort(draw(graph.non_links, 0.1))]
        for pairs in (links, known):  # These draws chose nothing, but move the stream.
            draw(pairs, 1)
    if len(known) < max(5, len(links) / 10):
        sampler = NonLinkSampler(graph.link_set, graph.bipartite, rng)
        ends = sampler.independent(
            max(len(links), 1000), *map(np.flatnonzero, graph.linked)
        )
        known = LinkTable.of(*ends, is_link=False)
    return HoldOut(rest, links + known)
