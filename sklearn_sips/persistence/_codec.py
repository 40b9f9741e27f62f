"""Between objects and trees of plain values, which depend on no library's version.

A tree has None, booleans, numbers, strings, lists, dicts and NumPy arrays. Any other
value that we know becomes a dict whose `TAG` says how to rebuild it. What we do not
know stays in the tree as it is, for pickle or skops.
"""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from ..utils._records import stored_fields
from ._format import PUBLIC_NAMES, RECORDS, build_record, public_class
from ._requests import requests_of, set_requests, without_requests
from ._searches import without_forgotten
from ._values import BUILDERS, SCALARS, describe

TAG = "@"
#: A node of such a tree.
Tree: TypeAlias = dict[str, Any]


def tagged(tag: str, /, **parts: Any) -> Tree:
    return {TAG: tag, **parts}


def only_scalars(array: np.ndarray) -> bool:
    return set(map(type, array.flat)) <= set(SCALARS)


class TreeEncoder:
    """A record or an estimator that occurs twice is stored once."""

    def __init__(self) -> None:
        # The objects are kept too, so that no other can take their id.
        self._seen: dict[int, tuple[int, Any]] = {}

    def encode(self, value: Any) -> Any:
        cls = type(value)
        if cls in SCALARS:
            return value
        if cls is list:
            return list(map(self.encode, value))
        if cls is dict and TAG not in value and all(type(k) is str for k in value):
            return {key: self.encode(item) for key, item in value.items()}
        if cls in (np.ndarray, np.memmap) and (
            not value.dtype.hasobject or only_scalars(value)
        ):
            return value
        if id(value) in self._seen:
            return tagged("same", **{"#": self._seen[id(value)][0]})
        if (found := _describe_object(value)) is not None:
            tag, parts = found
            self._seen[id(value)] = (number := len(self._seen)), value
            return tagged(tag, **{"#": number}, **self.encode(parts))
        if (found := describe(value)) is not None:
            return tagged(found[0], **self.encode(found[1]))
        return value


class TreeDecoder:
    """`builders` rebuild the values of further tags."""

    def __init__(self, builders: Mapping[str, Callable[..., object]]) -> None:
        self._builders = {**BUILDERS, **_BUILDERS, **builders}
        self._built: dict[Any, Any] = {}

    def decode(self, tree: Any) -> Any:
        if type(tree) is list:
            return list(map(self.decode, tree))
        if type(tree) is not dict:
            return tree
        if TAG not in tree:
            return {key: self.decode(item) for key, item in tree.items()}
        if (number := tree.get("#")) in self._built:
            return self._built[number]
        parts = {k: self.decode(v) for k, v in tree.items() if k not in (TAG, "#")}
        value = (self._builders.get(tag := tree[TAG]) or partial(build_record, tag))(
            **parts
        )
        if number is not None:
            self._built[number] = value
        return value


def _describe_object(value: Any) -> tuple[str, Tree] | None:
    cls = type(value)
    if RECORDS.get(cls.__name__) is cls:
        return cls.__name__, {name: getattr(value, name) for name in stored_fields(cls)}
    if path := PUBLIC_NAMES.get(cls):
        state = (
            value._stored_state() if isinstance(value, BaseEstimator) else vars(value)
        )
        return "sklearn_sips", {"path": path, "state": state}
    if isinstance(value, BaseEstimator) and (requests := requests_of(value)):
        bare = object.__new__(cls)
        vars(bare).update(without_requests(vars(value)))
        return "requests", {"estimator": bare, "requests": requests}
    if isinstance(value, BaseEstimator) and cls.__module__.startswith("sklearn."):
        return _describe_scikit_learn(value)
    return None


def _describe_scikit_learn(value: Any) -> tuple[str, Tree] | None:
    """An unfitted estimator, a Pipeline or a search, as a call of its constructor."""
    cls, defaults = type(value), signature(type(value)).parameters
    module = cls.__module__.split("._")[0]
    attributes = {k: v for k, v in vars(value).items() if k not in defaults}
    is_search = cls.__name__.endswith("SearchCV")
    is_fitted = set(attributes) - {"_sklearn_output_config"}
    if is_fitted and not (is_search or cls.__name__ == "Pipeline"):
        return None
    params = value.get_params(deep=False)
    if is_search:
        params = without_forgotten(value, params)
        if not isinstance(attributes.get("scorer_", {}), dict):
            attributes["scorer_"] = None  # It follows from the parameters.
    changed = {
        name: given
        for name, given in params.items()
        if not _is_default(given, defaults[name].default)
    }
    path = f"{module}.{cls.__name__}"
    return "scikit-learn", {"path": path, "params": changed, "attributes": attributes}


def _is_default(given: Any, default: Any) -> bool:
    is_simple = type(given) is type(default) and type(given) in SCALARS
    return given is default or (is_simple and given == default)


def _build_ours(path: str, state: dict[str, Any]) -> Any:
    instance: Any = object.__new__(public_class(path))
    if isinstance(instance, BaseEstimator):
        instance._restore(state)
    else:
        vars(instance).update(state)
    return instance


def _build_scikit_learn(
    path: str, params: dict[str, Any], attributes: dict[str, Any]
) -> Any:
    module, _, name = path.rpartition(".")
    if name.startswith("Halving"):
        import_module("sklearn.experimental.enable_halving_search_cv")
    elif name == "IterativeImputer":
        import_module("sklearn.experimental.enable_iterative_imputer")
    try:
        if not module.startswith("sklearn.") or not issubclass(
            cls := getattr(import_module(module), name), BaseEstimator
        ):
            raise TypeError("it is no scikit-learn estimator")
        instance = cls(**params)
    except (AttributeError, ImportError, TypeError) as error:
        raise foreign_error(path, error) from error
    vars(instance).update(attributes)
    if attributes.get("scorer_", True) is None:
        from sklearn.metrics import check_scoring

        instance.scorer_ = check_scoring(instance.estimator, instance.scoring)
    return instance


def foreign_error(path: str, error: Exception) -> ValueError:
    return ValueError(
        f"The stored {path} cannot be opened with the libraries installed here "
        f"({error}). Install the version of its library that stored it."
    )


_BUILDERS: dict[str, Callable[..., Any]] = {
    "sklearn_sips": _build_ours,
    "scikit-learn": _build_scikit_learn,
    "requests": set_requests,
}


def transformed_tree(tree: Any, changes: Mapping[str, Callable[[Tree], object]]) -> Any:
    """With a change to each node of these tags, after those to its parts.

    Where a record occurs again, it is the same node, so a change may drop or move any.
    """
    done: dict[object, object] = {}

    def visit(node: Any) -> object:
        if type(node) is list:
            return list(map(visit, node))
        if type(node) is not dict:
            return node
        if (number := node.get("#") if TAG in node else None) in done:
            return done[number]
        parts = {key: visit(part) for key, part in node.items()}
        found = changes[node[TAG]](parts) if node.get(TAG) in changes else parts
        if number is not None:
            done[number] = found
        return found

    return visit(tree)
