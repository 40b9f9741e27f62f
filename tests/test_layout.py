"""The boundaries on the manual's architecture page hold."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sklearn_sips

ROOT = Path(sklearn_sips.__file__).parent
#: From the top down. A package imports only from the floors below its own.
FLOORS = [
    ["cli", "plotting"],
    ["model_selection"],
    ["link_prediction"],
    ["embedding"],
    ["base"],
    ["metrics", "datasets"],
    ["validation"],
    ["serving", "cluster"],
    ["spectral"],
    ["training"],
    ["nn", "kernels"],
    ["encoders"],
    ["neighborhood"],
    ["features"],
    ["graph"],
    ["persistence"],
]
MAY_IMPORT = {
    package: {name for below in FLOORS[i + 1 :] for name in below}
    for i, floor in enumerate(FLOORS)
    for package in floor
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


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_torch_is_imported_only_by_the_packages_that_train(package):
    libraries = {
        name.partition(".")[0]
        for _, node in syntax(package)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in [getattr(node, "module", None) or "", *(a.name for a in node.names)]
    }
    trains = package in ("training", "spectral", "nn", "kernels")
    assert bool(libraries & {"torch", "skorch"}) == trains


def test_only_persistence_knows_the_formats():
    for path in ROOT.rglob("*.py"):
        if path.parent.name != "persistence":
            assert not re.search(
                r"(?i)format[ _](\d|version)", path.read_text("utf-8")
            ), path
