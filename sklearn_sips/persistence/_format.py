"""The current format: its number, and every class that it stores.

A fitted model is a tree of records, each a frozen dataclass of arrays and other
records. They are stored by the names of their classes and fields, so changing one of
those changes the format, and needs a migration.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, SupportsIndex, TypeVar

from ..columns import Attributes, Folds, LinkLabels, NodeColumns, NodeLabels, Targets
from ..encoders import ENCODERS, Settings
from ..features import ColumnEncoder, FeatureMap, FeatureTable, TableEncoder
from ..graph import ForgottenLinks, Graph, LinkTable, NodeIndex, Tempering, Times
from ..neighborhood import FeatureSet, PathRules
from ..ranking import (
    GROUPS,
    Baseline,
    ContentBaseline,
    LatestLinks,
    LinearScore,
    Mixture,
    Neighborhood,
    PendingLinks,
    Predictor,
    Ranker,
    Trees,
    TypedPredictor,
    UnitFeatures,
)
from ..serving import Calibration, InnerProduct, ProbabilityCalibrator
from ..utils._records import stored_fields

FORMAT_VERSION = 4

RECORDS: dict[str, type] = {
    cls.__name__: cls
    for cls in (
        *(NodeIndex, Times, LinkTable, Tempering, ForgottenLinks, Graph),
        *(FeatureTable, FeatureMap, TableEncoder, ColumnEncoder),
        *(Calibration, ProbabilityCalibrator, InnerProduct, Settings),
        *(FeatureSet, Baseline, Neighborhood, Predictor, UnitFeatures, *GROUPS),
        ContentBaseline,
        *(Ranker, LatestLinks, LinearScore, Trees, TypedPredictor, PathRules, Mixture),
        PendingLinks,
        *(Targets, Folds, LinkLabels, Attributes, NodeLabels, NodeColumns),
        *(record for encoder in ENCODERS.values() for record in encoder.records),
    )
}
_PUBLIC_MODULES = "", ".metrics", ".model_selection", ".kernels", ".plotting"
_Class = TypeVar("_Class", bound=type)

PUBLIC_NAMES: dict[type, str] = {}


def build_record(name: str, /, **parts: object) -> object:
    """Every field must be there: a default may have changed since it was stored."""
    if name not in RECORDS or set(parts) != set(stored_fields(RECORDS[name])):
        raise ValueError(
            f"This release of sklearn_sips has no {name} of {sorted(parts)}."
        )
    return RECORDS[name](**parts)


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


def reduce_by_public_name(instance: object, protocol: SupportsIndex) -> Any:
    reduced = object.__reduce_ex__(instance, max(2, int(protocol)))
    if (path := PUBLIC_NAMES.get(type(instance))) is None:  # A user's subclass.
        return reduced
    return _new_instance, (path,), *reduced[2:]


def _new_instance(path: str) -> object:
    """Pickles call this, as ``sklearn_sips.persistence._new_instance``."""
    return object.__new__(public_class(path))


_new_instance.__module__ = "sklearn_sips.persistence"


def check_version(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{what} was stored in format {version} by a newer sklearn_sips; this one "
            f"reads formats up to {FORMAT_VERSION}. Upgrade sklearn_sips to open it."
        )
