"""The boundaries on the manual's architecture page hold."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sklearn_sips

ROOT = Path(sklearn_sips.__file__).parent
MAY_IMPORT = {
    "cli": {
        "link_prediction",
        "embedding",
        "base",
        "model_selection",
        "metrics",
        "datasets",
        "graph",
    },
    "plotting": {"embedding", "kernels", "graph"},
    "link_prediction": {"embedding", "base", "features", "nn", "graph"},
    "embedding": {"base", "features", "nn", "graph"},
    "base": {"features", "nn", "graph"},
    "model_selection": {"graph"},
    "metrics": {"graph"},
    "datasets": {"graph"},
    "features": {"graph"},
    "kernels": set(),
    "nn": set(),
    "graph": set(),
}


def syntax(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield path, node


def imports(package):
    """Each name that it imports from this project, as the parts after the first."""
    for path, node in syntax(package):
        if isinstance(node, ast.ImportFrom):
            here = ".".join(path.relative_to(ROOT.parent).parent.parts)
            module = resolve_name("." * node.level + (node.module or ""), here)
            if module.startswith("sklearn_sips"):
                yield from ([*module.split(".")[1:], a.name] for a in node.names)


def test_every_package_has_its_place():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    imported = {parts[0] for parts in imports(package)}
    assert imported & set(MAY_IMPORT) <= {package, *MAY_IMPORT[package]}
    assert package == "plotting" or not imported & set(sklearn_sips.__all__)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_other_packages_are_reached_through_their_init(package):
    others = [p for p in imports(package) if p[0] in MAY_IMPORT.keys() - {package}]
    assert not [p for p in others if len(p) > 2 or p[-1].startswith("_")]


@pytest.mark.parametrize("package", ["cli", "link_prediction", "metrics", "plotting"])
def test_no_other_estimators_private_attribute_is_used(package):
    assert not [
        f"{path.name}: {ast.unparse(node)}"
        for path, node in syntax(package)
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not node.attr.endswith("__")
        and ast.unparse(node.value) not in ("self", "cls", "super()", "LinkEstimator")
    ]
