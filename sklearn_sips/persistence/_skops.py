"""skops, for other libraries' objects and for the files of formats 1 and 2.

Importing it takes seconds, as it imports torch, so that waits until it is needed.
"""

import io
import json
import warnings
import zipfile
from importlib import import_module
from typing import Any

from sklearn.exceptions import InconsistentVersionWarning

from ._codec import foreign_error
from ._format import public_path

# Beyond what skops trusts: the parts of the defaults of formats 1 and 2, and plain
# data.
_TRUSTED = {
    "datetime.timedelta",
    "numpy.dtype",
    "numpy.expand_dims",
    "numpy.ma.MaskedArray",
    "numpy.ma.core.MaskedArray",
    "scipy.sparse._coo.coo_array",
    "scipy.sparse._csc.csc_array",
    "scipy.sparse._csr.csr_array",
    "sklearn._loss._loss.CyHalfBinomialLoss",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
}
# What a search or a meta-estimator holds: its splitter, scorers and routing.
_TRUSTED_MODULES = (
    *("sklearn.metrics._", "sklearn.model_selection._split"),
    "sklearn.utils._metadata_requests",
)
# The migration keeps only the arrays of these, so their version does not matter.
_MIGRATED = (
    "HistGradientBoostingClassifier|_BinMapper|LabelEncoder|ColumnTransformer|Pipeline|"
    "OneHotEncoder|FunctionTransformer|TfidfVectorizer|TfidfTransformer"
)


def dump_foreign(value: Any) -> bytes:
    """The value as a skops file, once it is certain that this opens."""
    import skops.io

    try:
        data = skops.io.dumps(value)
        skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    except Exception as error:
        raise TypeError(
            f"save cannot store {value!r}, of type {type(value).__name__}, so nothing "
            f"was written ({error}). A function or a class must be importable by its "
            "name, and so no lambda. Replace it, or use pickle."
        ) from error
    return data


class SkopsFile:
    """A skops file, with its classes renamed to those of the installed libraries."""

    def __init__(self, data: bytes) -> None:
        self._ours: set[str] = set()
        with (
            zipfile.ZipFile(io.BytesIO(data)) as source,
            zipfile.ZipFile(buffer := io.BytesIO(), "w") as target,
        ):
            schema = json.loads(source.read("schema.json"), object_hook=self._renamed)
            target.writestr("schema.json", json.dumps(schema))
            for name in set(source.namelist()) - {"schema.json"}:
                target.writestr(name, source.read(name))
        self.name = f"{schema['__module__']}.{schema['__class__']}"
        self._data = buffer.getvalue()
        self._needed = import_module("skops.io").get_untrusted_types(data=self._data)

    def _renamed(self, node: dict[str, Any]) -> Any:
        module, name = node.get("__module__"), node.get("__class__")
        if not isinstance(module, str) or not isinstance(name, str):
            return node
        if module == "_loss":
            return node | {"__module__": "sklearn._loss._loss"}
        if name == "_RemainderColsList":  # scikit-learn 1.9 has a plain list instead.
            return node["content"]["content"]["data"]
        if module.partition(".")[0] == "sklearn_sips" and (path := public_path(name)):
            self._ours.add(path)
            return node | {"__module__": path.rpartition(".")[0]}
        return node

    def untrusted(self) -> set[str]:
        """The types in it that could run any code."""
        others = set(self._needed) - self._ours - _TRUSTED
        return {name for name in others if not _belongs_to_a_search(name)}

    def load(self, *, is_whole_model: bool = False) -> Any:
        with warnings.catch_warnings():
            if is_whole_model:
                pattern = f"Trying to unpickle estimator ({_MIGRATED}) "
                warnings.filterwarnings("ignore", pattern, InconsistentVersionWarning)
            try:
                return import_module("skops.io").loads(self._data, trusted=self._needed)
            except (AttributeError, ImportError, KeyError, TypeError) as error:
                raise foreign_error(self.name, error) from error


def _belongs_to_a_search(path: str) -> bool:
    module, _, name = path.rpartition(".")
    if not module.startswith(_TRUSTED_MODULES):
        return False
    try:  # It must be defined there, and not just imported.
        return bool(getattr(import_module(module), name).__module__ == module)
    except (AttributeError, ImportError):
        return False
