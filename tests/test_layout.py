"""Imports point down the list on the manual's architecture page, and never up."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sklearn_sips

ROOT = Path(sklearn_sips.__file__).parent
MAY_IMPORT = {
    "link_prediction": {"embedding", "model_selection", "nn", "graph"},
    "embedding": {"nn", "graph"},
    "model_selection": {"graph"},
    "metrics": {"graph"},
    "datasets": {"graph"},
    "kernels": set(),
    "nn": set(),
    "graph": set(),
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    imported = {
        resolve_name(
            "." * node.level + (node.module or alias.name), f"sklearn_sips.{package}"
        )
        for path in (ROOT / package).glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    ours = {name.split(".")[1] for name in imported if name.startswith("sklearn_sips.")}
    assert package in ours
    assert not ours & set(sklearn_sips.__all__)
    assert ours & {*MAY_IMPORT, "plotting"} <= {package, *MAY_IMPORT[package]}
