"""Storing models in files that can be opened without running their author's code."""

import zipfile
from collections.abc import Iterable
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from ._files import replacing

_OUR_MODULES = "", ".kernels", ".metrics", ".model_selection"
# What the default classifier and the automatic feature transformers are made of, beyond
# the types that skops trusts itself.
_THEIRS = {
    "datetime.timedelta",
    "numpy.dtype",
    "numpy.expand_dims",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
}


def _ours() -> set[str]:
    modules = [import_module(f"sklearn_sips{name}") for name in _OUR_MODULES]
    names = {
        f"{m.__name__}.{name}"
        for m in modules
        for name in m.__all__
        if isinstance(getattr(m, name), type)
    }
    return names | {"sklearn_sips.metrics._LinkScorer"}


def save(model: Any, path: str | PathLike[str]) -> None:
    """Store a model in a file, through skops.

    The file appears whole or not at all, and an earlier one stays until then. Read more
    in the :ref:`User Guide <storing>`.

    Parameters
    ----------
    model : estimator
        One of this package's, alone or in a Pipeline or a search.
    path : str or path-like
        Where to store it.

    See Also
    --------
    load : Open it again.
    """
    if isinstance(model, str | PathLike):
        raise TypeError("The model comes first: save(model, path).")
    import skops.io  # It takes a second, which most programs need not spend.

    with replacing(Path(path)) as draft:
        skops.io.dump(model, draft, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def load(path: str | PathLike[str], *, trusted: Iterable[str | type] = ()) -> Any:
    """Open a model that :func:`save` stored. No pickle is run.

    Parameters
    ----------
    path : str or path-like
        The file.
    trusted : list of str or type, default=()
        Further types to allow, besides this package's and those of scikit-learn that
        it uses. The error for any other type gives its name.

    Returns
    -------
    estimator
        The model.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn_sips import BaselinePredictor, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(BaselinePredictor().fit([(0, 1), (1, 2)]), f"{folder}/model.skops")
    ...     load(f"{folder}/model.skops").nodes_
    array([0, 1, 2])
    """
    import skops.io

    try:
        needed = skops.io.get_untrusted_types(file=path)
    except (KeyError, zipfile.BadZipFile):
        raise ValueError(
            f"{path} was not written by sklearn_sips.save, or is damaged. Give a "
            "fitted, stored model. joblib.load opens a pickle whose author you trust."
        ) from None
    listed = [trusted] if isinstance(trusted, str | type) else trusted
    allowed = {
        t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in listed
    }
    if others := sorted(set(needed) - _ours() - _THEIRS - allowed):
        raise ValueError(
            f"{path} holds types that could run any code. If you trust its author, "
            f"pass trusted={others}."
        )
    return skops.io.load(path, trusted=needed)
