"""The model file: a NumPy archive, with the tree of values as JSON.

``model.json`` has the format's version and the tree. In the tree, a "member" stands for
another file of the archive: an array (``.npy``), the items of an array of objects
(``.json``) or another library's object (``.skops``).
"""

import json
import zipfile
import zlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..utils._files import replacing
from . import _format
from ._codec import TreeEncoder, tagged, transformed_tree
from ._migrations import opened
from ._skops import SkopsFile, dump_foreign
from ._values import SCALARS

_TREE = "model.json"
# What zipfile raises for a member whose bytes or header have changed.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError),
    *(RuntimeError, UnicodeDecodeError),
)


def save(model: Any, path: str | PathLike[str]) -> None:
    """Store a model in a file that opens without pickle.

    The file appears whole or not at all, and an earlier one stays until the new one has
    been opened again. Read more
    in the :ref:`User Guide <storing>`.

    Parameters
    ----------
    model : estimator
        One of this package's, alone or in a Pipeline or a search.
    path : str or path-like
        Where to store it.

    Raises
    ------
    TypeError
        Before anything is replaced, if the model holds what could not be opened again.

    See Also
    --------
    load : Open it again.
    """
    if isinstance(model, str | PathLike):
        raise TypeError("The model comes first: save(model, path).")
    members: dict[int, tuple[str, Any]] = {}

    def set_aside(value: Any) -> dict[str, Any]:
        is_array = type(value) in (np.ndarray, np.memmap)
        kind = "skops" if not is_array else "json" if value.dtype.hasobject else "npy"
        if id(value) not in members:
            content = value if is_array else dump_foreign(value)
            members[id(value)] = f"{len(members)}.{kind}", content
        return tagged("member", name=members[id(value)][0])

    def plain(tree: Any) -> Any:
        if type(tree) is dict:
            return {key: plain(item) for key, item in tree.items()}
        if type(tree) is list:
            return list(map(plain, tree))
        return tree if type(tree) in SCALARS else set_aside(tree)

    tree = TreeEncoder().encode(model)
    header = {"format_version": _format.FORMAT_VERSION, "model": plain(tree)}
    with replacing(Path(path)) as draft:
        _write(draft, header | {"n_members": len(members)}, dict(members.values()))
        try:
            if draft.is_file():
                with draft.open("rb") as file:
                    _decode(*_read(file))
        except Exception as error:  # Whatever a later `load` would raise.
            raise TypeError(
                f"save cannot store this model so that it opens again, and wrote "
                f"nothing ({error}). Use pickle."
            ) from error


def _write(path: Path, header: dict[str, Any], members: dict[str, Any]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_TREE, json.dumps(header))
        for name, content in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                if name.endswith(".npy"):
                    np.lib.format.write_array(member, content, allow_pickle=False)
                elif name.endswith(".json"):
                    items = [content.shape, content.ravel().tolist()]
                    member.write(json.dumps(items).encode())
                else:
                    member.write(content)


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
    with open(path, "rb") as file:
        try:
            header, members = _read(file)
        except (*_DAMAGE, OSError, ValueError) as error:
            raise ValueError(
                f"{path} was not written by sklearn_sips.save, or is damaged. Give a "
                "fitted, stored model. joblib.load opens a pickle whose author you "
                "trust."
            ) from error
    listed = [trusted] if isinstance(trusted, str | type) else trusted
    allowed = {
        t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in listed
    }
    foreign = [m for m in members.values() if isinstance(m, SkopsFile)]
    if others := sorted({name for m in foreign for name in m.untrusted()} - allowed):
        raise ValueError(
            f"{path} holds types that could run any code. If you trust its author, "
            f"pass trusted={others}."
        )
    if header is None:
        return foreign[0].load(is_whole_model=True)
    _format.check_version(header["format_version"], str(path))
    return _decode(header, members)


def _decode(header: Any, members: dict[str, Any]) -> Any:
    for name, member in members.items():
        members[name] = member.load() if isinstance(member, SkopsFile) else member
    tree = transformed_tree(
        header["model"], {"member": lambda node: members[node["name"]]}
    )
    return opened(tree, header["format_version"])


def _read(file: BinaryIO) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    """The header, and the other members by name. An older file is one skops file."""
    members: dict[str, Any] = {}
    with zipfile.ZipFile(file) as archive:
        if _TREE not in archive.namelist():
            archive.getinfo("schema.json")
            file.seek(0)
            return None, {"": SkopsFile(file.read())}
        header = json.loads(archive.read(_TREE))
        is_newer = header["format_version"] > _format.FORMAT_VERSION
        for name in () if is_newer else set(archive.namelist()) - {_TREE}:
            with archive.open(name) as member:
                if name.endswith(".npy"):
                    members[name] = np.lib.format.read_array(member, allow_pickle=False)
                    member.read()  # The checksum is compared at the member's end.
                elif name.endswith(".json"):
                    shape, items = json.load(member)
                    members[name] = np.array(items, object).reshape(shape)
                else:
                    members[name] = SkopsFile(member.read())
        if not is_newer and len(members) != header["n_members"]:
            raise EOFError
    return header, members
