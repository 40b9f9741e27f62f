"""The current format: its number, and every name that it stores.

A fitted model is a tree of records, each a frozen dataclass of arrays and other
records. Changing a name here changes the format, and so needs a migration.
"""

from collections.abc import Callable
from dataclasses import fields
from importlib import import_module
from typing import Any, SupportsIndex, TypeVar

FORMAT_VERSION = 4

_EMBEDDING = (
    "graph settings hook_parameters feature_maps weights vectors calibration history "
    "calibrators inner_product"
)
#: Each record's stored name, and its stored fields.
RECORDS = {
    name: tuple(names.split())
    for name, names in {
        "NodeIndex": "ids",
        "Pairs": "source target weight sample_weight",
        "Times": "values are_dates origin has_zone",
        "Events": "pairs is_link time",
        "Graph": "graph_type sources targets links non_links listed link_share inputs "
        "columns events half_life weight_unit header typed "
        "rows_per_pair caps_unknown_pairs forgotten",
        "ForgottenLinks": "codes relation",
        "TypedRows": "relations relation pairs is_link time",
        "FeatureTable": "data index name",
        "FeatureMap": "transformer columns center scale is_sparse output",
        "TableEncoder": "columns",
        "ColumnEncoder": "kind position values",
        "Calibration": "slope intercept",
        "ProbabilityCalibrator": "weights intercept knots values",
        "Settings": "n_components hidden_layer_sizes activation dropout node_offsets "
        "loss alpha learning_rate batch_size max_iter n_negative_samples encoder "
        "decay",
        "InnerProduct": "weights shifted constant",
        "NetworkEmbedding": _EMBEDDING,
        "SpectralEmbedding": f"{_EMBEDDING} form basis features n_decomposed rotation",
        "GraphNetworkEmbedding": f"{_EMBEDDING} form basis features n_decomposed "
        "rotation teacher_weights student_form",
        "Form": "signed n_shift_columns",
        "Basis": "values vectors tau decay n_products",
        "ReducedFeatures": "side directions center rows",
        "Baseline": "graph strategy pagerank_tol",
        "Neighborhood": "graph weighted tol names",
        "Predictor": "features embedding ranker link_share calibrator",
        "PairFeatures": "spec graph weighted labelled feature_maps node_features",
        "FeatureSet": "names exact damping pagerank_tol rounds n_averaged "
        "n_references n_nearest ridge n_peers n_embedded half_lives free_steps "
        "min_hub_degree hub_steps given_strength local_shortlist precise_cosines "
        "decays n_latest transition_decay transition_window lists_reverse",
        "UnitFeatures": "rows directions center",
        "Ranker": "classifier mixed final held_out is_link linear offset fallback "
        "fallback_share latest",
        "LatestLinks": "ranker quiet_age shares penalty",
        "LinearScore": "unit weights low high columns scale",
        "Trees": "estimator columns baseline sizes nodes attributes",
        "TypedEmbedding": f"{_EMBEDDING} placed",
        "TypedBaseline": "graph strategy",
        "TypedPredictor": "graph rules embedding ranker n_candidates link_share "
        "calibration calibrators",
        "PathRules": "indptr paths weights",
    }.items()
}

_PUBLIC_MODULES = "", ".metrics", ".model_selection", ".kernels", ".plotting"
_Class = TypeVar("_Class", bound=type)

_RECORD_CLASSES: dict[str, type] = {}
RECORD_NAMES: dict[type, str] = {}
PUBLIC_NAMES: dict[type, str] = {}


def record(name: str) -> Callable[[_Class], _Class]:
    """Have a dataclass stored as the record `name`."""

    def register(cls: _Class) -> _Class:
        if missing := set(RECORDS[name]) - {f.name for f in fields(cls)}:
            raise TypeError(f"{cls.__name__} lacks the stored fields {missing}.")
        _RECORD_CLASSES[name], RECORD_NAMES[cls] = cls, name
        return cls

    return register


def record_class(name: str) -> type:
    if name not in _RECORD_CLASSES:  # Records are opened before their estimator.
        import_module("sklearn_sips.link_prediction")
    return _RECORD_CLASSES[name]


def public(module: str) -> Callable[[_Class], _Class]:
    """Have a class stored under its public import path, not that of its file."""

    def register(cls: _Class) -> _Class:
        PUBLIC_NAMES[cls] = f"{module}.{cls.__name__}"
        if cls.__reduce_ex__ is object.__reduce_ex__:
            cls.__reduce_ex__ = reduce_by_public_name  # type: ignore[assignment]
        return cls

    return register


def public_class(path: str) -> type:
    """The class that :func:`public` registered as `path`."""
    module, _, name = path.rpartition(".")
    if module in (f"sklearn_sips{suffix}" for suffix in _PUBLIC_MODULES):
        cls = getattr(import_module(module), name, None)
        if isinstance(cls, type) and PUBLIC_NAMES.get(cls) == path:
            return cls
    raise ValueError(f"This release of sklearn_sips has no class {path}.")


def public_path(name: str) -> str | None:
    """The public path of our class that is called `name`, if there is one."""
    for suffix in _PUBLIC_MODULES[:-1]:
        cls = getattr(import_module(f"sklearn_sips{suffix}"), name, None)
        if isinstance(cls, type) and cls in PUBLIC_NAMES:
            return PUBLIC_NAMES[cls]
    return None


def reduce_by_public_name(instance: Any, protocol: SupportsIndex) -> Any:
    reduced = object.__reduce_ex__(instance, max(2, int(protocol)))
    if (path := PUBLIC_NAMES.get(type(instance))) is None:  # A user's subclass.
        return reduced
    return _new_instance, (path,), *reduced[2:]


def _new_instance(path: str) -> Any:
    """Pickles call this, as ``sklearn_sips.persistence._new_instance``."""
    return object.__new__(public_class(path))


_new_instance.__module__ = "sklearn_sips.persistence"


def check_version(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{what} was stored in format {version} by a newer sklearn_sips; this one "
            f"reads formats up to {FORMAT_VERSION}. Upgrade sklearn_sips to open it."
        )
